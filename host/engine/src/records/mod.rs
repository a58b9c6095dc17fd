//! Everything that the engine stores, and the keys that it is stored under.
//!
//! These types are the stored format. A new field needs a default, and no field
//! or variant may be renamed.

mod event;
pub(crate) mod keys;
mod resource;
mod stack;
mod task;

pub use event::Event;
pub use resource::{Doubt, Drift};
pub(crate) use resource::{Driver, Handover, Location, PluginPin, ResourceRecord, Standing};
pub(crate) use stack::{Definition, Delegation, Goal, HookState, Operation, Source};
pub use stack::{Parent, Snapshot, StackRecord};
pub(crate) use task::{Running, Task};

/// Lets serde leave out a field that has its default value.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A new id. Later ones sort after earlier ones, which orders lists by age.
pub(crate) fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}
