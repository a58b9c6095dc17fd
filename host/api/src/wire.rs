//! What clients read: times and statuses as Heat writes them, and the answer of the `watch` route.

use cresset_engine::{Action, State, Status};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

/// Whole seconds, which is all that some clients parse.
pub(crate) fn time(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// Reads a status such as `CREATE_IN_PROGRESS`.
pub fn parse_status(text: &str) -> Option<Status> {
    let (action, state) = text.split_once('_')?;
    let action = Action::deserialize(StrDeserializer::<Error>::new(action)).ok()?;
    Some(Status { action, state: parse_state(state)? })
}

/// Reads the second half of a status, which is all that a snapshot has.
pub fn parse_state(text: &str) -> Option<State> {
    State::deserialize(StrDeserializer::<Error>::new(text)).ok()
}

/// A [`Status`] as one word.
mod status_text {
    use serde::de::Error as _;
    use serde::{Deserialize as _, Deserializer, Serializer};

    use super::{Status, parse_status};

    pub fn serialize<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(status)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Status, D::Error> {
        let text = String::deserialize(deserializer)?;
        parse_status(&text).ok_or_else(|| D::Error::custom(format!("{text:?} is not a status")))
    }
}

/// What has happened to a stack and its nested stacks since a cursor.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Watch {
    /// Such as `CREATE_IN_PROGRESS`.
    #[serde(with = "status_text")]
    #[schemars(with = "String")]
    pub stack_status: Status,
    /// Why it has that status.
    pub stack_status_reason: String,
    /// Nothing more will happen unasked, and every event has been given.
    pub finished: bool,
    /// This host is at work on it. If not, and it is unfinished, another is, or it was interrupted.
    pub running: bool,
    /// All that is left is to see whether requests in doubt land, and to delete their twins.
    #[serde(default)]
    pub only_awaits_twins: bool,
    /// Its operation was cancelled with no rollback. All that is left is the actions that had begun.
    #[serde(default)]
    pub cancelled: bool,
    /// There are more events to read at once.
    pub more: bool,
    /// What to pass as `after` next time.
    pub cursor: u64,
    /// The events, oldest first.
    pub events: Vec<WatchEvent>,
    /// What the running actions say that they are doing.
    pub progress: Vec<Progress>,
    /// The paths of the resources that have signals left to handle, if this host is at work on it.
    #[serde(default)]
    pub signalled: Vec<Vec<String>>,
}

/// One change of status.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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
    #[serde(with = "status_text")]
    #[schemars(with = "String")]
    pub resource_status: Status,
    /// Why.
    pub resource_status_reason: String,
    /// The cloud's id for the resource, or the stack's id.
    pub physical_resource_id: Option<String>,
    /// The user whose request it comes from.
    #[serde(default)]
    pub user_id: Option<String>,
}

/// What one running action is doing.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    /// Resource names from the root down.
    pub path: Vec<String>,
    /// The plugin's words.
    pub message: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_read_as_it_is_written() {
        for status in [Action::Create.in_progress(), Action::Rollback.failed(), Status::INIT] {
            assert_eq!(parse_status(&status.to_string()), Some(status));
        }
        for text in ["", "FAILED", "IN_PROGRESS", "CREATE_", "MY_CREATE_FAILED", "create_failed"] {
            assert_eq!(parse_status(text), None, "{text}");
        }
    }
}
