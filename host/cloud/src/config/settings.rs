//! Reads openstacksdk's loose settings, whatever their source, into a [`CloudConfig`].

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::{CloudConfig, Credentials, Domain, Named, Scope, Secret, ServiceConfig, Tls};
use crate::services;

/// Settings by name, with those under `auth` among the rest, as `OS_*` has them.
#[derive(Default)]
pub(super) struct Settings(BTreeMap<String, String>);

impl Settings {
    pub fn from_variables(variables: &BTreeMap<String, String>) -> Self {
        let mut settings = Self::default();
        for (name, value) in variables {
            if let Some(name) = name.strip_prefix("OS_") {
                settings.set(&name.to_ascii_lowercase(), value);
            }
        }
        settings
    }

    /// Lays a cloud's entry over what is here.
    pub fn overlay(&mut self, entry: &Value) {
        for (name, value) in
            [entry, &entry["auth"]].into_iter().flat_map(Value::as_object).flatten()
        {
            match value {
                Value::String(text) => self.set(name, text),
                Value::Number(_) | Value::Bool(_) => self.set(name, &value.to_string()),
                _ => {}
            }
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        if !value.is_empty() {
            self.0.insert(name.replace('-', "_"), value.to_owned());
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn first(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.get(name)).map(str::to_owned)
    }

    fn require(&self, name: &str) -> Result<String, String> {
        self.first(&[name]).ok_or_else(|| missing(name))
    }

    pub fn into_config(self) -> Result<CloudConfig, String> {
        let auth_url = self.require("auth_url")?;
        let credentials = self.credentials()?;
        let scope = match credentials {
            // An application credential brings its project, and Keystone refuses any other scope.
            Credentials::Application { .. } | Credentials::NamedApplication { .. } => None,
            Credentials::Password { .. } | Credentials::Token(_) => self.scope(),
        };
        Ok(CloudConfig {
            auth_url: auth_url.replace("{region_name}", self.get("region_name").unwrap_or("")),
            credentials,
            scope,
            region: self.first(&["region_name"]),
            interface: self.first(&["interface", "endpoint_type"]),
            tls: self.tls()?,
            services: self.services(),
            identity: self.first(&["cresset_identity"]),
        })
    }

    fn credentials(&self) -> Result<Credentials, String> {
        let token = self.first(&["token", "auth_token"]);
        let implied = if self.get("application_credential_secret").is_some() {
            "applicationcredential"
        } else if token.is_some() && self.get("password").is_none() {
            "token"
        } else {
            "password"
        };
        let method = self.get("auth_type").unwrap_or(implied);
        match method.trim_start_matches("v3") {
            "password" => Ok(Credentials::Password {
                user: self.user()?,
                password: Secret::new(self.require("password")?),
            }),
            "token" => Ok(Credentials::Token(Secret::new(token.ok_or_else(|| missing("token"))?))),
            "applicationcredential" => self.application_credential(),
            _ => Err(format!(
                "auth_type {method:?} is not supported; use password, token or \
                 v3applicationcredential"
            )),
        }
    }

    fn application_credential(&self) -> Result<Credentials, String> {
        let secret = Secret::new(self.require("application_credential_secret")?);
        match (self.get("application_credential_id"), self.get("application_credential_name")) {
            (Some(id), _) => Ok(Credentials::Application { id: id.to_owned(), secret }),
            (None, Some(name)) => {
                Ok(Credentials::NamedApplication { user: self.user()?, name: name.into(), secret })
            }
            (None, None) => Err(missing("application_credential_id")),
        }
    }

    fn user(&self) -> Result<Named, String> {
        self.named("user", &["user_id"], &["username", "user_name"])
            .ok_or_else(|| missing("username"))
    }

    fn scope(&self) -> Option<Scope> {
        self.first(&["trust_id"]).map(Scope::Trust).or_else(|| {
            self.named("project", &["project_id", "tenant_id"], &["project_name", "tenant_name"])
                .map(Scope::Project)
        })
    }

    fn named(&self, what: &str, ids: &[&str], names: &[&str]) -> Option<Named> {
        self.first(ids).map(Named::Id).or_else(|| {
            let prefixes = [&format!("{what}_domain"), "domain", "default_domain"];
            let domain = prefixes
                .into_iter()
                .find_map(|prefix| self.domain(prefix))
                .or_else(|| self.first(&["default_domain"]).map(Domain::Id));
            Some(Named::Name { name: self.first(names)?, domain: domain.unwrap_or_default() })
        })
    }

    fn domain(&self, prefix: &str) -> Option<Domain> {
        let by_id = self.first(&[&format!("{prefix}_id")]).map(Domain::Id);
        by_id.or_else(|| self.first(&[&format!("{prefix}_name")]).map(Domain::Name))
    }

    fn tls(&self) -> Result<Tls, String> {
        Ok(Tls {
            cacert: self.path("cacert"),
            insecure: self.flag("insecure")? == Some(true) || self.flag("verify")? == Some(false),
            cert: self.path("cert"),
            key: self.path("key"),
        })
    }

    fn flag(&self, name: &str) -> Result<Option<bool>, String> {
        let Some(text) = self.get(name) else { return Ok(None) };
        match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(Some(true)),
            "false" | "no" | "off" | "0" => Ok(Some(false)),
            _ => Err(format!("{name} must be true or false, not {text:?}")),
        }
    }

    /// Absolute, because another process, in another folder, may be the one to open it.
    fn path(&self, name: &str) -> Option<PathBuf> {
        let text = self.get(name)?;
        let path = match (text.strip_prefix("~/"), dirs::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => PathBuf::from(text),
        };
        Some(std::path::absolute(&path).unwrap_or(path))
    }

    fn services(&self) -> BTreeMap<String, ServiceConfig> {
        let mut all = BTreeMap::<String, ServiceConfig>::new();
        let of = |prefix: &str| services::canonical(&prefix.replace('_', "-")).to_owned();
        for (name, value) in &self.0 {
            let value = Some(value.clone());
            if let Some(service) = name.strip_suffix("_endpoint_override") {
                all.entry(of(service)).or_default().endpoint_override = value;
            } else if let Some(service) = name.strip_suffix("_interface") {
                all.entry(of(service)).or_default().interface = value;
            } else if let Some(service) = name.strip_suffix("_region_name") {
                all.entry(of(service)).or_default().region = value;
            }
        }
        all
    }
}

fn missing(name: &str) -> String {
    format!("{name} (OS_{}) is not set", name.to_ascii_uppercase())
}
