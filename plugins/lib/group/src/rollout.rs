//! Divides a change of a group's members into batches. It makes no call to the host.

use std::collections::{BTreeMap, BTreeSet};

use cresset_sdk::prelude::*;

use crate::State;

/// How to change a group's members a few at a time.
#[derive(Debug, Clone, Properties)]
pub struct Rollout {
    /// How many members must stay as they are at any time. Spare members are made if need be.
    #[property(default = 0, range(min = 0))]
    pub min_in_service: u64,
    /// How many members change at once.
    #[property(default = 1, range(min = 1))]
    pub max_batch_size: u64,
    /// Seconds between two batches.
    #[property(default = 0, range(min = 0))]
    pub pause_time: f64,
}

/// How to make a group's members a few at a time.
#[derive(Debug, Clone, Properties)]
pub struct Batches {
    /// How many members change at once.
    #[property(default = 1, range(min = 1))]
    pub max_batch_size: u64,
    /// Seconds between two batches.
    #[property(default = 0, range(min = 0))]
    pub pause_time: f64,
}

impl From<Batches> for Rollout {
    fn from(Batches { max_batch_size, pause_time }: Batches) -> Self {
        Self { min_in_service: 0, max_batch_size, pause_time }
    }
}

/// The batches of one rollout.
#[derive(Debug, Default)]
pub(crate) struct Schedule {
    /// The members whose turn it is in each batch. Each has one turn.
    pub batches: Vec<Vec<String>>,
    /// The wanted members that need no change. They take no place in a batch.
    pub settled: Vec<String>,
    /// The members that exist and are not wanted, and that serve until the end.
    pub borrowed: Vec<String>,
    /// The members that are made only to serve until the end.
    pub transient: Vec<String>,
}

fn as_size(number: u64) -> usize {
    usize::try_from(number).unwrap_or(usize::MAX)
}

impl Rollout {
    /// The batches that lead from members in these `states` to the `wanted` ones.
    /// `outdated` lists those that must change, in the order of their turns, and
    /// `spare_names` gives names that are not wanted, the best first.
    pub(crate) fn schedule(
        &self,
        states: &BTreeMap<&str, State>,
        wanted: &[String],
        outdated: &[String],
        spare_names: &mut dyn Iterator<Item = String>,
    ) -> Schedule {
        let state = |name: &String| states.get(name.as_str()).copied().unwrap_or(State::Absent);
        let serves = |name: &String| state(name) == State::InService;
        let is_outdated: BTreeSet<_> = outdated.iter().collect();
        let others = wanted.iter().filter(|name| !is_outdated.contains(name)).cloned();
        let (settled, missing): (Vec<_>, Vec<_>) =
            others.partition(|it| state(it) >= State::Failed);
        let (serving, idle): (Vec<_>, Vec<_>) = outdated.iter().cloned().partition(serves);

        let width = as_size(self.max_batch_size).max(1);
        let least = as_size(self.min_in_service).min(wanted.len());
        let spares = (least + width.min(serving.len())).saturating_sub(wanted.len());
        let usable = spare_names.filter(|name| serves(name) || state(name) == State::Absent);
        let (borrowed, transient): (Vec<_>, Vec<_>) = usable.take(spares).partition(serves);

        // These turns take no member out of service, so they come first.
        let mut gains = idle.into_iter().chain(missing).chain(transient.clone()).peekable();
        let mut in_service = wanted.iter().filter(|name| serves(name)).count() + borrowed.len();
        let mut recovering = settled.iter().filter(|name| !serves(name)).count();
        let mut renewals = serving.into_iter().peekable();
        let mut batches = Vec::new();
        while gains.peek().is_some() || renewals.peek().is_some() {
            let mut batch: Vec<_> = gains.by_ref().take(width).collect();
            let gained = batch.len() + std::mem::take(&mut recovering);
            // Were the spare names to run out, one renewal at a time is the closest.
            let dispensable = in_service.saturating_sub(least).max(usize::from(gained == 0));
            let room = width - batch.len();
            batch.extend(renewals.by_ref().take(room.min(dispensable)));
            in_service += gained;
            batches.push(batch);
        }
        Schedule { batches, settled, borrowed, transient }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: [&str; 6] = ["0", "1", "2", "3", "4", "5"];

    /// The schedule from members in these states, all outdated, to `size` members.
    fn schedule(states: &[State], size: usize, width: u64, least: u64) -> Schedule {
        let rollout = Rollout { min_in_service: least, max_batch_size: width, pause_time: 0.0 };
        let wanted: Vec<_> = (0..size).map(|index| index.to_string()).collect();
        let outdated: Vec<_> = wanted.iter().take(states.len()).rev().cloned().collect();
        let states = NAMES.into_iter().zip(states.iter().copied()).collect();
        rollout.schedule(&states, &wanted, &outdated, &mut (size..).map(|it| it.to_string()))
    }

    #[test]
    fn a_spare_member_keeps_the_minimum_in_service() {
        let schedule = schedule(&[State::InService; 2], 2, 1, 2);
        assert_eq!(schedule.batches, [["2"], ["1"], ["0"]]);
        assert_eq!(schedule.transient, ["2"]);
    }

    #[test]
    fn a_member_that_leaves_serves_in_place_of_a_spare() {
        let schedule = schedule(&[State::InService; 4], 2, 1, 2);
        assert_eq!(schedule.batches, [["1"], ["0"]]);
        assert_eq!((schedule.borrowed, schedule.transient), (vec!["2".to_owned()], vec![]));
    }

    #[test]
    fn a_new_group_grows_a_batch_at_a_time() {
        assert_eq!(schedule(&[], 5, 2, 0).batches, [&["0", "1"][..], &["2", "3"], &["4"]]);
    }

    #[test]
    fn a_failed_member_goes_first_and_takes_a_place_in_its_batch() {
        let states = [State::Failed, State::InService, State::InService];
        assert_eq!(schedule(&states, 3, 1, 2).batches, [["0"], ["2"], ["1"]]);
    }

    #[test]
    fn every_member_has_one_turn_within_the_bounds() {
        for case in 0..6 * 6 * 4 * 6 {
            let (before, size) = (case % 6, case / 6 % 6);
            let (width, least) = (case / 36 % 4 + 1, case / 144);
            let states = vec![State::InService; before];
            let schedule = schedule(&states, size, width as u64, least as u64);
            let exists = |name: &&String| NAMES[..before].contains(&name.as_str());
            let mut in_service = before.min(size) + schedule.borrowed.len();
            for batch in &schedule.batches {
                let renewed = batch.iter().filter(exists).count();
                assert!((1..=width).contains(&batch.len()), "{case}");
                assert!(renewed == 0 || in_service - renewed >= least.min(size), "{case}");
                in_service += batch.len() - renewed;
            }
            let turns = schedule.batches.concat();
            assert_eq!(turns.len(), size + schedule.transient.len(), "{case}");
            assert_eq!(turns.iter().collect::<BTreeSet<_>>().len(), turns.len(), "{case}");
        }
    }
}
