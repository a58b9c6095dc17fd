//! What the group types share: a child stack of like members, changed all at once or
//! a batch at a time.

mod attributes;
mod definition;
mod members;
mod rollout;
pub mod scaling;
mod transition;

pub use attributes::{attribute, changing_members, member_attribute};
pub use definition::Definition;
pub use members::{Members, Slot, State};
pub use rollout::{Batches, Rollout};
pub use transition::{Transition, Turns};

/// Refuses an absurd size before any memory is spent on it. The host has a lower limit.
pub const MOST_MEMBERS: usize = 1_000_000;
