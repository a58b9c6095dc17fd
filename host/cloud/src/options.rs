//! What an operator can set for the whole client: limits, and named endpoints.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{NamedEndpoint, Slots};

/// The client's limits and named endpoints. Times are written in seconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// How long a connection, with its TLS handshake, may take. Default: 5.
    #[serde(with = "seconds")]
    pub connect_timeout: Duration,
    /// How long one request may take, to the last byte of its answer. It does
    /// not cover retries or the time spent queueing. Default: 120.
    #[serde(with = "seconds")]
    pub request_timeout: Duration,
    /// How often a read, or a request that never left, is tried again. Default: 5.
    pub retries: u32,
    /// The pause before the first retry, which then doubles. Default: 0.2.
    #[serde(with = "seconds")]
    pub retry_delay: Duration,
    /// How long in all one request waits on a service that asks for a pause.
    /// Default: 300.
    #[serde(with = "seconds")]
    pub max_throttle: Duration,
    /// Requests in flight to one service, from all projects together. One project gets
    /// about three quarters of them at most. Default: 16.
    pub max_concurrent_requests: usize,
    /// Further ones, one for each project that slow calls would otherwise shut out. Default: 16.
    pub spare_slots: usize,
    /// The limit for single services, by name. These have no spare slots.
    pub service_concurrency: BTreeMap<String, usize>,
    /// The largest answer that is read. Default: 32 MiB.
    pub max_response_bytes: usize,
    /// The most objects that one list may hold, over all its pages. Default: 200,000.
    pub max_listed_objects: usize,
    /// The shortest pause between two polls of one collection. Default: 0.05.
    #[serde(with = "seconds")]
    pub min_poll_interval: Duration,
    /// The longest. Default: 3.
    #[serde(with = "seconds")]
    pub max_poll_interval: Duration,
    /// Services outside the catalog, by the name that plugins call them.
    pub endpoints: BTreeMap<String, NamedEndpoint>,
    /// The Keystone URLs of the other clouds that templates may log in to. Default: none.
    pub remote_clouds: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            connect_timeout: Duration::from_secs(5),
            request_timeout: Duration::from_secs(120),
            retries: 5,
            retry_delay: Duration::from_millis(200),
            max_throttle: Duration::from_secs(300),
            max_concurrent_requests: 16,
            spare_slots: 16,
            service_concurrency: BTreeMap::new(),
            max_response_bytes: 32 << 20,
            max_listed_objects: 200_000,
            min_poll_interval: Duration::from_millis(50),
            max_poll_interval: Duration::from_secs(3),
            endpoints: BTreeMap::new(),
            remote_clouds: Vec::new(),
        }
    }
}

impl Options {
    /// A new set of as many slots as a service has.
    pub fn slots(&self, service: &str) -> Slots {
        match self.service_concurrency.get(service) {
            Some(count) => Slots::new(*count, 0),
            None => Slots::new(self.max_concurrent_requests, self.spare_slots),
        }
    }
}

mod seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer, de};

    /// Keeps sums of times and instants far from overflow.
    const LONGEST: f64 = 86_400.0;

    pub fn serialize<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(time.as_secs_f64())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        let seconds = f64::deserialize(deserializer)?;
        if seconds > 0.0 && seconds <= LONGEST {
            Ok(Duration::from_secs_f64(seconds))
        } else {
            Err(de::Error::custom(format!("expected seconds above 0 and up to {LONGEST}")))
        }
    }
}
