//! Compares the properties with the live object. Only what differs in meaning
//! is reported, so a value that the service merely writes another way is no drift.

use serde_json::Value;

use super::fields::extra;
use super::{defaults, object, references, satisfies};
use crate::cloud::Kind;
use crate::{Object, Observation, Property, Result, ValueExt};

/// A comparison under way.
pub struct Drift {
    /// The object, without its marker.
    pub body: Value,
    kind: Kind,
    written: Value,
    /// The name of the property for further fields.
    extra: &'static str,
    /// An external object was not made from the properties, so their defaults say nothing of it.
    is_own: bool,
    differences: Object,
}

impl Drift {
    /// Reads the resource's object, and lets `compare` find what has drifted.
    pub fn observe<T: Property>(
        kind: &Kind,
        properties: &T,
        compare: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Observation> {
        let body = object::show(kind)?;
        if body.is_null() {
            return Ok(Observation::gone());
        }
        let (written, is_own) = (properties.to_value(), !kind.owned().is_empty());
        let (kind, extra, differences) = (*kind, extra::<T>(), Object::new());
        let mut drift = Self { body, kind, written, extra, is_own, differences };
        compare(&mut drift)?;
        let object = kind.physical()?;
        let (status, failure) = (object.status(&drift.body), object.failure(&drift.body));
        let mut seen = Observation::present();
        if kind.failed.contains(&status) {
            seen = seen.problem(failure.message());
        } else if kind.degraded.contains(&status) {
            seen = seen.outage(failure.message());
        }
        Ok(drift.differences.into_iter().fold(seen, |all, (name, live)| all.property(&name, live)))
    }

    /// What the template gives a property.
    pub fn written(&self, property: &str) -> &Value {
        self.written.at(property)
    }

    /// Whether the object was made from the properties, and is not an external one.
    pub fn is_own(&self) -> bool {
        self.is_own
    }

    /// Reports a live value.
    pub fn report(&mut self, property: &str, live: impl Into<Value>) {
        self.differences.insert(property.to_owned(), live.into());
    }

    /// Compares each of these that the template gives with the field of that name.
    pub fn given(&mut self, properties: &[&str]) {
        for name in properties {
            let written = self.written.at(name);
            if !written.is_null() && written != "" {
                self.compare(name);
            }
        }
    }

    /// Whether the template leaves a field of the resource's own object to its default.
    pub fn is_left_out(&self, name: &str) -> bool {
        let written = self.written.at(name);
        self.is_own && (written.is_null() || written == "") && !self.is_overridden(name)
    }

    /// Whether the `extra` property sets the field, whatever the property of that name says.
    fn is_overridden(&self, name: &str) -> bool {
        self.written[self.extra].get(name).is_some()
    }

    /// Compares a property, or this default if it is left out, with the field of that name.
    pub fn or_default(&mut self, name: &str, default: impl Into<Value>) {
        self.given(&[name]);
        let default = default.into();
        let live = self.body.get(name).filter(|live| !live.is_null() && !satisfies(live, &default));
        if let Some(live) = live.filter(|_| self.is_left_out(name)) {
            self.report(name, live.clone());
        }
    }

    /// Compares the name, be it given or generated.
    pub fn name(&mut self) -> Result<()> {
        match defaults::of(&self.kind, "name")? {
            Some(generated) => self.or_default("name", generated),
            None => self.given(&["name"]),
        }
        Ok(())
    }

    /// Compares lists that are empty unless the template gives them.
    pub fn lists(&mut self, properties: &[&str]) {
        for name in properties {
            if !self.written.items(name).is_empty() || !self.body.items(name).is_empty() {
                self.compare(name);
            }
        }
    }

    /// Compares a property with the field of that name, whether it is given or not.
    pub fn compare(&mut self, name: &str) {
        if let Some(live) = self.body.get(name).cloned() {
            self.compare_with(name, &live, &self.written.at(name).clone());
        }
    }

    /// Reports a property's live value, unless that has all that is wanted.
    pub fn compare_with(&mut self, name: &str, live: &Value, wanted: &Value) {
        if !satisfies(live, wanted) && !self.is_overridden(name) {
            self.report(name, live.clone());
        }
    }

    /// Compares a property that names an object with the field that holds its id.
    pub fn reference(&mut self, property: &str, kind: &Kind, field: &str) -> Result<()> {
        let wanted = match self.written.text(property) {
            "" => Some(String::new()),
            name if name == self.body.text(field) => return Ok(()),
            name => references::id(kind, name)?,
        };
        if wanted.as_deref() != Some(self.body.text(field)) && !self.is_overridden(field) {
            self.report(property, self.body.at(field).clone());
        }
        Ok(())
    }

    /// Compares each of the `extra` fields that the object shows, and with their defaults these
    /// fields that only those can set.
    pub fn extra_fields(&mut self, others: &[&str]) -> Result<()> {
        let mut specs = self.written[self.extra].as_object().cloned().unwrap_or_default();
        let mut expected = specs.clone();
        for name in others.iter().filter(|name| self.is_left_out(name)) {
            expected.extend(
                defaults::of(&self.kind, name)?.map(|default| ((*name).to_owned(), default)),
            );
        }
        let mut drifted = false;
        for (name, value) in expected {
            if let Some(live) = self.body.get(&name).filter(|live| !satisfies(live, &value)) {
                specs.insert(name, live.clone());
                drifted = true;
            }
        }
        if drifted {
            self.report(self.extra, specs);
        }
        Ok(())
    }
}
