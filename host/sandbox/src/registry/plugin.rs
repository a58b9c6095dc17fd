//! One version of one plugin in memory, and the resource types that it holds.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use cresset_contract::{Invocation, MANIFEST_FORMAT, Manifest, TypeManifest};
use cresset_store::Store;
use semver::Version;
use serde_json::Value;
use tokio::sync::{OnceCell, watch};

use super::records::{self, Address};
use crate::options::Unpack;
use crate::runtime::code::{Bytes, Compiler, Linked};
use crate::{Error, Instance, Limits, MemoryBudget, Policy, Rights};

/// A resource type as one version of a plugin implements it, under the operator's policy.
pub struct ResourceType {
    /// Its schemas, and what it asks for.
    pub manifest: Arc<TypeManifest>,
    /// The plugin's name.
    pub plugin: String,
    /// The plugin's version.
    pub version: Version,
    /// The plugin's digest, which pins this exact code.
    pub digest: String,
    /// What it may do. Few types are used by any one command, so it is worked out when first asked for.
    pub rights: LazyLock<Rights, Box<dyn FnOnce() -> Rights + Send>>,
    /// What one invocation may use.
    pub limits: Limits,
    /// What the operator configured for the plugin: an object.
    pub settings: Value,
    pub(crate) source: Arc<Plugin>,
}

impl ResourceType {
    /// Compiles the plugin or loads it from the cache, once and off the async threads.
    pub async fn prepare(&self) -> Result<(), Error> {
        self.source.linked().await.map(drop)
    }

    /// Begins to [`prepare`](Self::prepare) in the background, so that several plugins compile
    /// at once. An error comes again to whoever starts an instance.
    pub fn warm_up(&self) {
        if !self.source.is_wanted.swap(true, Relaxed) {
            let plugin = Arc::clone(&self.source);
            tokio::spawn(async move { plugin.linked().await.is_ok() });
        }
    }

    /// A fresh instance that will run the invocation when it is resumed.
    pub async fn start(
        &self,
        invocation: &Invocation,
        budget: &MemoryBudget,
    ) -> Result<Instance, Error> {
        self.source.check_standing()?;
        Instance::new(&*self.source.linked().await?, self, invocation, budget)
    }

    /// Whether it comes with this release of the host.
    pub fn is_builtin(&self) -> bool {
        matches!(self.source.code, Code::Builtin(_))
    }

    /// Whether a project has uploaded it for itself.
    pub fn is_private(&self) -> bool {
        self.source.address.project.is_some()
    }

    /// Whether the operator has revoked the plugin.
    pub fn is_revoked(&self) -> bool {
        self.source.is_revoked()
    }

    /// Waits until the plugin is revoked.
    pub async fn revoked(&self) {
        // It fails only without a sender, and the plugin holds one.
        let _ = self.source.revoked.subscribe().wait_for(|revoked| *revoked).await;
    }
}

impl fmt::Debug for ResourceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.manifest.name, self.source)
    }
}

/// Where a plugin's bytes are.
pub enum Code {
    Builtin(Unpack),
    Uploaded(Bytes),
    Stored(Store),
}

pub struct Plugin {
    pub address: Address,
    pub name: String,
    pub version: Version,
    pub types: Vec<Arc<TypeManifest>>,
    pub code: Code,
    compiler: Compiler,
    linked: OnceCell<Arc<Linked>>,
    is_wanted: AtomicBool,
    revoked: watch::Sender<bool>,
}

impl Plugin {
    pub fn new(address: Address, manifest: Manifest, code: Code, compiler: Compiler) -> Self {
        Self {
            address,
            name: manifest.name,
            version: manifest.version,
            types: manifest.types.into_iter().map(Arc::new).collect(),
            code,
            compiler,
            linked: OnceCell::new(),
            is_wanted: AtomicBool::new(false),
            revoked: watch::Sender::new(false),
        }
    }

    pub fn manifest(&self) -> Manifest {
        Manifest {
            format: MANIFEST_FORMAT,
            name: self.name.clone(),
            version: self.version.clone(),
            types: self.types.iter().map(|of| TypeManifest::clone(of)).collect(),
        }
    }

    pub fn is_revoked(&self) -> bool {
        *self.revoked.borrow()
    }

    pub fn set_revoked(&self, revoked: bool) {
        self.revoked.send_if_modified(|was| std::mem::replace(was, revoked) != revoked);
    }

    pub fn check_standing(&self) -> Result<(), Error> {
        if self.is_revoked() { Err(Error::Revoked(self.to_string())) } else { Ok(()) }
    }

    pub async fn linked(&self) -> Result<Arc<Linked>, Error> {
        // Boxed, because every action's future would otherwise hold room for it.
        let prepare = || Box::pin(self.prepare());
        self.linked.get_or_try_init(prepare).await.cloned()
    }

    /// Its file, without the signature.
    pub async fn bytes(&self) -> Result<Bytes, Error> {
        match &self.code {
            Code::Builtin(unpack) => {
                let damaged = |error| Error::Host(format!("the plugin {self} is damaged: {error}"));
                Ok(Arc::new(unpack().map_err(damaged)?.into()))
            }
            Code::Uploaded(bytes) => Ok(Arc::clone(bytes)),
            Code::Stored(store) => records::component(store, &self.address.digest).await,
        }
    }

    async fn prepare(&self) -> Result<Arc<Linked>, Error> {
        let digest = &self.address.digest;
        let bytes = self.bytes();
        let project = self.address.project.as_deref();
        match self.compiler.prepare(digest, project, self.types.clone(), bytes).await {
            Err(Error::Invalid(cause)) => Err(Error::Invalid(format!("plugin {self}: {cause}"))),
            other => other.map(Arc::new),
        }
    }
}

impl fmt::Display for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

/// A plugin with its types under the policy.
#[derive(Clone)]
pub struct Loaded {
    pub plugin: Arc<Plugin>,
    pub types: Vec<Arc<ResourceType>>,
}

impl Loaded {
    pub fn new(plugin: Plugin, policy: &Policy) -> Self {
        let plugin = Arc::new(plugin);
        let terms = policy.terms(&plugin.name, plugin.address.project.is_some());
        let resource_type = |manifest: &Arc<TypeManifest>| ResourceType {
            manifest: Arc::clone(manifest),
            plugin: plugin.name.clone(),
            version: plugin.version.clone(),
            digest: plugin.address.digest.clone(),
            rights: LazyLock::new({
                let (manifest, grants) = (Arc::clone(manifest), terms.grants.clone());
                Box::new(move || Rights::new(&manifest.capabilities, &grants))
            }),
            limits: terms.limits,
            settings: Value::Object(terms.settings.clone()),
            source: Arc::clone(&plugin),
        };
        let types = plugin.types.iter().map(resource_type).map(Arc::new).collect();
        Self { plugin, types }
    }
}
