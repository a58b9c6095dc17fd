//! Says what an operation would do to each resource, by assessing each in turn with the values
//! that the ones before it will have.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use cresset_contract::{Change, Object};
use cresset_sandbox::ResourceType;
use cresset_template::{Diagnostics, ResourceDef, map_weight};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;

use super::child::{Holder, child_of};
use super::review;
use super::subject::{Subject, describe, origin_of, place_of};
use super::summary::{Fates, loses_data, member_removals, note_protection, removal};
use super::values::lasting_reference;
use crate::assess::claims::{self, Obstacle};
use crate::assess::{Assessment, Candidate, Choice, assess, harm};
use crate::budget::{Charge, give_way};
use crate::describe::Describer;
use crate::error::{Stop, Work, unless_failed};
use crate::ids::ResourceId;
use crate::plan::{self, Health, Mode};
use crate::prepare;
use crate::records::{Driver, Goal, ResourceRecord};
use crate::state::{Compiled, Context, Foreseen, Foresight, Order, Outlook, Placed};
use crate::views::{Planned, Step};

/// Plans the way from a stack as it is to a definition that has passed validation.
pub(crate) async fn preview(
    context: &Context,
    compiled: &Arc<Compiled>,
    mode: Mode,
) -> Work<Vec<Planned>> {
    let (preview, mut all) = Preview::of(context, compiled, mode).await?;
    preview.fates.into_inner().apply(&mut all, false);
    review::finish(&mut all, &context.stack.record().path());
    Ok(all)
}

/// What the rest of the way to a definition will do to the incarnations that exist.
pub(crate) async fn outlook(
    context: &Context,
    compiled: &Arc<Compiled>,
    mode: Mode,
) -> Work<Outlook> {
    Ok(Preview::of(context, compiled, mode).await?.0.outlook.into_inner())
}

/// The members of a resource's child stack that would change if it applied this one.
pub(crate) async fn outdated(
    context: &Context,
    (record, properties): (&ResourceRecord, &Object),
    plugin: &ResourceType,
    child: Value,
) -> Work<Vec<String>> {
    // Validation knows no reference, so it would take every member for outdated.
    if context.surveyed.is_some() && context.foresight.is_none() {
        return Ok(Vec::new());
    }
    let compiled = &context.target().await?;
    let resource = compiled.resource(&record.name);
    let resource = resource.ok_or_else(|| Stop::failed("the resource has left the template"))?;
    let holder = Holder { context, compiled, resource, record, properties };
    let child = Box::pin(holder.written_child(plugin, child)).await?.map_err(Diagnostics)?;
    let child = child.ok_or_else(|| Stop::failed("too little is known of the child stack"))?;
    let goal = record.life.running().map(|running| &running.cause.goal);
    let mut mode = Mode::of(goal.unwrap_or(&Goal::Create), context.tree.epoch());
    if let Some(foresight) = &context.foresight {
        (mode.converge, mode.is_rollback) = (foresight.converges, foresight.rolls_back);
    }
    let (_, all) = Preview::of(&child.context, &child.compiled, mode).await?;
    let changes = |it: &Planned| matches!(it.step, Step::Change(_)) && !it.is_idle();
    Ok(all.into_iter().filter(changes).map(|it| it.resource.name).collect())
}

pub(super) struct Preview {
    pub mode: Mode,
    pub foresight: Arc<Foresight>,
    pub fates: Mutex<Fates>,
    pub outlook: Mutex<Outlook>,
    /// The keys of the fixed claims that incarnations which could stay have stopped asking for.
    spare: Mutex<Vec<(String, ResourceId)>>,
    /// For the plans so far.
    charge: Mutex<Charge>,
}

/// A plan holds a resource's values twice, and so does the answer that shows it.
const COPIES_IN_A_PLAN: usize = 4;

impl Preview {
    fn new(context: &Context, mode: Mode, forfeited: HashSet<ResourceId>) -> Self {
        let (fates, spare) = Default::default();
        let outlook = Mutex::new(Outlook { forfeited, ..Outlook::default() });
        Self {
            mode,
            foresight: Arc::new(Foresight::new(mode.converge, mode.is_rollback)),
            fates,
            outlook,
            spare,
            charge: Mutex::new(context.services.account.no_charge()),
        }
    }

    /// Goes through a definition, and once more if that shows who must be replaced for another's sake.
    async fn of(
        context: &Context,
        compiled: &Arc<Compiled>,
        mode: Mode,
    ) -> Work<(Self, Vec<Planned>)> {
        let mut first = Self::new(context, mode, HashSet::new());
        let all = first.stack(context, compiled).await?;
        let (spare, wanted) = (first.spare.get_mut(), &first.outlook.get_mut().wanted);
        spare.retain(|(key, _)| wanted.contains_key(key));
        if spare.is_empty() {
            return Ok((first, all));
        }
        let second = Self::new(context, mode, spare.drain(..).map(|(_, id)| id).collect());
        let all = second.stack(context, compiled).await?;
        Ok((second, all))
    }

    fn stack<'a>(
        &'a self,
        context: &'a Context,
        compiled: &'a Arc<Compiled>,
    ) -> BoxFuture<'a, Work<Vec<Planned>>> {
        Box::pin(async move {
            let context =
                &Context { foresight: Some(self.foresight.clone()), ..context.surveying(compiled) };
            let (resources, mut incarnations) =
                (compiled.blueprint.resources(), context.stack.incarnations());
            incarnations.retain(|it| !context.is_moving(&it.record()));
            for incarnation in &incarnations {
                if !incarnation.is_current() || compiled.resource(&incarnation.name).is_none() {
                    self.foresight.dismiss(&incarnation.record());
                }
            }
            let describer = Describer::new(context, Some(compiled));
            let (mut all, mut changing) = (Vec::with_capacity(resources.len()), HashSet::new());
            let graph = Arc::new(prepare::graph(context, compiled).await?);
            let order = graph.sorted();
            self.foresight
                .note_order(&context.stack.id, Order { compiled: compiled.clone(), graph });
            let mut shown = HashSet::new();
            for (position, resource) in
                order.into_iter().filter_map(|at| Some((at, resources.get(at)?)))
            {
                give_way().await;
                let mut planned =
                    Planned::new(describer.resource(&resource.name).await?, Step::Create);
                let followed = resource.referenced.iter().filter(|at| changing.contains(*at));
                planned.follows =
                    followed.filter_map(|at| Some(resources.get(*at)?.name.clone())).collect();
                match self.resource(context, compiled, resource, &mut planned).await {
                    Ok(subject) => shown.extend(subject),
                    Err(Stop::Failed(failure)) => {
                        shown.extend(
                            context.stack.named(&resource.name).iter().map(|it| it.id.clone()),
                        );
                        planned.step = Step::Change(Change::Refuse);
                        planned.stakes.is_opaque = true;
                        planned.imports = context.import_for(&resource.name);
                        planned.reason = Some(compiled.secrets.message(&failure.message));
                        self.foresight.foresee(
                            &context.stack.id,
                            &resource.name,
                            Foreseen::default(),
                        );
                    }
                    Err(stop) => return Err(stop),
                }
                let values = COPIES_IN_A_PLAN * map_weight(&planned.resource.properties);
                let weight = ResourceRecord::LEAST_WEIGHT + values;
                context.services.grow(&mut self.charge.lock(), weight)?;
                context.services.check_budget()?;
                if !planned.is_unchanged() {
                    changing.insert(position);
                }
                all.push(planned);
            }
            for record in incarnations.iter().map(|incarnation| incarnation.record()) {
                if !record.life.is_saved() && !shown.contains(&record.id) {
                    self.outlook.lock().leaving.insert(record.id.clone());
                    // An operation under way may have deleted or moved it meanwhile.
                    all.extend(unless_failed(removal(context, record, &describer).await)?);
                }
            }
            Ok(all)
        })
    }

    /// Fills in one resource's plan, and gives the incarnation that the plan speaks of.
    async fn resource(
        &self,
        context: &Context,
        compiled: &Compiled,
        resource: &ResourceDef,
        planned: &mut Planned,
    ) -> Work<Option<ResourceId>> {
        let Assessment { prepared, mut choice } =
            Box::pin(assess(context, compiled, resource, self.mode)).await?;
        if matches!(&choice, Choice::Keep(it) if self.outlook.lock().forfeited.contains(&it.record.id))
        {
            choice = choice.forfeit();
        }
        let subject = Subject { context, compiled, resource, prepared: &prepared };
        let old = match &choice {
            Choice::Keep(old) | Choice::Refuse(old) | Choice::Import(old) => Some(old),
            Choice::Create(all) => {
                all.first().filter(|it| !plan::is_doomed(&it.record, self.mode.epoch))
            }
        };
        describe(subject, old, planned);
        let origin = origin_of(context, old, planned).await?;
        self.note_borrowed(subject).await?;
        let mut foreseen = match &choice {
            Choice::Keep(kept) => Box::pin(self.keep(subject, kept, planned)).await?,
            Choice::Refuse(old) => {
                Foreseen { record: Some(old.record.clone()), ..Foreseen::default() }
            }
            Choice::Import(new) => self.import(subject, new, planned).await?,
            Choice::Create(rejected) => Box::pin(self.create(subject, rejected, planned)).await?,
        };
        if let Some(old) = old.filter(|old| plan::is_let_go(&old.record, &prepared.wanted)) {
            planned.step = if planned.is_new() { Step::Retain } else { planned.step };
            planned.differences.clear();
            foreseen.record = Some(old.record.clone());
        }
        if let Some(old) = old {
            let is_lost = planned.is_new()
                && old.plan.health != Health::Gone
                && loses_data(context, &old.record).await?;
            planned.loses_data |= is_lost;
            planned.uncertain = Box::pin(self.is_uncertain(subject, old)).await?;
            if planned.is_new() && !(is_lost && planned.uncertain) {
                self.outlook.lock().leaving.insert(old.record.id.clone());
            }
        }
        Box::pin(self.children(subject, &mut foreseen, planned)).await?;
        if let Some(old) =
            old.filter(|old| planned.is_new() && plan::is_deleted_in_cloud(&old.record))
        {
            planned.children.extend(Box::pin(member_removals(context, &old.record)).await?);
        }
        if let Some((Placed { stack, incarnation }, old)) = origin.zip(old) {
            note_protection(&context.with(stack), &incarnation.record(), planned).await?;
            if planned.moved_from.is_some() {
                note_protection(context, &old.record, planned).await?;
            }
        }
        if let Choice::Keep(kept) = &choice {
            if !kept.plan.needs_task {
                self.outlook.lock().untouched.insert(kept.record.id.clone());
            }
            if kept.record.life.is_superseded() && planned.is_unchanged() {
                planned.step = Step::Change(Change::InPlace);
            }
        }
        self.foresight.foresee(&context.stack.id, &resource.name, foreseen);
        Ok(old.map(|old| old.record.id.clone()))
    }

    async fn keep(
        &self,
        subject: Subject<'_>,
        kept: &Candidate,
        planned: &mut Planned,
    ) -> Work<Foreseen> {
        let Subject { context, prepared, .. } = subject;
        let Candidate { record, plan, .. } = kept;
        self.dismiss_others(context, record);
        if record.life.is_superseded() {
            planned.reason.get_or_insert_with(|| {
                "the one that a failed update replaced comes back".to_owned()
            });
        }
        if prepared.is_replaceable() {
            let unwanted = claims::unwanted(context, record, prepared).await?;
            let fixed = unwanted.into_iter().filter(|claim| claim.fixed);
            self.spare.lock().extend(fixed.map(|claim| (claim.key, record.id.clone())));
        }
        self.make_way_for(subject, record, plan).await?;
        let placed = place_of(context, kept).await?;
        let mut departing = claims::departing_supports(context, &placed).await?;
        departing.retain(|id| {
            let owners = context.tree.index().with_physical_id(id);
            !owners.iter().any(|it| self.fates.lock().is_taken_over(it))
        });
        let must_move = !departing.is_empty();
        if let Some(cause) = claims::stranded(context, &placed.incarnation.record(), &departing) {
            let theirs = context.with(placed.stack.clone());
            planned.stakes.guarded = harm::guarded(&theirs, &placed.incarnation.record()).await?;
            (planned.step, planned.reason) = (Step::Change(Change::Refuse), Some(cause));
            return Ok(Foreseen { record: Some(record.clone()), ..Foreseen::default() });
        }
        let is_disturbed =
            self.fates.lock().is_disturbed(&record.id) || !record.claims.yielded.is_empty();
        if (must_move || is_disturbed) && !plan.needs_task {
            planned.step = Step::Change(Change::InPlace);
            planned.reason = Some(match must_move {
                true => "it moves off an object that is deleted".to_owned(),
                false => "it lets go of what it holds for a while".to_owned(),
            });
        }
        let mut foreseen = self.foresee(subject, record, plan, planned).await?;
        if must_move {
            foreseen.effects = Some(Arc::default());
        }
        Ok(foreseen)
    }

    fn dismiss_others(&self, context: &Context, kept: &ResourceRecord) {
        for other in context.stack.named(&kept.name).iter().map(|it| it.record()) {
            if other.id != kept.id && !context.is_moving(&other) {
                self.foresight.dismiss(&other);
            }
        }
    }

    async fn import(
        &self,
        subject: Subject<'_>,
        Candidate { record, plan, .. }: &Candidate,
        planned: &mut Planned,
    ) -> Work<Foreseen> {
        if subject.context.root().is_some() {
            self.make_way_for(subject, record, plan).await?;
        }
        Box::pin(self.foresee(subject, record, plan, planned)).await
    }

    async fn create(
        &self,
        subject: Subject<'_>,
        rejected: &[Candidate],
        planned: &mut Planned,
    ) -> Work<Foreseen> {
        let Subject { context, prepared, .. } = subject;
        for Candidate { record, plan, .. } in rejected {
            self.foresight.dismiss(record);
            if plan.verdict.change == Change::ReplaceDeleteFirst
                && record.life.is_made()
                && plan.health != Health::Gone
            {
                planned.irreversible = true;
                self.make_way(context, claims::resting_on(context, record).await?).await?;
            }
        }
        // A stack that is not stored yet has no one to be in its way.
        if context.root().is_none() {
            return Ok(Foreseen::default());
        }
        let new = prepared.wanted.incarnate();
        let wanted = claims::wanted_in_place_of(context, &new, prepared, rejected).await?;
        let obstacles = self.obstacles(context, &wanted, &new).await?;
        // One that stays in the template, and can let go, keeps its object.
        let may_leave = |(Obstacle { holder, record, yielding, .. }, _): &(&Obstacle, _)| {
            yielding.let_go.is_empty()
                || holder.stack.id != context.stack.id
                || subject.compiled.resource(&record.name).is_none()
                || context.is_leaving(record)
        };
        let predecessor = claims::predecessor(context, prepared, (&wanted, &obstacles), self.mode);
        if let Some((old, plan)) = predecessor.await?.filter(may_leave) {
            let path = context.with(old.holder.stack.clone()).path_to(&old.record.name).join("/");
            planned.reason = Some(format!("it takes over the object of {path}"));
            self.fates.lock().take_over(&old.holder, context.path_to(&new.name).join("/"));
            self.make_way_for(subject, &old.record, &plan).await?;
            return self.foresee(subject, &old.record, &plan, planned).await;
        }
        if let Some(Obstacle { holder, .. }) = obstacles.iter().find(|it| it.cannot_yield()) {
            let path = context.with(holder.stack.clone()).path_to(&holder.incarnation.name);
            let reason = format!(
                "it will fail while the retained object of {} holds what it needs",
                path.join("/")
            );
            planned.reason = Some(reason);
        }
        self.make_way(context, obstacles).await?;
        let reference = lasting_reference(context, prepared).await?;
        Ok(Foreseen { reference, ..Foreseen::default() })
    }

    async fn children(
        &self,
        subject: Subject<'_>,
        foreseen: &mut Foreseen,
        planned: &mut Planned,
    ) -> Work {
        let Subject { context, compiled, resource, prepared } = subject;
        let kept = foreseen.record.as_deref();
        let child = child_of(context, compiled, resource, prepared, kept).await?;
        let Some(child) = child.map_err(Diagnostics)? else {
            if let Some(record) = kept.filter(|record| record.kept.child.is_some()) {
                let reason = "what happens to its members is not known until the update runs";
                (planned.reason, planned.uncertain) = (Some(reason.to_owned()), true);
                planned.loses_data |= loses_data(context, record).await?;
                if let Some(child) = context.child(record).await? {
                    planned.stakes.guarded = harm::guarded_in(&child).await?;
                }
                foreseen.effects = Some(Arc::default());
            }
            planned.stakes.is_opaque |= prepared.may_have_child() && !resource.external;
            return Ok(());
        };
        planned.children = self.stack(&child.context, &child.compiled).await?;
        foreseen.child = Some((child.context.stack.clone(), child.compiled.clone()));
        if let Some(written) = &child.written {
            self.fates.lock().applies(&child.context.stack.id, written);
        }

        // Every update reaches a child stack, but that is no change in itself.
        let is_same = planned.step == Step::Change(Change::InPlace)
            && planned.differences.is_empty()
            && planned.reason.is_none()
            && planned.children.iter().all(Planned::is_unchanged);
        if !is_same {
            return Ok(());
        }
        if child.context.compiled().await.is_ok_and(|old| has_same_outputs(&old, &child.compiled)) {
            planned.step = Step::Change(Change::Unchanged);
            // Then a plugin's attributes stay too, though it may have said nothing of them.
            foreseen.effects = foreseen.effects.take().filter(|_| {
                foreseen.record.as_ref().is_none_or(|it| it.driver == Driver::Template)
            });
        } else {
            planned.reason = Some("its template or its parameters change".to_owned());
        }
        Ok(())
    }
}

/// Whether two definitions with the same resources give the same outputs.
fn has_same_outputs(old: &Compiled, new: &Compiled) -> bool {
    let parameters = |compiled: &Compiled| {
        let parameters = compiled.blueprint.parameters().iter();
        BTreeMap::from_iter(parameters.map(|it| (it.name.clone(), it.value.clone())))
    };
    parameters(old) == parameters(new)
        && old.blueprint.template().to_value() == new.blueprint.template().to_value()
}
