//! Watches one type's calls, and at a chosen one crashes the engine or loses the reply.

use std::sync::Arc;

use cresset_contract::{Call, Request};
use cresset_engine::{Interference, Observer};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::usage::Usage;

/// What to do to a step, and at which of its points, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sabotage {
    /// The points are before each call, and before and after each mutating request.
    Crash(usize),
    /// The points are the mutating requests.
    LoseReply(usize),
    /// The same points. That request fails and has no effect.
    Refuse(usize),
}

impl Sabotage {
    /// Whether a step that went this way has the point.
    pub fn strikes(self, tally: &Tally) -> bool {
        match self {
            Self::Crash(point) => point <= tally.points,
            Self::LoseReply(write) | Self::Refuse(write) => write <= tally.writes.len(),
        }
    }
}

/// What a step has come to.
#[derive(Debug, Default)]
pub struct Tally {
    pub points: usize,
    /// Its mutating requests.
    pub writes: Vec<Request>,
    /// What was done to it, in words.
    pub suffered: Option<String>,
}

pub struct Saboteur {
    type_name: String,
    state: Mutex<State>,
    /// Any type's mutating requests, until a census takes them.
    written: Arc<Mutex<Vec<Request>>>,
    /// Told of each crash.
    pub crashes: Notify,
    /// Told whenever the type waits for a signal.
    pub listens: Notify,
}

#[derive(Default)]
struct State {
    plan: Option<Sabotage>,
    tally: Tally,
    usage: Usage,
    is_down: bool,
}

impl Saboteur {
    pub fn new(type_name: &str, written: Arc<Mutex<Vec<Request>>>) -> Self {
        let (state, crashes, listens) = Default::default();
        Self { type_name: type_name.to_owned(), state, written, crashes, listens }
    }

    /// Begins a step, and gives the tally of the one before.
    pub fn arm(&self, plan: Option<Sabotage>) -> Tally {
        let mut state = self.state.lock();
        state.plan = plan;
        std::mem::take(&mut state.tally)
    }

    /// Whether the engine has crashed since this was last asked.
    pub fn take_crash(&self) -> bool {
        std::mem::take(&mut self.state.lock().is_down)
    }

    pub fn take_usage(&self) -> Usage {
        std::mem::take(&mut self.state.lock().usage)
    }

    fn watch(
        &self,
        type_name: &str,
        look: impl FnOnce(&mut State) -> Interference,
    ) -> Interference {
        let outcome = if type_name == self.type_name {
            look(&mut self.state.lock())
        } else {
            Interference::None
        };
        if outcome == Interference::Crash {
            self.crashes.notify_one();
        }
        outcome
    }
}

impl State {
    fn point(&mut self, moment: impl FnOnce() -> String) -> Interference {
        self.tally.points += 1;
        if self.plan != Some(Sabotage::Crash(self.tally.points)) {
            return Interference::None;
        }
        (self.tally.suffered, self.is_down) = (Some(format!("a crash {}", moment())), true);
        Interference::Crash
    }
}

pub fn described(request: &Request) -> String {
    format!("{} {}", request.method, request.path)
}

/// Without its arguments, which may be long or secret.
fn name_of(call: &Call) -> String {
    match call {
        Call::Send(request) => described(request),
        other => format!("{other:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
    }
}

impl Observer for Saboteur {
    fn call(&self, type_name: &str, call: &Call) -> Interference {
        self.watch(type_name, |state| {
            state.usage.note_call(call);
            let outcome = state.point(|| format!("at the call {}", name_of(call)));
            if outcome == Interference::None && matches!(call, Call::Receive { .. }) {
                self.listens.notify_one();
            }
            outcome
        })
    }

    fn needed(&self, type_name: &str, rights: &[String]) {
        self.watch(type_name, |state| {
            state.usage.note_rights(rights);
            Interference::None
        });
    }

    fn sending(&self, type_name: &str, request: &Request) -> Interference {
        self.watch(type_name, |state| {
            if state.plan == Some(Sabotage::Refuse(state.tally.writes.len() + 1)) {
                state.plan = None;
                state.tally.suffered = Some(format!("the refusal of {}", described(request)));
                return Interference::Refuse;
            }
            state.point(|| format!("just before {} left", described(request)))
        })
    }

    fn sent(&self, type_name: &str, request: &Request) -> Interference {
        self.written.lock().push(request.clone());
        self.watch(type_name, |state| {
            state.tally.writes.push(request.clone());
            if state.plan == Some(Sabotage::LoseReply(state.tally.writes.len())) {
                state.tally.suffered =
                    Some(format!("the loss of the reply to {}", described(request)));
                return Interference::LoseReply;
            }
            state.point(|| format!("just after {} took effect", described(request)))
        })
    }
}
