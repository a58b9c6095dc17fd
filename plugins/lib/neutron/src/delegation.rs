//! A floating IP's port and a router's gateway can be left to another resource to set, in any
//! stack. That resource tags the object, so that its owner can tell the value from one set by hand.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

use crate::marks::Markers;

/// What the tag is [about](Markers::about).
const SUBJECT: &str = "delegated";
/// Private data: the value that the object had when it became the resource's, which a resource
/// of Heat's may have set. Without it, as after release 0.1.0, no value can be told apart.
const INITIAL: &str = "initial_value";
/// The most tags that Neutron keeps for an object.
const MOST_TAGS: usize = 50;

/// Tags the object with this body, unless it is tagged or is the resource's own. It needs `PUT`
/// on `/{ref}/tags/*`.
/// A refusal is an error only for an object that Cresset made, since that one's checks would err.
pub fn mark(object: &Handle, body: &Value) -> Result<()> {
    if is_own(object) || !takes_tags(body) || tag_in(body).is_some() {
        return Ok(());
    }
    send(object, body, Method::Put, &Markers::default().about(SUBJECT))
}

/// Takes the tag off the object with this body, whoever put it there. It needs `DELETE` likewise.
pub fn unmark(object: &Handle, body: &Value) -> Result<()> {
    tag_in(body)
        .filter(|_| !is_own(object))
        .map_or(Ok(()), |tag| send(object, body, Method::Delete, tag))
}

/// Notes the value, which may be empty, that a new or adopted object has and is not to answer for.
pub fn watch(initial: &str) -> Result<()> {
    context::set_data(INITIAL, initial)
}

/// Whether this value of the resource's object, which its template leaves out, was set by hand.
pub fn is_by_hand(kind: &Kind, value: &str) -> Result<bool> {
    let initial = context::data::<Option<String>>(INITIAL)?;
    let Some(object) = kind.owned().pop() else { return Ok(false) };
    if value.is_empty() || initial.is_none_or(|initial| initial == value) {
        return Ok(false);
    }
    let body = references::listed(kind, object.id())?;
    Ok(takes_tags(&body) && tag_in(&body).is_none())
}

fn is_own(object: &Handle) -> bool {
    context::ledger().iter().any(|owned| owned.id == object.id())
}

fn is_a_resources(body: &Value) -> bool {
    let markers = Markers::default();
    let mut tags = body.items("tags").iter().filter_map(Value::as_str);
    markers.strip(body.text("description")).is_some()
        || tags.any(|tag| markers.is_one(tag) && !markers.is_about(tag, SUBJECT))
}

fn takes_tags(body: &Value) -> bool {
    body["tags"].as_array().is_some_and(|tags| tags.len() < MOST_TAGS)
}

fn tag_in(body: &Value) -> Option<&str> {
    let mut tags = body.items("tags").iter().filter_map(Value::as_str);
    tags.find(|tag| Markers::default().is_about(tag, SUBJECT))
}

fn send(object: &Handle, body: &Value, method: Method, tag: &str) -> Result<()> {
    let request = object.request(method, path!("/tags/{}", tag)).retry_conflicts(Duration::ZERO);
    match request.repeatable().unless(ErrorKind::Denied) {
        Err(error) if error.status().is_none() => Err(error),
        Err(error) if error.status() != Some(404) && is_a_resources(body) => Err(error),
        _ => Ok(()),
    }
}
