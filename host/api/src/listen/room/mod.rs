//! The open connections, whose they are, and which of them makes way when there are too many.
//!
//! Nothing tells whose a connection is before it has been accepted, so a full host must go on
//! accepting. It closes a connection of whoever has most, and the one whose loss costs least.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

/// How long a client that has many connections may keep one waiting, on a full host.
const SHORT_GRACE: Duration = Duration::from_millis(100);

/// The same for a request that waits for the host, and for the clients that have few.
const LONG_GRACE: Duration = Duration::from_secs(1);

/// How soon a full host looks again for a connection whose grace has run out.
const NEXT_LOOK: Duration = Duration::from_millis(10);

/// An address does not stand out from the others with fewer connections than this.
const FEW: usize = 16;

/// A project's changes are safe from being closed while it has no more than this many in hand.
/// Its users' requests queue long before that, so only a crowd of guests gets past it.
const SAFE_WRITES: usize = 64;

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
}

struct Occupant {
    address: IpAddr,
    /// The project that its latest request has proved.
    project: Option<Arc<str>>,
    request: Request,
    /// How many [`Wait`]s there are for the client, and in a queue.
    stalls: usize,
    queues: usize,
    /// When any of those last changed.
    since: Instant,
    /// It has been asked to leave, and nothing has changed since.
    is_asked: bool,
    bell: Arc<Notify>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Request {
    NoneYet,
    Reading,
    Writing,
    Answered,
}

/// What closing a connection would cost, the least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    /// It is between requests.
    Nothing,
    /// Its client is slow to send a request or to take an answer.
    Stalled,
    /// Its request has changed nothing, so it can be sent again.
    Repeatable,
    /// Its request may be changing something, and its client would not learn whether it has.
    Uncertain,
}

impl Occupant {
    fn loss(&self) -> Loss {
        match self.request {
            _ if self.stalls > 0 => Loss::Stalled,
            Request::NoneYet => Loss::Stalled,
            Request::Answered => Loss::Nothing,
            Request::Writing if self.project.is_some() && self.queues == 0 => Loss::Uncertain,
            Request::Reading | Request::Writing => Loss::Repeatable,
        }
    }

    /// How long it is safe from being closed. None: for ever.
    fn grace(&self, is_of_many: bool, projects_writes: usize) -> Option<Duration> {
        match (self.loss(), is_of_many) {
            (Loss::Nothing | Loss::Stalled, true) => Some(SHORT_GRACE),
            (Loss::Repeatable, true) | (Loss::Nothing, false) => Some(LONG_GRACE),
            (Loss::Stalled, false) if self.project.is_none() => Some(LONG_GRACE),
            (Loss::Uncertain, true) if projects_writes > SAFE_WRITES => Some(LONG_GRACE),
            (Loss::Stalled | Loss::Repeatable, false) | (Loss::Uncertain, _) => None,
        }
    }
}

/// How many connections each party has. Those that have proved no project are one party together,
/// so that many addresses weigh no less than one.
#[derive(Default)]
struct Census<'a> {
    parties: HashMap<Option<&'a str>, usize>,
    writes: HashMap<Option<&'a str>, usize>,
    strangers: HashMap<IpAddr, usize>,
    largest_party: usize,
    largest_address: usize,
}

impl<'a> Census<'a> {
    fn add(&mut self, occupant: &'a Occupant) {
        let party = self.parties.entry(occupant.project.as_deref()).or_default();
        *party += 1;
        self.largest_party = self.largest_party.max(*party);
        if occupant.loss() == Loss::Uncertain {
            *self.writes.entry(occupant.project.as_deref()).or_default() += 1;
        }
        if occupant.project.is_none() {
            let address = self.strangers.entry(occupant.address).or_default();
            *address += 1;
            self.largest_address = self.largest_address.max(*address);
        }
    }

    /// Whether its party has at least half as many as the largest, and among strangers its address.
    fn is_of_many(&self, occupant: &'a Occupant) -> bool {
        let party = self.parties.get(&occupant.project.as_deref()).unwrap_or(&0);
        let address = || self.strangers.get(&occupant.address).unwrap_or(&0);
        party * 2 >= self.largest_party
            && (occupant.project.is_some() || address() / FEW * 2 >= self.largest_address / FEW)
    }
}

impl Table {
    fn staying(&self, address: Option<IpAddr>) -> impl Iterator<Item = (&u64, &Occupant)> {
        let is_there = move |it: &Occupant| address.is_none_or(|address| address == it.address);
        self.seats.iter().filter(move |(_, it)| !it.is_asked && is_there(it))
    }

    /// Asks one connection to leave, if any may be asked. With an address it is one of that
    /// address's, and there is no grace, since the newcomer would be refused and cannot wait.
    fn ask_one(&mut self, address: Option<IpAddr>, now: Instant) -> bool {
        let mut census = Census::default();
        self.staying(address).for_each(|(_, occupant)| census.add(occupant));
        let ranked = self.staying(address).filter_map(|(id, occupant)| {
            let is_of_many = census.is_of_many(occupant);
            let writes = *census.writes.get(&occupant.project.as_deref()).unwrap_or(&0);
            let grace = occupant.grace(is_of_many, writes)?;
            let is_due = occupant.since + grace <= now || address.is_some();
            is_due.then_some((!is_of_many, occupant.loss(), occupant.since, *id))
        });
        let chosen = ranked.min();
        let Some(occupant) = chosen.and_then(|(.., id)| self.seats.get_mut(&id)) else {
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
        (limit..=staying).all(|_| table.ask_one(Some(address), Instant::now()))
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
                table.is_jammed = !table.ask_one(None, now);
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
