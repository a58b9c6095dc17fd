//! Reading a body that has passed its schema, and building the views that answer it.

use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) trait Fields {
    /// The field's value, unless it is absent or null.
    fn given(&self, name: &str) -> Option<&Value>;

    /// Adds all the fields of another object.
    fn merge(&mut self, more: Value);

    /// Keeps the fields whose names pass.
    fn keep(&mut self, wanted: impl Fn(&str) -> bool);

    fn text(&self, name: &str) -> Option<&str> {
        self.given(name)?.as_str()
    }

    /// The field's text, unless it is absent, null or empty.
    fn filled(&self, name: &str) -> Option<&str> {
        self.text(name).filter(|text| !text.is_empty())
    }

    /// The field's text, or the empty string.
    fn string(&self, name: &str) -> String {
        self.text(name).unwrap_or_default().to_owned()
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.given(name)?.as_bool()
    }

    fn is_set(&self, name: &str) -> bool {
        self.flag(name) == Some(true)
    }

    fn items(&self, name: &str) -> &[Value] {
        self.given(name).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.given(name)?).ok()
    }

    /// Sets `target` if the field is there. Null sets it to its default.
    fn assign<T: DeserializeOwned + Default>(&self, name: &str, target: &mut T);
}

impl Fields for Value {
    fn given(&self, name: &str) -> Option<&Value> {
        self.get(name).filter(|value| !value.is_null())
    }

    fn merge(&mut self, more: Value) {
        if let (Value::Object(fields), Value::Object(more)) = (self, more) {
            fields.extend(more);
        }
    }

    fn keep(&mut self, wanted: impl Fn(&str) -> bool) {
        if let Value::Object(fields) = self {
            fields.retain(|name, _| wanted(name));
        }
    }

    fn assign<T: DeserializeOwned + Default>(&self, name: &str, target: &mut T) {
        if self.get(name).is_some() {
            *target = self.read(name).unwrap_or_default();
        }
    }
}
