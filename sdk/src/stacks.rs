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
    commits: bool,
    held: Vec<String>,
    only: Option<Vec<String>>,
    transient: Vec<String>,
    example: Option<Box<Self>>,
    quoted_in: Option<String>,
}

impl Child {
    /// A child with this template, as an object or as text.
    pub fn new(template: Value) -> Self {
        Self {
            template,
            parameters: Object::new(),
            unknown: Vec::new(),
            timeout_mins: None,
            commits: false,
            held: Vec::new(),
            only: None,
            transient: Vec::new(),
            example: None,
            quoted_in: None,
        }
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

    /// Has what it replaces or drops deleted at once, not when the root stack's update
    /// has succeeded. No rollback brings that back, and previews say so.
    pub fn commit(mut self) -> Self {
        self.commits = true;
        self
    }

    /// Leaves these members as they are, whatever the template says of them.
    pub fn hold(mut self, members: Vec<String>) -> Self {
        self.held = members;
        self
    }

    /// Makes or changes these members alone. The others can follow with [`go_on`].
    pub fn only(mut self, members: Vec<String>) -> Self {
        self.only = Some(members);
        self
    }

    /// For `expand`: the members that are made for a while, and deleted again.
    pub fn transient(mut self, members: Vec<String>) -> Self {
        self.transient = members;
        self
    }

    /// For `expand`: a child that validation checks in place of this one, so that an empty
    /// group can show the member that it will grow by.
    pub fn example(mut self, example: Self) -> Self {
        self.example = Some(Box::new(example));
        self
    }

    /// For `expand`: the sentence in which Heat's API reports a mistake in the child, with `{}` in
    /// the mistake's place.
    pub fn quoted_in(mut self, sentence: String) -> Self {
        self.quoted_in = Some(sentence);
        self
    }

    pub(crate) fn into_json(self) -> Value {
        let mut members = Object::new();
        members.insert("template".to_owned(), self.template);
        members.insert("parameters".to_owned(), self.parameters.into());
        if let Some(minutes) = self.timeout_mins {
            members.insert("timeout_mins".to_owned(), minutes.into());
        }
        if self.commits {
            members.insert("commit".to_owned(), true.into());
        }
        if let Some(only) = self.only {
            members.insert("only".to_owned(), only.into());
        }
        if let Some(sentence) = self.quoted_in {
            members.insert("quoted_in".to_owned(), sentence.into());
        }
        if let Some(example) = self.example {
            members.insert("example".to_owned(), example.into_json());
        }
        let lists = [("unknown", self.unknown), ("hold", self.held), ("transient", self.transient)];
        for (name, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            members.insert(name.to_owned(), list.into());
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
    /// Those that have left its template, and are not deleted yet. One comes back if a
    /// template names it again.
    pub dropped: Vec<Member>,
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

/// Makes or changes more members by the template that this action last applied, and waits for the
/// end. It costs nothing for the other members. `commits` is as for [`Child::commit`].
pub fn go_on(members: Vec<String>, commits: bool) -> Result<()> {
    let sequel = serde_json::json!({"only": members, "commit": commits});
    Ok(host::apply(&sequel.to_string()).map(drop)?)
}

/// The names of the members that exist, and that [`apply`] would change.
pub fn outdated(child: Child) -> Result<Vec<String>> {
    Property::from_value(&answer(host::outdated(&child.into_json().to_string()))?)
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
