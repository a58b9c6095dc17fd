//! One atomic change to the store, with its events.

use cresset_store::Batch;
use jiff::Timestamp;

use crate::error::Result;
use crate::records::{Author, Event, Notice, ResourceRecord, StackRecord, Transition, keys};
use crate::status::{Action, Status};

/// Whoever has one holds the tree's write lock.
pub(crate) struct Write<'a> {
    pub batch: Batch,
    /// The user behind its events, if those are no part of an operation.
    pub author: Option<Author>,
    /// The starts and ends of operations that it records.
    pub notices: Vec<Notice>,
    last_event: &'a mut u64,
}

impl<'a> Write<'a> {
    pub(super) fn new(last_event: &'a mut u64) -> Self {
        Self { batch: Batch::new(), author: None, notices: Vec::new(), last_event }
    }

    /// Its batch, with its notices in each of some outboxes, and those notices.
    pub(super) fn close(mut self, outboxes: &[&str]) -> (Batch, Vec<Notice>) {
        for outbox in outboxes {
            for (place, notice) in self.notices.iter().enumerate() {
                let key = format!("{}{outbox}/{}", keys::notices(&notice.tenant), notice.id);
                let turn = keys::outbox_at(outbox, notice.time);
                self.batch.put(format!("{turn}-{place:04x}-{}", notice.id), &key);
                self.batch.put(key, notice);
            }
        }
        (self.batch, self.notices)
    }

    /// The sequence of the last event.
    pub fn last_event(&self) -> u64 {
        *self.last_event
    }

    /// Takes a record through one step of its life, and adds the events that say so.
    pub fn advance(
        &mut self,
        stack: &StackRecord,
        record: &mut ResourceRecord,
        transition: Transition,
    ) -> Result<()> {
        for (status, reason) in record.life.apply(transition)? {
            record.revision += 1;
            self.resource_event(stack, record, status, reason);
        }
        Ok(())
    }

    /// Records that a stack has reached its status, and gives the event's sequence.
    pub fn stack_event(&mut self, stack: &StackRecord) -> u64 {
        self.event(stack, None, Some(stack.id.to_string()), stack.status, stack.reason.clone())
    }

    /// Records something that happened to a resource.
    pub fn resource_event(
        &mut self,
        stack: &StackRecord,
        resource: &ResourceRecord,
        status: Status,
        reason: String,
    ) {
        let name_and_type = (resource.name.clone(), resource.spec.type_name.clone());
        self.event(stack, Some(name_and_type), resource.shown_physical_id(), status, reason);
    }

    fn event(
        &mut self,
        stack: &StackRecord,
        resource: Option<(String, String)>,
        physical_id: Option<String>,
        status: Status,
        reason: String,
    ) -> u64 {
        *self.last_event += 1;
        let is_of_operation = resource.is_none()
            || (stack.status.is_in_progress() && status.action != Action::Signal);
        let operator = stack.operation.provenance.author.as_ref().filter(|_| is_of_operation);
        let event = Event {
            author: self.author.as_ref().or(operator).cloned(),
            sequence: *self.last_event,
            time: Timestamp::now(),
            stack_id: stack.id.clone(),
            stack_name: stack.name.clone(),
            path: stack.path(),
            resource,
            physical_id,
            status,
            reason,
        };
        self.batch.put(keys::event(&stack.root_id, event.sequence), &event);
        event.sequence
    }
}
