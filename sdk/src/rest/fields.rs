//! Turns properties into the body of a request. Most have the service's own names,
//! so a type says only what is different.

use serde_json::{Value, json};

use super::mapping::{self, Role};
use super::{defaults, references};
use crate::cloud::Kind;
use crate::{Object, Property, Result, ValueExt, context};

/// Private data: what an update that has not finished set out to change. A fresh read cannot
/// stand in for it, as a field that the template leaves out may be another resource's to set.
const UNFINISHED: &str = "unfinished_update";

/// The fields of an object to be made, or those to change in one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fields {
    values: Object,
    /// The extra fields that the template gives for the first time.
    added: Vec<String>,
    /// Those that are in the service's own terms already.
    pub(super) translated: Object,
}

impl Fields {
    /// All the properties, with the `extra` fields laid over them.
    pub fn of<T: Property>(properties: &T) -> Self {
        let (mut own, specs) = split(&properties.to_value(), extra::<T>());
        own.extend(specs);
        Self { values: own, ..Self::default() }
    }

    /// The properties that differ, with null for one that was removed. Those of
    /// an earlier update that failed count too, as it may have changed them.
    /// Call [`finish_update`](Self::finish_update) once they are applied.
    pub fn changed<T: Property>(kind: &Kind, old: &T, new: &T) -> Result<Self> {
        let unfinished: Value = context::data(UNFINISHED)?;
        let new = new.to_value();
        let (mut fields, record) =
            Self::difference((&old.to_value(), &new), extra::<T>(), &unfinished);
        let specs = record.items("specs").iter().filter_map(Value::as_str);
        for name in specs.filter(|name| new[extra::<T>()].get(name).is_none()) {
            // An extra field whose default nobody knows keeps its value.
            if let Some(value) = new.get(name).cloned().or(defaults::of(kind, name)?) {
                fields.set(name, value);
            }
        }
        context::set_data(UNFINISHED, record)?;
        Ok(fields)
    }

    /// Whether an update that has not finished set out to change a property.
    pub fn is_unfinished(property: &str) -> Result<bool> {
        Ok(context::data::<Value>(UNFINISHED)?.items("own").contains(&json!(property)))
    }

    /// Notes what the object with this body has for the extra fields that are new.
    pub(super) fn remember_defaults(&self, kind: &Kind, body: &Value) -> Result<()> {
        // Other services keep keys of their own in a map such as a port's binding profile.
        let had = |name: &String| {
            Some((name.clone(), body.get(name).filter(|it| !it.is_object())?.clone()))
        };
        let found: Object = self.added.iter().filter_map(had).collect();
        if found.is_empty() { Ok(()) } else { defaults::remember(kind, &found.into()) }
    }

    /// Takes out the fields that the object with this body has already.
    pub(super) fn omit_met(&mut self, body: &Value, unordered: &[&str]) {
        self.values.retain(|name, wanted| match body.get(name) {
            Some(Value::Array(live)) if unordered.contains(&&**name) => {
                let wanted = wanted.items("");
                !(live.iter().all(|it| wanted.contains(it))
                    && wanted.iter().all(|it| live.contains(it)))
            }
            live => live != Some(wanted),
        });
    }

    /// Records that the fields of [`changed`](Self::changed) have been applied.
    pub fn finish_update() -> Result<()> {
        context::set_data(UNFINISHED, Value::Null)
    }

    fn difference((old, new): (&Value, &Value), extra: &str, unfinished: &Value) -> (Self, Value) {
        let ((old_own, old_specs), (new_own, new_specs)) = (split(old, extra), split(new, extra));
        let mut own = differing(&old_own, &new_own, unfinished.items("own"));
        let specs = differing(&old_specs, &new_specs, unfinished.items("specs"));
        let names = |fields: &Object| Vec::from_iter(fields.keys().cloned());
        let record = json!({"own": names(&own), "specs": names(&specs)});
        let is_new = |name: &&String| {
            !old_specs.contains_key(*name) && !unfinished.items("specs").contains(&json!(name))
        };
        let added = new_specs.keys().filter(is_new).cloned().collect();
        own.retain(|name, _| !new_specs.contains_key(name));
        own.extend(specs.into_iter().filter(|(name, _)| new_specs.contains_key(name)));
        (Self { values: own, added, translated: Object::new() }, record)
    }

    /// A field, if it is to be sent.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    /// Sets a field.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.values.insert(name.to_owned(), value.into());
    }

    /// In a hook of the driver: sets a field in the service's own terms, even if a `local`
    /// property has that name.
    pub fn send(&mut self, field: &str, value: impl Into<Value>) {
        self.translated.insert(field.to_owned(), value.into());
    }

    /// Takes a field out.
    pub fn take(&mut self, name: &str) -> Option<Value> {
        self.values.shift_remove(name)
    }

    /// Takes out properties that cannot change in place. In an update they differ only in spelling.
    pub fn omit(&mut self, names: &[&str]) {
        self.values.retain(|name, _| !names.contains(&name.as_str()));
    }

    /// Takes a field out if it has this value.
    pub fn omit_if(&mut self, name: &str, value: impl Into<Value>) {
        if self.get(name) == Some(&value.into()) {
            self.take(name);
        }
    }

    /// Takes out those of these fields that are an empty text or list, as a
    /// template's unused parameters are.
    pub fn omit_empty(&mut self, names: &[&str]) {
        for name in names {
            self.omit_if(name, "");
            self.omit_if(name, json!([]));
        }
    }

    /// Gives a property that was removed the value that undoes it.
    pub fn when_removed(&mut self, name: &str, value: impl Into<Value>) {
        if self.get(name).is_some_and(Value::is_null) {
            self.set(name, value);
        }
    }

    /// Puts the id of the object that a property names in a field, in its place.
    pub fn resolve(&mut self, property: &str, kind: &Kind, field: &str) -> Result<()> {
        match self.take(property) {
            Some(Value::String(name)) if !name.is_empty() => {
                self.set(field, references::find(kind, &name)?)
            }
            Some(Value::Array(names)) => {
                let ids = names.iter().map(|name| references::find(kind, name.text("")));
                self.set(field, ids.collect::<Result<Vec<_>>>()?)
            }
            Some(Value::Null) => self.set(field, Value::Null),
            _ => {}
        }
        Ok(())
    }

    /// These fields, and those of `others` that they lack.
    pub(super) fn over(mut self, mut others: Self) -> Self {
        others.values.extend(std::mem::take(&mut self.values));
        Self { values: others.values, ..self }
    }

    /// Whether there is nothing to send.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }
}

impl From<Fields> for Value {
    fn from(fields: Fields) -> Self {
        Self::Object(fields.values)
    }
}

/// The name of a type's property for further fields, or the empty text.
pub(super) fn extra<T: Property>() -> &'static str {
    mapping::named(T::MAPPINGS, Role::Extra)
}

/// A type's own properties, and its further fields.
fn split(properties: &Value, extra: &str) -> (Object, Object) {
    let mut own = properties.as_object().cloned().unwrap_or_default();
    match own.shift_remove(extra) {
        Some(Value::Object(specs)) => (own, specs),
        _ => (own, Object::new()),
    }
}

fn differing(old: &Object, new: &Object, anyway: &[Value]) -> Object {
    let changed = new.keys().chain(old.keys()).filter(|name| old.get(*name) != new.get(*name));
    let names = changed.map(String::as_str).chain(anyway.iter().filter_map(Value::as_str));
    // An emptied text undoes a setting just as a removed one does.
    let value = |name| new.get(name).filter(|value| *value != "").cloned().unwrap_or_default();
    names.map(|name| (name.to_owned(), value(name))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_property_is_null_and_a_removed_extra_field_is_not() {
        let old =
            json!({"name": "a", "shared": true, "value_specs": {"mtu": 1400, "x": 1, "y": 1}});
        let new = json!({"shared": true, "value_specs": {"mtu": 1300, "y": 1}});
        let (fields, _) = Fields::difference((&old, &new), "value_specs", &Value::Null);
        assert_eq!(Value::from(fields), json!({"name": null, "mtu": 1300}));
    }

    #[test]
    fn what_a_failed_update_touched_is_sent_again() {
        let old = json!({"name": "a", "value_specs": {"mtu": 1400}});
        let failed = json!({"name": "b", "tags": ["t"], "value_specs": {"mtu": 1, "x": 1}});
        let (_, unfinished) = Fields::difference((&old, &failed), "value_specs", &Value::Null);
        let (fields, _) = Fields::difference((&old, &old), "value_specs", &unfinished);
        assert_eq!(Value::from(fields), json!({"name": "a", "tags": null, "mtu": 1400}));
    }
}
