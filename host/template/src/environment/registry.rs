//! The `resource_registry`: from the type that a template names to what implements it.

use std::fmt;
use std::sync::Arc;

use cresset_contract::{Object, TypeManifest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Pointed, glob};
use crate::diagnostic::quote;
use crate::value::{child_pointer, show};
use crate::{Diagnostic, names_template};

/// The type that takes any properties and makes nothing.
pub const PLACEHOLDER_TYPE: &str = "OS::Heat::None";

/// Names that Heat still accepts, and treats as [`PLACEHOLDER_TYPE`].
pub const RETIRED_TYPES: [&str; 32] = [
    "OS::Aodh::CombinationAlarm",
    "OS::Designate::Domain",
    "OS::Designate::Record",
    "OS::Glance::Image",
    "OS::Heat::HARestarter",
    "OS::Magnum::Bay",
    "OS::Monasca::AlarmDefinition",
    "OS::Monasca::Notification",
    "OS::Neutron::HealthMonitor",
    "OS::Neutron::LBaaS::HealthMonitor",
    "OS::Neutron::LBaaS::L7Policy",
    "OS::Neutron::LBaaS::L7Rule",
    "OS::Neutron::LBaaS::Listener",
    "OS::Neutron::LBaaS::LoadBalancer",
    "OS::Neutron::LBaaS::Pool",
    "OS::Neutron::LBaaS::PoolMember",
    "OS::Neutron::LoadBalancer",
    "OS::Neutron::Pool",
    "OS::Neutron::PoolMember",
    "OS::Sahara::Cluster",
    "OS::Sahara::ClusterTemplate",
    "OS::Sahara::DataSource",
    "OS::Sahara::ImageRegistry",
    "OS::Sahara::Job",
    "OS::Sahara::JobBinary",
    "OS::Sahara::NodeGroupTemplate",
    "OS::Senlin::Cluster",
    "OS::Senlin::Node",
    "OS::Senlin::Policy",
    "OS::Senlin::Profile",
    "OS::Senlin::Receiver",
    "OS::Vitrage::Template",
];

/// The mappings of Heat's default environment.
pub const DEFAULT_ALIASES: [(&str, &str); 7] = [
    ("OS::Ceilometer::Alarm", "OS::Aodh::Alarm"),
    ("OS::Ceilometer::CombinationAlarm", "OS::Aodh::CombinationAlarm"),
    (
        "OS::Ceilometer::GnocchiAggregationByMetricsAlarm",
        "OS::Aodh::GnocchiAggregationByMetricsAlarm",
    ),
    (
        "OS::Ceilometer::GnocchiAggregationByResourcesAlarm",
        "OS::Aodh::GnocchiAggregationByResourcesAlarm",
    ),
    ("OS::Ceilometer::GnocchiResourcesAlarm", "OS::Aodh::GnocchiResourcesAlarm"),
    ("OS::Metering::Alarm", "OS::Aodh::Alarm"),
    ("OS::Quantum*", "OS::Neutron*"),
];

const UNKNOWN_TYPE: &str = "unknown resource type";

/// Mappings may form a loop, or branch at every step.
const MAX_MAPPINGS_FOLLOWED: usize = 64;

/// The resource types that are installed.
pub trait Catalog {
    /// A type, by its name or an alias.
    fn lookup(&self, type_name: &str) -> Option<Arc<TypeManifest>>;
    /// The names of all types.
    fn names(&self) -> Vec<String>;
}

impl Catalog for Vec<Arc<TypeManifest>> {
    fn lookup(&self, type_name: &str) -> Option<Arc<TypeManifest>> {
        let named = |each: &&Arc<TypeManifest>| {
            each.name == type_name || each.aliases.iter().any(|alias| alias == type_name)
        };
        self.iter().find(named).cloned()
    }

    fn names(&self) -> Vec<String> {
        self.iter().map(|each| each.name.clone()).collect()
    }
}

impl Diagnostic {
    /// Whether it is about a type that the catalog lacks, and a larger one might have.
    pub fn is_unknown_type(&self) -> bool {
        self.message.contains(UNKNOWN_TYPE)
    }
}

/// What makes a resource.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Implementation {
    /// A type in the catalog, by its own name.
    Plugin(String),
    /// A nested template, by its name among the files.
    Template(String),
}

/// A point at which work on a resource waits to be let go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Hook {
    PreCreate,
    PreUpdate,
    PreDelete,
    PostCreate,
    PostUpdate,
    PostDelete,
}

const HOOKS: [&str; 6] =
    ["pre-create", "pre-update", "pre-delete", "post-create", "post-update", "post-delete"];

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A kind of change that an update may not make to a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Restricted {
    Update,
    Replace,
}

/// The outcome of following the registry.
#[derive(Debug, Clone)]
pub(crate) enum Resolution {
    Plugin {
        manifest: Arc<TypeManifest>,
        retired: bool,
    },
    /// `key` is the entry that chose the file, which the child stack must not inherit.
    Template {
        file: String,
        key: Option<String>,
    },
}

/// A registry, indexed for look-ups.
pub(crate) struct Registry<'a> {
    entries: &'a Object,
    resources: Option<&'a Object>,
    /// The entries that end in `*`, by prefix.
    wildcards: Vec<(&'a str, &'a str)>,
    /// The per-resource entries whose names are patterns.
    patterns: Vec<(&'a str, &'a Value)>,
}

impl<'a> Registry<'a> {
    pub fn new(entries: &'a Object) -> Self {
        let resources = entries.get("resources").and_then(Value::as_object);
        let mappings =
            entries.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)));
        let wildcards =
            mappings.filter(|(key, value)| key.ends_with('*') && !names_template(value)).collect();
        let named = resources.into_iter().flatten().map(|(name, entry)| (name.as_str(), entry));
        Self {
            entries,
            resources,
            wildcards,
            patterns: named.filter(|(name, _)| glob::is_pattern(name)).collect(),
        }
    }

    /// The entry under a resource's exact name.
    pub fn own_entry(&self, resource: &str) -> Option<&'a Value> {
        self.resources?.get(resource)
    }

    /// The per-resource entries that apply to a resource, its own last.
    fn entries_for(&self, resource: &str) -> impl Iterator<Item = &'a Value> {
        let matching =
            self.patterns.iter().filter(move |(pattern, _)| glob::matches(pattern, resource));
        matching.map(|(_, entry)| *entry).chain(self.own_entry(resource))
    }

    /// A resource's `hooks` or `restricted_actions`.
    pub fn settings<T: DeserializeOwned + PartialEq>(&self, resource: &str, key: &str) -> Vec<T> {
        let mut found = Vec::new();
        for name in
            self.entries_for(resource).filter_map(|entry| entry.get(key)).flat_map(one_or_many)
        {
            found.extend(T::deserialize(name).ok().filter(|setting| !found.contains(setting)));
        }
        found
    }

    /// The registry of a resource's child stack.
    pub fn for_child(&self, resource: &str, without: Option<&str>) -> Object {
        let inherited = self
            .entries
            .iter()
            .filter(|(key, _)| *key != "resources" && Some(key.as_str()) != without);
        let mut child: Object =
            inherited.map(|(key, value)| (key.clone(), value.clone())).collect();
        let inner = self.entries_for(resource).filter_map(Value::as_object).flatten();
        let inner: Object =
            inner.filter(|(_, e)| e.is_object()).map(|(k, e)| (k.clone(), e.clone())).collect();
        if !inner.is_empty() {
            child.insert("resources".to_owned(), inner.into());
        }
        child
    }

    pub fn resolve(
        &self,
        type_name: &str,
        resource: &str,
        catalog: &dyn Catalog,
    ) -> Result<Resolution, Diagnostic> {
        let mut followed = Vec::new();
        self.follow(type_name, resource, catalog, &mut followed).ok_or_else(|| {
            if followed.len() > MAX_MAPPINGS_FOLLOWED {
                return Diagnostic::error(format!(
                    "the resource_registry maps {} in a loop",
                    quote(type_name)
                ));
            }
            let last = followed.last().map_or(type_name, String::as_str);
            let mapped = if last == type_name {
                String::new()
            } else {
                format!(", to which {} is mapped", quote(type_name))
            };
            let error = Diagnostic::error(format!("{UNKNOWN_TYPE} {}{mapped}", quote(last)));
            if last.ends_with(".yml") || last.ends_with(".json") {
                return error
                    .with_help("the name of a nested template must end in .yaml or .template");
            }
            error.suggesting(last, catalog.names().iter().chain(self.entries.keys()))
        })
    }

    /// The template that a type stands for wherever a resource has no mapping of its own.
    pub fn general_template(&self, type_name: &str) -> Option<&'a str> {
        self.entries.get(type_name)?.as_str().filter(|target| names_template(target))
    }

    /// A mapping that leads nowhere gives way to the next, and at last to the catalog.
    fn follow(
        &self,
        name: &str,
        resource: &str,
        catalog: &dyn Catalog,
        followed: &mut Vec<String>,
    ) -> Option<Resolution> {
        followed.push(name.to_owned());
        let own = self.own_entry(resource).and_then(|entry| entry.get(name)?.as_str());
        if names_template(name) {
            return Some(Resolution::Template { file: name.to_owned(), key: None });
        }
        for target in own.map(str::to_owned).into_iter().chain(self.targets(name)) {
            if followed.len() > MAX_MAPPINGS_FOLLOWED {
                return None;
            }
            if names_template(&target) {
                let key = (own != Some(&target)).then(|| name.to_owned());
                return Some(Resolution::Template { file: target, key });
            }
            if let Some(found) = self.follow(&target, resource, catalog, followed) {
                return Some(found);
            }
        }
        if followed.len() > MAX_MAPPINGS_FOLLOWED {
            return None;
        }
        if let Some(manifest) = catalog.lookup(name) {
            return Some(Resolution::Plugin { manifest, retired: false });
        }
        if RETIRED_TYPES.contains(&name) {
            return Some(Resolution::Plugin {
                manifest: catalog.lookup(PLACEHOLDER_TYPE)?,
                retired: true,
            });
        }
        let alias = DEFAULT_ALIASES.iter().find_map(|(key, value)| map_name(key, value, name))?;
        self.follow(&alias, resource, catalog, followed)
    }

    /// What the general entries map a name to. Heat tries them in the order of their
    /// keys, so a wildcard usually comes before the exact name.
    fn targets(&self, name: &str) -> Vec<String> {
        let exact = self.entries.get(name).and_then(Value::as_str).map(|value| (name, value));
        let entries = self.wildcards.iter().copied().chain(exact);
        let mut found: Vec<_> =
            entries.filter_map(|(key, value)| Some((key, map_name(key, value, name)?))).collect();
        found.sort();
        found.into_iter().map(|(_, target)| target).collect()
    }
}

fn map_name(key: &str, value: &str, name: &str) -> Option<String> {
    let Some(prefix) = key.strip_suffix('*') else {
        return (key == name).then(|| value.to_owned());
    };
    let rest = name.strip_prefix(prefix).filter(|_| name != value)?;
    Some(value.strip_suffix('*').map_or_else(|| value.to_owned(), |stem| format!("{stem}{rest}")))
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Checks the form of a registry's entries, at every depth.
pub(super) fn check(entries: &Object, pointer: &str, errors: &mut Vec<Pointed>) {
    for (key, value) in entries.iter().filter(|(_, value)| !value.is_null()) {
        let pointer = child_pointer(pointer, key);
        let choice = |noun: &str, choices: &[&str]| {
            let known = |name: &&Value| name.as_str().is_some_and(|name| choices.contains(&name));
            let wrong = one_or_many(value).iter().find(|name| !known(name))?;
            let error = Diagnostic::error(format!("unknown {noun} {}", show(wrong, false)));
            Some(error.offering(wrong.as_str().unwrap_or_default(), choices))
        };
        let error = match (key.as_str(), value) {
            ("hooks", _) => choice("hook", &HOOKS),
            ("restricted_actions", _) => choice("restricted action", &["update", "replace"]),
            (_, Value::Object(inner)) => {
                check(inner, &pointer, errors);
                None
            }
            (_, Value::String(_)) => None,
            _ => Some(Diagnostic::error(format!(
                "{} must be mapped to a type or a template file",
                quote(key)
            ))),
        };
        errors.extend(error.filter(|_| errors.len() < 100).map(|error| (pointer, error)));
    }
}
