//! Judges whether an incarnation is fit to keep. A stored failure is only a reason to look:
//! what condemns an object is a fresh read, or the user's word.

use cresset_contract::{Export, Object, TypeManifest};
use serde::{Deserialize, Serialize};

use super::verdict::Mode;
use crate::records::{Condition, ResourceRecord};
use crate::status::Action;

/// What `observe` gives for a resource that exists.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Observed {
    pub properties: Object,
    /// Why it is beyond repair.
    pub problem: Option<String>,
    /// Why it is out of service, though sound.
    pub outage: Option<String>,
}

/// What a fresh read has shown.
#[derive(Debug, Clone)]
pub(crate) enum Reading {
    /// There was no cause to read, or the type cannot be read.
    Unread,
    Gone,
    Seen(Observed),
}

/// An incarnation's fitness. Its serialized form is the `health` fact.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Health {
    #[default]
    Sound,
    /// An action failed on it, and it is not known to be broken.
    Unfinished,
    Broken,
    Marked,
    Gone,
}

/// Whether a delete that failed got as far as an incarnation's main object.
pub(crate) fn is_deleted_in_part(record: &ResourceRecord) -> bool {
    record.life.condition() == Condition::Unfinished(Action::Delete)
        && record.kept.physical_id.as_ref().is_some_and(|id| record.ledger.is_released(id))
}

/// Whether an update must read an incarnation before it decides.
pub(crate) fn needs_reading(record: &ResourceRecord, schema: &TypeManifest, mode: Mode) -> bool {
    let has_failed =
        record.life.condition() != Condition::Sound || record.history.attempted.is_some();
    // Nothing has looked after it since it was replaced.
    let is_neglected = record.life.departure().is_some();
    // An attachment that has let go looks as if it were gone, and is about to take hold again.
    let is_misleading = !record.claims.yielded.is_empty() && !schema.holds_data;
    // One that owns an object is read all the same, since that may really be gone, or changed.
    let is_worth_a_look = (has_failed || mode.converge) && !record.ledger.objects.is_empty();
    let has_cause = has_failed || mode.converge || is_neglected;
    record.life.is_made() && has_cause && (!is_misleading || is_worth_a_look)
}

pub(crate) fn health(
    record: &ResourceRecord,
    schema: Option<&TypeManifest>,
    reading: &Reading,
    mode: Mode,
) -> Health {
    let condition = record.life.condition();
    let is_unfinished = matches!(condition, Condition::Unfinished(_) | Condition::Partial)
        || record.history.attempted.is_some();
    // A rollback returns to what there was, and mends only what the update has broken.
    let is_in_question = is_unfinished || (condition == Condition::Suspect && !mode.is_rollback);
    let can_be_read = schema.is_some_and(|schema| schema.has(Export::Observe));
    match reading {
        Reading::Gone => Health::Gone,
        _ if condition == Condition::Marked && !mode.is_rollback => Health::Marked,
        // A child stack mends its own members.
        _ if record.kept.child.is_some() => Health::Sound,
        Reading::Seen(Observed { problem: Some(_), .. }) if is_in_question => Health::Broken,
        _ if !is_unfinished => Health::Sound,
        _ if can_be_read || schema.is_some_and(|schema| schema.holds_data) => Health::Unfinished,
        // There is no telling what state it is in, and a new one costs nothing.
        _ => Health::Broken,
    }
}

/// The properties that an update starts from, if they are not the record's.
pub(crate) fn starting_point(
    record: &ResourceRecord,
    schema: &TypeManifest,
    reading: &Reading,
    new: &Object,
    mode: Mode,
) -> Option<Object> {
    let committed = record.baseline(mode.epoch).and_then(|baseline| baseline.holder.as_ref());
    let mut from = committed.map_or(&record.properties, |holder| &holder.properties).clone();
    let seen = match reading {
        Reading::Seen(observed) => &observed.properties,
        Reading::Unread | Reading::Gone => &Object::new(),
    };
    if let Some(attempted) = record.history.attempted.as_ref().filter(|_| committed.is_none()) {
        let names = attempted.keys().chain(record.properties.keys());
        for name in names.filter(|name| attempted.get(*name) != record.properties.get(*name)) {
            // A plugin that is told of no change would not undo what the failed update did.
            // One that plans for itself keeps track, since undoing may cost data.
            let is_taken_back =
                !schema.has(Export::Plan) && new.get(name) == record.properties.get(name);
            let value = seen.get(name).or(attempted.get(name).filter(|_| is_taken_back));
            from.extend(value.map(|value| (name.clone(), value.clone())));
        }
    }
    if mode.converge {
        from.extend(seen.clone());
    }
    Some(from).filter(|from| *from != record.properties)
}
