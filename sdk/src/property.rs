//! The Rust types that properties can have.

use serde_json::{Number, Value};

use crate::json::{Object, parse_json};
use crate::schema::{Field, Schema};
use crate::{Change, Error, Result};

/// A Rust type with a schema, which template values are read into.
///
/// | Rust | Schema | When absent |
/// |---|---|---|
/// | `String`, `bool` | string, boolean | required |
/// | `i64`, `u64`, `i32`, `u32`, `u16`, `usize` | integer | required |
/// | `f64`, `serde_json::Number` | number | required |
/// | an enum that derives [`Choice`](crate::Choice) | string, with allowed values | required |
/// | a struct that derives [`Properties`](crate::Properties) | map, with those keys | required |
/// | `Vec<T>` | list of `T` | empty |
/// | [`Object`] | map, with any keys | empty |
/// | [`Value`] | any | null |
/// | `Option<T>` | as `T` | `None` |
///
/// Derive it: its hidden items may change in any release.
pub trait Property: Sized {
    #[doc(hidden)]
    const SCHEMA: Schema;

    /// What each field of a struct is to a REST service.
    #[doc(hidden)]
    const MAPPINGS: &'static [crate::rest::Mapping] = &[];

    /// Reads a value. Null stands for an absent one.
    fn from_value(value: &Value) -> Result<Self>;

    /// The value as a template would give it. A struct leaves out what is absent.
    fn to_value(&self) -> Value;

    /// A value to stand in for a required one that is missing.
    #[doc(hidden)]
    fn blank() -> Value {
        Value::Null
    }

    /// What a change to a field takes, if not a replacement.
    #[doc(hidden)]
    fn change_of(_name: &str) -> Option<Change> {
        None
    }
}

/// Says what was wrong without showing the value, which may be a secret.
fn expected(what: &str, value: &Value) -> Error {
    if value.is_null() {
        Error::invalid("a value is required")
    } else {
        Error::invalid(format!("expected {what}"))
    }
}

impl Property for String {
    const SCHEMA: Schema = Schema::Scalar("string");

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::String(text) => Ok(text.clone()),
            // Items of an untyped list or map reach the plugin uncoerced.
            Value::Number(number) => Ok(number.to_string()),
            Value::Bool(flag) => Ok(if *flag { "True" } else { "False" }.to_owned()),
            _ => Err(expected("a string", value)),
        }
    }

    fn to_value(&self) -> Value {
        self.as_str().into()
    }

    fn blank() -> Value {
        "".into()
    }
}

impl Property for bool {
    const SCHEMA: Schema = Schema::Scalar("boolean");

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Bool(flag) => Ok(*flag),
            Value::String(text) if text.eq_ignore_ascii_case("true") => Ok(true),
            Value::String(text) if text.eq_ignore_ascii_case("false") => Ok(false),
            _ => Err(expected("true or false", value)),
        }
    }

    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }

    fn blank() -> Value {
        false.into()
    }
}

impl Property for Number {
    const SCHEMA: Schema = Schema::Scalar("number");

    fn from_value(value: &Value) -> Result<Self> {
        let number = match value {
            Value::String(text) => parse_json(text).ok().and_then(|it| it.as_number().cloned()),
            _ => value.as_number().cloned(),
        };
        number.ok_or_else(|| expected("a number", value))
    }

    fn to_value(&self) -> Value {
        Value::Number(self.clone())
    }

    fn blank() -> Value {
        0.into()
    }
}

impl Property for f64 {
    const SCHEMA: Schema = Number::SCHEMA;

    fn from_value(value: &Value) -> Result<Self> {
        Number::from_value(value)?.as_f64().ok_or_else(|| expected("a number", value))
    }

    fn to_value(&self) -> Value {
        (*self).into()
    }

    fn blank() -> Value {
        0.into()
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Property for $integer {
            const SCHEMA: Schema = Schema::Scalar("integer");

            fn from_value(value: &Value) -> Result<Self> {
                let wide = Number::from_value(value)?.as_i128();
                wide.and_then(|wide| Self::try_from(wide).ok()).ok_or_else(|| {
                    expected(&format!("an integer from {} to {}", Self::MIN, Self::MAX), value)
                })
            }

            fn to_value(&self) -> Value {
                (*self).into()
            }

            fn blank() -> Value {
                0.into()
            }
        }
    )*};
}

integers!(i64, u64, i32, u32, u16, usize);

impl Property for Value {
    const SCHEMA: Schema = Schema::Any;

    fn from_value(value: &Value) -> Result<Self> {
        Ok(value.clone())
    }

    fn to_value(&self) -> Value {
        self.clone()
    }
}

impl Property for Object {
    const SCHEMA: Schema = Schema::Map;

    fn from_value(value: &Value) -> Result<Self> {
        expect_map(value)?;
        Ok(value.as_object().cloned().unwrap_or_default())
    }

    fn to_value(&self) -> Value {
        Value::Object(self.clone())
    }
}

impl<T: Property> Property for Vec<T> {
    const SCHEMA: Schema = Schema::List(&T::SCHEMA);

    fn from_value(value: &Value) -> Result<Self> {
        let mut items = Self::new();
        for (index, item) in expect_list(value)?.iter().enumerate() {
            items.push(T::from_value(item).map_err(|error| in_item(error, index))?);
        }
        Ok(items)
    }

    fn to_value(&self) -> Value {
        Value::Array(self.iter().map(T::to_value).collect())
    }
}

impl<T: Property> Property for Option<T> {
    const SCHEMA: Schema = Schema::Optional(&T::SCHEMA);

    fn from_value(value: &Value) -> Result<Self> {
        if value.is_null() { Ok(None) } else { T::from_value(value).map(Some) }
    }

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}

/// No properties.
impl Property for () {
    const SCHEMA: Schema = Schema::Record("", &[] as &[Field]);

    fn from_value(_: &Value) -> Result<Self> {
        Ok(())
    }

    fn to_value(&self) -> Value {
        Value::Object(Object::new())
    }
}

fn expect_list(value: &Value) -> Result<&[Value]> {
    match value {
        Value::Array(items) => Ok(items),
        Value::Null => Ok(&[]),
        _ => Err(expected("a list", value)),
    }
}

fn in_item(error: Error, index: usize) -> Error {
    error.context(&format!("item {index}"))
}

/// Accepts a map or an absence.
pub fn expect_map(value: &Value) -> Result<()> {
    if value.is_object() || value.is_null() { Ok(()) } else { Err(expected("a map", value)) }
}

/// Reads one field of a struct. `default` is JSON text, or empty.
pub fn read_field<T: Property>(map: &Value, name: &str, default: &str) -> Result<T> {
    let value = map.get(name).unwrap_or(&Value::Null);
    let field = if value.is_null() && !default.is_empty() {
        T::from_value(&parse_json(default)?)
    } else {
        T::from_value(value)
    };
    field.map_err(|error| error.context(name))
}

/// Writes one field of a struct.
pub fn write_field(map: &mut Object, name: &str, value: Value) {
    if !value.is_null() {
        map.insert(name.to_owned(), value);
    }
}

/// Writes the fields of a flattened struct.
pub fn merge(map: &mut Object, value: Value) {
    if let Value::Object(members) = value {
        map.extend(members);
    }
}

/// What a change to a field takes, given those that update in place and those that refuse.
pub fn change_of(name: &str, in_place: &[&str], refused: &[&str]) -> Option<Change> {
    if refused.contains(&name) {
        return Some(Change::Refuse);
    }
    in_place.contains(&name).then_some(Change::InPlace)
}

/// The error for a text that names no variant.
pub fn not_a_choice(choices: &[&str]) -> Error {
    Error::invalid(format!("expected one of {}", choices.join(", ")))
}
