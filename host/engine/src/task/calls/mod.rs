//! Answers a plugin's calls: one file for each imported interface.

mod cloud;
mod configs;
mod context;
mod creation;
pub(super) mod effect;
mod leaving;
mod metadata;
mod peers;
pub(super) mod position;
mod send;
mod signals;
mod stacks;
mod template;
mod traces;

use std::sync::atomic::Ordering::Relaxed;

use cresset_contract::{Answer, Call, Fault};
use serde_json::Value;

use self::effect::{Effect, Handled, Refusal, to_json};
use self::position::Position;
use super::markers;
use super::outage::is_outage;
use super::run::Run;
use super::wait::Waiter;
use crate::error::Work;
use crate::text::now;

/// How the name of a fact starts. The key of a claim follows.
const IS_SHARED: &str = "is-shared:";

impl Run<'_> {
    /// Answers a call that the journal has no answer to.
    pub(super) async fn perform(
        &self,
        call: &Call,
        position: &Position<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Work<Effect> {
        if self.plugin.is_revoked() {
            return Err(self.revoked());
        }
        self.retake_locks(waiter).await?;
        let routed = if let Call::Send(request) = call { Some(self.route(request)) } else { None };
        let routed = routed.map(Call::Send);
        let call = routed.as_ref().unwrap_or(call);
        let handled = match self.admit(call) {
            Ok(()) => self.dispatch_through_outages(call, position, waiter).await,
            Err(fault) => Err(fault.into()),
        };
        let is_request = matches!(
            call,
            Call::Send(_) | Call::Find { .. } | Call::ListAll { .. } | Call::Wait { .. }
        );
        let effect = match handled {
            Ok(effect) => effect,
            Err(Refusal::Fault(fault)) => {
                if fault.is(Fault::DENIED) && !is_request {
                    self.audit_call("host", &name_of(call), "", Fault::DENIED);
                }
                Effect::answer(Err(fault))
            }
            Err(Refusal::Stop(stop)) => return Err(stop),
        };
        if is_request {
            self.is_cut_off.store(is_cut_off(call, &effect.answer), Relaxed);
        }
        Ok(effect)
    }

    fn admit(&self, call: &Call) -> Result<(), Fault> {
        if let Some(import) = call.needs().filter(|import| !self.plugin.rights.allows(*import)) {
            let (plugin, import) = (&self.plugin.plugin, to_json(import));
            let cause = format!("plugin {plugin} is denied the import {import}: it has no grant");
            return Err(Fault::new(Fault::DENIED, cause));
        }
        let is_open = is_open_to_queries(call) || (self.is_rehearsal && stays_in_record(call));
        if self.running.is_none() && !is_open {
            self.has_tried_to_change.store(true, Relaxed);
            return Err(Fault::new(Fault::DENIED, "a query may read, but change nothing"));
        }
        Ok(())
    }

    /// A read is simply asked again. `send` has its own care for a request that changes the cloud.
    async fn dispatch_through_outages(
        &self,
        call: &Call,
        position: &Position<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Handled {
        let mut since = None;
        loop {
            let handled = self.dispatch(call, position, waiter).await;
            let answer = match &handled {
                Ok(effect) => effect.answer.as_ref(),
                Err(Refusal::Fault(fault)) => Err(fault),
                Err(Refusal::Stop(_)) => return handled,
            };
            let cause = match call {
                Call::Send(request) if !request.method.mutates() => {
                    is_outage(&request.service, answer.map(status_of))
                }
                Call::Find { .. }
                | Call::FindMarked { .. }
                | Call::ListAll { .. }
                | Call::Service { .. } => answer.err().and_then(|fault| is_outage("", Err(fault))),
                _ => None,
            };
            match cause {
                Some(cause) if self.outlast(&cause, &mut since, waiter).await? => {}
                _ => return handled,
            }
        }
    }

    async fn dispatch(
        &self,
        call: &Call,
        position: &Position<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Handled {
        match call {
            Call::Send(request) => self.send(request, position, waiter).await,
            Call::Settle => Ok(self.settle()),
            Call::Marker { key } => Ok(Effect::value(markers::marker(&self.incarnation.id, key))),
            Call::FindMarked { kind, marker } => self.find_marked(kind, marker).await,
            Call::Find { kind, name_or_id } => self.find(kind, name_or_id).await,
            Call::ListAll { kind, query } => Ok(Effect::value(self.list(kind, query).await?)),
            Call::Wait { condition, timeout_ms } => {
                let until = timeout_ms.map(|timeout| self.begin(position).saturating_add(timeout));
                self.wait_for(condition, until, waiter).await
            }
            Call::Service { name } => self.service(name).await,
            Call::Lock { service, id } => self.lock(service, id, waiter).await,
            Call::Unlock { .. } => Ok(Effect::done()),

            Call::Fact { name } if name == template::INHERITANCE => self.inheritance().await,
            Call::Fact { name } if name == template::SIBLINGS => self.siblings().await,
            Call::Fact { name } if let Some(key) = name.strip_prefix(IS_SHARED) => {
                let (context, asker) = (&self.context, &self.incarnation.id);
                Ok(Effect::value(
                    context.host().ports.watcher.is_shared(context, asker, key).await?,
                ))
            }
            Call::Fact { name } => {
                match (name.strip_prefix(leaving::FACT), name.strip_prefix(metadata::FACT)) {
                    (Some(id), _) => self.is_leaving(id).await,
                    (_, Some(key)) => self.metadata_at(key).await,
                    _ => Ok(Effect::value(self.fact(name))),
                }
            }
            Call::SetPhysicalId(id) => Self::set_physical_id(id.clone()),
            Call::Ledger => Ok(Effect::value(to_json(&self.incarnation.record().ledger.objects))),
            Call::Release(object) => Ok(Self::release(object.clone())),
            Call::Claim(object) => self.claim(object.clone(), waiter).await,
            Call::Watch { ids } => self.watch(ids).await,
            Call::GetData { key } => {
                Ok(Effect::value(self.incarnation.record().kept.data.get(key).cloned()))
            }
            Call::SetData { key, value } => self.set_data(key.clone(), value.clone()),
            Call::Conceal(secret) => self.conceal(secret.clone()),
            Call::Metadata => self.metadata().await,
            Call::SetMetadata(layer) => self.set_metadata(layer),
            Call::PutMetadata { key, value, is_urgent } => {
                self.put_metadata(key, value, *is_urgent).await
            }
            Call::Now => Ok(Effect::value(now())),
            Call::Seed => Ok(Effect::value(crate::text::random_hex::<32>()?)),
            Call::Sleep { milliseconds } => {
                let until = self.begin(position).saturating_add(*milliseconds);
                self.wait(waiter, Some(until), std::future::pending::<()>()).await?;
                Ok(Effect::done())
            }
            Call::Log { level, message } => Ok(self.log(level, message)),
            Call::Progress(message) => Ok(self.progress(message)),

            Call::ApplyChild(child) => self.apply_child(child, position, waiter).await,
            Call::OutdatedMembers(child) => self.outdated_members(child).await,
            Call::ReadChild => self.read_child().await,
            Call::ChildOutput { name } => self.child_output(name).await,
            Call::ChildAttributes { members, path } => self.child_attributes(members, path).await,
            Call::File { name } => self.file(name).await,
            Call::DeleteChild => self.delete_child(position, waiter).await,

            Call::ReadPeer { peer } => self.read_peer(&*self.peer(peer)?).await,
            Call::OutlinePeer { peer } => {
                Ok(Effect::value(peers::outline(&self.peer(peer)?.record())))
            }
            Call::WaitPeer { peer, revision, deadline } => {
                self.wait_peer(peer, |it| it.revision != *revision, *deadline, waiter).await
            }
            Call::WaitPeerMetadata { peer, seen, more, deadline } => {
                self.wait_peer(peer, |it| it.kept.entries.has_news(*seen, *more), *deadline, waiter)
                    .await
            }
            Call::SignalPeer { peer, body } => self.signal_peer(peer, body.clone()),

            Call::Issue => self.issue().await,
            Call::Receive { deadline } => self.receive(*deadline, waiter).await,

            Call::CreateConfig(config) => self.create_config(config, position).await,
            Call::GetConfig { id } => self.get_config(id).await,
            Call::DeleteConfig { id } => self.delete_software(id, position).await,
            Call::CreateDeployment(deployment) => {
                self.create_deployment(deployment, position).await
            }
            Call::GetDeployment { id } => self.get_deployment(id).await,
            Call::UpdateDeployment { id, changes } => {
                self.update_deployment(id, changes, position).await
            }
            Call::AcceptDeployments { notify } => self.accept_deployments(*notify),
        }
    }
}

fn status_of(response: &Value) -> u16 {
    response["status"].as_u64().and_then(|status| status.try_into().ok()).unwrap_or_default()
}

fn is_cut_off(call: &Call, answer: &Answer) -> bool {
    match (call, answer) {
        (Call::Send(_), Ok(response)) => matches!(status_of(response), 401 | 429 | 500..),
        (_, Ok(_)) => false,
        (_, Err(fault)) => !fault.is(Fault::NOT_FOUND) && !fault.is(Fault::TIMEOUT),
    }
}

fn name_of(call: &Call) -> String {
    match to_json(call) {
        Value::Object(tagged) => {
            tagged.into_iter().next().map(|(name, _)| name).unwrap_or_default()
        }
        name => name.as_str().unwrap_or_default().to_owned(),
    }
}

fn is_open_to_queries(call: &Call) -> bool {
    matches!(
        call,
        Call::Send(_)
            | Call::Marker { .. }
            | Call::Find { .. }
            | Call::ListAll { .. }
            | Call::Service { .. }
            | Call::Fact { .. }
            | Call::Ledger
            | Call::Watch { .. }
            | Call::GetData { .. }
            | Call::Conceal(_)
            | Call::Metadata
            | Call::Now
            | Call::Seed
            | Call::Sleep { .. }
            | Call::Log { .. }
            | Call::Progress(_)
            | Call::OutdatedMembers(_)
            | Call::ReadChild
            | Call::ChildOutput { .. }
            | Call::ChildAttributes { .. }
            | Call::File { .. }
            | Call::ReadPeer { .. }
            | Call::OutlinePeer { .. }
            | Call::Issue
            | Call::GetConfig { .. }
            | Call::GetDeployment { .. }
    )
}

/// Whether a call changes nothing but the resource's own record, which a rehearsal throws away.
fn stays_in_record(call: &Call) -> bool {
    matches!(
        call,
        Call::SetPhysicalId(_)
            | Call::Claim(_)
            | Call::Release(_)
            | Call::SetData { .. }
            | Call::SetMetadata(_)
            | Call::AcceptDeployments { .. }
    )
}
