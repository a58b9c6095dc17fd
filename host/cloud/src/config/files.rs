//! Finds a cloud's settings in `clouds.yaml` and its companions, or in `OS_*`.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::CloudConfig;
use super::settings::Settings;
use crate::Error;

/// Environment variables, by name.
type Variables = BTreeMap<String, String>;

/// The name that openstacksdk gives to the cloud that `OS_*` describes.
const ENVIRONMENT_CLOUD: &str = "envvars";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// With any of these set, the user means a real cloud, and must not silently
/// get the simulated one.
const LOGIN_VARIABLES: [&str; 8] = [
    "OS_AUTH_URL",
    "OS_USERNAME",
    "OS_USER_ID",
    "OS_PASSWORD",
    "OS_TOKEN",
    "OS_PROJECT_NAME",
    "OS_PROJECT_ID",
    "OS_APPLICATION_CREDENTIAL_SECRET",
];

/// Where openstacksdk looks, in its order.
pub(super) fn standard_folders() -> Vec<PathBuf> {
    let user = [dirs::config_dir(), dirs::home_dir().map(|home| home.join(".config"))];
    let mut folders = vec![PathBuf::from(".")];
    folders.extend(user.into_iter().flatten().map(|folder| folder.join("openstack")));
    folders.push(PathBuf::from("/etc/openstack"));
    folders.dedup();
    folders
}

/// The paths at which a file of this name may be, in order.
pub(super) fn candidates(stem: &str, folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    folders.iter().flat_map(move |folder| {
        ["yaml", "yml", "json"].map(|suffix| folder.join(format!("{stem}.{suffix}")))
    })
}

pub(super) fn discover(
    os_cloud: Option<&str>,
    variables: &Variables,
    folders: &[PathBuf],
) -> Result<Option<CloudConfig>, Error> {
    let sources = Sources { variables, folders };
    let name = os_cloud.filter(|name| !name.is_empty()).or(sources.variable("OS_CLOUD"));
    let (place, config) = match name {
        Some(name) if name != ENVIRONMENT_CLOUD => {
            (format!("cloud {name:?}"), sources.named(name)?.into_config())
        }
        None if LOGIN_VARIABLES.iter().all(|name| sources.variable(name).is_none()) => {
            return Ok(None);
        }
        _ => ("OS_* variables".to_owned(), Settings::from_variables(variables).into_config()),
    };
    config.map(Some).map_err(|cause| Error::Config(format!("{place}: {cause}")))
}

struct Sources<'a> {
    variables: &'a Variables,
    folders: &'a [PathBuf],
}

impl Sources<'_> {
    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Later layers win: the profile, `clouds.yaml`, `secure.yaml`, the region's values.
    fn named(&self, name: &str) -> Result<Settings, Error> {
        let clouds = self.load("clouds", self.variable("OS_CLIENT_CONFIG_FILE"))?;
        let secure = self.load("secure", self.variable("OS_CLIENT_SECURE_FILE"))?;
        let entries: Vec<&Value> =
            [&clouds, &secure].into_iter().filter_map(|file| file["clouds"].get(name)).collect();
        if entries.is_empty() {
            return Err(self.unknown_cloud(name, &clouds));
        }

        let mut settings = Settings::default();
        let profile = entries.iter().find_map(|entry| entry.get("profile").or(entry.get("cloud")));
        if let Some(profile) = profile.and_then(Value::as_str) {
            settings.overlay(&self.load("clouds-public", None)?["public-clouds"][profile]);
        }
        entries.iter().for_each(|entry| settings.overlay(entry));

        if let Some(region) = self.variable("OS_REGION_NAME") {
            settings.set("region_name", region);
        }
        if let Some(regions) = entries.iter().rev().find_map(|entry| entry["regions"].as_array()) {
            choose_region(&mut settings, regions)
                .map_err(|cause| Error::Config(format!("cloud {name:?}: {cause}")))?;
        }
        if let (None, Some(password)) = (settings.get("password"), self.variable("OS_PASSWORD")) {
            settings.set("password", password);
        }
        Ok(settings)
    }

    /// The first file of this name, or null.
    fn load(&self, stem: &str, chosen: Option<&str>) -> Result<Value, Error> {
        let usual = candidates(stem, self.folders);
        match chosen.map(PathBuf::from).into_iter().chain(usual).find(|path| path.exists()) {
            Some(path) => {
                read(&path).map_err(|cause| Error::Config(format!("{}: {cause}", path.display())))
            }
            None => Ok(Value::Null),
        }
    }

    fn unknown_cloud(&self, name: &str, clouds: &Value) -> Error {
        let help = match clouds["clouds"].as_object() {
            Some(known) => {
                let names: Vec<_> = known.keys().map(|name| format!("{name:?}")).collect();
                format!("clouds.yaml has {}", names.join(", "))
            }
            None => {
                let folders: Vec<_> = self.folders.iter().map(|f| f.to_string_lossy()).collect();
                format!("no clouds.yaml with a \"clouds\" map is in {}", folders.join(", "))
            }
        };
        Error::Config(format!("unknown cloud {name:?}; {help}"))
    }
}

fn read(path: &Path) -> Result<Value, Box<dyn std::error::Error>> {
    let mut text = String::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("larger than {MAX_FILE_BYTES} bytes").into());
    }
    let mut yaml: serde_norway::Value = serde_norway::from_str(&text)?;
    yaml.apply_merge()?;
    Ok(serde_json::to_value(yaml)?)
}

/// Applies the entry of `regions` that is asked for, or else the first.
fn choose_region(settings: &mut Settings, regions: &[Value]) -> Result<(), String> {
    let named: Vec<(&str, &Value)> = regions
        .iter()
        .filter_map(|region| Some((region.as_str().or(region["name"].as_str())?, region)))
        .collect();
    let wanted = settings.get("region_name");
    match named.iter().find(|(name, _)| wanted.is_none_or(|wanted| wanted == *name)) {
        Some((name, region)) => {
            settings.overlay(&region["values"]);
            settings.set("region_name", name);
            Ok(())
        }
        None if named.is_empty() => Ok(()),
        None => {
            let names: Vec<_> = named.iter().map(|(name, _)| *name).collect();
            Err(format!("unknown region {:?}; it has {names:?}", wanted.unwrap_or_default()))
        }
    }
}

#[cfg(test)]
#[path = "tests.rs"]
mod tests;
