//! What can go wrong in reading a cloud's settings or in talking to Keystone.

use cresset_contract::Fault;

/// A failure to get or use a credential. Each text is a sentence for the user,
/// and holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The settings are missing, malformed or do not fit the cloud.
    #[error("{0}")]
    Config(String),
    /// Keystone could not be reached, or is failing.
    #[error("{0}")]
    Unreachable(String),
    /// Keystone refused the credentials or the request.
    #[error("{0}")]
    Refused(String),
    /// The answer was not one that Keystone gives.
    #[error("{0}")]
    Protocol(String),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Config(message) => Self::new(Self::UNAVAILABLE, message),
            Error::Unreachable(message) => Self::new(Self::UNREACHABLE, message),
            Error::Refused(message) | Error::Protocol(message) => Self::new(Self::FAILED, message),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault.code.as_str() {
            Fault::UNREACHABLE | Fault::IN_DOUBT => Self::Unreachable(fault.message),
            Fault::UNAVAILABLE | Fault::INVALID => Self::Config(fault.message),
            _ => Self::Refused(fault.message),
        }
    }
}
