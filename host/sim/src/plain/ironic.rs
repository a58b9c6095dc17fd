//! Ironic's ports, on two nodes that are always there, each with one port group.

use serde_json::{Value, json};

use super::Row;
use super::row::{Listing, Manner};
use crate::dispatch::Service;
use crate::ids;
use crate::state::Db;
use crate::wire::schema::Shape::{Any, Dict, Flag};
use crate::wire::schema::{WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const IRONIC: &Manner = &Manner { listing: Listing::Offset, ..Manner::of(Service::BareMetal) };

pub(super) const ROWS: &[Row] = &[Row {
    kind: "baremetal_ports",
    is_public: true,
    id_field: "uuid",
    updated_by: "PATCH",
    fields: &[
        required("node_uuid", WORD),
        required("address", WORD),
        optional("portgroup_uuid", WORD),
        optional("physical_network", WORD),
        optional("pxe_enabled", Flag),
        optional("is_smartnic", Flag),
        optional("local_link_connection", Dict(&Any)),
        optional("extra", Dict(&Any)),
    ],
    defaults: r#"{"pxe_enabled": true, "is_smartnic": false, "local_link_connection": {}, "extra": {}, "internal_info": {}}"#,
    unique: (&["address"], "A port with this MAC address already exists."),
    saving: |_, _, it| {
        it.fields["address"] = it.fields.string("address").to_lowercase().into();
        let place =
            |kind, field| seeded(kind).iter().position(|one| one["uuid"] == it.fields[field]);
        match (place("nodes", "node_uuid"), place("portgroups", "portgroup_uuid")) {
            (None, _) => Err(Refusal::bad_request("The node could not be found.")),
            (node, group @ Some(_)) if node != group => Err(Refusal::bad_request(
                "Port can not be added to a portgroup on a different node.",
            )),
            _ => Ok(()),
        }
    },
    ..Row::new(IRONIC, ("port", "ports"), "Port", "/ports")
}];

fn seeded(kind: &str) -> [Value; 2] {
    let name = |number| format!("{}-{number}", if kind == "nodes" { "node" } else { "bond" });
    [1, 2].map(|number| json!({"uuid": ids::stable_hex(kind, &name(number)), "name": name(number)}))
}

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    call.caller.require_admin("baremetal")?;
    match (call.method.as_str(), path) {
        ("GET", [kind @ ("nodes" | "portgroups")]) => {
            Ok(Reply::wrapped(200, kind, seeded(kind).to_vec()))
        }
        ("GET", [kind @ ("nodes" | "portgroups"), id]) => {
            let found = seeded(kind).into_iter().find(|it| it["uuid"] == *id || it["name"] == *id);
            Ok(Reply::json(200, &found.ok_or_else(|| Refusal::missing("Node or port group", id))?))
        }
        ("GET", ["ports", "detail"]) => super::route(db, call, Service::BareMetal, &["ports"]),
        _ => super::route(db, call, Service::BareMetal, path),
    }
}
