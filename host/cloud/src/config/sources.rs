//! Gathers one cloud's settings from files and variables, as the `openstack` command does.

use std::path::PathBuf;

use serde_json::Value;

use super::files::{self, Found, Variables};
use super::settings::Settings;
use super::{AskPassword, CloudConfig};
use crate::Error;

/// The name that openstacksdk gives to the cloud that `OS_*` describes, unless `OS_CLOUD_NAME` does.
const ENVIRONMENT_CLOUD: &str = "envvars";

/// With any of these set, the user is trying to log in, and is told what the login lacks.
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

/// The settings whose variables win over a named cloud's, because `openstack` has a flag for each.
const OVERRIDES: [&str; 28] = [
    "application_credential_id",
    "application_credential_name",
    "application_credential_secret",
    "auth_type",
    "auth_url",
    "cacert",
    "cert",
    "default_domain",
    "default_domain_id",
    "default_domain_name",
    "domain_id",
    "domain_name",
    "interface",
    "key",
    "password",
    "project_domain_id",
    "project_domain_name",
    "project_id",
    "project_name",
    "region_name",
    "tenant_id",
    "tenant_name",
    "token",
    "trust_id",
    "user_domain_id",
    "user_domain_name",
    "user_id",
    "username",
];

pub(super) struct Sources<'a> {
    pub variables: &'a Variables,
    pub folders: &'a [PathBuf],
}

impl Sources<'_> {
    pub fn discover(
        &self,
        os_cloud: Option<&str>,
        ask: &AskPassword,
    ) -> Result<Option<CloudConfig>, Error> {
        let name = os_cloud.filter(|name| !name.is_empty()).or(self.variable("OS_CLOUD"));
        let own_name = self.variable("OS_CLOUD_NAME").unwrap_or(ENVIRONMENT_CLOUD);
        let (place, mut settings) = match name {
            Some(name) if name != own_name => (format!("cloud {name:?}"), self.named(name)?),
            None if LOGIN_VARIABLES.iter().all(|name| self.variable(name).is_none()) => {
                return Ok(None);
            }
            _ => {
                let mut settings = Settings::default();
                settings.overlay(&self.given(|_| true));
                ("OS_* variables".to_owned(), settings)
            }
        };
        // Python's `requests` reads these, and so `openstack` does.
        let bundle = self.variable("REQUESTS_CA_BUNDLE").or(self.variable("CURL_CA_BUNDLE"));
        settings.set(Settings::DEFAULT_CACERT, bundle.unwrap_or_default());
        let config = settings.into_config(ask);
        config.map(Some).map_err(|cause| Error::Config(format!("{place}: {cause}")))
    }

    fn variable(&self, name: &str) -> Option<&str> {
        files::variable(self.variables, name)
    }

    /// The `OS_*` variables whose settings are wanted, as a map of settings.
    fn given(&self, is_wanted: impl Fn(&str) -> bool) -> Value {
        let settings = self.variables.iter().filter_map(|(name, value)| {
            Some((name.strip_prefix("OS_")?.to_ascii_lowercase(), value.as_str()))
        });
        settings.filter(|(name, _)| is_wanted(name)).collect()
    }

    /// Later layers win: the profile, `clouds.yaml`, `secure.yaml`, the region's values, the variables.
    fn named(&self, name: &str) -> Result<Settings, Error> {
        let invalid = |cause| Error::Config(format!("cloud {name:?}: {cause}"));
        let clouds = files::load("clouds", self.variable("OS_CLIENT_CONFIG_FILE"), self.folders)?;
        let secure = files::load("secure", self.variable("OS_CLIENT_SECURE_FILE"), self.folders)?;
        let entries = [&clouds, &secure].map(|file| file.content["clouds"].get(name));
        let mut layers: Vec<&Value> = entries.into_iter().flatten().collect();
        if layers.is_empty() {
            return Err(self.unknown_cloud(name, clouds));
        }
        let profile = last(&layers, "profile").or(last(&layers, "cloud")).and_then(Value::as_str);
        let public = match profile {
            Some(_) => files::load("clouds-public", None, self.folders)?.content,
            None => Value::Null,
        };
        let vendor = profile.and_then(|profile| public["public-clouds"].get(profile));
        // A cloud's own region comes before its profile's list.
        let regions = regions(&layers).or_else(|| regions(vendor.as_slice()));
        let region = choose_region(regions, self.variable("OS_REGION_NAME")).map_err(invalid)?;
        layers.splice(..0, vendor);
        layers.push(&region.values);

        // A setting beside `auth` wins over one inside it, whichever file it is in.
        let mut settings = Settings::default();
        layers.iter().for_each(|layer| settings.overlay(&layer["auth"]));
        layers.iter().for_each(|layer| settings.overlay(layer));
        settings.set("region_name", &region.name);
        self.lay_variables_over(&mut settings).map_err(invalid)?;
        match profile {
            Some(profile) if vendor.is_none() && settings.get("auth_url").is_none() => {
                Err(invalid(format!(
                    "no clouds-public.yaml has the profile {profile:?}, and none is built in; give \
                     the cloud's auth_url"
                )))
            }
            _ => Ok(settings),
        }
    }

    fn lay_variables_over(&self, settings: &mut Settings) -> Result<(), String> {
        // Of the variables, only `OS_AUTH_TYPE` turns a password's login into another kind.
        if settings.get("password").is_some() && settings.auth_type() == "password" {
            settings.set("auth_type", "password");
        }
        settings.overlay(&self.given(|name| OVERRIDES.contains(&name)));
        let projects = ["OS_PROJECT_NAME", "OS_PROJECT_ID", "OS_TENANT_NAME", "OS_TENANT_ID"];
        match projects.into_iter().find(|name| self.variable(name).is_some()) {
            Some(name) if settings.auth_type() == "applicationcredential" => {
                Err(format!("an application credential has a project of its own; unset {name}"))
            }
            _ => Ok(()),
        }
    }

    fn unknown_cloud(&self, name: &str, Found { path, content, skipped }: Found) -> Error {
        let help = match (path, content["clouds"].as_object()) {
            (Some(path), Some(known)) => {
                let names: Vec<_> = known.keys().map(|name| format!("{name:?}")).collect();
                format!("{} has {}", path.display(), names.join(", "))
            }
            (Some(path), None) => format!("{} has no \"clouds\" map", path.display()),
            (None, _) => {
                let folders: Vec<_> = self.folders.iter().map(|f| f.to_string_lossy()).collect();
                format!("no clouds.yaml is in {}", folders.join(", "))
            }
        };
        let skipped: String = skipped.iter().map(|why| format!("; passed over {why}")).collect();
        Error::Config(format!("unknown cloud {name:?}; {help}{skipped}"))
    }
}

fn last<'a>(layers: &[&'a Value], key: &str) -> Option<&'a Value> {
    layers.iter().rev().find_map(|layer| layer.get(key).filter(|value| !value.is_null()))
}

#[derive(Default)]
struct Region {
    name: String,
    /// The settings that hold in it alone.
    values: Value,
}

/// What a cloud says of its regions.
enum Regions {
    /// No other may be chosen.
    Listed(Vec<Region>),
    /// The one to use, unless another is asked for.
    Default(String),
}

fn regions(layers: &[&Value]) -> Option<Regions> {
    let region = |entry: &Value| {
        let name = Settings::text(entry.get("name").unwrap_or(entry))?;
        Some(Region { name, values: entry["values"].clone() })
    };
    let given =
        ["regions", "region_name", "region-name"].iter().find_map(|key| last(layers, key))?;
    Some(match given.as_array() {
        Some(list) => Regions::Listed(list.iter().filter_map(region).collect()),
        // Older files have several names, with commas between them.
        None => Regions::Default(Settings::text(given)?.split(',').next()?.to_owned()),
    })
}

/// The region that is asked for, or else the first.
fn choose_region(regions: Option<Regions>, wanted: Option<&str>) -> Result<Region, String> {
    match (regions, wanted) {
        (Some(Regions::Listed(list)), _) if !list.is_empty() => {
            let names: Vec<_> = list.iter().map(|region| region.name.clone()).collect();
            let found = list.into_iter().find(|it| wanted.is_none_or(|wanted| wanted == it.name));
            found.ok_or_else(|| {
                format!("unknown region {:?}; it has {names:?}", wanted.unwrap_or_default())
            })
        }
        (Some(Regions::Default(name)), None) => Ok(Region { name, ..Region::default() }),
        _ => Ok(Region { name: wanted.unwrap_or_default().to_owned(), ..Region::default() }),
    }
}
