//! Which parts of an update have to run.
//!
//! An update that fails leaves the server between the old properties and the new.
//! So each part is noted before it begins, and the next update runs it again even
//! if its property is back at the old value, as in a rollback.

use cresset_sdk::prelude::*;

const UNFINISHED: &str = "unfinished";

/// The difference between two sets of properties, and what a failed update left undone.
pub struct Changes {
    old: Value,
    new: Value,
    unfinished: Vec<String>,
}

impl Changes {
    /// The changes that an update from `old` to `new` has to make.
    pub fn between<T: Property>(old: &T, new: &T) -> Result<Self> {
        Ok(Self { old: old.to_value(), new: new.to_value(), unfinished: Self::unfinished()? })
    }

    /// The properties that an earlier update began to change.
    pub fn unfinished() -> Result<Vec<String>> {
        context::data(UNFINISHED)
    }

    /// Whether the server may differ from this property.
    pub fn has(&self, property: &str) -> bool {
        self.old.at(property) != self.new.at(property) || self.is_noted(property)
    }

    fn is_noted(&self, property: &str) -> bool {
        self.unfinished.iter().any(|noted| noted == property)
    }

    /// Notes that the server is about to leave this property's old value.
    pub fn note(&mut self, property: &str) -> Result<()> {
        if self.is_noted(property) {
            return Ok(());
        }
        self.unfinished.push(property.to_owned());
        context::set_data(UNFINISHED, self.unfinished.clone())
    }

    /// Runs `change` if the server may differ from this property.
    pub fn apply(&mut self, property: &str, change: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.has(property) {
            return Ok(());
        }
        self.note(property)?;
        change().map_err(|error| error.context(property))
    }

    /// Says that the server now has all the new properties.
    pub fn finish(self) -> Result<()> {
        context::set_data(UNFINISHED, Value::Null)
    }
}
