//! Lets projects that ask for little go first.
//!
//! A project is *heavy* while it uses more than its share of the processors, or of the store's one
//! writer. Its work then pauses whenever a light project has work under way, so that a small request
//! meets only the piece of heavy work that had already begun. Nothing is paused on a host where no
//! one else is at work, and a heavy project always keeps half of its time.

use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cresset_store::Batch;
use parking_lot::Mutex;

/// A light project uses less than one part in so many, of the processors and the writer together.
const SHARES: u32 = 8;

/// A project is heavy once it has used its share of so much time in advance.
const BURST: Duration = Duration::from_millis(400);

/// And it is light again at most this long after its work has ended.
const LONGEST_DEBT: Duration = Duration::from_secs(2);

/// Work is under way until it has not run for this long. That covers a sync, and a client's turn.
const LULL: Duration = Duration::from_millis(5);

/// For so long after a light project's work, more of it is expected.
const EXPECTED: Duration = Duration::from_secs(10);

/// After pauses of this length in all, a heavy project runs for as long again.
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// About what the writer takes for a byte.
const WRITING_NANOS: u64 = 16;

/// What all projects of a host share.
pub(crate) struct Precedence {
    processors: u32,
    /// The two light projects that ran last, by the address of their [`Load`], and when. One
    /// of them may have turned heavy since.
    last_light: Mutex<[Option<(usize, Instant)>; 2]>,
}

impl Default for Precedence {
    fn default() -> Self {
        let processors = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self::of(u32::try_from(processors).unwrap_or(u32::MAX))
    }
}

impl Precedence {
    fn of(processors: u32) -> Self {
        Self { processors, last_light: Mutex::default() }
    }
}

/// How much of the host one project has used lately.
pub(crate) struct Load {
    host: Arc<Precedence>,
    clocks: Mutex<Clocks>,
}

struct Clocks {
    /// When its share will have paid for all that it has used.
    paid_at: Instant,
    /// When its latest round of pauses began.
    paused_at: Option<Instant>,
}

impl Load {
    pub fn new(host: &Arc<Precedence>) -> Self {
        let clocks = Clocks { paid_at: Instant::now(), paused_at: None };
        Self { host: host.clone(), clocks: Mutex::new(clocks) }
    }

    /// Notes a spell on a processor.
    pub(super) fn note_run(&self, began: Instant, now: Instant) {
        if !self.charge((now - began) * SHARES / self.host.processors, now) {
            let [last, other] = &mut *self.host.last_light.lock();
            let before = last.replace((self.address(), now));
            *other = before.filter(|(light, _)| *light != self.address()).or(*other);
        }
    }

    /// Notes what the project has given the store to write.
    pub fn note_write(&self, batch: &Batch) {
        let time = Duration::from_nanos(batch.bytes().saturating_mul(WRITING_NANOS));
        self.charge(time.min(LONGEST_DEBT) * SHARES, Instant::now());
    }

    /// Says whether the project is heavy now.
    fn charge(&self, debt: Duration, now: Instant) -> bool {
        let paid_at = &mut self.clocks.lock().paid_at;
        *paid_at = (now.max(*paid_at) + debt).min(now + LONGEST_DEBT);
        *paid_at > now + BURST
    }

    /// When a light project last ran, if this one is heavy.
    fn rival(&self, now: Instant) -> Option<Instant> {
        if self.clocks.lock().paid_at <= now + BURST {
            return None;
        }
        let mut last = self.host.last_light.lock().into_iter().flatten();
        last.find(|(light, _)| *light != self.address()).map(|(_, ran_at)| ran_at)
    }

    /// Whether the project's work must keep off the threads that light projects need.
    pub(super) fn is_in_the_way(&self, now: Instant) -> bool {
        self.rival(now).is_some_and(|ran_at| now < ran_at + EXPECTED)
    }

    /// Until when the project's work must pause, if it must.
    pub(super) fn pause(&self, now: Instant) -> Option<Instant> {
        let ran_at = self.rival(now).filter(|ran_at| now < *ran_at + LULL)?;
        let mut clocks = self.clocks.lock();
        let round = clocks.paused_at.filter(|began| now < *began + 2 * LONGEST_PAUSE);
        let round = *clocks.paused_at.insert(round.unwrap_or(now));
        Some((ran_at + LULL).min(round + LONGEST_PAUSE)).filter(|until| *until > now)
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// Two projects of a host with two processors. The first has just computed for 200 ms.
    fn heavy_and_light() -> (Arc<Load>, Arc<Load>, Instant) {
        let host = Arc::new(Precedence::of(2));
        let [heavy, light] = [(); 2].map(|()| Arc::new(Load::new(&host)));
        let now = Instant::now() + 200 * MS;
        heavy.note_run(now - 200 * MS, now);
        (heavy, light, now)
    }

    #[test]
    fn a_heavy_project_pauses_only_while_a_light_one_is_at_work() {
        let (heavy, light, now) = heavy_and_light();
        assert_eq!(heavy.pause(now), None);
        light.note_run(now - MS, now);
        assert_eq!((heavy.pause(now), light.pause(now)), (Some(now + LULL), None));
        assert_eq!(heavy.pause(now + LULL), None);
        assert!(heavy.is_in_the_way(now + LULL) && !light.is_in_the_way(now));
    }

    #[test]
    fn a_project_does_not_pause_for_itself_or_for_another_heavy_one() {
        let (first, second, now) = heavy_and_light();
        second.note_run(now - MS, now);
        second.note_run(now - 200 * MS, now);
        assert_eq!(second.pause(now), None);
        second.note_run(now, now + LULL);
        assert_eq!(first.pause(now + LULL), None);
    }

    #[test]
    fn a_project_that_turns_heavy_makes_way_for_one_that_was_light_before_it() {
        let (_, light, now) = heavy_and_light();
        let turning = Load::new(&light.host);
        light.note_run(now, now);
        turning.note_run(now, now);
        turning.note_run(now - 200 * MS, now);
        assert!(turning.is_in_the_way(now));
    }

    #[test]
    fn a_heavy_project_keeps_half_of_its_time_beside_endless_light_work() {
        let (heavy, light, start) = heavy_and_light();
        let is_paused = |now: &Instant| {
            heavy.note_run(*now - MS, *now);
            light.note_run(*now, *now);
            heavy.pause(*now).is_some()
        };
        assert_eq!((0..1000).map(|ms| start + ms * MS).filter(is_paused).count(), 500);
    }

    #[test]
    fn large_writes_make_a_project_heavy_and_rest_makes_it_light() {
        let (_, writer, _) = heavy_and_light();
        let (light, mut batch) = (Load::new(&writer.host), Batch::new());
        batch.put("key", &"x".repeat(16 << 20));
        let before = Instant::now();
        writer.note_write(&batch);
        for (now, is_heavy) in [(before, true), (Instant::now() + LONGEST_DEBT, false)] {
            light.note_run(now, now);
            assert_eq!(writer.pause(now).is_some(), is_heavy);
        }
    }
}
