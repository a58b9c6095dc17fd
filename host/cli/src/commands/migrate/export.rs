//! Reads exports, which are trees of stacks and resources.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use super::text;

/// A resource in an export. One that holds a nested stack has that stack's export as its entry.
pub(super) struct Entry<'a> {
    /// Its names from the root stack, with slashes between them.
    pub path: String,
    pub name: &'a str,
    /// The export of the stack that it is in.
    pub stack: &'a Value,
    pub value: &'a Value,
    /// The JSON pointer to it.
    pub pointer: String,
}

impl Entry<'_> {
    pub fn is_nested(&self) -> bool {
        self.value["resources"].is_object()
    }

    /// A text in its private data.
    pub fn data(&self, key: &str) -> Option<&str> {
        self.value["resource_data"][key].as_str().filter(|it| !it.is_empty())
    }

    /// The settings of one of its agent's collectors, if that one is in use.
    pub fn collector(&self, name: &str) -> Option<&Value> {
        let settings = &self.value["metadata"]["os-collect-config"][name];
        settings.as_object()?.values().any(|it| !it.is_null()).then_some(settings)
    }
}

/// Every resource at any level, each before those that it holds.
pub(super) fn entries(export: &Value) -> Vec<Entry<'_>> {
    let (mut all, mut rest) = (Vec::new(), vec![(export, String::new(), String::new())]);
    while let Some((stack, path, pointer)) = rest.pop() {
        for (name, value) in stack["resources"].as_object().into_iter().flatten() {
            let pointer =
                format!("{pointer}/resources/{}", name.replace('~', "~0").replace('/', "~1"));
            rest.push((value, format!("{path}{name}/"), pointer.clone()));
            all.push(Entry { path: format!("{path}{name}"), name, stack, value, pointer });
        }
    }
    all
}

pub(super) fn physical_ids(export: &Value) -> BTreeSet<&str> {
    entries(export).iter().map(|it| text(it.value, "resource_id")).collect()
}

/// Every text that is a value in a document.
pub(super) fn texts(document: &Value) -> BTreeSet<&str> {
    let (mut all, mut rest) = (BTreeSet::new(), vec![document]);
    while let Some(value) = rest.pop() {
        all.extend(value.as_str());
        rest.extend(value.as_array().into_iter().flatten());
        rest.extend(value.as_object().into_iter().flat_map(|it| it.values()));
    }
    all
}

/// It is the same for two exports only if nothing has happened to the stack between them.
pub(super) fn fingerprint(export: &Value) -> String {
    let mut sorted = export.clone();
    sorted.sort_all_objects();
    hex::encode(Sha256::digest(sorted.to_string()))
}

/// The body of a request to adopt it. `shown` is the stack as Heat shows it.
pub(super) fn adoption(export: &Value, shown: &Value) -> Value {
    json!({
        "stack_name": export["name"],
        "adopt_stack_data": export,
        "tags": export["tags"],
        "timeout_mins": shown["timeout_mins"],
        "disable_rollback": shown["disable_rollback"],
    })
}
