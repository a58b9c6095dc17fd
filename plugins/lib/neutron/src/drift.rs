//! Compares the properties with the live object. Only what differs in meaning
//! is reported, so a value that Neutron merely writes another way is no drift.

use cresset_sdk::prelude::*;

use crate::agents::Scheduler;
use crate::range::Range;
use crate::{defaults, object, references};

/// A comparison under way.
pub struct Drift {
    /// The object, without its marker.
    pub body: Value,
    written: Value,
    /// An external object was not made from the properties, so their defaults say nothing of it.
    is_own: bool,
    differences: Object,
}

/// Reads the resource's object, and lets `compare` find what has drifted.
pub fn observe(
    kind: &Kind,
    properties: &impl Property,
    compare: impl FnOnce(&mut Drift) -> Result<()>,
) -> Result<Observation> {
    let body = object::show(kind)?;
    if body.is_null() {
        return Ok(Observation::gone());
    }
    let (written, is_own) = (properties.to_value(), !kind.owned().is_empty());
    let mut drift = Drift { body, written, is_own, differences: Object::new() };
    compare(&mut drift)?;
    let mut observation = Observation::present();
    let failure = kind.physical()?.failure(&drift.body);
    match drift.body.text("status") {
        "ERROR" => observation = observation.problem(failure.message()),
        // It has lost a standby or an agent, which Neutron can bring back.
        "DEGRADED" => observation = observation.outage(failure.message()),
        _ => {}
    }
    Ok(drift
        .differences
        .into_iter()
        .fold(observation, |all, (name, live)| all.property(&name, live)))
}

impl Drift {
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

    /// Whether `value_specs` sets the field, whatever the property of that name says.
    fn is_overridden(&self, name: &str) -> bool {
        self.written["value_specs"].get(name).is_some()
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
        match defaults::of("name")? {
            Some(generated) => self.or_default("name", generated),
            None => self.given(&["name"]),
        }
        Ok(())
    }

    /// Compares a property that has a default in the schema.
    pub fn own(&mut self, name: &str) {
        if self.is_own {
            self.compare(name);
        }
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
        let live = self.body.get(name).filter(|live| !satisfies(live, self.written.at(name)));
        if let Some(live) = live.filter(|_| !self.is_overridden(name)) {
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

    /// Compares the object's agents with a property, if the template chooses them.
    pub fn agents(&mut self, property: &str, scheduler: &Scheduler, kind: &Kind) -> Result<()> {
        if !self.written.items(property).is_empty() {
            let live = Value::from(scheduler.serving(&kind.physical()?)?);
            if !satisfies(&live, self.written.at(property)) {
                self.report(property, live);
            }
        }
        Ok(())
    }

    /// Compares each of the `value_specs` that the object shows, and with their defaults these
    /// fields that only `value_specs` can set.
    pub fn value_specs(&mut self, others: &[&str]) -> Result<()> {
        let mut specs = self.written["value_specs"].as_object().cloned().unwrap_or_default();
        let mut expected = specs.clone();
        for name in others.iter().filter(|name| self.is_left_out(name)) {
            expected.extend(defaults::of(name)?.map(|default| ((*name).to_owned(), default)));
        }
        let mut drifted = false;
        for (name, value) in expected {
            if let Some(live) = self.body.get(&name).filter(|live| !satisfies(live, &value)) {
                specs.insert(name, live.clone());
                drifted = true;
            }
        }
        if drifted {
            self.report("value_specs", specs);
        }
        Ok(())
    }
}

/// Whether a live value has all that was asked for. Lists have no order, and a
/// map may hold more than was written.
pub fn satisfies(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Array(live), Value::Array(wanted)) => {
            live.len() <= wanted.len()
                && wanted.iter().all(|wanted| live.iter().any(|live| satisfies(live, wanted)))
                && live.iter().all(|live| wanted.iter().any(|wanted| satisfies(live, wanted)))
        }
        (Value::Object(_), Value::Object(wanted)) => {
            wanted.iter().all(|(name, wanted)| satisfies(&live[name], wanted))
        }
        (Value::String(live), Value::String(wanted)) => {
            let is_same_range =
                Range::parse(live).is_some_and(|it| Some(it) == Range::parse(wanted));
            let is_mac = live.len() == 17 && live.split(':').count() == 6;
            live == wanted || is_same_range || (is_mac && live.eq_ignore_ascii_case(wanted))
        }
        // Neutron converts `"1400"` and `"true"`.
        (Value::Number(_) | Value::Bool(_), Value::String(wanted)) => {
            wanted.eq_ignore_ascii_case(&live.to_string())
        }
        (Value::Null, Value::String(wanted)) => wanted.is_empty(),
        _ => live == wanted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_spelling_is_no_drift() {
        for (live, wanted) in [
            (json!(["a", "b"]), json!(["b", "a", "a"])),
            (json!([{"ip_address": "fd00::1", "mac": "m"}]), json!([{"ip_address": "FD00:0::1"}])),
            (json!("172.20.0.0/20"), json!("172.20.5.0/20")),
            (json!("fa:16:3e:00:00:0a"), json!("FA:16:3E:00:00:0A")),
            (json!(1400), json!("1400")),
            (json!(true), json!("True")),
            (json!(null), json!("")),
        ] {
            assert!(satisfies(&live, &wanted), "{live} {wanted}");
        }
    }

    #[test]
    fn a_missing_or_extra_item_is_drift() {
        for (live, wanted) in [
            (json!(["a"]), json!(["a", "b"])),
            (json!(["a", "b"]), json!(["a", "a"])),
            (json!([{"s": 1, "ip": 1}, {"s": 1, "ip": 2}]), json!([{"s": 1}])),
            (json!(["a"]), json!(null)),
            (json!("Web"), json!("web")),
        ] {
            assert!(!satisfies(&live, &wanted), "{live} {wanted}");
        }
    }
}
