//! Takes a stack to a goal.
//!
//! A create, an update, a rollback and a delete are one path with two phases. Forward, each
//! resource of the definition is brought in line, at every depth, and nothing old is deleted
//! unless it is in the way. Once the root stack has got through that, it commits, and the
//! clean-up deletes what was replaced or dropped anywhere in the tree. Each step first looks at
//! what is recorded, so running the path again after a crash finishes it.

mod children;
mod cleanup;
mod commit;
mod converge;
mod heritage;
mod hooks;
mod lifecycle;
mod making_way;
mod metadata;
mod moves;
mod reach;
mod removal;
mod retention;
mod run;
pub(crate) mod signals;
mod sinks;
mod spans;
mod turn;
mod visit;
mod walk;

pub(crate) use children::Nested;
pub(crate) use hooks::clear_hook;
pub(crate) use lifecycle::{Launch, cancel, cancel_all};
pub(crate) use metadata::refresh_in_background;
pub(crate) use run::{carry_on, launch, launch_root, roll_back};
pub(crate) use sinks::check_sinks;
