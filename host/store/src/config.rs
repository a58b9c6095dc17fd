//! The `[store]` table of the configuration file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::keyring::Keyring;

/// Where state is kept. Relative paths start at Cresset's home directory.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A `postgres://` URL. Without one, the embedded store is used.
    pub url: Option<String>,
    /// The embedded store's directory.
    pub path: PathBuf,
    /// The file of encryption keys. It is made along with a new store. Hosts that share a database
    /// need the same keys.
    pub key_file: PathBuf,
    /// The embedded store's cache, in MiB of stored bytes.
    pub cache_mib: u64,
    /// Certificates, in PEM, that vouch for the database server in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// How long a host keeps its leases without reaching the database.
    pub lease_seconds: f64,
    /// How much longer the other hosts wait before they take over. The cloud cannot be fenced, so this
    /// must cover the longest request to it.
    pub takeover_seconds: f64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            url: None,
            path: "store".into(),
            key_file: "store.key".into(),
            cache_mib: 8,
            ca_file: None,
            lease_seconds: 30.0,
            takeover_seconds: 120.0,
        }
    }
}

impl Config {
    /// The embedded store's directory, or None if the store is a database.
    pub fn directory(&self, home: &Path) -> Option<PathBuf> {
        self.url.is_none().then(|| home.join(&self.path))
    }

    pub(crate) fn keyring(&self, home: &Path) -> Keyring {
        Keyring::in_file(&home.join(&self.key_file))
    }
}

/// Leaves out the URL, which may hold a password.
impl std::fmt::Debug for Config {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Config")
            .field("path", &self.path)
            .field("key_file", &self.key_file)
            .finish_non_exhaustive()
    }
}
