//! A root stack and its nested stacks in memory, and how changes reach the store.
//!
//! The host that holds a root stack's lease keeps its [`Tree`] in memory, and
//! writes each change through. Writes are ordered, so what survives a crash is
//! always the state at some earlier instant, and nothing waits for the disk except
//! a request to the cloud and a reply to a user.
//!
//! Locks are taken in this order: a resource's name, the tree's write lock, the tree's index,
//! a stack's requirers, its list of incarnations, one incarnation's record. No one holds two names,
//! and only a tab's lock or that of a stack's texts is taken while a record's is held.

mod compiled;
mod contents;
mod context;
mod foresight;
pub(crate) mod headcount;
mod host;
pub(crate) mod inbox;
mod index;
mod load;
mod order;
mod places;
mod ports;
mod projects;
mod protection;
mod services;
mod stack;
pub(crate) mod stored;
mod texts;
mod tree;
pub(crate) mod trusts;
mod write;

pub(crate) use compiled::{Compiled, Partial, compile};
pub(crate) use context::Context;
pub(crate) use foresight::{Foreseen, Foresight, Outlook};
pub use host::Parts;
pub(crate) use host::{ALL_PROJECTS, Host, NOTICES};
pub(crate) use index::Placed;
pub(crate) use order::{Order, Spot};
pub(crate) use ports::{ChildSpec, Children, Courier, Ports, Sequel, Watcher, Written};
pub(crate) use services::Services;
pub(crate) use stack::{Incarnation, Stack};
pub(crate) use tree::Tree;
pub(crate) use write::Write;
