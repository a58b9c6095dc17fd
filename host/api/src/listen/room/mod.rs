//! The open connections, whose they are, and which of them makes way when there are too many.
//!
//! Nothing tells whose a connection is before it has been served, so a full host must go on
//! serving newcomers at once, on spare seats. It then closes connections until it is no longer
//! over-full: those of whoever has most, and the ones whose loss costs least.

mod rank;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use rank::{Occupant, Rank, Request};

/// How often an over-full host looks for connections whose grace has run out.
const NEXT_LOOK: Duration = Duration::from_millis(10);

/// One look closes no more than one connection in this many, since another party may have most
/// after that.
const SHARE_OF_ONE_LOOK: usize = 16;

/// A seat for each open connection. Cheap to clone.
#[derive(Clone)]
pub(super) struct Room(Arc<Shared>);

struct Shared {
    capacity: usize,
    spare_seats: usize,
    table: Mutex<Table>,
    vacated: Notify,
}

#[derive(Default)]
struct Table {
    next_id: u64,
    seats: HashMap<u64, Occupant>,
    by_address: HashMap<IpAddr, usize>,
    /// There are too many connections, and none could be asked to leave.
    is_jammed: bool,
    /// A task is at work to bring their number down.
    is_thinning: bool,
}

impl Table {
    fn staying(&self, address: Option<IpAddr>) -> impl Iterator<Item = (u64, &Occupant)> {
        let is_there = move |it: &Occupant| address.is_none_or(|address| address == it.address);
        let all = self.seats.iter().map(|(id, it)| (*id, it));
        all.filter(move |(_, it)| !it.is_asked && is_there(it))
    }

    /// Asks some of the connections beyond the capacity to leave. False if there are none.
    fn thin(&mut self, capacity: usize, now: Instant) -> bool {
        let staying = Vec::from_iter(self.staying(None));
        let surplus = staying.len().saturating_sub(capacity);
        let mut due = if surplus == 0 { Vec::new() } else { rank::due(&staying, Some(now)) };
        due.sort_unstable();
        due.truncate(surplus.min(1 + staying.len() / SHARE_OF_ONE_LOOK));
        self.is_jammed = surplus > 0 && due.is_empty();
        for (_, rank) in due.iter().enumerate().filter(|(nth, it)| *nth == 0 || !it.is_of_few) {
            self.ask(rank);
        }
        self.is_thinning = self.seats.len() > capacity;
        self.is_thinning
    }

    /// Asks one of an address's. There is no grace, since the newcomer cannot wait.
    fn ask_one_at(&mut self, address: IpAddr) -> bool {
        let due = rank::due(&Vec::from_iter(self.staying(Some(address))), None);
        due.iter().min().inspect(|first| self.ask(first)).is_some()
    }

    fn ask(&mut self, rank: &Rank) {
        if let Some(occupant) = self.seats.get_mut(&rank.id) {
            occupant.is_asked = true;
            occupant.bell.notify_one();
        }
    }
}

impl Room {
    pub fn new(capacity: usize, spare_seats: usize) -> Self {
        let (table, vacated) = (Mutex::default(), Notify::new());
        Self(Arc::new(Shared { capacity: capacity.max(1), spare_seats, table, vacated }))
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

    /// Gives a seat at once, unless the spare ones are all taken too.
    pub async fn enter(&self, address: IpAddr) -> Tenure {
        let tenure = loop {
            let vacated = self.0.vacated.notified();
            match self.seat(address, Instant::now()) {
                Some(tenure) => break tenure,
                None => vacated.await,
            }
        };
        let mut table = self.0.table.lock();
        if table.seats.len() > self.0.capacity && !std::mem::replace(&mut table.is_thinning, true) {
            let room = self.clone();
            tokio::spawn(async move {
                while room.thin(Instant::now()) {
                    tokio::time::sleep(NEXT_LOOK).await;
                }
            });
        }
        tenure
    }

    fn thin(&self, now: Instant) -> bool {
        self.0.table.lock().thin(self.0.capacity, now)
    }

    fn seat(&self, address: IpAddr, now: Instant) -> Option<Tenure> {
        let mut table = self.0.table.lock();
        if table.seats.len() >= self.0.capacity + self.0.spare_seats {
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
