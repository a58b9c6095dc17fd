//! The answer of the `watch` route, for clients written in Rust.

use serde::{Deserialize, Serialize};

/// What has happened to a stack and its nested stacks since a cursor.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Watch {
    /// Such as `CREATE_IN_PROGRESS`.
    pub stack_status: String,
    /// Why it has that status.
    pub stack_status_reason: String,
    /// Nothing more will happen unasked, and every event has been given.
    pub finished: bool,
    /// This host is at work on it. If not, and it is unfinished, another is, or it was interrupted.
    pub running: bool,
    /// There are more events to read at once.
    pub more: bool,
    /// What to pass as `after` next time.
    pub cursor: u64,
    /// The events, oldest first.
    pub events: Vec<WatchEvent>,
    /// What the running actions say that they are doing.
    pub progress: Vec<Progress>,
}

/// One change of status.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WatchEvent {
    /// The event's id.
    pub id: String,
    /// When it happened, in RFC 3339 form with fractions of a second.
    pub event_time: String,
    /// Resource names from the root down to the resource, or to the one that holds the stack.
    pub path: Vec<String>,
    /// It is a stack's own event.
    pub is_stack: bool,
    /// The name of the resource or stack.
    pub resource_name: String,
    /// Its type.
    pub resource_type: String,
    /// The status reached.
    pub resource_status: String,
    /// Why.
    pub resource_status_reason: String,
    /// The cloud's id for the resource, or the stack's id.
    pub physical_resource_id: Option<String>,
}

/// What one running action is doing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Progress {
    /// Resource names from the root down.
    pub path: Vec<String>,
    /// The plugin's words.
    pub message: String,
}
