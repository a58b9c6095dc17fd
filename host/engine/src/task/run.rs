//! Runs one invocation of a plugin to its end, through as many instances as its
//! waits take, and answers its calls from the journal or anew.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cresset_cloud::object_request;
use cresset_contract::{Answer, Call, Fault, Invocation, Method, Request};
use cresset_sandbox::{ResourceType, Step};
use parking_lot::Mutex;
use serde_json::Value;

use super::bindings::{Bound, Learnt};
use super::calls::{Effect, Turn};
use super::journal::{Entry, Journal, Replay};
use super::wait::Waiter;
use crate::error::{Stop, Work};
use crate::records::{ResourceRecord, Running};
use crate::secrets::Secrets;
use crate::share::Held;
use crate::state::{Cell, Context};
use crate::text::{digest, now};
use crate::{Error, Interference, Observer};

/// How long a query may take. A user or an evaluation is waiting for it.
const QUERY_TIMEOUT_MS: u64 = 120_000;

/// One invocation, with what must outlive its instances.
pub(super) struct Run<'a> {
    pub context: &'a Context,
    pub cell: &'a Cell,
    pub plugin: &'a ResourceType,
    pub invocation: &'a Invocation,
    /// None in a query.
    pub running: Option<&'a Running>,
    learnt: Mutex<Learnt>,
    /// The locks that the plugin has taken. After a crash they are replayed
    /// first, and taken for real before the next new call.
    pub locks: Mutex<HashMap<String, Option<Held>>>,
    /// The secrets that it has been shown or has named.
    pub secrets: Mutex<Secrets>,
    has_called: AtomicBool,
}

/// What a query gave.
pub(crate) struct Reply {
    pub result: Answer,
    /// Secrets of other resources that the result may be built from.
    pub secrets: Secrets,
    /// The plugin made no call to the host, so the result follows from the invocation alone.
    pub is_pure: bool,
}

/// Asks a plugin something about a resource, which it cannot change.
pub(crate) async fn query(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
    invocation: Invocation,
) -> Work<Reply> {
    let cell = Cell::new(ResourceRecord { running: None, ..record.clone() });
    let run = Run::new(context, &cell, plugin, &invocation, None);
    let mut waiter = Waiter::new(context, &cell, now() + QUERY_TIMEOUT_MS, None);
    let result = run.invoke(&mut waiter).await?;
    Ok(Reply { result, is_pure: !run.has_called.load(Relaxed), secrets: run.secrets.into_inner() })
}

impl<'a> Run<'a> {
    pub fn new(
        context: &'a Context,
        cell: &'a Cell,
        plugin: &'a ResourceType,
        invocation: &'a Invocation,
        running: Option<&'a Running>,
    ) -> Self {
        let (learnt, locks, secrets, has_called) = Default::default();
        Self { context, cell, plugin, invocation, running, learnt, locks, secrets, has_called }
    }

    /// Runs the plugin, and gives what it returns.
    pub fn invoke<'b>(
        &'b self,
        waiter: &'b mut Waiter<'_>,
    ) -> futures::future::BoxFuture<'b, Work<Answer>> {
        Box::pin(async move {
            let result = self.through_instances(waiter).await;
            waiter.guest = None;
            self.locks.lock().clear();
            result
        })
    }

    async fn through_instances(&self, waiter: &mut Waiter<'_>) -> Work<Answer> {
        let mut journal = match self.running {
            Some(running) => {
                Journal::load(&self.context.host().store, &self.cell.id, running).await?
            }
            None => Journal::default(),
        };
        let (mut answer, mut log_lines) = (None, 0);
        loop {
            let mut guest = match waiter.guest.take() {
                Some(guest) => guest,
                None => {
                    journal.rewind();
                    (answer, log_lines) = (None, 0);
                    let memory = &self.context.access.share.memory;
                    let started = self.plugin.start(self.invocation, memory).await;
                    started.map_err(|error| Stop::failed(error.to_string()))?
                }
            };
            let step = self.context.tree.unless_halted(guest.resume(answer.take())).await?;
            let call = match step {
                Step::Call(call) => call,
                Step::Done(result) => return journal.check_exhausted().map(|()| result),
                Step::Stopped(cause) => return Err(Stop::failed(cause)),
            };
            waiter.guest = Some(guest);
            self.has_called.store(true, Relaxed);
            log_lines += u64::from(matches!(call, Call::Log { .. } | Call::Progress(_)));
            self.check_limit(log_lines, self.plugin.limits.log_lines, "log lines")?;
            answer = Some(self.answer(&call, &mut journal, waiter).await?);
        }
    }

    async fn answer(
        &self,
        call: &Call,
        journal: &mut Journal,
        waiter: &mut Waiter<'_>,
    ) -> Work<Answer> {
        let digest = digest(call);
        let answer = match journal.replay(&digest)? {
            Replay::Answered(answer) => answer,
            replay => {
                let limits = &self.plugin.limits;
                self.check_limit(journal.len() as u64 + 1, limits.calls, "calls")?;
                self.check_limit(journal.bytes(), limits.journal_bytes, "journal bytes")?;
                self.observe(|observer, name| observer.call(name, call))?;
                let begun = if let Replay::Begun(at) = replay { Some(at) } else { None };
                let turn = Turn { number: journal.len(), digest: &digest, begun };
                let effect = self.perform(call, &turn, waiter).await?;
                let answer = self.record(effect, &digest);
                journal.push(digest, answer.clone());
                answer
            }
        };
        if let Ok(value) = &answer {
            self.bound(|bound| bound.learn(&self.plugin.manifest, call, value));
            self.note_locks(call);
            // A look-up reads the list or the one object, as the name is an id or not.
            if let Call::Find { kind, .. } = call
                && let Some((kind, id)) = self.kind(kind).ok().zip(value.as_str())
            {
                self.note_need(&object_request(kind, Method::Get, id));
            }
        }
        Ok(answer)
    }

    /// Journals an answer together with the change that it stands for.
    fn record(&self, effect: Effect, digest: &str) -> Answer {
        let Effect { answer, change, is_urgent } = effect;
        if self.running.is_none() {
            return answer;
        }
        self.context.tree.write(|write| {
            self.cell.amend(|record, unwritten| {
                if let Some(change) = change {
                    change(record, &mut write.batch);
                }
                unwritten.push(Entry::Answered { call: digest.to_owned(), answer: answer.clone() });
            });
            // Otherwise it can wait for the record's next write: were it lost,
            // nothing outside the record would have happened.
            if is_urgent || !write.batch.is_empty() {
                self.context.save(self.cell, &mut write.batch);
            }
        });
        answer
    }

    pub fn check_limit(&self, used: u64, limit: u64, what: &str) -> Work {
        if used <= limit {
            return Ok(());
        }
        let plugin = &self.plugin.plugin;
        Err(Stop::failed(format!("plugin {plugin} exceeded its limit of {limit} {what}")))
    }

    /// Looks at the ids that the plugin's grants are bound to just now.
    pub fn bound<T>(&self, look: impl FnOnce(&mut Bound<'_>) -> T) -> T {
        let stack = self.context.stack.record();
        look(&mut Bound {
            record: self.cell.record(),
            invocation: self.invocation,
            project_id: &stack.tenant.project_id,
            learnt: &mut self.learnt.lock(),
        })
    }

    /// Whether a request may change anything. A grant can say that a POST does not,
    /// as when it only fetches a console's URL.
    pub fn changes_cloud(&self, request: &Request) -> bool {
        let is_open = || self.running.is_none() && self.plugin.rights.is_open_to_queries(request);
        request.method.mutates() && !is_open()
    }

    /// The grant check, which every request made for a plugin passes.
    pub fn permit(&self, request: &Request) -> Result<(), Fault> {
        let is_read_only = self.running.is_none() || self.cell.record().external_id.is_some();
        let checked = if self.changes_cloud(request) && is_read_only {
            let what = format!("{} {}", request.method, request.path);
            let why = "a query, or an action on an external resource, may only read";
            Err(Fault::new(Fault::DENIED, format!("{what} is denied: {why}")))
        } else {
            self.bound(|bound| self.plugin.rights.check(request, bound))
        };
        match checked {
            Ok(()) => self.note_need(request),
            Err(_) => self.audit(request, Fault::DENIED),
        }
        checked
    }

    /// Tells a test harness which rights a request needs.
    fn note_need(&self, request: &Request) {
        if let Some(observer) = &self.context.host().observer {
            let rights = self.bound(|bound| self.plugin.rights.needed_by(request, bound));
            observer.needed(&self.plugin.manifest.name, &rights);
        }
    }

    /// Adds a mutating or denied request to the audit log.
    pub fn audit(&self, request: &Request, result: &str) {
        self.audit_call(&request.service, request.method.as_str(), &request.path, result);
    }

    /// Adds a call to the audit log. For one that is no request, the service is `host`.
    pub fn audit_call(&self, service: &str, method: &str, path: &str, result: &str) {
        let stack = self.context.stack.record();
        tracing::info!(
            target: "audit",
            tenant = stack.tenant.project_id,
            stack = stack.name,
            stack_id = stack.id,
            resource = self.cell.name,
            plugin = self.plugin.plugin,
            digest = self.plugin.digest,
            service = self.scrub(service),
            method,
            path = self.scrub(path),
            result,
        );
    }

    /// A plugin's text, fit to store and to show.
    pub fn scrub(&self, text: &str) -> String {
        let mut secrets = self.context.secrets(&self.cell.record());
        secrets.extend(&self.secrets.lock());
        secrets.message(text)
    }

    /// Lets a test harness interfere.
    pub fn observe(
        &self,
        ask: impl FnOnce(&dyn Observer, &str) -> Interference,
    ) -> Work<Interference> {
        let host = self.context.host();
        let Some(observer) = &host.observer else { return Ok(Interference::None) };
        match ask(observer.as_ref(), &self.plugin.manifest.name) {
            Interference::Crash => {
                host.crash();
                Err(Stop::Interrupted(Error::ShuttingDown))
            }
            other => Ok(other),
        }
    }
}

/// A plugin's result, as the type that its export promises.
pub(crate) fn parse<T: serde::de::DeserializeOwned>(value: Value, export: &str) -> Work<T> {
    serde_json::from_value(value).map_err(|error| {
        Stop::failed(format!("the plugin's {export} gave a malformed result: {error}"))
    })
}
