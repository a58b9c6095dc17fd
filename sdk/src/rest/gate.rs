//! Queues the changes to an object that takes one at a time, and to all that is behind it.

use std::time::Duration;

use serde_json::Value;

use crate::cloud::{self, Condition, Handle, Kind, Lock};
use crate::{Result, ValueExt, context};

/// How long in all the pauses after a service's refusals may last.
const PATIENCE: Duration = Duration::from_secs(600);

/// The right to make one change. Others go ahead once it is dropped.
pub(super) struct Turn(Option<(Handle, Lock)>);

/// The object that a change to this one is a change to, if there is one, and it still exists.
fn gate_of(object: &Handle) -> Result<Option<Handle>> {
    match object.within.kind {
        Kind { is_gate: true, .. } => Ok(Some(object.clone())),
        Kind { gate: Some((gate, pointer)), .. } => {
            let id = object.get()?.and_then(|body| body.read::<String>(pointer).ok());
            id.map_or(Ok(None), |id| gate_of(&gate.at(&id)))
        }
        _ => object.within.parent().map_or(Ok(None), |parent| gate_of(&parent)),
    }
}

/// What an object has become once it is no longer changing, or none if its kind does not say.
pub(super) fn at_rest(object: &Handle) -> Option<Condition> {
    match object.within.kind {
        Kind { ready: [], pending: [], .. } => None,
        Kind { ready: [], pending, .. } => Some(Condition::status_not_in(object, pending)),
        Kind { ready, failed, degraded, .. } => {
            Some(Condition::status_in(object, &[ready, failed, degraded].concat()))
        }
    }
}

impl Turn {
    /// Waits for a turn at the gate of the first of these objects that has one.
    pub(super) fn at(objects: &[Handle]) -> Result<Self> {
        for object in objects {
            if let Some(gate) = gate_of(object)? {
                context::progress(&format!("waiting for a turn at {gate}"));
                let turn = Self(Some((gate.clone(), gate.lock()?)));
                return turn.wait().map(|()| turn);
            }
        }
        Ok(Self(None))
    }

    /// Waits until the gate has finished whatever it is doing.
    pub(super) fn wait(&self) -> Result<()> {
        let condition = self.0.as_ref().and_then(|(gate, _)| at_rest(gate));
        condition.map_or(Ok(Value::Null), |condition| condition.wait()).map(drop)
    }

    /// Sends a change, again for as long as the service says that it is busy with someone else's.
    pub(super) fn send<T>(&self, kind: &Kind, mut send: impl FnMut() -> Result<T>) -> Result<T> {
        let (mut waited, mut attempt) = (Duration::ZERO, 0);
        loop {
            match send() {
                Err(error)
                    if error.status() == Some(409)
                        && waited < PATIENCE
                        && kind.busy.iter().any(|words| error.message().contains(words)) => {}
                outcome => return outcome,
            }
            waited += cloud::pause(attempt)?;
            attempt += 1;
            self.wait()?;
        }
    }
}
