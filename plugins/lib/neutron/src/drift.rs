//! Compares the properties with the live object. Only what differs in meaning
//! is reported, so a value that Neutron merely writes another way is no drift.

use std::net::IpAddr;

use cresset_sdk::prelude::*;

use crate::agents::Scheduler;
use crate::object;

/// A comparison under way.
pub struct Drift {
    /// The object, without its marker.
    pub body: Value,
    written: Value,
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
    let mut drift = Drift { body, written: properties.to_value(), differences: Object::new() };
    compare(&mut drift)?;
    let mut observation = Observation::present();
    if object::is_broken(&drift.body) {
        observation = observation.problem(kind.physical()?.failure(&drift.body).message());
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
        if let Some(live) =
            self.body.get(name).filter(|live| !satisfies(live, self.written.at(name)))
        {
            self.report(name, live.clone());
        }
    }

    /// Compares a property that names an object with the field that holds its id.
    pub fn reference(&mut self, property: &str, kind: &Kind, field: &str) -> Result<()> {
        let wanted = match self.written.text(property) {
            "" => Some(String::new()),
            name if name == self.body.text(field) => return Ok(()),
            name => kind.find(name).unless(ErrorKind::NotFound)?,
        };
        if wanted.as_deref() != Some(self.body.text(field)) {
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

    /// Compares each of the `value_specs` that the object shows.
    pub fn value_specs(&mut self) {
        let mut specs = self.written["value_specs"].as_object().cloned().unwrap_or_default();
        let mut drifted = false;
        for (name, value) in &mut specs {
            if let Some(live) = self.body.get(name).filter(|live| !satisfies(live, value)) {
                (*value, drifted) = (live.clone(), true);
            }
        }
        if drifted {
            self.report("value_specs", specs);
        }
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
            let address = |text: &str| text.parse::<IpAddr>().ok();
            live == wanted || address(live).is_some_and(|live| Some(live) == address(wanted))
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
