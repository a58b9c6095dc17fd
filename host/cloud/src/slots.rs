//! Shares a fixed number of slots among parties, such as projects.
//!
//! A call in flight cannot be taken back, so taking turns is not enough: a party whose calls are
//! slow would end up with every slot. Each party therefore leaves some free for those who come
//! later, and a slot that is given back goes to the waiting party that holds fewest. Enough slow
//! parties would still hold them all, so each slow call opens a spare slot to those that hold none.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// A party takes a further slot only while it holds fewer than this many for each that it would
/// leave free. Of 16 slots, a party alone gets 12, a second 3, and a third the last.
const HELD_PER_FREE: usize = 3;

/// A call is slow once it has held its slot for this long.
const SLOW_AFTER: Duration = Duration::from_secs(1);

/// The slots for calls to one service. Cheap to clone.
#[derive(Clone)]
pub struct Slots(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    count: usize,
    spare: usize,
    held: usize,
    /// How many of the held ones have a slow call.
    slow: usize,
    last_ticket: u64,
    /// Only those that hold a slot or wait for one.
    parties: HashMap<String, Party>,
}

struct Party {
    held: usize,
    /// Drawn when it came, or last gave a slot back. Among equals, the lowest is served first.
    turn: u64,
    waiting: BTreeMap<u64, oneshot::Sender<()>>,
}

/// One slot, until it is dropped.
struct Slot {
    slots: Slots,
    party: String,
    ticket: u64,
    is_slow: bool,
}

impl Slots {
    /// There is always at least one.
    pub fn new(count: usize, spare: usize) -> Self {
        Self(Arc::new(Mutex::new(Table { count: count.max(1), spare, ..Table::default() })))
    }

    /// Makes a call in a slot. One party's callers are served in order, and may give up at any time.
    pub async fn run<T>(&self, party: &str, call: impl Future<Output = T>) -> T {
        // Boxed, or each caller's future would hold room for it twice.
        let mut call = Box::pin(call);
        let mut slot = self.take(party).await;
        if let Ok(outcome) = tokio::time::timeout(SLOW_AFTER, &mut call).await {
            return outcome;
        }
        slot.turn_slow();
        call.await
    }

    async fn take(&self, party: &str) -> Slot {
        let (grant, granted) = oneshot::channel();
        let ticket = self.0.lock().enqueue(party, grant);
        let slot = Slot { slots: self.clone(), party: party.to_owned(), ticket, is_slow: false };
        // The sender goes unused only when `slot` is dropped.
        let _ = granted.await;
        slot
    }

    /// How many a party holds now.
    pub fn held_by(&self, party: &str) -> usize {
        self.0.lock().parties.get(party).map_or(0, |party| party.held)
    }
}

impl Table {
    fn draw(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }

    fn enqueue(&mut self, party: &str, grant: oneshot::Sender<()>) -> u64 {
        let ticket = self.draw();
        let new = Party { held: 0, turn: ticket, waiting: BTreeMap::new() };
        self.parties.entry(party.to_owned()).or_insert(new).waiting.insert(ticket, grant);
        self.hand_out();
        ticket
    }

    fn hand_out(&mut self) {
        while self.held < self.count.saturating_add(self.slow.min(self.spare)) {
            let left = self.count.saturating_sub(self.held + 1);
            let waiting = self.parties.values_mut().filter(|party| !party.waiting.is_empty());
            let next = waiting
                .min_by_key(|party| (party.held, party.turn))
                .filter(|party| party.held == 0 || party.held < left.saturating_mul(HELD_PER_FREE));
            let Some(party) = next else { return };
            let Some((_, grant)) = party.waiting.pop_first() else { return };
            (party.held, self.held) = (party.held + 1, self.held + 1);
            // If the caller has just given up, its `Slot` is about to give this back.
            let _ = grant.send(());
        }
    }
}

impl Slot {
    fn turn_slow(&mut self) {
        let mut table = self.slots.0.lock();
        table.slow += usize::from(!std::mem::replace(&mut self.is_slow, true));
        table.hand_out();
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let table = &mut *self.slots.0.lock();
        let turn = table.draw();
        let Some(party) = table.parties.get_mut(&self.party) else { return };
        if party.waiting.remove(&self.ticket).is_none() {
            (party.held, party.turn) = (party.held - 1, turn);
            table.held -= 1;
            table.slow -= usize::from(self.is_slow);
        }
        if party.held == 0 && party.waiting.is_empty() {
            table.parties.remove(&self.party);
        }
        table.hand_out();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt as _;
    use futures::future::{BoxFuture, MaybeDone, maybe_done};
    use proptest::prelude::*;

    use super::*;

    /// A caller that has asked, and keeps its slot if it gets one.
    fn ask<'a>(slots: &'a Slots, party: &'a str) -> MaybeDone<BoxFuture<'a, Slot>> {
        let mut caller = maybe_done(slots.take(party).boxed());
        (&mut caller).now_or_never();
        caller
    }

    #[test]
    fn parties_whose_calls_never_end_leave_slots_for_the_next() {
        let slots = Slots::new(16, 16);
        let parties = ["first", "second", "third"];
        let _callers = parties.map(|party| Vec::from_iter((0..64).map(|_| ask(&slots, party))));
        assert_eq!(parties.map(|party| slots.held_by(party)), [12, 3, 1]);
    }

    #[test]
    fn slow_calls_open_one_spare_slot_to_each_party_that_holds_none() {
        let slots = Slots::new(3, 2);
        let mut slow = ["a", "b", "c"].map(|party| slots.take(party).now_or_never().unwrap());
        let _waiting = ["a", "d", "d", "e", "f"].map(|party| ask(&slots, party));
        let held = || ["a", "d", "e", "f"].map(|party| slots.held_by(party));
        assert_eq!(held(), [1, 0, 0, 0]);
        slow[0].turn_slow();
        assert_eq!(held(), [1, 1, 0, 0]);
        slow.iter_mut().for_each(Slot::turn_slow);
        assert_eq!(held(), [1, 1, 1, 0]);
        drop(slow);
        assert_eq!(slots.0.lock().held, 3);
    }

    #[test]
    fn busy_parties_come_to_equal_shares() {
        let slots = Slots::new(16, 16);
        let [mut early, _late] =
            ["early", "late"].map(|party| Vec::from_iter((0..64).map(|_| ask(&slots, party))));
        early.drain(..12);
        assert_eq!([slots.held_by("early"), slots.held_by("late")].map(|held| held / 2), [3, 3]);
    }

    #[test]
    fn a_newcomer_does_not_wait_for_anothers_backlog() {
        let slots = Slots::new(1, 0);
        let mut callers = Vec::from(["early", "early", "late"].map(|party| ask(&slots, party)));
        drop(callers.remove(0));
        assert_eq!(slots.held_by("late"), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            cases: 128,
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// A step with a number ends that caller, whether it waits or holds a slot.
        #[test]
        fn no_slot_is_lost_or_lent_twice_and_no_party_takes_all(
            count in 1..20usize,
            steps in prop::collection::vec((0..3usize, prop::option::weighted(0.3, 0..99usize)), 0..150),
        ) {
            let (slots, parties) = (Slots::new(count, 0), ["a", "b", "c"]);
            let mut callers = Vec::new();
            for (party, end) in steps {
                match end.and_then(|end| end.checked_rem(callers.len())) {
                    Some(end) => drop(callers.remove(end)),
                    None => callers.push((parties[party], ask(&slots, parties[party]))),
                }
                let held = parties.map(|party| slots.held_by(party));
                let served = callers.iter_mut().filter_map(|(_, it)| it.now_or_never()).count();
                prop_assert_eq!(served, held.iter().sum::<usize>());
                prop_assert!(served <= count);
                prop_assert!(count == 1 || !held.contains(&count));
                let has_none = callers.iter().any(|(party, _)| slots.held_by(party) == 0);
                prop_assert!(!has_none || served == count);
            }
            drop(callers);
            let table = slots.0.lock();
            prop_assert_eq!((table.held, table.parties.len()), (0, 0));
        }
    }
}
