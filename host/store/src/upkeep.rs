//! Verification and key rotation. Both go through the records a page at a time, beside normal work.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::backend::Row;
use crate::batch::Change;
use crate::group::Changes;
use crate::header::{HEADER_KEY, Header};
use crate::keyring::{Envelope, Keyring};
use crate::store::blocking;
use crate::{Batch, Error, FORMAT, KeyId, Scan, Store};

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

    pub(crate) fn examine(&mut self, keyring: &Keyring, key: &str, sealed: &[u8]) {
        self.records += 1;
        self.bytes += (key.len() + sealed.len()) as u64;
        let opened = Envelope::parse(key, sealed).and_then(|envelope| {
            *self.keys.entry(envelope.key).or_default() += 1;
            serde_json::from_slice::<IgnoredAny>(&keyring.open(key, sealed)?)
                .map_err(|_| Error::Damaged(format!("the record {key:?} is not JSON")))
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
        let header = self.header().await?;
        Ok(header.migrating_from.unwrap_or(header.format))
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

    /// Reads, decrypts and parses every record.
    pub async fn verify(&self) -> Result<Report, Error> {
        let (mut report, mut rest) = (Report::new(self.header().await?.key), Scan::prefix(""));
        while let Some(rows) = self.next_page(&mut rest).await? {
            let keyring = self.inner.keyring.clone();
            report = blocking(move || {
                rows.iter().for_each(|(key, sealed)| report.examine(&keyring, key, sealed));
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
        while self.reseal().await? > 0 {}
        self.submit(Batch::new()).durable().await?;
        self.verify().await
    }

    /// Returns how many records were not under the current key.
    async fn reseal(&self) -> Result<usize, Error> {
        let (current, mut rest, mut count) = (self.header().await?.key, Scan::prefix(""), 0);
        while let Some(rows) = self.next_page(&mut rest).await? {
            let mut batch = Batch::new();
            for (key, sealed) in rows {
                if Envelope::parse(&key, &sealed)?.key != current {
                    batch.changes.push(Change::Reseal(key));
                }
            }
            count += batch.changes.len();
            self.submit(batch).applied().await?;
        }
        Ok(count)
    }
}
