//! Bounds the work of one project's `watch` requests. Each reads the store up to ten times a second
//! while its stack changes, so a few hundred would keep a processor busy.

use std::time::Duration;

use crate::queues::Queues;
use crate::rate::RateLimit;

/// How many of a project's watches look as often as they like.
const PROMPT_WATCHES: usize = 16;

/// The looks in a second that its other watches share.
const SHARED_LOOKS: u32 = 100;

const LONGEST_DELAY: Duration = Duration::from_secs(10);

pub(crate) struct Watches {
    prompt: Queues,
    looks: RateLimit,
}

impl Watches {
    pub fn new() -> Self {
        Self {
            prompt: Queues::new(PROMPT_WATCHES),
            looks: RateLimit::new(SHARED_LOOKS, SHARED_LOOKS),
        }
    }

    /// Counts a watch for as long as the result lives, which says how long to put off its next look.
    pub fn pace<'a>(&'a self, project: &'a str) -> impl Fn() -> Duration + 'a {
        let place = self.prompt.enter(project);
        move || match &place {
            Some(_) => Duration::ZERO,
            None => self.looks.borrow(project, LONGEST_DELAY),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_projects_further_watches_are_slowed() {
        let watches = Watches::new();
        let is_slowed = |pace: &dyn Fn() -> Duration| (0..100_000).any(|_| !pace().is_zero());
        let first = [(); PROMPT_WATCHES].map(|()| watches.pace("busy"));
        assert!(is_slowed(&watches.pace("busy")));
        assert!(!is_slowed(&first[PROMPT_WATCHES - 1]) && !is_slowed(&watches.pace("other")));
        drop(first);
        assert!(!is_slowed(&watches.pace("busy")));
    }
}
