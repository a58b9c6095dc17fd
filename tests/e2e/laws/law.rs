//! The laws, and what it is to break one.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Law {
    Arrival,
    Thrift,
    Return,
    Retry,
    Plan,
    Nesting,
    Crash,
    Check,
    /// A saved plan is applied like the update itself, and once only.
    Review,
    /// An update is refused, untouched, if and only if its plan harms what is protected.
    Protection,
    /// Moves and the way back from them keep every object, and write nothing to the cloud.
    Move,
    /// So does letting go of an object, and its import gives the stack back what it had.
    Import,
    /// The delete at the end of a story succeeds, and leaves nothing.
    Delete,
}

impl Law {
    pub const ALL: [Self; 13] = [
        Self::Arrival,
        Self::Thrift,
        Self::Return,
        Self::Retry,
        Self::Plan,
        Self::Nesting,
        Self::Crash,
        Self::Check,
        Self::Review,
        Self::Protection,
        Self::Move,
        Self::Import,
        Self::Delete,
    ];

    pub fn broken(self, rule: &'static str, detail: impl Into<String>) -> Violation {
        Violation { law: self, rule, detail: detail.into() }
    }
}

#[derive(Clone, Debug)]
pub struct Violation {
    pub law: Law,
    /// What went wrong, in words that are the same for each violation of its kind.
    pub rule: &'static str,
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}\n    {}", self.law, self.rule, self.detail)
    }
}

impl std::error::Error for Violation {}
