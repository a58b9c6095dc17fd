//! The engine's ids and names, each a type of its own so that none can stand for another.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

macro_rules! text_type {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(transparent)]
        pub struct $name(String);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.0
            }
        }
    )*};
}

macro_rules! generated {
    ($($name:ident),*) => {$(
        impl $name {
            pub(crate) fn generate() -> Self {
                Self(new_id())
            }
        }
    )*};
}

text_type! {
    /// A stack's id.
    StackId;
    /// The id of one incarnation of a resource. Later ones have greater ids.
    ResourceId;
    /// The id of one operation on one stack.
    OperationId;
    /// The id of one task on one incarnation.
    TaskId;
    /// The id of a stack's stored definition.
    DefinitionId;
    /// The id of a root stack's stored set of files.
    FilesId;
    /// A snapshot's id, which is that of the operation that took it.
    SnapshotId;
    /// The id of a stack's right to act for a user. A trust carries it as its marker.
    DelegationId;
    /// The name under which a plugin offers a resource type.
    TypeName;
}

generated!(StackId, ResourceId, OperationId, TaskId, DefinitionId, FilesId, DelegationId);

impl TaskId {
    /// The id of the operation that one step of this task starts on a child stack. It is the
    /// same when the step is repeated, so a resumed task finds the operation that it began.
    pub(crate) fn operation(&self, step: impl fmt::Display) -> OperationId {
        OperationId(format!("{self}/{step}"))
    }
}

/// How many times a root stack has committed: reached a definition in every nested stack.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Epoch(pub u64);

/// A new UUID. Later ones sort after earlier ones, which orders lists by age.
pub(crate) fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}
