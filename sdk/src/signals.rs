//! Messages from outside, and the means for a guest to send them. Needs
//! [`Capability::SIGNALS`](crate::Capability::SIGNALS).

use serde_json::Value;

use crate::bindings::host::signals as host;
use crate::json::answer;
use crate::{Properties, Property, Result, parse_json};

/// A signal that the host has stored and acknowledged.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Message {
    /// Who sent it.
    pub sender: Sender,
    /// What was sent.
    pub body: Value,
}

/// Who sent a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sender {
    /// A user of the stack's project.
    User,
    /// Whoever holds what [`issue`] gave.
    Guest,
    /// Another resource of the stack.
    Peer,
    /// The host, because a deployment that concerns this resource has changed.
    Deployments,
    /// One that this SDK does not know.
    Other,
}

impl Message {
    /// A message that came by another way than the inbox, such as a queue, or
    /// one for a unit test.
    pub fn new(sender: Sender, body: Value) -> Self {
        Self { sender, body }
    }

    pub(crate) fn of(source: &str, body: &str) -> Result<Self> {
        let sender = match source {
            "user" => Sender::User,
            "guest" => Sender::Guest,
            "peer" => Sender::Peer,
            "deployments" => Sender::Deployments,
            _ => Sender::Other,
        };
        Ok(Self::new(sender, parse_json(body)?))
    }
}

/// URLs and credentials that open one resource and nothing else.
#[derive(Clone, Properties)]
#[non_exhaustive]
pub struct Access {
    /// With `secret_key`, an EC2-style pair that signs `DescribeStackResource`.
    pub access_key: String,
    /// The secret half of the pair.
    pub secret_key: String,
    /// A signed URL to POST a signal to. A secret.
    pub signal_url: String,
    /// A signed URL to PUT a signal to, as `cfn-signal` does. A secret.
    pub wait_condition_url: String,
    /// Where the pair fetches the resource's metadata.
    pub metadata_url: String,
    /// The root of the host's API.
    pub server_url: String,
    /// An `X-Auth-Token` for `endpoint`, which does not expire. A secret.
    pub token: String,
    /// The URL in Heat's own API to POST a signal to.
    pub endpoint: String,
    /// Where a guest logs in, as it would to Keystone.
    pub auth_url: String,
    /// The id of the user that it logs in as.
    pub user_id: String,
    /// That user's name.
    pub username: String,
    /// That user's password. A secret.
    pub password: String,
    /// The project to log in to.
    pub project_id: String,
    /// The domain of that user and project.
    pub domain_id: String,
    /// The region in the catalog that the log-in gives.
    pub region_name: String,
    /// The name of the resource's stack.
    pub stack_name: String,
    /// The stack as `NAME/ID`, the form that guest agents take.
    pub stack_id: String,
    /// The resource's name.
    pub resource_name: String,
}

/// The means for a guest to reach this resource, the same every time. The error is
/// [`Unavailable`](crate::ErrorKind::Unavailable) if the host listens on no address.
pub fn issue() -> Result<Access> {
    Access::from_value(&answer(host::issue())?)
}

/// Lets the key pair that [`issue`] gives read the metadata of these resources of the stack too, or
/// with none, of them all. It needs [`SIBLING_METADATA`](crate::Capability::SIBLING_METADATA).
pub fn let_guest_read(names: Option<&[String]>) -> Result<()> {
    crate::context::set_data("guest_reads", names.map_or(Value::Bool(true), Value::from))
}

/// Takes the next message from the inbox, or none at the [deadline](crate::context::after).
pub fn receive(deadline: Option<u64>) -> Result<Option<Message>> {
    host::receive(deadline)?.map(|message| Message::of(&message.source, &message.body)).transpose()
}
