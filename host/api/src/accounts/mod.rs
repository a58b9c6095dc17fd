//! Sessions with Keystone: the server's own, its users', their trusts, and those of local commands.

mod local;
mod memo;
mod recent;
mod role;
mod service;
mod strangers;
mod trusts;

pub use local::{CLOUD_HEADER, cloud_header};
pub(crate) use local::{LocalCommand, LocalSessions};
pub(crate) use role::Role;
pub(crate) use service::ServiceAccount;
pub(crate) use trusts::Trusts;
