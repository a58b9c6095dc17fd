//! The error that crosses the sandbox's edge, in either direction.

use serde::{Deserialize, Serialize};

/// Why a call or an action failed: `error` in the WIT.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// A stable name for the kind of failure.
    pub code: String,
    /// One sentence for the user.
    pub message: String,
}

impl Fault {
    /// The plugin has no grant for the call.
    pub const DENIED: &str = "denied";
    /// The call or the properties make no sense.
    pub const INVALID: &str = "invalid";
    /// The message is in words that clients of Heat's API compare. From an action, it starts with
    /// the name of Heat's exception and a colon.
    pub const VERBATIM: &str = "verbatim";
    /// Nothing has that name or id.
    pub const NOT_FOUND: &str = "not-found";
    /// Several objects have that name.
    pub const AMBIGUOUS: &str = "ambiguous";
    /// An object with the natural key of the one to be made exists already.
    pub const EXISTS: &str = "exists";
    /// The request had no effect, because the service could not be reached.
    pub const UNREACHABLE: &str = "unreachable";
    /// A mutating request may or may not have taken effect.
    pub const IN_DOUBT: &str = "in-doubt";
    /// A wait ran out of time.
    pub const TIMEOUT: &str = "timeout";
    /// A service or a child stack reported a failure.
    pub const FAILED: &str = "failed";
    /// The host lacks what the call needs, such as a cloud or an address.
    pub const UNAVAILABLE: &str = "unavailable";

    /// A fault with one of the codes above.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    /// Whether it has this code.
    pub fn is(&self, code: &str) -> bool {
        self.code == code
    }
}
