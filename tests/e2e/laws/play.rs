//! Plays a story, and holds each of its steps to the laws.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use cresset_engine::{Action, ResourceAction, Settings, StackAction, StackUpdate};

use super::course::Course;
use super::design::{Design, Id};
use super::edit::Edit;
use super::force::Passage;
use super::hand::meddle;
use super::law::{Law, Violation};
use super::likeness::Likeness;
use super::plan::Plan;
use super::render::render;
use super::story::{Act, Story, Update, edition};
use super::venue::{Stage, Venue};
use super::view::{Resource, View, is_within};
use super::{protection, sequel};
use crate::reliability::host::Order;

pub enum Outcome {
    Lawful(Coverage),
    /// One of its designs cannot be created, so it shows nothing. This says why.
    Discarded(String),
    Broken(Violation),
}

/// What a story really put to the test.
#[derive(Default)]
pub struct Coverage {
    pub laws: BTreeSet<Law>,
    pub edits: BTreeSet<Edit>,
    pub failures: BTreeSet<&'static str>,
    pub types: BTreeSet<String>,
}

/// Where an update ended, to be compared with a fresh create once the story's stack is gone.
struct Arrival<'a> {
    law: Law,
    design: &'a Design,
    edition: &'static str,
    /// What it was like, or why it failed with nothing in its way.
    end: Result<Likeness, String>,
}

pub async fn play(story: &Story, venue: &Venue) -> Outcome {
    let outcome = async {
        let mut stage = venue.stage().await?;
        let played = perform(story, &mut stage).await;
        let cleared = stage.clear().await;
        stage.host().close().await;
        let played = played?;
        let cleared = cleared
            .map_err(|error| Law::Delete.broken("the delete was not clean", format!("{error:#}")));
        let (arrivals, mut coverage) = match played {
            Ok(played) => played,
            Err(why) => return Ok(cleared.map(|()| Outcome::Discarded(why))?),
        };
        // What a delete has left would be in the way of a create in the same project.
        if !venue.is_simulated() {
            cleared.clone()?;
        }
        for arrival in arrivals {
            if let Some(why) = arrival.judge(venue).await? {
                return Ok(cleared.map(|()| Outcome::Discarded(why))?);
            }
        }
        cleared?;
        coverage.laws.insert(Law::Delete);
        anyhow::Ok(Outcome::Lawful(coverage))
    };
    outcome.await.unwrap_or_else(|error| {
        let other = |error| Law::Arrival.broken("the story could not go on", format!("{error:#}"));
        Outcome::Broken(error.downcast().unwrap_or_else(other))
    })
}

fn order(design: &Design, edition: &str, venue: &Venue) -> StackUpdate {
    let settings = Settings { tags: vec![edition.to_owned()], ..Settings::default() };
    StackUpdate {
        submission: render(design, edition, &venue.stock),
        settings,
        ..StackUpdate::default()
    }
}

/// Creates the stack, or says why that cannot be done.
async fn create(stage: &mut Stage, design: &Design, edition: &str) -> Result<Option<String>> {
    let order = Order::Apply(Box::new(order(design, edition, &stage.venue)));
    let host = stage.host_mut();
    if let Err(refusal) = host.give(&order).await? {
        return Ok(Some(refusal.to_string()));
    }
    host.settle().await?;
    let stack = host.stack().await?;
    Ok(stack.status.is_failed().then_some(stack.reason))
}

impl Arrival<'_> {
    /// Gives the reason if the design cannot be created.
    async fn judge(self, venue: &Venue) -> Result<Option<String>> {
        let mut stage = venue.stage().await?;
        let fresh = match create(&mut stage, self.design, self.edition).await? {
            Some(why) => Err(why),
            None => Ok(Likeness::of(&View::of(&stage, 0).await?, self.design, venue)),
        };
        if !venue.is_simulated() {
            let cleared = stage.clear().await;
            cleared.map_err(|error| {
                Law::Delete.broken("the delete was not clean", format!("{error:#}"))
            })?;
        }
        stage.host().close().await;
        match (self.end, fresh) {
            (_, Err(why)) => Ok(Some(why)),
            (Err(why), _) => bail!(self.law.broken("the update failed", why)),
            (Ok(end), Ok(fresh)) => match end.differences(&fresh, &BTreeSet::new()) {
                Some(detail) => bail!(self.law.broken("it is not like a fresh create", detail)),
                None => Ok(None),
            },
        }
    }
}

/// The inner error is why the first design cannot be created.
async fn perform<'a>(
    story: &'a Story,
    stage: &mut Stage,
) -> Result<Result<(Vec<Arrival<'a>>, Coverage), String>> {
    if let Some(why) = create(stage, &story.wrap(&story.first), edition(0)).await? {
        return Ok(Err(why));
    }
    let view = View::of(stage, story.depth()).await?;
    let mut player = Player {
        story,
        good: Good::at(&story.first, &view, &stage.venue),
        stage,
        view,
        law: Law::Arrival,
        is_as_designed: true,
        updates: 0,
        arrivals: Vec::new(),
        coverage: Coverage::default(),
    };
    for act in &story.acts {
        let goes_on = match act {
            Act::Update(update) => player.update(update).await?,
            Act::ByHand { part, name, is_undone } => {
                player.by_hand(*part, name, *is_undone).await.map(|()| true)?
            }
            Act::Check if player.is_as_designed => {
                player.require_no_report().await.map(|()| true)?
            }
            Act::Check => false,
            Act::MarkUnhealthy { part } => player.mark(*part).await.map(|()| true)?,
        };
        if !goes_on {
            return Ok(Ok((player.arrivals, player.coverage)));
        }
    }
    if player.is_as_designed && player.law == Law::Arrival && player.good.lost.is_empty() {
        let law = sequel::play(story, player.good.design, player.stage).await?;
        player.coverage.laws.extend(law);
    }
    Ok(Ok((player.arrivals, player.coverage)))
}

/// The last design that the stack reached, and what it had then.
struct Good<'a> {
    design: &'a Design,
    likeness: Likeness,
    /// The address and the id of each object that holds data.
    data: Vec<(String, String)>,
    /// The addresses of what has since been marked, damaged, or changed for good.
    lost: BTreeSet<String>,
    /// The addresses at which a failed update has taken steps that cannot be undone.
    irreversible: BTreeSet<String>,
    /// A later design has been committed, and its clean-up has failed.
    is_superseded: bool,
}

impl<'a> Good<'a> {
    fn at(design: &'a Design, view: &View, venue: &Venue) -> Self {
        // A nested stack is no object of the cloud's, and its members speak for themselves.
        let holders = view.resources.iter().filter(|it| it.holds_data() && it.view.child.is_none());
        let data = holders.filter_map(|it| Some((it.address.clone(), it.id()?.to_owned())));
        let likeness = Likeness::of(view, design, venue);
        let (lost, irreversible) = Default::default();
        Self { design, likeness, data: data.collect(), lost, irreversible, is_superseded: false }
    }

    /// Counts all that is within these addresses as lost.
    fn lose(&mut self, outer: &BTreeSet<String>) {
        let all = self.design.parts.keys().map(|id| self.design.address(*id));
        self.lost.extend(
            all.filter(|address| outer.iter().any(|it| it.is_empty() || is_within(address, it))),
        );
    }

    /// The first address at which less data is left than the way to a design allows.
    fn first_waste(&self, design: &Design, course: &Course) -> Option<&str> {
        let passage = Passage::after_losing(self.design, design, &self.lost);
        let is_wasted = |address: &&str| {
            let ids = self.data.iter().filter(|(its, _)| its == address).map(|(_, id)| id);
            let is_in_use = |id: &str| {
                course.after.stack.status.is_failed()
                    || course.after.at(address).any(|it| it.id() == Some(id))
            };
            let left = ids.filter(|id| !course.has_destroyed_id(id) && is_in_use(id)).count();
            self.design.at(address).is_some_and(|part| left < passage.survivors(part))
        };
        self.data.iter().map(|(address, _)| address.as_str()).find(is_wasted)
    }
}

struct Player<'a, 'b> {
    story: &'a Story,
    stage: &'b mut Stage,
    good: Good<'a>,
    /// As things are now.
    view: View,
    /// The law that says where the next update must arrive.
    law: Law,
    /// No failure has left anything behind.
    is_as_designed: bool,
    updates: usize,
    arrivals: Vec<Arrival<'a>>,
    coverage: Coverage,
}

impl<'a> Player<'a, '_> {
    /// Says whether the story can go on.
    async fn update(&mut self, update: &'a Update) -> Result<bool> {
        self.updates += 1;
        let design = &update.design;
        let is_possible =
            Passage::after_losing(self.good.design, design, &self.good.lost).is_possible();
        // A rollback would then lead to a design that the stack was never seen to have.
        if !is_possible || (update.rollback && self.good.is_superseded) {
            return Ok(false);
        }
        let mut order = order(&self.story.wrap(design), edition(self.updates), &self.stage.venue);
        (order.settings.rollback, order.converge) = (update.rollback, update.converge);
        let address = update.protected.filter(|id| self.good.design.parts.contains_key(id));
        let address = address.map(|id| self.good.design.address(id)).unwrap_or_default();
        if let Some(resource) = self.view.at(&address).find(|it| it.view.child.is_none()) {
            protection::put_to_the_test(self.stage, &resource.view, &order).await?;
            self.coverage.laws.insert(Law::Protection);
        }
        let course = Course::take(self.stage, update, order, self.story.depth()).await?;
        protection::lift(self.stage).await?;
        let course = match course {
            Ok(course) => course,
            Err(refusal) => {
                self.expect(design, Err(format!("it was refused: {refusal}")));
                return Ok(false);
            }
        };
        let stack = &course.after.stack;
        let has_arrived = stack.status == Action::Update.complete();
        if !has_arrived && !course.was_failed {
            let cause = stack.rolled_back().map_or(stack.reason.clone(), |it| it.message.clone());
            self.expect(design, Err(cause));
            return Ok(false);
        }
        self.note_damage(&course);
        match stack.status.action {
            _ if has_arrived => self.arrived(design, &course)?,
            Action::Rollback => self.rolled_back(&course)?,
            _ => self.failed(update, &course)?,
        }
        self.cover(update, &course, has_arrived);
        self.view = course.after;
        Ok(true)
    }

    fn expect(&mut self, design: &'a Design, end: Result<Likeness, String>) {
        self.arrivals.push(Arrival { law: self.law, design, edition: edition(self.updates), end });
    }

    /// An object whose own work ended in an error may be beyond repair.
    fn note_damage(&mut self, course: &Course) {
        let Some(path) = &course.damaged else { return };
        let damaged =
            self.view.resources.iter().filter(|it| it.id().is_some_and(|id| path.contains(id)));
        self.good.lost.extend(damaged.map(|resource| resource.address.clone()));
    }

    fn arrived(&mut self, design: &'a Design, course: &Course) -> Result<(), Violation> {
        if let Some(address) = self.good.first_waste(design, course) {
            return Err(Law::Thrift.broken("data was destroyed with no cause", address));
        }
        let plan = Plan::of(course, &self.view);
        // No plan foresees what a fault does to an object.
        if course.damaged.is_none() {
            plan.require_shown()?;
        }
        let passage = Passage::after_losing(self.good.design, design, &self.good.lost);
        plan.require_cause(|address| {
            let ids = Vec::from_iter(self.good.data.iter().filter(|(its, _)| its == address));
            let is_original = |it: &Resource| ids.iter().any(|(_, id)| it.id() == Some(id));
            self.view.at(address).all(is_original)
                && self.good.design.at(address).is_some_and(|it| passage.survivors(it) == ids.len())
        })?;
        let laws = [self.law, Law::Plan].into_iter();
        self.coverage.laws.extend(laws.chain((!self.good.data.is_empty()).then_some(Law::Thrift)));
        self.expect(design, Ok(Likeness::of(&course.after, design, &self.stage.venue)));
        self.good = Good::at(design, &course.after, &self.stage.venue);
        self.law = Law::Arrival;
        self.is_as_designed = true;
        Ok(())
    }

    fn rolled_back(&mut self, course: &Course) -> Result<(), Violation> {
        let stack = &course.after.stack;
        if stack.status.is_failed() {
            return Err(Law::Return.broken("the rollback failed", &stack.reason));
        }
        self.good.irreversible.extend(Plan::of(course, &self.view).irreversible());
        let irreversible = self.good.irreversible.clone();
        self.good.lose(&irreversible);
        if let Some(address) = self.good.first_waste(self.good.design, course) {
            return Err(Law::Return.broken("the rollback did not keep the data", address));
        }
        let likeness = Likeness::of(&course.after, self.good.design, &self.stage.venue);
        if let Some(detail) = likeness.differences(&self.good.likeness, &irreversible) {
            return Err(Law::Return.broken("it is not as it was", detail));
        }
        self.coverage.laws.insert(Law::Return);
        self.is_as_designed = irreversible.is_empty();
        let good = Good::at(self.good.design, &course.after, &self.stage.venue);
        self.good = Good { irreversible, ..good };
        self.law = Law::Arrival;
        Ok(())
    }

    fn failed(&mut self, update: &Update, course: &Course) -> Result<(), Violation> {
        let (plan, is_late) = (Plan::of(course, &self.view), course.stopped_in_clean_up());
        if update.rollback && !is_late {
            return Err(Law::Return.broken("there was no rollback", &course.after.stack.reason));
        }
        plan.require_shown()?;
        self.good.lose(&plan.irreversible());
        self.good.irreversible.extend(plan.irreversible());
        self.good.is_superseded |= is_late;
        if is_late {
            // The new design was reached, so what it replaced or dropped is on its way out.
            let passage = Passage::after_losing(self.good.design, &update.design, &self.good.lost);
            let kept = Passage::new(self.good.design, self.good.design);
            let parts = self.good.design.parts.keys();
            let leaving = parts.filter(|id| passage.survivors(**id) < kept.survivors(**id));
            let leaving = leaving.map(|id| self.good.design.address(*id)).collect();
            self.good.lose(&leaving);
        }
        if let Some(address) = self.good.first_waste(self.good.design, course) {
            return Err(Law::Retry.broken("a failed update destroyed data", address));
        }
        self.law = Law::Retry;
        self.is_as_designed = false;
        Ok(())
    }

    fn cover(&mut self, update: &Update, course: &Course, has_arrived: bool) {
        let Coverage { laws, edits, failures, types } = &mut self.coverage;
        let is_nested =
            !self.story.wrappers.is_empty() || course.events.iter().any(|it| !it.path.is_empty());
        laws.extend(is_nested.then_some(Law::Nesting));
        laws.extend(update.is_saved.then_some(Law::Review));
        laws.extend(course.was_killed.then_some(Law::Crash));
        edits.extend(&update.edits);
        failures.extend(update.failure.filter(|_| !has_arrived).map(|failure| failure.kind()));
        types.extend(course.events.iter().filter_map(|event| Some(event.resource.clone()?.1)));
    }

    async fn by_hand(&mut self, part: Id, name: &str, is_undone: bool) -> Result<()> {
        let (design, depth) = (self.good.design, self.story.depth());
        let address = design.address(part);
        let mut hands = design.parts[&part].of_type().into_iter().flat_map(|of| &of.notes.by_hand);
        let hand = hands.find(|hand| hand.name == name).context("no such change by hand")?;
        self.require_no_report().await?;
        let Some(resource) = self.view.at(&address).next() else {
            return Ok(());
        };
        if !meddle(self.stage, &self.view, resource, &hand.send).await? {
            return Ok(());
        }
        let likeness = Likeness::of(&View::of(self.stage, depth).await?, design, &self.stage.venue);
        let Some(change) = likeness.differences(&self.good.likeness, &BTreeSet::new()) else {
            return Ok(());
        };
        if self.check().await?.is_none() {
            bail!(Law::Check.broken("a check missed a change by hand", change));
        }
        if let Some(undo) = &hand.undo.as_ref().filter(|_| is_undone) {
            let resource = self.view.at(&address).next().context("the resource is gone")?;
            ensure!(
                meddle(self.stage, &self.view, resource, undo).await?,
                "{name} cannot be undone"
            );
        }
        self.good.lost.extend(hand.destroys.then_some(address));
        self.view = View::of(self.stage, depth).await?;
        self.law = Law::Check;
        Ok(())
    }

    async fn require_no_report(&mut self) -> Result<()> {
        match self.check().await? {
            Some(report) => bail!(Law::Check.broken("a check failed with nothing changed", report)),
            None => Ok(()),
        }
    }

    /// Checks the stack, and gives what that reports.
    async fn check(&mut self) -> Result<Option<String>> {
        let host = self.stage.host_mut();
        host.saboteur.take_writes();
        host.perform(&Order::Act(StackAction::Check)).await?;
        if let Some(write) = host.saboteur.take_writes().first() {
            bail!(Law::Check.broken("a check wrote to the cloud", &write.request.path));
        }
        let stack = host.stack().await?;
        let resources = host.engine.resources(&stack, usize::MAX).await?;
        let drift = Vec::from_iter(resources.iter().flat_map(|resource| &resource.drift));
        let has_report = stack.status.is_failed() || !drift.is_empty();
        Ok(has_report.then(|| format!("{}: {drift:?}", stack.reason)))
    }

    async fn mark(&mut self, part: Id) -> Result<()> {
        let address = self.good.design.address(part);
        let Some(Resource { view, .. }) = self.view.at(&address).next() else {
            return Ok(());
        };
        let host = self.stage.host_mut();
        let stack = host.engine.find_stack(&host.caller, &view.stack_id).await?;
        let mark = ResourceAction::MarkUnhealthy { unhealthy: true, reason: None };
        host.caller.request = None;
        host.engine.act_on_resource(&host.caller, &stack, &view.name, mark).await?;
        host.settle().await?;
        self.good.lost.insert(address);
        Ok(())
    }
}
