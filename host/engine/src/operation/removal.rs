//! Deletes one incarnation, as far as its policy allows and no other resource needs its objects.

use std::sync::Arc;

use cresset_template::Hook;

use super::turn::Turn;
use crate::assess::claims;
use crate::error::{Work, unless_failed};
use crate::plan;
use crate::prepare::upgrade;
use crate::records::{ClaimFacts, Condition, Goal, Parting, ResourceRecord, Task};
use crate::state::{Context, Incarnation, Placed};
use crate::status::Action;

pub(super) async fn remove(turn: &mut Turn, incarnation: &Arc<Incarnation>) -> Work {
    let context = turn.context.clone();
    if !context.stack.holds(incarnation) {
        return Ok(());
    }
    let record = incarnation.record();
    if record.life.status() == Action::Delete.failed() {
        turn.has_finished(&record)?;
    }
    let is_abandoned = turn.walk.operation.goal == Goal::Abandon;
    let hooks: &[Hook] = if is_abandoned { &[] } else { &record.spec.hooks };
    turn.pause_at(Hook::PreDelete, hooks, &record).await?;
    let stays = is_abandoned
        || !plan::is_deleted_in_cloud(&record)
        || record.life.condition() == Condition::Untouched
        || is_anothers(&context, incarnation).await?;
    if stays {
        turn.run(incarnation, Task::Forget, ClaimFacts::default()).await?;
    } else {
        // If the newest version cannot read its state, the one that wrote it still can.
        unless_failed(upgrade(&context, incarnation).await)?;
        let yielded = given_up(&context, incarnation).await?;
        turn.run(incarnation, Task::Delete, ClaimFacts { yielded, ..ClaimFacts::default() })
            .await?;
    }
    turn.pause_at(Hook::PostDelete, hooks, &incarnation.record()).await
}

/// Whether the whole tree goes, so that nothing need be kept for another resource.
fn is_all_going(context: &Context) -> bool {
    context.tree.loaded(&context.tree.root_id).is_none_or(|root| root.record().is_emptied())
}

/// Whether all that an incarnation's delete could reach belongs to another incarnation.
async fn is_anothers(context: &Context, incarnation: &Incarnation) -> Work<bool> {
    let record = &incarnation.record();
    let are_stated = claims::are_stated(context, record);
    let mut namesakes: Vec<_> =
        context.stack.named(&record.name).iter().map(|it| it.record()).collect();
    namesakes.retain(|other| other.id != record.id);
    if !record.life.is_made() && namesakes.iter().any(|other| other.life.is_made()) {
        // A failed successor, whose delete might go by a name that the original has too.
        let has_done_nothing = record.ledger.is_blank() && !record.has_something_to_show();
        let reaches_cloud =
            context.newest_of(record).is_some_and(|it| !it.manifest.capabilities.cloud.is_empty());
        let shares =
            |other: &Arc<ResourceRecord>| plan::shares_object(record, other, true, are_stated);
        if (has_done_nothing && reaches_cloud) || namesakes.iter().any(shares) {
            return Ok(true);
        }
    }
    let Some(id) = record.kept.physical_id.as_ref().filter(|_| !is_all_going(context)) else {
        return Ok(false);
    };
    context.tree.build_index().await?;
    let others = context.tree.index().with_physical_id(id);
    if are_stated && others.len() > 1 {
        claims::learn_all(context).await?;
    }
    let record = &incarnation.record();
    Ok(others
        .iter()
        .filter(|other| other.incarnation.id != record.id && stays(context, other))
        .any(|other| {
            let is_successor =
                other.stack.id == context.stack.id && other.incarnation.name == record.name;
            plan::shares_object(record, &other.incarnation.record(), is_successor, are_stated)
        }))
}

fn stays(context: &Context, other: &Placed) -> bool {
    !context.with(other.stack.clone()).is_leaving(&other.incarnation.record())
}

/// The keys of the claims that an incarnation's delete must leave alone: those that it has let
/// go of, and those that are in effect for a resource that stays.
async fn given_up(context: &Context, incarnation: &Incarnation) -> Work<Vec<String>> {
    if !claims::are_stated(context, &incarnation.record()) {
        return Ok(Vec::new());
    }
    let mut given_up = incarnation.record().claims.parted(&[Parting::LetGo]);
    if !is_all_going(context) {
        claims::learn_all(context).await?;
        let record = incarnation.record();
        let handed_over = record.claims.parted(&[Parting::HandedOver]);
        for claim in handed_over.iter().chain(record.claims.holding()) {
            let holders = context.tree.index().holding(std::slice::from_ref(claim));
            let has_it = |other: &Placed| {
                let theirs = other.incarnation.record();
                theirs.id != record.id
                    && stays(context, other)
                    && (handed_over.contains(claim)
                        || theirs.claims.holding().any(|it| it.matches(claim)))
            };
            given_up.extend(holders.iter().any(has_it).then(|| claim.clone()));
        }
    }
    Ok(given_up.into_iter().map(|claim| claim.key).collect())
}
