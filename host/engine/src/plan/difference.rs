//! Compares two sets of properties.

use cresset_contract::{Draft, Object};
use serde_json::Value;

use crate::secrets::Secrets;
use crate::text::points_into;
use crate::views::Difference;

/// The properties that differ, or may do once they are known.
pub(crate) fn changed<'a>(old: &'a Object, new: &'a Draft) -> impl Iterator<Item = &'a str> {
    let removed = old.keys().filter(|name| !new.values.contains_key(*name));
    let value = |values: &'a Object, name: &str| values.get(name).unwrap_or(&Value::Null);
    new.values
        .keys()
        .chain(removed)
        .filter(move |name| {
            points_into(&new.unknown, name) || value(old, name) != value(&new.values, name)
        })
        .map(String::as_str)
}

/// Whether two values are the same, but for names that give way to the ids that they meant.
pub(super) fn is_respelt(old: &Value, new: &Value, found: &[(String, String)]) -> bool {
    // Both were parsed within a depth limit, which bounds the recursion.
    match (old, new) {
        (Value::String(old), Value::String(new)) if old != new => {
            found.iter().rfind(|(name, _)| name == old).is_some_and(|(_, id)| id == new)
        }
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| is_respelt(a, b, found))
        }
        (Value::Object(old), Value::Object(new)) => {
            let is_same = |(key, old)| new.get(key).is_some_and(|new| is_respelt(old, new, found));
            old.len() == new.len() && old.iter().all(is_same)
        }
        _ => old == new,
    }
}

/// How new properties differ from old ones. `sensitive` points to what is masked on both sides.
pub(crate) fn differences(
    old: &Object,
    new: &Draft,
    sensitive: &[String],
    secrets: &Secrets,
) -> Vec<Difference> {
    let (old_shown, new_shown) =
        (secrets.mask(old, sensitive), secrets.mask(&new.values, sensitive));
    let difference = |name: &str| Difference {
        property: name.to_owned(),
        old: old_shown.get(name).cloned().unwrap_or_default(),
        new: new_shown.get(name).cloned().unwrap_or_default(),
        unknown: points_into(&new.unknown, name),
    };
    changed(old, new).map(difference).collect()
}
