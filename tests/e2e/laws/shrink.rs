//! Makes a story that breaks a law as small as it can be while it still does.

use std::collections::BTreeSet;

use super::design::{Design, Id};
use super::force::Passage;
use super::law::Violation;
use super::play::{Outcome, play};
use super::story::{Act, Failure, Story};
use super::venue::Venue;

/// Plays at most `budget` smaller stories.
pub async fn shrink(
    mut story: Story,
    mut violation: Violation,
    venue: &Venue,
    mut budget: u64,
) -> (Story, Violation) {
    // After a success it goes on from the same place, since what failed before mostly fails again.
    let (mut position, mut misses) = (0, 0);
    let mut smaller = candidates(&story);
    while misses < smaller.len() && budget > 0 {
        budget -= 1;
        position %= smaller.len();
        match play(&smaller[position], venue).await {
            Outcome::Broken(found)
                if (found.law, found.rule) == (violation.law, violation.rule) =>
            {
                (story, violation, misses) = (smaller.swap_remove(position), found, 0);
                smaller = candidates(&story);
            }
            _ => (position, misses) = (position + 1, misses + 1),
        }
    }
    (story, violation)
}

/// The stories that are one step smaller, with the largest steps first.
fn candidates(story: &Story) -> Vec<Story> {
    let mut all: Vec<Story> = Vec::new();
    let mut offer = |change: &dyn Fn(&mut Story)| {
        let mut smaller = story.clone();
        change(&mut smaller);
        smaller.designs_mut().for_each(Design::drop_empty_nests);
        if smaller != *story && is_coherent(&smaller) && !all.contains(&smaller) {
            all.push(smaller);
        }
    };
    offer(&|it| it.sequel = None);
    offer(&|it| it.updates_mut().for_each(|it| (it.is_saved, it.protected) = (false, None)));
    offer(&|it| drop(it.wrappers.pop()));
    offer(&|it| it.updates_mut().for_each(|update| update.kill = None));
    offer(&|it| drop(it.acts.pop()));
    offer(&|it| drop(it.acts.drain(..it.acts.len().min(1))));
    let parts: BTreeSet<Id> = story.designs().flat_map(|it| it.parts.keys().copied()).collect();
    let nests: BTreeSet<Id> = story.designs().flat_map(|it| it.nests.keys().copied()).collect();
    for id in &parts {
        offer(&|it| it.designs_mut().for_each(|design| design.remove(*id)));
    }
    for id in &nests {
        offer(&|it| it.designs_mut().for_each(|design| design.flatten(*id)));
    }
    for id in &parts {
        let versions = Vec::from_iter(story.designs().filter_map(|design| design.parts.get(id)));
        offer(&|it| {
            let all = it.designs_mut().filter_map(|design| design.parts.get_mut(id));
            all.for_each(|part| part.clone_from(versions[0]));
        });
        for name in BTreeSet::from_iter(versions.iter().flat_map(|part| part.properties.keys())) {
            let start = versions[0].of_type().zip(versions[0].start);
            if start.is_some_and(|(of, at)| !of.notes.starts[at].properties.contains_key(name)) {
                offer(&|it| {
                    let all = it.designs_mut().filter_map(|design| design.parts.get_mut(id));
                    all.for_each(|part| drop(part.properties.remove(name)));
                });
            }
        }
    }
    all
}

/// Whether the author could have written it.
fn is_coherent(story: &Story) -> bool {
    let has_its_part = |act: &Act| match act {
        Act::ByHand { part, .. } | Act::MarkUnhealthy { part } => {
            story.first.parts.contains_key(part)
        }
        Act::Check => true,
        Act::Update(update) => match update.failure {
            Some(Failure::Resource(id)) => update.design.parts.contains_key(&id),
            _ => true,
        },
    };
    let designs = Vec::from_iter(story.designs());
    let is_reachable = |(position, design): (usize, &&Design)| {
        designs[..position].iter().all(|earlier| Passage::new(earlier, design).is_possible())
    };
    story.acts.iter().all(has_its_part)
        && designs.iter().all(|design| design.is_sound() && !design.parts.is_empty())
        && designs.iter().enumerate().all(is_reachable)
}
