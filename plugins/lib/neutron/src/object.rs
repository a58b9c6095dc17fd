//! The life of a resource that is one Neutron object.

use cresset_sdk::prelude::*;

use crate::{Fields, PORT};

/// The key of the marker of the resource's one object.
const KEY: &str = "object";
/// How many of the ports that block a delete a message names.
const NAMED_BLOCKERS: usize = 5;

/// The marker of the resource's object.
pub fn marker() -> String {
    cloud::marker(KEY)
}

/// Makes an object, exactly once, and waits until it is built. `key` tells
/// apart the objects of one resource. It needs the kind's `manage` right, and
/// `PUT` on the object if the fields have a description, or on its `/tags`.
pub fn make(kind: &Kind, key: &str, fields: Fields) -> Result<(Handle, Value)> {
    make_then(kind, key, fields, |_| Ok(()))
}

/// Makes the resource's object, whose id becomes the physical id.
pub fn create(kind: &Kind, fields: Fields) -> Result<(Handle, Value)> {
    make_then(kind, KEY, fields, context::set_physical_id)
}

/// Like [`create`], for a kind that has names.
pub fn create_named(kind: &Kind, mut fields: Fields) -> Result<(Handle, Value)> {
    if fields.get("name").is_none() {
        fields.set("name", context::physical_name());
    }
    create(kind, fields)
}

fn make_then(
    kind: &Kind,
    key: &str,
    mut fields: Fields,
    made: fn(&str) -> Result<()>,
) -> Result<(Handle, Value)> {
    let tags = fields.take("tags").filter(|tags| !tags.items("").is_empty());
    let description = fields.take("description").filter(|text| !text.is_null());
    let (object, mut body) = kind.create(key, |marker| {
        fields.set("description", marker);
        fields.into()
    })?;
    made(object.id())?;
    // The object is in the ledger now. Only a twin would need the marker, and keeps it.
    if let Some(description) = description {
        body = object.update(json!({"description": description}))?;
    }
    if let Some(tags) = tags {
        set_tags(&object, &tags)?;
    }
    let body = built(&object, body)?;
    Ok((object, body))
}

/// Applies [changed](Fields::changed) fields to the resource's object, and gives its body.
pub fn update(kind: &Kind, mut fields: Fields) -> Result<Value> {
    let object = kind.physical()?;
    fields.when_removed("name", context::physical_name());
    if let Some(tags) = fields.take("tags") {
        set_tags(&object, &tags)?;
    }
    let body = if fields.is_empty() { object.read()? } else { object.update(fields.into())? };
    let body = built(&object, body)?;
    Fields::finish_update()?;
    Ok(body)
}

fn set_tags(object: &Handle, tags: &Value) -> Result<()> {
    let body = json!({"tags": tags.items("")});
    object.request(Method::Put, "/tags").json(&body).repeatable().map(drop)
}

fn built(object: &Handle, body: Value) -> Result<Value> {
    match body.text("status") {
        "BUILD" => object.wait_while(&["BUILD"], &["ACTIVE", "DOWN"]),
        _ if is_broken(&body) => Err(object.failure(&body)),
        _ => Ok(body),
    }
}

pub(crate) fn is_broken(body: &Value) -> bool {
    matches!(body.text("status"), "ERROR" | "DEGRADED")
}

/// The body of the resource's object without its marker, or null if it is gone.
pub fn show(kind: &Kind) -> Result<Value> {
    let Some(id) = context::physical_id() else { return Ok(Value::Null) };
    Ok(unmarked(kind.at(&id).get()?.unwrap_or_default()))
}

/// A body without any marker, its own or one of what it holds.
pub fn unmarked(mut body: Value) -> Value {
    // The host's markers all have one prefix and one length.
    let own = marker();
    let prefix = own.split_inclusive('-').next().unwrap_or_default();
    let clear = |object: &mut Value| {
        let text = object.text("description");
        if text.len() == own.len() && text.starts_with(prefix) {
            object["description"] = json!("");
        }
    };
    clear(&mut body);
    if let Some(Value::Array(rules)) = body.get_mut("security_group_rules") {
        rules.iter_mut().for_each(clear);
    }
    body
}

/// Deletes the resource's objects of a kind that ports can be in the way of.
/// If some stay in the way, the error names those that `blockers` finds.
pub fn delete_unless_in_use(
    kind: &Kind,
    blockers: impl Fn(&Handle) -> Result<Vec<Value>>,
) -> Result<()> {
    for object in kind.owned().iter().rev() {
        let Err(error) = object.delete() else { continue };
        let ports = if error.status() == Some(409) {
            blockers(object).unwrap_or_default()
        } else {
            Vec::new()
        };
        return Err(if ports.is_empty() { error } else { in_use(&object.to_string(), &ports) });
    }
    Ok(())
}

/// The ports whose field has this value, but for those that Neutron deletes by itself.
pub fn ports_with(field: &str, value: &str) -> Result<Vec<Value>> {
    let automatic = ["network:dhcp", "network:distributed", "network:router_gateway"];
    let mut ports = PORT.list(&[(field, value)])?;
    ports.retain(|port| !automatic.contains(&port.text("device_owner")));
    Ok(ports)
}

fn in_use(object: &str, ports: &[Value]) -> Error {
    let describe = |port: &Value| {
        let id = port.text("id");
        match (port.text("device_id"), port.text("name")) {
            ("", "") => format!("port {id}"),
            ("", name) => format!("port {id} ({name:?})"),
            (device, _) => format!("port {id} (of {} {device})", port.text("device_owner")),
        }
    };
    let mut named: Vec<_> = ports.iter().take(NAMED_BLOCKERS).map(describe).collect();
    if ports.len() > NAMED_BLOCKERS {
        named.push(format!("{} more", ports.len() - NAMED_BLOCKERS));
    }
    Error::failed(format!("{object} is still in use by {}", named.join(", ")))
}

/// The verdict for an object that others are built on. After a failed update
/// it is kept if it is sound, and the update is tried again.
pub fn plan<T: Resource>(kind: &Kind, plan: &Plan) -> Result<Verdict> {
    let is_condemned =
        || matches!(&*context::status(), "CREATE_FAILED" | "CHECK_FAILED" | "DELETE_FAILED");
    if plan.failed && !is_condemned() {
        let body = show(kind)?;
        if !body.is_null() && !is_broken(&body) {
            return Ok(Verdict::new(Change::InPlace).or_worse(plan.if_healthy::<T>()));
        }
    }
    Ok(plan.proposal.clone())
}

/// The plan without the changes that only give an object another of its names or its id.
/// Each of `uses` is a property, the kind that it names, and the id that is in use.
pub fn without_respellings<T: Property>(plan: &Plan, uses: &[(&str, Kind, &str)]) -> Result<Plan> {
    let mut plan = plan.clone();
    for (property, kind, id) in uses {
        let Some(name) = plan.new.get(property).as_str() else { continue };
        let had_one = !plan.old.text(property).is_empty();
        if had_one && !name.is_empty() && plan.changes(property) {
            // A name that finds nothing, or too much, is for the create to report.
            let found = kind.find(name).unless(ErrorKind::NotFound).unless(ErrorKind::Ambiguous)?;
            if found.flatten().as_deref() == Some(id) {
                plan.old[property] = name.into();
            }
        }
    }
    if !plan.failed {
        plan.proposal = plan.if_healthy::<T>();
    }
    Ok(plan)
}

/// The proposal, but deleting first where the replacement would have the same
/// `key` properties, and so could not stand beside the old resource.
pub fn plan_exclusive(plan: &Plan, key: &[&str]) -> Verdict {
    let mut verdict = plan.proposal.clone();
    if verdict.change == Change::Replace && !key.iter().any(|name| plan.changes(name)) {
        verdict.change = Change::ReplaceDeleteFirst;
    }
    verdict
}

/// Turns a change in place into a refusal if it would touch one of these properties.
pub fn refuse_in_place(verdict: Verdict, plan: &Plan, properties: &[&str], why: &str) -> Verdict {
    // A value that is not known yet may well turn out the same.
    let changes = |name: &&&str| plan.new.is_known(name) && plan.changes(name);
    match properties.iter().find(changes) {
        Some(name) if verdict.change == Change::InPlace => {
            Verdict::new(Change::Refuse).property(name).reason(why)
        }
        _ => verdict,
    }
}

/// Whether an object that the resource relied on still exists. A property may
/// have named it, and then the host lends rights over it only once that name
/// has been looked up.
pub fn is_within_reach(kind: &Kind, id: &str, written: Option<&str>) -> Result<bool> {
    let Some(name) = written.filter(|name| *name != id) else { return Ok(true) };
    if kind.find(name).is_ok_and(|found| found == id) {
        return Ok(true);
    }
    Ok(!kind.list(&[("id", id)])?.is_empty())
}

/// Moves `NAME_id` to `NAME`, and refuses the properties if neither is given.
pub fn require_either_name(draft: &mut Draft, name: &str) -> Result<()> {
    draft.rename(&format!("{name}_id"), name)?;
    draft.at_least_one(&[name])
}

/// The text of an optional property, unless it is absent or empty.
pub fn given(property: &Option<String>) -> Option<&str> {
    property.as_deref().filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocked_delete_names_a_few_ports_and_counts_the_rest() {
        let mut ports = vec![
            json!({"id": "1", "device_id": "web", "device_owner": "compute:nova"}),
            json!({"id": "2", "name": "vip"}),
        ];
        ports.resize(7, json!({"id": "3"}));
        assert_eq!(
            in_use("subnet s", &ports).message(),
            "subnet s is still in use by port 1 (of compute:nova web), port 2 (\"vip\"), \
             port 3, port 3, port 3, 2 more"
        );
    }
}
