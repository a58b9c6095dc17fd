//! The calls that a task's plugin has made, and their answers.
//!
//! A plugin is deterministic apart from its imports, so running it again with the
//! same answers brings it back to where it was.

use cresset_contract::Answer;
use cresset_store::{Scan, Store};

use crate::error::{Error, Stop, Work};
use crate::ids::ResourceId;
use crate::records::{Entry, Running, keys};
use crate::text::json_size;

/// A journal in memory, and the place that a run of the plugin has reached in it.
#[derive(Debug, Default)]
pub(super) struct Journal {
    answered: Vec<(String, Answer)>,
    /// The call after those, if it was begun, and when.
    begun: Option<(String, u64)>,
    cursor: usize,
    bytes: u64,
    weight: usize,
}

/// What the journal knows of the plugin's next call.
pub(super) enum Replay {
    Answered(Answer),
    /// It was begun at this time, and then the host stopped.
    Begun(u64),
    New,
}

impl Journal {
    pub async fn load(store: &Store, resource_id: &ResourceId, running: &Running) -> Work<Self> {
        let mut journal = Self::default();
        if running.progress.segments == 0 {
            return Ok(journal);
        }
        let segments: Vec<(String, Vec<Entry>)> =
            store.scan(Scan::prefix(keys::journals(resource_id))).await?;
        if segments.len() != running.progress.segments as usize {
            let damage = format!("the journal of resource {resource_id} is incomplete");
            return Err(Stop::Interrupted(Error::Store(damage)));
        }
        for entry in segments.into_iter().flat_map(|(_, entries)| entries) {
            match entry {
                Entry::Begun { call, at } => journal.begun = Some((call, at)),
                Entry::Answered { call, answer } => journal.push(call, answer),
            }
        }
        Ok(journal)
    }

    /// Starts over, for a fresh instance.
    pub fn rewind(&mut self) {
        self.cursor = 0;
    }

    /// How many calls have been answered, which also numbers the next one.
    pub fn len(&self) -> usize {
        self.answered.len()
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// About how many bytes of memory it takes.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn replay(&mut self, call: &str) -> Work<Replay> {
        match (self.answered.get(self.cursor), &self.begun) {
            (Some((recorded, answer)), _) if recorded == call => {
                self.cursor += 1;
                Ok(Replay::Answered(answer.clone()))
            }
            (None, Some((recorded, at))) if recorded == call => Ok(Replay::Begun(*at)),
            (None, None) => Ok(Replay::New),
            _ => Err(self.diverged()),
        }
    }

    pub fn push(&mut self, call: String, answer: Answer) {
        self.bytes += call.len() as u64 + json_size(&answer);
        self.weight += call.len() + answer.as_ref().map_or(0, cresset_template::weight);
        self.answered.push((call, answer));
        self.begun = None;
        self.cursor = self.answered.len();
    }

    /// Fails if the plugin has returned without making every recorded call.
    pub fn check_exhausted(&self) -> Work {
        if self.cursor < self.answered.len() || self.begun.is_some() {
            return Err(self.diverged());
        }
        Ok(())
    }

    fn diverged(&self) -> Stop {
        Stop::failed(format!(
            "the plugin's replay diverged from its journal at call {}: given the same answers, \
             a plugin must make the same calls",
            self.cursor + 1
        ))
    }
}
