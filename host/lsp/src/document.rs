//! One file, as the editor or the disk has it, with its tree.

use std::path::PathBuf;
use std::sync::OnceLock;

use cresset_template::{Entry, Environment, Limits, Node, Span, Version, Words};
use lsp_types::Range;

use crate::repair::{self, Repaired};

/// The things that a template declares by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Parameter,
    Resource,
    Output,
    Condition,
}

impl Section {
    pub const ALL: [Self; 4] = [Self::Parameter, Self::Condition, Self::Resource, Self::Output];

    pub fn key(self, words: &Words) -> &'static str {
        match self {
            Self::Parameter => words.parameters,
            Self::Resource => words.resources,
            Self::Output => words.outputs,
            Self::Condition => words.conditions,
        }
    }

    pub fn noun(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Template,
    Environment,
    /// Some other YAML or JSON, of which nothing is said.
    Other,
}

pub struct Document {
    pub path: PathBuf,
    pub text: String,
    /// The line of the last edit.
    edited: Option<usize>,
    limits: Limits,
    tree: OnceLock<Repaired>,
}

impl Document {
    pub fn new(path: PathBuf, text: &str, edited: Option<usize>, limits: &Limits) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).to_owned();
        Self { path, text, edited, limits: limits.clone(), tree: OnceLock::new() }
    }

    pub fn tree(&self) -> &Repaired {
        self.tree.get_or_init(|| repair::read(&self.text, self.edited, &self.limits))
    }

    pub fn root(&self) -> &Node {
        &self.tree().root
    }

    pub fn range(&self, span: Span) -> Range {
        self.tree().lines.range(span.range())
    }

    pub fn purpose(&self) -> Purpose {
        let keys = || self.root().entries().iter().map(|entry| &*entry.key);
        let is_of_environment = |key: &str| Environment::SECTIONS.contains(&key);
        let is_version =
            |key: &str| Version::ALL.iter().any(|it| strsim::osa_distance(it.key(), key) <= 2);
        let has_heats_types =
            || self.root().get("resources").is_some() && self.text.contains("OS::");
        if keys().any(is_version) || has_heats_types() {
            Purpose::Template
        } else if keys().any(is_of_environment)
            && (keys().all(is_of_environment) || self.is_named_environment())
        {
            Purpose::Environment
        } else {
            Purpose::Other
        }
    }

    fn is_named_environment(&self) -> bool {
        self.path.file_name().is_some_and(|name| is_environments_name(&name.to_string_lossy()))
    }

    /// While none is declared, the newest.
    pub fn version(&self) -> Version {
        Version::of(self.root()).unwrap_or(Version::Wallaby)
    }

    pub fn declarations(&self, section: Section) -> &[Entry] {
        self.root().get(section.key(self.version().words())).map(Node::entries).unwrap_or_default()
    }

    pub fn declaration(&self, section: Section, name: &str) -> Option<&Entry> {
        self.declarations(section).iter().find(|entry| &*entry.key == name)
    }

    /// The text under a key of a declaration, such as its type.
    pub fn field<'a>(&self, entry: &'a Entry, key: fn(&Words) -> &'static str) -> Option<&'a str> {
        entry.value.get(key(self.version().words()))?.text()
    }
}

/// Such as `env.yaml`, `environment.yml` or `web.env.yaml`.
pub fn is_environments_name(name: &str) -> bool {
    let stem = name.strip_suffix(".yaml").or(name.strip_suffix(".yml")).unwrap_or_default();
    stem.split(['.', '-', '_']).any(|word| word == "env" || word == "environment")
}
