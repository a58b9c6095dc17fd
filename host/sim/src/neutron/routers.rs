//! Routers, their gateways and their interfaces.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::networks::{ZONE_HINTS, check_zone_hints};
use super::ports::{FIXED_IPS, ROUTER_GATEWAY, ROUTER_INTERFACE};
use super::resource::{Common, Resource, disallowed, owned, visible};
use super::subnets::{ROUTE, Route};
use super::{FloatingIp, Network, Port, Subnet, bad_request, conflict};
use crate::state::{Db, Record};
use crate::wire::schema::{Field, Shape, TEXT, UUID, optional};
use crate::wire::{Answer, Call, Caller, Fields, Refusal, Reply};

const GATEWAY: Shape = Shape::Object(&[
    optional("network_id", UUID),
    optional("enable_snat", Shape::Flag),
    optional("external_fixed_ips", Shape::Nullable(&FIXED_IPS)),
]);
const INTERFACE: &[Field] = &[optional("subnet_id", UUID), optional("port_id", UUID)];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Router {
    pub common: Common,
    pub admin_state_up: bool,
    pub gateway_port: Option<String>,
    pub enable_snat: bool,
    pub distributed: bool,
    pub ha: bool,
    pub routes: Vec<Route>,
}

impl Record for Router {
    const TABLE: &'static str = "routers";

    fn id(&self) -> &str {
        &self.common.id
    }

    fn keys(&self) -> Vec<String> {
        self.common.keys([])
    }
}

impl Router {
    pub(super) fn gateway(&self, db: &Db) -> Option<Arc<Port>> {
        db.get(self.gateway_port.as_ref()?)
    }

    pub(super) fn interfaces(&self, db: &Db) -> Vec<Arc<Port>> {
        db.find::<Port>("device_id", self.id())
            .into_iter()
            .filter(|port| port.is_router_interface())
            .collect()
    }

    /// The subnets that it has an address on, the gateway's too.
    fn subnets(&self, db: &Db) -> Vec<Arc<Subnet>> {
        let ports = db.find::<Port>("device_id", self.id());
        ports
            .iter()
            .flat_map(|port| &port.fixed_ips)
            .filter_map(|ip| db.get(&ip.subnet_id))
            .collect()
    }

    fn set_gateway(&mut self, db: &mut Db, caller: &Caller, info: &Value) -> Result<(), Refusal> {
        let addresses =
            Some(info.items("external_fixed_ips")).filter(|addresses| !addresses.is_empty());
        if !caller.is_admin() && (info.given("enable_snat").is_some() || addresses.is_some()) {
            return Err(disallowed::<Self>("update", Some("external_gateway_info")));
        }
        self.enable_snat = info.flag("enable_snat").unwrap_or(true);
        let (old, wanted) = (self.gateway(db), info.text("network_id"));
        if old.as_ref().map(|port| port.network_id.as_str()) == wanted && addresses.is_none() {
            return Ok(());
        }
        if let Some(old) = old {
            if db.count::<FloatingIp>("router_id", self.id()) > 0 && wanted != Some(&old.network_id)
            {
                let message = format!(
                    "Gateway cannot be updated for router {}, since one or more floating IPs need it.",
                    self.id()
                );
                return Err(conflict("RouterExternalGatewayInUseByFloatingIp", message));
            }
            old.discard(db);
            self.gateway_port = None;
        }
        if let Some(network) = wanted {
            if !visible::<Network>(db, caller, network)?.external {
                return Err(bad_request(
                    "router",
                    format!("Network {network} is not an external network"),
                ));
            }
            let port = Port::internal(db, "", network, (ROUTER_GATEWAY, self.id()), addresses)?;
            self.gateway_port = Some(port.id().into());
        }
        Ok(())
    }

    fn check_new_subnet(&self, db: &Db, subnet: &Subnet) -> Result<(), Refusal> {
        match self.subnets(db).iter().find(|other| other.overlaps(subnet)) {
            Some(other) if other.id() == subnet.id() => Err(bad_request(
                "router",
                format!("Router already has a port on subnet {}", subnet.id()),
            )),
            Some(other) => {
                let problem = format!(
                    "Cidr {} of subnet {} overlaps with cidr {} of subnet {}",
                    subnet.cidr,
                    subnet.id(),
                    other.cidr,
                    other.id()
                );
                Err(bad_request("router", problem))
            }
            None => Ok(()),
        }
    }

    pub(super) fn plug_subnet(&self, db: &mut Db, subnet: &Subnet) -> Result<Arc<Port>, Refusal> {
        let gateway = subnet.gateway_ip.ok_or_else(|| {
            bad_request("router", "Subnet for router interface must have a gateway IP")
        })?;
        self.check_new_subnet(db, subnet)?;
        let address = [json!({"subnet_id": subnet.id(), "ip_address": gateway})];
        Port::internal(
            db,
            &self.common.project,
            &subnet.network_id,
            (ROUTER_INTERFACE, self.id()),
            Some(&address),
        )
    }

    fn plug_port(&self, db: &mut Db, mut port: Port) -> Result<Arc<Port>, Refusal> {
        if !port.device_id.is_empty() {
            return Err(conflict(
                "PortInUse",
                format!("Port {} already has an attached device {}.", port.id(), port.device_id),
            ));
        }
        if port.fixed_ips.is_empty() {
            return Err(bad_request("router", "Router port must have at least one fixed IP"));
        }
        port.fixed_ips
            .iter()
            .filter_map(|ip| db.get(&ip.subnet_id))
            .try_for_each(|subnet| self.check_new_subnet(db, &subnet))?;
        (port.device_owner, port.device_id) = (ROUTER_INTERFACE.into(), self.id().into());
        Ok(port.save(db))
    }

    pub(super) fn unplug(&self, db: &mut Db, port: &Port) -> Result<(), Refusal> {
        for subnet in port.fixed_ips.iter().filter_map(|ip| db.get::<Subnet>(&ip.subnet_id)) {
            let needed_by = |what: &str| {
                let (subnet, router) = (subnet.id(), self.id());
                format!(
                    "Router interface for subnet {subnet} on router {router} cannot be deleted, as it is required by one or more {what}."
                )
            };
            let floating_ips = db.find::<FloatingIp>("router_id", self.id());
            if floating_ips
                .iter()
                .filter_map(|one| one.association.as_ref())
                .any(|to| subnet.cidr.contains(&to.address))
            {
                return Err(conflict(
                    "RouterInterfaceInUseByFloatingIP",
                    needed_by("floating IPs"),
                ));
            }
            if self.routes.iter().any(|route| subnet.cidr.contains(&route.nexthop)) {
                return Err(conflict("RouterInterfaceInUseByRoute", needed_by("routes")));
            }
        }
        port.discard(db);
        Ok(())
    }

    fn interface_reply(&self, port: &Port) -> Reply {
        let subnets: Vec<_> = port.fixed_ips.iter().map(|ip| &ip.subnet_id).collect();
        let body = json!({
            "id": self.id(),
            "project_id": self.common.project,
            "port_id": port.id(),
            "network_id": port.network_id,
            "subnet_id": subnets.first(),
            "subnet_ids": subnets,
        });
        Reply::json(200, &body)
    }
}

pub(super) fn add_interface(db: &mut Db, call: &Call, id: &str) -> Answer {
    let (body, caller) = (call.checked(INTERFACE)?, &call.caller);
    let router = owned::<Router>(db, caller, id, "update")?;
    let port = match (body.text("subnet_id"), body.text("port_id")) {
        (Some(subnet), None) => router.plug_subnet(db, &owned(db, caller, subnet, "route")?)?,
        (None, Some(port)) => router.plug_port(db, owned(db, caller, port, "update")?)?,
        _ => {
            return Err(bad_request(
                "router",
                "Exactly one of subnet_id and port_id must be specified",
            ));
        }
    };
    Ok(router.interface_reply(&port))
}

pub(super) fn remove_interface(db: &mut Db, call: &Call, id: &str) -> Answer {
    let body = call.checked(INTERFACE)?;
    let router = owned::<Router>(db, &call.caller, id, "update")?;
    let mut interfaces = router.interfaces(db).into_iter();
    let port = match (body.text("port_id"), body.text("subnet_id")) {
        (Some(port), _) => interfaces.find(|one| one.id() == port).ok_or_else(|| {
            Refusal::not_found(format!("Router {id} does not have an interface with id {port}"))
                .kind("RouterInterfaceNotFound")
        })?,
        (None, Some(subnet)) => {
            visible::<Subnet>(db, &call.caller, subnet)?;
            interfaces
                .find(|one| one.fixed_ips.iter().any(|ip| ip.subnet_id == subnet))
                .ok_or_else(|| {
                    Refusal::not_found(format!("Router {id} has no interface on subnet {subnet}"))
                        .kind("RouterInterfaceNotFoundForSubnet")
                })?
        }
        (None, None) => {
            return Err(bad_request("router", "Either subnet_id or port_id must be specified"));
        }
    };
    router.unplug(db, &port)?;
    Ok(router.interface_reply(&port))
}

impl Resource for Router {
    const WRAPPER: &'static str = "router";
    const NOUN: &'static str = "Router";
    const FIELDS: &'static [Field] = &[
        optional("name", TEXT),
        optional("admin_state_up", Shape::Flag),
        optional("external_gateway_info", Shape::Nullable(&GATEWAY)),
        optional("routes", Shape::Nullable(&Shape::List(&ROUTE, 30))),
        optional("distributed", Shape::Flag).admin(),
        optional("ha", Shape::Flag).admin(),
        ZONE_HINTS,
    ];
    const FILTERS: &'static str = "name status admin_state_up distributed ha";

    fn common(&self) -> &Common {
        &self.common
    }

    fn common_mut(&mut self) -> &mut Common {
        &mut self.common
    }

    fn details(&self, db: &Db, caller: &Caller) -> Value {
        let gateway = self.gateway(db).map(|port| {
            json!({"network_id": port.network_id, "external_fixed_ips": port.fixed_ips, "enable_snat": self.enable_snat})
        });
        let mut view = json!({
            "name": self.common.name,
            "admin_state_up": self.admin_state_up,
            "status": "ACTIVE",
            "external_gateway_info": gateway,
            "routes": self.routes,
            "availability_zones": [],
            "availability_zone_hints": [],
            "flavor_id": null,
        });
        if caller.is_admin() {
            view.merge(json!({"distributed": self.distributed, "ha": self.ha}));
        }
        view
    }

    fn create(db: &mut Db, caller: &Caller, common: Common, body: &Value) -> Result<Self, Refusal> {
        check_zone_hints(body)?;
        if body.get("routes").is_some() {
            return Err(Refusal::bad_request("Attribute 'routes' not allowed in POST"));
        }
        let mut router = Self { common, admin_state_up: true, ..Self::default() };
        router.update(db, caller, body)?;
        Ok(router)
    }

    fn update(&mut self, db: &mut Db, caller: &Caller, body: &Value) -> Result<(), Refusal> {
        body.assign("admin_state_up", &mut self.admin_state_up);
        body.assign("distributed", &mut self.distributed);
        body.assign("ha", &mut self.ha);
        body.assign("routes", &mut self.routes);
        if let Some(info) = body.get("external_gateway_info") {
            self.set_gateway(db, caller, info)?;
        }
        let subnets = self.subnets(db);
        if self
            .routes
            .iter()
            .any(|route| !subnets.iter().any(|subnet| subnet.cidr.contains(&route.nexthop)))
        {
            return Err(Refusal::bad_request(
                "Invalid format for routes: the nexthop is not connected with router",
            )
            .kind("InvalidRoutes"));
        }
        Ok(())
    }

    fn delete(&self, db: &mut Db, _: &Caller) -> Result<(), Refusal> {
        if let Some(port) = self.interfaces(db).first() {
            return Err(conflict(
                "RouterInUse",
                format!("Router {} still has ports: {}", self.id(), port.id()),
            ));
        }
        if let Some(port) = self.gateway(db) {
            port.discard(db);
        }
        db.remove::<Self>(self.id());
        Ok(())
    }
}

/// Adds or removes some routes, whether the router has them or not.
pub(super) fn change_routes(db: &mut Db, call: &Call, id: &str, adds: bool) -> Answer {
    let mut router = owned::<Router>(db, &call.caller, id, "update")?;
    let body = call.unwrap("router", &const { [optional("routes", Shape::List(&ROUTE, 30))] })?;
    let given: Vec<Route> = body.read("routes").unwrap_or_default();
    router.routes.retain(|route| !given.contains(route));
    router.routes.extend(given.into_iter().filter(|_| adds));
    router.update(db, &call.caller, &json!({}))?;
    Ok(Reply::wrapped(200, "router", router.save(db).view(db, &call.caller)))
}
