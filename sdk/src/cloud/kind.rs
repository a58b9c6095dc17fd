//! Kinds of cloud object: how a service lays them out, and how to make and find them.

use serde_json::Value;

use super::{Handle, Method, Path, Request, marker};
use crate::bindings::host::cloud as host;
use crate::json::answer;
use crate::writer::Writer;
use crate::{Error, Existing, Object, Property, Result, ValueExt, context};

/// A collection in a REST service: `POST path` makes an object, and `path/ID`
/// reads and deletes it.
///
/// Once a [capability](crate::Capability) has declared it, the host keeps such
/// objects in the resource's ledger, and can find, poll and sweep them.
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// const SERVER: Kind = Kind::new("server", "compute", "/servers")
///     .microversion("2.79")
///     .envelope("server")
///     .list_key("servers")
///     .list_path("/servers/detail")
///     .marker_query(&[("tags", "{marker}")])
///     .fault_field("/fault/message");
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Kind {
    pub(crate) name: &'static str,
    pub(crate) service: &'static str,
    pub(crate) path: &'static str,
    pub(crate) list_path: &'static str,
    microversion: &'static str,
    envelope: &'static str,
    list_key: &'static str,
    id_field: &'static str,
    name_field: &'static str,
    name_filter: &'static str,
    marker_query: &'static [(&'static str, &'static str)],
    belongs_to: &'static [&'static str],
    source_field: &'static str,
    pub(super) status_field: &'static str,
    pub(super) fault_field: &'static str,
    pub(super) delete_failures: &'static [&'static str],
    pub(super) deleted_at_once: bool,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub const fn $field(mut self, $field: $type) -> Self {
            self.$field = $field;
            self
        }
    )*};
}

/// Describing a kind.
impl Kind {
    /// A kind with a name of your choice, at a path of a catalog type or a named endpoint.
    pub const fn new(name: &'static str, service: &'static str, path: &'static str) -> Self {
        Self {
            name,
            service,
            path,
            list_path: "",
            microversion: "",
            envelope: "",
            list_key: "",
            id_field: "",
            name_field: "",
            name_filter: "",
            marker_query: &[],
            belongs_to: &[],
            source_field: "",
            status_field: "/status",
            fault_field: "",
            delete_failures: &[],
            deleted_at_once: false,
        }
    }

    setters! {
        /// The microversion for its requests.
        microversion: &'static str;
        /// The key that wraps one object in a body: `server`.
        envelope: &'static str;
        /// The key that holds a page's array: `servers`.
        list_key: &'static str;
        /// Where whole objects are listed, if not at the kind's path.
        list_path: &'static str;
        /// The field that addresses an object, if not `id`.
        id_field: &'static str;
        /// The field that [`find`](Self::find) compares, if not `name`.
        name_field: &'static str;
        /// The query parameter that narrows a list to a name, if the service has
        /// one that takes the name literally.
        name_filter: &'static str;
        /// The query that narrows a list to a marker, for which `{marker}` stands.
        marker_query: &'static [(&'static str, &'static str)];
        /// Pointers to the fields that hold the id of what an object belongs to.
        /// They decide what `{related:KIND}` matches.
        belongs_to: &'static [&'static str];
        /// A pointer to the field that holds the id of what an object was filled from. It
        /// tells a user's copy, which has the marker too, from a twin.
        source_field: &'static str;
        /// The pointer to the field that waits look at, if not `/status`.
        status_field: &'static str;
        /// The pointer to the text that says why an object has failed.
        fault_field: &'static str;
        /// The statuses that mean that a delete has failed.
        delete_failures: &'static [&'static str];
    }

    /// An object is gone by the time its DELETE is answered, so nothing waits for that.
    pub const fn deleted_at_once(mut self) -> Self {
        self.deleted_at_once = true;
        self
    }

    /// Writes its declaration as an item of the capabilities.
    pub(crate) const fn write(&self, out: &mut Writer) {
        out.open("{");
        out.key("object").open("[");
        out.string(self.name);
        out.open("{");
        out.text("service", self.service);
        out.text("microversion", self.microversion);
        out.text("path", self.path);
        out.text("envelope", self.envelope);
        out.text("list_path", self.list_path);
        out.text("list_key", self.list_key);
        out.text("id_field", self.id_field);
        out.text("name_field", self.name_field);
        out.text("name_filter", self.name_filter);
        out.text("source_field", self.source_field);
        out.key("belongs_to").strings(self.belongs_to);
        out.key("marker_query").open("[");
        let mut query = self.marker_query;
        while let [(name, value), rest @ ..] = query {
            out.strings(&[name, value]);
            query = rest;
        }
        out.close("]}]}");
    }
}

/// Using a kind.
impl Kind {
    /// The name that it was given.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The object with this id. Nothing is sent yet.
    pub fn at(&self, id: &str) -> Handle {
        Handle { kind: *self, id: id.to_owned() }
    }

    /// The object whose id is the resource's physical id.
    pub fn physical(&self) -> Result<Handle> {
        Ok(self.at(&context::require_physical_id()?))
    }

    /// A request to the kind's path.
    pub fn request(&self, method: Method) -> Request {
        self.request_to(method, &self.path.into())
    }

    pub(super) fn request_to(&self, method: Method, path: &Path) -> Request {
        Request::to(self.service, method, path).microversion(self.microversion)
    }

    /// Makes an object, exactly once, and gives it with the body that came back.
    ///
    /// `fields` is given a marker, and must put it in the object's tags,
    /// metadata, description or name. If the answer is lost, the object is found
    /// by that marker. `key` tells apart the objects that one resource makes:
    /// never use one again while an object made with it exists.
    ///
    /// ```no_run
    /// # use cresset_sdk::prelude::*;
    /// # const VOLUME: Kind = Kind::new("volume", "block-storage", "/volumes");
    /// let (volume, _) = VOLUME.create("volume", |marker| json!({"size": 1, "name": marker}))?;
    /// context::set_physical_id(volume.id())?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn create(&self, key: &str, fields: impl FnOnce(&str) -> Value) -> Result<(Handle, Value)> {
        let marker = marker(key);
        self.create_with(&marker, &self.request(Method::Post).json(&self.wrap(fields(&marker))))
    }

    /// Like [`create`](Self::create), for a request of your own that carries the [`marker`].
    pub fn create_with(&self, marker: &str, request: &Request) -> Result<(Handle, Value)> {
        // The host deletes a twin. But on a cloud that is slow every time, more would only pile up.
        let answer = request.until_answered(1, &mut || {
            let Some(object) = self.find_marked(marker)? else { return Ok(None) };
            Ok(Some(self.wrap(object.read()?)))
        })?;
        let body = self.open(answer);
        Ok((self.of(&body)?, body))
    }

    /// The object that a body describes.
    pub fn of(&self, body: &Value) -> Result<Handle> {
        let field = if self.id_field.is_empty() { "id" } else { self.id_field };
        match body.read::<String>(field) {
            Ok(id) => Ok(self.at(&id)),
            Err(_) => Err(Error::failed(format!("{} sent no {} {field}", self.service, self.name))),
        }
    }

    /// The object that carries one of this resource's markers. It enters the ledger.
    pub fn find_marked(&self, marker: &str) -> Result<Option<Handle>> {
        Ok(host::find_marked(self.name, marker)?.map(|id| self.at(&id)))
    }

    /// The id of the one object that has this id or name.
    pub fn find(&self, name_or_id: &str) -> Result<String> {
        Ok(host::find(self.name, name_or_id)?)
    }

    /// Every object that the service lists for the query, from all pages.
    pub fn list(&self, query: &[(&str, &str)]) -> Result<Vec<Value>> {
        let query: Vec<_> = query.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        Property::from_value(&answer(host::list_all(self.name, &query))?)
    }

    /// The objects of this kind in the resource's ledger, oldest first.
    pub fn owned(&self) -> Vec<Handle> {
        let owned = context::ledger().into_iter().filter(|owned| owned.kind == self.name);
        owned.map(|owned| self.at(&owned.id)).collect()
    }

    /// [Deletes](Handle::delete) each object of this kind that the resource owns, newest first.
    pub fn delete_owned(&self) -> Result<()> {
        self.owned().iter().rev().try_for_each(Handle::delete)
    }

    /// Makes an existing object the resource's own, or with `external_id` only
    /// its physical id, and gives it with its body. Needs `GET` on `/{ref}`.
    pub fn import(&self, existing: &Existing) -> Result<(Handle, Value)> {
        let body = self.at(&existing.id).read()?;
        let object = self.of(&body)?;
        if !existing.external {
            object.claim()?;
        }
        context::set_physical_id(object.id())?;
        Ok((object, body))
    }

    /// Puts an object's fields in the kind's envelope.
    pub fn wrap(&self, fields: Value) -> Value {
        if self.envelope.is_empty() {
            return fields;
        }
        let mut body = Object::new();
        body.insert(self.envelope.to_owned(), fields);
        body.into()
    }

    /// Takes an object's fields out of the kind's envelope.
    pub fn open(&self, mut body: Value) -> Value {
        if self.envelope.is_empty() {
            return body;
        }
        body.get_mut(self.envelope).map(Value::take).unwrap_or_default()
    }
}
