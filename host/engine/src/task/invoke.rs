//! Runs one invocation of a plugin to its end, through as many instances as its
//! waits take, and answers its calls from the journal or anew.

use std::sync::atomic::Ordering::Relaxed;

use cresset_contract::{Answer, Call, Method};
use cresset_sandbox::Step;
use cresset_store::Batch;
use cresset_template::weight;

use super::COPIES_OF_AN_ANSWER;
use super::calls::effect::Effect;
use super::calls::position::Position;
use super::journal::{Journal, Replay};
use super::run::Run;
use super::wait::Waiter;
use crate::budget::Charge;
use crate::error::{Stop, Work};
use crate::records::Entry;
use crate::text::{digest, now};

/// After this long, an invocation that the host had no memory for is replayed.
const STARVED_PAUSE_MS: u64 = 500;

impl Run<'_> {
    /// Runs the plugin, and gives what it returns.
    pub fn invoke<'b>(
        &'b self,
        waiter: &'b mut Waiter<'_>,
    ) -> futures::future::BoxFuture<'b, Work<Answer>> {
        Box::pin(async move {
            let result = self.through_instances(waiter).await;
            waiter.instance = None;
            self.locks.lock().clear();
            self.keep_log();
            result
        })
    }

    async fn through_instances(&self, waiter: &mut Waiter<'_>) -> Work<Answer> {
        let mut journal = match self.running {
            Some(running) => {
                Journal::load(&self.context.host().store, &self.incarnation.id, running).await?
            }
            None => Journal::default(),
        };
        let (mut answer, mut log_lines) = (None, 0);
        let mut charge = self.context.services.account.no_charge();
        loop {
            let mut instance = match waiter.instance.take() {
                Some(instance) => instance,
                None => {
                    journal.rewind();
                    (answer, log_lines) = (None, 0);
                    let memory = &self.context.services.account.plugin_memory;
                    let started = self.plugin.start(self.invocation, memory).await;
                    started.map_err(|error| match error {
                        cresset_sandbox::Error::Store(error) => Stop::from(error),
                        error => Stop::failed(error.to_string()),
                    })?
                }
            };
            let step = self.context.tree.unless_halted(instance.resume(answer.take())).await?;
            let call = match step {
                Step::Call(call) => call,
                Step::Done(result) => return journal.check_exhausted().map(|()| result),
                Step::Stopped(cause) => {
                    self.audit_call("host", "stop", "", &self.scrub(&cause));
                    self.note_line("error", &cause);
                    return Err(Stop::failed(cause));
                }
                Step::Starved(cause) => {
                    tracing::warn!(plugin = %self.plugin.plugin, cause, "no memory for an instance");
                    self.show("waiting for the host to have memory to spare".to_owned());
                    waiter.sleep(now() + STARVED_PAUSE_MS).await?;
                    self.stop_showing();
                    continue;
                }
            };
            waiter.instance = Some(instance);
            self.has_called.store(true, Relaxed);
            log_lines += u64::from(matches!(call, Call::Log { .. } | Call::Progress(_)));
            self.check_limit(log_lines, self.plugin.limits.log_lines, "log lines")?;
            self.pay_for(journal.weight(), &mut charge)?;
            answer = Some(self.answer(&call, &mut journal, waiter).await?);
            let size = answer.iter().flatten().map(weight).sum::<usize>();
            self.pay_for(journal.weight() + (COPIES_OF_AN_ANSWER - 1) * size, &mut charge)?;
        }
    }

    /// Only a large journal or answer can fail its action, and never that of a delete.
    fn pay_for(&self, bytes: usize, charge: &mut Charge) -> Work {
        const ALWAYS_PAID: usize = 1 << 20;
        let is_delete = self.running.is_some_and(|running| running.task.is_last());
        if bytes <= ALWAYS_PAID.max(charge.bytes()) || is_delete {
            charge.resize(bytes);
            return Ok(());
        }
        Ok(self.context.services.grow(charge, bytes - charge.bytes())?)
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
                let position = Position { number: journal.len(), digest: &digest, begun };
                let effect = self.perform(call, &position, waiter).await?;
                let answer = self.record(effect, &digest);
                journal.push(digest, answer.clone());
                answer
            }
        };
        if answer.is_err() {
            let is_child = matches!(call, Call::ApplyChild(_) | Call::DeleteChild);
            self.has_failed_child.store(is_child, Relaxed);
        }
        if let Ok(value) = &answer {
            self.bound(|bound| bound.learn(&self.plugin.manifest, call, value));
            self.note_locks(call);
            // A look-up reads the list or the one object, as the name is an id or not.
            if let Call::Find { kind, .. } = call
                && let Some((kind, id)) = self.kind(kind).ok().zip(value.as_str())
            {
                self.note_need(&kind.object_request(Method::Get, id));
            }
        }
        Ok(answer)
    }

    /// Journals an answer together with the change that it stands for.
    fn record(&self, effect: Effect, digest: &str) -> Answer {
        let Effect { answer, change, elsewhere, is_urgent } = effect;
        if self.running.is_none() {
            if let Some(change) = change.filter(|_| self.is_rehearsal) {
                self.incarnation.amend(|record, _| change(record, &mut Batch::new()));
            }
            return answer;
        }
        self.context.tree.write(|write| {
            self.incarnation.amend(|record, unwritten| {
                if let Some(change) = change {
                    change(record, &mut write.batch);
                }
                unwritten.push(Entry::Answered { call: digest.to_owned(), answer: answer.clone() });
            });
            if let Some(change) = elsewhere {
                change(&mut write.batch);
            }
            // Otherwise it can wait for the record's next write: were it lost,
            // nothing outside the record would have happened.
            if is_urgent || !write.batch.is_empty() {
                self.context.save(self.incarnation, &mut write.batch);
            }
        });
        answer
    }
}
