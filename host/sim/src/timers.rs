//! Work that finishes later.

use serde::{Deserialize, Serialize};

use crate::state::{Db, Record};
use crate::time::Time;
use crate::{Settings, cinder, glance, ids, nova, plain};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Job {
    Server(String, nova::Step),
    Storage(String, cinder::Step),
    ImageSaved(String),
    ImageImported(String),
    Plain(String),
}

#[derive(Clone, Serialize, Deserialize)]
struct Timer {
    /// Sorts by `due`.
    id: String,
    due: Time,
    job: Job,
    /// The message with which the job is to fail.
    doom: Option<String>,
}

impl Record for Timer {
    const TABLE: &'static str = "timers";

    fn id(&self) -> &str {
        &self.id
    }
}

/// Does the job after the usual time for a change of state.
pub(crate) fn soon(db: &mut Db, job: Job, doom: Option<String>) {
    after(db, Settings::of(db).transition_ms, job, doom);
}

pub(crate) fn after(db: &mut Db, milliseconds: u64, job: Job, doom: Option<String>) {
    let due = db.now.plus_ms(milliseconds);
    db.put(Timer { id: format!("{:019}-{}", due.0, ids::hex()), due, job, doom });
}

/// Does the jobs that are due, each as of its own time.
pub(crate) fn run_due(db: &mut Db) {
    let now = db.now;
    loop {
        let Some(timer) = db.with_prefix::<Timer>("").next().filter(|timer| timer.due <= now)
        else {
            break;
        };
        db.remove::<Timer>(&timer.id);
        db.now = timer.due;
        match &timer.job {
            Job::Server(id, step) => nova::finish(db, id, step, timer.doom.as_deref()),
            Job::Storage(id, step) => cinder::finish(db, id, step, timer.doom.is_some()),
            Job::Plain(id) => plain::finish(db, id, timer.doom.is_some()),
            Job::ImageImported(id) => glance::finish_import(db, id, timer.doom.is_some()),
            Job::ImageSaved(id) => glance::finish_snapshot(db, id, timer.doom.is_some()),
        }
    }
    db.now = now;
}
