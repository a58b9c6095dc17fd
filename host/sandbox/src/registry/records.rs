//! What the registry keeps in the store.

use std::borrow::Cow;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cresset_contract::Manifest;
use cresset_pack::file::PluginFile;
use cresset_pack::sign::PublicKey;
use cresset_store::{Batch, Record, Scan, Store};
use schemars::JsonSchema;
use semver::Version;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::runtime::code::{Bytes, blocking};

/// The name of the lease under which plugins are installed and removed.
pub const LEASE: &str = "plugin/registry";

/// Counts changes, so that a host can tell cheaply whether it has missed one.
pub const REVISION: &str = "plugin/revision";
pub const INSTALLED: &str = "plugin/installed/";
pub const REVOKED: &str = "plugin/revoked/";
pub const PINNED: &str = "plugin/pinned/";
/// The ids of the projects that may upload nothing.
pub const BARRED: &str = "plugin/barred/";
pub const TRUSTED: &str = "plugin/trusted/";
/// The manifests of the built-in plugins, of this release or another, that resources have used.
pub const RETAINED: &str = "plugin/builtin/";
const COMPONENTS: &str = "component/";

/// One version of one plugin, for all or for one project.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    pub digest: String,
    pub project: Option<String>,
}

impl Address {
    pub fn new(digest: &str, project: Option<&str>) -> Self {
        Self { digest: digest.to_owned(), project: project.map(str::to_owned) }
    }

    pub fn key(&self, prefix: &str) -> String {
        format!("{prefix}{}/{}", self.digest, self.project.as_deref().unwrap_or_default())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Installed {
    pub address: Address,
    pub manifest: Manifest,
    /// None for one installed unsigned, for development.
    pub signer: Option<PublicKey>,
    /// The keys that the signer has succeeded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_keys: Vec<PublicKey>,
    /// When it was installed. The later of two builds of one version is the current one.
    pub revision: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revocation {
    #[serde(flatten)]
    pub address: Address,
    /// The digests of its code and its source, which are the same under any manifest.
    #[serde(default)]
    pub code: Vec<String>,
}

/// The version of a plugin that creates and updates use, for all or for one project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub name: String,
    pub version: Version,
    pub project: Option<String>,
}

impl Pin {
    pub fn key(name: &str, project: Option<&str>) -> String {
        format!("{PINNED}{name}/{}", project.unwrap_or_default())
    }
}

/// A publisher whose plugins may be installed for all.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TrustedKey {
    /// The operator's name for the publisher.
    pub name: String,
    /// The publisher's key.
    #[schemars(with = "String")]
    pub key: PublicKey,
}

/// Decodes a record as the registry would, if it is one of the registry's.
pub fn check_record(record: &Record<'_>) -> Result<(), cresset_store::Error> {
    match record.key {
        REVISION => record.decode::<u64>().map(drop),
        key if key.starts_with(INSTALLED) => record.decode::<Installed>().map(drop),
        key if key.starts_with(REVOKED) => record.decode::<Revocation>().map(drop),
        key if key.starts_with(PINNED) => record.decode::<Pin>().map(drop),
        key if key.starts_with(BARRED) => record.decode::<String>().map(drop),
        key if key.starts_with(TRUSTED) => record.decode::<TrustedKey>().map(drop),
        key if key.starts_with(RETAINED) => record.decode::<Manifest>().map(drop),
        key if key.starts_with(COMPONENTS) => record.decode::<String>().map(drop),
        _ => Ok(()),
    }
}

pub async fn all<T: DeserializeOwned>(store: &Store, prefix: &str) -> Result<Vec<T>, Error> {
    Ok(store.scan(Scan::prefix(prefix)).await?.into_iter().map(|(_, value)| value).collect())
}

/// Whether a component is installed as a plugin, for all or for any project.
pub async fn is_installed(store: &Store, digest: &str) -> Result<bool, cresset_store::Error> {
    Ok(!store.keys(Scan::prefix(format!("{INSTALLED}{digest}/")).limit(1)).await?.is_empty())
}

pub fn component_key(digest: &str) -> String {
    format!("{COMPONENTS}{digest}")
}

pub fn put_component(batch: &mut Batch, digest: &str, bytes: &[u8]) {
    batch.put(component_key(digest), &BASE64_STANDARD.encode(bytes));
}

pub async fn component(store: &Store, digest: &str) -> Result<Bytes, Error> {
    let damaged = Error::Host(format!("the stored component {digest} is missing or damaged"));
    let text: String = store.get(&component_key(digest)).await?.ok_or(damaged.clone())?;
    let digest = digest.to_owned();
    blocking(move || {
        let whole = |bytes: &Vec<u8>| PluginFile::parse(bytes).is_ok_and(|f| f.digest() == digest);
        let bytes = BASE64_STANDARD.decode(text).ok().filter(whole).ok_or(damaged)?;
        Ok(Arc::new(Cow::Owned(bytes)))
    })
    .await
}
