//! What a plugin asks of the host: one variant for each imported function.
//!
//! The journal stores a hash of each call's JSON form, so that form is part of
//! the stored format: variants can be added, but never renamed or reshaped.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Fault, Import, Request};

/// Private data: the names of the siblings whose metadata a resource's guest may read, or true for all.
pub const GUEST_READS: &str = "guest_reads";

/// The host's answer to a [`Call`]: the JSON form of the type that the variant
/// names, or null where it names none. A fault in answer to a function that
/// has no error in the WIT ends the invocation.
pub type Answer = Result<Value, Fault>;

/// A call to an import. `wit/imports.wit` documents each one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Call {
    /// Answered by a [`Response`](crate::Response).
    Send(Request),
    Settle,
    /// Answered by a string.
    Marker {
        key: String,
    },
    /// Answered by a string or null.
    FindMarked {
        kind: String,
        marker: String,
    },
    /// Answered by a string.
    Find {
        kind: String,
        name_or_id: String,
    },
    /// Answered by JSON.
    ListAll {
        kind: String,
        query: Vec<(String, String)>,
    },
    /// Answered by JSON.
    Wait {
        condition: Condition,
        timeout_ms: Option<u64>,
    },
    /// Answered by JSON.
    Service {
        name: String,
    },
    Lock {
        service: String,
        id: String,
    },
    Unlock {
        service: String,
        id: String,
    },

    /// Answered by JSON.
    Fact {
        name: String,
    },
    SetPhysicalId(Option<String>),
    /// Answered by a list of [`Owned`].
    Ledger,
    Release(Owned),
    Claim(Owned),
    /// Answered by JSON.
    Watch {
        ids: Vec<String>,
    },
    /// Answered by JSON.
    GetData {
        key: String,
    },
    SetData {
        key: String,
        value: Value,
    },
    Conceal(String),
    /// Answered by JSON.
    Metadata,
    SetMetadata(Value),
    PutMetadata {
        key: String,
        value: Value,
        is_urgent: bool,
    },
    /// Answered by a number. WASI's clocks use it too.
    Now,
    /// Answered by 32 secure random bytes in hex. The sandbox asks once for each
    /// instance, and draws `context.random` and WASI's randomness from them.
    Seed,
    Sleep {
        milliseconds: u64,
    },
    Log {
        level: String,
        message: String,
    },
    Progress(String),

    /// Answered by a string.
    ApplyChild(Value),
    /// Answered by JSON.
    OutdatedMembers(Value),
    /// Answered by JSON.
    ReadChild,
    /// Answered by JSON.
    ChildOutput {
        name: String,
    },
    /// Answered by JSON. A path of one null asks for the members' references.
    ChildAttributes {
        members: Vec<String>,
        path: Vec<Value>,
    },
    /// Answered by a string.
    File {
        name: String,
    },
    DeleteChild,

    /// Answered by JSON.
    ReadPeer {
        peer: String,
    },
    /// Answered by JSON.
    WaitPeer {
        peer: String,
        revision: u64,
        deadline: Option<u64>,
    },
    /// Answered by JSON.
    OutlinePeer {
        peer: String,
    },
    /// Answered by JSON.
    WaitPeerMetadata {
        peer: String,
        seen: u64,
        more: u64,
        deadline: Option<u64>,
    },
    SignalPeer {
        peer: String,
        body: Value,
    },

    /// Answered by JSON.
    Issue,
    /// Answered by a [`Message`] or null.
    Receive {
        deadline: Option<u64>,
    },

    /// Answered by a string.
    CreateConfig(Value),
    /// Answered by JSON.
    GetConfig {
        id: String,
    },
    DeleteConfig {
        id: String,
    },
    /// Answered by a string.
    CreateDeployment(Value),
    /// Answered by JSON.
    GetDeployment {
        id: String,
    },
    UpdateDeployment {
        id: String,
        changes: Value,
    },
    AcceptDeployments {
        notify: bool,
    },
}

impl Call {
    /// The interface that must be granted as a whole for this call. Cloud calls
    /// are granted route by route, and `context` is open to every plugin.
    pub fn needs(&self) -> Option<Import> {
        match self {
            Self::ApplyChild(_)
            | Self::OutdatedMembers(_)
            | Self::ReadChild
            | Self::ChildOutput { .. }
            | Self::ChildAttributes { .. }
            | Self::File { .. }
            | Self::DeleteChild => Some(Import::Stacks),
            Self::ReadPeer { .. }
            | Self::OutlinePeer { .. }
            | Self::WaitPeer { .. }
            | Self::WaitPeerMetadata { .. }
            | Self::SignalPeer { .. } => Some(Import::Peers),
            Self::SetData { key, .. } if key == GUEST_READS => Some(Import::SiblingMetadata),
            Self::Issue | Self::Receive { .. } => Some(Import::Signals),
            Self::CreateConfig(_)
            | Self::GetConfig { .. }
            | Self::DeleteConfig { .. }
            | Self::CreateDeployment(_)
            | Self::GetDeployment { .. }
            | Self::UpdateDeployment { .. }
            | Self::AcceptDeployments { .. } => Some(Import::Configs),
            _ => None,
        }
    }
}

/// A cloud object in a ledger.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Owned {
    /// A kind that the manifest declares.
    pub kind: String,
    /// The cloud's id.
    pub id: String,
}

/// A signal in an inbox.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// `user`, `guest`, `peer` or `deployments`.
    pub source: String,
    /// What was sent.
    pub body: Value,
}

/// What `cloud.wait` waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// The field has one of the values, or the object is gone.
    In(Probe),
    /// The field has none of the values, or the object is gone.
    NotIn(Probe),
    /// The object is gone.
    Gone(Target),
    /// Each of these holds.
    All(Vec<Condition>),
    /// One of these holds.
    Any(Vec<Condition>),
}

/// An object to watch.
pub type Target = Owned;

/// A field of an object, and the values to compare it with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    /// The object.
    #[serde(flatten)]
    pub target: Target,
    /// A JSON pointer into the object.
    pub field: String,
    /// The values.
    pub values: Vec<Value>,
}

impl Condition {
    /// Every object that it mentions, perhaps more than once.
    pub fn targets(&self) -> Vec<&Target> {
        match self {
            Self::In(probe) | Self::NotIn(probe) => vec![&probe.target],
            Self::Gone(target) => vec![target],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::targets).collect(),
        }
    }

    /// Whether it holds, given each object's body, or none for one that is gone.
    pub fn holds<'a>(&self, body: &impl Fn(&Target) -> Option<&'a Value>) -> bool {
        let matches = |probe: &Probe| {
            let field = body(&probe.target)?.pointer(&probe.field).unwrap_or(&Value::Null);
            Some(probe.values.contains(field))
        };
        match self {
            Self::In(probe) => matches(probe) != Some(false),
            Self::NotIn(probe) => matches(probe) != Some(true),
            Self::Gone(target) => body(target).is_none(),
            Self::All(parts) => parts.iter().all(|part| part.holds(body)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(body)),
        }
    }
}
