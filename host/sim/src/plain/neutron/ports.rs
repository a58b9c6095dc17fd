//! What is done with ports: trunks, forwarding and taps.

use std::sync::Arc;

use serde_json::Value;

use super::{DESCRIPTION, NAME, NEUTRON, WITH_STATUS, core, released};
use crate::neutron::{self, Port};
use crate::plain::row::{Link, Manner};
use crate::plain::{Plain, Row};
use crate::state::Db;
use crate::wire::schema::Shape::{self, Choice, Flag, Int, List, Object};
use crate::wire::schema::{IP, MANY, TEXT, UUID, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const UNBOUND: &Manner = &Manner { ready: "DOWN", ..*WITH_STATUS };
const NUMBER: Shape = Int(1, 65_535);
const SUB_PORTS: Shape = List(
    &Object(&[
        required("port_id", UUID),
        optional("segmentation_type", Choice(&["vlan"])),
        optional("segmentation_id", Int(1, 4094)),
    ]),
    MANY,
);

pub(in crate::plain) const ROWS: &[Row] = &[
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            optional("admin_state_up", Flag),
            required("port_id", UUID).fixed(),
            optional("sub_ports", SUB_PORTS).fixed(),
        ],
        defaults: r#"{"name": "", "description": "", "admin_state_up": true, "sub_ports": []}"#,
        creating: |db, call, trunk| check_trunk(db, call, trunk),
        ..Row::new(UNBOUND, ("trunk", "trunks"), "Trunk", "/trunks")
    },
    Row {
        parent: "floatingips",
        fields: &[
            required("protocol", Choice(&["tcp", "udp", "icmp", "icmp6", "sctp", "dccp"])),
            required("external_port", NUMBER),
            required("internal_port", NUMBER),
            required("internal_port_id", UUID),
            required("internal_ip_address", IP),
        ],
        unique: (
            &["protocol", "external_port"],
            "A duplicate port forwarding entry with same attributes already exists.",
        ),
        saving: |db, call, it| {
            let (port, wanted) = (
                core::<Port>(db, call, it, "internal_port_id")?,
                it.fields.read("internal_ip_address"),
            );
            match port.fixed_ips.iter().any(|ip| Some(ip.ip_address) == wanted) {
                true => Ok(()),
                false => {
                    Err(Refusal::bad_request("The internal IP address is not one of the port's."))
                }
            }
        },
        ..Row::new(
            NEUTRON,
            ("port_forwarding", "port_forwardings"),
            "Port forwarding",
            "/port_forwardings",
        )
    },
    Row {
        fields: &[NAME, DESCRIPTION, required("port_id", UUID).fixed()],
        defaults: r#"{"name": "", "description": ""}"#,
        creating: |db, call, it| core::<Port>(db, call, it, "port_id").map(drop),
        deleting: released,
        ..Row::new(
            WITH_STATUS,
            ("tap_service", "tap_services"),
            "Tap service",
            "/taas/tap_services",
        )
    },
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            required("tap_service_id", UUID).fixed(),
            required("source_port", UUID).fixed(),
            required("direction", Choice(&["IN", "OUT", "BOTH"])).fixed(),
            optional("vlan_filter", TEXT).fixed(),
        ],
        defaults: r#"{"name": "", "description": ""}"#,
        links: &[Link { field: "tap_service_id", to: "tap_services", holds: false }],
        creating: |db, call, it| core::<Port>(db, call, it, "source_port").map(drop),
        ..Row::new(WITH_STATUS, ("tap_flow", "tap_flows"), "Tap flow", "/taas/tap_flows")
    },
];

/// A port is in one trunk at most, once, and a VLAN has one port.
fn check_trunk(db: &Db, call: &Call, trunk: &Plain) -> Result<(), Refusal> {
    let all = Vec::from_iter([&trunk.fields].into_iter().chain(trunk.fields.items("sub_ports")));
    for (at, one) in all.iter().enumerate() {
        let id = one.string("port_id");
        neutron::visible::<Port>(db, &call.caller, &id)?;
        let clashes =
            |other: &&Value| ["port_id", "segmentation_id"].iter().any(|it| other[it] == one[it]);
        let is_taken = db
            .find::<Plain>("uses", &id)
            .iter()
            .any(|it| it.kind == trunk.kind && it.id != trunk.id);
        if is_taken || all[..at].iter().any(clashes) {
            return Err(Refusal::conflict(format!("Port {id} or its VLAN is in use by a trunk.")));
        }
    }
    Ok(())
}

pub(super) fn act(db: &mut Db, call: &Call, id: &str, action: &str) -> Answer {
    let mut trunk =
        Arc::unwrap_or_clone(Plain::visible(db, &call.caller, Row::named("trunks"), id)?);
    if !trunk.fields.is_set("admin_state_up") {
        return Err(Refusal::conflict(format!("Trunk {id} is currently disabled.")));
    }
    let body = call.checked(&[required("sub_ports", SUB_PORTS)])?;
    let mut all = trunk.fields.items("sub_ports").to_vec();
    for given in body.items("sub_ports") {
        match (action, all.iter().position(|it| it["port_id"] == given["port_id"])) {
            ("add_subports", _) => all.push(given.clone()),
            ("remove_subports", Some(at)) => drop(all.remove(at)),
            ("remove_subports", None) => {
                return Err(Refusal::missing("SubPort", &given.string("port_id")));
            }
            _ => return Err(Refusal::no_route()),
        }
    }
    trunk.fields["sub_ports"] = all.into();
    check_trunk(db, call, &trunk)?;
    let trunk = db.put(trunk);
    Ok(Reply::json(200, &trunk.view(db)))
}
