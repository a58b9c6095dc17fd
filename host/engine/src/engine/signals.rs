//! Lets a signal in, unless it would lie unhandled with nobody told.

use std::sync::Arc;

use cresset_contract::Message;

use crate::error::{Error, Result};
use crate::state::{Context, Incarnation, inbox};
use crate::status::{Action, Status};

/// Puts a message in an inbox. `lapse` is why the stack can do no work of its own, if it cannot.
pub(super) fn admit(
    context: &Context,
    incarnation: &Arc<Incarnation>,
    message: &Message,
    lapse: Option<&Error>,
) -> Result<()> {
    let record = incarnation.record();
    let report = |status: Status, reason: String| {
        let stack = context.stack.record();
        context.tree.write(|write| write.resource_event(&stack, &record, status, reason));
    };
    let status = record.life.status();
    if status == Action::Suspend.complete() && message.source != inbox::DEPLOYMENTS {
        report(status, format!("Cannot signal resource during {}", status.action));
    }
    if message.source != inbox::DEPLOYMENTS && inbox::takes_alarms(context, &record) {
        super::apart::check_alarm(context)?;
    }
    let Some(lapse) = lapse else { return inbox::deliver(context, incarnation, message) };
    inbox::check(context, &record)?;
    if inbox::takes_alarms(context, &record) {
        report(Action::Signal.failed(), format!("The signal was refused. {lapse}"));
        return Err(lapse.clone());
    }
    inbox::deliver(context, incarnation, message)?;
    if context.tree.check().is_err() {
        let reason = format!("The signal is kept until the stack is carried on. {lapse}");
        report(Action::Signal.in_progress(), reason);
    }
    Ok(())
}
