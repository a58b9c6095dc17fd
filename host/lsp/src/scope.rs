//! What the names in one file can lead to: the installed types, other files, and environments.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cresset_contract::TypeManifest;
use cresset_template::{Address, DEFAULT_ALIASES, Node, Version, names_template};

use crate::document::{Document, Purpose};
use crate::workspace::{Workspace, name_of};

/// The resource types that are installed.
pub type Types = Vec<Arc<TypeManifest>>;

/// Mappings may form a loop.
const MOST_MAPPINGS: usize = 8;

/// What makes a resource.
#[derive(Clone)]
pub enum Provider<'a> {
    Plugin(&'a TypeManifest),
    Template(Arc<Document>),
}

pub struct Scope<'a> {
    pub workspace: &'a Workspace,
    pub types: &'a Types,
    pub document: &'a Arc<Document>,
    pub version: Version,
    environments: OnceCell<Vec<Arc<Document>>>,
    templates: OnceCell<Vec<(Arc<Document>, bool)>>,
    files: RefCell<HashMap<PathBuf, Option<Arc<Document>>>>,
}

/// The file that another means by a name, unless it is remote.
pub fn sibling(file: &Path, name: &str) -> Option<PathBuf> {
    match (Address::File { path: file.to_owned(), shown: file.to_owned() }).sibling(name) {
        Ok(Address::File { path, .. }) => Some(path),
        _ => None,
    }
}

impl<'a> Scope<'a> {
    pub fn new(workspace: &'a Workspace, types: &'a Types, document: &'a Arc<Document>) -> Self {
        let (environments, templates, files) = Default::default();
        Self {
            workspace,
            types,
            document,
            version: document.version(),
            environments,
            templates,
            files,
        }
    }

    /// The same, and then one for each of its environments alone, since those may be alternatives.
    pub fn variants(self) -> Vec<Self> {
        let alone = |environment: &Arc<Document>| Self {
            environments: vec![environment.clone()].into(),
            ..Self::new(self.workspace, self.types, self.document)
        };
        let all = self.environments();
        let others = Vec::from_iter(all.iter().filter(|_| all.len() > 1).map(alone));
        [self].into_iter().chain(others).collect()
    }

    pub fn environments(&self) -> &[Arc<Document>] {
        self.environments.get_or_init(|| self.workspace.environments_of(&self.document.path))
    }

    /// For an environment, the templates that it applies to, with or without the nested ones.
    pub fn templates(&self, with_nested: bool) -> impl Iterator<Item = &Arc<Document>> {
        let all = self.templates.get_or_init(|| {
            let own = &self.document.path;
            let near = self.workspace.search(own, Version::is_mentioned_in);
            let is_under = |it: &&Arc<Document>| {
                it.purpose() == Purpose::Template
                    && self.workspace.environments_of(&it.path).iter().any(|it| it.path == *own)
            };
            let is_nested = |template: &Document| {
                let names_it =
                    |other: &Arc<Document>| names_file(other, other.root(), &template.path);
                let mut others = near
                    .iter()
                    .chain([self.document])
                    .filter(|it| it.text.contains(name_of(&template.path)));
                others.any(names_it)
            };
            near.iter().filter(is_under).map(|it| (it.clone(), is_nested(it))).collect()
        });
        all.iter().filter(move |(_, is_nested)| with_nested || !is_nested).map(|(it, _)| it)
    }

    fn file(&self, path: PathBuf) -> Option<Arc<Document>> {
        self.files
            .borrow_mut()
            .entry(path)
            .or_insert_with_key(|path| self.workspace.document(path))
            .clone()
    }

    /// What a type's name comes to, for the resource of this name.
    pub fn provider(&self, type_name: &str, resource: Option<&str>) -> Option<Provider<'a>> {
        let (mut name, mut written_in) = (type_name.to_owned(), &self.document.path);
        for _ in 0..MOST_MAPPINGS {
            if names_template(&name) {
                return self.file(sibling(written_in, &name)?).map(Provider::Template);
            }
            let mapped = self.environments().iter().rev().find_map(|environment| {
                let target =
                    mapping(environment.root().get("resource_registry")?, &name, resource)?;
                // A template that stands for a type has the real one inside.
                let is_itself =
                    sibling(&environment.path, &target).as_ref() == Some(&self.document.path);
                (!is_itself).then_some((target, &environment.path))
            });
            let Some((target, file)) = mapped else { break };
            (name, written_in) = (target, file);
        }
        let name = DEFAULT_ALIASES
            .iter()
            .find_map(|(key, target)| rename(key, target, &name))
            .unwrap_or(name);
        self.types
            .iter()
            .find(|it| it.name == name || it.aliases.contains(&name))
            .map(|it| Provider::Plugin(it))
    }

    /// The same for a resource's definition, or a group's definition of its members.
    pub fn provider_of(&self, definition: &Node, resource: Option<&str>) -> Option<Provider<'a>> {
        let written = definition.get(self.version.words().type_name).or(definition.get("type"));
        self.provider(written?.text()?, resource)
    }
}

fn mapping(registry: &Node, name: &str, resource: Option<&str>) -> Option<String> {
    let own = || registry.get("resources")?.get(resource?)?.get(name)?.text().map(str::to_owned);
    own().or_else(|| {
        registry.entries().iter().find_map(|it| rename(&it.key, it.value.text()?, name))
    })
}

/// What an entry of a registry makes of a name. Both of its sides may end in `*`.
fn rename(key: &str, target: &str, name: &str) -> Option<String> {
    match key.strip_suffix('*') {
        Some(prefix) => {
            Some(target.replace('*', name.strip_prefix(prefix)?)).filter(|it| it != name)
        }
        None => (key == name).then(|| target.to_owned()),
    }
}

fn names_file(document: &Document, node: &Node, file: &Path) -> bool {
    let named =
        node.text().filter(|text| names_template(text)).and_then(|it| sibling(&document.path, it));
    named.as_deref() == Some(file) || node.children().any(|child| names_file(document, child, file))
}
