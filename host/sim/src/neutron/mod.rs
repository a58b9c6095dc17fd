//! Neutron: networks, subnets, ports, routers, floating IPs and security groups.

mod floating_ips;
mod ipam;
mod networks;
mod ports;
mod resource;
mod routers;
mod rules;
mod security_groups;
mod subnets;
mod tags;
mod topology;

pub(crate) use floating_ips::FloatingIp;
pub(crate) use ipam::FixedIp;
pub(crate) use networks::Network;
pub(crate) use ports::Port;
pub(crate) use resource::{Resource, make, visible};
pub(crate) use routers::Router;
pub(crate) use rules::Rule;
pub(crate) use security_groups::SecurityGroup;
pub(crate) use subnets::Subnet;
pub(crate) use topology::auto_allocate;

use serde_json::{Value, json};

use crate::state::Db;
use crate::wire::{Answer, Call, Refusal, Reply};

const EXTENSIONS: &str = "allowed-address-pairs auto-allocated-topology availability_zone binding \
    empty-string-filtering ext-gw-mode external-net extra_dhcp_opt extraroute filter-validation \
    fip-port-details net-mtu net-mtu-writable network_availability_zone pagination port-security \
    project-id provider router router_availability_zone security-group sorting \
    standard-attr-description standard-attr-revisions standard-attr-tag standard-attr-timestamp \
    stateful-security-group tag-creation address-scope extraroute-atomic floating-ip-port-forwarding \
    l2-gateway l2-gateway-connection metering qos qos-bw-minimum-ingress qos-pps-minimum quotas \
    rbac-policies segment subnet_allocation taas taas-vlan-filter trunk vpnaas";

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    match (call.method.as_str(), path) {
        (_, ["networks", rest @ ..]) => resource::route::<Network>(db, call, rest),
        (_, ["subnets", rest @ ..]) => resource::route::<Subnet>(db, call, rest),
        (_, ["ports", rest @ ..]) => resource::route::<Port>(db, call, rest),
        ("PUT", ["routers", id, "add_router_interface"]) => routers::add_interface(db, call, id),
        ("PUT", ["routers", id, "remove_router_interface"]) => {
            routers::remove_interface(db, call, id)
        }
        ("PUT", ["routers", id, action @ ("add_extraroutes" | "remove_extraroutes")]) => {
            routers::change_routes(db, call, id, action.starts_with("add"))
        }
        (_, ["floatingips", _, "port_forwardings", ..]) => {
            crate::plain::neutron::route(db, call, path)
        }
        (_, ["routers", rest @ ..]) => resource::route::<Router>(db, call, rest),
        (_, ["floatingips", rest @ ..]) => resource::route::<FloatingIp>(db, call, rest),
        (_, ["security-groups", rest @ ..]) => {
            let asked = call.param("project_id").filter(|_| call.caller.is_admin());
            SecurityGroup::default_of(db, asked.unwrap_or(&call.caller.project));
            resource::route::<SecurityGroup>(db, call, rest)
        }
        (_, ["security-group-rules", rest @ ..]) => resource::route::<Rule>(db, call, rest),
        ("GET", ["auto-allocated-topology", project]) => topology::show(db, call, project),
        ("DELETE", ["auto-allocated-topology", project]) => topology::delete(db, call, project),
        ("GET", ["availability_zones"]) => Ok(Reply::wrapped(200, "availability_zones", json!([]))),
        ("GET", ["extensions"]) => {
            Ok(Reply::wrapped(200, "extensions", Value::from_iter(extensions())))
        }
        ("GET", ["extensions", alias]) => match extensions()
            .find(|extension| extension["alias"] == *alias)
        {
            Some(extension) => Ok(Reply::wrapped(200, "extension", extension)),
            None => Err(Refusal::not_found(format!("Extension with alias {alias} does not exist"))),
        },
        _ => crate::plain::neutron::route(db, call, path),
    }
}

fn extensions() -> impl Iterator<Item = Value> {
    let updated = "2026-01-01T00:00:00-00:00";
    let view = move |alias| json!({"alias": alias, "name": alias, "description": "", "updated": updated, "links": []});
    EXTENSIONS.split_whitespace().map(view)
}

fn invalid(problem: impl std::fmt::Display) -> Refusal {
    Refusal::bad_request(format!("Invalid input for operation: {problem}.")).kind("InvalidInput")
}

fn bad_request(resource: &str, problem: impl std::fmt::Display) -> Refusal {
    Refusal::bad_request(format!("Bad {resource} request: {problem}.")).kind("BadRequest")
}

fn conflict(kind: &str, message: impl Into<String>) -> Refusal {
    Refusal::conflict(message).kind(kind)
}
