//! Services that are not REST.

use super::Method;
use crate::writer::Writer;

/// What can be done with objects of a [`Kind`](super::Kind).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Verb {
    Create,
    Read,
    List,
    /// It also stands for the create of a kind that is made by a PUT at its id.
    Update,
    Delete,
}

/// Where a service that takes everything at one path looks for the action.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ActionPlace {
    /// A header, such as `X-Amz-Target`.
    Header(&'static str),
    /// A parameter of the query or of a form, such as `Action`.
    Parameter(&'static str),
    /// A field at the top of a JSON body, such as `method`.
    Field(&'static str),
}

/// The form in which a service really takes one of a kind's requests.
///
/// Your code goes on speaking plain REST to the kind, and the host sends this in its place. In
/// its texts, `{0}`, `{1}` and so on stand for the parents' ids, and then the parts of the id.
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// const DESCRIBE: Wire = Wire::new(Method::Post, "/")
///     .action(ActionPlace::Header("X-Amz-Target"), "DynamoDB_20120810.DescribeTable")
///     .body(r#"{"TableName": "{0}"}"#)
///     .answer_at("/Table")
///     .gone(&["ResourceNotFoundException"]);
/// const TABLE: Kind = Kind::new("table", "dynamodb", "/tables").sent_as(&[(Verb::Read, DESCRIBE)]);
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Wire {
    method: Method,
    path: &'static str,
    action: Option<(ActionPlace, &'static str)>,
    query: &'static [(&'static str, &'static str)],
    content_type: &'static str,
    body: &'static str,
    fields_at: &'static str,
    answer_at: &'static str,
    gone: &'static [&'static str],
    page: Option<(&'static str, &'static str)>,
}

impl Wire {
    /// A request with no query, whose body holds only the plugin's fields.
    pub const fn new(method: Method, path: &'static str) -> Self {
        let (content_type, body, fields_at, answer_at) = ("", "", "", "");
        let (action, query, gone, page) = (None, &[], &[], None);
        Self { method, path, action, query, content_type, body, fields_at, answer_at, gone, page }
    }

    setters! {
        /// The query's parameters.
        query: &'static [(&'static str, &'static str)];
        /// The body's media type, if not `application/json`.
        content_type: &'static str;
        /// The body, as JSON text.
        body: &'static str;
        /// A pointer to the object in the body that takes the plugin's fields, if not the whole.
        fields_at: &'static str;
        /// A pointer to what the answer is about. If a read finds a list there, the object is the
        /// item with its id.
        answer_at: &'static str;
        /// Words in a refusal that mean that the object does not exist.
        gone: &'static [&'static str];
    }

    /// The action, and where it goes.
    pub const fn action(mut self, place: ActionPlace, name: &'static str) -> Self {
        self.action = Some((place, name));
        self
    }

    /// For a list: a pointer to the token for the next page, and the parameter that takes it.
    pub const fn page(mut self, token: &'static str, parameter: &'static str) -> Self {
        self.page = Some((token, parameter));
        self
    }

    pub(super) const fn write(&self, verb: Verb, out: &mut Writer) {
        out.key(match verb {
            Verb::Create => "create",
            Verb::Read => "read",
            Verb::List => "list",
            Verb::Update => "update",
            Verb::Delete => "delete",
        });
        out.open("{");
        out.text("method", self.method.name());
        out.text("path", self.path);
        if let Some((place, name)) = self.action {
            out.key("action").open("[");
            place.write(out);
            out.string(name);
            out.close("]");
        }
        out.key("query").pairs(self.query);
        out.text("content_type", self.content_type);
        if !self.body.is_empty() {
            out.key("body").close(self.body);
        }
        out.text("fields_at", self.fields_at);
        out.text("answer_at", self.answer_at);
        out.key("gone").strings(self.gone);
        if let Some((token, parameter)) = self.page {
            out.key("page").strings(&[token, parameter]);
        }
        out.close("}");
    }
}

impl ActionPlace {
    pub(crate) const fn write(self, out: &mut Writer) {
        out.open("{");
        match self {
            Self::Header(name) => out.text("header", name),
            Self::Parameter(name) => out.text("parameter", name),
            Self::Field(name) => out.text("field", name),
        }
        out.close("}");
    }
}
