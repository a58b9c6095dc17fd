//! Checks a manifest before the host relies on it or shows it to anyone.

mod rights;

use std::collections::HashSet;

use cresset_contract::{Manifest, Properties, Property, TypeManifest};
use serde_json::Value;

pub use self::rights::LONGEST_ID;
use crate::Error;
use crate::error::{excerpt, is_invisible};
use crate::limits::{NAME_BYTES, SCHEMA_DEPTH, TYPES};
use crate::rights::call::is_word;

type Checked = Result<(), String>;

/// Refuses a manifest with a bad name or pattern, or past a limit.
pub fn check_manifest(manifest: &Manifest) -> Result<(), Error> {
    check(manifest).map_err(|fault| Error::Invalid(format!("bad manifest: {}", excerpt(&fault))))
}

/// A type's name and its aliases.
pub(crate) fn names(of: &TypeManifest) -> impl Iterator<Item = &String> {
    std::iter::once(&of.name).chain(&of.aliases)
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(fault()) }
}

fn check(manifest: &Manifest) -> Checked {
    require(is_lower_name(&manifest.name), || {
        format!("the name {:?} must be lower-case letters, digits, - and _", manifest.name)
    })?;
    require(manifest.version.to_string().len() <= NAME_BYTES, || "the version is too long".into())?;
    require((1..=TYPES).contains(&manifest.types.len()), || {
        format!("a plugin holds from 1 to {TYPES} types")
    })?;
    let mut seen = HashSet::new();
    for of in &manifest.types {
        for name in names(of) {
            require(is_type_name(name), || {
                format!("{name:?} is not a type name such as \"Acme::DNS::Record\"")
            })?;
            require(seen.insert(name.to_ascii_lowercase()), || format!("{name} appears twice"))?;
        }
        check_type(of).map_err(|fault| format!("{}: {fault}", of.name))?;
    }
    Ok(())
}

fn is_lower_name(name: &str) -> bool {
    name.len() <= NAME_BYTES
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

/// ASCII alone, so that no name can look like another; and no dot, so that none is a file's.
fn is_type_name(name: &str) -> bool {
    name.len() <= NAME_BYTES
        && name.contains("::")
        && name.split("::").all(|part| is_word(part) && !part.contains('.'))
}

fn check_name(name: &str) -> Checked {
    require((1..=NAME_BYTES).contains(&name.len()) && !name.contains(is_invisible), || {
        format!("{name:?} is empty, too long, or has control characters")
    })
}

fn check_prose<'a>(texts: impl IntoIterator<Item = &'a String>) -> Checked {
    let steers = |c: char| is_invisible(c) && !matches!(c, '\n' | '\t');
    require(!texts.into_iter().any(|text| text.contains(steers)), || {
        "a description has control characters".into()
    })
}

fn check_type(of: &TypeManifest) -> Checked {
    check_prose(of.support.message.iter().chain([&of.description]))?;
    check_properties(&of.properties, 1)?;
    check_properties(&of.update_policy, 1)?;
    require(of.named_by.iter().all(|name| of.properties.contains_key(name)), || {
        "named_by is none of its properties".into()
    })?;
    for (name, attribute) in &of.attributes {
        check_name(name)?;
        check_prose(attribute.support.message.iter().chain([&attribute.description]))?;
    }
    require(of.object.iter().all(|name| of.capabilities.objects.contains_key(name)), || {
        "its object is no kind that it declares".into()
    })?;
    rights::check(&of.capabilities)
}

fn check_properties(properties: &Properties, depth: usize) -> Checked {
    properties.iter().try_for_each(|(name, property)| {
        check_name(name)?;
        check_property(property, depth).map_err(|fault| match depth {
            1 => format!("property {name:?}: {fault}"),
            _ => fault,
        })
    })
}

fn check_property(property: &Property, depth: usize) -> Checked {
    require(depth <= SCHEMA_DEPTH, || format!("it is nested deeper than {SCHEMA_DEPTH} levels"))?;
    require(property.default.as_ref().is_none_or(|value| is_shallow(value, SCHEMA_DEPTH)), || {
        format!("a default is nested deeper than {SCHEMA_DEPTH} levels")
    })?;
    let rules = property.constraints.iter().filter_map(|rule| rule.description.as_ref());
    check_prose(rules.chain(&property.support.message).chain([&property.description]))?;
    property.items.iter().try_for_each(|items| check_property(items, depth + 1))?;
    property.properties.iter().try_for_each(|keys| check_properties(keys, depth + 1))
}

fn is_shallow(value: &Value, levels: usize) -> bool {
    let inner = |inner| levels > 0 && is_shallow(inner, levels - 1);
    match value {
        Value::Array(items) => items.iter().all(inner),
        Value::Object(fields) => fields.values().all(inner),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(of: Value) -> String {
        let manifest = json!({"format": 1, "name": "p", "version": "1.0.0", "types": [of]});
        check_manifest(&serde_json::from_value(manifest).unwrap()).unwrap_err().to_string()
    }

    #[test]
    fn each_fault_is_named() {
        let asking = |capabilities| json!({"name": "A::B", "capabilities": capabilities});
        let route = |field: &str, value: Value| {
            let mut route = json!({"service": "compute", "methods": ["POST"], "path": "/a"});
            route[field] = value;
            asking(json!({"cloud": [route]}))
        };
        let kind = |field: &str, value: Value| {
            let mut kind = json!({"service": "compute", "path": "/servers"});
            kind[field] = value;
            asking(json!({"objects": {"server": kind}}))
        };
        let stray = json!({"service": "s", "path": "/a", "list_path": "/b", "belongs_to": ["/id"]});
        let read = |method, path| json!({"read": {"method": method, "path": path}});
        let sly = json!({"service": "compute", "path": "/servers", "name_filter": "_method"});
        let deep = (0..SCHEMA_DEPTH).fold(json!({}), |items, _| json!({"items": items}));
        let cases = [
            (json!({"name": "\u{39f}S::Nova"}), "not a type name"),
            (json!({"name": "A::b.yaml"}), "not a type name"),
            (json!({"name": "A::B", "aliases": ["a::b"]}), "appears twice"),
            (json!({"name": "A::B", "description": "\u{1b}[2J"}), "control characters"),
            (json!({"name": "A::B", "properties": {"p": deep}}), "nested deeper"),
            (route("path", json!("/a/../b")), "dot segment"),
            (route("path", json!("/a*")), "whole segment"),
            (route("path", json!("/**/a")), "must be the last"),
            (route("path", json!("/{own:server}")), "not declared"),
            (route("path", json!("/{mine}")), "is not one of own:KIND"),
            (route("path", json!("/a/action")), "must name the actions"),
            (route("headers", json!(["X-Auth-Token"])), "cannot be granted"),
            (route("headers", json!(["*"])), "cannot be granted"),
            (route("allow", json!(["root"])), "not one of identity"),
            (route("service", json!("identity")), "denied unless"),
            (asking(json!({"objects": {"server": stray}})), "listed at or below"),
            (asking(json!({"objects": {"server": sly}})), "its name_filter"),
            (route("path", json!("/a/{parent}/b")), "must lead to {own:KIND}"),
            (route("reads", json!(["List"])), "needs action_in"),
            (kind("path", json!("/a/*/b")), "only {parent} may vary"),
            (kind("list_path", json!("/{parent}/b")), "as many parents"),
            (kind("constraint", json!({"name": "plain"})), "such as \"acme.zone\""),
            (kind("sent_as", read("DELETE", "/servers/{0}")), "a read must be a GET"),
            (kind("sent_as", read("GET", "/../{0}")), "dot segment"),
        ];
        for (of, expected) in cases {
            let message = refusal(of);
            assert!(message.contains(expected), "{message}");
        }
    }
}
