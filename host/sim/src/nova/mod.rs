//! Nova: servers that run nothing, with flavors, key pairs and server groups.

mod actions;
mod boot;
mod disks;
mod flavors;
mod groups;
mod keypairs;
mod lifecycle;
mod list;
mod mappings;
mod nics;
mod rebuild;
mod server;
mod updates;
mod view;

pub(crate) use flavors::Flavor;
pub(crate) use groups::ServerGroup;
pub(crate) use keypairs::Keypair;
pub(crate) use lifecycle::{Step, finish};
pub(crate) use server::Server;

use serde_json::{Value, json};

use crate::state::Db;
use crate::wire::{Answer, Call, Refusal, Reply};

/// The only availability zone.
pub(crate) const ZONE: &str = "nova";

const MAX_METADATA: usize = 128;
const MAX_FILES: usize = 5;
const MAX_FILE_BYTES: usize = 10_240;

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    match (call.method.as_str(), path) {
        ("GET", ["servers"]) => list::list(db, call, false),
        ("GET", ["servers", "detail"]) => list::list(db, call, true),
        ("POST", ["servers"]) => boot::create(db, call),
        (_, ["servers", id, rest @ ..]) => {
            route_server(db, call, Server::visible(db, &call.caller, id)?, rest)
        }
        (_, ["os-quota-sets", rest @ ..]) => {
            crate::plain::quotas::route(db, call, "compute_quotas", rest)
        }
        (_, ["os-aggregates" | "os-hypervisors", ..]) => {
            crate::plain::aggregates::route(db, call, path)
        }
        (_, ["flavors", rest @ ..]) => flavors::route(db, call, rest),
        (_, ["os-keypairs", rest @ ..]) => keypairs::route(db, call, rest),
        (_, ["os-server-groups", rest @ ..]) => groups::route(db, call, rest),
        ("GET", ["os-availability-zone"]) => {
            let zone = json!({"zoneName": ZONE, "zoneState": {"available": true}, "hosts": null});
            Ok(Reply::wrapped(200, "availabilityZoneInfo", vec![zone]))
        }
        ("GET", ["os-availability-zone", "detail"]) => {
            Err(Refusal::policy("os_compute_api:os-availability-zone:detail"))
        }
        ("GET", ["limits"]) => Ok(limits(db, call)),
        _ => Err(Refusal::no_route()),
    }
}

fn route_server(db: &mut Db, call: &Call, server: Server, path: &[&str]) -> Answer {
    match (call.method.as_str(), path) {
        ("GET", []) => Ok(Reply::wrapped(200, "server", view::detail(db, call, &server))),
        ("PUT", []) => updates::update(db, call, server),
        ("DELETE", []) => lifecycle::delete(db, call, server).map(|()| Reply::empty(204)),
        ("POST", ["action"]) => actions::act(db, call, server),
        ("GET", ["ips"]) => Ok(Reply::wrapped(200, "addresses", view::addresses(db, &server))),
        ("GET", ["os-server-password"]) => Ok(Reply::wrapped(200, "password", "")),
        ("POST", ["remote-consoles"]) if call.version >= 6 => actions::console(call, &server),
        (_, ["metadata", rest @ ..]) => updates::metadata(db, call, server, rest),
        (_, ["tags", rest @ ..]) if call.version >= 26 => updates::tags(db, call, server, rest),
        (_, ["os-interface", rest @ ..]) => nics::route(db, call, server, rest),
        (_, ["os-volume_attachments", rest @ ..]) => disks::route(db, call, server, rest),
        _ => Err(Refusal::no_route()),
    }
}

/// Only the limits on one server's metadata and files are enforced.
fn limits(db: &Db, call: &Call) -> Reply {
    let project = &call.caller.project;
    let used = |each: fn(&Flavor) -> u64| {
        let servers = |flavor: &Flavor| {
            db.count::<Server>("flavor", format!("{project}/{}", flavor.id)) as u64
        };
        db.all::<Flavor>().map(|flavor| each(&flavor) * servers(&flavor)).sum::<u64>()
    };
    let mut absolute = json!({
        "maxTotalCores": -1,
        "maxTotalInstances": -1,
        "maxTotalKeypairs": -1,
        "maxTotalRAMSize": -1,
        "maxServerGroups": -1,
        "maxServerGroupMembers": -1,
        "maxServerMeta": MAX_METADATA,
        "totalRAMUsed": used(|flavor| flavor.ram),
        "totalCoresUsed": used(|flavor| flavor.vcpus),
        "totalInstancesUsed": db.count::<Server>("project", project),
        "totalServerGroupsUsed": db.count::<ServerGroup>("project", project),
    });
    if call.version < 57 {
        absolute["maxPersonality"] = MAX_FILES.into();
        absolute["maxPersonalitySize"] = MAX_FILE_BYTES.into();
    }
    Reply::wrapped(200, "limits", json!({"rate": [], "absolute": absolute}))
}

fn links(call: &Call, collection: &str, id: &str) -> Value {
    let own =
        json!({"rel": "self", "href": format!("{}/compute/v2.1/{collection}/{id}", call.origin)});
    json!([own, bookmark(call, collection, id)])
}

fn bookmark(call: &Call, collection: &str, id: &str) -> Value {
    json!({"rel": "bookmark", "href": format!("{}/compute/{collection}/{id}", call.origin)})
}

/// Something that a request refers to is missing: the request is bad, not its URL.
fn referred(refusal: Refusal) -> Refusal {
    if refusal.status == 404 { refusal.with_status(400) } else { refusal }
}
