//! The plugin contract as plain data: what a manifest says, what the host asks
//! of a plugin, and what a plugin asks of the host. It mirrors `wit/`, where each
//! item is documented, so that no crate but the sandbox needs wasmtime's types.

mod call;
mod claim;
mod fault;
mod http;
mod ids;
mod invocation;
mod kind;
mod manifest;
mod schema;
mod wire;

pub use call::{Answer, Call, Condition, GUEST_READS, Message, Owned, Probe, Target};
pub use claim::Claim;
pub use fault::Fault;
pub use http::{Method, Request, Response, Wired};
pub use ids::{end_of_url, segments_of};
pub use invocation::{Change, Draft, Effects, Invocation, Ordering, Outcome, Verdict};
pub use kind::{KindConstraint, MadeBy, ObjectKind, PARENT, Recognised};
pub use manifest::{
    Capabilities, CloudGrant, Export, Import, MANIFEST_FORMAT, MANIFEST_SECTION, Manifest,
    TypeManifest,
};
pub use schema::{
    Attribute, Constraint, Properties, Property, Rule, Support, SupportStatus, ValueType,
};
pub use wire::{ActionPlace, Verb, Wire};

/// A JSON object that keeps the order of its keys.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// Lets serde leave out a field that has its default value.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
