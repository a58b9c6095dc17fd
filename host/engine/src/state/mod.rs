//! A root stack and its nested stacks in memory, and how changes reach the store.
//!
//! The host that holds a root stack's lease keeps its [`Tree`] in memory, and
//! writes each change through. Writes are ordered, so what survives a crash is
//! always the state at some earlier instant, and nothing waits for the disk except
//! a request to the cloud and a reply to a user.

mod access;
mod compiled;
mod context;
mod stack;
mod tree;

pub(crate) use access::Access;
pub(crate) use compiled::{Compiled, Partial, compile};
pub(crate) use context::Context;
pub(crate) use stack::{Cell, Stack};
pub(crate) use tree::{Tree, Write};
