//! Values with parts that are unknown, sensitive, or references to resources.

use std::collections::HashMap;

use serde_json::Value;

use crate::value::{below, child_pointer};

/// JSON pointers into a value. A mark covers all that lies below it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Marks {
    pub unknown: Vec<String>,
    pub sensitive: Vec<String>,
    /// Each with the name of the resource whose id stands there.
    pub references: Vec<(String, String)>,
}

impl Marks {
    /// Takes over the marks of a value that stands at a pointer.
    pub fn adopt(&mut self, pointer: &str, inner: Marks) {
        let moved = |rest: String| format!("{pointer}{rest}");
        self.unknown.extend(inner.unknown.into_iter().map(moved));
        self.sensitive.extend(inner.sensitive.into_iter().map(moved));
        self.references.extend(inner.references.into_iter().map(|(at, name)| (moved(at), name)));
    }
}

/// A value in which null stands for each unknown part.
#[derive(Debug, Clone, Default)]
pub(crate) struct Partial {
    pub value: Value,
    pub marks: Marks,
}

impl Partial {
    pub fn known(value: Value) -> Self {
        Self { value, marks: Marks::default() }
    }

    pub fn unknown() -> Self {
        Self {
            value: Value::Null,
            marks: Marks { unknown: vec![String::new()], ..Marks::default() },
        }
    }

    pub fn is_known(&self) -> bool {
        self.marks.unknown.is_empty()
    }

    pub fn is_known_at(&self, pointer: &str) -> bool {
        let touches = |other: &String| below(other, pointer).or(below(pointer, other)).is_some();
        !self.marks.unknown.iter().any(touches)
    }

    pub fn is_sensitive(&self) -> bool {
        !self.marks.sensitive.is_empty()
    }

    pub fn sensitive_if(mut self, sensitive: bool) -> Self {
        if sensitive {
            self.marks.sensitive = vec![String::new()];
        }
        self
    }

    /// Finds the ids that a function has carried over whole from its arguments.
    pub fn with_references(mut self, ids: &HashMap<String, String>) -> Self {
        find_ids(&self.value, String::new(), ids, &mut self.marks.references);
        self
    }
}

fn find_ids(
    value: &Value,
    pointer: String,
    ids: &HashMap<String, String>,
    found: &mut Vec<(String, String)>,
) {
    match value {
        Value::String(text) => found.extend(ids.get(text).map(|name| (pointer, name.clone()))),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                find_ids(item, format!("{pointer}/{index}"), ids, found);
            }
        }
        Value::Object(map) => {
            for (key, item) in map {
                find_ids(item, child_pointer(&pointer, key), ids, found);
            }
        }
        _ => {}
    }
}
