//! The resource's one child stack. Needs [`Capability::STACKS`](crate::Capability::STACKS).

use serde_json::Value;

use crate::bindings::host::stacks as host;
use crate::json::answer;
use crate::{Object, Properties, Property, Result};

/// What a child stack is to be.
#[derive(Debug, Clone)]
#[must_use]
pub struct Child {
    template: Value,
    parameters: Object,
    unknown: Vec<String>,
    timeout_mins: Option<u64>,
}

impl Child {
    /// A child with this template, as an object or as text.
    pub fn new(template: Value) -> Self {
        Self { template, parameters: Object::new(), unknown: Vec::new(), timeout_mins: None }
    }

    /// Sets the values of its parameters.
    pub fn parameters(mut self, parameters: Object) -> Self {
        self.parameters = parameters;
        self
    }

    /// Gives it a time-out of its own.
    pub fn timeout_mins(mut self, minutes: u64) -> Self {
        self.timeout_mins = Some(minutes);
        self
    }

    /// For `expand`: the pointers of values not yet known, such as
    /// `/parameters/size` or `/template/resources/0/properties/image`.
    pub fn unknown(mut self, pointers: Vec<String>) -> Self {
        self.unknown = pointers;
        self
    }

    pub(crate) fn into_json(self) -> Value {
        let mut members = Object::new();
        members.insert("template".to_owned(), self.template);
        members.insert("parameters".to_owned(), self.parameters.into());
        if let Some(minutes) = self.timeout_mins {
            members.insert("timeout_mins".to_owned(), minutes.into());
        }
        if !self.unknown.is_empty() {
            members.insert("unknown".to_owned(), self.unknown.into());
        }
        members.into()
    }
}

/// The child stack as it is.
#[derive(Debug, Clone, Properties)]
#[non_exhaustive]
pub struct Stack {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Such as `CREATE_COMPLETE`.
    pub status: String,
    /// Its template.
    pub template: Value,
    /// The names of its outputs.
    pub outputs: Vec<String>,
    /// Its resources.
    pub resources: Vec<Member>,
}

/// A resource of the child stack.
#[derive(Debug, Clone, Properties)]
#[non_exhaustive]
pub struct Member {
    /// Its name.
    pub name: String,
    /// Its type, as the template wrote it.
    #[property(rename = "type")]
    pub type_name: String,
    /// Such as `CREATE_COMPLETE`.
    pub status: String,
    /// Its physical id.
    pub physical_id: Option<String>,
    /// What `get_resource` gives for it.
    pub reference: Option<String>,
    /// When it was made, as [`context::now`](crate::context::now) gives times.
    pub created_at: Option<u64>,
    /// When it was last updated.
    pub updated_at: Option<u64>,
}

/// Creates or updates the child, waits for the end, and gives its id.
pub fn apply(child: Child) -> Result<String> {
    Ok(host::apply(&child.into_json().to_string())?)
}

/// The child, if there is one.
pub fn read() -> Result<Option<Stack>> {
    Property::from_value(&answer(host::read())?)
}

/// The value of one of the child's outputs.
pub fn output(name: &str) -> Result<Value> {
    answer(host::output(name))
}

/// What `get_resource` gives for each named member.
pub fn references(members: &[String]) -> Result<Vec<Value>> {
    Property::from_value(&answer(host::references(members))?)
}

/// One attribute of each named member. The path is the attribute's name, then
/// keys and indexes. An empty one gives all attributes.
pub fn attributes(members: &[String], path: &[Value]) -> Result<Vec<Value>> {
    Property::from_value(&answer(host::attributes(members, &Value::from(path).to_string()))?)
}

/// The text of one of the stack's files, whose name the properties hold.
pub fn file(name: &str) -> Result<String> {
    Ok(host::file(name)?)
}

/// Deletes the child, and waits for the end.
pub fn delete() -> Result<()> {
    Ok(host::delete()?)
}
