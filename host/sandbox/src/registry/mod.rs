//! Which plugins there are: the built-in ones, those installed for all, and each
//! project's own. The store is the truth, and each host keeps a view of it.

pub(crate) mod catalog;
pub(crate) mod install;
pub(crate) mod manage;
mod pins;
pub(crate) mod plugin;
pub(crate) mod records;
pub(crate) mod retention;
mod view;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use cresset_contract::TypeManifest;
use cresset_pack::file;
use cresset_store::{Batch, Lease, Store};
use parking_lot::{Mutex, RwLock};
use tokio::sync::broadcast::{Receiver, error::RecvError};

use self::catalog::{Catalog, Versions};
use self::plugin::{Code, Loaded, Plugin, ResourceType};
use self::records::{Address, LEASE, RETAINED, REVISION};
use self::retention::Claims;
use self::view::View;
use crate::runtime::code::Compiler;
use crate::{Builtin, Error, Options, Policy};

const TOPIC: &str = "plugins";
/// Notifications can be lost, so a host also looks for changes this often.
const POLL: Duration = Duration::from_secs(10);
/// A change holds the lease for one write, so another need not wait long.
const LEASE_RETRY: Duration = Duration::from_millis(50);
const LEASE_ATTEMPTS: usize = 200;

/// The plugins that a host can run.
#[derive(Clone)]
pub struct Registry(Arc<Inner>);

struct Inner {
    store: Option<Store>,
    policy: Policy,
    /// For installed plugins. Built-in ones are compiled in this process.
    compiler: Compiler,
    builtins: Vec<Loaded>,
    /// By digest: this release's built-in plugins, and those of others that have been asked for.
    by_digest: RwLock<HashMap<String, Loaded>>,
    claims: Claims,
    /// The projects that have an upload under way.
    uploading: Mutex<HashSet<String>>,
    view: RwLock<Arc<View>>,
    refreshing: tokio::sync::Mutex<()>,
}

impl Registry {
    /// A registry over a store, which follows the changes that other hosts make.
    pub async fn open(store: Store, options: Options) -> Result<Self, Error> {
        let changes = store.subscribe(TOPIC);
        let registry = Self::new(Some(store), options);
        let view = registry.refresh().await?;
        for finding in registry.0.policy.findings(&registry.visible(&view, None)) {
            tracing::warn!(target: "policy", "{finding}");
        }
        tokio::spawn(follow(Arc::downgrade(&registry.0), changes));
        Ok(registry)
    }

    /// A registry of the built-in plugins, to which nothing can be added.
    pub fn builtin_only(options: Options) -> Self {
        Self::new(None, options)
    }

    fn new(store: Option<Store>, options: Options) -> Self {
        let Options { builtins, policy, cache, worker, is_hasty } = options;
        let compiler = Compiler { cache, worker, ..Compiler::default() };
        let load = |builtin: &Builtin| {
            load_builtin(builtin, &compiler, is_hasty, &policy)
                .inspect_err(|error| tracing::error!("built-in plugin {}: {error}", builtin.name))
                .ok()
        };
        let builtins: Vec<_> = builtins.iter().filter_map(load).collect();
        let by_digest = builtins.iter().map(|one| (one.plugin.address.digest.clone(), one.clone()));
        Self(Arc::new(Inner {
            store,
            by_digest: RwLock::new(by_digest.collect()),
            claims: Claims::default(),
            uploading: Mutex::default(),
            view: RwLock::new(Arc::new(View::of_builtins(&builtins))),
            refreshing: tokio::sync::Mutex::default(),
            policy,
            compiler,
            builtins,
        }))
    }

    /// The built-in types, those installed for all, and this project's own.
    pub fn catalog(&self, project_id: &str) -> Arc<Catalog> {
        self.view().catalog(project_id)
    }

    /// The same, with these versions in place of the current ones, as far as they are installed.
    /// Revoked ones give way if `to_delete`, so that a later version can remove what they have made.
    pub fn catalog_keeping(
        &self,
        project_id: &str,
        kept: &Versions,
        to_delete: bool,
    ) -> Arc<Catalog> {
        let view = self.view();
        let gives_way =
            |digest: &str| to_delete && view.is_revoked(&Address::new(digest, Some(project_id)));
        view.catalog_keeping(project_id, kept.iter().filter(|it| !gives_way(it)).cloned().collect())
    }

    /// The versions for an update of a stack that has these: the project's current ones, but no older.
    pub fn versions_after(&self, project_id: &str, had: &Versions) -> Versions {
        self.view().not_before(project_id, had)
    }

    /// A type as one exact component implements it, however old.
    pub async fn pinned(
        &self,
        project_id: &str,
        digest: &str,
        type_name: &str,
    ) -> Result<Arc<ResourceType>, Error> {
        let found = self.find(project_id, digest, type_name).await?;
        found.source.check_standing().map(|()| found)
    }

    /// The manifest of such a type, even if it is revoked.
    pub async fn manifest(
        &self,
        project_id: &str,
        digest: &str,
        type_name: &str,
    ) -> Result<Arc<TypeManifest>, Error> {
        Ok(self.find(project_id, digest, type_name).await?.manifest.clone())
    }

    async fn find(
        &self,
        project_id: &str,
        digest: &str,
        type_name: &str,
    ) -> Result<Arc<ResourceType>, Error> {
        let loaded = match self.in_memory(project_id, digest) {
            Some(loaded) => loaded,
            None => Box::pin(self.fetch(project_id, digest)).await?,
        };
        let named = |of: &&Arc<ResourceType>| {
            crate::manifest::names(&of.manifest).any(|name| name == type_name)
        };
        let missing = || format!("the plugin {} has no type {type_name}", loaded.plugin);
        loaded.types.iter().find(named).cloned().ok_or_else(|| Error::NotFound(missing()))
    }

    /// Makes sure that the store holds the type's component, ahead of any batch
    /// submitted later, so that an upgrade of the host cannot take it away.
    pub async fn retain(&self, resource_type: &ResourceType) -> Result<(), cresset_store::Error> {
        let (plugin, claims) = (&resource_type.source, &self.0.claims);
        match (&self.0.store, &plugin.code) {
            (Some(store), Code::Builtin(_)) if !claims.has(&resource_type.digest) => {
                Box::pin(claims.make(store, plugin)).await
            }
            _ => Ok(()),
        }
    }

    /// The digests of this release's built-in plugins.
    pub fn builtin_digests(&self) -> HashSet<String> {
        self.0.builtins.iter().map(|one| one.plugin.address.digest.clone()).collect()
    }

    fn in_memory(&self, project_id: &str, digest: &str) -> Option<Loaded> {
        if let Some(builtin) = self.0.by_digest.read().get(digest) {
            return Some(builtin.clone());
        }
        let view = self.view();
        let find = |project| view.installed.get(&Address::new(digest, project));
        Some(find(Some(project_id)).or_else(|| find(None))?.loaded.clone())
    }

    /// Finds a plugin that another host has just installed, or another release's built-in.
    async fn fetch(&self, project_id: &str, digest: &str) -> Result<Loaded, Error> {
        self.refresh().await?;
        self.load_retained(digest).await?;
        self.in_memory(project_id, digest).ok_or_else(|| {
            Error::NotFound(format!("the plugin {digest} is not installed; install it again"))
        })
    }

    async fn load_retained(&self, digest: &str) -> Result<(), Error> {
        let Some(store) = &self.0.store else { return Ok(()) };
        let Some(manifest) = store.get(&format!("{RETAINED}{digest}")).await? else {
            return Ok(());
        };
        let (address, code) = (Address::new(digest, None), Code::Stored(store.clone()));
        let plugin = Plugin::new(address, manifest, code, self.0.compiler.clone());
        // No refresh may fall between reading the revocations and adding the plugin.
        let _refreshing = self.0.refreshing.lock().await;
        plugin.set_revoked(self.view().is_revoked(&plugin.address));
        let loaded = Loaded::new(plugin, &self.0.policy);
        self.0.by_digest.write().entry(digest.to_owned()).or_insert(loaded);
        Ok(())
    }

    fn view(&self) -> Arc<View> {
        Arc::clone(&self.0.view.read())
    }

    fn store(&self) -> Result<&Store, Error> {
        self.0.store.as_ref().ok_or_else(|| Error::Host("this host keeps no plugins".into()))
    }

    /// Brings the view up to date with the store.
    async fn refresh(&self) -> Result<Arc<View>, Error> {
        let _refreshing = self.0.refreshing.lock().await;
        let old = self.view();
        let Some(store) = &self.0.store else { return Ok(old) };
        let revision = store.get(REVISION).await?.unwrap_or(0);
        if revision == old.revision {
            return Ok(old);
        }
        let view = Arc::new(View::read(store, revision, &self.0, &old).await?);
        *self.0.view.write() = Arc::clone(&view);
        // Or a project could fill the disk with the code of plugins that it has removed.
        let kept: HashSet<_> = view.installed.keys().map(|at| &at.digest).collect();
        for at in old.installed.keys().filter(|at| at.project.is_some()) {
            if !kept.contains(&at.digest) {
                self.0.compiler.forget(&at.digest).await;
            }
        }
        Ok(view)
    }

    /// Begins a change. Hosts take turns, so each decides on what is really there.
    async fn begin(&self) -> Result<Change<'_>, Error> {
        for _ in 0..LEASE_ATTEMPTS {
            match self.store()?.lease(LEASE).await {
                Err(cresset_store::Error::Held { .. }) => tokio::time::sleep(LEASE_RETRY).await,
                lease => {
                    let (lease, view) = (lease?, self.refresh().await?);
                    return Ok(Change { registry: self, lease, view, batch: Batch::new() });
                }
            }
        }
        Err(Error::Conflict("another change to the plugins is under way; try again".into()))
    }
}

struct Change<'a> {
    registry: &'a Registry,
    lease: Lease,
    view: Arc<View>,
    batch: Batch,
}

impl Change<'_> {
    /// When it returns, the change is on disk and in force on this host.
    async fn commit(mut self) -> Result<(), Error> {
        self.batch.put(REVISION, &(self.view.revision + 1));
        self.lease.submit(self.batch).durable().await?;
        self.registry.store()?.notify(TOPIC, "");
        self.registry.refresh().await.map(drop)
    }
}

fn load_builtin(
    builtin: &Builtin,
    compiler: &Compiler,
    is_hasty: bool,
    policy: &Policy,
) -> Result<Loaded, Error> {
    let manifest = file::parse_manifest(&builtin.manifest)?;
    let compiler = Compiler { worker: None, is_hasty, ..compiler.clone() };
    let code = Code::Builtin(Arc::clone(&builtin.unpack));
    let plugin = Plugin::new(Address::new(&builtin.digest, None), manifest, code, compiler);
    Ok(Loaded::new(plugin, policy))
}

async fn follow(registry: Weak<Inner>, mut changes: Receiver<String>) {
    while !matches!(tokio::time::timeout(POLL, changes.recv()).await, Ok(Err(RecvError::Closed))) {
        let Some(registry) = registry.upgrade() else { return };
        match Registry(registry).refresh().await {
            Ok(_) => {}
            Err(Error::Store(cresset_store::Error::Closed)) => return,
            Err(error) => tracing::warn!("could not look for changes to the plugins: {error}"),
        }
    }
}
