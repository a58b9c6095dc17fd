//! What others are told when a stack's operation begins or ends.

use cresset_contract::Object;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::revision::Author;
use super::stack::StackRecord;
use crate::caller::Tenant;
use crate::ids::StackId;
use crate::status::{State, Status};
use crate::text::shorten;

/// Receivers limit the size of a message, and a user must not be able to pass that.
const DESCRIPTION_CHARACTERS: usize = 1_000;

/// A stack as it was when it reached a status. It holds no secret.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Notice {
    /// It stays the same however often the notice is delivered.
    pub id: Uuid,
    /// When the status was reached.
    pub time: Timestamp,
    /// Where the stack lives.
    pub tenant: Tenant,
    /// The stack's id.
    pub stack_id: StackId,
    /// The stack's name.
    pub stack_name: String,
    /// The start of its template's description.
    pub description: String,
    /// Its tags.
    pub tags: Vec<String>,
    /// When it was created.
    pub created_at: Timestamp,
    /// When its latest operation after the first began.
    pub updated_at: Option<Timestamp>,
    /// The status reached.
    pub status: Status,
    /// Why.
    pub reason: String,
    /// The user who asked for the operation. None if a signal has set it off.
    pub author: Option<Author>,
    /// The id under which their request was answered and logged.
    pub request_id: Option<String>,
    /// The operation is a nested stack's part in one of the root stack.
    pub is_part: bool,
    /// Present if it tells of one of the stack's resources, and not of an operation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resizing: Option<Box<Resizing>>,
}

/// A change that a resource makes to its child stack at the word of another, as a group does for
/// a scaling policy.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Resizing {
    /// How far it has come.
    pub state: State,
    /// The resource's reference.
    pub group: String,
    /// How many members it has.
    pub size: usize,
    /// The numbers and short words of the message that asked for it.
    pub asked: Object,
    /// Why it failed.
    pub failure: Option<String>,
}

impl Notice {
    pub(crate) fn of(stack: &StackRecord) -> Self {
        let provenance = &stack.operation.provenance;
        Self {
            id: Uuid::new_v4(),
            time: Timestamp::now(),
            tenant: stack.tenant.clone(),
            stack_id: stack.id.clone(),
            stack_name: stack.name.clone(),
            description: stack.description.chars().take(DESCRIPTION_CHARACTERS).collect(),
            tags: stack.settings.tags.clone(),
            created_at: stack.created_at,
            updated_at: stack.updated_at,
            status: stack.status,
            reason: shorten(stack.reason.clone()),
            author: provenance.author.clone(),
            request_id: provenance.request_id.clone(),
            is_part: stack.parent().is_some() && stack.operation.origin.is_some(),
            resizing: None,
        }
    }

    /// How many seconds the operation took, if it has ended.
    pub(crate) fn seconds(&self) -> Option<f64> {
        let took = self.time.duration_since(self.updated_at.unwrap_or(self.created_at));
        (!self.status.is_in_progress()).then(|| took.as_secs_f64().max(0.0))
    }
}
