//! What fields were while the template left them out. A check compares with it, and an
//! update goes back to it when the template stops giving the field.

use serde_json::Value;

use crate::cloud::Kind;
use crate::{Object, Property, Result, State, ValueExt, context, parse_json};

/// The key in the private data.
const KEY: &str = "defaults";

/// Those of some fields that an object has, though its template does not give them.
fn in_body(body: &Value, given: &Value, fields: &[&str]) -> Value {
    let is_default = |name: &&&str| given.at(name).is_null() && !body.at(name).is_null();
    fields.iter().filter(is_default).map(|name| (*name, body.at(name).clone())).collect()
}

/// Notes the defaults in the body of an object that has just become the resource's.
pub(super) fn note(body: &Value, given: &Value, fields: &[&str]) -> Result<()> {
    context::set_data(KEY, in_body(body, given, fields))
}

/// The same in an [upgrade](crate::Resource::upgrade) from a version that noted none.
pub fn note_in(state: &mut State, kind: &Kind, body: &Value) {
    let defaults = in_body(body, &state.properties.clone().into(), kind.varying);
    state.data.entry(KEY).or_insert(defaults);
}

/// Adds defaults to those that are known.
pub fn remember(kind: &Kind, defaults: &Value) -> Result<()> {
    let mut all = known(kind)?;
    all.extend(Object::from_value(defaults)?);
    context::set_data(KEY, all)
}

/// The default of a field, if it is known.
pub fn of(kind: &Kind, field: &str) -> Result<Option<Value>> {
    let usual = || parse_json(kind.usual.iter().find(|(name, _)| *name == field)?.1).ok();
    Ok(known(kind)?.shift_remove(field).or_else(usual))
}

fn known(kind: &Kind) -> Result<Object> {
    // For a resource that has noted none, its stored attributes come closest.
    let stored = || {
        Object::from_value(&in_body(
            &context::attributes(),
            &context::fact("properties"),
            kind.varying,
        ))
    };
    context::data::<Option<Object>>(KEY)?.map_or_else(stored, Ok)
}
