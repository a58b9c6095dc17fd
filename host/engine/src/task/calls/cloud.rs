//! The `cloud` import apart from `send`: finding, listing, waiting and locking.

use cresset_cloud::{list_request, object_request};
use cresset_contract::{Call, Condition, Fault, Method, ObjectKind, Owned};
use serde_json::Value;

use super::effect::{Effect, Handled, Refusal, refuse};
use crate::error::Work;
use crate::task::bindings::marker_in;
use crate::task::run::Run;
use crate::task::wait::Waiter;
use crate::text::{digest, strings};

/// Bounds the polling that one call can cause.
const MOST_TARGETS: usize = 256;

/// Bounds how many look-ups a record remembers.
const MOST_FOUND: usize = 64;

impl Run<'_> {
    pub(in crate::task) fn kind(&self, name: &str) -> Result<&ObjectKind, Fault> {
        self.plugin.manifest.capabilities.objects.get(name).ok_or_else(|| {
            Fault::new(Fault::INVALID, format!("the manifest declares no object kind {name:?}"))
        })
    }

    pub(super) async fn list(
        &self,
        kind: &str,
        query: &[(String, String)],
    ) -> Result<Vec<Value>, Refusal> {
        let kind = self.kind(kind)?;
        self.permit(&list_request(kind, query))?;
        let listing = self.context.services.session()?.list(kind, query);
        Ok(self.context.tree.unless_halted(listing).await??)
    }

    pub(super) async fn find(&self, name: &str, name_or_id: &str) -> Handled {
        let kind = self.kind(name)?;
        // Whatever a look-up by id could show, the list shows too.
        self.permit(&list_request(kind, &[]))?;
        let session = self.context.services.session()?;
        let ask = async { session.find(name, kind, name_or_id).await.map(Value::from) };
        let finding = self.context.services.remember(digest(&(kind, name_or_id)), ask);
        let id = self.context.tree.unless_halted(finding).await??;
        let found = (name_or_id.to_owned(), id.as_str().unwrap_or_default().to_owned());
        if found.0 == found.1 || !self.bound(|bound| bound.is_named(name_or_id)) {
            return Ok(Effect::value(id));
        }
        Ok(Effect::value(id).with(|record, _| {
            record.kept.found.retain(|known| *known != found);
            record.kept.found.push(found);
            record.kept.found.drain(..record.kept.found.len().saturating_sub(MOST_FOUND));
        }))
    }

    /// The id and the body of each object that carries a marker, apart from those given up, and from
    /// copies that were filled from something that no request in doubt named.
    pub(in crate::task) async fn marked(
        &self,
        name: &str,
        marker: &str,
    ) -> Result<Vec<(String, Value)>, Refusal> {
        let kind = self.kind(name)?;
        let fill =
            |(key, value): &(String, String)| (key.clone(), value.replace("{marker}", marker));
        let query: Vec<_> = kind.marker_query.iter().map(fill).collect();
        let objects = self.list(name, &query).await?;
        let record = self.incarnation.record();
        let carries_marker = |object: &Value| {
            let in_keys = object.to_string().contains(&format!("\"{marker}\":"));
            in_keys || strings([object]).any(|text| text.contains(marker))
        };
        let found = objects.into_iter().filter(carries_marker);
        let found = found.filter_map(|object| Some((kind.id_of(&object)?, object)));
        let is_a_copy = |id: &str, object: &Value| {
            let source = kind.source_field.as_ref().and_then(|it| object.pointer(it)?.as_str());
            let mut named = record.ledger.doubts.iter().flat_map(|doubt| &doubt.contents.sources);
            !record.ledger.has_id(id) && source.is_some_and(|it| !named.any(|id| *id == digest(it)))
        };
        Ok(found
            .filter(|(id, it)| !record.ledger.released.contains(id) && !is_a_copy(id, it))
            .collect())
    }

    pub(super) async fn find_marked(&self, kind: &str, marker: &str) -> Handled {
        if marker_in(&self.incarnation.id, marker).as_deref() != Some(marker) {
            return refuse(Fault::DENIED, format!("{marker:?} is no marker of this resource"));
        }
        let ids = Vec::from_iter(self.marked(kind, marker).await?.into_iter().map(|(id, _)| id));
        let record = self.incarnation.record();
        let is_new = |id: &&String| record.ledger.objects.iter().all(|owned| owned.id != **id);
        let new = ids.iter().find(is_new);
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

    pub(in crate::task) async fn wait_for(
        &self,
        condition: &Condition,
        until: Option<u64>,
        waiter: &mut Waiter<'_>,
    ) -> Handled {
        let targets = condition.targets();
        if targets.len() > MOST_TARGETS {
            return refuse(Fault::INVALID, format!("a wait may watch {MOST_TARGETS} objects"));
        }
        for target in &targets {
            self.permit(&object_request(self.kind(&target.kind)?, Method::Get, &target.id))?;
        }
        let kinds = &self.plugin.manifest.capabilities.objects;
        let polling = self.context.services.session()?.wait(kinds, condition);
        match self.wait(waiter, until, polling).await? {
            Some(bodies) => Ok(Effect::value(bodies?)),
            None => {
                let names: Vec<_> =
                    targets.iter().map(|it| format!("{} {}", it.kind, it.id)).collect();
                refuse(Fault::TIMEOUT, format!("timed out waiting for {}", names.join(", ")))
            }
        }
    }

    fn check_service(&self, name: &str) -> Result<(), Fault> {
        if self.plugin.rights.uses_service(name) {
            return Ok(());
        }
        let plugin = &self.plugin.plugin;
        Err(Fault::new(Fault::DENIED, format!("plugin {plugin} has no grant for service {name:?}")))
    }

    pub(super) async fn service(&self, name: &str) -> Handled {
        self.check_service(name)?;
        let ask = self.context.services.session()?.service(name);
        Ok(Effect::answer(self.context.services.remember(format!("service {name}"), ask).await))
    }

    fn lock_key(&self, service: &str, id: &str) -> String {
        digest(&(&self.context.stack.record().tenant, service, id))
    }

    pub(super) async fn lock(&self, service: &str, id: &str, waiter: &mut Waiter<'_>) -> Handled {
        self.check_service(service)?;
        self.locks.lock().entry(self.lock_key(service, id)).or_default();
        self.retake_locks(waiter).await?;
        Ok(Effect::done())
    }

    /// Follows the plugin's locking, whether it is replayed or new.
    pub(in crate::task) fn note_locks(&self, call: &Call) {
        match call {
            Call::Lock { service, id } => {
                self.locks.lock().entry(self.lock_key(service, id)).or_default();
            }
            Call::Unlock { service, id } => {
                self.locks.lock().remove(&self.lock_key(service, id));
            }
            _ => {}
        }
    }

    /// Takes each lock that the plugin believes it has.
    pub(super) async fn retake_locks(&self, waiter: &mut Waiter<'_>) -> Work {
        loop {
            let missing = {
                let locks = self.locks.lock();
                locks.iter().filter(|(_, held)| held.is_none()).map(|(key, _)| key).min().cloned()
            };
            let Some(key) = missing else { return Ok(()) };
            let host = self.context.host();
            let taking = host.capacity.objects.lock_everywhere(&host.store, &key);
            let held = self.wait(waiter, None, taking).await?.transpose()?;
            self.locks.lock().insert(key, held);
        }
    }
}
