//! The collections that Neutron's extensions add.

pub(super) mod addressing;
pub(super) mod ports;
pub(super) mod qos;
pub(super) mod sites;

use std::sync::Arc;

use serde_json::Value;

pub(crate) use self::addressing::cut_from_pool;
use super::route::route_below;
use super::row::{Listing, Manner};
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::neutron::{self, FloatingIp, Resource};
use crate::state::Db;
use crate::wire::schema::{Field, TEXT, optional};
use crate::wire::{Answer, Call, Caller, Fields, Refusal};

const NEUTRON: &Manner =
    &Manner { wraps: true, listing: Listing::Links, ..Manner::of(Service::Network) };
const WITH_STATUS: &Manner = &Manner { status: "status", ..*NEUTRON };

const NAME: Field = optional("name", TEXT);
const DESCRIPTION: Field = optional("description", TEXT);
const OWNER: Field = optional("tenant_id", TEXT).fixed();

/// The kinds that go with what they use. Any other keeps that from being deleted.
const FOLLOWERS: [&str; 6] = [
    "segments",
    "rbac_policies",
    "port_forwardings",
    "tap_services",
    "tap_flows",
    "metering_label_rules",
];

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    match path {
        ["quotas", rest @ ..] => super::quotas::route(db, call, "network_quotas", rest),
        ["subnetpools", id, "tags"] => addressing::tag(db, call, id),
        ["trunks", id, action] => ports::act(db, call, id, action),
        ["floatingips", id, rest @ ..] => {
            let address = neutron::visible::<FloatingIp>(db, &call.caller, id)?;
            let mut parent =
                Plain::new(db, Row::named("port_forwardings"), &address.common().project, "");
            (parent.id, parent.kind) = ((*id).to_owned(), "floatingips".to_owned());
            route_below(db, call, Service::Network, Some(Arc::new(parent)), rest)
        }
        _ => super::route(db, call, Service::Network, path),
    }
}

/// The ids of the objects that one of these refers to.
pub(super) fn used_by(object: &Plain) -> impl Iterator<Item = &str> {
    let is_neutrons = object.row().manner.service == Service::Network;
    let all = [&object.fields]
        .into_iter()
        .chain(object.fields.items("sub_ports"))
        .filter(move |_| is_neutrons);
    let is_reference = |name: &str| name.ends_with("_id") || name == "source_port";
    let fields = all.filter_map(Value::as_object).flatten();
    fields.filter(move |(name, _)| is_reference(name)).filter_map(|(_, id)| id.as_str())
}

/// Refuses to delete an object that one of these needs, and deletes those that go with it.
pub(crate) fn release(db: &mut Db, id: &str) -> Result<(), Refusal> {
    require_unused(db, id)?;
    let followers = [db.find::<Plain>("uses", id), db.find::<Plain>("holder", id)].concat();
    followers.iter().for_each(|follower| follower.remove(db));
    Ok(())
}

fn require_unused(db: &Db, id: &str) -> Result<(), Refusal> {
    match db.find::<Plain>("uses", id).iter().find(|user| !FOLLOWERS.contains(&&*user.kind)) {
        Some(user) => {
            Err(Refusal::conflict(format!("{id} is in use by {} {}.", user.row().noun, user.id)))
        }
        None => Ok(()),
    }
}

/// The `deleting` hook of a kind that others may use.
fn released(db: &mut Db, _: &Call, object: &mut Plain) -> Result<(), Refusal> {
    release(db, &object.id)
}

/// The object of one of these kinds that a field of a body names, if it names any.
pub(crate) fn named(
    db: &Db,
    caller: &Caller,
    kind: &str,
    id: &Value,
) -> Result<Option<String>, Refusal> {
    let find = |id| Plain::visible(db, caller, Row::named(kind), id).map(|it| it.id.clone());
    let missing = if kind == "qos_policies" { "QosPolicyNotFound" } else { "HTTPNotFound" };
    id.as_str().map(find).transpose().map_err(|refusal| refusal.kind(missing))
}

/// One of Neutron's own objects, which a field names.
fn core<T: Resource>(db: &Db, call: &Call, object: &Plain, field: &str) -> Result<Arc<T>, Refusal> {
    neutron::visible(db, &call.caller, &object.fields.string(field))
}
