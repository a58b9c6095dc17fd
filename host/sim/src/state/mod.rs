//! The cloud's state, and transactions on it that several processes can take turns at.

mod db;
mod log;

use std::path::Path;

pub(crate) use db::{Db, Record, key};

use crate::Error;
use crate::time::Time;
use log::Log;

/// The tables, and the log on disk that they mirror.
pub(crate) struct State {
    db: Db,
    log: Option<Log>,
}

impl State {
    pub fn in_memory() -> Self {
        Self { db: Db::default(), log: None }
    }

    pub fn fork(&self) -> Self {
        Self { db: self.db.fork(), log: None }
    }

    pub fn open(dir: &Path) -> Result<Self, Error> {
        Ok(Self { db: Db::default(), log: Some(Log::open(dir)?) })
    }

    /// Runs `work` on the latest state, alone among all processes. What it leaves changed is in
    /// the log when this returns `Ok`, and undone otherwise.
    pub fn transact<T>(&mut self, work: impl FnOnce(&mut Db) -> T) -> Result<T, Error> {
        let Self { db, log } = self;
        // Left by a transaction that failed to commit, or panicked.
        db.roll_back(0);
        let mut turn = log.as_mut().map(|log| log.take_turn(db)).transpose()?;
        db.now = Time::now();
        let result = work(db);
        if let Some(problem) = db.take_damage() {
            return Err(Error::Record(problem));
        }
        if let Some(turn) = &mut turn {
            turn.append(db)?;
        }
        db.commit();
        Ok(result)
    }
}
