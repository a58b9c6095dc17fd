//! Deciding what an update takes.

use serde_json::Value;

use crate::bindings::exports::cresset::plugin::plan;
use crate::{Draft, Property, ValueExt};

/// The ways to get from old properties to new ones, mildest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Change {
    /// Nothing to do.
    Unchanged,
    /// `update` does it.
    InPlace,
    /// `update` does it, and data is lost, as in a rebuild.
    Destructive,
    /// A new resource is made, and the old one deleted after the whole update.
    Replace,
    /// The old resource is deleted, then a new one made.
    ReplaceDeleteFirst,
    /// It cannot be done.
    Refuse,
}

/// A change and its cause.
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// let verdict = Verdict::new(Change::InPlace)
///     .or_worse(Verdict::new(Change::Refuse).property("size").reason("it cannot shrink"));
/// assert_eq!(verdict.change, Change::Refuse);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Verdict {
    /// What to do.
    pub change: Change,
    /// The property that causes it.
    pub property: Option<String>,
    /// A sentence for the user.
    pub reason: Option<String>,
}

impl Verdict {
    /// A change with no stated cause.
    pub fn new(change: Change) -> Self {
        Self { change, property: None, reason: None }
    }

    /// Names the property that causes it.
    pub fn property(mut self, name: &str) -> Self {
        self.property = Some(name.to_owned());
        self
    }

    /// Gives the user a reason.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }

    /// The more drastic of the two, or the first if they are alike.
    pub fn or_worse(self, other: Self) -> Self {
        if other.change > self.change { other } else { self }
    }
}

/// The question that [`Resource::plan`](crate::Resource::plan) answers.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Plan {
    /// The properties that the resource has, as JSON.
    pub old: Value,
    /// The properties that it is to have. In a preview some may be unknown.
    pub new: Draft,
    /// Its [health](crate::context::health) is not sound.
    pub failed: bool,
    /// What the schema implies. For a resource that is broken or marked, that is a
    /// replacement, and after an unfinished action at least an update.
    pub proposal: Verdict,
}

impl Plan {
    /// A question, as a unit test would put it.
    pub fn new(old: Value, new: Draft, failed: bool, proposal: Verdict) -> Self {
        Self { old, new, failed, proposal }
    }

    /// Whether the value at a path changes, or may because it is unknown.
    pub fn changes(&self, path: &str) -> bool {
        !self.new.is_known(path) || self.old.at(path) != self.new.get(path)
    }

    /// The names of the properties that change, or may.
    pub fn changed(&self) -> Vec<&str> {
        let sides = [self.new.get(""), &self.old];
        let mut names = Vec::new();
        for name in sides.into_iter().filter_map(Value::as_object).flat_map(|side| side.keys()) {
            if self.changes(name) && !names.contains(&name.as_str()) {
                names.push(name.as_str());
            }
        }
        names
    }

    /// What the schema of `T` would imply had the resource not failed. It suits
    /// a resource whose object turns out to be sound.
    pub fn if_healthy<T: Property>(&self) -> Verdict {
        self.changed().into_iter().fold(Verdict::new(Change::Unchanged), |worst, name| {
            worst.or_worse(
                Verdict::new(T::change_of(name).unwrap_or(Change::Replace)).property(name),
            )
        })
    }

    /// The verdict `change` if one of these properties changes, naming the
    /// first that does. Otherwise [`Change::Unchanged`].
    pub fn if_changed(&self, paths: &[&str], change: Change) -> Verdict {
        match paths.iter().find(|path| self.changes(path)) {
            Some(path) => Verdict::new(change).property(path),
            None => Verdict::new(Change::Unchanged),
        }
    }
}

impl From<plan::Verdict> for Verdict {
    fn from(verdict: plan::Verdict) -> Self {
        let change = match verdict.change {
            plan::Change::Unchanged => Change::Unchanged,
            plan::Change::InPlace => Change::InPlace,
            plan::Change::Destructive => Change::Destructive,
            plan::Change::Replace => Change::Replace,
            plan::Change::ReplaceDeleteFirst => Change::ReplaceDeleteFirst,
            plan::Change::Refuse => Change::Refuse,
        };
        Self { change, property: verdict.property, reason: verdict.reason }
    }
}

impl From<Verdict> for plan::Verdict {
    fn from(verdict: Verdict) -> Self {
        let change = match verdict.change {
            Change::Unchanged => plan::Change::Unchanged,
            Change::InPlace => plan::Change::InPlace,
            Change::Destructive => plan::Change::Destructive,
            Change::Replace => plan::Change::Replace,
            Change::ReplaceDeleteFirst => plan::Change::ReplaceDeleteFirst,
            Change::Refuse => plan::Change::Refuse,
        };
        Self { change, property: verdict.property, reason: verdict.reason }
    }
}
