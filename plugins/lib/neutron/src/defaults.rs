//! What fields were while the template left them out. A check compares with it, and an
//! update goes back to it when the template stops giving the field.

use cresset_sdk::prelude::*;

/// The key in the private data.
pub const KEY: &str = "defaults";
/// The fields whose default differs from one object to the next.
const VARYING: [&str; 4] = ["name", "mtu", "port_security_enabled", "gateway_ip"];

/// The defaults in the body of a new object, whose template gives these fields.
pub fn in_body(body: &Value, given: &Value) -> Value {
    let is_default = |name: &&str| given.at(name).is_null() && !body.at(name).is_null();
    VARYING.into_iter().filter(is_default).map(|name| (name, body[name].clone())).collect()
}

/// Adds defaults to those that are known.
pub fn remember(defaults: &Value) -> Result<()> {
    let mut all = known()?;
    all.extend(Object::from_value(defaults)?);
    context::set_data(KEY, all)
}

/// The default of a field, if it is known.
pub fn of(field: &str) -> Result<Option<Value>> {
    Ok(known()?.shift_remove(field).or_else(|| match field {
        "description" => Some(json!("")),
        "routes" => Some(json!([])),
        _ => None,
    }))
}

fn known() -> Result<Object> {
    // Release 0.1.0 kept none, and its stored attributes come closest.
    let stored =
        || Object::from_value(&in_body(&context::attributes(), &context::fact("properties")));
    context::data::<Option<Object>>(KEY)?.map_or_else(stored, Ok)
}
