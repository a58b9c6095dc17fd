//! Making and finding the objects of a kind.

use serde_json::Value;

use super::{Handle, Kind, MadeBy, Method, Path, Request, marker};
use crate::bindings::host::cloud as host;
use crate::json::answer;
use crate::{Error, Existing, Object, Property, Result, ValueExt, context};

/// Private data: the ids of the parents of a resource's object.
const PARENTS: &str = "parents";

/// The objects of one kind that are in one parent. [`Handle::children`] gives it.
///
/// For a kind that has no parent, the [`Kind`] itself has these methods.
#[derive(Debug, Clone)]
pub struct Collection {
    pub(crate) kind: Kind,
    /// The segments of their ids, the outermost first.
    pub(crate) parents: Vec<String>,
}

impl Collection {
    /// What the host calls it.
    pub(super) fn reference(&self) -> String {
        self.parents.iter().fold(self.kind.name.to_owned(), |name, id| name + "/" + id)
    }

    /// The object that it is in.
    pub fn parent(&self) -> Option<Handle> {
        let kind = *self.kind.parent?;
        let (parents, id) =
            self.parents.split_at(self.parents.len().checked_sub(kind.id_length())?);
        Some(Self { kind, parents: parents.to_vec() }.at(&id.join("/")))
    }

    pub(super) fn path(&self) -> Path {
        let own = Path::from(self.kind.path);
        self.parent().map_or_else(|| own.clone(), |parent| parent.path().append(&own))
    }

    /// The object with this id. Nothing is sent yet.
    pub fn at(&self, id: &str) -> Handle {
        let end = id.trim_end_matches('/').rsplit('/').next().filter(|_| self.kind.id_is_url);
        Handle { within: self.clone(), id: end.unwrap_or(id).to_owned() }
    }

    /// A request to the collection's path.
    pub fn request(&self, method: Method) -> Request {
        self.kind.request_to(method, &self.path())
    }

    /// See [`Kind::create`].
    pub fn create(&self, key: &str, fields: impl FnOnce(&str) -> Value) -> Result<(Handle, Value)> {
        let marker = marker(key);
        self.create_with(&marker, &self.creation(fields(&marker))?)
    }

    /// The request that makes an object with these fields.
    pub(crate) fn creation(&self, fields: Value) -> Result<Request> {
        let request = match self.kind.made_by {
            MadeBy::Post => self.request(Method::Post),
            MadeBy::Put => self.request(Method::Put),
            MadeBy::PutAtId => self.of(&fields)?.request(Method::Put, ""),
        };
        Ok(request.json(&self.kind.wrap(fields)))
    }

    /// See [`Kind::create_with`].
    pub fn create_with(&self, marker: &str, request: &Request) -> Result<(Handle, Value)> {
        // The host deletes a twin. But on a cloud that is slow every time, more would only pile up.
        // A PUT at an id makes none: by landing late, it would undo what has been done since.
        // And by a key that repeats, no twin could be told from a stranger's object.
        let early = u32::from(self.kind.made_by != MadeBy::PutAtId && !self.kind.key_repeats);
        let answer = request.until_answered(early, &mut || {
            let Some(object) = self.find_marked(marker)? else { return Ok(None) };
            Ok(Some(self.kind.wrap(object.read()?)))
        })?;
        let body = self.kind.open(answer);
        // The answer to such a create need not show the object.
        match self.kind.is_keyed_by_id().then(|| self.kind.owned().pop()).flatten() {
            Some(object) if self.of(&body).is_err() => object.read().map(|body| (object, body)),
            Some(object) => Ok((object, body)),
            None => Ok((self.of(&body)?, body)),
        }
    }

    /// The object that a body describes.
    pub fn of(&self, body: &Value) -> Result<Handle> {
        let Kind { service, name, .. } = self.kind;
        let mut parts = Vec::new();
        for field in self.kind.id_names() {
            let missing = |_| Error::failed(format!("{service} sent no {name} {field}"));
            parts.push(body.read::<String>(field).map_err(missing)?);
        }
        if parts.len() > 1 && parts.iter().any(|part| part.contains('/')) {
            return Err(Error::invalid(format!("the id of a {name} cannot hold a slash")));
        }
        Ok(self.at(&parts.join("/")))
    }

    /// The object that carries one of this resource's markers. It enters the ledger.
    pub fn find_marked(&self, marker: &str) -> Result<Option<Handle>> {
        Ok(host::find_marked(&self.reference(), marker)?.map(|id| self.at(&id)))
    }

    /// The id of the one object that has this id or name.
    pub fn find(&self, name_or_id: &str) -> Result<String> {
        Ok(host::find(&self.reference(), name_or_id)?)
    }

    /// Every object that the service lists for the query, from all pages.
    pub fn list(&self, query: &[(&str, &str)]) -> Result<Vec<Value>> {
        let query: Vec<_> = query.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        Property::from_value(&answer(host::list_all(&self.reference(), &query))?)
    }

    /// See [`Kind::import`].
    pub fn import(&self, existing: &Existing) -> Result<(Handle, Value)> {
        let body = self.at(&existing.id).read()?;
        let object = self.of(&body)?;
        if !existing.external {
            object.claim()?;
        }
        object.make_physical()?;
        Ok((object, body))
    }
}

impl Handle {
    /// Makes its id the resource's physical id, so that [`Kind::physical`] gives it from now on.
    pub fn make_physical(&self) -> Result<()> {
        if !self.within.parents.is_empty() {
            context::set_data(PARENTS, self.within.parents.clone())?;
        }
        context::set_physical_id(&self.id)
    }
}

/// Using a kind. For one with a parent, begin with [`Handle::children`].
impl Kind {
    pub(crate) fn all(&self) -> Collection {
        Collection { kind: *self, parents: Vec::new() }
    }

    /// The object with this id. Nothing is sent yet.
    pub fn at(&self, id: &str) -> Handle {
        self.all().at(id)
    }

    /// The object whose id is the resource's physical id.
    pub fn physical(&self) -> Result<Handle> {
        let id = context::require_physical_id()?;
        let parents = if self.parent.is_some() { context::data(PARENTS)? } else { Vec::new() };
        Ok(Collection { kind: *self, parents }.at(&id))
    }

    /// A request to the kind's path.
    pub fn request(&self, method: Method) -> Request {
        self.all().request(method)
    }

    pub(super) fn request_to(&self, method: Method, path: &Path) -> Request {
        Request::to(self.service, method, path).microversion(self.microversion)
    }

    /// Makes an object, exactly once, and gives it with the body that came back.
    ///
    /// `fields` is given a marker, and must put it in the object's tags, metadata, description or
    /// name, unless the kind has a [natural key](Self::natural_key). If the answer is lost, the
    /// object is found by that marker. `key` tells apart the objects that one resource makes:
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
        self.all().create(key, fields)
    }

    /// Like [`create`](Self::create), for a request of your own that carries the [`marker`].
    pub fn create_with(&self, marker: &str, request: &Request) -> Result<(Handle, Value)> {
        self.all().create_with(marker, request)
    }

    /// The object that a body describes.
    pub fn of(&self, body: &Value) -> Result<Handle> {
        self.all().of(body)
    }

    /// The object that carries one of this resource's markers. It enters the ledger.
    pub fn find_marked(&self, marker: &str) -> Result<Option<Handle>> {
        self.all().find_marked(marker)
    }

    /// The id of the one object that has this id or name.
    pub fn find(&self, name_or_id: &str) -> Result<String> {
        self.all().find(name_or_id)
    }

    /// Every object that the service lists for the query, from all pages.
    pub fn list(&self, query: &[(&str, &str)]) -> Result<Vec<Value>> {
        self.all().list(query)
    }

    /// The objects of this kind in the resource's ledger, in any parent, oldest first.
    pub fn owned(&self) -> Vec<Handle> {
        let handle = |owned: context::Owned| {
            let mut names = owned.kind.split('/');
            let is_this_kind = names.next() == Some(self.name);
            let parents = names.map(str::to_owned).collect();
            is_this_kind.then(|| Collection { kind: *self, parents }.at(&owned.id))
        };
        context::ledger().into_iter().filter_map(handle).collect()
    }

    /// [Deletes](Handle::delete) each object of this kind that the resource owns, newest first.
    pub fn delete_owned(&self) -> Result<()> {
        self.owned().iter().rev().try_for_each(Handle::delete)
    }

    /// Makes an existing object the resource's own, or with `external_id` only
    /// its physical id, and gives it with its body. Needs `GET` on `/{ref}`.
    pub fn import(&self, existing: &Existing) -> Result<(Handle, Value)> {
        self.all().import(existing)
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
