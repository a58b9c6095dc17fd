//! What one version of a plugin changes in the schemas of another.

use cresset_contract::{Manifest, Properties, Property, TypeManifest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::excerpt;
use crate::manifest::names;

/// One difference between two versions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SchemaChange {
    /// What differs.
    pub text: String,
    /// A template for the earlier version may be refused, or an update may destroy more.
    pub breaks: bool,
}

#[derive(Default)]
struct Changes(Vec<SchemaChange>);

pub fn between(old: &Manifest, new: &Manifest) -> Vec<SchemaChange> {
    let mut all = Changes::default();
    let find = |within: &'_ Manifest, name: &String| {
        within.types.iter().position(|of| names(of).any(|it| it == name))
    };
    for before in &old.types {
        let gone = names(before).filter(|name| find(new, name).is_none());
        gone.for_each(|name| all.add(true, format!("the type {name} is gone")));
        if let Some(at) = find(new, &before.name) {
            all.of_type(before, &new.types[at]);
        }
    }
    for of in new.types.iter().filter(|of| names(of).all(|name| find(old, name).is_none())) {
        all.add(false, format!("the type {} is new", of.name));
    }
    all.0
}

impl Changes {
    fn add(&mut self, breaks: bool, text: String) {
        self.0.push(SchemaChange { text: excerpt(&text), breaks });
    }

    fn of_type(&mut self, old: &TypeManifest, new: &TypeManifest) {
        let name = &new.name;
        if old.name != *name {
            self.add(
                true,
                format!("the type {} is now {name}, so its resources are replaced", old.name),
            );
        }
        self.of_properties(&format!("{name}: the property "), &old.properties, &new.properties);
        self.of_properties(
            &format!("{name}: the update_policy "),
            &old.update_policy,
            &new.update_policy,
        );
        for (attribute, before) in &old.attributes {
            match new.attributes.get(attribute) {
                None => self.add(true, format!("{name}: the attribute {attribute} is gone")),
                Some(after) if after.value_type != before.value_type => {
                    let kind = json!(after.value_type);
                    self.add(
                        true,
                        format!("{name}: the attribute {attribute} is now of the type {kind}"),
                    );
                }
                Some(_) => {}
            }
        }
        for attribute in new.attributes.keys().filter(|it| !old.attributes.contains_key(*it)) {
            self.add(false, format!("{name}: the attribute {attribute} is new"));
        }
    }

    /// The check of a manifest bounds the recursion.
    fn of_properties(&mut self, place: &str, old: &Properties, new: &Properties) {
        for (name, before) in old {
            match new.get(name) {
                Some(after) => self.of_property(&format!("{place}{name}"), before, after),
                None => self.add(true, format!("{place}{name} is gone")),
            }
        }
        for (name, added) in new.iter().filter(|(name, _)| !old.contains_key(*name)) {
            let how = if added.required { ", and required" } else { "" };
            self.add(added.required, format!("{place}{name} is new{how}"));
        }
    }

    fn of_property(&mut self, place: &str, old: &Property, new: &Property) {
        let is_narrower =
            new.constraints.iter().any(|it| old.constraints.iter().all(|had| had.rule != it.rule));
        let is_wider = !is_narrower && new.constraints.len() < old.constraints.len();
        let findings = [
            (
                new.value_type != old.value_type,
                true,
                format!("is now of the type {}", json!(new.value_type)),
            ),
            (new.required && !old.required, true, "is now required".to_owned()),
            (old.required && !new.required, false, "is no longer required".to_owned()),
            (is_narrower, true, "has other constraints".to_owned()),
            (is_wider, false, "has fewer constraints".to_owned()),
            (
                new.default != old.default,
                !new.update_allowed,
                format!("now has the default {}", json!(new.default)),
            ),
            (
                old.update_allowed && !new.update_allowed,
                true,
                "no longer changes in place".to_owned(),
            ),
            (new.update_allowed && !old.update_allowed, false, "now changes in place".to_owned()),
            (new.immutable && !old.immutable, true, "is now immutable".to_owned()),
            (new.unimplemented && !old.unimplemented, true, "is now refused".to_owned()),
        ];
        for (_, breaks, words) in findings.into_iter().filter(|(is_so, ..)| *is_so) {
            self.add(breaks, format!("{place} {words}"));
        }
        if let Some((old, new)) = old.items.as_ref().zip(new.items.as_ref()) {
            self.of_property(&format!("{place}.*"), old, new);
        }
        if let Some((old, new)) = old.properties.as_ref().zip(new.properties.as_ref()) {
            self.of_properties(&format!("{place}."), old, new);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn manifest(of: Value) -> Manifest {
        serde_json::from_value(json!({"format": 1, "name": "p", "version": "1.0.0", "types": [of]}))
            .unwrap()
    }

    #[test]
    fn what_can_refuse_an_old_template_is_marked() {
        let rule = |more: Value| json!({"type": "list", "items": {"properties": {"port": more}}});
        let old = json!({
            "name": "A::B", "aliases": ["A::Old"], "attributes": {"ip": {}},
            "properties": {"size": {}, "rules": rule(json!({}))},
        });
        let new = json!({
            "name": "A::B",
            "properties": {"gib": {"required": true}, "note": {}, "rules": rule(json!({"required": true}))},
        });
        let found = between(&manifest(old), &manifest(new));
        let found = Vec::from_iter(found.iter().map(|it| (&*it.text, it.breaks)));
        let expected = [
            ("the type A::Old is gone", true),
            ("A::B: the property size is gone", true),
            ("A::B: the property rules.*.port is now required", true),
            ("A::B: the property gib is new, and required", true),
            ("A::B: the property note is new", false),
            ("A::B: the attribute ip is gone", true),
        ];
        assert_eq!(found, expected);
    }
}
