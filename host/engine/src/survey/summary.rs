//! The parts of a preview that follow from other resources' plans: what is deleted, what is
//! lost with it, and what a rollback cannot undo.

use std::collections::{HashMap, HashSet};

use cresset_contract::Change;
use cresset_template::DeletionPolicy;

use crate::assess::claims::Obstacle;
use crate::describe::Describer;
use crate::error::{Work, unless_failed};
use crate::ids::{ResourceId, StackId};
use crate::plan::{Reading, is_deleted_in_cloud};
use crate::records::{Condition, ResourceRecord, Standing};
use crate::state::{Context, Placed, Written};
use crate::task::observe;
use crate::views::{Planned, ResourceView, Step};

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
        }
    }

    pub(super) fn is_unchanged(&self) -> bool {
        self.step == Step::Change(Change::Unchanged)
    }

    pub(super) fn is_new(&self) -> bool {
        matches!(
            self.step,
            Step::Create | Step::Change(Change::Replace | Change::ReplaceDeleteFirst)
        )
    }

    fn deletes(&self) -> bool {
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

    pub fn yields(&mut self, obstacle: &Obstacle) {
        if obstacle.yielding.must_go && obstacle.record.life.is_made() {
            self.by_place.entry(place_of(&obstacle.holder)).or_insert(Fate::DeletedFirst);
        } else if !obstacle.yielding.let_go.is_empty() {
            self.disturbed.insert(obstacle.record.id.clone());
        }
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
                Some(Fate::TakenOver(taker))
                    if planned.deletes() || planned.step == Step::Retain =>
                {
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
    record: &ResourceRecord,
    describer: &Describer<'_>,
) -> Work<Planned> {
    let step = if is_deleted_in_cloud(record) { Step::Delete } else { Step::Retain };
    let mut planned = Planned::new(describer.resource(&record.name).await?, step);
    planned.resource.physical_id = record.shown_physical_id();
    planned.resource.type_name.clone_from(&record.spec.type_name);
    let has_successor = context.foreseen(&record.name).is_some();
    if has_successor || matches!(record.life.standing(), Standing::Replaced(_)) {
        planned.reason = Some("this one is left over from a failed update".to_owned());
    }
    if step == Step::Delete && context.child(record).await?.is_some() {
        planned.children = Box::pin(member_removals(context, record)).await?;
        planned.loses_data = holds_data(context, record);
    } else {
        planned.loses_data = loses_data(context, record).await?;
    }
    Ok(planned)
}

/// The plans for the members of an incarnation that is deleted.
pub(super) async fn member_removals(
    context: &Context,
    record: &ResourceRecord,
) -> Work<Vec<Planned>> {
    let Some(child) = context.child(record).await? else { return Ok(Vec::new()) };
    let (describer, mut all) = (Describer::new(&child, None), Vec::new());
    for incarnation in child.stack.incarnations() {
        all.push(removal(&child, &incarnation.record(), &describer).await?);
    }
    Ok(all)
}

/// Whether deleting an incarnation would destroy users' data, its own or its members'.
pub(super) async fn loses_data(context: &Context, record: &ResourceRecord) -> Work<bool> {
    if let Some(child) = context.child(record).await?.filter(|_| is_deleted_in_cloud(record)) {
        for incarnation in child.stack.incarnations() {
            if Box::pin(loses_data(&child, &incarnation.record())).await? {
                return Ok(true);
            }
        }
    }
    Ok(holds_data(context, record) && !is_gone(context, record).await?)
}

/// Whether a fresh read shows that an incarnation which has failed has nothing left to lose.
async fn is_gone(context: &Context, record: &ResourceRecord) -> Work<bool> {
    let Some(pin) = record.driver.pin().filter(|_| record.life.condition() != Condition::Sound)
    else {
        return Ok(false);
    };
    let read = async { observe(context, record, &*context.reader(pin).await?).await };
    Ok(matches!(unless_failed(Box::pin(read).await)?, Some(Reading::Gone)))
}

fn holds_data(context: &Context, record: &ResourceRecord) -> bool {
    let is_destroyed =
        is_deleted_in_cloud(record) && record.spec.deletion_policy == DeletionPolicy::Delete;
    is_destroyed
        && record.life.is_made()
        && record.driver.pin().is_some()
        && context.type_of(record).is_none_or(|plugin| plugin.manifest.holds_data)
}
