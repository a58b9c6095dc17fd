//! The sizes that a group passes through when it changes a batch at a time.

use cresset_sdk::prelude::*;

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

/// The host limits an action's lines of progress.
const MOST_REPORTS: usize = 100;

/// One batch: the size of the group in it, and how many members are new or renewed.
type Batch = (usize, usize);

impl Rollout {
    /// The batches that take a group from `size` members to `target` renewed ones.
    /// Unless `spares_stay`, the spare members are the ones to leave at the end, so
    /// they do not count as progress.
    fn batches(&self, mut size: usize, target: usize, spares_stay: bool) -> Vec<Batch> {
        let limit = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
        let (mut batches, mut renewed) = (Vec::new(), 0);
        while size != target || renewed < target {
            let changes = limit(self.max_batch_size).max(1).min(target.saturating_sub(renewed));
            let in_service = limit(self.min_in_service).min(target).min(size);
            let next = changes + size.min(target - changes).max(in_service);
            let spares = if spares_stay { 0 } else { next.saturating_sub(size.max(target)) };
            batches.push((next, changes));
            renewed += changes - spares;
            size = next;
        }
        batches
    }

    /// Calls `apply` with each batch, pausing in between.
    pub fn run(
        &self,
        (size, target): (usize, usize),
        spares_stay: bool,
        apply: &mut dyn FnMut(usize, usize) -> Result<()>,
    ) -> Result<()> {
        let batches = self.batches(size, target, spares_stay);
        let pauses = context::seconds(self.pause_time * batches.len().saturating_sub(1) as f64);
        if !pauses.is_zero() && context::deadline().is_some_and(|end| context::after(pauses) >= end)
        {
            return Err(Error::invalid(
                "the pauses between batches are longer than the stack's time-out",
            ));
        }
        for (number, (size, changes)) in batches.iter().enumerate() {
            if number > 0 && self.pause_time > 0.0 {
                context::sleep(context::seconds(self.pause_time))?;
            }
            if number % batches.len().div_ceil(MOST_REPORTS) == 0 {
                context::progress(&format!("batch {} of {}", number + 1, batches.len()));
            }
            apply(*size, *changes)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rollout(max_batch_size: u64, min_in_service: u64) -> Rollout {
        Rollout { min_in_service, max_batch_size, pause_time: 0.0 }
    }

    #[test]
    fn a_spare_member_keeps_the_minimum_in_service() {
        assert_eq!(rollout(1, 2).batches(2, 2, false), [(3, 1), (3, 1), (3, 1), (2, 0)]);
        assert_eq!(rollout(1, 2).batches(2, 2, true), [(3, 1), (3, 1), (2, 0)]);
    }

    #[test]
    fn a_new_group_grows_a_batch_at_a_time() {
        assert_eq!(rollout(2, 0).batches(0, 5, false), [(2, 2), (4, 2), (5, 1)]);
    }

    #[test]
    fn every_rollout_ends_at_its_target_within_its_bounds() {
        for case in 0..6 * 6 * 4 * 6 * 2 {
            let (size, target) = (case % 6, case / 6 % 6);
            let (batch, minimum) = (case / 36 % 4 + 1, case / 144 % 6);
            let batches = rollout(batch as u64, minimum as u64).batches(size, target, case >= 864);
            assert_eq!(batches.last().map_or(size, |last| last.0), target);
            for (members, changes) in batches {
                assert!(changes <= batch);
                assert!(members - changes >= minimum.min(size).min(target));
            }
        }
    }
}
