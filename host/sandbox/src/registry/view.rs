//! The registry's records at one revision, indexed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cresset_pack::file;
use cresset_pack::sign::PublicKey;
use cresset_store::Store;
use parking_lot::Mutex;

use super::Inner;
use super::catalog::{Catalog, Versions};
use super::plugin::{Code, Loaded, Plugin};
use super::records::{
    self, Address, BARRED, INSTALLED, Installed, PINNED, Pin, REVOKED, Revocation, TRUSTED,
    TrustedKey,
};
use crate::Error;

/// Bounds the catalogs that are kept for stacks on other versions than the current ones.
const MOST_KEPT: usize = 256;

#[derive(Default)]
pub struct View {
    pub revision: u64,
    pub installed: HashMap<Address, Entry>,
    pub trusted: Vec<TrustedKey>,
    pub pins: Vec<Pin>,
    pub barred: HashSet<String>,
    /// Each with the digest of its code, if that is known.
    revoked: HashMap<Address, Vec<String>>,
    builtins: Vec<Loaded>,
    kept: Mutex<HashMap<(String, Versions), Arc<Catalog>>>,
    shared: Arc<Catalog>,
    private: HashMap<String, Arc<Catalog>>,
}

/// An installed plugin.
pub struct Entry {
    pub loaded: Loaded,
    /// The key that signed it, and then those that this has succeeded.
    pub keys: Vec<PublicKey>,
    revision: u64,
}

impl View {
    pub fn of_builtins(builtins: &[Loaded]) -> Self {
        Self {
            shared: Catalog::of(builtins.iter()),
            builtins: builtins.to_vec(),
            ..Self::default()
        }
    }

    /// Reads the store, and tells each plugin in memory whether it is revoked.
    /// A plugin that the old view has is carried over, with its machine code.
    pub(super) async fn read(
        store: &Store,
        revision: u64,
        registry: &Inner,
        old: &View,
    ) -> Result<Self, Error> {
        let mut view = Self {
            revision,
            trusted: records::all(store, TRUSTED).await?,
            pins: records::all(store, PINNED).await?,
            barred: records::all(store, BARRED).await?.into_iter().collect(),
            builtins: registry.builtins.clone(),
            ..Self::default()
        };
        for Revocation { address, code } in records::all(store, REVOKED).await? {
            // Release 0.1.0 did not note it.
            let code = match old.revoked.get(&address) {
                _ if !code.is_empty() => code,
                Some(known) => known.clone(),
                None => (records::component(store, &address.digest).await.ok())
                    .and_then(|bytes| file::code_digests(&bytes).ok())
                    .unwrap_or_default(),
            };
            view.revoked.insert(address, code);
        }
        for record in records::all(store, INSTALLED).await? {
            let Installed { address, manifest, signer, former_keys, revision } = record;
            let carried = old.installed.get(&address).map(|entry| entry.loaded.clone());
            let loaded = carried.unwrap_or_else(|| {
                let (code, compiler) = (Code::Stored(store.clone()), registry.compiler.clone());
                Loaded::new(
                    Plugin::new(address.clone(), manifest, code, compiler),
                    &registry.policy,
                )
            });
            let keys = signer.into_iter().chain(former_keys).collect();
            view.installed.insert(address, Entry { loaded, keys, revision });
        }
        let builtins = registry.by_digest.read();
        for loaded in builtins.values().chain(view.installed.values().map(|entry| &entry.loaded)) {
            loaded.plugin.set_revoked(view.is_revoked(&loaded.plugin.address));
        }
        view.index();
        Ok(view)
    }

    fn index(&mut self) {
        let owners = self.installed.keys().flat_map(|at| &at.project);
        let projects: HashSet<_> =
            owners.chain(self.pins.iter().flat_map(|it| &it.project)).collect();
        let catalog = |project| self.catalog_of(project, &Versions::new());
        let private = projects.into_iter().map(|id| (id.clone(), catalog(Some(id)))).collect();
        (self.shared, self.private) = (catalog(None), private);
    }

    /// One version of each plugin: the one that is kept, or else the pinned one, or else the newest.
    ///
    /// A project's own plugin keeps a name that is later installed for all, or
    /// its resources would pass to another publisher. Built-in ones keep theirs.
    fn catalog_of(&self, project: Option<&str>, kept: &Versions) -> Arc<Catalog> {
        let mut chosen = Vec::new();
        for scope in [Some(None), project.map(Some)].into_iter().flatten() {
            let mut entries = self.scope(scope);
            entries.sort_by_key(|entry| {
                let plugin = &entry.loaded.plugin;
                (kept.contains(&plugin.address.digest), self.is_pinned(plugin, project))
            });
            let mut names = HashSet::new();
            let best = entries.into_iter().rev().filter(|it| names.insert(&it.loaded.plugin.name));
            chosen.extend(Vec::from_iter(best).into_iter().rev().map(|entry| &entry.loaded));
        }
        Catalog::of(chosen.into_iter().chain(&self.builtins))
    }

    /// Whether a plugin is the version that a project, or else the operator, has pinned. A pin
    /// does not hold while that is revoked.
    pub fn is_pinned(&self, plugin: &Plugin, project: Option<&str>) -> bool {
        let pin = |project: Option<&str>| {
            self.pins
                .iter()
                .find(|pin| pin.name == plugin.name && pin.project.as_deref() == project)
        };
        let for_all = || pin(None).filter(|_| plugin.address.project.is_none());
        let pin = pin(project).filter(|_| project.is_some()).or_else(for_all);
        pin.is_some_and(|pin| pin.version == plugin.version) && !self.is_revoked(&plugin.address)
    }

    /// The versions that an update takes a stack to. None goes back, whatever is pinned: an older
    /// version cannot read what a newer one has stored.
    pub fn not_before(&self, project_id: &str, had: &Versions) -> Versions {
        let entries = [self.scope(None), self.scope(Some(project_id))].concat();
        let plugins = || entries.iter().map(|entry| &entry.loaded.plugin);
        let catalog = self.catalog(project_id);
        let newer = |digest: &String| {
            let wanted = plugins().find(|it| it.address.digest == *digest)?;
            let is_kept = |it: &&Arc<Plugin>| {
                had.contains(&it.address.digest) && !self.is_revoked(&it.address)
            };
            let is_same = |it: &&Arc<Plugin>| {
                it.name == wanted.name && it.address.project == wanted.address.project
            };
            let kept =
                plugins().filter(is_kept).filter(is_same).find(|it| it.version > wanted.version)?;
            Some(kept.address.digest.clone())
        };
        catalog
            .versions()
            .iter()
            .map(|digest| newer(digest).unwrap_or_else(|| digest.clone()))
            .collect()
    }

    pub fn catalog(&self, project_id: &str) -> Arc<Catalog> {
        Arc::clone(self.private.get(project_id).unwrap_or(&self.shared))
    }

    pub fn catalog_keeping(&self, project_id: &str, versions: Versions) -> Arc<Catalog> {
        let mut kept = self.kept.lock();
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        let entry = kept.entry((project_id.to_owned(), versions));
        entry
            .or_insert_with_key(|(_, versions)| self.catalog_of(Some(project_id), versions))
            .clone()
    }

    /// What is installed for one project, or for all: the revoked, then from old to new.
    pub fn scope(&self, project: Option<&str>) -> Vec<&Entry> {
        let inside = self.installed.iter().filter(|(at, _)| at.project.as_deref() == project);
        let mut entries: Vec<_> = inside.map(|(_, entry)| entry).collect();
        entries.sort_by_key(|entry| {
            let plugin = &entry.loaded.plugin;
            (!self.is_revoked(&plugin.address), &plugin.version, entry.revision)
        });
        entries
    }

    pub fn revocations_by(&self, project: &str) -> usize {
        self.revoked.keys().filter(|at| at.project.as_deref() == Some(project)).count()
    }

    /// A revocation for all also reaches each project's copy of the same code.
    pub fn is_revoked(&self, address: &Address) -> bool {
        self.revoked.contains_key(address)
            || self.revoked.contains_key(&Address::new(&address.digest, None))
    }

    /// Whether some plugin with this code is revoked, for all or by a project.
    pub fn is_code_revoked(&self, code: &[String], project: Option<&str>) -> bool {
        let reaches = |at: &Address| at.project.is_none() || at.project.as_deref() == project;
        self.revoked.iter().any(|(at, its)| reaches(at) && its.iter().any(|it| code.contains(it)))
    }
}
