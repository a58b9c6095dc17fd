//! The tables, and the steps that bring a database up to date.

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use crate::Error;
use crate::backend::missing_header;
use crate::header::{HEADER_KEY, check_format_of};

/// Append only: a database records how many of these it has had.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE cresset_records (key bytea PRIMARY KEY, value bytea NOT NULL);
    -- Ciphertext does not compress.
    ALTER TABLE cresset_records ALTER value SET STORAGE EXTERNAL;
    CREATE TABLE cresset_tenures (
        epoch bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        takeover_at timestamptz NOT NULL);
    -- Apart from the tenures, so that a long commit does not hold up a renewal.
    CREATE TABLE cresset_commits (
        epoch bigint PRIMARY KEY REFERENCES cresset_tenures ON DELETE CASCADE,
        latest bigint NOT NULL DEFAULT 0);
    CREATE TABLE cresset_leases (
        name bytea PRIMARY KEY,
        epoch bigint NOT NULL REFERENCES cresset_tenures ON DELETE CASCADE);
    CREATE INDEX ON cresset_leases (epoch);
"];

/// The first half of each advisory lock's key: "cres" in ASCII.
pub(super) const LOCK_CLASS: i32 = 0x6372_6573;

/// Hosts that start together take turns.
async fn begin_alone(client: &Client) -> Result<(), Error> {
    Ok(client
        .batch_execute(&format!("BEGIN; SELECT pg_advisory_xact_lock({LOCK_CLASS}, -1)"))
        .await?)
}

pub(super) async fn get(client: &Client, key: &str) -> Result<Option<Vec<u8>>, Error> {
    let query = "SELECT value FROM cresset_records WHERE key = $1";
    let rows = client.query_typed(query, &[(&key.as_bytes(), Type::BYTEA)]).await?;
    Ok(rows.first().map(|row| row.try_get(0)).transpose()?)
}

/// Changes nothing in a database that a later release has used.
pub(super) async fn migrate(client: &Client) -> Result<(), Error> {
    begin_alone(client).await?;
    client
        .batch_execute("CREATE TABLE IF NOT EXISTS cresset_migrations (number int PRIMARY KEY)")
        .await?;
    let done: i64 =
        client.query_one("SELECT count(*) FROM cresset_migrations", &[]).await?.try_get(0)?;
    if done > MIGRATIONS.len() as i64 {
        return Err(Error::NewerFormat { found: done as u32, supported: MIGRATIONS.len() as u32 });
    }
    for (number, migration) in (1..).zip(MIGRATIONS).filter(|(number, _)| *number > done) {
        client
            .batch_execute(&format!(
                "{migration}; INSERT INTO cresset_migrations VALUES ({number})"
            ))
            .await?;
    }
    if let Some(header) = get(client, HEADER_KEY).await? {
        check_format_of(&header)?;
    }
    Ok(client.batch_execute("COMMIT").await?)
}

pub(super) async fn initialise(
    client: &Client,
    header: &dyn Fn() -> Result<Vec<u8>, Error>,
) -> Result<Vec<u8>, Error> {
    begin_alone(client).await?;
    let stored = match get(client, HEADER_KEY).await? {
        Some(stored) => stored,
        None if client.query_opt("SELECT FROM cresset_records LIMIT 1", &[]).await?.is_some() => {
            return Err(missing_header());
        }
        None => {
            let header = header()?;
            client
                .execute(
                    "INSERT INTO cresset_records VALUES ($1, $2)",
                    &[&HEADER_KEY.as_bytes(), &header],
                )
                .await?;
            header
        }
    };
    client.batch_execute("COMMIT").await?;
    Ok(stored)
}
