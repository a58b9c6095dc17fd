//! Answers a plugin's calls: one file for each imported interface.

mod cloud;
mod configs;
mod context;
mod peers;
mod send;
mod signals;
mod stacks;

use cresset_contract::{Answer, Call, Fault};
use cresset_store::Batch;
use serde_json::Value;

use super::journal::Entry;
use super::run::Run;
use super::wait::Waiter;
use crate::error::{Stop, Work};
use crate::records::{ResourceRecord, Running};
use crate::text::now;

type Change = Box<dyn FnOnce(&mut ResourceRecord, &mut Batch) + Send>;

/// An answer, and the local write that commits together with its journal entry.
pub(super) struct Effect {
    pub answer: Answer,
    pub change: Option<Change>,
    /// Something outside the record has happened, so it is stored at once.
    pub is_urgent: bool,
}

impl Effect {
    fn answer(answer: Answer) -> Self {
        Self { answer, change: None, is_urgent: false }
    }

    fn value(value: impl Into<Value>) -> Self {
        Self::answer(Ok(value.into()))
    }

    fn done() -> Self {
        Self::value(Value::Null)
    }

    fn with(
        mut self,
        change: impl FnOnce(&mut ResourceRecord, &mut Batch) + Send + 'static,
    ) -> Self {
        self.change = Some(Box::new(change));
        self
    }

    fn urgent(mut self) -> Self {
        self.is_urgent = true;
        self
    }
}

/// Why a call has no ordinary answer.
pub(super) enum Refusal {
    /// The plugin is told, and may go on.
    Fault(Fault),
    /// The invocation ends.
    Stop(Stop),
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<crate::Error> for Refusal {
    fn from(error: crate::Error) -> Self {
        let code = match error {
            crate::Error::NotFound { .. } => Fault::NOT_FOUND,
            _ => Fault::INVALID,
        };
        match Stop::from(error) {
            Stop::Failed(failure) => Fault::new(code, failure.message).into(),
            stop => stop.into(),
        }
    }
}

type Handled = Result<Effect, Refusal>;

fn refuse<T>(code: &str, message: impl Into<String>) -> Result<T, Refusal> {
    Err(Fault::new(code, message).into())
}

fn to_json(value: impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// A call's place in the journal.
pub(super) struct Turn<'a> {
    pub number: usize,
    pub digest: &'a str,
    /// When an earlier host began it.
    pub begun: Option<u64>,
}

impl Run<'_> {
    /// Answers a call that the journal has no answer to.
    pub(super) async fn perform(
        &self,
        call: &Call,
        turn: &Turn<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Work<Effect> {
        if self.plugin.is_revoked() {
            return Err(self.revoked());
        }
        self.retake_locks(waiter).await?;
        let handled = match self.admit(call) {
            Ok(()) => self.dispatch(call, turn, waiter).await,
            Err(fault) => Err(fault.into()),
        };
        match handled {
            Ok(effect) => Ok(effect),
            Err(Refusal::Fault(fault)) => {
                let is_request = matches!(
                    call,
                    Call::Send(_) | Call::Find { .. } | Call::ListAll { .. } | Call::Wait { .. }
                );
                if fault.is(Fault::DENIED) && !is_request {
                    self.audit_call("host", &name_of(call), "", Fault::DENIED);
                }
                Ok(Effect::answer(Err(fault)))
            }
            Err(Refusal::Stop(stop)) => Err(stop),
        }
    }

    fn admit(&self, call: &Call) -> Result<(), Fault> {
        if let Some(import) = call.needs().filter(|import| !self.plugin.rights.allows(*import)) {
            let (plugin, import) = (&self.plugin.plugin, to_json(import));
            let cause = format!("plugin {plugin} is denied the import {import}: it has no grant");
            return Err(Fault::new(Fault::DENIED, cause));
        }
        if self.running.is_none() && !is_open_to_queries(call) {
            return Err(Fault::new(Fault::DENIED, "a query may read, but change nothing"));
        }
        Ok(())
    }

    async fn dispatch(&self, call: &Call, turn: &Turn<'_>, waiter: &mut Waiter<'_>) -> Handled {
        match call {
            Call::Send(request) => self.send(request, turn, waiter).await,
            Call::Settle => Ok(Self::settle()),
            Call::Marker { key } => Ok(Effect::value(super::bindings::marker(&self.cell.id, key))),
            Call::FindMarked { kind, marker } => self.find_marked(kind, marker).await,
            Call::Find { kind, name_or_id } => self.find(kind, name_or_id).await,
            Call::ListAll { kind, query } => Ok(Effect::value(self.list(kind, query).await?)),
            Call::Wait { condition, timeout_ms } => {
                let until = timeout_ms.map(|timeout| self.begin(turn).saturating_add(timeout));
                self.wait_for(condition, until, waiter).await
            }
            Call::Service { name } => self.service(name).await,
            Call::Lock { service, id } => self.lock(service, id, waiter).await,
            Call::Unlock { .. } => Ok(Effect::done()),

            Call::Fact { name } => Ok(Effect::value(self.fact(name))),
            Call::SetPhysicalId(id) => Self::set_physical_id(id.clone()),
            Call::Ledger => Ok(Effect::value(to_json(&self.cell.record().ledger))),
            Call::Release(object) => Ok(Self::release(object.clone())),
            Call::Claim(object) => self.claim(object.clone()),
            Call::GetData { key } => Ok(Effect::value(self.cell.record().data.get(key).cloned())),
            Call::SetData { key, value } => self.set_data(key.clone(), value.clone()),
            Call::Conceal(secret) => self.conceal(secret.clone()),
            Call::Metadata => self.metadata().await,
            Call::SetMetadata(layer) => self.set_metadata(layer),
            Call::Now => Ok(Effect::value(now())),
            Call::Seed => Ok(Effect::value(crate::text::random_hex::<32>()?)),
            Call::Sleep { milliseconds } => {
                let until = self.begin(turn).saturating_add(*milliseconds);
                self.wait(waiter, Some(until), std::future::pending::<()>()).await?;
                Ok(Effect::done())
            }
            Call::Log { level, message } => Ok(self.log(level, message)),
            Call::Progress(message) => Ok(self.progress(message)),

            Call::ApplyChild(child) => self.apply_child(child, turn, waiter).await,
            Call::OutdatedMembers(_) => refuse(Fault::UNAVAILABLE, "members cannot be compared"),
            Call::ReadChild => self.read_child().await,
            Call::ChildOutput { name } => self.child_output(name).await,
            Call::ChildAttributes { members, path } => self.child_attributes(members, path).await,
            Call::File { name } => self.file(name).await,
            Call::DeleteChild => self.delete_child(turn, waiter).await,

            Call::ReadPeer { peer } => self.read_peer(&*self.peer(peer)?).await,
            Call::WaitPeer { peer, revision, deadline } => {
                self.wait_peer(peer, *revision, *deadline, waiter).await
            }
            Call::SignalPeer { peer, body } => self.signal_peer(peer, body.clone()),

            Call::Issue => self.issue().await,
            Call::Receive { deadline } => self.receive(*deadline, waiter).await,

            Call::CreateConfig(config) => self.create_config(config, turn).await,
            Call::GetConfig { id } => self.get_config(id).await,
            Call::DeleteConfig { id } => self.delete_software(id, turn).await,
            Call::CreateDeployment(deployment) => self.create_deployment(deployment, turn).await,
            Call::GetDeployment { id } => self.get_deployment(id).await,
            Call::UpdateDeployment { id, changes } => {
                self.update_deployment(id, changes, turn).await
            }
            Call::AcceptDeployments { notify } => self.accept_deployments(*notify),
        }
    }

    /// Journals that a call has begun, unless an earlier host did, and gives the time.
    fn begin(&self, turn: &Turn<'_>) -> u64 {
        self.begin_with(turn, |_| {})
    }

    fn begin_with(&self, turn: &Turn<'_>, change: impl FnOnce(&mut ResourceRecord)) -> u64 {
        let at = turn.begun.unwrap_or_else(now);
        if turn.begun.is_none() && self.running.is_some() {
            self.context.tree.write(|write| {
                self.cell.amend(|record, unwritten| {
                    change(record);
                    unwritten.push(Entry::Begun { call: turn.digest.to_owned(), at });
                });
                self.context.save(self.cell, &mut write.batch);
            });
        }
        at
    }

    /// The task, in a call that only an action can make.
    fn task(&self) -> Result<&Running, Fault> {
        self.running.ok_or_else(|| Fault::new(Fault::DENIED, "only an action may do that"))
    }

    /// An id for what a call makes, which is the same when the call is repeated.
    fn id_for(&self, turn: &Turn<'_>) -> Result<String, Fault> {
        let digest = crate::text::digest(&(&self.task()?.id, turn.number));
        let bytes = u128::from_str_radix(&digest, 16).unwrap_or_default().to_be_bytes();
        Ok(uuid::Builder::from_random_bytes(bytes).into_uuid().to_string())
    }

    /// Waits as [`Waiter::until`] does, unless the plugin is revoked first.
    pub(super) async fn wait<T>(
        &self,
        waiter: &mut Waiter<'_>,
        until: Option<u64>,
        event: impl Future<Output = T>,
    ) -> Work<Option<T>> {
        let unless_revoked = async {
            tokio::select! {
                biased;
                value = event => Ok(value),
                () = self.plugin.revoked() => Err(self.revoked()),
            }
        };
        waiter.until(until, unless_revoked).await?.transpose()
    }

    fn revoked(&self) -> Stop {
        Stop::failed(format!("plugin {} has been revoked", self.plugin.plugin))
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
            | Call::GetData { .. }
            | Call::Conceal(_)
            | Call::Metadata
            | Call::Now
            | Call::Seed
            | Call::Sleep { .. }
            | Call::Log { .. }
            | Call::Progress(_)
            | Call::ReadChild
            | Call::ChildOutput { .. }
            | Call::ChildAttributes { .. }
            | Call::File { .. }
            | Call::ReadPeer { .. }
            | Call::Issue
            | Call::GetConfig { .. }
            | Call::GetDeployment { .. }
    )
}
