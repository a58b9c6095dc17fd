//! Divides the host among projects, so that none can hurt another.
//!
//! All work is charged to its project's [`Account`]: slots to run in, memory, and time on a
//! processor. Steps of evaluation are counted for each request or operation, by a
//! [`Meter`](cresset_template::Meter). Stored bytes are counted in `state::stored`.

mod account;
mod memory;
mod pace;
mod precedence;
mod slots;

pub use account::Account;
pub use memory::Charge;
pub(crate) use memory::{Pool, Tab, TabUse};
pub use pace::{give_way, step_aside};
pub(crate) use precedence::{Load, Precedence};
pub(crate) use slots::Slot;
