//! Tells others when a resource changes its child stack at the word of another resource.

use cresset_contract::Object;
use serde_json::Value;

use crate::error::Failure;
use crate::records::{Notice, Resizing, ResourceRecord, Task};
use crate::state::{Context, inbox};
use crate::status::State;

/// The most fields of a message that a notice repeats, and the most bytes of each.
const KEPT: (usize, usize) = (16, 64);

/// The notice of such a change, if that is what a task is. `ended` is none at its start.
pub(crate) fn resizing_notice(
    (context, child): (&Context, &Context),
    (holder, task): (&ResourceRecord, &Task),
    ended: Option<Option<&Failure>>,
) -> Option<Notice> {
    let Task::Signal(message) = task else { return None };
    let fields = message.body.as_object().filter(|_| message.source == inbox::PEER)?;
    let secrets = context.secrets(holder);
    let is_brief = |(key, value): &(&String, &Value)| {
        let is_word =
            value.as_str().is_some_and(|it| it.len() <= KEPT.1 && secrets.message(it) == it);
        key.len() <= KEPT.1 && (value.is_number() || is_word)
    };
    let asked = fields.iter().filter(is_brief).take(KEPT.0);
    let members = child.stack.current_incarnations().into_iter().map(|it| it.record());
    let reference = holder.kept.reference.as_ref().or(holder.kept.physical_id.as_ref());
    let resizing = Resizing {
        state: match ended {
            None => State::InProgress,
            Some(None) => State::Complete,
            Some(Some(_)) => State::Failed,
        },
        group: secrets.message(reference.unwrap_or(&holder.name)),
        size: members.filter(|it| it.life.is_made() && it.life.departure().is_none()).count(),
        asked: Object::from_iter(asked.map(|(key, value)| (key.clone(), value.clone()))),
        failure: ended.flatten().map(Failure::to_string),
    };
    Some(Notice { resizing: Some(Box::new(resizing)), ..Notice::of(&context.stack.record()) })
}
