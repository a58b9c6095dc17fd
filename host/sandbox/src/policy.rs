//! The operator's policy file: grants, limits and settings for plugins.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cresset_contract::{Manifest, Object};
use serde::Deserialize;

use crate::error::excerpt;
use crate::registry::plugin::Plugin;
use crate::rights::Route;
use crate::{Error, Grants, LimitChanges, Limits, Rule};

/// What the operator says about plugins. The default narrows nothing, and lets no tenant upload.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// For every plugin.
    pub limits: LimitChanges,
    /// For built-in plugins and those installed for all, by name.
    pub plugins: BTreeMap<String, PluginPolicy>,
    /// For the plugins that tenants upload.
    pub tenants: TenantPolicy,
}

/// What the operator says about one plugin.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginPolicy {
    /// What is left of the rights that it asks for.
    pub grants: Grants,
    /// In place of the general limits.
    pub limits: LimitChanges,
    /// What it reads as the `settings` fact.
    pub settings: Object,
}

/// What tenants may upload for their own project.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TenantPolicy {
    /// How many plugin versions one project may keep. Zero turns uploads off.
    pub max_plugins: usize,
    /// The ceiling. Here, a field that is left out grants nothing.
    pub grants: Grants,
    /// In place of the general limits.
    pub limits: LimitChanges,
}

/// The policy as it falls on one plugin.
pub(crate) struct Terms {
    pub grants: Grants,
    pub limits: Limits,
    pub settings: Object,
}

impl Policy {
    /// Reads a TOML file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let invalid = |cause: &dyn std::fmt::Display| {
            Error::Invalid(format!("plugin policy {}: {cause}", path.display()))
        };
        let text = cresset_text::read(path, cresset_text::SETTINGS_BYTES)
            .map_err(|error| invalid(&error))?;
        toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.split('\n').count();
            invalid(&cresset_text::with_cause(error.to_string().trim_end(), &text, line))
        })
    }

    /// Reads a TOML file, if there is one.
    pub fn load_or_default(path: &Path) -> Result<Self, Error> {
        match path.try_exists() {
            Ok(false) => Ok(Self::default()),
            _ => Self::load(path),
        }
    }

    /// What it says to no effect, given the plugins that it can apply to. A mistyped name would
    /// otherwise leave a plugin with all its rights, and nobody would know.
    pub(crate) fn findings(&self, plugins: &[Arc<Plugin>]) -> Vec<String> {
        let mut findings = Vec::new();
        for name in self.plugins.keys() {
            match plugins.iter().rfind(|plugin| plugin.name == *name) {
                Some(plugin) => findings.extend(self.idle_rules(&plugin.manifest())),
                None => findings.push(format!(
                    "the policy's [plugins.{}] applies to nothing: no built-in or shared plugin has \
                     that name, as `cresset plugin list` shows",
                    excerpt(name)
                )),
            }
        }
        findings
    }

    /// The rules that deny a plugin nothing that it asks for.
    pub(crate) fn idle_rules(&self, manifest: &Manifest) -> Vec<String> {
        let rules = self.plugins.get(&manifest.name).into_iter().flat_map(|own| &own.grants.deny);
        let routes =
            Vec::from_iter(manifest.types.iter().flat_map(|of| Route::all(&of.capabilities)));
        let idle = rules.filter(|rule| !rule.bears_on(&routes));
        let (name, version) = (&manifest.name, &manifest.version);
        let finding = |rule: &Rule| {
            format!("the policy's rule \"{rule}\" denies nothing that {name} {version} asks for")
        };
        idle.map(finding).collect()
    }

    /// A tenant chooses its plugin's name, so the name earns a private plugin nothing.
    pub(crate) fn terms(&self, plugin: &str, private: bool) -> Terms {
        let limits = Limits::default().with(&self.limits);
        if private {
            let Grants { allow, deny, imports, powers, child_types } = self.tenants.grants.clone();
            let grants = Grants {
                allow: Some(allow.unwrap_or_default()),
                deny,
                imports: Some(imports.unwrap_or_default()),
                powers: Some(powers.unwrap_or_default()),
                child_types: Some(child_types.unwrap_or_default()),
            };
            let limits = limits.with(&self.tenants.limits);
            return Terms { grants, limits, settings: Object::new() };
        }
        let own = self.plugins.get(plugin).cloned().unwrap_or_default();
        Terms { grants: own.grants, limits: limits.with(&own.limits), settings: own.settings }
    }
}
