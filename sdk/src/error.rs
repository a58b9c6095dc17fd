//! Why a call or an action failed.

use std::fmt;

use crate::bindings::host::types;

/// The result of every call and every method of a resource.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The plugin has no grant for the call.
    Denied,
    /// The call or the properties make no sense.
    Invalid,
    /// Nothing has that name or id, or a service answered 404.
    NotFound,
    /// Several objects have that name.
    Ambiguous,
    /// An object with the natural key of the one to be made exists already.
    Exists,
    /// The service could not be reached, so the request had no effect.
    Unreachable,
    /// A mutating request may or may not have taken effect.
    InDoubt,
    /// A wait ran out of time.
    Timeout,
    /// A service or a child stack reported a failure, or the host gave a code
    /// that this SDK does not know.
    Failed,
    /// The host lacks what the call needs, such as a cloud or an address.
    Unavailable,
    /// For `validate`: like `Invalid`, in words that clients of Heat's API compare. The API then
    /// adds no place to them.
    Verbatim,
}

const CODES: [(ErrorKind, &str); 11] = [
    (ErrorKind::Denied, "denied"),
    (ErrorKind::Invalid, "invalid"),
    (ErrorKind::NotFound, "not-found"),
    (ErrorKind::Ambiguous, "ambiguous"),
    (ErrorKind::Exists, "exists"),
    (ErrorKind::Unreachable, "unreachable"),
    (ErrorKind::InDoubt, "in-doubt"),
    (ErrorKind::Timeout, "timeout"),
    (ErrorKind::Failed, "failed"),
    (ErrorKind::Unavailable, "unavailable"),
    (ErrorKind::Verbatim, "verbatim"),
];

/// A failure, with one sentence for the user.
///
/// ```
/// use cresset_sdk::{Error, ErrorKind};
///
/// let error = Error::invalid("it must be even").context("size");
/// assert!(error.is(ErrorKind::Invalid));
/// assert_eq!(error.to_string(), "size: it must be even");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Inner>);

// Boxed, so that a `Result` travels in registers and `?` makes little code.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Inner {
    code: String,
    message: String,
    status: Option<u16>,
}

impl Error {
    /// A failure of any kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::of(kind, message.into())
    }

    fn of(kind: ErrorKind, message: String) -> Self {
        let code = CODES.iter().find(|(known, _)| *known == kind).map_or("failed", |pair| pair.1);
        Self(Box::new(Inner { code: code.to_owned(), message, status: None }))
    }

    /// The properties are wrong.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Invalid, message.into())
    }

    /// The work could not be done.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Failed, message.into())
    }

    /// Something that is needed does not exist.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::NotFound, message.into())
    }

    /// A service's refusal.
    pub(crate) fn http(status: u16, message: String) -> Self {
        let kind = if status == 404 { ErrorKind::NotFound } else { ErrorKind::Failed };
        let mut error = Self::of(kind, message);
        error.0.status = Some(status);
        error
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        CODES.iter().find(|(_, code)| *code == self.0.code).map_or(ErrorKind::Failed, |pair| pair.0)
    }

    /// Whether it is of this kind.
    pub fn is(&self, kind: ErrorKind) -> bool {
        self.kind() == kind
    }

    /// The HTTP status, if a service refused a request.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// The sentence for the user.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Puts `context` and a colon in front of the message.
    #[must_use]
    pub fn context(mut self, context: &str) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

impl From<types::Error> for Error {
    fn from(error: types::Error) -> Self {
        Self(Box::new(Inner { code: error.code, message: error.message, status: None }))
    }
}

impl From<Error> for types::Error {
    fn from(error: Error) -> Self {
        Self { code: error.0.code, message: error.0.message }
    }
}

/// Lets one kind of failure pass.
pub trait ResultExt<T> {
    /// None in place of an error of this kind.
    ///
    /// ```
    /// use cresset_sdk::prelude::*;
    ///
    /// let lookup: Result<String> = Err(Error::not_found("no such image"));
    /// assert_eq!(lookup.unless(ErrorKind::NotFound), Ok(None));
    /// ```
    fn unless(self, kind: ErrorKind) -> Result<Option<T>>;
}

impl<T> ResultExt<T> for Result<T> {
    fn unless(self, kind: ErrorKind) -> Result<Option<T>> {
        match self {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.is(kind) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
