//! Verification, key rotation and compaction. All go through the records a page at a time, beside normal work.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::backend::Row;
use crate::batch::Change;
use crate::group::Changes;
use crate::header::{HEADER_KEY, Header};
use crate::keyring::{Envelope, Keyring};
use crate::store::blocking;
use crate::{Batch, Check, Error, FORMAT, KeyId, Record, Scan, Store};

const PAGE: usize = 256;
const MAX_PROBLEMS: usize = 20;

/// What a store or a backup was found to hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// How many records there are.
    pub records: u64,
    /// Their size as stored, keys included.
    pub bytes: u64,
    /// The key with which new values are encrypted.
    pub current_key: KeyId,
    /// How many records each key encrypts.
    pub keys: BTreeMap<KeyId, u64>,
    /// How many records cannot be read.
    pub unreadable: u64,
    /// What is wrong with the first few of those.
    pub problems: Vec<String>,
}

/// The space that a store took on disk before and after a compaction.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Compacted {
    /// In bytes.
    pub bytes_before: u64,
    /// In bytes.
    pub bytes_after: u64,
}

/// What is needed to tell whether a record can be read.
#[derive(Clone)]
pub(crate) struct Examiner {
    pub keyring: Arc<Keyring>,
    pub format: u32,
    pub check: Check,
}

impl Report {
    pub(crate) fn new(current_key: KeyId) -> Self {
        Self {
            records: 0,
            bytes: 0,
            current_key,
            keys: BTreeMap::new(),
            unreadable: 0,
            problems: Vec::new(),
        }
    }

    pub(crate) fn examine(&mut self, examiner: &Examiner, key: &str, sealed: &[u8]) {
        self.records += 1;
        self.bytes += (key.len() + sealed.len()) as u64;
        let opened = Envelope::parse(key, sealed).and_then(|envelope| {
            *self.keys.entry(envelope.key).or_default() += 1;
            let Examiner { keyring, format, check } = examiner;
            check(&Record { key, format: *format, json: &keyring.open(key, sealed)? })
        });
        if let Err(error) = opened {
            self.unreadable += 1;
            let problem =
                if let Error::Damaged(problem) = error { problem } else { error.to_string() };
            if self.problems.len() < MAX_PROBLEMS && !self.problems.contains(&problem) {
                self.problems.push(problem);
            }
        }
    }
}

impl Store {
    async fn header(&self) -> Result<Header, Error> {
        self.inner.queue.catch_up().await;
        Header::parse(&self.inner.reader.get(HEADER_KEY).await?.unwrap_or_default())
    }

    /// The next records of `rest`, which is narrowed to what follows them.
    async fn next_page(&self, rest: &mut Scan) -> Result<Option<Vec<Row>>, Error> {
        let rows = self.rows(rest.clone().limit(PAGE), true).await?;
        let Some((last, _)) = rows.last() else { return Ok(None) };
        *rest = rest.clone().after(last);
        Ok(Some(rows))
    }

    /// The oldest format that a record may have. Below [`FORMAT`], they need a migration.
    pub async fn format_of_records(&self) -> Result<u32, Error> {
        Ok(self.header().await?.format_of_records())
    }

    /// Has earlier releases refuse the store from now on, since its records are about to change.
    pub async fn begin_migration(&self) -> Result<(), Error> {
        self.set_format(Some(self.format_of_records().await?)).await
    }

    /// Records that every record has the current format.
    pub async fn end_migration(&self) -> Result<(), Error> {
        self.set_format(None).await
    }

    async fn set_format(&self, migrating_from: Option<u32>) -> Result<(), Error> {
        let mut header = self.header().await?;
        (header.format, header.migrating_from) = (FORMAT, migrating_from);
        let bytes = header.to_bytes()?;
        let write = self.inner.queue.run(move |writer| {
            writer.load(Changes::header(bytes))?;
            writer.sync()
        });
        write.await
    }

    /// Reads and decrypts every record, and has `check` decode it.
    pub async fn verify(&self, check: Check) -> Result<Report, Error> {
        let (header, keyring) = (self.header().await?, self.inner.keyring.clone());
        let examiner = Examiner { keyring, format: header.format_of_records(), check };
        let (mut report, mut rest) = (Report::new(header.key), Scan::prefix(""));
        while let Some(rows) = self.next_page(&mut rest).await? {
            let examiner = examiner.clone();
            report = blocking(move || {
                rows.iter().for_each(|(key, sealed)| report.examine(&examiner, key, sealed));
                Ok(report)
            })
            .await?;
        }
        Ok(report)
    }

    /// Adds a key to the key file without using it yet, so that the file can first be copied to the
    /// other hosts.
    pub async fn add_key(&self) -> Result<KeyId, Error> {
        let keyring = self.inner.keyring.clone();
        blocking(move || keyring.add()).await
    }

    /// Encrypts every record with a new key: the one from [`Store::add_key`], or else one made now.
    /// It is safe to interrupt. The old keys stay in the file, for the backups that need them.
    pub async fn rotate_key(&self) -> Result<Report, Error> {
        let Header { key: current, format, migrating_from, .. } = self.header().await?;
        let keyring = self.inner.keyring.clone();
        let switch = self.inner.queue.run(move |writer| {
            let newest = keyring.newest()?;
            let key = if newest == current { keyring.add()? } else { newest };
            let mut header = Header::new(&keyring, key)?;
            (header.format, header.migrating_from) = (format, migrating_from);
            writer.load(Changes::header(header.to_bytes()?))?;
            writer.sync()
        });
        switch.await?;
        // Another host's commit that began before the switch can land behind the first pass.
        loop {
            let current = self.header().await?.key;
            let is_stale =
                |key: &str, sealed: &[u8]| Ok(Envelope::parse(key, sealed)?.key != current);
            if self.reseal(is_stale).await? == 0 {
                break;
            }
        }
        self.submit(Batch::new()).durable().await?;
        self.verify(|_| Ok(())).await
    }

    /// The space that it takes on its disk, or in its database.
    pub async fn disk_bytes(&self) -> Result<u64, Error> {
        self.inner.queue.run(|writer| writer.disk_bytes()).await
    }

    /// Compresses the records that an earlier format left plain, and gives unused space back. It is
    /// safe to interrupt, and reads and writes go on meanwhile. The store must have been migrated.
    pub async fn compact(&self) -> Result<Compacted, Error> {
        if self.header().await?.format < FORMAT {
            return Err(Error::Refused("the store must be migrated before it is compacted".into()));
        }
        let bytes_before = self.disk_bytes().await?;
        // A damaged record is left as it is, for a verification to report.
        let may_shrink = |key: &str, sealed: &[u8]| {
            Ok(Envelope::parse(key, sealed).is_ok_and(|envelope| envelope.may_shrink())
                && self.inner.keyring.open(key, sealed).is_ok())
        };
        self.reseal(may_shrink).await?;
        let (reply, outcome) = oneshot::channel();
        let begin = self.inner.queue.run(move |writer| {
            writer.compact(reply);
            Ok(())
        });
        begin.await?;
        outcome.await.unwrap_or(Err(Error::Closed))?;
        let bytes_after = self.disk_bytes().await?;
        Ok(Compacted { bytes_before, bytes_after })
    }

    /// Writes some records again, and returns how many.
    async fn reseal(
        &self,
        is_due: impl Fn(&str, &[u8]) -> Result<bool, Error>,
    ) -> Result<usize, Error> {
        let (mut rest, mut count) = (Scan::prefix(""), 0);
        while let Some(rows) = self.next_page(&mut rest).await? {
            let mut batch = Batch::new();
            for (key, sealed) in rows {
                if is_due(&key, &sealed)? {
                    batch.changes.push(Change::Reseal(key));
                }
            }
            count += batch.changes.len();
            self.submit(batch).applied().await?;
        }
        Ok(count)
    }
}
