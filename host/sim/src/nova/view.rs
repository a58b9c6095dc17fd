//! A server as each microversion shows it.

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha224};

use super::server::{Server, VmState};
use super::{ZONE, bookmark, links};
use crate::neutron::{FloatingIp, Network, SecurityGroup};
use crate::state::{Db, Record};
use crate::time::Time;
use crate::wire::{Call, Fields};

const HOST: &str = "simulator";

pub(super) fn brief(call: &Call, server: &Server) -> Value {
    json!({"id": server.id, "name": server.name, "links": links(call, "servers", &server.id)})
}

pub(super) fn detail(db: &Db, call: &Call, server: &Server) -> Value {
    let reference =
        |collection, id: &str| json!({"id": id, "links": [bookmark(call, collection, id)]});
    let host_id =
        server.launched.map(|_| hex::encode(Sha224::digest(format!("{}{HOST}", server.project))));
    let mut view = brief(call, server);
    view.merge(json!({
        "status": server.status(),
        "tenant_id": server.project,
        "user_id": server.user,
        "metadata": server.metadata,
        "hostId": host_id.unwrap_or_default(),
        "image": server.image.as_ref().map_or(json!(""), |id| reference("images", id)),
        "flavor": if call.version >= 47 { server.flavor.embedded() } else { reference("flavors", &server.flavor.id) },
        "created": server.created.zulu(),
        "updated": server.updated.zulu(),
        "addresses": addresses(db, server),
        "accessIPv4": server.access_ipv4,
        "accessIPv6": server.access_ipv6,
        "OS-DCF:diskConfig": disk_config(server),
    }));
    if matches!(server.status(), "ACTIVE" | "BUILD" | "REBUILD" | "RESIZE" | "VERIFY_RESIZE") {
        view["progress"] = 0.into();
    }
    if let Some(message) = server.fault.as_ref().filter(|_| server.state == VmState::Error) {
        view["fault"] = json!({"code": 500, "created": server.updated.zulu(), "message": message});
    }
    // The answers to an update and a rebuild were shorter before 2.75.
    if call.is_read() || call.version >= 75 {
        view.merge(extended(db, call, server));
    } else if call.method == "PUT" {
        let networks = view["addresses"].as_object_mut().into_iter().flat_map(Map::values_mut);
        for address in networks.filter_map(Value::as_array_mut).flatten() {
            address.keep(|name| !name.starts_with("OS-EXT"));
        }
    }
    add_later_fields(&mut view, call, server);
    view
}

pub(super) fn disk_config(server: &Server) -> &'static str {
    if server.auto_disk_config { "AUTO" } else { "MANUAL" }
}

fn extended(db: &Db, call: &Call, server: &Server) -> Value {
    let power_state = match server.state {
        VmState::Active | VmState::Resized => 1,
        VmState::Paused => 3,
        VmState::Stopped | VmState::Suspended | VmState::ShelvedOffloaded => 4,
        VmState::Building | VmState::Error | VmState::Deleted => 0,
    };
    let volumes = server.disks.iter().map(|disk| match call.version {
        3.. => json!({"id": disk.volume, "delete_on_termination": disk.delete_on_termination}),
        _ => json!({"id": disk.volume}),
    });
    let mut view = json!({
        "OS-EXT-AZ:availability_zone": server.launched.map_or("", |_| ZONE),
        "config_drive": if server.config_drive { "True" } else { "" },
        "key_name": server.key_name,
        "OS-SRV-USG:launched_at": server.launched.map(Time::naive),
        "OS-SRV-USG:terminated_at": server.is_deleted().then(|| server.updated.naive()),
        "OS-EXT-STS:task_state": server.task,
        "OS-EXT-STS:vm_state": server.state,
        "OS-EXT-STS:power_state": power_state,
        "os-extended-volumes:volumes_attached": Value::from_iter(volumes),
    });
    let groups = server
        .ports(db)
        .flat_map(|port| port.security_groups.clone())
        .filter_map(|id| db.get::<SecurityGroup>(&id));
    let groups: Vec<_> = groups.map(|group| json!({"name": group.common.name})).collect();
    if !groups.is_empty() {
        view["security_groups"] = groups.into();
    }
    if call.caller.is_admin() {
        view["OS-EXT-SRV-ATTR:host"] = json!(server.launched.map(|_| HOST));
        view["OS-EXT-SRV-ATTR:instance_name"] =
            format!("instance-{:08x}", db.serial::<Server>(&server.id).unwrap_or(0)).into();
        view["OS-EXT-SRV-ATTR:user_data"] = json!(server.user_data);
    }
    view
}

fn add_later_fields(view: &mut Value, call: &Call, server: &Server) {
    let mut since = |version, name: &str, value: Value| {
        if call.version >= version {
            view[name] = value;
        }
    };
    since(9, "locked", server.locked.into());
    since(19, "description", json!(server.description));
    since(26, "tags", json!(server.tags));
    since(63, "trusted_image_certificates", Value::Null);
    if !call.path.ends_with("/detail") {
        since(71, "server_groups", server.group.as_slice().into());
    }
    since(73, "locked_reason", Value::Null);
    since(90, "OS-EXT-SRV-ATTR:hostname", server.hostname.as_str().into());
    since(96, "pinned_availability_zone", Value::Null);
    since(100, "scheduler_hints", json!(server.hints));
}

/// By the name of the network, in the order in which they were attached.
pub(super) fn addresses(db: &Db, server: &Server) -> Value {
    let mut by_network = Map::new();
    for port in server.ports(db) {
        let floating = db.find::<FloatingIp>("port_id", port.id());
        let fixed = port.fixed_ips.iter().map(|ip| (ip.ip_address, "fixed"));
        let entries = fixed.chain(floating.iter().map(|one| (one.address, "floating"))).map(
            |(address, kind)| {
                json!({
                    "version": if address.is_ipv4() { 4 } else { 6 },
                    "addr": address,
                    "OS-EXT-IPS:type": kind,
                    "OS-EXT-IPS-MAC:mac_addr": port.mac_address,
                })
            },
        );
        let name = db
            .get::<Network>(&port.network_id)
            .map(|network| network.common.name.clone())
            .unwrap_or_default();
        if let Value::Array(list) = by_network.entry(name).or_insert(json!([])) {
            list.extend(entries);
        }
    }
    by_network.into()
}
