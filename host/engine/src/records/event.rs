//! The record of one change of status.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::revision::Author;
use crate::ids::StackId;
use crate::status::Status;

/// Something that happened to a stack or to one of its resources.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Its place among the events of the root stack and all nested stacks, from 1.
    pub sequence: u64,
    /// When it happened.
    pub time: Timestamp,
    /// The stack's id.
    pub stack_id: StackId,
    /// The stack's name.
    pub stack_name: String,
    /// The names of the resources that lead from the root to that stack.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<String>,
    /// The resource's name and type, or none for an event of the stack itself.
    pub resource: Option<(String, String)>,
    /// The resource's physical id, or the stack's id.
    pub physical_id: Option<String>,
    /// The status reached.
    pub status: Status,
    /// Why. It holds no secret.
    pub reason: String,
    /// The user whose request it comes from. None for what a signal has set off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<Author>,
}

impl Event {
    /// Its id: a UUID, from which [`Event::sequence_of`] gets the sequence back.
    pub fn id(&self) -> String {
        let (_, random) = Uuid::parse_str(&self.stack_id).unwrap_or_default().as_u64_pair();
        let version_4 = (random.rotate_left(32) & !0xf000) | 0x4000;
        Uuid::from_u64_pair(version_4, VARIANT | self.sequence).to_string()
    }

    /// The sequence of the event with this id.
    pub fn sequence_of(id: &str) -> Option<u64> {
        let (_, low) = Uuid::parse_str(id).ok()?.as_u64_pair();
        Some(low & !VARIANT)
    }
}

/// The bit that makes the low half of a UUID well-formed.
const VARIANT: u64 = 1 << 63;
