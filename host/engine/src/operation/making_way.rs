//! Has other incarnations give up the claims that a resource needs, wherever in the tree they are.
//!
//! Only a holder that the operation is going to delete, or has yet to come to, is disturbed.
//! If the template really asks for two holders of one thing, the cloud refuses, as in a create.

use std::sync::Arc;

use cresset_contract::{Claim, Export};

use super::moves::transplant;
use super::removal;
use super::turn::Turn;
use crate::assess::claims::{self, Obstacle};
use crate::error::{Failure, Stop, Work};
use crate::ids::ResourceId;
use crate::plan::{self, Mode};
use crate::prepare::upgrade;
use crate::records::{ClaimFacts, Parting, ResourceRecord, Task, Transition};
use crate::state::{Context, Incarnation, Order, Outlook, Placed, Stack, Write};
use crate::status::Action;
use crate::survey;

/// The claims that are to pass to a resource, with no cloud write, as its task begins.
#[derive(Default)]
pub(super) struct Handover(Vec<Obstacle>);

impl Handover {
    /// Records the hand-over and gives its keys, unless a holder has changed meanwhile.
    pub fn record(&self, context: &Context, write: &mut Write<'_>) -> Option<Vec<String>> {
        let is_unchanged = |it: &Obstacle| {
            let now = it.holder.incarnation.record();
            it.holder.stack.holds(&it.holder.incarnation)
                && now.life.running().is_none()
                && now.claims == it.record.claims
        };
        if !self.0.iter().all(is_unchanged) {
            return None;
        }
        for Obstacle { holder, yielding, .. } in &self.0 {
            holder
                .incarnation
                .amend(|it, _| it.claims.part_with(&yielding.handed_over, Parting::HandedOver));
            context.with(holder.stack.clone()).save(&holder.incarnation, &mut write.batch);
        }
        Some(
            self.0
                .iter()
                .flat_map(|it| &it.yielding.handed_over)
                .map(|it| it.key.clone())
                .collect(),
        )
    }
}

/// Gives what is left to hand over if the way is clear. Otherwise it clears the way, for which
/// the turn may have to give up its name, and gives none: the caller must then look again.
pub(super) async fn clear(turn: &mut Turn, obstacles: Vec<Obstacle>) -> Work<Option<Handover>> {
    let (mut handover, mut in_the_way) = (Handover::default(), Vec::new());
    for obstacle in obstacles {
        let Obstacle { record, yielding, .. } = &obstacle;
        if obstacle.cannot_yield() || !may_disturb(turn, &obstacle).await? {
            continue;
        }
        if yielding.must_go || !yielding.let_go.is_empty() || record.life.running().is_some() {
            in_the_way.push(obstacle);
        } else {
            handover.0.push(obstacle);
        }
    }
    if in_the_way.is_empty() {
        return Ok(Some(handover));
    }
    dislodge(turn, in_the_way).await.map(|()| None)
}

/// Has holders let go or be deleted, each after those that depend on it.
pub(super) async fn dislodge(turn: &mut Turn, mut obstacles: Vec<Obstacle>) -> Work {
    let is_doomed = |it: &&Obstacle| it.yielding.must_go && it.record.life.is_made();
    let doomed: Vec<_> = obstacles.iter().filter(is_doomed).map(|it| it.record.clone()).collect();
    for record in &doomed {
        for resting in claims::resting_on(&turn.context, record).await? {
            if may_disturb(turn, &resting).await? {
                obstacles.insert(0, resting);
            }
        }
    }
    let records: Vec<_> = obstacles.iter().map(|it| it.record.clone()).collect();
    let mut order = plan::graph_of(&records).reversed().sorted();
    // Letting go can be undone, so all of that comes before the first delete.
    order.sort_by_key(|at| obstacles.get(*at).is_some_and(|it| it.yielding.must_go));
    let home = (turn.context.clone(), turn.name.clone());
    let mut result = Ok(());
    for obstacle in order.into_iter().filter_map(|at| obstacles.get(at)) {
        result = dislodge_one(turn, obstacle).await;
        if let Err(Stop::Failed(failure)) = &mut result
            && (turn.context.stack.id != home.0.stack.id || turn.name != home.1)
        {
            let path = turn.context.path_to(&turn.name).join("/");
            *failure = Failure::new(format!("{path} is in its way: {failure}"));
        }
        if result.is_err() {
            break;
        }
    }
    turn.go_to(home.0, home.1).await.and(result)
}

async fn dislodge_one(turn: &mut Turn, obstacle: &Obstacle) -> Work {
    let Obstacle { holder: Placed { stack, incarnation }, record, yielding, evicted_from } =
        obstacle;
    turn.visit(&obstacle.holder).await?;
    let now = incarnation.record();
    if !stack.holds(incarnation) || now.revision != record.revision {
        return Ok(());
    } else if yielding.must_go {
        return Box::pin(removal::remove(turn, incarnation)).await;
    }
    if let Some(id) = evicted_from.as_ref().filter(|id| !now.claims.evicted_from.contains(id)) {
        turn.context.edit(incarnation, |record| record.claims.evicted_from.push(id.clone()));
    }
    let mut claims = yielding.let_go.clone();
    claims.retain(|claim| !now.claims.has_parted_with(claim));
    if claims.is_empty() {
        return Ok(());
    }
    upgrade(&turn.context, incarnation).await?;
    let_go(turn, incarnation, claims).await
}

async fn let_go(turn: &mut Turn, incarnation: &Arc<Incarnation>, claims: Vec<Claim>) -> Work {
    // What it gave up earlier may be another's by now, so it must not undo that again.
    let yielded = incarnation.record().claims.parted(&[Parting::LetGo, Parting::HandedOver]);
    let (at_stake, yielded) = (keys_of(&claims), keys_of(&yielded));
    let facts = ClaimFacts { at_stake, yielded, ..ClaimFacts::default() };
    turn.run(incarnation, Task::LetGo(claims), facts).await
}

/// Has an incarnation let go of what it stops asking for, if another resource is going to ask
/// for that. Left alone, it might keep it, as a port keeps an address, and its turn would be over.
pub(super) async fn let_go_of_unwanted(
    turn: &mut Turn,
    incarnation: &Arc<Incarnation>,
    mut unwanted: Vec<Claim>,
) -> Work {
    unwanted.retain(|old| !old.fixed);
    if unwanted.is_empty() {
        return Ok(());
    }
    let Some(outlook) = outlook(turn).await? else { return Ok(()) };
    // A claim that another wants just as it is can be handed over.
    let is_contested = |held: &Claim| {
        let mut values = outlook.wanted.get(&held.key).into_iter().flatten();
        unwanted.iter().any(|it| it.key == held.key) && values.any(|value| *value != held.value)
    };
    claims::learn_all(&turn.context).await?;
    let record = incarnation.record();
    let contested: Vec<_> =
        record.claims.holding().filter(|it| is_contested(it)).cloned().collect();
    let can_let_go =
        turn.context.type_of(&record).is_some_and(|it| it.manifest.has(Export::PrepareReplace));
    if contested.is_empty() || !can_let_go {
        return Ok(());
    }
    let_go(turn, incarnation, contested).await
}

/// Whether an incarnation must be replaced, since another needs a fixed claim that it stops asking for.
pub(super) async fn forfeits(turn: &Turn, id: &ResourceId, unwanted: &[Claim]) -> Work<bool> {
    Ok(unwanted.iter().any(|claim| claim.fixed)
        && outlook(turn).await?.is_some_and(|outlook| outlook.forfeited.contains(id)))
}

pub(super) fn keys_of(claims: &[Claim]) -> Vec<String> {
    claims.iter().map(|claim| claim.key.clone()).collect()
}

/// Moves a departing incarnation to the turn's name, as one that the resource may choose.
/// Says whether the operation may do that.
pub(super) async fn take_over(turn: &mut Turn, old: &Obstacle) -> Work<bool> {
    if !is_bound_to_leave(turn, old).await? {
        return Ok(false);
    }
    let (home, name) = (turn.context.clone(), turn.name.clone());
    let Placed { stack, incarnation } = &old.holder;
    let source = home.with(stack.clone());
    turn.visit(&old.holder).await?;
    turn.write(|write| {
        let record = incarnation.record();
        if !stack.holds(incarnation) || record.revision != old.record.revision {
            return Ok(());
        }
        let (from, to) =
            (source.path_to(&incarnation.name).join("/"), home.path_to(&name).join("/"));
        let reason = format!("{to} has taken over its object");
        write.resource_event(&stack.record(), &record, Action::Delete.complete(), reason);
        let moved = transplant((&source, incarnation), (&home, &name), &[], write)?;
        let cause = Failure::new(format!("it takes over the object of {from}"));
        Ok(home.dismiss(&moved, |departure| Transition::Move(cause, departure), write)?)
    })?;
    turn.go_to(home, name).await.map(|()| true)
}

async fn may_disturb(turn: &Turn, obstacle: &Obstacle) -> Work<bool> {
    if is_bound_to_leave(turn, obstacle).await? {
        return Ok(true);
    }
    let Obstacle { holder, record, yielding, .. } = obstacle;
    let Some(outlook) = outlook(turn).await?.filter(|_| !yielding.must_go) else {
        return Ok(false);
    };
    let is_to_change = !outlook.untouched.contains(&record.id) || waits_for(holder, turn);
    Ok(is_to_change && !has_had_its_turn(turn, &holder.stack, record))
}

/// Whether the root stack's operation has run a task on an incarnation, or is running one.
fn has_had_its_turn(turn: &Turn, stack: &Stack, record: &ResourceRecord) -> bool {
    let operation = &stack.record().operation;
    let is_begun = record
        .life
        .running()
        .is_some_and(|it| it.task.is_first() && it.cause.operation.as_ref() == Some(&operation.id));
    operation.origin == turn.walk.operation.origin
        && (is_begun || record.life.result_of(&operation.id).is_some())
}

/// Whether a holder is one of the turn's own incarnations, or is going to be deleted anyway.
async fn is_bound_to_leave(turn: &Turn, Obstacle { holder, record, .. }: &Obstacle) -> Work<bool> {
    let theirs = turn.context.with(holder.stack.clone());
    let is_own = holder.stack.id == turn.context.stack.id && record.name == turn.name;
    // Its name is held for as long as this stack's operation runs.
    if turn.context.holders().iter().any(|above| above.id == record.id) || theirs.is_moving(record)
    {
        return Ok(false);
    }
    // One that has departed may yet come back at its own turn, and so must not be deleted.
    let is_dropped = |order: &Order| order.compiled.resource(&record.name).is_none();
    let successor = holder.stack.current(&record.name).filter(|it| it.id != record.id);
    let is_final = record.life.departure().is_none()
        || !record.life.is_made()
        || holder.stack.order.lock().as_ref().is_some_and(is_dropped)
        || successor.is_some_and(|it| has_had_its_turn(turn, &holder.stack, &it.record()));
    if is_own || (theirs.is_leaving(record) && is_final) {
        return Ok(true);
    }
    if has_had_its_turn(turn, &holder.stack, record) {
        return Ok(false);
    }
    let Some(outlook) = outlook(turn).await? else { return Ok(false) };
    let mut ids = theirs.holders().into_iter().chain([record.clone()]).map(|it| it.id.clone());
    Ok(ids.any(|id| outlook.leaving.contains(&id)))
}

/// What the rest of the root stack's operation will do. None if the turn is no part of that.
async fn outlook(turn: &Turn) -> Work<Option<Arc<Outlook>>> {
    let tree = &turn.context.tree;
    let Some(root) = turn.context.at_root() else { return Ok(None) };
    let operation = root.stack.record().operation.clone();
    if turn.walk.operation.origin.as_ref() != Some(&operation.id) {
        return Ok(None);
    }
    let mut known = tree.outlook.lock().await;
    if known.as_ref().is_none_or(|(id, _)| *id != operation.id) {
        let (compiled, mode) = (root.compiled().await?, Mode::of(&operation.goal, tree.epoch()));
        *known = Some((
            operation.id,
            Arc::new(Box::pin(survey::outlook(&root, &compiled, mode)).await?),
        ));
    }
    Ok(known.as_ref().map(|(_, outlook)| outlook.clone()))
}

/// Whether a holder's turn is sure to come after this one, in the stack where their paths part.
fn waits_for(holder: &Placed, turn: &Turn) -> bool {
    let theirs = turn.context.with(holder.stack.clone()).spot_of(&holder.incarnation.name);
    theirs.parts_from(&turn.context.spot_of(&turn.name)).is_some_and(|(stack, theirs, own)| {
        let order = turn.context.tree.loaded(stack).and_then(|stack| stack.order.lock().clone());
        order.is_some_and(|order| order.waits_for(theirs, own))
    })
}
