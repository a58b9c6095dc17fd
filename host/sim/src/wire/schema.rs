//! Checks of request bodies against tables of fields. Recursion follows the table, not the input.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::{Call, Fields, Refusal, parse_flag};

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Any,
    Null,
    /// With the least and the most characters.
    Text(usize, usize),
    /// Text that passes a test, and what to call such text.
    Matching(fn(&str) -> bool, &'static str),
    Choice(&'static [&'static str]),
    /// A boolean, or a word for one.
    Flag,
    /// An integer in this range, or its digits.
    Int(i64, i64),
    /// With the most items.
    List(&'static Shape, usize),
    /// Keys of 1 to 255 characters.
    Dict(&'static Shape),
    Object(&'static [Field]),
    /// An object that may have further fields.
    Open(&'static [Field]),
    Either(&'static Shape, &'static Shape),
    Nullable(&'static Shape),
}

pub(crate) const TEXT: Shape = Shape::Text(0, 255);
pub(crate) const TEXT_OR_NULL: Shape = Shape::Nullable(&TEXT);
pub(crate) const WORD: Shape = Shape::Text(1, 255);
pub(crate) const LONG_TEXT: Shape = Shape::Text(0, 65_535);
pub(crate) const COUNT: Shape = Shape::Int(0, i32::MAX as i64);
pub(crate) const POSITIVE: Shape = Shape::Int(1, i32::MAX as i64);
pub(crate) const METADATA: Shape = Shape::Dict(&TEXT);
pub(crate) const UUID: Shape =
    Shape::Matching(|text| Uuid::try_parse(text).is_ok(), "a valid UUID");
pub(crate) const UUID_OR_NULL: Shape = Shape::Nullable(&UUID);
pub(crate) const IP: Shape =
    Shape::Matching(|text| text.parse::<IpAddr>().is_ok(), "a valid IP address");
pub(crate) const CIDR: Shape =
    Shape::Matching(|text| text.parse::<IpNet>().is_ok(), "a valid IP subnet");
pub(crate) const MANY: usize = 10_000;

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    /// Only an administrator may set it.
    pub admin: bool,
    /// It cannot be updated.
    pub fixed: bool,
    since: u16,
    before: u16,
}

pub(crate) const fn optional(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: false, admin: false, fixed: false, since: 0, before: u16::MAX }
}

pub(crate) const fn required(name: &'static str, shape: Shape) -> Field {
    Field { required: true, ..optional(name, shape) }
}

impl Field {
    /// The microversion that brought it.
    pub const fn since(self, since: u16) -> Self {
        Self { since, ..self }
    }

    /// The microversion that took it away.
    pub const fn before(self, before: u16) -> Self {
        Self { before, ..self }
    }

    pub const fn admin(self) -> Self {
        Self { admin: true, ..self }
    }

    pub const fn fixed(self) -> Self {
        Self { fixed: true, ..self }
    }

    /// As an update takes it.
    pub const fn loosened(self) -> Self {
        Self { required: false, ..self }
    }
}

/// What is wrong, and in which field.
pub(crate) struct Violation {
    pub field: String,
    pub problem: String,
}

impl From<Violation> for Refusal {
    fn from(Violation { field, problem }: Violation) -> Self {
        Self::bad_request(format!("Invalid input for field/attribute {field}. {problem}"))
    }
}

impl Call<'_> {
    /// The body's only field, checked.
    pub fn unwrap(
        &self,
        wrapper: &'static str,
        fields: &'static [Field],
    ) -> Result<Value, Refusal> {
        let mut body = self.checked(&[required(wrapper, Shape::Object(fields))])?;
        Ok(body[wrapper].take())
    }

    /// A part of the body, checked. A null stands for any field that is not required.
    pub fn fields_of(&self, part: &Value, fields: &[Field]) -> Result<Value, Refusal> {
        let mut given = part.clone();
        let is_unset =
            |field: &&Field| !field.required && part.get(field.name) == Some(&Value::Null);
        let unset =
            Value::from_iter(fields.iter().filter(is_unset).map(|it| (it.name, Value::Null)));
        given.keep(|name| unset.get(name).is_none());
        let mut checked = check_object("body", &given, fields, self.version, false)?;
        checked.merge(unset);
        Ok(checked)
    }

    /// The whole body, checked.
    pub fn checked(&self, fields: &[Field]) -> Result<Value, Refusal> {
        Ok(check_object("body", &self.json()?, fields, self.version, false)?)
    }
}

/// Returns the value with its numbers and booleans in their proper types.
pub(crate) fn check(
    field: &str,
    value: &Value,
    shape: Shape,
    version: u16,
) -> Result<Value, Violation> {
    let is_not = |what: &str| Violation {
        field: field.into(),
        problem: format!("{} is not {what}", quote(value)),
    };
    let passes = |test: bool, what: &str| if test { Ok(value.clone()) } else { Err(is_not(what)) };
    let text = value.as_str();
    match shape {
        Shape::Any => Ok(value.clone()),
        Shape::Null => passes(value.is_null(), "null"),
        Shape::Text(least, most) => {
            let fits = text.is_some_and(|text| (least..=most).contains(&text.chars().count()));
            passes(fits, &format!("a string of {least} to {most} characters"))
        }
        Shape::Matching(test, what) => passes(text.is_some_and(test), what),
        Shape::Choice(all) => {
            passes(text.is_some_and(|text| all.contains(&text)), &format!("one of {all:?}"))
        }
        Shape::Flag => value
            .as_bool()
            .or_else(|| parse_flag(text?))
            .map(Value::from)
            .ok_or_else(|| is_not("a boolean")),
        Shape::Int(least, most) => {
            let number = value
                .as_i64()
                .or_else(|| text?.parse().ok())
                .filter(|n| (least..=most).contains(n));
            number
                .map(Value::from)
                .ok_or_else(|| is_not(&format!("an integer from {least} to {most}")))
        }
        Shape::List(item, most) => match value.as_array() {
            Some(items) if items.len() <= most => {
                items.iter().map(|one| check(field, one, *item, version)).collect()
            }
            _ => Err(is_not(&format!("a list of at most {most} items"))),
        },
        Shape::Dict(item) => {
            let entry = |(key, one): (&String, &Value)| {
                check(field, &key.as_str().into(), WORD, version)?;
                Ok((key.clone(), check(key, one, *item, version)?))
            };
            value.as_object().ok_or_else(|| is_not("an object"))?.iter().map(entry).collect()
        }
        Shape::Object(fields) => check_object(field, value, fields, version, false),
        Shape::Open(fields) => check_object(field, value, fields, version, true),
        Shape::Either(one, other) => {
            check(field, value, *other, version).or_else(|_| check(field, value, *one, version))
        }
        Shape::Nullable(_) if value.is_null() => Ok(Value::Null),
        Shape::Nullable(inner) => check(field, value, *inner, version),
    }
}

fn check_object(
    name: &str,
    value: &Value,
    fields: &[Field],
    version: u16,
    open: bool,
) -> Result<Value, Violation> {
    let violation = |problem| Violation { field: name.into(), problem };
    let given =
        value.as_object().ok_or_else(|| violation(format!("{} is not an object", quote(value))))?;
    let fields = || fields.iter().filter(|field| (field.since..field.before).contains(&version));
    if let Some(missing) = fields().find(|field| field.required && !given.contains_key(field.name))
    {
        return Err(violation(format!("'{}' is a required property", missing.name)));
    }
    let mut checked = Map::new();
    for (key, item) in given {
        let shape = fields().find(|field| field.name == key).map(|field| field.shape);
        let shape = shape.or(open.then_some(Shape::Any)).ok_or_else(|| {
            violation(format!("Additional properties are not allowed ('{key}' was unexpected)"))
        })?;
        checked.insert(key.clone(), check(key, item, shape, version)?);
    }
    Ok(checked.into())
}

/// A value as an error shows it. The real services echo it too, secret or not.
fn quote(value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| format!("'{text}'"));
    text.chars().take(300).collect()
}
