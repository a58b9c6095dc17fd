//! The life of a resource that is one Neutron object.

use cresset_sdk::prelude::*;

use crate::marks::{self, Markers};
use crate::{Fields, PORT, defaults};

/// How many of the ports that block a delete a message names.
const NAMED_BLOCKERS: usize = 5;

/// Makes an object, exactly once, and waits until it is built. `key` tells
/// apart the objects of one resource. It needs the kind's `manage` right, and
/// `PUT` on the object if the fields have a description, or on its `/tags`.
pub fn make(kind: &Kind, key: &str, fields: Fields) -> Result<(Handle, Value)> {
    make_then(kind, key, fields, |_| Ok(()))
}

/// Makes the resource's object, whose id becomes the physical id.
pub fn create(kind: &Kind, fields: Fields) -> Result<(Handle, Value)> {
    make_then(kind, marks::KEY, fields, context::set_physical_id)
}

/// Like [`create`], for a kind that has names.
pub fn create_named(kind: &Kind, mut fields: Fields) -> Result<(Handle, Value)> {
    let given = Value::from(fields.clone());
    if fields.get("name").is_none() {
        fields.set("name", context::physical_name());
    }
    let (object, body) = create(kind, fields)?;
    context::set_data(defaults::KEY, defaults::in_body(&body, &given))?;
    Ok((object, body))
}

/// Takes over an object for a resource with these properties, and gives its body.
pub fn import(kind: &Kind, existing: &Existing, properties: &impl Property) -> Result<Value> {
    let (_, body) = kind.import(existing)?;
    let given = Fields::of(properties).into();
    context::set_data(defaults::KEY, defaults::in_body(&body, &given))?;
    Ok(body)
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
    let body = object.read()?;
    fields.remember_defaults(&body)?;
    if fields.get("name").is_some_and(Value::is_null) {
        fields.set("name", default_name(&body)?);
    }
    if let Some(tags) = fields.take("tags") {
        // Other resources leave their markers among the tags.
        let markers = Markers::default();
        let theirs = body.items("tags").iter().filter(|tag| markers.is_one(tag.text("")));
        fields.set("tags", Value::from_iter(tags.items("").iter().chain(theirs).cloned()));
    }
    fields.omit_met(&body);
    if let Some(tags) = fields.take("tags") {
        set_tags(&object, &tags)?;
    }
    let body = if fields.is_empty() { body } else { object.update(fields.into())? };
    let body = built(&object, body)?;
    Fields::finish_update()?;
    Ok(body)
}

/// The name for an object, with this body, whose template gives none any more.
fn default_name(body: &Value) -> Result<Value> {
    let known = defaults::of("name")?.filter(|name| *name != body["name"]);
    let name = known.unwrap_or_else(|| context::physical_name().into());
    defaults::remember(&json!({"name": name}))?;
    Ok(name)
}

fn set_tags(object: &Handle, tags: &Value) -> Result<()> {
    let body = json!({"tags": tags.items("")});
    object.request(Method::Put, "/tags").json(&body).repeatable().map(drop)
}

fn built(object: &Handle, body: Value) -> Result<Value> {
    match body.text("status") {
        "BUILD" => {
            context::progress(&format!("waiting for {object} to be built"));
            object.wait_while(&["BUILD"], &["ACTIVE", "DOWN"])
        }
        "ERROR" | "DEGRADED" => Err(object.failure(&body)),
        _ => Ok(body),
    }
}

/// The body of the resource's object without its marker, or null if it is gone.
pub fn show(kind: &Kind) -> Result<Value> {
    let Some(id) = context::physical_id() else { return Ok(Value::Null) };
    Ok(unmarked(kind.at(&id).get()?.unwrap_or_default()))
}

/// A body without any marker, its own or one of what it holds.
pub fn unmarked(mut body: Value) -> Value {
    let markers = Markers::default();
    markers.clear(&mut body);
    if let Some(Value::Array(rules)) = body.get_mut("security_group_rules") {
        rules.iter_mut().for_each(|rule| markers.clear(rule));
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
        let Err(error) = waiting::delete(object) else { continue };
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
