//! `OS::Heat::Value`.

#![cfg_attr(not(test), no_main)]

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
    /// The value as it was given. `type` checks it, and does not convert it.
    value: Value,
}

impl Type {
    /// Checks a value as Heat checks a property of this type. Null passes as any.
    fn check(self, value: &Value) -> Result<()> {
        let (fits, expected) = match self {
            Self::String => (!value.is_f64() && String::from_value(value).is_ok(), "string"),
            Self::Number => (is_number(value), "number"),
            Self::Boolean => (bool::from_value(value).is_ok(), "boolean"),
            Self::Json => (value.is_object(), "map"),
            Self::CommaDelimitedList => (value.is_array(), "list"),
        };
        if fits || value.is_null() {
            return Ok(());
        }
        let name = self.as_str();
        Err(Error::invalid(format!(r#""value" is not a {expected}, which the type {name} needs"#)))
    }
}

fn is_number(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().replace('_', "").parse::<f64>().is_ok(),
        other => other.is_number() || other.is_boolean(),
    }
}

impl Holder {
    fn outcome(&self) -> Result<Outcome> {
        Ok(Outcome::new().attributes(&HolderAttributes { value: self.value.clone() }))
    }
}

#[resource]
impl Resource for Holder {
    const NAME: &str = "OS::Heat::Value";
    type Attributes = HolderAttributes;

    // An unknown value reads as null, which every type takes.
    fn validate(draft: &mut Draft) -> Result<()> {
        let wanted = draft.known::<Type>("type")?;
        wanted.map_or(Ok(()), |wanted| wanted.check(draft.get("value")))
    }

    fn create(&self) -> Result<Outcome> {
        context::set_physical_id(&context::physical_name())?;
        self.outcome()
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        Ok(match plan.new.is_known("value") {
            true => Effects::contained().becoming("value", plan.new.get("value").clone()),
            false => Effects::contained().changing(&["value"]),
        })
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
