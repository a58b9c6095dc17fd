//! Finds what a request in doubt has made: by the marker that it carried, or by its natural key.

use cresset_contract::{Fault, Method, ObjectKind, Owned};
use serde_json::Value;

use super::effect::{Effect, Handled, Refusal, refuse};
use crate::task::markers::marker_in;
use crate::task::run::Run;
use crate::text::{digest, strings};

/// Ids and bodies.
type Found = Vec<(String, Value)>;

fn carries(object: &Value, marker: &str) -> bool {
    let in_keys = object.to_string().contains(&format!("\"{marker}\":"));
    in_keys || strings([object]).any(|text| text.contains(marker))
}

impl Run<'_> {
    /// The objects that a marker leads to, apart from those given up, those of other resources, and
    /// copies that were filled from something that no request in doubt named.
    pub(in crate::task) async fn marked(&self, name: &str, marker: &str) -> Result<Found, Refusal> {
        let (kind, record) = (&*self.kind(name)?, self.incarnation.record());
        let mut doubts = record.ledger.doubts.iter();
        let key =
            doubts.find(|it| it.marker.as_deref() == Some(marker) && it.contents.key.is_some());
        let mut found = match key.and_then(|doubt| doubt.contents.key.as_ref()) {
            Some(key) => self.with_key(kind, key).await?,
            None => self.bearers(name, kind, marker).await?,
        };
        if let Some(doubt) = key.filter(|_| kind.key_repeats) {
            found.retain(|(id, _)| !doubt.contents.earlier.contains(&digest(id)));
            // A create that is on its way may have made one of them, and is about to own it.
            self.await_others_with(doubt.contents.key.as_deref().unwrap_or_default()).await?;
        }
        let is_a_copy = |id: &str, object: &Value| {
            let source = kind.source_field.as_ref().and_then(|it| object.pointer(it)?.as_str());
            let mut named = record.ledger.doubts.iter().flat_map(|doubt| &doubt.contents.sources);
            !record.ledger.has_id(id) && source.is_some_and(|it| !named.any(|id| *id == digest(it)))
        };
        // An id that the plugin chooses can be made again.
        let is_given_up =
            |id: &String| record.ledger.released.contains(id) && !kind.is_keyed_by_id();
        found.retain(|(id, body)| !is_given_up(id) && !is_a_copy(id, body));
        let mut free = Vec::new();
        for (id, body) in found {
            // A marker is this resource's alone. A key is not.
            if key.is_none() || record.ledger.has_id(&id) || self.owner(kind, &id).await?.is_none()
            {
                free.push((id, body));
            }
        }
        if kind.key_repeats {
            // Nothing proves that a second one is a twin, so it is left alone.
            free.sort_by_key(|(id, _)| !record.ledger.has_id(id));
            free.truncate(1);
        }
        Ok(free)
    }

    pub(super) async fn with_key(&self, kind: &ObjectKind, key: &str) -> Result<Found, Refusal> {
        // The plugin learns nothing from a read of the id that it has chosen, but whether it is free.
        if !kind.is_keyed_by_id() {
            self.permit(&kind.list_request(&[]))?;
        }
        let session = self.session().await?;
        let looking = async {
            match kind.key_repeats {
                true => session.all_with_key(kind, key).await,
                false => session.with_key(kind, key).await.map(Vec::from_iter),
            }
        };
        Ok(self.context.tree.unless_halted(looking).await??)
    }

    async fn bearers(&self, name: &str, kind: &ObjectKind, marker: &str) -> Result<Found, Refusal> {
        let fill =
            |(key, value): &(String, String)| (key.clone(), value.replace("{marker}", marker));
        let query: Vec<_> = kind.marker_query.iter().map(fill).collect();
        let mut found = Vec::new();
        for object in self.list(name, &query).await?.into_iter().filter(|it| carries(it, marker)) {
            let Some(id) = kind.id_of(&object) else { continue };
            // An object of one collection must not vouch for an id in another.
            if kind.is_listed_elsewhere() {
                self.note_need(&kind.object_request(Method::Get, &id));
                let session = self.session().await?;
                let reading = session.get(kind, &id);
                let read = self.context.tree.unless_halted(reading).await??;
                found.extend(read.filter(|it| carries(it, marker)).map(|body| (id, body)));
            } else {
                found.push((id, object));
            }
        }
        Ok(found)
    }

    pub(super) async fn find_marked(&self, kind: &str, marker: &str) -> Handled {
        if marker_in(&self.incarnation.id, marker).as_deref() != Some(marker) {
            return refuse(Fault::DENIED, format!("{marker:?} is no marker of this resource"));
        }
        let record = self.incarnation.record();
        let mut doubts = record.ledger.doubts.iter();
        let keyed =
            doubts.rfind(|it| it.kind.as_deref() == Some(kind) && it.contents.key.is_some());
        let marker = match keyed.and_then(|doubt| doubt.marker.as_deref()) {
            Some(of_its_key) => of_its_key,
            None if self.kind(kind)?.is_keyed() => return Ok(Effect::done()),
            None => marker,
        };
        let ids = Vec::from_iter(self.marked(kind, marker).await?.into_iter().map(|(id, _)| id));
        let new = ids.iter().find(|id| !record.ledger.has_id(id));
        let (is_new, found) = (new.is_some(), new.or(ids.first()).cloned());
        let (kind, marker) = (kind.to_owned(), marker.to_owned());
        Ok(Effect::value(found.clone()).urgent().with(move |record, _| {
            if is_new {
                record.ledger.note_found(&marker);
            }
            record.ledger.watch_for(&kind, &marker);
            found.into_iter().for_each(|id| record.own(Owned { kind: kind.clone(), id }));
        }))
    }
}
