//! The three ways in which a lower layer calls a higher one.
//!
//! A task may start an operation on a child stack, whose tasks may do the same. That is the
//! engine's one true loop, and it goes through [`Children`]. A message may be for any stack
//! and may start a task, so it goes through [`Courier`]. A task may ask what other resources
//! hold, which takes their plugins' answers, so that goes through [`Watcher`].

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use cresset_contract::{Fault, Message, Object};
use cresset_sandbox::ResourceType;
use cresset_template::Lookup;
use serde::Deserialize;
use serde_json::Value;

use super::{Context, Host, Incarnation};
use crate::error::{Result, Work};
use crate::ids::OperationId;
use crate::ids::ResourceId;
use crate::records::{Goal, Location, ResourceRecord, Running, Watchlist};

#[derive(Clone, Copy)]
pub(crate) struct Ports {
    pub children: &'static dyn Children,
    pub courier: &'static dyn Courier,
    pub watcher: &'static dyn Watcher,
}

/// What can be done with a resource's child stack. `context` is the resource's stack, and
/// `child` the child.
#[async_trait]
pub(crate) trait Children: Send + Sync {
    /// Begins an operation with this id that creates or updates the child, and gives the child.
    async fn apply(
        &self,
        context: &Context,
        holder: (&Incarnation, &Running),
        id: OperationId,
        spec: &ChildSpec<'_>,
    ) -> Work<Context>;

    /// Begins an operation with this id that takes more members to the child's present definition.
    fn go_on(&self, child: &Context, running: &Running, id: OperationId, next: &Sequel) -> Work;

    /// Begins an operation with this id that leaves the child's definition as it is.
    fn pass_on(&self, child: &Context, running: &Running, id: OperationId, goal: Goal) -> Work;

    /// Has the child's operation run, unless it has ended or is running.
    fn carry_on(&self, child: &Context);

    fn cancel(&self, child: &Context);

    /// The value of an output, if the child has one of that name.
    async fn output(&self, child: &Context, name: &str) -> Work<Option<Lookup>>;

    /// An attribute of a member, or with no path its reference.
    async fn value(&self, child: &Context, member: &str, path: Option<&[Value]>) -> Work<Lookup>;

    /// The members that would change if a resource with these properties applied this child.
    async fn outdated(
        &self,
        context: &Context,
        holder: (&ResourceRecord, &Object),
        plugin: &ResourceType,
        child: Value,
    ) -> Work<Vec<String>>;
}

/// Gets messages handled.
#[async_trait]
pub(crate) trait Courier: Send + Sync {
    /// Puts a message in an incarnation's inbox, on whichever host has its stack.
    async fn deliver(&self, host: &Arc<Host>, to: Location, message: Message) -> Result<()>;

    /// Has the messages in an incarnation's inbox handled in the background.
    fn wake(&self, context: &Context, incarnation: &Arc<Incarnation>);
}

/// Finds out what others hold on the objects that a resource watches.
#[async_trait]
pub(crate) trait Watcher: Send + Sync {
    /// What there is to tell the resource with this name of the objects with these ids.
    async fn look(&self, context: &Context, name: &str, ids: Vec<String>) -> Work<Watchlist>;

    /// Whether another resource of the tree holds a claim with this key, and is to stay.
    async fn is_shared(&self, context: &Context, asker: &ResourceId, key: &str) -> Work<bool>;
}

/// What a child stack is to hold.
#[expect(clippy::large_enum_variant, reason = "it only passes from a call to its child")]
pub(crate) enum ChildSpec<'a> {
    /// The nested template that is the resource's type.
    Template,
    Written(&'a ResourceType, Written),
}

/// The argument of `stacks.apply` that has no template.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sequel {
    pub only: BTreeSet<String>,
    #[serde(default, rename = "commit")]
    pub commits: bool,
}

/// A child stack that a plugin has written: the argument of `stacks.apply`, or the result of `expand`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Written {
    pub text: String,
    pub parameters: Object,
    pub timeout_mins: Option<u32>,
    pub commits: bool,
    pub held: BTreeSet<String>,
    pub only: Option<BTreeSet<String>>,
    pub transient: BTreeSet<String>,
    /// See [`InHeat::quoted_in`](cresset_template::InHeat::quoted_in).
    pub quoted_in: Option<String>,
}

impl Written {
    pub fn read(child: &Value) -> Result<Self, Fault> {
        fn field<'a, T: Deserialize<'a>>(
            child: &'a Value,
            name: &str,
            what: &str,
        ) -> Result<Option<T>, Fault> {
            Option::deserialize(&child[name]).map_err(|_| invalid(name, what))
        }
        fn invalid(name: &str, what: &str) -> Fault {
            Fault::new(Fault::INVALID, format!("a child stack's {name} must be {what}"))
        }

        let text = match child.get("template") {
            Some(Value::String(text)) => text.clone(),
            Some(template @ Value::Object(_)) => template.to_string(),
            _ => return Err(invalid("template", "an object or a text")),
        };
        Ok(Self {
            text,
            parameters: field(child, "parameters", "an object")?.unwrap_or_default(),
            timeout_mins: field(child, "timeout_mins", "a whole number")?.filter(|it| *it > 0),
            commits: field(child, "commit", "true or false")?.unwrap_or_default(),
            held: field(child, "hold", "a list of names")?.unwrap_or_default(),
            only: field(child, "only", "a list of names")?,
            transient: field(child, "transient", "a list of names")?.unwrap_or_default(),
            quoted_in: field(child, "quoted_in", "a text")?,
        })
    }
}

impl ChildSpec<'_> {
    pub fn written(&self) -> Option<&Written> {
        match self {
            Self::Written(_, written) => Some(written),
            Self::Template => None,
        }
    }
}
