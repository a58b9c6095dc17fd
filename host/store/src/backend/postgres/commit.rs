//! One group as one transaction. Statements are pipelined, so most groups take three round trips.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use parking_lot::Mutex;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::notices::Listener;
use super::schema::{self, LOCK_CLASS};
use crate::group::{Changes, Facts, Group, Outcomes, Request};
use crate::header::HEADER_KEY;
use crate::lease::Tenure;
use crate::{Error, Scan};

/// Fences the commit: the row is gone once the tenure has been taken over, and cannot go while it is locked.
const ENTER: &str = "UPDATE cresset_commits SET latest = $2 WHERE epoch = $1 RETURNING epoch";
/// Waits for a transaction that is still under way.
const LATEST: &str = "SELECT latest FROM cresset_commits WHERE epoch = $1 FOR UPDATE";
/// A row that does not exist cannot be locked, so rivals for one meet at an advisory lock.
const LOCK: &str = "SELECT pg_advisory_xact_lock($1, bucket) FROM unnest($2) AS bucket";
const PROBE: &str =
    "SELECT key, value FROM cresset_records WHERE key = ANY($1) ORDER BY key FOR UPDATE";
const ACQUIRE: &str =
    "INSERT INTO cresset_leases SELECT name, $1 FROM unnest($2) AS name ON CONFLICT DO NOTHING";
const HELD: &str = "SELECT name FROM cresset_leases WHERE epoch = $1 AND name = ANY($2)";
const RELEASE: &str = "DELETE FROM cresset_leases WHERE epoch = $1 AND name = ANY($2)";
const CLEAR: &str = "DELETE FROM cresset_records USING unnest($1, $2) AS range (low, high) WHERE key >= low AND key < high";
const DELETE: &str = "DELETE FROM cresset_records WHERE key = ANY($1)";
const PUT: &str = "INSERT INTO cresset_records SELECT * FROM unnest($1, $2)
                   ON CONFLICT (key) DO UPDATE SET value = excluded.value";

/// The most bytes of values in one statement. The protocol's limit is 1 GiB.
const STATEMENT_BYTES: usize = 16 << 20;

/// One of 256 advisory locks: few enough that a large group cannot exhaust the server's lock table.
fn bucket(key: &str) -> i32 {
    key.bytes().fold(0u8, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte)).into()
}

/// A group on its way into the database, over as many attempts as that takes.
pub(super) struct Commit<'a> {
    group: &'a Group<'a>,
    number: i64,
    notices: Vec<String>,
    /// The tenure and outcomes of an attempt whose COMMIT got no answer.
    in_doubt: Mutex<Option<(i64, Outcomes)>>,
}

impl<'a> Commit<'a> {
    pub(super) fn new(group: &'a Group<'a>, number: i64, listener: &Listener) -> Self {
        Self { group, number, notices: listener.notices(group), in_doubt: Mutex::default() }
    }

    pub(super) async fn attempt(
        &self,
        client: &Client,
        tenure: &Tenure,
    ) -> Result<Outcomes, Error> {
        if let Some(outcomes) = self.settle_doubt(client).await? {
            return Ok(outcomes);
        }
        let ((), (), header) = tokio::try_join!(
            biased;
            async { Ok(client.batch_execute("BEGIN").await?) },
            self.enter(client, tenure),
            schema::get(client, HEADER_KEY),
        )?;
        let mut facts = self.probe(client).await?;
        facts.values.extend(header.map(|header| (HEADER_KEY, header)));
        facts.held_elsewhere = self.exchange_leases(client, tenure.epoch).await?;
        let (changes, outcomes) = self.group.resolve(&facts)?;
        tokio::try_join!(biased; apply(client, &changes), self.notify(client))?;
        *self.in_doubt.lock() = Some((tenure.epoch, outcomes.clone()));
        client.batch_execute("COMMIT").await?;
        Ok(outcomes)
    }

    /// The outcomes of the last attempt, if that did commit.
    async fn settle_doubt(&self, client: &Client) -> Result<Option<Outcomes>, Error> {
        let Some((epoch, outcomes)) = self.in_doubt.lock().clone() else { return Ok(None) };
        let rows = client.query_typed(LATEST, &[(&epoch, Type::INT8)]).await?;
        let row = rows
            .first()
            .ok_or_else(|| Error::Unavailable("a commit's outcome is unknown".into()))?;
        let committed = row.try_get::<_, i64>(0)? == self.number;
        *self.in_doubt.lock() = None;
        Ok(committed.then_some(outcomes))
    }

    async fn enter(&self, client: &Client, tenure: &Tenure) -> Result<(), Error> {
        if client
            .query_typed(ENTER, &[(&tenure.epoch, Type::INT8), (&self.number, Type::INT8)])
            .await?
            .is_empty()
        {
            tenure.end();
        }
        // The keeper is about to begin another, under which the batches that need no lease can go on.
        if tenure.is_live() {
            Ok(())
        } else {
            Err(Error::Unavailable("this host's tenure has run out".into()))
        }
    }

    async fn probe(&self, client: &Client) -> Result<Facts<'a>, Error> {
        let (probes, mut facts) = (self.group.probes(), Facts::default());
        if probes.is_empty() {
            return Ok(facts);
        }
        let buckets = Vec::from_iter(BTreeSet::from_iter(probes.iter().map(|key| bucket(key))));
        client
            .query_typed(LOCK, &[(&LOCK_CLASS, Type::INT4), (&buckets, Type::INT4_ARRAY)])
            .await?;
        let keys = Vec::from_iter(probes.iter().map(|key| key.as_bytes()));
        for row in client.query_typed(PROBE, &[(&keys, Type::BYTEA_ARRAY)]).await? {
            if let Some(key) = probes.get(String::from_utf8_lossy(row.try_get(0)?).as_ref()) {
                facts.values.insert(key, row.try_get(1)?);
            }
        }
        Ok(facts)
    }

    /// Takes and releases leases, the last word on each name counting. Returns those that were refused.
    async fn exchange_leases(
        &self,
        client: &Client,
        epoch: i64,
    ) -> Result<HashSet<&'a str>, Error> {
        let mut wanted = BTreeMap::new();
        for request in self.group.requests {
            if let Request::Acquire(fence) | Request::Release(fence) = request
                && fence.tenure.epoch == epoch
            {
                wanted.insert(fence.name.as_str(), matches!(request, Request::Acquire(_)));
            }
        }
        let names = |want| {
            Vec::from_iter(
                wanted.iter().filter(|(_, w)| **w == want).map(|(name, _)| name.as_bytes()),
            )
        };
        let run = async |query, names: Vec<&[u8]>| match names.is_empty() {
            true => Ok(Vec::new()),
            false => {
                client
                    .query_typed(query, &[(&epoch, Type::INT8), (&names, Type::BYTEA_ARRAY)])
                    .await
            }
        };
        let (_, _, held) = tokio::try_join!(biased; run(RELEASE, names(false)), run(ACQUIRE, names(true)), run(HELD, names(true)))?;
        let held = held.iter().map(|row| row.try_get(0)).collect::<Result<HashSet<&[u8]>, _>>()?;
        Ok(wanted
            .iter()
            .filter(|(name, want)| **want && !held.contains(name.as_bytes()))
            .map(|(name, _)| *name)
            .collect())
    }

    async fn notify(&self, client: &Client) -> Result<(), Error> {
        if !self.notices.is_empty() {
            client.query_typed(Listener::NOTIFY, &[(&self.notices, Type::TEXT_ARRAY)]).await?;
        }
        Ok(())
    }
}

/// Sends changes into the open transaction.
pub(super) async fn apply(client: &Client, changes: &Changes<'_>) -> Result<(), Error> {
    let ranges = changes.cleared.iter().map(|prefix| Scan::prefix(*prefix));
    let (lows, highs): (Vec<_>, Vec<_>) = ranges.map(|range| (range.start, range.end)).unzip();
    if !lows.is_empty() {
        client
            .query_typed(CLEAR, &[(&lows, Type::BYTEA_ARRAY), (&highs, Type::BYTEA_ARRAY)])
            .await?;
    }
    let deleted = Vec::from_iter(
        changes.rows.iter().filter(|(_, value)| value.is_none()).map(|(key, _)| key.as_bytes()),
    );
    if !deleted.is_empty() {
        client.query_typed(DELETE, &[(&deleted, Type::BYTEA_ARRAY)]).await?;
    }
    let mut puts = changes
        .rows
        .iter()
        .filter_map(|(key, value)| Some((key.as_bytes(), value.as_deref()?)))
        .peekable();
    while puts.peek().is_some() {
        let (mut keys, mut values, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some((key, value)) = puts.next_if(|_| bytes < STATEMENT_BYTES) {
            bytes += value.len();
            keys.push(key);
            values.push(value);
        }
        client
            .query_typed(PUT, &[(&keys, Type::BYTEA_ARRAY), (&values, Type::BYTEA_ARRAY)])
            .await?;
    }
    Ok(())
}
