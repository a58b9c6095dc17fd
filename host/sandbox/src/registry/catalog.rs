//! The types that one project can name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::plugin::{Loaded, ResourceType};
use crate::manifest::names;

/// A snapshot of the current version of each type.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    types: BTreeMap<String, Arc<ResourceType>>,
}

impl Catalog {
    /// The newest version of a type, by its name or an alias. A revoked one is
    /// given only if there is no other, so that templates that use it can still be read.
    pub fn get(&self, type_name: &str) -> Option<Arc<ResourceType>> {
        self.types.get(type_name).cloned()
    }

    /// The types' names in order, without aliases.
    pub fn names(&self) -> Vec<String> {
        let own = self.types.iter().filter(|(name, of)| **name == of.manifest.name);
        own.map(|(name, _)| name.clone()).collect()
    }

    /// The types' manifests, in the order of their names.
    pub fn manifests(&self) -> Vec<Arc<cresset_contract::TypeManifest>> {
        self.names().iter().filter_map(|name| Some(self.get(name)?.manifest.clone())).collect()
    }

    /// Later plugins take names from earlier ones.
    pub(super) fn of<'a>(plugins: impl Iterator<Item = &'a Loaded>) -> Arc<Self> {
        let types = plugins.flat_map(|loaded| &loaded.types);
        let named = types.flat_map(|of| names(&of.manifest).map(|n| (n.clone(), Arc::clone(of))));
        let mut catalog = Self::default();
        catalog.types.extend(named);
        Arc::new(catalog)
    }
}
