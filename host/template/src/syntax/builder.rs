//! Assembles a parser's events into a tree, within the limits.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Entry, Kind, Node, Placed, Span};
use crate::diagnostic::{MAX_DIAGNOSTICS, quote};
use crate::value::{NODE_BYTES, key_weight};
use crate::{Diagnostic, Limits, python};

/// The same few keys and type names make up most of a large template.
const MAX_SHARED_STRINGS: usize = 4096;

/// A finished node, with its size once every alias in it is written out.
#[derive(Clone)]
struct Built {
    node: Node,
    weight: usize,
    depth: usize,
}

/// A list or map whose end has not come yet.
struct Open {
    span: Span,
    anchor: Option<String>,
    weight: usize,
    depth: usize,
    contents: Contents,
}

enum Contents {
    List(Vec<Node>),
    Map(OpenMap),
}

#[derive(Default)]
struct OpenMap {
    own: Vec<Entry>,
    merged: Vec<Entry>,
    key: Option<Key>,
}

enum Key {
    Named(Arc<str>, Span),
    Merge,
}

pub(super) struct Builder<'a> {
    limits: &'a Limits,
    open: Vec<Open>,
    root: Node,
    anchors: HashMap<String, Built>,
    strings: HashSet<Arc<str>>,
    nodes: usize,
    alias_bytes: usize,
    warnings: Vec<Placed>,
}

impl<'a> Builder<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Self {
            limits,
            open: Vec::new(),
            root: Node::default(),
            anchors: HashMap::new(),
            strings: HashSet::new(),
            nodes: 0,
            alias_bytes: 0,
            warnings: Vec::new(),
        }
    }

    pub fn finish(self) -> (Node, Vec<Placed>) {
        (self.root, self.warnings)
    }

    pub fn warn(&mut self, span: Span, warning: Diagnostic) {
        if self.warnings.len() < MAX_DIAGNOSTICS {
            self.warnings.push((span, warning));
        }
    }

    /// Whether the next node is the key of a map's entry.
    pub fn expects_key(&self) -> bool {
        matches!(self.open.last(), Some(Open { contents: Contents::Map(map), .. }) if map.key.is_none())
    }

    pub fn text(&mut self, text: &str) -> Kind {
        Kind::Text(self.strings.get(text).cloned().unwrap_or_else(|| {
            let text = Arc::<str>::from(text);
            if self.strings.len() < MAX_SHARED_STRINGS {
                self.strings.insert(text.clone());
            }
            text
        }))
    }

    pub fn scalar(&mut self, span: Span, kind: Kind, anchor: Option<String>) -> Result<(), Placed> {
        let node = Node { span, kind };
        let weight = NODE_BYTES + node.text().map_or(0, str::len);
        self.add(Built { node, weight, depth: 0 }, anchor)
    }

    /// Takes YAML's `<<` as the key of the next entry.
    pub fn merge_key(&mut self) {
        if let Some(Open { contents: Contents::Map(map), .. }) = self.open.last_mut() {
            map.key = Some(Key::Merge);
        }
    }

    pub fn alias(&mut self, span: Span, name: &str) -> Result<(), Placed> {
        let Some(mut built) = self.anchors.get(name).cloned() else {
            let message = format!("the alias {} has no complete anchor before it", quote(name));
            return Err((span, Diagnostic::error(message).suggesting(name, self.anchors.keys())));
        };
        self.alias_bytes = self.alias_bytes.saturating_add(built.weight);
        let most = self.limits.max_alias_bytes;
        if self.alias_bytes > most {
            let message = format!("aliases expand to more than the limit of {most} bytes");
            return Err((span, Diagnostic::over_limit(message, "max_alias_bytes")));
        }
        self.check_depth(span, built.depth)?;
        built.node.span = span;
        self.add(built, None)
    }

    pub fn open_list(&mut self, span: Span, anchor: Option<String>) -> Result<(), Placed> {
        self.push(span, anchor, Contents::List(Vec::new()))
    }

    pub fn open_map(&mut self, span: Span, anchor: Option<String>) -> Result<(), Placed> {
        self.push(span, anchor, Contents::Map(OpenMap::default()))
    }

    /// Ends the innermost list or map at an offset.
    pub fn close(&mut self, end: u32) -> Result<(), Placed> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let kind = match open.contents {
            Contents::List(items) => Kind::List(items.into()),
            Contents::Map(map) => Kind::Map(self.distinct_entries(map)),
        };
        let node = Node { span: Span { start: open.span.start, end }, kind };
        self.add(Built { node, weight: open.weight, depth: open.depth + 1 }, open.anchor)
    }

    fn push(
        &mut self,
        span: Span,
        anchor: Option<String>,
        contents: Contents,
    ) -> Result<(), Placed> {
        self.check_depth(span, 1)?;
        self.open.push(Open { span, anchor, weight: NODE_BYTES, depth: 0, contents });
        Ok(())
    }

    fn check_depth(&self, span: Span, added: usize) -> Result<(), Placed> {
        let most = self.limits.depth();
        if self.open.len() + added > most {
            let message = format!("lists and maps are nested deeper than the limit of {most}");
            return Err((span, Diagnostic::over_limit(message, "max_depth")));
        }
        Ok(())
    }

    fn add(&mut self, built: Built, anchor: Option<String>) -> Result<(), Placed> {
        let span = built.node.span;
        self.nodes += usize::from(anchor.is_some() || !self.expects_key());
        let most = self.limits.max_nodes;
        if self.nodes > most {
            let message = format!("the document holds more than the limit of {most} values");
            return Err((span, Diagnostic::over_limit(message, "max_nodes")));
        }
        if let Some(anchor) = anchor
            && self.anchors.insert(anchor.clone(), built.clone()).is_some()
        {
            let message = format!("the anchor {} is defined twice", quote(&anchor));
            return Err((span, Diagnostic::error(message)));
        }
        let Some(parent) = self.open.last_mut() else {
            self.root = built.node;
            return Ok(());
        };
        parent.depth = parent.depth.max(built.depth);
        match &mut parent.contents {
            Contents::List(items) => items.push(built.node),
            Contents::Map(map) => match map.key.take() {
                Some(Key::Named(key, span)) => map.own.push(Entry { key, span, value: built.node }),
                Some(Key::Merge) => map.merge(&built.node)?,
                None => {
                    let key = key_of(&built.node)?;
                    parent.weight += key_weight(&key);
                    map.key = Some(Key::Named(key, span));
                    return Ok(());
                }
            },
        }
        parent.weight += built.weight;
        Ok(())
    }

    /// As in a Python dict, a repeated key keeps its first position and takes its last value.
    fn distinct_entries(&mut self, map: OpenMap) -> Arc<[Entry]> {
        const FEW: usize = 8;
        let unique =
            |(at, entry): (usize, &Entry)| map.own[..at].iter().all(|e| e.key != entry.key);
        if map.merged.is_empty() && map.own.len() <= FEW && map.own.iter().enumerate().all(unique) {
            return map.own.into();
        }
        let mut entries = IndexMap::with_capacity(map.merged.len() + map.own.len());
        entries.extend(map.merged.into_iter().map(|entry| (entry.key.clone(), (entry, false))));
        for entry in map.own {
            let span = entry.span;
            if let Some((earlier, true)) = entries.insert(entry.key.clone(), (entry, true)) {
                let warning = Diagnostic::warning(format!("duplicate key {}", quote(&earlier.key)));
                self.warn(span, warning.with_help("this value replaces the earlier one"));
            }
        }
        entries.into_values().map(|(entry, _)| entry).collect()
    }
}

impl OpenMap {
    /// Of several maps the earlier wins, so they are laid down last to first.
    fn merge(&mut self, value: &Node) -> Result<(), Placed> {
        for source in value.list().unwrap_or(std::slice::from_ref(value)).iter().rev() {
            let entries = source.map().ok_or_else(|| {
                let message = format!("\"<<\" merges maps, but this is {}", source.describe());
                (source.span, Diagnostic::error(message))
            })?;
            self.merged.extend_from_slice(entries);
        }
        Ok(())
    }
}

fn key_of(node: &Node) -> Result<Arc<str>, Placed> {
    if let Kind::Text(text) = &node.kind {
        return Ok(text.clone());
    }
    python::key_text(&node.to_value()).map(Arc::from).ok_or_else(|| {
        let error = Diagnostic::error(format!("a key cannot be {}", node.describe()));
        (node.span, error.with_help("put quotes around text that starts with { or ["))
    })
}
