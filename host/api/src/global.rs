//! The operator's global environment: mappings of types that hold for every stack.

use std::collections::BTreeMap;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};

use cresset_contract::Object;
use cresset_engine::Submission;
use cresset_template::{Address, Bundle, Environment, Limits};
use serde_json::Value;

use crate::config::Config;

#[derive(Default)]
pub(crate) struct Global {
    registry: Object,
    /// The templates that it maps to, and all that those name, by absolute path.
    files: BTreeMap<String, String>,
}

impl Global {
    /// Reads the configured folder's environments, in the order of their names.
    pub fn of(config: &Config) -> Result<Self, String> {
        let Some(folder) = &config.stacks.environment_dir else { return Ok(Self::default()) };
        let unreadable = |error| format!("cannot read {}: {error}", folder.display());
        let (paths, limits) = (environments_in(folder).map_err(unreadable)?, &config.engine.limits);
        let addresses = Vec::from_iter(
            paths.into_iter().map(|path| Address::File { shown: path.clone(), path }),
        );
        let (Bundle { mut files, environment_files, .. }, found) =
            Bundle::gather(None, &addresses, limits, &mut |address| read(address, limits));
        if found.has_errors() {
            return Err(found.to_string());
        }
        let mut all = Environment::default();
        for name in environment_files {
            let text = files.remove(&name).unwrap_or_default();
            let mut one = Environment::parse(&name, &text, limits).map_err(|it| it.to_string())?;
            let resource_registry = std::mem::take(&mut one.resource_registry);
            if one != Environment::default() || resource_registry.values().any(Value::is_object) {
                return Err(format!(
                    "{name}: only a resource_registry's mappings of types can be global"
                ));
            }
            all.overlay(Environment { resource_registry, ..one });
        }
        all.resource_registry.shift_remove("base_url");
        Ok(Self { registry: all.resource_registry, files })
    }

    /// Adds what a submission has no mapping or file of its own for. The stack keeps that copy, so a
    /// change by the operator comes to it only with an update, and shows in that update's plan.
    pub fn add_to(&self, Submission { environment, files, .. }: &mut Submission) {
        for (name, target) in &self.registry {
            environment.resource_registry.entry(name).or_insert_with(|| target.clone());
        }
        for (name, text) in &self.files {
            files.entry(name.clone()).or_insert_with(|| text.clone());
        }
    }
}

/// Editors and package managers leave other files beside them.
fn environments_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(std::path::absolute(folder)?)?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json")
            && !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
    });
    paths.sort();
    Ok(paths)
}

fn read(address: &Address, limits: &Limits) -> io::Result<Vec<u8>> {
    let Address::File { path, .. } = address else {
        return Err(io::Error::other("a global environment can only name files on this machine"));
    };
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take((limits.max_template_bytes as u64).saturating_add(1))
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
