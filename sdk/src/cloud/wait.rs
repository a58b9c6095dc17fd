//! Waits, which the host does on the plugin's behalf.

use std::time::Duration;

use serde_json::{Value, json};

use super::Handle;
use crate::bindings::host::cloud as host;
use crate::json::answer;
use crate::{Object, Result, context};

/// Something to wait for, where [`Handle::wait_until`] and its like fall short.
///
/// A `field` is a JSON pointer, and a missing one counts as null. An object that
/// is gone ends every wait on it.
///
/// ```no_run
/// # use cresset_sdk::prelude::*;
/// # fn idle(server: &Handle) -> Result<()> {
/// let idle = Condition::field_in(server, "/OS-EXT-STS:task_state", &[Value::Null]);
/// let body = server.wait(&idle.timeout(Duration::from_secs(60)))?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use = "a condition does nothing until it is waited for"]
pub struct Condition {
    json: Value,
    timeout: Option<Duration>,
}

fn target(object: &Handle) -> Value {
    json!({"kind": object.within.reference(), "id": object.id})
}

fn texts(texts: &[&str]) -> Vec<Value> {
    texts.iter().map(|&text| text.into()).collect()
}

impl Condition {
    fn new(operator: &str, operand: Value) -> Self {
        let mut json = Object::new();
        json.insert(operator.to_owned(), operand);
        Self { json: json.into(), timeout: None }
    }

    fn probe(operator: &str, object: &Handle, field: &str, values: &[Value]) -> Self {
        let mut probe = target(object);
        probe["field"] = field.into();
        probe["values"] = values.into();
        Self::new(operator, probe)
    }

    /// The field has one of the values.
    pub fn field_in(object: &Handle, field: &str, values: &[Value]) -> Self {
        Self::probe("in", object, field, values)
    }

    /// The field has none of the values.
    pub fn field_not_in(object: &Handle, field: &str, values: &[Value]) -> Self {
        Self::probe("not_in", object, field, values)
    }

    /// The status is one of these.
    pub fn status_in(object: &Handle, statuses: &[&str]) -> Self {
        Self::field_in(object, object.within.kind.status_field, &texts(statuses))
    }

    /// The status is none of these.
    pub fn status_not_in(object: &Handle, statuses: &[&str]) -> Self {
        Self::field_not_in(object, object.within.kind.status_field, &texts(statuses))
    }

    /// The object is gone.
    pub fn gone(object: &Handle) -> Self {
        Self::new("gone", target(object))
    }

    /// Each of these holds.
    pub fn all(parts: Vec<Self>) -> Self {
        Self::new("all", parts.into_iter().map(|part| part.json).collect())
    }

    /// One of these holds.
    pub fn any(parts: Vec<Self>) -> Self {
        Self::new("any", parts.into_iter().map(|part| part.json).collect())
    }

    /// Gives up after this long with [`Timeout`](crate::ErrorKind::Timeout). Set it
    /// on the outermost condition. Without it, the stack's time-out applies.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Waits until it holds. Gives an object that maps each id to its last body,
    /// or to null if it is gone.
    pub fn wait(&self) -> Result<Value> {
        answer(host::wait(&self.json.to_string(), self.timeout.map(context::milliseconds)))
    }
}
