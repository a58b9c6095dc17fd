//! The things that are done to a host and its requests.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use cresset_engine::Options;
use cresset_sim::{Effect, Fault, Logged};
use cresset_store::Unsynced;

use super::world::{Pace, World};

/// How long a request may live in a world where one is late. The host looks for a quarter of that.
const LIFETIME_MS: u64 = 4_000;
/// The ways to land late: while the host is still looking, and after it may have been sent again.
pub const LATE: [Effect; 2] = [Effect::Late { delay_ms: 200 }, Effect::Late { delay_ms: 1_600 }];

/// The ways in which a write takes effect, and its sender does not learn that.
pub const LOST: [Effect; 6] = [
    Effect::LostReply,
    Effect::StatusAfter { status: 500 },
    Effect::CutOff,
    Effect::StatusAfter { status: 504 },
    Effect::Malformed,
    Effect::HangAfter,
];
/// The ways in which it has no effect, and its sender does not learn that.
pub const DROPPED: [Effect; 4] = [Effect::Dropped, status(502), status(503), Effect::Hang];
pub const REFUSED: [Effect; 3] =
    [status(401), status(409), Effect::Status { status: 429, retry_after: Some(0) }];
pub const BAD_READS: [Effect; 7] = [
    status(401),
    Effect::Malformed,
    status(429),
    Effect::CutOff,
    status(500),
    Effect::Dropped,
    Effect::Hang,
];

pub const fn status(status: u16) -> Effect {
    Effect::Status { status, retry_after: None }
}

/// One thing that goes wrong. Each `nth` counts from 1, and from when it is armed.
#[derive(Clone, Debug)]
pub enum Disturbance {
    /// The power fails in place of a write to the store.
    CrashAtWrite { nth: u64, unsynced: Unsynced },
    /// It fails at one of the [`Saboteur`]'s moments, and what was not synced is lost.
    CrashAtCall { nth: usize },
    /// A request that changes the cloud meets a fault.
    Write { nth: u64, effect: Effect },
    /// A request that reads it does.
    Read { nth: u64, effect: Effect },
}

impl Disturbance {
    fn effect(&self) -> Option<&Effect> {
        match self {
            Self::Write { effect, .. } | Self::Read { effect, .. } => Some(effect),
            Self::CrashAtWrite { .. } | Self::CrashAtCall { .. } => None,
        }
    }

    pub fn is_crash(&self) -> bool {
        self.effect().is_none()
    }

    /// Whether the operation may fail, as long as a delete then leaves nothing.
    pub fn may_show(&self) -> bool {
        self.effect() == Some(&status(409))
    }

    /// A pace with the grace and the time-out that it needs.
    pub fn suit(&self, pace: Pace) -> Pace {
        match self.effect() {
            Some(effect) if LATE.contains(effect) => Pace { grace: LIFETIME_MS, ..pace },
            Some(Effect::Late { .. }) => Pace { grace: Options::default().doubt_grace_ms, ..pace },
            Some(Effect::Hang | Effect::HangAfter) => Pace { request_timeout: 2_000, ..pace },
            _ => pace,
        }
    }

    pub fn arm(&self, world: &World) -> Result<()> {
        match self.clone() {
            Self::CrashAtWrite { nth, unsynced } => world.disk.crash_at_write(nth, unsynced),
            Self::CrashAtCall { nth } => world.saboteur.crash_at(nth),
            Self::Write { nth, effect } => {
                // Only an administrator can remove a volume whose delete has ended in an error.
                let spares_deletes = matches!(effect, Effect::EndsInError { .. });
                let methods = if spares_deletes { "POST|PUT" } else { "POST|PUT|PATCH|DELETE" };
                world.sim.inject(Fault::new(effect).method(methods).nth(nth))?;
            }
            Self::Read { nth, effect } => {
                world.sim.inject(Fault::new(effect).method("GET|HEAD").nth(nth))?;
            }
        }
        Ok(())
    }

    /// What it has struck in a world that has seen nothing else. A run can be too short for
    /// it, since the number of polls varies.
    pub fn victim(&self, world: &World) -> Option<String> {
        let request = |nth: u64, is_write: bool| {
            let requests = world.sim.requests().into_iter();
            let request = requests.filter(|it| it.is_write() == is_write).nth(nth as usize - 1)?;
            Some(format!("{} {}", request.method, request.path))
        };
        match self {
            _ if self.is_crash() && world.restarts == 0 => None,
            Self::CrashAtWrite { .. } => Some("the store".to_owned()),
            Self::CrashAtCall { nth } => world.saboteur.moments().into_iter().nth(nth - 1),
            Self::Write { nth, .. } => request(*nth, true),
            Self::Read { nth, .. } => request(*nth, false),
        }
    }

    /// Waits until a late request has landed.
    pub async fn land(&self, world: &World) {
        let is_under_way = |request: &Logged| request.is_write() && request.status.is_none();
        let is_late = matches!(self.effect(), Some(Effect::Late { .. }));
        while is_late && world.sim.requests().iter().any(is_under_way) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CrashAtWrite { nth, unsynced } => {
                write!(f, "crash at store write {nth}, unsynced writes {unsynced:?}")
            }
            Self::CrashAtCall { nth } => write!(f, "crash at moment {nth}"),
            Self::Write { nth, effect } => write!(f, "{effect:?} at write {nth}"),
            Self::Read { nth, effect } => write!(f, "{effect:?} at read {nth}"),
        }
    }
}

/// Takes back whatever has not struck yet.
pub fn disarm(world: &World) -> Result<()> {
    world.disk.keep_power();
    world.saboteur.spare();
    Ok(world.sim.clear_faults()?)
}
