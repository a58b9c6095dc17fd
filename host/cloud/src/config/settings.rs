//! Reads openstacksdk's loose settings, whatever their source, into a [`CloudConfig`].

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::{
    AskPassword, CloudConfig, Credentials, Domain, Named, Scope, Secret, ServiceConfig, Tls,
};
use crate::services;

/// Settings by name, with those under `auth` among the rest, as `OS_*` has them.
#[derive(Default)]
pub(super) struct Settings(BTreeMap<String, String>);

impl Settings {
    /// The setting for the certificates to trust if neither `cacert` nor `verify` names any.
    pub const DEFAULT_CACERT: &'static str = "default cacert";

    /// Lays a map of settings over what is here. An old name replaces its successor, and the reverse.
    pub fn overlay(&mut self, layer: &Value) {
        let mut settings = Vec::from_iter(layer.as_object().into_iter().flatten());
        // If one map has both names, the later in this order wins, as in openstacksdk.
        settings.sort_by_key(|(name, _)| (!name.starts_with("tenant"), name.ends_with("type")));
        for (name, value) in settings {
            self.set(name, &Self::text(value).unwrap_or_default());
        }
    }

    /// A scalar's text.
    pub fn text(value: &Value) -> Option<String> {
        match value {
            Value::String(text) => Some(text.clone()),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
            _ => None,
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        let name = match name.replace('-', "_").as_str() {
            "tenant_id" => "project_id".to_owned(),
            "tenant_name" => "project_name".to_owned(),
            "user_name" => "username".to_owned(),
            "auth_token" => "token".to_owned(),
            other => other.replace("endpoint_type", "interface"),
        };
        if !value.is_empty() {
            self.0.insert(name, value.to_owned());
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn owned(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    fn require(&self, name: &str) -> Result<String, String> {
        self.owned(name).ok_or_else(|| missing(name))
    }

    pub fn into_config(self, ask: &AskPassword) -> Result<CloudConfig, String> {
        let (auth_url, tls) = (self.expanded(&self.require("auth_url")?), self.tls()?);
        let credentials = self.credentials(ask)?;
        let scope = match credentials {
            // An application credential brings its project, and Keystone refuses any other scope.
            Credentials::Application { .. } | Credentials::NamedApplication { .. } => None,
            Credentials::Password { .. } | Credentials::Token(_) => self.scope(),
        };
        Ok(CloudConfig {
            auth_url,
            credentials,
            scope,
            region: self.owned("region_name"),
            interface: self.owned("interface"),
            tls,
            services: self.services(),
            identity: self.owned("cresset_identity"),
        })
    }

    /// Fills in a URL's fields, such as `{region_name}`, from the settings that are no secret.
    fn expanded(&self, url: &str) -> String {
        let is_secret =
            |name: &str| ["password", "token", "secret"].iter().any(|it| name.contains(it));
        let fields = self.0.iter().filter(|(name, _)| !is_secret(name));
        fields.fold(url.to_owned(), |url, (name, value)| url.replace(&format!("{{{name}}}"), value))
    }

    /// The way to log in, without its `v3`.
    pub fn auth_type(&self) -> &str {
        let implied = if self.get("application_credential_secret").is_some() {
            "applicationcredential"
        } else if self.get("token").is_some() && self.get("password").is_none() {
            "token"
        } else {
            "password"
        };
        self.get("auth_type").unwrap_or(implied).trim_start_matches("v3")
    }

    fn credentials(&self, ask: &AskPassword) -> Result<Credentials, String> {
        match self.auth_type() {
            "password" => {
                let user = self.user()?;
                let password = self.require("password").or_else(|error| ask().ok_or(error))?;
                Ok(Credentials::Password { user, password: Secret::new(password) })
            }
            "token" => Ok(Credentials::Token(Secret::new(self.require("token")?))),
            "applicationcredential" => self.application_credential(),
            _ => Err(format!(
                "auth_type {:?} is not supported; use password, token or v3applicationcredential",
                self.get("auth_type").unwrap_or_default()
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
        self.named("user", "username").ok_or_else(|| missing("username"))
    }

    fn scope(&self) -> Option<Scope> {
        let project = || self.named("project", "project_name").map(Scope::Project);
        self.owned("trust_id").map(Scope::Trust).or_else(project)
    }

    /// An id wins over a name, wherever each comes from.
    fn named(&self, what: &str, name: &str) -> Option<Named> {
        let by_name = || Some(Named::Name { name: self.owned(name)?, domain: self.domain(what) });
        self.owned(&format!("{what}_id")).map(Named::Id).or_else(by_name)
    }

    fn domain(&self, of: &str) -> Domain {
        let id = |name: &str| self.owned(name).map(Domain::Id);
        let name = |name: &str| self.owned(name).map(Domain::Name);
        let in_order = [
            id(&format!("{of}_domain_id")),
            id("domain_id"),
            name(&format!("{of}_domain_name")),
            name("domain_name"),
            id("default_domain_id"),
            name("default_domain_name"),
            id("default_domain"),
        ];
        in_order.into_iter().flatten().next().unwrap_or_default()
    }

    fn tls(&self) -> Result<Tls, String> {
        // `verify` is a flag, or else the path of the certificates to trust.
        let verify = self.flag("verify");
        let named = verify.is_err().then_some("verify");
        let places = [Some("cacert"), named, Some(Self::DEFAULT_CACERT)];
        Ok(Tls {
            cacert: places.into_iter().flatten().find_map(|name| self.path(name)),
            authorities: None,
            insecure: self.flag("insecure")? == Some(true) || verify == Ok(Some(false)),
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
            // The older name sorts first, so the newer one wins.
            let endpoint =
                name.strip_suffix("_endpoint_override").or(name.strip_suffix("_endpoint"));
            if let Some(service) = endpoint {
                all.entry(of(service)).or_default().endpoint_override =
                    value.map(|url| self.expanded(&url));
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
