//! The requests that make an object of a declared kind.

use std::borrow::Cow;

use cresset_contract::{Fault, MadeBy, Method, Object, ObjectKind, Owned, Request, Response, Verb};
use serde_json::Value;

use super::effect::{Refusal, refuse};
use crate::locks::HeldEverywhere;
use crate::task::run::Run;
use crate::task::wait::Waiter;
use crate::text::digest;

/// What a request sets out to make.
pub(super) struct Creation<'a> {
    /// The kind's name, with the ids of the parents.
    pub name: String,
    pub kind: Cow<'a, ObjectKind>,
    /// The natural key that it gives the object.
    pub key: Option<String>,
    /// The parts of an id of several fields that it gives, which an answer need not repeat.
    given: Object,
}

impl Creation<'_> {
    /// The object that a success has made.
    pub fn made(&self, response: &Response) -> Option<Owned> {
        let body = response.json().unwrap_or_default();
        let mut fields = self.given.clone();
        fields.extend(
            self.kind.unwrap(&body).and_then(Value::as_object).cloned().unwrap_or_default(),
        );
        let told = self.kind.id_of(&fields.into());
        let id = match self.key.clone().filter(|_| self.kind.is_keyed_by_id()) {
            // Only that id has been seen to be free.
            Some(key) => told.filter(|id| self.kind.is_same_key(id, &key)).unwrap_or(key),
            None => told?,
        };
        Some(Owned { kind: self.name.clone(), id })
    }
}

impl Run<'_> {
    /// What a request would make, if it is a kind's create.
    pub(super) fn creation(&self, request: &Request) -> Result<Option<Creation<'_>>, Fault> {
        let found = self.plugin.manifest.capabilities.recognise(request);
        let Some(found) = found.filter(|it| matches!(it.verb, Verb::Create | Verb::Update)) else {
            return Ok(None);
        };
        let kind = self.kind(&found.kind)?;
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let key = match found.id {
            Some(id) => {
                let makes = request.method == Method::Put && kind.made_by == MadeBy::PutAtId;
                if !makes || self.bound(|bound| bound.holds(&found.kind, &id)) {
                    return Ok(None);
                }
                Some(id)
            }
            None if kind.is_keyed() => {
                let key = kind.unwrap(&body).and_then(|fields| kind.key_of(fields));
                let lacking = || format!("a create must give {}", kind.natural_key.join(" and "));
                Some(key.ok_or_else(|| Fault::new(Fault::INVALID, lacking()))?)
            }
            None => None,
        };
        // The last part must come from the service, or a plugin could name any object as its own.
        let (fields, parts) =
            (kind.unwrap(&body).unwrap_or(&body), kind.id_fields.iter().rev().skip(1));
        let given =
            parts.filter_map(|name| Some((name.clone(), fields.get(name)?.clone()))).collect();
        Ok(Some(Creation { name: found.kind, kind, key, given }))
    }

    /// Refuses to make what has a natural key that is taken: a lost answer would otherwise pass a
    /// stranger's object off as the resource's, and a PUT would overwrite it. The lock must be held
    /// until the request's doubt is stored. If the key repeats, it gives the digests of the ids of
    /// those that have it instead.
    pub(super) async fn check_free(
        &self,
        creation: Option<&Creation<'_>>,
        waiter: &mut Waiter<'_>,
    ) -> Result<(Option<HeldEverywhere>, Vec<String>), Refusal> {
        let Some(Creation { name, kind, key: Some(key), .. }) = creation else {
            return Ok((None, Vec::new()));
        };
        let noun = name.split('/').next().unwrap_or(name);
        let (alone, mut outage) = (self.alone_with(key, waiter).await?, None);
        if kind.is_keyed_by_id()
            && let Some(rival) = self.rival(kind, key).await?
        {
            return refuse(
                Fault::EXISTS,
                format!("the {noun} {key} is taken: {}", self.owned_by(&rival)),
            );
        }
        loop {
            match self.with_key(kind, key).await {
                Err(refusal) if self.outlast_refusal(&refusal, &mut outage, waiter).await? => {}
                Ok(found) if !found.is_empty() && !kind.key_repeats => {
                    return refuse(Fault::EXISTS, format!("the {noun} {key} exists already"));
                }
                found => return Ok((alone, found?.iter().map(|(id, _)| digest(id)).collect())),
            }
        }
    }
}
