//! Carries out the assessment of one resource: keeps an incarnation and updates it, or makes a new one.

use std::sync::Arc;

use cresset_contract::{Change, Claim, Export};
use cresset_template::{Hook, ResourceDef};
use serde_json::Value;

use super::heritage::Heritage;
use super::making_way::{self, Handover, keys_of};
use super::turn::Turn;
use super::{moves, removal};
use crate::assess::claims::{self, Obstacle};
use crate::assess::{
    Assessment, Candidate, Choice, assess, harm, import, is_stale, refreshed, watch,
};
use crate::error::{Stop, Work};
use crate::ids::{Epoch, ResourceId};
use crate::plan::{Health, Yielding, is_let_go};
use crate::prepare::{Prepared, plugin_of, upgrade};
use crate::records::{
    Baseline, ClaimFacts, Claims, Condition, Driver, Goal, Harm, HolderState, Parting,
    ResourceRecord, Task, Transition, Update,
};
use crate::state::{Context, Incarnation, Order, Placed, Write, inbox, stored};
use crate::task::import_task;
use crate::text::digest_unordered;

/// How often a resource is assessed again after others have made way for it. Once is the rule,
/// and more means that other turns are changing the same holders.
const MOST_ROUNDS: usize = 32;

/// How often a resource is asked to move off objects that are to be deleted.
const MOST_MOVES: usize = 3;

/// What all turns of one forward phase share.
pub(super) struct Target {
    pub order: Order,
    /// The export that is being adopted.
    pub adoption: Option<Value>,
}

pub(super) struct Reach<'a> {
    pub turn: Turn,
    pub resource: &'a ResourceDef,
    /// Its plan is a refusal that [leaves its status alone](crate::plan::Plan::is_forbidden).
    pub is_forbidden: bool,
    /// Its own stack, which the turn may leave for a while.
    context: Context,
    target: &'a Target,
    position: usize,
}

/// An incarnation that is what the template asks, or none if the resource must be assessed again.
type Round = Work<Option<Arc<Incarnation>>>;

impl<'a> Reach<'a> {
    pub fn new(turn: Turn, target: &'a Target, resource: &'a ResourceDef, position: usize) -> Self {
        Self {
            context: turn.context.clone(),
            turn,
            resource,
            is_forbidden: false,
            target,
            position,
        }
    }

    pub fn current(&self) -> Option<Arc<Incarnation>> {
        self.context.stack.current(&self.resource.name)
    }

    pub fn unbegun(&self) -> ResourceRecord {
        let plugin = plugin_of(&self.context, self.resource).ok().flatten();
        ResourceRecord::new(
            &self.resource.name,
            &self.resource.type_name,
            Driver::of(plugin.as_deref()),
        )
    }

    pub async fn reach(&mut self) -> Work<Arc<Incarnation>> {
        let ResourceDef { name, hooks, .. } = self.resource;
        Box::pin(moves::receive(&mut self.turn)).await?;
        match self
            .current()
            .map(|incarnation| incarnation.record())
            .filter(|record| record.life.is_made())
        {
            Some(record) => self.turn.pause_at(Hook::PreUpdate, hooks, &record).await?,
            None => self.pause_before_create().await?,
        }
        for _ in 0..MOST_ROUNDS {
            for incarnation in self.context.stack.named(name) {
                upgrade(&self.context, &incarnation).await?;
            }
            let (compiled, mode) = (&self.target.order.compiled, self.turn.walk.mode());
            let Assessment { prepared, mut choice } =
                assess(&self.context, compiled, self.resource, mode).await?;
            let mut unwanted = Vec::new();
            if let Choice::Keep(Candidate { record, .. }) = &choice {
                unwanted = claims::unwanted(&self.context, record, &prepared).await?;
                if making_way::forfeits(&self.turn, &record.id, &unwanted).await? {
                    choice = choice.forfeit();
                }
            }
            Box::pin(self.check_harm(&choice)).await?;
            let reached = match choice {
                Choice::Import(rehearsed) => Box::pin(self.import(&prepared, rehearsed)).await?,
                Choice::Keep(kept) => Box::pin(self.keep(&prepared, kept, unwanted)).await?,
                Choice::Create(rejected) => Box::pin(self.create(&prepared, rejected)).await?,
                Choice::Refuse(Candidate { plan, .. }) => {
                    self.is_forbidden = plan.is_forbidden;
                    return Err(Stop::failed(plan.verdict.reason.unwrap_or_default()));
                }
            };
            if let Some(incarnation) = reached {
                return Ok(incarnation);
            }
        }
        Err(Stop::failed("other resources keep taking what this one needs"))
    }

    /// Refuses a rebuild or a replacement that protection or a saved plan rules out.
    async fn check_harm(&mut self, choice: &Choice) -> Work {
        let (harmed, harm) = match choice {
            Choice::Keep(kept) if kept.plan.verdict.change == Change::Destructive => {
                (std::slice::from_ref(kept), Harm::Wipe)
            }
            Choice::Create(rejected) => (&rejected[..], Harm::End),
            _ => return Ok(()),
        };
        for Candidate { record, .. } in harmed {
            let permitted = harm::permit(&self.context, record, harm).await;
            permitted.inspect_err(|_| self.is_forbidden = true)?;
        }
        Ok(())
    }

    /// Takes over an object. The next round brings it in line with the template.
    async fn import(&mut self, prepared: &Prepared, rehearsed: Candidate) -> Round {
        let id = rehearsed.record.history.imported.as_ref().map_or("", |it| &it.id);
        self.check_room(prepared).await?;
        for failed in self.context.stack.named(&self.resource.name) {
            if !failed.record().life.is_made() {
                removal::remove(&mut self.turn, &failed).await?;
            }
        }
        let mut record = import::incarnate(&prepared.wanted, id);
        record.requires = self.requires();
        let task = import_task(&self.context, &record.name, id);
        let incarnation = self.turn.write(|write| {
            self.replace_all_but(None, write)?;
            let incarnation = self.context.stack.add(record);
            self.turn.begin(&incarnation, task, ClaimFacts::default(), write)?;
            Ok(incarnation)
        })?;
        self.turn.finish(&incarnation).await.map(|()| None)
    }

    async fn pause_before_create(&mut self) -> Work {
        if self.resource.hooks.is_empty() {
            return Ok(());
        }
        self.turn.pause_at(Hook::PreCreate, &self.resource.hooks, &self.unbegun()).await
    }

    /// Whether the root stack is being created, so that nothing can be in anything's way.
    fn is_first_operation(&self) -> bool {
        self.context.root().is_some_and(|root| {
            matches!(root.operation.goal, Goal::Create | Goal::Adopt)
                && self.turn.walk.operation.origin.as_ref() == Some(&root.operation.id)
        })
    }

    async fn create(&mut self, prepared: &Prepared, rejected: Vec<Candidate>) -> Round {
        if !rejected.is_empty() {
            self.pause_before_create().await?;
        }
        self.check_room(prepared).await?;
        let mut record = prepared.wanted.incarnate();
        if !self.is_first_operation() {
            record.claims.sought =
                claims::wanted_in_place_of(&self.context, &record, prepared, &rejected).await?;
        }
        let wanted = &record.claims.sought;
        let obstacles = claims::obstacles(&self.context, wanted, &record.id).await?;
        let mode = self.turn.walk.mode();
        if let Some((old, _)) =
            claims::predecessor(&self.context, prepared, (wanted, &obstacles), mode).await?
            && making_way::take_over(&mut self.turn, old).await?
        {
            return Ok(None);
        }
        if self.delete_first(&rejected).await? {
            return Ok(None);
        }
        let Some(handover) = making_way::clear(&mut self.turn, obstacles).await? else {
            return Ok(None);
        };
        let let_go = rejected.iter().find(|it| is_let_go(&it.record, &prepared.wanted));
        match let_go {
            Some(old) => record.history.former_data.clone_from(&old.record.kept.data),
            None => self.tell_of_successor(None).await?,
        }

        record.requires = self.requires();
        let task = self.first_task(prepared, &mut record)?;
        let heritage = Heritage::of(&self.context, &mut record, &task).await?;
        let begun = self.turn.write(|write| {
            let Some(inherited) = handover.record(&self.context, write) else { return Ok(None) };
            if let Some(old) = let_go {
                old.incarnation.amend(|record, _| record.history.is_lent = true);
                self.context.save(&old.incarnation, &mut write.batch);
            }
            self.replace_all_but(None, write)?;
            let incarnation = self.context.stack.add(record);
            heritage.write(
                &self.context,
                &self.context.location_of(&incarnation),
                &mut write.batch,
            );
            self.turn.begin(
                &incarnation,
                task,
                ClaimFacts { inherited, ..ClaimFacts::default() },
                write,
            )?;
            Ok(Some(incarnation))
        })?;
        let Some(incarnation) = begun else { return Ok(None) };
        self.turn.finish(&incarnation).await.map(|()| Some(incarnation))
    }

    /// A request is refused if what it would store is too much. But it cannot tell the values that
    /// come from other resources, nor how far signals will grow a group.
    async fn check_room(&self, prepared: &Prepared) -> Work {
        if self.turn.walk.mode().is_rollback {
            return Ok(());
        }
        self.context.tree.check_memory()?;
        let (host, stack) = (self.context.host(), self.context.stack.record());
        Ok(stored::admit_in_operation(host, &stack.tenant, prepared.weight()).await?)
    }

    /// Deletes the rejected incarnations that cannot stand beside a new one. Says whether there were any.
    async fn delete_first(&mut self, rejected: &[Candidate]) -> Work<bool> {
        let obstacle = |Candidate { incarnation, .. }: &Candidate| Obstacle {
            holder: Placed { stack: self.context.stack.clone(), incarnation: incarnation.clone() },
            record: incarnation.record(),
            yielding: Yielding { must_go: true, ..Yielding::default() },
            evicted_from: None,
        };
        let first =
            rejected.iter().filter(|it| it.plan.verdict.change == Change::ReplaceDeleteFirst);
        let (gone, present): (Vec<_>, Vec<_>) =
            first.partition(|it| it.plan.health == Health::Gone);
        let present: Vec<_> = present.into_iter().map(obstacle).collect();
        let has_any = !gone.is_empty() || !present.is_empty();
        for Candidate { incarnation, .. } in gone {
            removal::remove(&mut self.turn, incarnation).await?;
        }
        making_way::dislodge(&mut self.turn, present).await.map(|()| has_any)
    }

    fn first_task(&self, prepared: &Prepared, record: &mut ResourceRecord) -> Work<Task> {
        if let Some(id) = &record.spec.external_id {
            record.kept.physical_id = Some(id.clone());
            return Ok(Task::Borrow);
        }
        let Some(export) = &self.target.adoption else { return Ok(Task::Create) };
        let entry = export.get("resources").and_then(|resources| resources.get(&record.name));
        let entry = entry.filter(|entry| entry.is_object());
        let entry =
            entry.ok_or_else(|| Stop::failed("the export says nothing of this resource"))?;
        // A holder's id is that of its nested stack, which is made anew.
        let id = entry["resource_id"].as_str().filter(|_| !entry["resources"].is_object());
        record.kept.physical_id = id.map(str::to_owned);
        if prepared.plugin.as_ref().is_some_and(|it| !it.manifest.has(Export::ImportExisting)) {
            let data = entry.get("resource_data").and_then(Value::as_object);
            record.kept.data = data.cloned().unwrap_or_default();
        }
        Ok(Task::Adopt(entry.clone()))
    }

    /// Has the name's other incarnations let go of its place, if their type states no claims
    /// and yet wants to know.
    async fn tell_of_successor(&mut self, successor: Option<&ResourceId>) -> Work {
        for incarnation in self.context.stack.named(&self.resource.name) {
            let record = incarnation.record();
            let Some(pin) = record.driver.pin().filter(|_| Some(&record.id) != successor) else {
                continue;
            };
            let plugin = self.context.pinned(pin).await;
            let wants_to_know = plugin.is_ok_and(|it| {
                it.manifest.has(Export::PrepareReplace) && !it.manifest.has(Export::Claims)
            });
            if wants_to_know
                && !record.history.is_lent
                && !self.context.is_moving(&record)
                && record.life.condition() != Condition::Untouched
                && !record.claims.has_parted_with(&Claims::place())
            {
                self.turn
                    .run(&incarnation, Task::LetGo(vec![Claims::place()]), ClaimFacts::default())
                    .await?;
            }
        }
        Ok(())
    }

    fn replace_all_but(&self, kept: Option<&ResourceId>, write: &mut Write<'_>) -> Work {
        for incarnation in self.context.stack.named(&self.resource.name) {
            if incarnation.is_current() && Some(&incarnation.id) != kept {
                self.context.dismiss(&incarnation, Transition::Replace, write)?;
            }
        }
        Ok(())
    }

    async fn keep(&mut self, prepared: &Prepared, kept: Candidate, unwanted: Vec<Claim>) -> Round {
        let (context, incarnation) = (self.context.clone(), kept.incarnation.clone());
        if !incarnation.is_current() {
            self.tell_of_successor(Some(&incarnation.id)).await?;
            self.turn.write(|write| {
                self.replace_all_but(Some(&incarnation.id), write)?;
                Ok(context.advance(&incarnation, Transition::Return, write)?)
            })?;
        }
        if incarnation.record().history.failed_notices > 0 {
            context
                .tree
                .write(|write| inbox::post_notice(&context, &incarnation, &mut write.batch));
        }
        let is_edited = incarnation.record().properties != prepared.wanted.draft.values;
        making_way::let_go_of_unwanted(&mut self.turn, &incarnation, unwanted).await?;
        let departing = self.departing(&incarnation).await?;
        if let Some(cause) = claims::stranded(&context, &incarnation.record(), &departing) {
            self.is_forbidden = true;
            return Err(Stop::failed(cause));
        }
        let has = |export| prepared.plugin.as_ref().is_some_and(|it| it.manifest.has(export));
        let has_yielded = !incarnation.record().claims.yielded.is_empty();
        let needs_task = kept.plan.needs_task
            || (has(Export::Update) && !departing.is_empty())
            || (has_yielded && has(Export::Claims) && (is_edited || !has(Export::UndoReplace)));
        // An update by a type that states its claims takes anew whatever it needs.
        if has_yielded
            && !(needs_task && has(Export::Claims))
            && !self.take_back(&incarnation, prepared).await?
        {
            return Ok(None);
        }
        if needs_task {
            return self.update(prepared, kept, departing).await;
        }
        self.confirm(prepared, &kept).await.map(|()| Some(incarnation))
    }

    async fn departing(&self, incarnation: &Arc<Incarnation>) -> Work<Vec<String>> {
        if self.is_first_operation() {
            return Ok(Vec::new());
        }
        let placed = Placed { stack: self.context.stack.clone(), incarnation: incarnation.clone() };
        claims::departing_supports(&self.context, &placed).await
    }

    /// Has others make way for an incarnation's claims.
    async fn clear_way(
        &mut self,
        incarnation: &Incarnation,
        wanted: &[Claim],
    ) -> Work<Option<Handover>> {
        let obstacles = claims::obstacles(&self.context, wanted, &incarnation.id).await?;
        making_way::clear(&mut self.turn, obstacles).await
    }

    /// Has an incarnation take back all that it gave up. Says whether the way was clear.
    async fn take_back(
        &mut self,
        incarnation: &Arc<Incarnation>,
        prepared: &Prepared,
    ) -> Work<bool> {
        if claims::are_stated(&self.context, &incarnation.record()) {
            claims::learn_all(&self.context).await?;
        }
        let all = incarnation.record().claims.parted(&[
            Parting::Begun,
            Parting::LetGo,
            Parting::HandedOver,
        ]);
        let stated: Vec<_> = all.iter().filter(|it| **it != Claims::place()).cloned().collect();
        // What it wants may go beyond what it held, to have others out of the way meanwhile.
        let mut wanted = claims::wanted(&self.context, &incarnation.record(), prepared).await?;
        wanted.extend(stated.iter().cloned());
        let Some(handover) = self.clear_way(incarnation, &wanted).await? else { return Ok(false) };
        let has_begun = self.turn.write(|write| {
            let Some(inherited) = handover.record(&self.context, write) else { return Ok(false) };
            let facts =
                ClaimFacts { at_stake: keys_of(&stated), inherited, ..ClaimFacts::default() };
            self.turn.begin(incarnation, Task::TakeBack(all), facts, write).map(|()| true)
        })?;
        self.turn.finish(incarnation).await.map(|()| has_begun)
    }

    async fn update(
        &mut self,
        prepared: &Prepared,
        kept: Candidate,
        departing: Vec<String>,
    ) -> Round {
        self.check_room(prepared).await?;
        let (Candidate { incarnation, plan, .. }, wanted) = (kept, &prepared.wanted);
        let sought = claims::wanted(&self.context, &incarnation.record(), prepared).await?;
        let Some(handover) = self.clear_way(&incarnation, &sought).await? else { return Ok(None) };
        let update = Update {
            from: plan.from,
            new: wanted.draft.values.clone(),
            fingerprint: wanted.fingerprint.clone(),
            requires: self.requires(),
        };
        let has_begun = self.turn.write(|write| {
            let Some(inherited) = handover.record(&self.context, write) else { return Ok(false) };
            let before = incarnation.record();
            // What it only began to let go of is its own to undo, unless it needs just that again.
            let mut yielded = before.claims.parted(&[Parting::Begun]);
            yielded.retain(|begun| sought.iter().any(|claim| claim.matches(begun)));
            yielded.extend(before.claims.parted(&[Parting::LetGo, Parting::HandedOver]));
            let facts = ClaimFacts {
                inherited,
                yielded: keys_of(&yielded),
                departing,
                ..ClaimFacts::default()
            };
            incarnation.amend(|record, _| {
                start_from_baseline(record, prepared, self.context.tree.epoch());
                record.spec.renew(&wanted.spec);
                record.history.fingerprint = None;
                record.claims.sought.retain(|old| !sought.contains(old));
                record.claims.sought.extend(sought);
            });
            self.turn.begin(&incarnation, Task::Update(Box::new(update)), facts, write)?;
            if before.spec.metadata != wanted.spec.metadata {
                inbox::post_notice(&self.context, &incarnation, &mut write.batch);
            }
            Ok(true)
        })?;
        self.turn.finish(&incarnation).await.map(|()| has_begun.then_some(incarnation))
    }

    /// Records that an incarnation is what the template asks with no work by its plugin, if that is news.
    async fn confirm(&self, prepared: &Prepared, kept: &Candidate) -> Work {
        let (context, Candidate { incarnation, plan, .. }, wanted) =
            (&self.context, kept, &prepared.wanted);
        let (old, requires, mode) = (incarnation.record(), self.requires(), self.turn.walk.mode());
        let mut new = ResourceRecord::clone(&old);
        let watched = watch::renewed(context, &old).await?;
        let has_news = watched != old.kept.watched;
        new.kept.watched.clone_from(&watched);
        let attributes = match &prepared.plugin {
            Some(it) if has_news || mode.converge || is_stale(context, &old, it).await? => {
                Some(refreshed(context, &new, it).await?)
            }
            _ => None,
        };
        let restate = |record: &mut ResourceRecord| {
            let has_new_policy = record.spec.deletion_policy != wanted.spec.deletion_policy;
            if record.properties != wanted.draft.values || has_new_policy {
                start_from_baseline(record, prepared, mode.epoch);
                record.properties.clone_from(&wanted.draft.values);
            }
            record.spec.renew(&wanted.spec);
            record.requires.clone_from(&requires);
            (record.history.fingerprint, record.history.attempted) =
                (wanted.fingerprint.clone(), None);
            record.claims.evicted_from.clear();
            record.note_in_line();
            record.kept.watched.clone_from(&watched);
            attributes.iter().for_each(|attributes| record.kept.attributes.clone_from(attributes));
        };
        restate(&mut new);
        let counts_as_update = plan.verdict.change != Change::Unchanged;
        let is_well = !old.life.status().is_failed() && old.life.condition() == Condition::Sound;
        if new == *old && is_well && !counts_as_update {
            return Ok(());
        }
        let operation = counts_as_update.then(|| self.turn.walk.operation.id.clone());
        self.turn.write(|write| {
            incarnation.amend(|record, _| restate(record));
            Ok(context.advance(incarnation, Transition::Confirm(operation), write)?)
        })
    }

    /// The cloud may have given a resource a place on an object that is on its way out, as when
    /// a new port gets its address from the old subnet.
    pub async fn move_off_departing(&mut self, incarnation: &Arc<Incarnation>) -> Work {
        for _ in 0..MOST_MOVES {
            let departing = self.departing(incarnation).await?;
            if departing.is_empty() {
                break;
            }
            let record = incarnation.record();
            let (new, fingerprint) =
                (record.properties.clone(), record.history.fingerprint.clone());
            let update = Update { from: None, new, fingerprint, requires: self.requires() };
            let facts = ClaimFacts { departing, ..ClaimFacts::default() };
            self.turn.run(incarnation, Task::Update(Box::new(update)), facts).await?;
        }
        Ok(())
    }

    /// The ids of the incarnations that this resource depends on.
    fn requires(&self) -> Vec<ResourceId> {
        let Order { compiled, graph } = &self.target.order;
        let resources = compiled.blueprint.resources();
        let before = graph.before(self.position).iter().filter_map(|at| resources.get(*at));
        before
            .filter_map(|other| Some(self.context.stack.current(&other.name)?.id.clone()))
            .collect()
    }
}

/// Notes what an incarnation is before its first change in an epoch. At a later one, it puts
/// back the private data of a resource that is nothing but its child stack.
fn start_from_baseline(record: &mut ResourceRecord, prepared: &Prepared, epoch: Epoch) {
    if let Some(baseline) = record.baseline(epoch) {
        if let Some(data) = baseline.holder.as_ref().map(|holder| holder.data.clone()) {
            record.kept.data = data;
        }
        return;
    }
    let is_cloudless =
        prepared.plugin.as_ref().is_some_and(|it| it.manifest.capabilities.cloud.is_empty());
    let is_holder = is_cloudless && record.kept.child.is_some() && record.life.is_made();
    let state =
        || HolderState { properties: record.properties.clone(), data: record.kept.data.clone() };
    let (digest, holder) = (digest_unordered(&record.properties), is_holder.then(state));
    record.history.baseline = Some(Box::new(Baseline {
        epoch,
        digest,
        deletion_policy: record.spec.deletion_policy,
        holder,
    }));
}
