//! Tells the texts that a plugin has put in properties from those that the user wrote.

use std::collections::HashSet;

use cresset_contract::{Object, Properties, Property};
use serde_json::Value;

use crate::text::strings;

/// Those of the texts that are not in the given properties, whole or as a part such
/// as the halves of `router:subnet`. Grants are bound to what the user named, so a
/// plugin must not be able to name anything itself.
pub(super) fn foreign<'a>(texts: impl Iterator<Item = &'a str>, given: &Object) -> Vec<String> {
    let with_parts = |text| std::iter::once(text).chain(str::split(text, [':', '/', ',', '=']));
    let mut texts = texts.peekable();
    if texts.peek().is_none() {
        return Vec::new();
    }
    let known: HashSet<&str> = strings(given.values()).flat_map(with_parts).collect();
    texts.filter(|text| !known.contains(text)).map(str::to_owned).collect()
}

/// The texts in a schema's defaults, which its plugin chose, less those that the values also have
/// at a place where no default could have put them.
pub(super) fn default_texts(schema: &Properties, values: &Object) -> Vec<String> {
    let (mut texts, mut pending) = (HashSet::new(), schema.values().collect::<Vec<_>>());
    while let Some(property) = pending.pop() {
        texts.extend(strings(&property.default).filter(|text| !text.is_empty()));
        pending.extend(property.items.as_deref());
        pending.extend(property.properties.iter().flat_map(Properties::values));
    }
    for (name, value) in values {
        strike_written(&mut texts, schema.get(name), value, &[]);
    }
    texts.into_iter().map(str::to_owned).collect()
}

/// `above` has the texts in the defaults of the properties that hold this one.
fn strike_written(
    texts: &mut HashSet<&str>,
    property: Option<&Property>,
    value: &Value,
    above: &[&str],
) {
    let Some(property) = property.filter(|_| !texts.is_empty()) else { return };
    let defaults = Vec::from_iter(above.iter().copied().chain(strings(&property.default)));
    match value {
        Value::String(text) if !defaults.contains(&&**text) => drop(texts.remove(&**text)),
        Value::Array(items) => {
            let each = property.items.as_deref();
            items.iter().for_each(|item| strike_written(texts, each, item, &defaults));
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let inner = property.properties.as_ref().and_then(|all| all.get(name));
                strike_written(texts, inner, field, &defaults);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_default_is_the_users_only_where_no_default_gives_it() {
        let role = json!({"type": "map", "properties": {"domain": {"type": "string"}}});
        let schema = json!({
            "domain": {"type": "string", "default": "one"},
            "roles": {"type": "list", "items": role, "default": [{"domain": "two"}]},
        });
        let plugins = |domain: &str| {
            let values = json!({"domain": "one", "roles": [{"domain": domain}]});
            let mut texts =
                default_texts(&from_value(schema.clone()).unwrap(), &from_value(values).unwrap());
            texts.sort();
            texts
        };
        assert_eq!(plugins("one"), ["two"]);
        assert_eq!(plugins("two"), ["one", "two"]);
    }
}
