//! Zun's containers, which run nothing and mount nothing. Each has a port on each of its networks.

use std::sync::Arc;

use serde_json::{Value, json};

use super::row::{Listing, Manner};
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::neutron::{self, Network, Port};
use crate::state::{Db, Record};
use crate::wire::schema::Shape::{Any, List};
use crate::wire::schema::{MANY, METADATA, POSITIVE, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const ZUN: &Manner = &Manner {
    listing: Listing::Offset,
    status: "status",
    ready: "Running",
    pending: Some(["Creating", "", "Deleting"]),
    failed: ["Error"; 3],
    answers: [202, 200, 204],
    ..Manner::of(Service::Container)
};

pub(super) const ROWS: &[Row] = &[Row {
    kind: "zun_containers",
    id_field: "uuid",
    by_name: true,
    updated_by: "PATCH",
    is_open: true,
    fields: &[
        required("image", WORD).fixed(),
        optional("name", WORD),
        optional("cpu", Any),
        optional("memory", POSITIVE),
        optional("command", List(&Any, MANY)).fixed(),
        optional("environment", METADATA).fixed(),
        optional("labels", METADATA).fixed(),
    ],
    defaults: r#"{"cpu": 1.0, "memory": 512, "addresses": {}}"#,
    creating: |db, call, it| {
        let mut wanted = it.fields.items("nets").to_vec();
        if wanted.is_empty() {
            wanted.extend(
                db.first::<Network>("project", &it.project).map(|own| json!({"network": own.id()})),
            );
        }
        wanted.iter().try_for_each(|nic| attach(db, call, it, nic))
    },
    deleting: |_, call, it| match it.status.as_str() {
        "Running" if call.flag("stop") => Ok(()),
        "Error" => Ok(()),
        state => {
            Err(Refusal::conflict(format!("Cannot delete container {} in {state} state", it.id)))
        }
    },
    gone: |db, it| {
        it.fields["addresses"].as_object().into_iter().flatten().for_each(|(_, on)| unplug(db, on))
    },
    showing: |_, it, view| {
        view["memory"] = it.fields["memory"].to_string().into();
        view.keep(|field| !["nets", "mounts", "hints"].contains(&field));
    },
    ..Row::new(ZUN, ("container", "containers"), "Container", "/containers")
}];

fn attach(db: &mut Db, call: &Call, container: &mut Plain, nic: &Value) -> Result<(), Refusal> {
    let address = ["v4-fixed-ip", "v6-fixed-ip", "fixed_ip"].iter().find_map(|name| nic.text(name));
    let port = match nic.text("port") {
        Some(id) => neutron::visible::<Port>(db, &call.caller, id)?,
        None => {
            let (address, device) =
                (address.map(|it| [json!({"ip_address": it})]), ("compute:zun", &*container.id));
            Port::internal(
                db,
                &container.project,
                &nic.string("network"),
                device,
                address.as_ref().map(|it| &it[..]),
            )?
        }
    };
    if container.fields["addresses"].get(&port.network_id).is_some() {
        return Err(Refusal::bad_request("The network is already connected to the container."));
    }
    let entry = |ip: &neutron::FixedIp| {
        let version = if ip.ip_address.is_ipv4() { 4 } else { 6 };
        json!({"addr": ip.ip_address, "version": version, "port": port.id(), "subnet_id": ip.subnet_id, "preserve_on_delete": nic.given("port").is_some()})
    };
    container.fields["addresses"][&port.network_id] = port.fixed_ips.iter().map(entry).collect();
    Ok(())
}

/// Deletes the port behind the addresses on one network, if Zun has made it.
fn unplug(db: &mut Db, addresses: &Value) {
    if addresses[0]["preserve_on_delete"] == false {
        db.get::<Port>(&addresses[0].string("port")).iter().for_each(|port| port.discard(db));
    }
}

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    let ("POST", ["containers", id, action @ ("network_attach" | "network_detach")]) =
        (call.method.as_str(), path)
    else {
        return super::route(db, call, Service::Container, path);
    };
    let mut container = Arc::unwrap_or_clone(Plain::visible(db, &call.caller, &ROWS[0], id)?);
    let nic = Value::from_iter(call.query.iter().cloned());
    if *action == "network_attach" {
        attach(db, call, &mut container, &nic)?;
    } else {
        let (addresses, network) = (&mut container.fields["addresses"], nic.string("network"));
        unplug(
            db,
            addresses
                .get(&network)
                .ok_or_else(|| Refusal::bad_request("The network is not attached."))?,
        );
        addresses.keep(|other| other != network);
    }
    db.put(container);
    Ok(Reply::empty(202))
}
