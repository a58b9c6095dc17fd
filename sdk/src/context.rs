//! The resource itself and its surroundings. Every plugin may use these.

use std::time::Duration;

use serde_json::Value;

use crate::bindings::host::context as host;
use crate::json::parsed;
use crate::{Error, Property, Result};

/// A fact by its name in `wit/imports.wit`, or null if the host has no such fact.
pub fn fact(name: &str) -> Value {
    parsed(&host::fact(name))
}

fn text(name: &str) -> String {
    fact(name).as_str().unwrap_or_default().to_owned()
}

macro_rules! texts {
    ($($(#[$doc:meta])* $function:ident = $name:literal;)*) => {$(
        $(#[$doc])*
        pub fn $function() -> String {
            text($name)
        }
    )*};
}

texts! {
    /// The resource's name in its template.
    resource_name = "resource-name";
    /// The UUID of this incarnation of the resource. A replacement has another.
    resource_id = "resource-id";
    /// A name for an object that the user did not name: `stack-resource-suffix`.
    physical_name = "physical-name";
    /// The resource's status, such as `CREATE_COMPLETE`.
    status = "status";
    /// The stack's action, such as `UPDATE`.
    operation = "operation";
    /// The name of the resource's stack.
    stack_name = "stack-name";
    /// The id of the resource's stack.
    stack_id = "stack-id";
    /// The id of the outermost stack.
    root_stack_id = "root-stack-id";
    /// The id of the stack's project.
    project_id = "project-id";
    /// The id of the user on whose behalf the action runs.
    user_id = "user-id";
    /// The stack's region.
    region = "region";
}

/// The physical id, once one is set.
pub fn physical_id() -> Option<String> {
    Some(text("physical-id")).filter(|id| !id.is_empty())
}

/// The physical id, where the work makes no sense without one.
pub fn require_physical_id() -> Result<String> {
    physical_id().ok_or_else(|| Error::not_found("the resource was never created"))
}

/// Records the physical id. Do so as soon as it is known.
pub fn set_physical_id(id: &str) -> Result<()> {
    Ok(host::set_physical_id(Some(id))?)
}

/// Forgets the physical id.
pub fn clear_physical_id() -> Result<()> {
    Ok(host::set_physical_id(None)?)
}

/// The attributes that the last action stored.
pub fn attributes() -> Value {
    fact("attributes")
}

/// What is known of a resource's fitness, when an update is planned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Health {
    /// Nothing is wrong with it.
    Sound,
    /// An action failed on it, and it is not known to be broken.
    Unfinished,
    /// A fresh read has found a [problem](crate::Observation::problem).
    Broken,
    /// The user has marked it unhealthy, which asks for a replacement.
    Marked,
}

/// The resource's health, for [`plan`](crate::Resource::plan).
pub fn health() -> Health {
    match text("health").as_str() {
        "unfinished" => Health::Unfinished,
        "broken" => Health::Broken,
        "marked" => Health::Marked,
        _ => Health::Sound,
    }
}

/// Whether the stack is on its way back from a failed update.
pub fn is_rolling_back() -> bool {
    operation() == "ROLLBACK"
}

/// Whether the deletion policy is `Snapshot`.
pub fn snapshot_on_delete() -> bool {
    text("deletion-policy") == "Snapshot"
}

/// The resource's `update_policy`.
pub fn update_policy<T: Property>() -> Result<T> {
    T::from_value(&fact("update-policy")).map_err(|error| error.context("update_policy"))
}

/// What the operator configured for this plugin.
pub fn settings<T: Property>() -> Result<T> {
    T::from_value(&fact("settings")).map_err(|error| error.context("the plugin's settings"))
}

/// The names of each stack and resource, from the root down.
pub fn stack_path() -> Value {
    fact("stack-path")
}

/// When the action times out, as [`now`] gives times.
pub fn deadline() -> Option<u64> {
    fact("deadline").as_u64()
}

/// A cloud object that this incarnation made or took over.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Owned {
    /// The name of its [`Kind`](crate::cloud::Kind).
    pub kind: String,
    /// The cloud's id.
    pub id: String,
}

/// The objects that this incarnation owns, oldest first. Whatever is still here
/// after `delete` succeeds, the host deletes.
pub fn ledger() -> Vec<Owned> {
    host::ledger().into_iter().map(|owned| Owned { kind: owned.kind, id: owned.id }).collect()
}

/// A value from the resource's private data, which is stored encrypted and
/// shown to no one. Ask for an `Option` if it may be absent.
pub fn data<T: Property>(key: &str) -> Result<T> {
    T::from_value(&parsed(&host::get_data(key))).map_err(|error| error.context(key))
}

/// Stores a value in the private data. Null removes it.
pub fn set_data(key: &str, value: impl Into<Value>) -> Result<()> {
    Ok(host::set_data(key, &value.into().to_string())?)
}

/// Keeps a secret out of this resource's messages, events and logs.
pub fn conceal(secret: &str) -> Result<()> {
    Ok(host::conceal(secret)?)
}

/// The resource's metadata, as a guest sees it.
pub fn metadata() -> Value {
    parsed(&host::metadata())
}

/// Replaces the plugin's layer of the metadata with an object.
pub fn set_metadata(layer: &Value) -> Result<()> {
    Ok(host::set_metadata(&layer.to_string())?)
}

/// What the plugin's layer of the metadata has under a key, or else the template's.
pub fn metadata_at(key: &str) -> Value {
    fact(&format!("metadata:{key}"))
}

/// Sets one key of the plugin's layer, at a cost that does not grow with the others. An urgent
/// change ends a peer's [`wait_metadata`](crate::peers::wait_metadata) at once.
pub fn put_metadata(key: &str, value: &Value, is_urgent: bool) -> Result<()> {
    Ok(host::put_metadata(key, &value.to_string(), is_urgent)?)
}

/// Milliseconds since the Unix epoch.
pub fn now() -> u64 {
    host::now()
}

/// The time that is `duration` from now, for a deadline.
pub fn after(duration: Duration) -> u64 {
    now().saturating_add(milliseconds(duration))
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// A number of seconds from a template as a duration. A negative one is zero.
pub fn seconds(seconds: f64) -> Duration {
    Duration::from_millis((seconds * 1000.0) as u64)
}

/// Waits. A restart of the host does not extend the wait.
pub fn sleep(duration: Duration) -> Result<()> {
    Ok(host::sleep(milliseconds(duration))?)
}

/// Secure random bytes, at most 65,536 a call.
pub fn random(length: u32) -> Vec<u8> {
    host::random(length)
}

/// A random UUID.
pub fn uuid() -> String {
    let mut bytes: [u8; 16] = random(16).try_into().unwrap_or_default();
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let mut text = format!("{:032x}", u128::from_be_bytes(bytes));
    for position in [8, 13, 18, 23] {
        text.insert(position, '-');
    }
    text
}

/// How much a line of the log matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// For the plugin's author.
    Debug,
    /// Routine.
    Info,
    /// Something went wrong, and the action carries on.
    Warn,
    /// Something went wrong.
    Error,
}

/// Writes to the host's log.
pub fn log(level: Level, message: &str) {
    let level = match level {
        Level::Debug => "debug",
        Level::Info => "info",
        Level::Warn => "warn",
        Level::Error => "error",
    };
    host::log(level, message);
}

/// Tells the user what the action is doing now.
pub fn progress(message: &str) {
    host::progress(message);
}
