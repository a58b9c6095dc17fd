//! What one process has been asked.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

/// Older requests are dropped from the log, but stay in the counts.
const KEPT: usize = 100_000;

/// One request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Logged {
    /// The first segment of its path: `identity`, `compute`, `network`, `volume`, `image`,
    /// `object-store` or `messaging`.
    pub service: String,
    /// Its method.
    pub method: String,
    /// Its whole path.
    pub path: String,
    /// Its query, as sent.
    pub query: String,
    /// The microversion that it asks for, such as `2.72`.
    pub microversion: Option<String>,
    /// The status that the service or a fault gave it. `None` while it waits, or if it never landed.
    pub status: Option<u16>,
}

impl Logged {
    /// Whether it asks to change something. Logging in does not count.
    pub fn is_write(&self) -> bool {
        !matches!(self.method.as_str(), "GET" | "HEAD") && !self.path.ends_with("/auth/tokens")
    }
}

/// Counts of requests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// All of them.
    pub total: u64,
    /// Those for which [`Logged::is_write`] holds.
    pub writes: u64,
    /// All of them, by [`Logged::service`].
    pub by_service: BTreeMap<String, u64>,
    /// The most that each service had in hand at once.
    pub peak_concurrency: BTreeMap<String, u64>,
}

#[derive(Default)]
pub(crate) struct Recorder {
    pub traffic: Traffic,
    pub log: VecDeque<Logged>,
    /// How many requests have left the front of the log.
    dropped: usize,
    in_hand: BTreeMap<String, u64>,
}

impl Recorder {
    /// Returns the request's number.
    pub fn arrive(&mut self, request: Logged) -> usize {
        let service = &request.service;
        self.traffic.total += 1;
        self.traffic.writes += u64::from(request.is_write());
        *self.traffic.by_service.entry(service.clone()).or_default() += 1;
        let in_hand = self.in_hand.entry(service.clone()).or_default();
        *in_hand += 1;
        let peak = self.traffic.peak_concurrency.entry(service.clone()).or_default();
        *peak = (*peak).max(*in_hand);
        if self.log.len() == KEPT {
            self.log.pop_front();
            self.dropped += 1;
        }
        self.log.push_back(request);
        self.dropped + self.log.len() - 1
    }

    pub fn answer(&mut self, number: usize, status: u16) {
        if let Some(logged) = number.checked_sub(self.dropped).and_then(|at| self.log.get_mut(at)) {
            logged.status = Some(status);
        }
    }

    pub fn leave(&mut self, service: &str) {
        if let Some(in_hand) = self.in_hand.get_mut(service) {
            *in_hand = in_hand.saturating_sub(1);
        }
    }

    pub fn clear(&mut self) {
        self.dropped += self.log.len();
        self.log.clear();
        self.traffic = Traffic::default();
    }
}
