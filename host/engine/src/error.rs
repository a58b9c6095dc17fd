//! Why a request is refused, and why work in the background stops.

use std::fmt;

use cresset_contract::Fault;
use cresset_template::{Diagnostic, Diagnostics};
use serde::{Deserialize, Serialize};

use crate::status::Action;

/// The result of a request to the engine.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the engine refused a request. Nothing has changed when it does.
#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Error {
    /// The template, environment or parameters are wrong. Warnings are included.
    #[error("{}", Diagnostics(.0.clone()))]
    Invalid(Vec<Diagnostic>),
    /// Some other part of the request is wrong.
    #[error("{0}")]
    BadRequest(String),
    #[error("The {entity} ({name}) could not be found.")]
    NotFound { entity: Entity, name: String },
    #[error("The Stack ({0}) already exists.")]
    StackExists(String),
    #[error("Stack {stack} already has an action ({action}) in progress.")]
    InProgress { stack: String, action: Action },
    /// The stack or resource is in no state for the request. It holds what was asked.
    #[error("{0} is not supported.")]
    NotSupported(String),
    #[error("The following parameters are immutable and may not be updated: {}", .0.join(", "))]
    ImmutableParameters(Vec<String>),
    /// A quota or a limit.
    #[error("{0}")]
    OverLimit(String),
    /// The stack belongs to another cloud, region or project.
    #[error("{0}")]
    Elsewhere(String),
    /// The stack has no credentials left for work that no member is behind.
    #[error("{0}")]
    Lapsed(String),
    /// A rule of the operator's keeps the user from it.
    #[error("{0}")]
    Forbidden(String),
    /// The stack has changed since the request was prepared.
    #[error("{0}")]
    Outdated(String),
    /// The request would destroy something that is protected.
    #[error("{0}")]
    Protected(String),
    #[error("Stack {0} is moving between Heat and Cresset. Try again when that has ended.")]
    Moving(String),
    /// The cloud could not be asked.
    #[error("{0}")]
    Cloud(String),
    #[error("{0}")]
    Store(String),
    #[error("the host is shutting down")]
    ShuttingDown,
    #[error("internal error: {0}")]
    Internal(String),
}

/// The things that a request can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Entity {
    Stack,
    Resource,
    Output,
    Event,
    Snapshot,
    Plan,
    Revision,
    SoftwareConfig,
    SoftwareDeployment,
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stack => "Stack",
            Self::Resource => "Resource",
            Self::Output => "Output",
            Self::Event => "Event",
            Self::Snapshot => "Snapshot",
            Self::Plan => "Plan",
            Self::Revision => "Revision",
            Self::SoftwareConfig => "Software Config",
            Self::SoftwareDeployment => "Software Deployment",
        })
    }
}

impl Entity {
    pub(crate) fn missing(self, name: &str) -> Error {
        Error::NotFound { entity: self, name: name.to_owned() }
    }
}

impl From<cresset_store::Error> for Error {
    fn from(error: cresset_store::Error) -> Self {
        Self::Store(error.to_string())
    }
}

impl From<Diagnostics> for Error {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Invalid(diagnostics.0)
    }
}

/// What went wrong, and in which resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Resource names, through nested stacks down to the cause. Empty if no
    /// resource is to blame.
    pub path: Vec<String>,
    /// The cause.
    pub message: String,
    /// The name of the exception that Heat would raise, where its clients compare that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exception: Option<Box<str>>,
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self::at(Vec::new(), message)
    }

    pub(crate) fn at(path: Vec<String>, message: impl Into<String>) -> Self {
        Self { path, message: message.into(), exception: None }
    }

    pub(crate) fn within(mut self, resource: &str) -> Self {
        self.path.insert(0, resource.to_owned());
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            self.exception.iter().try_for_each(|name| write!(f, "{name}: "))?;
            write!(f, "resources.{}: ", self.path.join(".resources."))?;
        }
        f.write_str(&self.message)
    }
}

/// Why work in the background did not finish.
#[derive(Debug)]
pub(crate) enum Stop {
    /// It failed, and the failure is to be recorded.
    Failed(Failure),
    /// A cancel, a delete or a rollback has stopped a task at a wait.
    Cancelled,
    /// A newer operation has taken over the stack.
    Superseded,
    /// This host cannot go on. Nothing is recorded, and whoever next holds the
    /// stack carries on from what is stored.
    Interrupted(Error),
}

/// The result of work in the background.
pub(crate) type Work<T = ()> = std::result::Result<T, Stop>;

impl Stop {
    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::Failed(Failure::new(message))
    }
}

/// Lets work go on past a failure that is recorded elsewhere, or that does not matter.
pub(crate) fn unless_failed<T>(result: Work<T>) -> Work<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Failed(_)) => Ok(None),
        Err(stop) => Err(stop),
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(_) | Error::ShuttingDown | Error::Internal(_) => Self::Interrupted(error),
            refusal => Self::failed(refusal.to_string()),
        }
    }
}

impl From<cresset_store::Error> for Stop {
    fn from(error: cresset_store::Error) -> Self {
        Self::Interrupted(error.into())
    }
}

impl From<Diagnostics> for Stop {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::failed(diagnostics.to_string())
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::failed(fault.message)
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Failed(failure) => Self::BadRequest(failure.to_string()),
            Stop::Cancelled | Stop::Superseded => {
                Self::Internal("a request was superseded".to_owned())
            }
            Stop::Interrupted(error) => error,
        }
    }
}
