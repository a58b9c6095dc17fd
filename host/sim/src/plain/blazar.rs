//! Blazar's hosts and leases. No lease ever starts, and none is refused for want of room.

use serde_json::{Value, json};

use super::Row;
use super::aggregates::HOSTS;
use super::row::Manner;
use crate::dispatch::Service;
use crate::wire::schema::Shape::{Any, List};
use crate::wire::schema::{MANY, WORD, optional, required};
use crate::wire::{Fields, Refusal};

const BLAZAR: &Manner = &Manner { wraps: true, ..Manner::of(Service::Reservation) };
const LEASES: &Manner = &Manner { status: "status", ready: "PENDING", ..*BLAZAR };

pub(super) const ROWS: &[Row] = &[
    Row {
        kind: "reservable_hosts",
        is_public: true,
        is_open: true,
        fields: &[required("name", WORD)],
        defaults: r#"{"reservable": true, "vcpus": 1000, "memory_mb": 800000, "local_gb": 600000, "hypervisor_type": "fake", "cpu_info": "{\"arch\": \"x86_64\"}"}"#,
        unique: (&["name"], "The host is in the pool already."),
        creating: |_, _, it| {
            let name = it.fields.string("name");
            it.fields.merge(json!({"hypervisor_hostname": name, "service_name": name}));
            HOSTS.contains(&&*name).then_some(()).ok_or_else(|| Refusal::missing("Host", &name))
        },
        showing: |_, _, view| view.keep(|field| field != "name"),
        ..Row::new(BLAZAR, ("host", "hosts"), "Host", "/os-hosts")
    },
    Row {
        fields: &[
            required("name", WORD),
            required("start_date", WORD),
            required("end_date", WORD),
            optional("before_end_date", WORD),
            required("reservations", List(&Any, MANY)),
            optional("events", List(&Any, MANY)),
        ],
        defaults: r#"{"degraded": false, "events": []}"#,
        creating: |_, _, it| {
            for date in ["start_date", "end_date"] {
                it.fields[date] =
                    format!("{}:00.000000", it.fields.string(date).replace(' ', "T")).into();
            }
            it.fields.items("reservations").iter().try_for_each(check_reservation)
        },
        ..Row::new(LEASES, ("lease", "leases"), "Lease", "/leases")
    },
];

fn check_reservation(reservation: &Value) -> Result<(), Refusal> {
    let needed = match reservation.text("resource_type") {
        Some("physical:host") => "min max hypervisor_properties resource_properties",
        _ => "vcpus memory_mb disk_gb amount affinity resource_properties",
    };
    match needed.split(' ').find(|name| reservation.get(name).is_none()) {
        Some(name) => Err(Refusal::bad_request(format!("Missing parameter {name}"))),
        None => Ok(()),
    }
}
