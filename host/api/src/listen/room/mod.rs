//! The open connections, whose they are, and which of them makes way when there are too many.
//!
//! Nothing tells whose a connection is before it has been accepted, so a full host must go on
//! accepting. It closes a connection of whoever has most, and the one whose loss costs least.

mod rank;

use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use rank::{Occupant, Rank, Request};

/// How soon a full host looks again for a connection whose grace has run out.
const NEXT_LOOK: Duration = Duration::from_millis(10);

/// A ranking looks at every connection, so one serves for up to this share of them. Otherwise a
/// burst of connections would keep everyone behind it waiting for the square of its size.
const SHARE_RANKED_AHEAD: usize = 16;

/// A seat for each open connection. Cheap to clone.
#[derive(Clone)]
pub(super) struct Room(Arc<Shared>);

struct Shared {
    capacity: usize,
    table: Mutex<Table>,
    vacated: Notify,
}

#[derive(Default)]
struct Table {
    next_id: u64,
    seats: HashMap<u64, Occupant>,
    by_address: HashMap<IpAddr, usize>,
    /// A newcomer is waiting, and no connection could be asked to leave.
    is_jammed: bool,
    /// The next to be asked, and when they were ranked.
    ranked: Option<(VecDeque<Rank>, Instant)>,
}

impl Table {
    fn staying(&self, address: Option<IpAddr>) -> impl Iterator<Item = (u64, &Occupant)> {
        let is_there = move |it: &Occupant| address.is_none_or(|address| address == it.address);
        let all = self.seats.iter().map(|(id, it)| (*id, it));
        all.filter(move |(_, it)| !it.is_asked && is_there(it))
    }

    /// Asks one connection to leave, if any may be asked.
    fn ask_one(&mut self, now: Instant) -> bool {
        let fresh = self.ranked.take().filter(|(_, at)| now < *at + NEXT_LOOK);
        if let Some((mut next, at)) = fresh
            && std::iter::from_fn(|| next.pop_front()).any(|rank| self.ask(&rank))
        {
            self.ranked = Some((next, at));
            return true;
        }
        let mut due = rank::due(&Vec::from_iter(self.staying(None)), Some(now));
        due.sort_unstable();
        let mut due = due.into_iter();
        let has_asked = due.next().is_some_and(|first| self.ask(&first));
        let next = due.take(self.seats.len() / SHARE_RANKED_AHEAD);
        self.ranked = Some((next.filter(|rank| !rank.is_of_few).collect(), now));
        has_asked
    }

    /// The same among an address's. There is no grace, since the newcomer cannot wait.
    fn ask_one_at(&mut self, address: IpAddr) -> bool {
        let due = rank::due(&Vec::from_iter(self.staying(Some(address))), None);
        due.into_iter().min().is_some_and(|first| self.ask(&first))
    }

    /// Asks a connection to leave, unless it has changed since it was ranked.
    fn ask(&mut self, rank: &Rank) -> bool {
        let occupant = self.seats.get_mut(&rank.id);
        let Some(occupant) = occupant.filter(|it| it.since == rank.since && !it.is_asked) else {
            return false;
        };
        occupant.is_asked = true;
        occupant.bell.notify_one();
        true
    }
}

impl Room {
    pub fn new(capacity: usize) -> Self {
        let (table, vacated) = (Mutex::default(), Notify::new());
        Self(Arc::new(Shared { capacity: capacity.max(1), table, vacated }))
    }

    /// How many connections last served a project, and are still open.
    pub fn count_of(&self, project: &str) -> usize {
        let table = self.0.table.lock();
        table.seats.values().filter(|it| it.project.as_deref() == Some(project)).count()
    }

    /// Brings an address below a limit. False if none of its connections can be closed.
    pub fn make_way_at(&self, address: IpAddr, limit: usize) -> bool {
        let mut table = self.0.table.lock();
        if table.by_address.get(&address).unwrap_or(&0) < &limit {
            return true;
        }
        let staying = table.staying(Some(address)).count();
        (limit..=staying).all(|_| table.ask_one_at(address))
    }

    /// Waits for a seat, and has one vacated if need be.
    pub async fn enter(&self, address: IpAddr) -> Tenure {
        loop {
            let vacated = self.0.vacated.notified();
            if let Some(tenure) = self.seat_or_ask(address, Instant::now()) {
                return tenure;
            }
            let _ = tokio::time::timeout(NEXT_LOOK, vacated).await;
        }
    }

    fn seat_or_ask(&self, address: IpAddr, now: Instant) -> Option<Tenure> {
        let mut table = self.0.table.lock();
        if table.seats.len() >= self.0.capacity {
            if table.staying(None).count() >= self.0.capacity {
                table.is_jammed = !table.ask_one(now);
            }
            return None;
        }
        let (id, bell) = (table.next_id, Arc::new(Notify::new()));
        let occupant = Occupant {
            address,
            project: None,
            request: Request::NoneYet,
            stalls: 0,
            queues: 0,
            since: now,
            is_asked: false,
            bell: bell.clone(),
        };
        table.next_id += 1;
        table.is_jammed = false;
        table.seats.insert(id, occupant);
        *table.by_address.entry(address).or_default() += 1;
        Some(Tenure { seat: Seat { room: self.clone(), id }, bell })
    }
}

/// A connection's hold on its seat, until it is dropped.
pub(super) struct Tenure {
    pub seat: Seat,
    bell: Arc<Notify>,
}

impl Tenure {
    /// Serves the connection until it ends or has to make way. It is polled once more before
    /// that, so one that only looked stalled, because the host is behind with its work, stays.
    pub async fn hold(self, connection: impl Future<Output = ()>) {
        let dismissed = async {
            while !self.is_asked() {
                self.bell.notified().await;
            }
        };
        tokio::select! {
            biased;
            () = connection => {}
            () = dismissed => tracing::debug!("closed a connection to make way for another"),
        }
    }

    fn is_asked(&self) -> bool {
        self.seat.room.0.table.lock().seats.get(&self.seat.id).is_some_and(|it| it.is_asked)
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        let room = &self.seat.room.0;
        let mut table = room.table.lock();
        if let Some(Occupant { address, .. }) = table.seats.remove(&self.seat.id)
            && let Some(open @ 2..) = table.by_address.remove(&address)
        {
            table.by_address.insert(address, open - 1);
        }
        room.vacated.notify_waiters();
    }
}

/// Through this, those who serve a connection say what it is doing.
#[derive(Clone)]
pub(crate) struct Seat {
    room: Room,
    id: u64,
}

impl Seat {
    fn change(&self, change: impl FnOnce(&mut Occupant)) {
        if let Some(occupant) = self.room.0.table.lock().seats.get_mut(&self.id) {
            change(occupant);
            (occupant.since, occupant.is_asked) = (Instant::now(), false);
        }
    }

    /// A proxy sends many projects' requests on one connection, so each starts as a stranger's.
    pub(super) fn begin_request(&self, method: &http::Method) {
        let request = if method.is_safe() { Request::Reading } else { Request::Writing };
        self.change(|it| (it.request, it.project) = (request, None));
    }

    pub(super) fn end_request(&self) {
        self.change(|it| it.request = Request::Answered);
    }

    /// Whether the connection should end with its answer. Clients that never pause outlast no
    /// grace, and would otherwise keep their seats for ever.
    pub(super) fn is_wanted(&self) -> bool {
        self.room.0.table.lock().is_jammed
    }

    /// The request has proved that it is a project's.
    pub fn charge_to(&self, project: &str) {
        self.change(|it| it.project = Some(project.into()));
    }

    /// The host is waiting for the client.
    pub(super) fn stall(&self) -> Wait {
        self.wait(|it| &mut it.stalls)
    }

    /// The request is waiting for its turn, and has done nothing yet.
    pub fn queue(&self) -> Wait {
        self.wait(|it| &mut it.queues)
    }

    fn wait(&self, counter: fn(&mut Occupant) -> &mut usize) -> Wait {
        self.change(|it| *counter(it) += 1);
        Wait { seat: self.clone(), counter }
    }
}

impl std::fmt::Debug for Seat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Seat").field(&self.id).finish()
    }
}

/// A connection's wait, which ends when this is dropped.
pub(crate) struct Wait {
    seat: Seat,
    counter: fn(&mut Occupant) -> &mut usize,
}

impl Drop for Wait {
    fn drop(&mut self) {
        self.seat.change(|it| *(self.counter)(it) -= 1);
    }
}

#[cfg(test)]
mod tests;
