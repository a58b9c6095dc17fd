//! The hosts that share a store, which Heat's API calls services.

use schemars::JsonSchema;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use cresset_store::{Batch, Error, Scan, Store};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::app::App;
use crate::auth::Admin;
use crate::error::Answer;
use crate::wire::time;

const PREFIX: &str = "api/host/";

/// A host that ended without taking itself off the list stays on it this long.
const FORGET_AFTER: SignedDuration = SignedDuration::from_hours(1);

/// One run of one server.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Presence {
    id: Uuid,
    host_name: String,
    started: Timestamp,
    seen: Timestamp,
}

/// This machine's name.
pub(crate) fn host_name() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname");
    name.as_deref().map_or("localhost", str::trim).to_owned()
}

impl Presence {
    /// How often a host reports.
    pub const INTERVAL: Duration = Duration::from_secs(60);

    pub fn new() -> Self {
        let now = Timestamp::now();
        Self { id: Uuid::now_v7(), host_name: host_name(), started: now, seen: now }
    }

    fn key(&self) -> String {
        format!("{PREFIX}{}", self.id)
    }

    /// Says that this host is up, and forgets those that have long been down.
    pub async fn report(&self, store: &Store) -> Result<(), Error> {
        let (mut batch, now) = (Batch::new(), Timestamp::now());
        for (key, other) in store.scan::<Self>(Scan::prefix(PREFIX)).await? {
            if now.duration_since(other.seen) > FORGET_AFTER {
                batch.delete(key);
            }
        }
        batch.put(self.key(), &Self { seen: now, ..self.clone() });
        store.submit(batch).applied().await
    }

    pub fn withdraw(&self, store: &Store) {
        let mut batch = Batch::new();
        batch.delete(self.key());
        drop(store.submit(batch));
    }

    fn view(&self) -> Service {
        let up = Timestamp::now() <= self.seen + 2 * Self::INTERVAL;
        Service {
            id: self.id,
            engine_id: self.id,
            binary: "cresset",
            topic: "engine",
            host: self.host_name.clone(),
            hostname: self.host_name.clone(),
            report_interval: Self::INTERVAL.as_secs(),
            created_at: time(self.started),
            updated_at: time(self.seen),
            deleted_at: (),
            status: if up { "up" } else { "down" },
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Service {
    id: Uuid,
    engine_id: Uuid,
    binary: &'static str,
    topic: &'static str,
    host: String,
    hostname: String,
    report_interval: u64,
    created_at: String,
    updated_at: String,
    deleted_at: (),
    /// `up` or `down`.
    status: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ServiceList {
    services: Vec<Service>,
}

pub(crate) async fn services(State(app): State<App>, _: Admin) -> Answer<ServiceList> {
    let hosts = app.store().scan::<Presence>(Scan::prefix(PREFIX)).await?;
    Ok(Json(ServiceList { services: hosts.iter().map(|(_, presence)| presence.view()).collect() }))
}
