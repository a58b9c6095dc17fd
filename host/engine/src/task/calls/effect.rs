//! What the answer to a plugin's call consists of.

use cresset_contract::{Answer, Fault};
use cresset_store::Batch;
use serde_json::Value;

use crate::error::{Error, Stop};
use crate::records::ResourceRecord;

type Change = Box<dyn FnOnce(&mut ResourceRecord, &mut Batch) + Send>;
type ChangeElsewhere = Box<dyn FnOnce(&mut Batch) + Send>;

/// An answer, and the local write that commits together with its journal entry.
pub(in crate::task) struct Effect {
    pub answer: Answer,
    pub change: Option<Change>,
    /// A change to another record. It is made in the same write, with this one's record unlocked.
    pub elsewhere: Option<ChangeElsewhere>,
    /// Something outside the record has happened, so it is stored at once.
    pub is_urgent: bool,
}

impl Effect {
    pub fn answer(answer: Answer) -> Self {
        Self { answer, change: None, elsewhere: None, is_urgent: false }
    }

    pub fn value(value: impl Into<Value>) -> Self {
        Self::answer(Ok(value.into()))
    }

    pub fn done() -> Self {
        Self::value(Value::Null)
    }

    pub fn with(
        mut self,
        change: impl FnOnce(&mut ResourceRecord, &mut Batch) + Send + 'static,
    ) -> Self {
        self.change = Some(Box::new(change));
        self
    }

    pub fn elsewhere(mut self, change: impl FnOnce(&mut Batch) + Send + 'static) -> Self {
        self.elsewhere = Some(Box::new(change));
        self
    }

    pub fn urgent(mut self) -> Self {
        self.is_urgent = true;
        self
    }
}

/// Why a call has no ordinary answer.
pub(in crate::task) enum Refusal {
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

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::NotFound { .. } => Fault::NOT_FOUND,
            _ => Fault::INVALID,
        };
        match Stop::from(error) {
            Stop::Failed(failure) => Fault::new(code, failure.message).into(),
            stop => stop.into(),
        }
    }
}

pub(in crate::task) type Handled = Result<Effect, Refusal>;

pub(super) fn refuse<T>(code: &str, message: impl Into<String>) -> Result<T, Refusal> {
    Err(Fault::new(code, message).into())
}

pub(super) fn to_json(value: impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Fault(fault) => fault.into(),
            Refusal::Stop(stop) => stop,
        }
    }
}
