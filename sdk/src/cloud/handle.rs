//! One cloud object.

use std::fmt;

use serde_json::{Value, json};

use super::response::shorten;
use super::{Collection, Condition, Kind, Lock, Method, Path, Request, Update, lock};
use crate::bindings::host::context as host;
use crate::{Error, ErrorKind, Object, Result, ResultExt, ValueExt};

/// One object of a [`Kind`], by its id. It shows as `volume ID`.
///
/// Bodies go in and come out without the kind's envelope.
#[derive(Debug, Clone)]
pub struct Handle {
    pub(crate) within: Collection,
    pub(super) id: String,
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.within.kind.name, self.id)
    }
}

impl Handle {
    /// The cloud's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// A request to the object's path, or with `below` such as `/metadata` to one under it.
    pub fn request(&self, method: Method, below: impl Into<Path>) -> Request {
        self.request_to(method, &below.into())
    }

    fn request_to(&self, method: Method, below: &Path) -> Request {
        self.within.kind.request_to(method, &self.path().append(below))
    }

    pub(super) fn path(&self) -> Path {
        self.within.path().join_id(&self.id, self.within.kind.id_length())
    }

    /// The objects in it of a kind that is its kind's [child](Kind::child).
    pub fn children(&self, kind: &Kind) -> Collection {
        let own = self.id.splitn(self.within.kind.id_length(), '/').map(str::to_owned);
        Collection {
            kind: *kind,
            parents: self.within.parents.iter().cloned().chain(own).collect(),
        }
    }

    /// A POST of `{key: arguments}` to the object's `/action`.
    pub fn action(&self, key: &str, arguments: Value) -> Request {
        let mut body = Object::new();
        body.insert(key.to_owned(), arguments);
        self.request(Method::Post, "/action").json(&body.into())
    }

    /// The object's body, or none if it is gone.
    pub fn get(&self) -> Result<Option<Value>> {
        if self.id.is_empty() {
            return Ok(None);
        }
        Ok(self.request(Method::Get, "").fetch()?.map(|body| self.within.kind.open(body)))
    }

    /// The body of an object that must exist.
    pub fn read(&self) -> Result<Value> {
        self.get()?.ok_or_else(|| self.missing())
    }

    fn missing(&self) -> Error {
        Error::not_found(format!("{self} does not exist"))
    }

    /// Sets some fields as the kind [is changed](Kind::changed_by), again if the answer is lost, and
    /// gives the body that came back.
    pub fn update(&self, fields: Value) -> Result<Value> {
        let kind = &self.within.kind;
        let request = match kind.changed_by {
            Update::Put | Update::PutAll => self.request(Method::Put, "").json(&kind.wrap(fields)),
            Update::Patch => self.request(Method::Patch, "").json(&kind.wrap(fields)),
            Update::JsonPatch(media_type) | Update::JsonReplace(media_type) => {
                let patch = self.request(Method::Patch, "").header("Content-Type", media_type);
                let is_added = matches!(kind.changed_by, Update::JsonPatch(_));
                patch.json(&operations(if is_added { "add" } else { "replace" }, &fields))
            }
        };
        Ok(kind.open(request.repeatable()?))
    }

    /// Deletes the object, waits until it is gone, and takes it out of the ledger.
    /// One that is already gone counts as deleted, and a 409 is retried for a while.
    pub fn delete(&self) -> Result<()> {
        self.delete_with(&self.request(Method::Delete, ""))
    }

    /// Like [`delete`](Self::delete), with a request of your own.
    pub fn delete_with(&self, request: &Request) -> Result<()> {
        let is_gone = match request.repeatable().unless(ErrorKind::NotFound) {
            Ok(answer) => answer.is_none() || self.within.kind.deleted_at_once,
            // Some services refuse to delete what they are deleting already.
            Err(error) if error.status().is_some() && self.is_leaving() => false,
            Err(error) => return Err(error),
        };
        if !is_gone {
            self.wait_gone()?;
        }
        self.release()
    }

    fn is_leaving(&self) -> bool {
        let deleting = |body: Value| self.status(&body).eq_ignore_ascii_case("deleting");
        self.get().is_ok_and(|body| body.is_none_or(deleting))
    }

    /// Takes the object out of the ledger: it is gone, or is meant to stay.
    pub fn release(&self) -> Result<()> {
        Ok(host::release(&self.within.reference(), &self.id)?)
    }

    /// Puts an object that the plugin did not make in the ledger. The host allows
    /// it for one that belongs to an owned object, and for one being adopted.
    pub fn claim(&self) -> Result<()> {
        Ok(host::claim(&self.within.reference(), &self.id)?)
    }

    /// Waits until no other action holds the object, and holds it.
    pub fn lock(&self) -> Result<Lock> {
        lock(self.within.kind.service, &self.id)
    }

    pub(crate) fn status<'a>(&self, body: &'a Value) -> &'a str {
        body.text(self.within.kind.status_field)
    }

    /// The error for an object in the wrong state, with the service's reason.
    pub fn failure(&self, body: &Value) -> Error {
        let status = shorten(self.status(body));
        Error::failed(match body.text(self.within.kind.fault_field) {
            "" => format!("{self} has the status {status}"),
            fault => format!("{self} has the status {status}: {}", shorten(fault)),
        })
    }

    /// Waits until the status is one of `ready`, and gives the body. It is an
    /// error if the object reaches one of `failed`, or vanishes.
    pub fn wait_until(&self, ready: &[&str], failed: &[&str]) -> Result<Value> {
        let condition = Condition::status_in(self, &[ready, failed].concat());
        self.expect(ready, self.wait(&condition)?)
    }

    /// Waits while the status is one of `busy`, and gives the body. It is an
    /// error if the status is then none of `ready`, or the object vanishes.
    pub fn wait_while(&self, busy: &[&str], ready: &[&str]) -> Result<Value> {
        self.expect(ready, self.wait(&Condition::status_not_in(self, busy))?)
    }

    fn expect(&self, ready: &[&str], body: Option<Value>) -> Result<Value> {
        let body = body.ok_or_else(|| self.missing())?;
        if ready.contains(&self.status(&body)) { Ok(body) } else { Err(self.failure(&body)) }
    }

    /// Waits until the object is gone. It is an error if it reaches one of the
    /// kind's [`delete_failures`](Kind::delete_failures).
    pub fn wait_gone(&self) -> Result<()> {
        let condition = match self.within.kind.delete_failures {
            [] => Condition::gone(self),
            failures => Condition::status_in(self, failures),
        };
        self.wait(&condition)?.map_or(Ok(()), |body| Err(self.failure(&body)))
    }

    /// Waits for a condition on this object, and gives its body unless it is gone.
    pub fn wait(&self, condition: &Condition) -> Result<Option<Value>> {
        Ok(condition.wait()?.get_mut(&self.id).map(Value::take).filter(|body| !body.is_null()))
    }
}

/// JSON Patch's `add` also replaces, and unlike its `remove` it can be repeated.
fn operations(op: &str, fields: &Value) -> Value {
    let operation = |(name, value): (&String, &Value)| {
        let path = format!("/{}", name.replace('~', "~0").replace('/', "~1"));
        json!({"op": op, "path": path, "value": value})
    };
    fields.as_object().into_iter().flatten().map(operation).collect()
}
