//! What a storage engine must provide: an ordered map of bytes, with atomic commits. Ordering,
//! merging, conditions and encryption are done above it, once for all engines.

pub(crate) mod embedded;
pub(crate) mod memory;
pub(crate) mod postgres;

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use tokio::sync::oneshot;

use crate::group::{Changes, Group, Outcomes};
use crate::lease::Tenure;
use crate::{Error, Scan};

/// A key and its value as stored.
pub(crate) type Row = (String, Vec<u8>);

/// Where a compaction tells how it has ended.
pub(crate) type Ending = oneshot::Sender<Result<(), Error>>;

/// The half of a back end that any task may use.
#[async_trait]
pub(crate) trait Reader: Send + Sync {
    /// Whether other hosts may write to it too.
    fn is_shared(&self) -> bool {
        false
    }

    /// Sees every commit that has returned.
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error>;

    /// Sees every commit that has returned, and no part of another. Values are left empty unless asked for.
    async fn scan(&self, scan: Scan, with_values: bool) -> Result<Vec<Row>, Error>;

    /// The bytes of the keys and values of a range, as if the header were not in it.
    async fn size(&self, scan: Scan) -> Result<u64, Error>;

    /// The names of the leases in a range that other hosts may have.
    async fn leases(&self, _: Scan) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }

    /// The tenure under which a lease taken now would be held.
    fn tenure(&self) -> Arc<Tenure>;
}

/// The half of a back end that belongs to the writer thread. Dropping it closes both halves.
pub(crate) trait Writer: Send {
    /// Looks up what the group needs to know, and applies [`Group::resolve`]'s changes, in one atomic step.
    ///
    /// After a crash, the commits that remain are a prefix of those made. After any error
    /// but [`Error::Unavailable`], the writer is not used again until it has recovered.
    fn commit(&mut self, group: &Group<'_>) -> Result<Outcomes, Error>;

    /// Applies changes that depend on nothing stored, as atomically and durably as `commit`.
    fn load(&mut self, changes: Changes<'_>) -> Result<(), Error>;

    /// Once this returns, every earlier commit survives a power cut. An error is as bad as a commit's.
    fn sync(&mut self) -> Result<(), Error>;

    /// Starts afresh from what is really stored, as after a crash, and under a new tenure. It fails,
    /// and cheaply if it can, while writes would still fail.
    fn recover(&mut self) -> Result<(), Error>;

    /// The space that the store takes.
    fn disk_bytes(&mut self) -> Result<u64, Error>;

    /// Begins to give back the space of what has been replaced or deleted, beside normal work.
    fn compact(&mut self, ending: Ending);

    /// Is called after all other work, and again at the time that it gives, so that the back end can
    /// begin or end a compaction. An error is as bad as a commit's.
    fn tidy(&mut self, _is_closing: bool) -> Result<Option<Instant>, Error> {
        Ok(None)
    }

    /// Gives up a compaction, because the store has failed.
    fn stop_tidying(&mut self, _cause: &Error) {}

    /// How long a commit that nobody waits for may stay unsynced. None for ever.
    fn sync_interval(&self) -> Option<Duration>;

    /// Visits the rows of a range as they were at one instant, in ascending order.
    fn visit(
        &mut self,
        scan: &Scan,
        visitor: &mut dyn FnMut(Row) -> Result<(), Error>,
    ) -> Result<(), Error>;

    /// Stores the header if there is none and nothing else either. Returns the header that is then stored.
    fn initialise(&mut self, header: &dyn Fn() -> Result<Vec<u8>, Error>)
    -> Result<Vec<u8>, Error>;
}

/// An open storage engine.
pub(crate) struct Backend {
    pub reader: Arc<dyn Reader>,
    pub writer: Box<dyn Writer>,
}

fn key_text(key: &[u8]) -> Result<String, Error> {
    String::from_utf8(key.to_vec()).map_err(|_| Error::Damaged("a record's key is not text".into()))
}

fn missing_header() -> Error {
    Error::Damaged("it has records but no header".into())
}
