//! Asks a plugin something about a resource, which it cannot change.

use std::sync::atomic::Ordering::Relaxed;

use cresset_contract::{Answer, Export, Invocation};
use cresset_sandbox::ResourceType;
use serde_json::Value;

use super::run::Run;
use super::wait::Waiter;
use crate::error::{Stop, Work};
use crate::plan::{Health, Observed, Reading};
use crate::records::ResourceRecord;
use crate::secrets::Secrets;
use crate::state::{Context, Incarnation};
use crate::text::now;

/// How long a query may take. A user or an evaluation is waiting for it.
pub(super) const TIMEOUT_MS: u64 = 120_000;

/// What a query gave.
pub(crate) struct Reply {
    pub result: Answer,
    /// Secrets of other resources that the result may be built from.
    pub secrets: Secrets,
    /// The plugin made no call to the host, so the result follows from the invocation alone.
    pub is_pure: bool,
    /// The result may be built from a value that a preview cannot know.
    pub is_unknown: bool,
}

pub(crate) async fn query(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
    invocation: Invocation,
) -> Work<Reply> {
    query_with_health(context, record, plugin, invocation, Health::Sound).await
}

/// The same, with a value for the `health` fact.
pub(crate) async fn query_with_health(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
    invocation: Invocation,
    health: Health,
) -> Work<Reply> {
    let incarnation = Incarnation::new(record.clone());
    let mut run = Run::new(context, &incarnation, plugin, &invocation, None);
    run.health = health;
    let result =
        run.invoke(&mut Waiter::new(context, &incarnation, now() + TIMEOUT_MS, None)).await?;
    Ok(Reply {
        result,
        is_pure: !run.has_called.load(Relaxed),
        is_unknown: run.has_met_unknown.load(Relaxed),
        secrets: run.secrets.into_inner(),
    })
}

/// Reads a resource's live state, if its type can.
pub(crate) async fn observe(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
) -> Work<Reading> {
    if !plugin.manifest.has(Export::Observe) {
        return Ok(Reading::Unread);
    }
    let invocation = Invocation::Observe { properties: record.properties.clone() };
    let seen = query(context, record, plugin, invocation).await?.result?;
    Ok(parse::<Option<Observed>>(seen, "observe")?.map_or(Reading::Gone, Reading::Seen))
}

/// A plugin's result, as the type that its export promises.
pub(crate) fn parse<T: serde::de::DeserializeOwned>(value: Value, export: &str) -> Work<T> {
    serde_json::from_value(value).map_err(|error| {
        Stop::failed(format!("the plugin's {export} gave a malformed result: {error}"))
    })
}
