//! Nova's host aggregates. They decide nothing about where a server runs.

use std::sync::Arc;

use serde_json::{Value, json};

use super::route::show;
use super::row::Manner;
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::state::Db;
use crate::wire::schema::{WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

/// The compute hosts. Servers run on the first.
pub(super) const HOSTS: [&str; 3] = ["lab", "pooled", "spare"];
const ZONE: &str = "availability_zone";
const NO_EMPTY_ZONE: &str = "An aggregate does not support empty named availability zone.";
const NOVA: &Manner = &Manner { wraps: true, answers: [200; 3], ..Manner::of(Service::Compute) };

pub(super) const ROWS: &[Row] = &[Row {
    is_public: true,
    fields: &[required("name", WORD), optional(ZONE, WORD)],
    defaults: r#"{"hosts": [], "metadata": {}}"#,
    unique: (&["name"], "Aggregate already exists."),
    saving: |_, call, _| match call.method == "PUT"
        && call.json()?["aggregate"].get(ZONE) == Some(&Value::Null)
    {
        true => Err(Refusal::bad_request(NO_EMPTY_ZONE)),
        false => Ok(()),
    },
    deleting: |_, _, it| match it.fields.items("hosts") {
        [] => Ok(()),
        _ => Err(Refusal::bad_request(
            "Cannot delete aggregate. Reason: Host aggregate is not empty.",
        )),
    },
    showing: |_, it, view| {
        view["metadata"].merge(Value::from_iter(it.fields.text(ZONE).map(|zone| (ZONE, zone))))
    },
    ..Row::new(NOVA, ("aggregate", "aggregates"), "Aggregate", "/os-aggregates")
}];

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    call.caller.require_admin("os_compute_api:os-aggregates")?;
    match (call.method.as_str(), path) {
        ("GET", ["os-hypervisors"]) => {
            let view = |(name, id)| json!({"id": id, "hypervisor_hostname": name});
            Ok(Reply::wrapped(
                200,
                "hypervisors",
                Value::from_iter(HOSTS.iter().zip(1..).map(view)),
            ))
        }
        ("POST", [_, id, "action"]) => {
            let mut aggregate =
                Arc::unwrap_or_clone(Plain::visible(db, &call.caller, &ROWS[0], id)?);
            let action = call.action()?;
            act(&mut aggregate.fields, &action, &call.json()?[&action])?;
            let aggregate = db.put(aggregate);
            Ok(show(db, &aggregate, 200))
        }
        _ => super::route(db, call, Service::Compute, path),
    }
}

fn act(fields: &mut Value, action: &str, arguments: &Value) -> Result<(), Refusal> {
    let (host, mut hosts) = (&arguments["host"], fields.items("hosts").to_vec());
    match action {
        "add_host" if hosts.contains(host) => {
            return Err(Refusal::conflict("Aggregate already has the host."));
        }
        "add_host" if HOSTS.iter().any(|known| host == known) => hosts.push(host.clone()),
        "remove_host" if hosts.contains(host) => hosts.retain(|other| other != host),
        "add_host" | "remove_host" => {
            return Err(Refusal::missing("Compute host", &arguments.string("host")));
        }
        "set_metadata" => {
            let mut all = fields["metadata"].take();
            all.merge(arguments["metadata"].clone());
            if let Some(zone) = all.get(ZONE) {
                if zone.is_null() {
                    return Err(Refusal::bad_request(NO_EMPTY_ZONE));
                }
                fields[ZONE] = zone.clone();
            }
            fields["metadata"] = all.clone();
            fields["metadata"].keep(|name| name != ZONE && all.given(name).is_some());
        }
        _ => return Err(Refusal::bad_request(format!("There is no such action: {action}"))),
    }
    fields["hosts"] = hosts.into();
    Ok(())
}
