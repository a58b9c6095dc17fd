//! The types that one project can name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cresset_contract::{KindConstraint, Method, ObjectKind};

use super::plugin::{Loaded, ResourceType};
use crate::manifest::names;

/// The digests of the installed plugins that a stack works with. Built-in ones follow the host.
pub type Versions = BTreeSet<String>;

/// A snapshot of one version of each type.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    types: BTreeMap<String, Arc<ResourceType>>,
    versions: Versions,
    /// Each with the type that provides it, and the name of its kind. None for one that is unchecked.
    constraints: BTreeMap<String, Option<(Arc<ResourceType>, String)>>,
}

impl Catalog {
    /// A type, by its name or an alias. It may be revoked, so that templates that use it can
    /// still be read.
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

    /// The installed plugins that it is made of.
    pub fn versions(&self) -> &Versions {
        &self.versions
    }

    /// Whether templates may name a custom constraint.
    pub fn has_constraint(&self, name: &str) -> bool {
        self.constraints.contains_key(name)
    }

    /// The names of the custom constraints that plugins provide.
    pub fn constraints(&self) -> Vec<&str> {
        self.constraints.keys().map(String::as_str).collect()
    }

    /// What checks a custom constraint, unless nothing does, or the policy forbids the look-up.
    pub fn constraint(
        &self,
        name: &str,
        project_id: &str,
    ) -> Option<(&ObjectKind, &KindConstraint)> {
        let (provider, kind) = self.constraints.get(name)?.as_ref()?;
        let kind = provider.manifest.capabilities.objects.get(kind)?;
        let requests = [kind.list_request(&[]), kind.object_request(Method::Get, "id")];
        let is_open = requests.iter().all(|it| provider.rights.is_tolerated(it, project_id));
        Some((kind, kind.constraint.as_ref().filter(|_| is_open && !provider.is_revoked())?))
    }

    /// Later plugins take names from earlier ones.
    pub(super) fn of<'a>(plugins: impl Iterator<Item = &'a Loaded>) -> Arc<Self> {
        let mut catalog = Self::default();
        for of in plugins.flat_map(|loaded| &loaded.types) {
            catalog.types.extend(names(&of.manifest).map(|name| (name.clone(), Arc::clone(of))));
            catalog.versions.extend((!of.is_builtin()).then(|| of.digest.clone()));
            let asked = &of.manifest.capabilities;
            for name in &asked.unchecked_constraints {
                catalog.constraints.entry(name.clone()).or_default();
            }
            for (kind, constraint) in asked.objects.iter().map(|(name, it)| (name, &it.constraint))
            {
                let provided = Some((Arc::clone(of), kind.clone()));
                catalog
                    .constraints
                    .extend(constraint.as_ref().map(|it| (it.name.clone(), provided)));
            }
        }
        Arc::new(catalog)
    }
}
