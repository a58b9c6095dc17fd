//! Lets a stack be deleted though a resource that it retains is still using others.
//!
//! Those are deleted if the cloud allows it, as it does the port behind a retained floating IP.
//! If it refuses, as it does the port of a retained server, they are left in place too. So is
//! one that would take the retained object with it, as a network does its subnet.

use std::sync::Arc;

use super::turn::Turn;
use crate::assess::claims;
use crate::error::{Work, unless_failed};
use crate::records::{Goal, ResourceRecord};
use crate::state::{Context, Incarnation, Placed};
use crate::status::Action;
use crate::text::strings;

/// The path of the retained resource for whose sake an incarnation stays, if it does.
pub(super) fn user_of(record: &ResourceRecord) -> Option<&str> {
    let is_refused = record.life.status() == Action::Delete.failed() && record.ledger.was_refused;
    record.history.retained_user.as_deref().filter(|_| is_refused || record.history.holds_retained)
}

/// Notes, on all that an incarnation may be using, that it is about to be left in the cloud.
pub(super) async fn note(turn: &Turn, incarnation: &Arc<Incarnation>) -> Work {
    let (context, record) = (&turn.context, incarnation.record());
    let is_all_left = context.root().is_none_or(|root| root.operation.goal == Goal::Abandon);
    let has_nothing = record.ledger.objects.is_empty() && !claims::are_stated(context, &record);
    if is_all_left || has_nothing {
        return Ok(());
    }
    let used = used_by(context, incarnation).await?;
    let learnt = incarnation.record();
    let fixed = learnt.claims.holding().filter(|claim| claim.fixed);
    let fixed_on = Vec::from_iter(fixed.flat_map(|claim| &claim.on));
    let own_path = || context.path_to(&record.name).join("/");
    let path = user_of(&record).map_or_else(own_path, str::to_owned);
    turn.write(|write| {
        for Placed { stack, incarnation } in &used {
            let (theirs, used) = (context.with(stack.clone()), incarnation.record());
            let is_inside = fixed_on.iter().any(|id| used.ledger.has_id(id));
            let holds_retained = is_inside && theirs.is_leaving(&used);
            incarnation.amend(|record, _| {
                record.history.retained_user = Some(path.clone());
                record.history.holds_retained |= holds_retained;
            });
            theirs.save(incarnation, &mut write.batch);
        }
        if user_of(&record).is_some() {
            let reason = format!("it is left in place, since the retained {path} is using it");
            let (stack, status) = (context.stack.record(), Action::Delete.in_progress());
            write.resource_event(&stack, &record, status, reason);
        }
        Ok(())
    })
}

/// The incarnations whose objects one refers to or has claims on, in any stack of the tree.
async fn used_by(context: &Context, incarnation: &Arc<Incarnation>) -> Work<Vec<Placed>> {
    context.tree.build_index().await?;
    if incarnation.record().claims.held.is_none() {
        let placed = Placed { stack: context.stack.clone(), incarnation: incarnation.clone() };
        unless_failed(Box::pin(claims::learn(context, &placed)).await)?;
    }
    let record = incarnation.record();
    let found = record.kept.found.iter().map(|(_, id)| id);
    let supports = record.claims.holding().flat_map(|claim| &claim.on);
    let ids = strings(record.properties.values()).chain(found.chain(supports).map(String::as_str));
    let mut used = Vec::from_iter(ids.flat_map(|id| context.tree.index().with_physical_id(id)));
    used.retain(|other| other.incarnation.id != record.id);
    Ok(used)
}
