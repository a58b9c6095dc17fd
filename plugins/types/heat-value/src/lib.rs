//! `OS::Heat::Value`.

use cresset_sdk::prelude::*;

/// Holds the value of an expression, so that a template can work it out once and
/// use it in many places.
#[derive(Properties)]
#[property(update_allowed)]
struct Holder {
    /// The expression.
    #[property(required)]
    value: Value,
    /// The type that the value must have. Without it, any will do.
    r#type: Option<Type>,
}

#[derive(Clone, Copy, Choice)]
enum Type {
    String,
    Number,
    CommaDelimitedList,
    Json,
    Boolean,
}

#[derive(Attributes)]
struct HolderAttributes {
    /// The value, converted to the type.
    value: Value,
}

impl Type {
    /// Converts a value as Heat converts a property of this type.
    fn convert(self, value: &Value) -> Result<Value> {
        let converted = match (self, value) {
            (Self::String, Value::Null) => Some("".into()),
            (Self::String, Value::Number(number)) if number.is_f64() => None,
            (Self::String, _) => String::from_value(value).ok().map(Value::from),
            (Self::Number, Value::Null) => Some(0.into()),
            (Self::Number, Value::Number(_) | Value::Bool(_)) => Some(value.clone()),
            (Self::Number, _) => value.as_str().and_then(number),
            (Self::Boolean, Value::Null) => Some(false.into()),
            (Self::Boolean, _) => bool::from_value(value).ok().map(Value::from),
            (Self::Json, _) => Object::from_value(value).ok().map(Value::from),
            (Self::CommaDelimitedList, _) => Vec::<Value>::from_value(value).ok().map(Value::from),
        };
        let expected = match self {
            Self::Json => "map",
            Self::CommaDelimitedList => "list",
            _ => self.as_str(),
        };
        let name = self.as_str();
        converted.ok_or_else(|| {
            Error::invalid(format!(r#""value" is not a {expected}, which the type {name} needs"#))
        })
    }
}

fn number(text: &str) -> Option<Value> {
    let text = text.trim();
    let float = || text.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::from);
    (text.parse::<i64>().ok().map(Value::from))
        .or_else(|| text.parse::<u64>().ok().map(Value::from))
        .or_else(float)
}

impl Holder {
    fn outcome(&self) -> Result<Outcome> {
        let value = match self.r#type {
            Some(wanted) => wanted.convert(&self.value)?,
            None => self.value.clone(),
        };
        Ok(Outcome::new().attributes(&HolderAttributes { value }))
    }
}

#[resource]
impl Resource for Holder {
    const NAME: &str = "OS::Heat::Value";
    type Attributes = HolderAttributes;

    // An unknown value reads as null, which every type takes.
    fn validate(draft: &mut Draft) -> Result<()> {
        let wanted = draft.known::<Type>("type")?;
        wanted.map_or(Ok(()), |wanted| wanted.convert(draft.get("value")).map(drop))
    }

    fn create(&self) -> Result<Outcome> {
        context::set_physical_id(&context::physical_name())?;
        self.outcome()
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.outcome()
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        context::set_physical_id(&existing.id)?;
        self.outcome()
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
