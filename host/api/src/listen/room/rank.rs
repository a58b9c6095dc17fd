//! Which connections may be closed to make way, and in what order.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

/// How long a client that has many connections may keep one waiting, on a full host.
const SHORT_GRACE: Duration = Duration::from_millis(100);

/// The same for a request that waits for the host, and for the clients that have few.
const LONG_GRACE: Duration = Duration::from_secs(1);

/// An address does not stand out from the others with fewer connections than this.
const FEW: usize = 16;

/// More connections than a project's users can have requests open, by default.
pub(super) const CROWD: usize = 256;

/// A project's changes are safe from being closed while it has no more than this many in hand.
/// Its users' requests queue long before that, so only a crowd of guests gets past it.
pub(super) const SAFE_WRITES: usize = 64;

pub(super) struct Occupant {
    pub address: IpAddr,
    /// The project that its latest request has proved.
    pub project: Option<Arc<str>>,
    pub request: Request,
    /// How many [`Wait`]s there are for the client, and in a queue.
    pub stalls: usize,
    pub queues: usize,
    /// When any of those last changed.
    pub since: Instant,
    /// It has been asked to leave, and nothing has changed since.
    pub is_asked: bool,
    pub bell: Arc<Notify>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Request {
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
    fn grace(&self, standing: &Standing) -> Option<Duration> {
        match (self.loss(), standing.is_of_many) {
            // Everyone else would wait in the system's queue, behind this project's own.
            (Loss::Repeatable, _) if standing.is_of_crowd => Some(SHORT_GRACE),
            (Loss::Nothing | Loss::Stalled, true) => Some(SHORT_GRACE),
            (Loss::Repeatable, true) | (Loss::Nothing, false) => Some(LONG_GRACE),
            (Loss::Stalled, false) if self.project.is_none() => Some(LONG_GRACE),
            (Loss::Uncertain, true) if standing.writes > SAFE_WRITES => Some(LONG_GRACE),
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

    fn standing(&self, occupant: &'a Occupant, all: usize) -> Standing {
        let project = occupant.project.as_deref();
        let party = *self.parties.get(&project).unwrap_or(&0);
        let address = || self.strangers.get(&occupant.address).unwrap_or(&0);
        Standing {
            is_of_many: party * 2 >= self.largest_party
                && (project.is_some() || address() / FEW * 2 >= self.largest_address / FEW),
            is_of_crowd: project.is_some() && party > CROWD.max(all / 2),
            writes: *self.writes.get(&project).unwrap_or(&0),
        }
    }
}

/// How one connection's party compares with the others.
struct Standing {
    /// It has at least half as many as the largest, and so has its address among strangers.
    is_of_many: bool,
    /// It is a project that has a crowd, and over half of all.
    is_of_crowd: bool,
    /// How many of its requests may be changing something.
    writes: usize,
}

/// A connection that may be closed. The one to close first is the least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// Its party is not among the largest.
    pub is_of_few: bool,
    loss: Loss,
    since: Instant,
    pub id: u64,
}

/// Those of these connections whose grace is over at `now`. Without a time there is no grace.
pub(super) fn due(all: &[(u64, &Occupant)], now: Option<Instant>) -> Vec<Rank> {
    let mut census = Census::default();
    all.iter().for_each(|(_, occupant)| census.add(occupant));
    let rank = |&(id, occupant): &(u64, &Occupant)| {
        let standing = census.standing(occupant, all.len());
        let (grace, since) = (occupant.grace(&standing)?, occupant.since);
        let rank = Rank { is_of_few: !standing.is_of_many, loss: occupant.loss(), since, id };
        now.is_none_or(|now| since + grace <= now).then_some(rank)
    };
    all.iter().filter_map(rank).collect()
}
