//! The way from a group's members to those that it is to have. A preview and the update
//! work it out alike, and then the one describes it and the other carries it out.
//!
//! The child has the members' final definitions from the first batch on, and each batch is
//! for some of them only. So no batch needs an old definition, or a file that only the old
//! one named.

use std::collections::BTreeSet;

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;

use crate::definition::{Define, child};
use crate::rollout::Schedule;
use crate::{Definition, Members, Rollout, State};

/// The host limits an action's lines of progress.
const MOST_REPORTS: usize = 100;

/// When a group grows, its template gains one member ahead of time for so many that it has. So a
/// large one is written a few times in all, and not for each batch.
const LISTED_PER_ONE_AHEAD: usize = 16;

/// Who takes part in a rollout, and in which order.
pub struct Turns<'a> {
    /// The members that must change, in the order of their turns.
    pub outdated: Vec<String>,
    /// Names for members that only keep the minimum in service, the best first.
    pub spare_names: &'a mut dyn Iterator<Item = String>,
    /// The members that join or leave only after the last batch, where a rollback can
    /// undo it. Any other member leaves with the first batch, unless it serves as a spare.
    pub deferred: BTreeSet<String>,
}

struct Course {
    schedule: Schedule,
    /// The members that exist, and that the first batch keeps.
    kept: BTreeSet<String>,
    pause_time: f64,
    commits: bool,
    has_deferred: bool,
}

/// A change of a group's members.
pub struct Transition<'a> {
    wanted: Vec<String>,
    define: Define<'a>,
    /// None if all change at once.
    course: Option<Course>,
}

impl<'a> Transition<'a> {
    /// To members with these names, all at once.
    pub fn to(wanted: Vec<String>, define: impl Fn(&str) -> Definition + 'a) -> Self {
        Self { wanted, define: Box::new(define), course: None }
    }

    /// The child stack as it is in the end.
    pub fn child(&self) -> Child {
        child(&self.wanted, &self.define)
    }

    /// Gives a group that is being restored the members of its snapshot. Those that it has were
    /// restored by its update, so only the missing ones are made, and restored in their turn.
    pub fn restore(&self) -> Result<()> {
        let mut present = Members::read()?.in_service();
        let wanted = BTreeSet::from_iter(&self.wanted);
        if present.len() == wanted.len() && present.iter().all(|name| wanted.contains(name)) {
            return Ok(());
        }
        present.retain(|name| wanted.contains(name));
        stacks::apply(self.child().hold(present)).map(drop)
    }

    /// The wanted members that have been made and that would change, in the order of
    /// the wanted ones. The host plans every member for it, so ask once.
    pub fn outdated(&self, members: &Members) -> Result<Vec<String>> {
        let states = members.states();
        let is_made = |name: &&String| states.get(name.as_str()) >= Some(&State::Failed);
        let made: Vec<_> = self.wanted.iter().filter(is_made).collect();
        if made.is_empty() {
            return Ok(Vec::new());
        }
        let outdated = match stacks::outdated(child(made.iter().copied(), &self.define)) {
            // The host meets the same mistake in the child itself, and then says where it is.
            Err(error) if error.is(ErrorKind::Invalid) => return Ok(Vec::new()),
            outdated => BTreeSet::from_iter(outdated?),
        };
        Ok(made.into_iter().filter(|name| outdated.contains(*name)).cloned().collect())
    }

    /// Makes the members a batch at a time, where there are none yet.
    pub fn in_batches(self, rollout: &Rollout) -> Self {
        let spare_names = &mut std::iter::empty();
        let turns = Turns { outdated: Vec::new(), spare_names, deferred: BTreeSet::new() };
        self.rolling(rollout, &Members::default(), turns)
    }

    /// Goes a batch at a time. If any member is outdated, each batch is a commit.
    pub fn rolling(self, rollout: &Rollout, members: &Members, turns: Turns<'_>) -> Self {
        let Turns { outdated, spare_names, deferred } = turns;
        let states = members.states();
        let rolled: Vec<_> =
            self.wanted.iter().filter(|name| !deferred.contains(*name)).cloned().collect();
        let schedule = rollout.schedule(&states, &rolled, &outdated, spare_names);
        if schedule.batches.is_empty() {
            return self;
        }
        let kept = rolled.iter().chain(&deferred).chain(&schedule.borrowed);
        let course = Course {
            kept: kept.filter(|name| states.contains_key(name.as_str())).cloned().collect(),
            schedule,
            pause_time: rollout.pause_time,
            commits: !outdated.is_empty(),
            has_deferred: !deferred.is_empty(),
        };
        Self { course: Some(course), ..self }
    }

    /// What [`apply`](Self::apply) would do, for `expand`.
    pub fn expanded(&self) -> Child {
        match &self.course {
            Some(Course { commits: true, schedule: Schedule { transient, .. }, .. }) => {
                let all = self.wanted.iter().chain(transient);
                child(all, &self.define).transient(transient.clone()).commit()
            }
            _ => self.child(),
        }
    }

    /// Carries it out, and waits for the end.
    pub fn apply(&self) -> Result<()> {
        self.apply_with(&|_| Ok(()))
    }

    /// The same, calling `before` with the members of each batch before their turn.
    pub fn apply_with(&self, before: &dyn Fn(&[String]) -> Result<()>) -> Result<()> {
        let Some(course) = &self.course else { return stacks::apply(self.child()).map(drop) };
        let Schedule { batches, settled, .. } = &course.schedule;
        check_time(course.pause_time, batches.len())?;
        let mut present: BTreeSet<_> = course.kept.iter().collect();
        let mut turn: BTreeSet<_> = settled.iter().collect();
        let mut done = BTreeSet::new();
        for (number, batch) in batches.iter().enumerate() {
            let is_reported = number % batches.len().div_ceil(MOST_REPORTS) == 0;
            if number > 0 && course.pause_time > 0.0 {
                if is_reported {
                    let (seconds, next) = (course.pause_time, number + 1);
                    context::progress(&format!(
                        "pausing for {seconds} seconds before batch {next}"
                    ));
                }
                context::sleep(context::seconds(course.pause_time))?;
            }
            if is_reported {
                context::progress(&format!("batch {} of {}", number + 1, batches.len()));
            }
            before(batch)?;
            turn.extend(batch);
            if number > 0 && batch.iter().all(|name| present.contains(name)) {
                stacks::go_on(batch.clone(), course.commits)?;
            } else {
                let ahead = batch.len() + present.len() / LISTED_PER_ONE_AHEAD;
                present.extend(batches[number..].iter().flatten().take(ahead));
                self.step(&present, &|name| turn.contains(name), course.commits)?;
            }
            done.extend(std::mem::take(&mut turn));
        }
        let wanted: BTreeSet<_> = self.wanted.iter().collect();
        if present == wanted && done.is_superset(&wanted) {
            return Ok(());
        }
        before(&Vec::from_iter(present.difference(&wanted).map(|name| (*name).clone())))?;
        self.step(&wanted, &|name| !done.contains(name), course.commits && !course.has_deferred)
    }

    /// Has the child hold these members, the wanted ones in their own order.
    fn step(
        &self,
        members: &BTreeSet<&String>,
        has_turn: &dyn Fn(&String) -> bool,
        commits: bool,
    ) -> Result<()> {
        let mut others = members.clone();
        let mut names: Vec<_> = self.wanted.iter().filter(|name| others.remove(name)).collect();
        names.extend(others);
        let turn = names.iter().copied().filter(|name| has_turn(name)).cloned().collect();
        let child = child(names, &self.define).only(turn);
        stacks::apply(if commits { child.commit() } else { child }).map(drop)
    }
}

/// Refuses a rollout that could not end in time, before it has changed any member.
fn check_time(pause_time: f64, batches: usize) -> Result<()> {
    let pauses = context::seconds(pause_time * batches.saturating_sub(1) as f64);
    if !pauses.is_zero() && context::deadline().is_some_and(|end| context::after(pauses) >= end) {
        let cause = "the pauses between batches are longer than the stack's time-out";
        return Err(Error::invalid(cause));
    }
    Ok(())
}
