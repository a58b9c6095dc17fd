//! The `cloud` import apart from `send`: finding, listing, waiting and locking.

use std::borrow::Cow;

use cresset_contract::{Call, Condition, Fault, Method, ObjectKind};
use serde_json::Value;

use super::effect::{Effect, Handled, Refusal, refuse};
use crate::error::Work;
use crate::task::run::Run;
use crate::task::wait::Waiter;
use crate::text::digest;

/// Bounds the polling that one call can cause.
const MOST_TARGETS: usize = 256;

/// Bounds how many look-ups a record remembers.
const MOST_FOUND: usize = 64;

impl Run<'_> {
    pub(in crate::task) fn kind(&self, name: &str) -> Result<Cow<'_, ObjectKind>, Fault> {
        self.plugin.manifest.capabilities.kind(name).ok_or_else(|| {
            let cause = format!("the manifest declares no object kind {name:?}");
            Fault::new(Fault::INVALID, cause + ", or one with another number of parents")
        })
    }

    pub(in crate::task) async fn list(
        &self,
        kind: &str,
        query: &[(String, String)],
    ) -> Result<Vec<Value>, Refusal> {
        let kind = self.kind(kind)?;
        self.permit(&kind.list_request(query))?;
        let session = self.session().await?;
        let listing = session.list(&kind, query);
        Ok(self.context.tree.unless_halted(listing).await??)
    }

    pub(super) async fn find(&self, name: &str, name_or_id: &str) -> Handled {
        let kind = &*self.kind(name)?;
        // Whatever a look-up by id could show, the list shows too.
        self.permit(&kind.list_request(&[]))?;
        let session = self.session().await?;
        let noun = name.split('/').next().unwrap_or(name);
        let ask = async { session.find(noun, kind, name_or_id).await.map(Value::from) };
        let finding =
            self.context.services.remember(self.key_for(&(kind, &kind.parents, name_or_id)), ask);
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
            self.permit(&self.kind(&target.kind)?.object_request(Method::Get, &target.id))?;
        }
        let kinds = &self.plugin.manifest.capabilities;
        let session = self.session().await?;
        let polling = session.wait(kinds, condition);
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
        let (session, key) = (self.session().await?, self.key_for(&("service", name)));
        Ok(Effect::answer(self.context.services.remember(key, session.service(name)).await))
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
