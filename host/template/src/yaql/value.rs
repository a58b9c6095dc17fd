//! yaql's values. They are immutable, and share their parts.

use std::fmt::Write;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::value::NODE_BYTES;
use crate::{Diagnostic, python};

#[derive(Debug, Clone, Default)]
pub(super) enum Val {
    #[default]
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Rc<str>),
    Seq(Rc<Seq>),
    Dict(Rc<Dict>),
    Regex(Arc<crate::constraint::pattern::Pattern>),
}

#[derive(Debug)]
pub(super) struct Seq {
    pub items: Vec<Val>,
    pub flavor: Flavor,
    pub size: Size,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Flavor {
    List,
    Set,
    /// The result of a query, which yaql computes on demand and cannot index.
    Stream,
    /// A stream that would fail after its items, at a bad item or at the limit. What
    /// needs only its beginning never meets the failure, as in a lazy evaluation.
    Cut(Box<Diagnostic>),
    /// A map's values.
    View,
    /// A sorted stream, with each item's rank. Items of one rank are tied.
    Ordered(Vec<usize>),
}

/// Keys and values, by the keys' identities.
#[derive(Debug)]
pub(super) struct Dict {
    pub entries: IndexMap<String, (Val, Val)>,
    pub size: Size,
}

/// The extent of a value with all of its shared parts written out.
#[derive(Debug, Clone, Copy)]
pub(super) struct Size {
    pub bytes: usize,
    pub depth: usize,
}

impl Size {
    pub fn around<'a>(parts: impl Iterator<Item = &'a Val>) -> Self {
        parts.map(Val::size).fold(Self { bytes: NODE_BYTES, depth: 1 }, |sum, part| Self {
            bytes: sum.bytes.saturating_add(part.bytes),
            depth: sum.depth.max(part.depth + 1),
        })
    }
}

impl From<&str> for Val {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Val {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<usize> for Val {
    fn from(count: usize) -> Self {
        Self::Int(count as i128)
    }
}

impl Val {
    pub fn size(&self) -> Size {
        match self {
            Self::Seq(seq) => seq.size,
            Self::Dict(dict) => dict.size,
            Self::Text(text) => Size { bytes: NODE_BYTES + text.len(), depth: 0 },
            _ => Size { bytes: NODE_BYTES, depth: 0 },
        }
    }

    pub fn truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::Seq(seq) => self.is_stream() || !seq.items.is_empty(),
            Self::Dict(dict) => !dict.entries.is_empty(),
            Self::Regex(_) => true,
        }
    }

    pub fn has_flavor(&self, flavor: &Flavor) -> bool {
        matches!(self, Self::Seq(seq) if seq.flavor == *flavor)
    }

    pub fn is_stream(&self) -> bool {
        matches!(self, Self::Seq(seq) if matches!(seq.flavor, Flavor::Stream | Flavor::Cut(_)))
    }

    /// The failure that reading all of it would meet.
    pub fn check_whole(&self) -> Result<(), Diagnostic> {
        match self {
            Self::Seq(seq) if let Flavor::Cut(error) = &seq.flavor => Err((**error).clone()),
            _ => Ok(()),
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// Its kind, for a message.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a float",
            Self::Text(_) => "a string",
            Self::Seq(seq) if seq.flavor == Flavor::List => "a list",
            Self::Seq(seq) if seq.flavor == Flavor::Set => "a set",
            Self::Seq(_) => "the result of a query",
            Self::Dict(_) => "a map",
            Self::Regex(_) => "a regex",
        }
    }

    /// A string that equal values share.
    pub fn identity(&self) -> String {
        let mut out = String::new();
        self.write_identity(&mut out);
        out
    }

    fn write_identity(&self, out: &mut String) {
        let unordered = |mut parts: Vec<String>| {
            parts.sort();
            parts.concat()
        };
        let _ = match self {
            Self::Null => out.write_char('n'),
            Self::Bool(flag) => write!(out, "{};", u8::from(*flag)),
            Self::Int(number) => write!(out, "{number};"),
            Self::Float(number) => write!(out, "{};", number + 0.0),
            Self::Text(text) => write!(out, "s{}:{text}", text.len()),
            Self::Regex(regex) => write!(out, "r{:?}", regex.text()),
            Self::Seq(seq) if seq.flavor == Flavor::Set => {
                write!(out, "<{}>", unordered(seq.items.iter().map(Val::identity).collect()))
            }
            Self::Seq(seq) => {
                out.push('[');
                seq.items.iter().for_each(|item| item.write_identity(out));
                out.write_char(']')
            }
            Self::Dict(dict) => {
                let pairs =
                    dict.entries.iter().map(|(key, (_, value))| key.clone() + &value.identity());
                write!(out, "{{{}}}", unordered(pairs.collect()))
            }
        };
    }

    /// The JSON of anything but a collection. A number that JSON cannot hold becomes its text.
    pub fn scalar_json(&self) -> Option<serde_json::Value> {
        use serde_json::{Number, Value};
        Some(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Int(n) => {
                Number::from_i128(*n).map_or_else(|| n.to_string().into(), Value::Number)
            }
            Self::Float(n) => {
                Number::from_f64(*n).map_or_else(|| python::float_text(*n).into(), Value::Number)
            }
            Self::Text(text) => text.to_string().into(),
            Self::Seq(_) | Self::Dict(_) | Self::Regex(_) => return None,
        })
    }
}
