//! Deletes one incarnation, as far as its policy allows and no other resource needs its objects.

use std::sync::Arc;

use cresset_template::Hook;

use super::retention;
use super::turn::Turn;
use crate::assess::{claims, harm};
use crate::error::{Stop, Work, unless_failed};
use crate::plan;
use crate::prepare::upgrade;
use crate::records::{ClaimFacts, Condition, Goal, Harm, Parting, ResourceRecord, Task};
use crate::state::{Context, Incarnation, Placed};
use crate::status::Action;
use crate::text::strings;

pub(super) async fn remove(turn: &mut Turn, incarnation: &Arc<Incarnation>) -> Work {
    let context = turn.context.clone();
    if !context.stack.holds(incarnation) {
        return Ok(());
    }
    let record = incarnation.record();
    if record.life.status() == Action::Delete.failed()
        && let Err(stop) = turn.has_finished(&record)
    {
        return leave_if_used(turn, incarnation, stop).await;
    }
    harm::permit(&context, &record, Harm::End).await?;
    let is_abandoned = turn.walk.operation.goal == Goal::Abandon;
    let hooks: &[Hook] = if is_abandoned { &[] } else { &record.spec.hooks };
    turn.pause_at(Hook::PreDelete, hooks, &record).await?;
    if is_retained(turn, &record) {
        retention::note(turn, incarnation).await?;
    }
    let stays = is_only_forgotten(turn, incarnation).await?;
    hand_back(turn, incarnation).await?;
    if stays {
        turn.run(incarnation, Task::Forget, ClaimFacts::default()).await?;
    } else {
        // If the newest version cannot read its state, the one that wrote it still can.
        unless_failed(upgrade(&context, incarnation).await)?;
        let yielded = given_up(&context, incarnation).await?;
        let facts = ClaimFacts { yielded, ..ClaimFacts::default() };
        if let Err(stop) = turn.run(incarnation, Task::Delete, facts).await {
            leave_if_used(turn, incarnation, stop).await?;
        }
    }
    turn.pause_at(Hook::PostDelete, hooks, &incarnation.record()).await
}

/// Whether [`remove`] would delete anything in the cloud, so that others must let go of it first.
pub(super) async fn is_to_be_deleted(turn: &Turn, incarnation: &Incarnation) -> Work<bool> {
    let permit = harm::permit(&turn.context, &incarnation.record(), Harm::End).await;
    Ok(unless_failed(permit)?.is_some() && !is_only_forgotten(turn, incarnation).await?)
}

fn is_retained(turn: &Turn, record: &ResourceRecord) -> bool {
    turn.walk.operation.goal == Goal::Abandon
        || record.history.holds_retained
        || !plan::is_deleted_in_cloud(record)
}

async fn is_only_forgotten(turn: &Turn, incarnation: &Incarnation) -> Work<bool> {
    let record = incarnation.record();
    Ok(is_retained(turn, &record)
        || record.life.condition() == Condition::Untouched
        || is_anothers(&turn.context, incarnation).await?)
}

/// Forgets an incarnation whose delete has stopped, if a retained resource is the cause.
async fn leave_if_used(turn: &mut Turn, incarnation: &Arc<Incarnation>, stop: Stop) -> Work {
    if !matches!(stop, Stop::Failed(_)) || retention::user_of(&incarnation.record()).is_none() {
        return Err(stop);
    }
    retention::note(turn, incarnation).await?;
    turn.run(incarnation, Task::Forget, ClaimFacts::default()).await
}

/// Whether the whole tree goes, so that nothing need be kept for another resource.
fn is_all_going(context: &Context) -> bool {
    context.root().is_none_or(|root| root.is_emptied())
}

/// Whether all that an incarnation's delete could reach belongs to another incarnation.
async fn is_anothers(context: &Context, incarnation: &Incarnation) -> Work<bool> {
    let record = &incarnation.record();
    let are_stated = claims::are_stated(context, record);
    let is_made = record.life.is_made();
    if !is_made && is_idle_successor(context, record) {
        return Ok(true);
    } else if is_made && is_all_going(context) {
        return Ok(false);
    }
    context.tree.build_index().await?;
    // A failed create may have no id to go by, so that its delete goes by a name that it was given.
    let ids: Vec<&str> = match record.kept.physical_id.as_deref() {
        Some(id) => vec![id],
        None if is_made => Vec::new(),
        None => strings(record.properties.values()).collect(),
    };
    let mut others =
        Vec::from_iter(ids.iter().flat_map(|id| context.tree.index().with_physical_id(id)));
    // What a failed create has not made is another's, even if that one is on its way out.
    others.retain(|other| other.incarnation.id != record.id && (!is_made || stays(context, other)));
    others.retain(|other| other.incarnation.record().driver.is_like(&record.driver));
    if are_stated && !others.is_empty() && !is_all_going(context) {
        claims::learn_all(context).await?;
    }
    Ok(others.iter().any(|other| {
        let is_successor =
            other.stack.id == context.stack.id && other.incarnation.name == record.name;
        plan::shares_object(
            &incarnation.record(),
            &other.incarnation.record(),
            is_successor,
            are_stated,
        )
    }))
}

/// Whether a failed create has changed nothing in the cloud, and was to replace one that is made.
fn is_idle_successor(context: &Context, record: &ResourceRecord) -> bool {
    let plugin = context.type_of(record);
    plugin.is_some_and(|plugin| !plugin.manifest.capabilities.cloud.is_empty())
        && record.ledger.is_blank()
        && !record.has_something_to_show()
        && context.stack.named(&record.name).iter().any(|other| other.record().life.is_made())
}

/// Returns what a failed create has inherited to those that handed it over, so that it stays in
/// effect, and the create's delete leaves it alone.
async fn hand_back(turn: &Turn, incarnation: &Incarnation) -> Work {
    let (context, record) = (&turn.context, incarnation.record());
    if record.life.is_made() || record.claims.inherited.is_empty() {
        return Ok(());
    }
    context.tree.build_index().await?;
    let givers = context.tree.index().having_handed_over(&record.claims.sought);
    turn.write(|write| {
        for Placed { stack, incarnation: giver } in &givers {
            let mut returned = giver.record().claims.parted(&[Parting::HandedOver]);
            returned.retain(|claim| {
                record.claims.inherited.contains(&claim.key)
                    && record.claims.sought.iter().any(|it| it.matches(claim))
            });
            giver.amend(|giver, _| giver.claims.take_back(&returned));
            incarnation.amend(|taker, _| taker.claims.part_with(&returned, Parting::LetGo));
            context.with(stack.clone()).save(giver, &mut write.batch);
            context.save(incarnation, &mut write.batch);
        }
        Ok(())
    })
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
        let mut own = Vec::from_iter(record.claims.holding().cloned());
        if own.is_empty() && record.life.is_made() {
            // It was undone by hand, and another may have set up the very same since.
            own = claims::asked_for(context, &record).await?;
        }
        for claim in handed_over.iter().chain(&own) {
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
