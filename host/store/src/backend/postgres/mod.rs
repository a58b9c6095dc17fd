//! The shared back end: PostgreSQL holds the records, and coordinates the hosts.
//!
//! Its connections run on a thread of their own, so that a busy host still renews its leases.

mod commit;
mod keeper;
mod link;
mod notices;
mod schema;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use tokio::runtime::{Handle, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use self::commit::Commit;
use self::keeper::Keeper;
use self::link::{Connection, Link, Settings};
use self::notices::Listener;
use super::{Backend, Ending, Reader, Row, Writer, key_text};
use crate::group::{Changes, Group, Outcomes};
use crate::header::HEADER_KEY;
use crate::lease::Tenure;
use crate::topics::Topics;
use crate::{Config, Error, Scan};

/// Connections for reads. Each carries many at once, and is made when it is first needed.
const READ_LINKS: usize = 4;
/// Rows in each query of a visit.
const PAGE: usize = 256;
/// How long a look at whether writes work again may hold up reads.
const RECOVERY_LIMIT: Duration = Duration::from_secs(2);
/// For a migration, a backup or a vacuum, which take as long as the data is large.
const NO_LIMIT: Duration = Duration::MAX;

pub(crate) fn open(
    url: &str,
    config: &Config,
    home: &Path,
    topics: Arc<Topics>,
) -> Result<Backend, Error> {
    let settings = Arc::new(Settings::new(url, config, home)?);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).thread_name("store-postgres").enable_all().build();
    let runtime =
        runtime.map_err(|error| Error::Failed(format!("cannot start its thread: {error}")))?;
    let (link, listener) = (Link::new(&settings, None), Listener::new(topics));
    runtime
        .block_on(link.once(NO_LIMIT, |client| async move { schema::migrate(&client).await }))?;
    let keeper = runtime.block_on(Keeper::start(Link::new(&settings, Some(listener.clone()))))?;
    let reader = Reads {
        runtime: runtime.handle().clone(),
        links: std::array::from_fn(|_| Arc::new(Link::new(&settings, None))),
        turn: AtomicUsize::new(0),
        keeper: keeper.clone(),
    };
    let keeping = runtime.spawn(keeper.clone().run());
    let writer = Writes { link, listener, keeper, keeping, commits: 0, runtime };
    Ok(Backend { reader: Arc::new(reader), writer: Box::new(writer) })
}

async fn select(client: &Client, scan: &Scan, with_values: bool) -> Result<Vec<Row>, Error> {
    let (value, order) = (
        if with_values { "value" } else { "''::bytea" },
        if scan.reverse { "DESC" } else { "ASC" },
    );
    let query = format!(
        "SELECT key, {value} FROM cresset_records WHERE key >= $1 AND key < $2 ORDER BY key {order} LIMIT $3"
    );
    let limit = i64::try_from(scan.limit).ok();
    let bounds =
        [(&scan.start as _, Type::BYTEA), (&scan.end as _, Type::BYTEA), (&limit as _, Type::INT8)];
    let rows = client.query_typed(&query, &bounds).await?;
    rows.iter().map(|row| Ok((key_text(row.try_get(0)?)?, row.try_get(1)?))).collect()
}

async fn size(client: &Client, scan: &Scan) -> Result<u64, Error> {
    let order = if scan.reverse { "DESC" } else { "ASC" };
    let query = format!(
        "SELECT coalesce(sum(bytes), 0)::bigint FROM (
            SELECT octet_length(key) + octet_length(value) AS bytes FROM cresset_records
            WHERE key >= $1 AND key < $2 AND key <> $3 ORDER BY key {order} LIMIT $4) AS sizes"
    );
    let (header, limit) = (HEADER_KEY.as_bytes(), i64::try_from(scan.limit).ok());
    let bounds = [
        (&scan.start as _, Type::BYTEA),
        (&scan.end as _, Type::BYTEA),
        (&header as _, Type::BYTEA),
        (&limit as _, Type::INT8),
    ];
    let rows = client.query_typed(&query, &bounds).await?;
    Ok(rows.first().map_or(Ok(0), |row| row.try_get::<_, i64>(0))?.unsigned_abs())
}

async fn leases(client: &Client, scan: &Scan) -> Result<Vec<String>, Error> {
    let query = "SELECT name FROM cresset_leases WHERE name >= $1 AND name < $2";
    let bounds = [(&scan.start as _, Type::BYTEA), (&scan.end as _, Type::BYTEA)];
    client.query_typed(query, &bounds).await?.iter().map(|row| key_text(row.try_get(0)?)).collect()
}

struct Reads {
    runtime: Handle,
    links: [Arc<Link>; READ_LINKS],
    turn: AtomicUsize,
    keeper: Arc<Keeper>,
}

impl Reads {
    async fn read<T, F>(
        &self,
        query: impl Fn(Arc<Connection>) -> F + Send + Sync + 'static,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send,
    {
        let link = self.links[self.turn.fetch_add(1, Ordering::Relaxed) % READ_LINKS].clone();
        self.runtime
            .spawn(async move { link.retry(query).await })
            .await
            .unwrap_or(Err(Error::Closed))
    }
}

#[async_trait]
impl Reader for Reads {
    fn is_shared(&self) -> bool {
        true
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        let key = Arc::<str>::from(key);
        let query = move |client: Arc<Connection>| {
            let key = key.clone();
            async move { schema::get(&client, &key).await }
        };
        self.read(query).await
    }

    async fn scan(&self, scan: Scan, with_values: bool) -> Result<Vec<Row>, Error> {
        let query = move |client: Arc<Connection>| {
            let scan = scan.clone();
            async move { select(&client, &scan, with_values).await }
        };
        self.read(query).await
    }

    async fn size(&self, scan: Scan) -> Result<u64, Error> {
        let query = move |client: Arc<Connection>| {
            let scan = scan.clone();
            async move { size(&client, &scan).await }
        };
        self.read(query).await
    }

    async fn leases(&self, scan: Scan) -> Result<Vec<String>, Error> {
        let query = move |client: Arc<Connection>| {
            let scan = scan.clone();
            async move { leases(&client, &scan).await }
        };
        self.read(query).await
    }

    fn tenure(&self) -> Arc<Tenure> {
        self.keeper.tenure()
    }
}

struct Writes {
    link: Link,
    listener: Listener,
    keeper: Arc<Keeper>,
    keeping: JoinHandle<()>,
    commits: i64,
    runtime: Runtime,
}

impl Writer for Writes {
    fn commit(&mut self, group: &Group<'_>) -> Result<Outcomes, Error> {
        self.commits += 1;
        let (commit, keeper) = (&Commit::new(group, self.commits, &self.listener), &self.keeper);
        let committing = self
            .link
            .retry(|client| async move { commit.attempt(&client, &keeper.tenure()).await });
        // The group may have held a lease's release, which would otherwise never reach the other hosts.
        self.runtime.block_on(committing).inspect_err(|_| keeper.tenure().end())
    }

    fn load(&mut self, changes: Changes<'_>) -> Result<(), Error> {
        let changes = &changes;
        self.runtime.block_on(self.link.retry(|client| async move {
            client.batch_execute("BEGIN").await?;
            commit::apply(&client, changes).await?;
            Ok(client.batch_execute("COMMIT").await?)
        }))
    }

    /// A commit is durable when it returns.
    fn sync(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// No commit is undone, and the keeper begins a new tenure by itself.
    fn recover(&mut self) -> Result<(), Error> {
        self.runtime.block_on(self.link.once(RECOVERY_LIMIT, |client| async move {
            let rewrite = "UPDATE cresset_records SET value = value WHERE key = $1";
            client.query_typed(rewrite, &[(&HEADER_KEY.as_bytes(), Type::BYTEA)]).await?;
            Ok(())
        }))
    }

    fn disk_bytes(&mut self) -> Result<u64, Error> {
        self.runtime.block_on(self.link.retry(|client| async move {
            let query = "SELECT pg_total_relation_size('cresset_records')";
            Ok(client.query_one(query, &[]).await?.try_get::<_, i64>(0)?.unsigned_abs())
        }))
    }

    /// `VACUUM FULL` would give back more, but it keeps every host out while it runs.
    fn compact(&mut self, ending: Ending) {
        let link = Link::new(&self.link.settings, None);
        self.runtime.spawn(async move {
            let vacuum = link.once(NO_LIMIT, |client| async move {
                Ok(client.batch_execute("VACUUM cresset_records").await?)
            });
            let _ = ending.send(vacuum.await);
        });
    }

    fn sync_interval(&self) -> Option<Duration> {
        None
    }

    fn visit(
        &mut self,
        scan: &Scan,
        visitor: &mut dyn FnMut(Row) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.runtime.block_on(self.link.once(NO_LIMIT, |client| async move {
            let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0";
            client.batch_execute(begin).await?;
            let mut page = scan.clone().limit(PAGE);
            loop {
                let rows = select(&client, &page, true).await?;
                let Some((last, _)) = rows.last() else { return Ok(client.batch_execute("COMMIT").await?) };
                page = page.after(last);
                rows.into_iter().try_for_each(&mut *visitor)?;
            }
        }))
    }

    fn initialise(
        &mut self,
        header: &dyn Fn() -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<u8>, Error> {
        self.runtime.block_on(
            self.link.retry(|client| async move { schema::initialise(&client, header).await }),
        )
    }
}

impl Drop for Writes {
    fn drop(&mut self) {
        self.keeping.abort();
        if let Err(error) = self.runtime.block_on(self.keeper.resign()) {
            tracing::warn!(%error, "other hosts must wait out this host's leases");
        }
    }
}
