//! Asks plugins for their claims, and finds the incarnations that are in a resource's way.

use std::collections::HashSet;
use std::sync::Arc;

use cresset_contract::{Change, Claim, Draft, Export, Fault, Invocation};
use cresset_sandbox::ResourceType;

use super::{Candidate, plan_for};
use crate::error::{Stop, Work};
use crate::ids::ResourceId;
use crate::plan::{self, Health, Mode, Plan, Yielding};
use crate::prepare::{Prepared, upgraded};
use crate::records::{Claims, Parting, ResourceRecord};
use crate::state::{Context, Placed};
use crate::task::{parse, query_with_health};

/// Bounds what one resource keeps in its record, and the look-ups that it causes.
const MOST_CLAIMS: usize = 4_096;
const LONGEST_KEY: usize = 512;

/// An incarnation that holds something which another needs, and how it would give that up.
#[derive(Clone)]
pub(crate) struct Obstacle {
    pub holder: Placed,
    /// The record that `yielding` was worked out from.
    pub record: Arc<ResourceRecord>,
    pub yielding: Yielding,
    /// The object that it is to let go of, so that this can be deleted.
    pub evicted_from: Option<String>,
}

impl Obstacle {
    /// Whether only its delete would clear the way, and its policy forbids that.
    pub fn cannot_yield(&self) -> bool {
        self.yielding.must_go
            && self.record.life.is_made()
            && !plan::is_deleted_in_cloud(&self.record)
    }
}

fn with_claims(context: &Context, record: &ResourceRecord) -> Option<Arc<ResourceType>> {
    let plugin = context.type_of(record).filter(|it| it.manifest.has(Export::Claims));
    plugin.filter(|_| record.spec.external_id.is_none())
}

/// Whether an incarnation's type states its claims.
pub(crate) fn are_stated(context: &Context, record: &ResourceRecord) -> bool {
    with_claims(context, record).is_some()
}

async fn ask(
    context: &Context,
    record: &ResourceRecord,
    properties: Draft,
    (held, health): (bool, Health),
) -> Work<Vec<Claim>> {
    let Some(plugin) = with_claims(context, record) else { return Ok(Vec::new()) };
    let invocation = Invocation::Claims { properties, held };
    let reply = query_with_health(context, record, &plugin, invocation, health).await?;
    let claims: Vec<Claim> = match reply.result {
        // No one holds what does not exist, and the action itself will say what is missing.
        Err(fault) if fault.is(Fault::NOT_FOUND) || fault.is(Fault::AMBIGUOUS) => Vec::new(),
        result => parse(result?, "claims")?,
    };
    let is_malformed = |claim: &Claim| !(1..=LONGEST_KEY).contains(&claim.key.len());
    if claims.len() > MOST_CLAIMS || claims.iter().any(is_malformed) {
        let limit = format!("{MOST_CLAIMS} claims, with keys of 1 to {LONGEST_KEY} bytes");
        return Err(Stop::failed(format!("plugin {} may state {limit}", plugin.plugin)));
    }
    Ok(claims)
}

/// What an incarnation needs for the properties that it is to have.
pub(crate) async fn wanted(
    context: &Context,
    record: &ResourceRecord,
    prepared: &Prepared,
) -> Work<Vec<Claim>> {
    wanted_in_place_of(context, record, prepared, &[]).await
}

/// The same for a new incarnation, whose plugin is told the health of the one that it replaces.
pub(crate) async fn wanted_in_place_of(
    context: &Context,
    record: &ResourceRecord,
    prepared: &Prepared,
    rejected: &[Candidate],
) -> Work<Vec<Claim>> {
    if !are_stated(context, record) {
        return Ok(Vec::new());
    }
    let mut record = record.clone();
    record.spec.renew(&prepared.wanted.spec);
    let made = rejected.iter().find(|old| old.record.life.is_made());
    let health = made.map_or(Health::Sound, |old| old.plan.health);
    ask(context, &record, prepared.wanted.draft.clone(), (false, health)).await
}

/// What an incarnation's present properties ask for.
pub(crate) async fn asked_for(context: &Context, record: &ResourceRecord) -> Work<Vec<Claim>> {
    ask(context, record, record.properties.clone().into(), (false, Health::Sound)).await
}

/// What an incarnation's present properties ask for, and its new ones do not.
pub(crate) async fn unwanted(
    context: &Context,
    record: &ResourceRecord,
    prepared: &Prepared,
) -> Work<Vec<Claim>> {
    if !are_stated(context, record) || record.properties == prepared.wanted.draft.values {
        return Ok(Vec::new());
    }
    let mut old = asked_for(context, record).await?;
    if !old.is_empty() {
        let sought = wanted(context, record, prepared).await?;
        old.retain(|old| sought.iter().all(|new| new.key != old.key));
    }
    Ok(old)
}

/// Makes sure that an incarnation's record says what it holds. A preview keeps that in memory.
pub(crate) async fn learn(context: &Context, placed: &Placed) -> Work {
    let (context, before) = (&context.with(placed.stack.clone()), placed.incarnation.record());
    let context = &Context { foresight: None, ..context.clone() };
    let record = upgraded(context, &before).await?.map_or_else(|| before.clone(), Arc::new);
    let ask = |held| ask(context, &record, record.properties.clone().into(), (held, Health::Sound));
    let has_begun = record.life.is_made() || !record.ledger.is_blank();
    let held = if has_begun { ask(true).await? } else { Vec::new() };
    // It made way for a successor before its type stated claims, and so let go of them all.
    let has_made_way = record.claims.yielded.iter().find(|(claim, _)| *claim == Claims::place());
    let given_up = match has_made_way {
        Some((_, parting)) => Some((ask(false).await?, *parting)),
        None => None,
    };
    context.edit(&placed.incarnation, |record| {
        // If a task has ended meanwhile, the answer is out of date, and it is asked again.
        if record.revision == before.revision {
            record.claims.held = Some(held);
            if let Some((claims, parting)) = given_up {
                record.claims.take_back(&[Claims::place()]);
                record.claims.part_with(&claims, parting);
            }
        }
    });
    Ok(())
}

/// Brings the tree's index up to date with what every incarnation holds.
pub(crate) async fn learn_all(context: &Context) -> Work {
    context.tree.build_index().await?;
    let _asking = context.tree.asking.lock().await;
    loop {
        let next = context.tree.index().next_unasked(|record| are_stated(context, record));
        let Some(placed) = next else { return Ok(()) };
        let failed = |stop| match stop {
            Stop::Failed(failure) => {
                let path =
                    context.with(placed.stack.clone()).path_to(&placed.incarnation.name).join("/");
                Stop::failed(format!("could not tell what {path} holds: {}", failure.message))
            }
            stop => stop,
        };
        Box::pin(learn(context, &placed)).await.map_err(failed)?;
    }
}

/// The incarnations other than `taker` that hold some of the wanted claims.
pub(crate) async fn obstacles(
    context: &Context,
    wanted: &[Claim],
    taker: &ResourceId,
) -> Work<Vec<Obstacle>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    learn_all(context).await?;
    let holders = context.tree.index().holding(wanted);
    let others = holders.into_iter().filter(|holder| holder.incarnation.id != *taker);
    let is_in_the_way = |held: &Claim| wanted.iter().any(|claim| claim.overlaps(held));
    let mut all = Vec::from_iter(
        others.filter_map(|holder| obstacle(context, holder, wanted, is_in_the_way)),
    );
    // Where no edge says otherwise, they make way in the order in which the plugin asked.
    all.sort_by_cached_key(|it| {
        wanted.iter().position(|claim| it.record.claims.holding().any(|held| claim.overlaps(held)))
    });
    Ok(all)
}

fn obstacle(
    context: &Context,
    holder: Placed,
    wanted: &[Claim],
    is_in_the_way: impl Fn(&Claim) -> bool,
) -> Option<Obstacle> {
    let record = holder.incarnation.record();
    let yielding =
        plan::yielding(&record, &context.type_of(&record)?.manifest, wanted, is_in_the_way);
    Some(Obstacle { holder, record, yielding, evicted_from: None })
}

/// The incarnations that must yield before one can be deleted, directly or not, since their
/// claims are on its objects. None must for one whose objects stay in the cloud.
pub(crate) async fn resting_on(context: &Context, doomed: &ResourceRecord) -> Work<Vec<Obstacle>> {
    if !plan::is_deleted_in_cloud(doomed) {
        return Ok(Vec::new());
    }
    let (mut found, mut seen) = (Vec::new(), HashSet::from([doomed.id.clone()]));
    let mut pending = doomed.ledger.objects.clone();
    if !pending.is_empty() {
        learn_all(context).await?;
    }
    while let Some(object) = pending.pop() {
        let holders = context.tree.index().resting_on(&object.id);
        for holder in holders
            .into_iter()
            .filter(|holder| !seen.contains(&holder.incarnation.id))
            .collect::<Vec<_>>()
        {
            let is_on = |claim: &Claim| claim.on.contains(&object.id);
            let Some(obstacle) = obstacle(context, holder, &[], is_on) else { continue };
            if obstacle.yielding.must_go {
                seen.insert(obstacle.record.id.clone());
                pending.extend(obstacle.record.ledger.objects.iter().cloned());
            }
            found.push(Obstacle { evicted_from: Some(object.id.clone()), ..obstacle });
        }
    }
    Ok(found)
}

/// The holder whose incarnation a new resource can take over whole, with the plan for it.
pub(crate) async fn predecessor<'a>(
    context: &Context,
    prepared: &Prepared,
    (wanted, obstacles): (&[Claim], &'a [Obstacle]),
    mode: Mode,
) -> Work<Option<(&'a Obstacle, Plan)>> {
    for obstacle in obstacles {
        let Obstacle { holder, record, .. } = obstacle;
        let is_whole =
            |held: &Claim| held.whole && wanted.iter().any(|it| it.whole && it.matches(held));
        // A guest's credential and a child stack name their resource, so these cannot move.
        let can_move = record.life.is_made()
            && record.kept.guest.is_none()
            && record.kept.child.is_none()
            && !context.with(holder.stack.clone()).is_moving(record);
        let is_elsewhere =
            holder.stack.id != context.stack.id || record.name != prepared.wanted.name;
        if can_move && is_elsewhere && record.claims.holding().any(is_whole) {
            let record = upgraded(context, record).await?.map_or_else(|| record.clone(), Arc::new);
            let plan = Box::pin(plan_for(context, &record, prepared, mode)).await?;
            if plan.verdict.change <= Change::InPlace {
                return Ok(Some((obstacle, plan)));
            }
        }
    }
    Ok(None)
}

/// The objects that an incarnation's claims are or were on, and that the update deletes.
pub(crate) async fn departing_supports(context: &Context, placed: &Placed) -> Work<Vec<String>> {
    if !are_stated(context, &placed.incarnation.record()) {
        return Ok(Vec::new());
    }
    context.tree.build_index().await?;
    let any_leave = match &context.foresight {
        Some(foresight) => foresight.has_leavers(),
        None => context.tree.index().has_departures(),
    };
    if any_leave {
        learn_all(context).await?;
    }
    let claims = &placed.incarnation.record().claims;
    let given_up = claims.parted(&[Parting::LetGo, Parting::Begun]);
    let mut ids: Vec<_> = claims.holding().chain(&given_up).flat_map(|it| it.on.clone()).collect();
    ids.sort_unstable();
    ids.dedup();
    ids.retain(|id| {
        let mut owners = context.tree.index().with_physical_id(id);
        owners.retain(|it| {
            it.incarnation.record().ledger.has_id(id)
                || it.incarnation.record().spec.external_id.is_some()
        });
        let leaves = |owner: &Placed| {
            let record = owner.incarnation.record();
            owner.incarnation.id != placed.incarnation.id
                && plan::is_deleted_in_cloud(&record)
                && context.with(owner.stack.clone()).is_leaving(&record)
        };
        if owners.is_empty() { claims.evicted_from.contains(id) } else { owners.iter().all(leaves) }
    });
    Ok(ids)
}

/// Why an incarnation cannot stay, if it lies within one of these departing objects for good, as a
/// subnet does in its network.
pub(crate) fn stranded(
    context: &Context,
    record: &ResourceRecord,
    departing: &[String],
) -> Option<String> {
    let fixed = record.claims.holding().filter(|claim| claim.fixed);
    let id = fixed.flat_map(|claim| &claim.on).find(|id| departing.contains(id))?;
    let Placed { stack, incarnation } = context.tree.index().with_physical_id(id).pop()?;
    let path = context.with(stack).path_to(&incarnation.name).join("/");
    Some(format!(
        "it cannot outlive {path}, which this update deletes. To keep that in the cloud, first \
         give it deletion_policy: Retain"
    ))
}

/// What an incarnation holds in the cloud, by a fresh read.
pub(super) async fn held_by(context: &Context, record: &ResourceRecord) -> Work<Vec<Claim>> {
    ask(context, record, record.properties.clone().into(), (true, Health::Sound)).await
}
