//! What the group types share: a child stack of like members, changed all at once or
//! a batch at a time.

mod members;
mod named;
mod rollout;
pub mod scaling;

pub use members::{Definition, Members, Slot, member_attribute};
pub use named::{Batches, Named};
pub use rollout::Rollout;

/// Refuses an absurd size before any memory is spent on it. The host has a lower limit.
pub const MOST_MEMBERS: usize = 1_000_000;
