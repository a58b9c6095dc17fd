//! The parts of a preview that follow from other resources' plans: what is deleted, what is
//! lost with it, and what a rollback cannot undo.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cresset_contract::Change;
use cresset_template::DeletionPolicy;

use crate::assess::claims::Obstacle;
use crate::assess::harm;
use crate::describe::Describer;
use crate::error::Work;
use crate::ids::{ResourceId, StackId};
use crate::plan::is_deleted_in_cloud;
use crate::records::{Condition, Harm, ResourceRecord, Standing};
use crate::state::{Context, Placed, Written};
use crate::views::{Planned, ResourceView, Stakes, Step};

impl Planned {
    pub(super) fn new(resource: ResourceView, step: Step) -> Self {
        Self {
            resource,
            step,
            property: None,
            reason: None,
            loses_data: false,
            uncertain: false,
            irreversible: false,
            differences: Vec::new(),
            follows: Vec::new(),
            children: Vec::new(),
            moved_from: None,
            imports: None,
            looks_like: None,
            stakes: Stakes::default(),
        }
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        self.step == Step::Change(Change::Unchanged)
    }

    pub(super) fn is_new(&self) -> bool {
        matches!(
            self.step,
            Step::Create | Step::Change(Change::Replace | Change::ReplaceDeleteFirst)
        )
    }

    /// What it does that can cost its incarnation its data.
    pub(super) fn harm(&self) -> Option<Harm> {
        match self.step {
            Step::Change(Change::Destructive) => Some(Harm::Wipe),
            step => (step == Step::Retain || self.deletes()).then_some(Harm::End),
        }
    }

    pub(super) fn deletes(&self) -> bool {
        matches!(
            self.step,
            Step::Delete | Step::Change(Change::Replace | Change::ReplaceDeleteFirst)
        )
    }
}

/// What one resource's plan means for another.
enum Fate {
    /// Its incarnation is taken over by the resource at this path.
    TakenOver(String),
    /// Its object is read by the resource at this path, as an external one.
    Borrowed(String),
    DeletedFirst,
    /// It is made for a while, and deleted again.
    Transient,
}

/// The fates that a preview has come across, to be written into the plan at its end.
#[derive(Default)]
pub(super) struct Fates {
    by_place: HashMap<(StackId, String), Fate>,
    /// The incarnations that let go of something.
    disturbed: HashSet<ResourceId>,
    /// The child stacks that delete at once what they replace or drop.
    committing: HashSet<StackId>,
}

impl Fates {
    pub fn take_over(&mut self, holder: &Placed, taker: String) {
        self.by_place.insert(place_of(holder), Fate::TakenOver(taker));
    }

    pub fn borrow(&mut self, owner: &Placed, borrower: String) {
        self.by_place.insert(place_of(owner), Fate::Borrowed(borrower));
    }

    pub fn yields(&mut self, obstacle: &Obstacle) {
        if obstacle.yielding.must_go && obstacle.record.life.is_made() {
            self.by_place.entry(place_of(&obstacle.holder)).or_insert(Fate::DeletedFirst);
        } else if !obstacle.yielding.let_go.is_empty() {
            self.disturbed.insert(obstacle.record.id.clone());
        }
    }

    pub fn is_taken_over(&self, holder: &Placed) -> bool {
        matches!(self.by_place.get(&place_of(holder)), Some(Fate::TakenOver(_)))
    }

    pub fn is_disturbed(&self, id: &ResourceId) -> bool {
        self.disturbed.contains(id)
    }

    pub fn applies(&mut self, child: &StackId, written: &Written) {
        if written.commits {
            self.committing.insert(child.clone());
        }
        let places = written.transient.iter().map(|name| (child.clone(), name.clone()));
        self.by_place.extend(places.map(|place| (place, Fate::Transient)));
    }

    /// Writes the fates into one stack's plan, and sums up each holder's members.
    pub fn apply(&self, all: &mut Vec<Planned>, is_committed: bool) {
        let mut transient = Vec::new();
        for planned in all.iter_mut() {
            let is_committed = is_committed || self.committing.contains(&planned.resource.stack_id);
            let place = (planned.resource.stack_id.clone(), planned.resource.name.clone());
            planned.irreversible |= is_committed && planned.deletes();
            match self.by_place.get(&place) {
                Some(Fate::Borrowed(_)) if !planned.stakes.is_removal && !planned.deletes() => {}
                Some(fate @ (Fate::TakenOver(taker) | Fate::Borrowed(taker)))
                    if planned.deletes() || planned.step == Step::Retain =>
                {
                    planned.stakes.is_taken_over = matches!(fate, Fate::TakenOver(_));
                    planned.reason = Some(format!("{taker} takes over its object"));
                    (planned.loses_data, planned.irreversible) = (false, false);
                }
                Some(Fate::DeletedFirst) if planned.deletes() => {
                    let reason = "it is deleted first, since it holds what another needs";
                    planned.reason.get_or_insert_with(|| reason.to_owned());
                    planned.irreversible = true;
                    if planned.step != Step::Delete {
                        planned.step = Step::Change(Change::ReplaceDeleteFirst);
                    }
                }
                Some(Fate::Transient) => {
                    let reason = "it stands in while others are updated, and is deleted again";
                    planned.reason = Some(reason.to_owned());
                    let reason = Some("it has stood in while others were updated".to_owned());
                    transient.push(Planned {
                        reason,
                        ..Planned::new(planned.resource.clone(), Step::Delete)
                    });
                }
                _ => {}
            }
            // The depth of nesting is limited, which bounds the recursion.
            self.apply(&mut planned.children, is_committed);
            sum_up(planned);
        }
        all.append(&mut transient);
    }
}

fn place_of(holder: &Placed) -> (StackId, String) {
    (holder.stack.id.clone(), holder.incarnation.name.clone())
}

/// A holder loses data if a member does, and for certain if any member does so for certain.
fn sum_up(holder: &mut Planned) {
    let losses = holder.children.iter().filter(|member| member.loses_data);
    let is_uncertain = losses.map(|member| member.uncertain).min();
    holder.irreversible |= holder.children.iter().any(|member| member.irreversible);
    if let Some(is_uncertain) = is_uncertain.filter(|_| !holder.loses_data) {
        (holder.loses_data, holder.uncertain) = (true, is_uncertain);
    }
}

/// The plan for an incarnation that goes, with those of its members.
pub(super) async fn removal(
    context: &Context,
    record: Arc<ResourceRecord>,
    describer: &Describer<'_>,
) -> Work<Planned> {
    let record = &context.as_steered(record);
    let step = if is_deleted_in_cloud(record) { Step::Delete } else { Step::Retain };
    let mut planned = Planned::new(describer.resource(&record.name).await?, step);
    planned.resource.physical_id = record.shown_physical_id();
    planned.resource.type_name.clone_from(&record.spec.type_name);
    let has_successor = context.foreseen(&record.name).is_some();
    let is_displaced = context.arriving(&record.name).await?.is_some();
    if record.history.is_lent {
        planned.reason = Some("it was imported, and is left as it is".to_owned());
    } else if is_displaced {
        planned.reason = Some("another one moves to its name".to_owned());
    } else if record.spec.external_id.is_some() && record.life.departure().is_none() {
        planned.reason = has_successor.then(|| "its object is no longer only read".to_owned());
    } else if has_successor || matches!(record.life.standing(), Standing::Replaced(_)) {
        planned.reason = Some("this one is left over from a failed update".to_owned());
    }
    if step == Step::Delete && context.child(record).await?.is_some() {
        planned.children = Box::pin(member_removals(context, record)).await?;
        planned.loses_data = holds_data(context, record);
    } else {
        planned.loses_data = loses_data(context, record).await?;
    }
    (planned.stakes.record, planned.stakes.is_removal) = (Some(record.clone()), true);
    note_protection(context, record, &mut planned).await?;
    Ok(planned)
}

/// Notes in a step that would harm an incarnation whether that, or a member that goes with it and
/// has no step of its own, is protected.
pub(super) async fn note_protection(
    context: &Context,
    record: &ResourceRecord,
    planned: &mut Planned,
) -> Work {
    let Some(harm) = planned.harm() else { return Ok(()) };
    let path = if harm == Harm::End && !is_deleted_in_cloud(record) {
        Box::pin(harm::guarded_within(context, record)).await?
    } else {
        Box::pin(harm::guarded(context, record)).await?
    };
    planned.stakes.guarded = planned.stakes.guarded.take().or(path);
    Ok(())
}

/// The plans for the members of an incarnation that is deleted.
pub(super) async fn member_removals(
    context: &Context,
    record: &ResourceRecord,
) -> Work<Vec<Planned>> {
    let Some(child) = context.child(record).await? else { return Ok(Vec::new()) };
    let (describer, mut all) = (Describer::new(&child, None), Vec::new());
    for member in staying_in(&child) {
        all.push(removal(&child, member, &describer).await?);
    }
    all.sort_by(|a, b| a.resource.name.cmp(&b.resource.name));
    Ok(all)
}

/// Whether deleting an incarnation would destroy users' data, its own or its members'.
pub(super) async fn loses_data(context: &Context, record: &ResourceRecord) -> Work<bool> {
    if let Some(child) = context.child(record).await?.filter(|_| is_deleted_in_cloud(record)) {
        for member in staying_in(&child) {
            if Box::pin(loses_data(&child, &member)).await? {
                return Ok(true);
            }
        }
    }
    // One that has failed may have nothing left to lose.
    let is_sound = record.life.condition() == Condition::Sound;
    Ok(holds_data(context, record) && (is_sound || !harm::is_gone(context, record).await?))
}

/// A stack's incarnations, but for those that move out of it.
fn staying_in(context: &Context) -> Vec<Arc<ResourceRecord>> {
    let all = context.stack.incarnations().into_iter().map(|it| context.as_steered(it.record()));
    all.filter(|record| !context.is_moving(record)).collect()
}

fn holds_data(context: &Context, record: &ResourceRecord) -> bool {
    let is_destroyed =
        is_deleted_in_cloud(record) && record.spec.deletion_policy == DeletionPolicy::Delete;
    is_destroyed
        && record.life.is_made()
        && record.driver.pin().is_some()
        && context.type_of(record).is_none_or(|plugin| plugin.manifest.holds_data)
}
