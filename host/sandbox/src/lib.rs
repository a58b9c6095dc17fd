//! Runs plugins within their grants and limits.
//!
//! The [`Registry`] knows which plugins there are and who may use them. A
//! [`ResourceType`] starts a [`Instance`], which suspends at each call to the host.
//! The sandbox answers none of those calls: its caller does, once [`Rights`] allow it.

mod changes;
mod describe;
mod error;
mod json;
mod limits;
mod manifest;
mod options;
mod policy;
mod registry;
mod report;
mod rights;
mod runtime;

pub use changes::SchemaChange;
pub use cresset_pack::file::MAX_BYTES as MAX_PLUGIN_BYTES;
pub use describe::Right;
pub use error::Error;
pub use limits::{LimitChanges, Limits};
pub use manifest::{LONGEST_ID, check_manifest};
pub use options::{Builtin, Options};
pub use policy::{PluginPolicy, Policy, TenantPolicy};
pub use registry::Registry;
pub use registry::catalog::{Catalog, Versions};
pub use registry::install::{Upload, UploadTurn};
pub use registry::manage::{Listed, Selector};
pub use registry::plugin::ResourceType;
pub use registry::records::{TrustedKey, check_record, is_installed};
pub use registry::retention::remove_old_builtins;
pub use report::{BrokenStack, Report, TypeReport};
pub use rights::call::Power;
pub use rights::names::route_rights;
pub use rights::rule::{Grants, Rule};
pub use rights::{Bindings, Rights};
pub use runtime::instance::{Instance, Step};
pub use runtime::memory::MemoryBudget;
pub use runtime::worker::Worker;
