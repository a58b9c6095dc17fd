//! What `get_attr` can read.

use serde_json::Value;

use crate::ValueExt;
use crate::schema::Field;

/// The attributes of a type. Derive it with [`Attributes`](macro@crate::Attributes):
/// its hidden items may change in any release.
pub trait Attributes {
    #[doc(hidden)]
    const FIELDS: &'static [Field];

    #[doc(hidden)]
    const ORIGINS: &'static [Origin];

    /// The value of each field, in order.
    #[doc(hidden)]
    fn values(&self) -> Vec<Value>;

    /// The value of one field, by its attribute's name. Null if there is none.
    fn get(&self, name: &str) -> Value {
        let mut fields = Self::ORIGINS.iter().zip(self.values());
        fields.find(|(origin, _)| origin.name == name).map(|(_, value)| value).unwrap_or_default()
    }

    /// Takes one attribute from a cloud object's body, as
    /// [`Outcome::pick`](crate::Outcome::pick) does. Null if there is none.
    fn pick(body: &Value, name: &str) -> Value {
        let origin = Self::ORIGINS.iter().find(|origin| origin.name == name);
        origin.map(|origin| body.at(origin.from).clone()).unwrap_or_default()
    }
}

/// Where an attribute's value is found.
pub struct Origin {
    /// The attribute's name.
    pub name: &'static str,
    /// Its path in a cloud object's body.
    pub from: &'static str,
    /// It is never stored.
    pub live: bool,
}

/// No attributes.
impl Attributes for () {
    const FIELDS: &'static [Field] = &[];
    const ORIGINS: &'static [Origin] = &[];

    fn values(&self) -> Vec<Value> {
        Vec::new()
    }
}

/// Stands for a value in code that is never run.
pub fn never<T>() -> T {
    unreachable!()
}
