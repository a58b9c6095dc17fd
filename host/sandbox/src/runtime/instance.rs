//! One invocation as a coroutine. It runs in the task that resumes it, and
//! suspends at each call to the host and at the end of each slice.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use cpu_time::ThreadTime;
use cresset_contract::{Answer, Call, Fault, Invocation};
use parking_lot::Mutex;
use serde_json::Value;
use wasmtime::{Store, Trap};

use super::Runtime;
use super::code::Linked;
use super::memory::{MemoryBudget, Meter, is_lack_of_room};
use super::pool::Seat;
use super::state::{Hatch, State, Stop};
use crate::error::excerpt;
use crate::limits::{BURST, GUEST_STACK_BYTES, HANDLES, size};
use crate::registry::plugin::Plugin;
use crate::{Error, Limits, ResourceType};

type Run = Pin<Box<dyn Future<Output = wasmtime::Result<Answer>> + Send>>;

/// Where an instance has got to.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// It waits for the answer to a call.
    Call(Call),
    /// The export returned.
    Done(Result<Value, Fault>),
    /// It trapped, passed a limit, broke the contract or was revoked, as the sentence says.
    Stopped(String),
    /// The host had no room for it, as the text says. That is no fault of the plugin's, and a
    /// fresh instance may get further.
    Starved(String),
}

/// One invocation, in memory of its own that is dropped with it.
pub struct Instance {
    /// None once it has ended. The mutex is never locked: it makes the instance `Sync`.
    run: Mutex<Option<Run>>,
    /// It stands after `run`, to be dropped after it.
    seat: Option<Seat>,
    hatch: Arc<Mutex<Hatch>>,
    runtime: &'static Runtime,
    plugin: Arc<Plugin>,
    budget: MemoryBudget,
    limits: Limits,
    cpu: Duration,
}

impl Instance {
    pub(crate) fn new(
        linked: &Linked,
        of: &ResourceType,
        invocation: &Invocation,
        budget: &MemoryBudget,
    ) -> Result<Self, Error> {
        let runtime = Runtime::get()?;
        let hatch = Arc::<Mutex<Hatch>>::default();
        let (exports, seat) = linked.place();
        let outgrown = seat.as_ref().map(|_| Arc::clone(&linked.has_outgrown_pool));
        let meter = Meter::new(of.limits.memory_bytes, budget.clone(), outgrown);
        let state = State::new(meter, Arc::clone(&hatch));
        let mut store = Store::new(exports.component().engine(), state);
        store.limiter(|state| &mut state.meter);
        store.set_hostcall_fuel(usize::try_from(of.limits.call_bytes).unwrap_or(usize::MAX));
        store.set_max_component_handles(HANDLES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_async_yield_and_update(1);
        let run = exports.run(store, Arc::clone(&of.manifest), invocation.clone());
        Ok(Self {
            run: Mutex::new(Some(Box::pin(run))),
            seat,
            hatch,
            runtime,
            plugin: Arc::clone(&of.source),
            budget: budget.clone(),
            limits: of.limits,
            cpu: Duration::ZERO,
        })
    }

    /// Runs to the next call or to the end. The argument is none the first time,
    /// and then the answer to the last call.
    pub async fn resume(&mut self, answer: Option<Answer>) -> Step {
        if answer.is_some() {
            self.hatch.lock().answer = answer;
        }
        let step = self.advance().await;
        if !matches!(step, Step::Call(_)) {
            *self.run.get_mut() = None;
            self.seat = None;
        }
        step
    }

    async fn advance(&mut self) -> Step {
        let (runtime, budget) = (self.runtime, self.budget.clone());
        loop {
            let lanes = match self.cpu > BURST {
                true => {
                    Some((budget.lanes().acquire().await, runtime.scheduler.lanes.acquire().await))
                }
                false => None,
            };
            if let Some(reason) = self.must_stop() {
                return Step::Stopped(reason);
            }
            let polled = self.slice();
            drop(lanes);
            match polled {
                Poll::Ready(Ok(result)) => return Step::Done(result),
                Poll::Ready(Err(error)) if is_lack_of_room(&error) => {
                    return Step::Starved(format!("{error:#}"));
                }
                Poll::Ready(Err(error)) => return Step::Stopped(self.explain(&error)),
                Poll::Pending => {}
            }
            if let Some(call) = self.hatch.lock().call.take() {
                return Step::Call(call);
            }
            tokio::task::yield_now().await;
        }
    }

    /// Polls the instance once, and charges it for the time. It only ever waits
    /// for an answer or for its next slice, so it needs no waker.
    fn slice(&mut self) -> Poll<wasmtime::Result<Answer>> {
        let Some(run) = self.run.get_mut() else {
            return Poll::Ready(Err(Stop::Plugin("has already ended".into()).into()));
        };
        let _running = self.runtime.scheduler.enter();
        let started = ThreadTime::now();
        let polled = run.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        self.cpu += started.elapsed();
        polled
    }

    fn must_stop(&self) -> Option<String> {
        let limit = Duration::from_millis(self.limits.cpu_milliseconds);
        match self.plugin.check_standing() {
            Err(revoked) => Some(revoked.to_string()),
            Ok(()) if self.cpu > limit => {
                Some(format!("the plugin passed its CPU time limit of {limit:?}"))
            }
            Ok(()) => None,
        }
    }

    fn explain(&self, error: &wasmtime::Error) -> String {
        let cause = format!("{error:#}");
        let sentence = match (error.downcast_ref::<Stop>(), error.downcast_ref::<Trap>()) {
            (Some(stop), _) => return stop.to_string(),
            (_, Some(Trap::StackOverflow)) => {
                let limit = GUEST_STACK_BYTES >> 10;
                return format!("the plugin recursed past its call stack limit of {limit} KiB");
            }
            // Wasmtime does not export this error's type.
            _ if cause.contains("fuel allocated for hostcalls") => {
                let limit = size(self.limits.call_bytes);
                return format!(
                    "the plugin handed the host more than the limit of {limit} at once"
                );
            }
            (_, Some(trap)) => {
                format!(
                    "the plugin trapped: {}",
                    trap.to_string().trim_start_matches("wasm trap: ")
                )
            }
            (None, None) => format!("the plugin broke the contract: {}", excerpt(&cause)),
        };
        match &self.hatch.lock().last_words {
            Some(words) => format!("{sentence}, after it logged: {words}"),
            None => sentence,
        }
    }
}
