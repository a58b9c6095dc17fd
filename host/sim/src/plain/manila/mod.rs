//! Manila v2, up to microversion 2.45. Shares hold no bytes, and no share server is made.

mod shares;

use std::sync::Arc;

use serde_json::{Value, json};

use super::route::{list, show};
use super::row::{Link, Listing, Manner};
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::neutron::{self, Subnet};
use crate::state::Db;
use crate::wire::schema::Shape::{Any, Choice, Dict, Flag};
use crate::wire::schema::{Field, METADATA, POSITIVE, TEXT, UUID, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};
use crate::{ADMIN, ids};

const MANILA: &Manner = &Manner {
    wraps: true,
    listing: Listing::Links,
    answers: [200, 200, 202],
    ..Manner::of(Service::Share)
};
const SHARES: &Manner = &Manner {
    status: "status",
    ready: "available",
    pending: Some(["creating", "extending", "deleting"]),
    failed: ["error", "extending_error", "error_deleting"],
    ..*MANILA
};

const NAME: Field = optional("name", TEXT);
const DESCRIPTION: Field = optional("description", TEXT);
const HAS_SERVERS: &str = "driver_handles_share_servers";
const IS_PUBLIC: &str = "share_type_access:is_public";
/// In a share network's fields, and not shown: the ids of its security services.
const SERVICES: &str = "security_services";

pub(super) const ROWS: &[Row] = &[
    Row {
        kind: "share_types",
        is_public: true,
        updated_by: "",
        fields: &[
            required("name", TEXT),
            DESCRIPTION.since(41),
            optional(IS_PUBLIC, Flag),
            required("extra_specs", Dict(&Any)),
        ],
        defaults: r#"{"share_type_access:is_public": true}"#,
        ignored_filters: &["is_public"],
        unique: (&["name"], "Share Type already exists."),
        creating: |_, _, it| {
            let missing = || {
                Refusal::bad_request(format!("Required extra specs '{HAS_SERVERS}' not specified."))
            };
            it.fields["extra_specs"] = as_texts(&it.fields["extra_specs"]);
            it.fields["extra_specs"].given(HAS_SERVERS).map(drop).ok_or_else(missing)
        },
        deleting: |db, _, it| match is_used(db, it, "share_type") {
            true => Err(Refusal::bad_request("Target share type is still in use.")),
            false => Ok(()),
        },
        showing: |_, _, view| view.keep(|field| !["created_at", "project_id"].contains(&field)),
        ..Row::new(MANILA, ("share_type", "share_types"), "Share type", "/types")
    },
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            required("type", Choice(&["ldap", "kerberos", "active_directory"])),
            optional("dns_ip", TEXT),
            optional("server", TEXT),
            optional("domain", TEXT),
            optional("user", TEXT),
            optional("password", TEXT),
        ],
        defaults: r#"{"status": "new"}"#,
        deleting: |db, _, it| {
            let networks = db.find::<Plain>("kind", "share_networks");
            match networks
                .iter()
                .any(|network| network.fields.items(SERVICES).contains(&json!(it.id)))
            {
                true => Err(Refusal::forbidden(
                    "Cannot delete security service. It is assigned to share network(s)",
                )),
                false => Ok(()),
            }
        },
        ..Row::new(
            MANILA,
            ("security_service", "security_services"),
            "Security service",
            "/security-services",
        )
    },
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            optional("neutron_net_id", UUID),
            optional("neutron_subnet_id", UUID),
        ],
        defaults: r#"{"security_services": [], "cidr": null, "ip_version": null, "network_type": null,
            "segmentation_id": null}"#,
        saving: check_network,
        deleting: |db, _, it| match is_used(db, it, "share_network_id") {
            true => Err(Refusal::conflict(format!(
                "Can not delete share network {}, it has shares.",
                it.id
            ))),
            false => Ok(()),
        },
        showing: |_, _, view| view.keep(|field| field != SERVICES),
        ..Row::new(MANILA, ("share_network", "share_networks"), "Share network", "/share-networks")
    },
    Row {
        updated_by: "",
        fields: &[
            NAME,
            DESCRIPTION,
            required("share_proto", Choice(&["NFS", "CIFS"])),
            required("size", POSITIVE),
            optional("is_public", Flag),
            optional("metadata", METADATA),
            optional("share_type", UUID),
            optional("share_network_id", UUID),
            optional("snapshot_id", UUID),
        ],
        defaults: r#"{"is_public": false, "metadata": {}, "availability_zone": "nova", "access": []}"#,
        links: &[
            Link { field: "share_type", to: "share_types", holds: false },
            Link { field: "share_network_id", to: "share_networks", holds: false },
        ],
        ignored_filters: &["metadata"],
        creating: place_share,
        deleting: |_, _, share| match ["available", "error"].contains(&&*share.status) {
            true => Ok(()),
            false => Err(Refusal::forbidden(
                "Invalid share: Share status must be one of ('available', 'error', 'inactive').",
            )),
        },
        showing: |_, share, view| {
            view.keep(|field| field != shares::ACCESS);
            if share.status == "creating" {
                view["availability_zone"].take();
            }
        },
        ..Row::new(SHARES, ("share", "shares"), "Share", "/shares")
    },
];

/// Adds the share types `default` and `with-servers`, unless they are there.
pub(crate) fn seed(db: &mut Db) {
    for (name, has_servers) in [("default", "False"), ("with-servers", "True")] {
        let mut seeded = Plain::new(db, Row::named("share_types"), &ADMIN.project_id(), "");
        seeded.id = ids::stable_hex("share type", name);
        seeded.fields.merge(json!({"name": name, "extra_specs": {HAS_SERVERS: has_servers}}));
        if db.get::<Plain>(&seeded.id).is_none() {
            db.put(seeded);
        }
    }
}

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    let find = |db: &Db, kind, id: &str| {
        Plain::visible(db, &call.caller, Row::named(kind), id).map(Arc::unwrap_or_clone)
    };
    match (call.method.as_str(), path) {
        ("GET", ["snapshots", "detail"]) => Ok(Reply::wrapped(200, "snapshots", json!([]))),
        ("GET", ["share-access-rules"]) if call.version >= 45 => Ok(shares::list_access(
            db,
            &find(db, "shares", call.param("share_id").unwrap_or_default())?,
        )),
        ("GET", ["security-services", "detail"]) if call.param("share_network_id").is_some() => {
            let network =
                find(db, "share_networks", call.param("share_network_id").unwrap_or_default())?;
            let services = network
                .fields
                .items(SERVICES)
                .iter()
                .filter_map(|id| db.get::<Plain>(id.as_str()?));
            Ok(Reply::wrapped(200, SERVICES, Value::from_iter(services.map(|it| it.view(db)))))
        }
        ("GET", [collection, "detail"]) => {
            let row = ROWS.iter().find(|row| row.path[1..] == **collection && !row.is_public);
            list(db, call, row.ok_or_else(Refusal::no_route)?, None)
        }
        ("POST", ["share-networks", id, "action"]) => {
            secure(db, call, find(db, "share_networks", id)?)
        }
        (_, ["types", id, "extra_specs", key @ ..]) => {
            specify(db, call, find(db, "share_types", id)?, key)
        }
        (method, ["shares", id, rest @ ..]) if method == "PUT" || !rest.is_empty() => {
            shares::route(db, call, find(db, "shares", id)?, rest)
        }
        _ => super::route(db, call, Service::Share, path),
    }
}

fn is_used(db: &Db, object: &Plain, field: &str) -> bool {
    db.find::<Plain>("kind", "shares").iter().any(|share| share.fields[field] == *object.id)
}

/// Extra specs are stored as Python prints them.
fn as_texts(specs: &Value) -> Value {
    let text = |value: &Value| match value {
        Value::String(_) => value.clone(),
        Value::Bool(is_so) => json!(if *is_so { "True" } else { "False" }),
        other => other.to_string().into(),
    };
    specs.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), text(value))).collect()
}

fn specify(db: &mut Db, call: &Call, mut share_type: Plain, key: &[&str]) -> Answer {
    call.caller.require_admin("share_types_extra_spec")?;
    let specs = &mut share_type.fields["extra_specs"];
    if let ("GET", [key]) = (call.method.as_str(), key) {
        let value = specs.given(key).ok_or_else(|| Refusal::missing("Extra spec", key))?;
        return Ok(Reply::json(200, &json!({*key: value})));
    }
    let reply = match (call.method.as_str(), key) {
        ("POST", []) => {
            let body = call.checked(&[required("extra_specs", Dict(&Any))])?;
            specs.merge(as_texts(&body["extra_specs"]));
            Reply::json(200, &body)
        }
        ("DELETE", [HAS_SERVERS]) => {
            return Err(Refusal::forbidden("This extra spec can't be deleted."));
        }
        ("DELETE", [key]) if specs.get(key).is_some() => {
            specs.keep(|other| other != *key);
            Reply::empty(202)
        }
        _ => return Err(Refusal::no_route()),
    };
    db.put(share_type);
    Ok(reply)
}

/// A network that has shares has a share server, and then only its labels can change.
fn check_network(db: &mut Db, call: &Call, network: &mut Plain) -> Result<(), Refusal> {
    let body = call.json()?;
    let moves = ["neutron_net_id", "neutron_subnet_id"]
        .iter()
        .any(|it| body["share_network"].get(it).is_some());
    if moves && is_used(db, network, "share_network_id") {
        return Err(Refusal::forbidden(
            "Cannot update share network. It is used by share servers.",
        ));
    }
    match (network.fields.text("neutron_net_id"), network.fields.text("neutron_subnet_id")) {
        (Some(_), None) | (None, Some(_)) => Err(Refusal::bad_request(
            "Both neutron_net_id and neutron_subnet_id should be specified.",
        )),
        _ => Ok(()),
    }
}

fn secure(db: &mut Db, call: &Call, mut network: Plain) -> Answer {
    let action = call.action()?;
    let id = call.json()?[&action].string("security_service_id");
    let service = Plain::visible(db, &call.caller, Row::named("security_services"), &id)?;
    if is_used(db, &network, "share_network_id") {
        return Err(Refusal::forbidden("Cannot change security services. Share network is used."));
    }
    let mut all = network.fields.items(SERVICES).to_vec();
    let is_alike = |id: &Value| {
        let other = db.get::<Plain>(id.as_str().unwrap_or_default());
        other.is_some_and(|other| other.fields["type"] == service.fields["type"])
    };
    match action.as_str() {
        "add_security_service" if all.iter().any(is_alike) => {
            return Err(Refusal::conflict(
                "The share network has a security service of this type.",
            ));
        }
        "add_security_service" => all.push(id.into()),
        "remove_security_service" if all.contains(&json!(id)) => all.retain(|other| *other != id),
        _ => return Err(Refusal::bad_request("The share network has no such security service.")),
    }
    network.fields[SERVICES] = all.into();
    let network = db.put(network);
    Ok(show(db, &network, 200))
}

fn place_share(db: &mut Db, call: &Call, share: &mut Plain) -> Result<(), Refusal> {
    if let Some(id) = share.fields.text("snapshot_id") {
        return Err(Refusal::missing("Snapshot", id));
    }
    if share.fields.is_set("is_public") {
        call.caller.require_admin("share:create_public_share")?;
    }
    let id = share
        .fields
        .text("share_type")
        .map_or_else(|| ids::stable_hex("share type", "default"), str::to_owned);
    let chosen = Plain::visible(db, &call.caller, Row::named("share_types"), &id)?;
    let network = db.get::<Plain>(&share.fields.string("share_network_id"));
    if chosen.fields["extra_specs"].string(HAS_SERVERS).eq_ignore_ascii_case("true")
        != network.is_some()
    {
        return Err(Refusal::bad_request(format!(
            "A share network goes with {HAS_SERVERS}, and only with that."
        )));
    }
    let subnet = network.and_then(|it| it.fields.text("neutron_subnet_id").map(str::to_owned));
    subnet.map(|id| neutron::visible::<Subnet>(db, &call.caller, &id)).transpose()?;
    share.fields.merge(json!({"share_type": id, "share_type_name": chosen.fields["name"]}));
    Ok(())
}
