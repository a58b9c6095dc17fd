//! The tree of a parsed document.

use std::sync::Arc;

use serde_json::{Number, Value};

use crate::value::pointer_keys;

/// A range of bytes in a document's text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        let narrow = |offset| u32::try_from(offset).unwrap_or(u32::MAX);
        Self { start: narrow(start), end: narrow(end) }
    }

    /// Its offsets.
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A value and its place. Clones share their contents, and so do aliases.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs)]
pub struct Node {
    pub span: Span,
    pub kind: Kind,
}

/// What a node holds.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs)]
pub enum Kind {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Arc<str>),
    List(Arc<[Node]>),
    /// Its keys are distinct.
    Map(Arc<[Entry]>),
}

/// One key of a map, and its value.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Entry {
    pub key: Arc<str>,
    /// The place of the key.
    pub span: Span,
    pub value: Node,
}

impl Node {
    /// Its text, if it is one.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Its items, if it is a list.
    pub fn list(&self) -> Option<&[Node]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    /// Its entries, if it is a map.
    pub fn map(&self) -> Option<&[Entry]> {
        match &self.kind {
            Kind::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// The entries of a map. Anything else has none.
    pub fn entries(&self) -> &[Entry] {
        self.map().unwrap_or_default()
    }

    /// A list's items or a map's values.
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        let values = self.entries().iter().map(|entry| &entry.value);
        self.list().unwrap_or_default().iter().chain(values)
    }

    /// How many nodes it holds, with itself and with its aliases written out.
    pub fn count(&self) -> usize {
        1 + self.children().map(Node::count).sum::<usize>()
    }

    /// The entry with a key.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| &*entry.key == key)
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The value of a key, unless it is null.
    pub fn given(&self, key: &str) -> Option<&Node> {
        self.get(key).filter(|node| !node.is_null())
    }

    /// Whether it is null, or was left empty.
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    /// Whether Python takes it as false: null, false, zero, or empty.
    pub fn is_blank(&self) -> bool {
        match &self.kind {
            Kind::List(items) => items.is_empty(),
            Kind::Map(entries) => entries.is_empty(),
            _ => !crate::python::truthy(&self.to_value()),
        }
    }

    /// Its kind, for a message.
    pub fn describe(&self) -> &'static str {
        match &self.kind {
            Kind::List(_) => "a list",
            Kind::Map(_) => "a map",
            _ => crate::value::kind(&self.to_value()),
        }
    }

    /// It as JSON, with aliases written out.
    pub fn to_value(&self) -> Value {
        match &self.kind {
            Kind::Null => Value::Null,
            Kind::Bool(flag) => Value::Bool(*flag),
            Kind::Number(number) => Value::Number(number.clone()),
            Kind::Text(text) => Value::String(text.to_string()),
            Kind::List(items) => items.iter().map(Node::to_value).collect(),
            Kind::Map(entries) => {
                entries.iter().map(|e| (e.key.to_string(), e.value.to_value())).collect()
            }
        }
    }

    /// The place of the last key or item that is written along a JSON pointer.
    pub fn locate(&self, pointer: &str) -> Option<Span> {
        let (mut node, mut span) = (self, None);
        for key in pointer_keys(pointer) {
            let item = || node.list()?.get(key.parse::<usize>().ok()?);
            (node, span) = match (node.entry(&key), item()) {
                (Some(entry), _) => (&entry.value, Some(entry.span)),
                (_, Some(item)) => (item, Some(item.span)),
                _ => break,
            };
        }
        span
    }
}
