//! What a member is to be, and the child template that holds the members.

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;

/// A member's entry in the child template.
#[derive(Debug, Clone)]
pub struct Definition {
    /// As JSON text, in which a large group takes a tenth of the memory.
    entry: String,
    unknown: Vec<String>,
}

impl Definition {
    /// From an object with `type`, `properties` and so on, and the pointers into it of
    /// the values that are not known yet.
    pub fn new(entry: &Value, unknown: &[String]) -> Self {
        Self { entry: entry.to_string(), unknown: unknown.to_vec() }
    }
}

/// Gives the definition of the member that has a name.
pub(crate) type Define<'a> = Box<dyn Fn(&str) -> Definition + 'a>;

/// The child stack that holds these members.
pub(crate) fn child<'a>(names: impl IntoIterator<Item = &'a String>, define: &Define<'_>) -> Child {
    let mut text = String::from(r#"{"heat_template_version":"2015-04-30","resources":{"#);
    let mut pointers = Vec::new();
    for (position, name) in names.into_iter().enumerate() {
        let Definition { entry, unknown } = define(name);
        let separator = if position == 0 { "" } else { "," };
        text.push_str(&format!("{separator}{}:{entry}", Value::from(name.as_str())));
        let key = name.replace('~', "~0").replace('/', "~1");
        pointers.extend(unknown.iter().map(|rest| format!("/template/resources/{key}{rest}")));
    }
    Child::new((text + "}}").into()).unknown(pointers)
}
