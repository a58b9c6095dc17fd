//! What the host asks of a plugin: one variant for each exported function.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Export, Message, Object};

/// A call to an export, with its arguments. `wit/exports.wit` documents each
/// one. The result is the JSON form of the type that the variant names, or null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Invocation {
    /// Gives an [`Outcome`].
    Create {
        properties: Object,
    },
    Delete {
        properties: Object,
    },

    /// Gives JSON.
    Validate {
        properties: Draft,
    },
    /// Gives a [`Verdict`].
    Plan {
        old: Object,
        new: Draft,
        failed: bool,
        proposal: Verdict,
    },
    /// Gives [`Effects`].
    Effects {
        old: Object,
        new: Draft,
    },
    /// Gives an array of [`Claim`](crate::Claim)s.
    Claims {
        properties: Draft,
        held: bool,
    },
    /// Gives an [`Ordering`].
    Order {
        properties: Draft,
        references: Vec<(String, String)>,
    },
    /// Gives JSON.
    Observe {
        properties: Object,
    },
    /// Gives JSON.
    Attribute {
        properties: Object,
        path: Vec<Value>,
    },
    /// Gives JSON.
    Expand {
        properties: Draft,
    },
    /// Gives JSON.
    UpgradeState {
        from_version: String,
        state: Value,
    },

    /// Gives an [`Outcome`].
    Update {
        old: Object,
        new: Object,
    },
    /// Gives an [`Outcome`].
    ImportExisting {
        properties: Object,
        source: Value,
    },
    Suspend {
        properties: Object,
    },
    Resume {
        properties: Object,
    },
    /// Gives JSON.
    Snapshot {
        properties: Object,
    },
    /// Gives an [`Outcome`].
    Restore {
        properties: Object,
        saved: Value,
    },
    DeleteSnapshot {
        properties: Object,
        saved: Value,
    },
    PrepareReplace {
        properties: Object,
    },
    UndoReplace {
        properties: Object,
    },
    /// Gives a string or null.
    Signal {
        properties: Object,
        message: Message,
    },
}

impl Invocation {
    /// The optional export that it calls. None for create and delete.
    pub fn export(&self) -> Option<Export> {
        Some(match self {
            Self::Create { .. } | Self::Delete { .. } => return None,
            Self::Validate { .. } => Export::Validate,
            Self::Plan { .. } => Export::Plan,
            Self::Effects { .. } => Export::Effects,
            Self::Claims { .. } => Export::Claims,
            Self::Order { .. } => Export::Order,
            Self::Observe { .. } => Export::Observe,
            Self::Attribute { .. } => Export::Attribute,
            Self::Expand { .. } => Export::Expand,
            Self::UpgradeState { .. } => Export::UpgradeState,
            Self::Update { .. } => Export::Update,
            Self::ImportExisting { .. } => Export::ImportExisting,
            Self::Suspend { .. } => Export::Suspend,
            Self::Resume { .. } => Export::Resume,
            Self::Snapshot { .. } => Export::Snapshot,
            Self::Restore { .. } => Export::Restore,
            Self::DeleteSnapshot { .. } => Export::DeleteSnapshot,
            Self::PrepareReplace { .. } => Export::PrepareReplace,
            Self::UndoReplace { .. } => Export::UndoReplace,
            Self::Signal { .. } => Export::Signal,
        })
    }

    /// The sets of properties that it carries: two for a plan or an update.
    pub fn properties(&self) -> Vec<&Object> {
        match self {
            Self::Create { properties }
            | Self::Delete { properties }
            | Self::Observe { properties }
            | Self::Attribute { properties, .. }
            | Self::ImportExisting { properties, .. }
            | Self::Suspend { properties }
            | Self::Resume { properties }
            | Self::Snapshot { properties }
            | Self::Restore { properties, .. }
            | Self::DeleteSnapshot { properties, .. }
            | Self::PrepareReplace { properties }
            | Self::UndoReplace { properties }
            | Self::Signal { properties, .. } => vec![properties],
            Self::Validate { properties }
            | Self::Claims { properties, .. }
            | Self::Order { properties, .. }
            | Self::Expand { properties } => vec![&properties.values],
            Self::Plan { old, new, .. } | Self::Effects { old, new } => vec![old, &new.values],
            Self::Update { old, new } => vec![old, new],
            Self::UpgradeState { .. } => Vec::new(),
        }
    }
}

/// Properties of which some may not be known yet.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The values, with null for one not yet known.
    pub values: Object,
    /// JSON pointers to the values not yet known.
    pub unknown: Vec<String>,
}

impl From<Object> for Draft {
    fn from(values: Object) -> Self {
        Self { values, unknown: Vec::new() }
    }
}

/// What a finished action leaves for the template to read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// What `get_resource` gives, if not the physical id.
    pub reference: Option<String>,
    /// The attributes to store.
    pub attributes: Object,
}

/// The ways to get from old properties to new ones, mildest first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// Nothing to do.
    Unchanged,
    /// An update does it.
    InPlace,
    /// An update does it, and data is lost.
    Destructive,
    /// A new resource is made, and the old one deleted after the whole update.
    Replace,
    /// The old resource is deleted, then a new one made.
    ReplaceDeleteFirst,
    /// It cannot be done.
    Refuse,
}

/// A change and its cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// What to do.
    pub change: Change,
    /// The property that causes it.
    pub property: Option<String>,
    /// A sentence for the user.
    pub reason: Option<String>,
}

/// What an update in place means for others.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Effects {
    /// The attributes that keep their values. A name may end in `*`.
    pub stable: Vec<String>,
    /// The exceptions to those.
    pub changing: Vec<String>,
    /// The values that stored attributes will have.
    pub values: Object,
    /// No attribute of a resource that refers to this one changes.
    pub contained: bool,
    /// Why a rollback could not undo the update.
    pub irreversible: Option<String>,
}

impl Effects {
    /// Whether an attribute keeps its value, or gets one that is known.
    pub fn keeps(&self, attribute: &str) -> bool {
        let names = |name: &String| match name.strip_suffix('*') {
            Some(start) => attribute.starts_with(start),
            None => name == attribute,
        };
        self.values.contains_key(attribute)
            || (self.stable.iter().any(names) && !self.changing.iter().any(names))
    }
}

/// Labels that order the resources of one stack.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ordering {
    /// Labels that others may wait for.
    pub provides: Vec<String>,
    /// Labels to wait for.
    pub follows: Vec<String>,
}
