//! Resources of the same stack that this one's properties refer to, each named
//! by its reference or its physical id. Needs [`Capability::PEERS`](crate::Capability::PEERS).

use serde_json::Value;

use crate::bindings::host::peers as host;
use crate::json::answer;
use crate::{Properties, Property, Result};

/// A sibling as it is.
#[derive(Debug, Clone, Properties)]
#[non_exhaustive]
pub struct Peer {
    /// Its name.
    pub name: String,
    /// Its type.
    #[property(rename = "type")]
    pub type_name: String,
    /// Such as `CREATE_COMPLETE`.
    pub status: String,
    /// Its physical id.
    pub physical_id: Option<String>,
    /// Its metadata. Null in an [`outline`].
    pub metadata: Value,
    /// What it has [offered](offer). Null in an [`outline`].
    pub offer: Value,
    /// Changes whenever the rest does.
    pub revision: u64,
    /// How often its plugin has changed the metadata.
    pub metadata_changes: u64,
    /// Whether software deployments reach its metadata.
    pub takes_deployments: bool,
}

/// Shows a value to the resources that refer to this one. It takes no right.
pub fn offer(value: Value) -> Result<()> {
    crate::context::set_data("offer", value)
}

/// What this resource has [offered](offer).
pub fn offered() -> Result<Value> {
    crate::context::data("offer")
}

/// Reads a peer.
pub fn read(peer: &str) -> Result<Peer> {
    Peer::from_value(&answer(host::read(peer))?)
}

/// Reads a peer without its metadata, which can be large.
pub fn outline(peer: &str) -> Result<Peer> {
    Peer::from_value(&answer(host::outline(peer))?)
}

/// Waits until a peer's revision differs from this one. At the
/// [deadline](crate::context::after) the error is [`Timeout`](crate::ErrorKind::Timeout).
pub fn wait(peer: &str, revision: u64, deadline: Option<u64>) -> Result<Peer> {
    Peer::from_value(&answer(host::wait(peer, revision, deadline))?)
}

/// The same, but waits until `more` changes of the peer's metadata have followed the `seen`
/// [ones](Peer::metadata_changes), or one that is urgent.
pub fn wait_metadata(peer: &str, seen: u64, more: u64, deadline: Option<u64>) -> Result<Peer> {
    Peer::from_value(&answer(host::wait_metadata(peer, seen, more, deadline))?)
}

/// Puts a message in a peer's inbox.
pub fn signal(peer: &str, body: &Value) -> Result<()> {
    Ok(host::signal(peer, &body.to_string())?)
}
