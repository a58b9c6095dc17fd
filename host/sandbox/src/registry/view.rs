//! The registry's records at one revision, indexed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cresset_pack::sign::PublicKey;
use cresset_store::Store;

use super::Inner;
use super::catalog::Catalog;
use super::plugin::{Code, Loaded, Plugin};
use super::records::{self, Address, INSTALLED, Installed, REVOKED, TRUSTED, TrustedKey};
use crate::Error;

#[derive(Default)]
pub struct View {
    pub revision: u64,
    pub installed: HashMap<Address, Entry>,
    pub trusted: Vec<TrustedKey>,
    revoked: HashSet<Address>,
    shared: Arc<Catalog>,
    private: HashMap<String, Arc<Catalog>>,
}

/// An installed plugin.
pub struct Entry {
    pub loaded: Loaded,
    pub signer: Option<PublicKey>,
    revision: u64,
}

impl View {
    pub fn of_builtins(builtins: &[Loaded]) -> Self {
        Self { shared: Catalog::of(builtins.iter()), ..Self::default() }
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
            revoked: records::all(store, REVOKED).await?.into_iter().collect(),
            ..Self::default()
        };
        for record in records::all(store, INSTALLED).await? {
            let Installed { address, manifest, signer, revision } = record;
            let carried = old.installed.get(&address).map(|entry| entry.loaded.clone());
            let loaded = carried.unwrap_or_else(|| {
                let (code, compiler) = (Code::Stored(store.clone()), registry.compiler.clone());
                Loaded::new(
                    Plugin::new(address.clone(), manifest, code, compiler),
                    &registry.policy,
                )
            });
            view.installed.insert(address, Entry { loaded, signer, revision });
        }
        let builtins = registry.by_digest.read();
        for loaded in builtins.values().chain(view.installed.values().map(|entry| &entry.loaded)) {
            loaded.plugin.set_revoked(view.is_revoked(&loaded.plugin.address));
        }
        view.index(&registry.builtins);
        Ok(view)
    }

    /// A project's own plugin keeps a name that is later installed for all, or
    /// its resources would pass to another publisher. Built-in ones keep theirs.
    fn index(&mut self, builtins: &[Loaded]) {
        let catalog = |project: Option<&str>| {
            let mut entries = self.scope(None);
            entries.extend(project.into_iter().flat_map(|id| self.scope(Some(id))));
            Catalog::of(entries.iter().map(|entry| &entry.loaded).chain(builtins))
        };
        let projects: HashSet<_> = self.installed.keys().flat_map(|at| &at.project).collect();
        let private = projects.into_iter().map(|id| (id.clone(), catalog(Some(id)))).collect();
        (self.shared, self.private) = (catalog(None), private);
    }

    pub fn catalog(&self, project_id: &str) -> Arc<Catalog> {
        Arc::clone(self.private.get(project_id).unwrap_or(&self.shared))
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
        self.revoked.iter().filter(|at| at.project.as_deref() == Some(project)).count()
    }

    /// A revocation for all also reaches each project's copy of the same code.
    pub fn is_revoked(&self, address: &Address) -> bool {
        self.revoked.contains(address)
            || self.revoked.contains(&Address::new(&address.digest, None))
    }
}
