//! The store's tests. Those in `suite` run on both back ends.
//!
//! The ones that need PostgreSQL start it themselves: `cargo test -p cresset-store -- --ignored`.

#![allow(clippy::unwrap_used)]

mod compaction;
mod crashes;
mod embedded;
mod hosts;
#[path = "../../../../tests/support/postgres.rs"]
mod postgres;
mod suite;
mod values;

use std::path::{Path, PathBuf};

use cresset_store::{Batch, Config, Error, Record, Scan, Store};
use rand::Rng;
use tempfile::TempDir;

use crate::postgres::Postgres;

/// Somewhere to open a store, again and again.
struct Place {
    home: TempDir,
    config: Config,
    postgres: Option<Postgres>,
}

impl Place {
    fn embedded() -> Self {
        Self { home: TempDir::new().unwrap(), config: Config::default(), postgres: None }
    }

    fn postgres() -> Self {
        let postgres = Postgres::start();
        let config = Config {
            url: Some(postgres.url()),
            ca_file: Some(postgres.ca_file()),
            ..Config::default()
        };
        Self { config, postgres: Some(postgres), ..Self::embedded() }
    }

    fn home(&self) -> &Path {
        self.home.path()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home().join(name)
    }

    async fn try_open(&self) -> Result<Store, Error> {
        Store::open(&self.config, self.home()).await
    }

    async fn open(&self) -> Store {
        self.try_open().await.unwrap()
    }

    async fn refusal(&self) -> String {
        self.try_open().await.unwrap_err().to_string()
    }
}

fn put(key: &str, value: &str) -> Batch {
    let mut batch = Batch::new();
    batch.put(key, value);
    batch
}

fn put_new(key: &str, value: &str) -> Batch {
    let mut batch = put(key, value);
    batch.require_absent(key);
    batch
}

async fn get(store: &Store, key: &str) -> Option<String> {
    store.get(key).await.unwrap()
}

async fn everything(store: &Store) -> Vec<(String, String)> {
    store.scan(Scan::prefix("")).await.unwrap()
}

fn is_text(record: &Record<'_>) -> Result<(), Error> {
    record.decode::<String>().map(drop)
}

/// Text that hardly compresses.
fn noise(random: &mut impl Rng, length: usize) -> String {
    let mut bytes = vec![0; length];
    random.fill_bytes(&mut bytes);
    bytes.into_iter().map(|byte| char::from(b'0' + byte % 43)).collect()
}
