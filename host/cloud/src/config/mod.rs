//! Where a cloud is and how to log in to it.

mod files;
mod settings;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use self::files::Variables;
use self::sources::Sources;
use crate::Error;

/// Asks a person for the password that the settings lack. None if nobody answers.
pub type AskPassword = dyn Fn() -> Option<String>;

/// One cloud and one credential. Its serialised form holds the secrets.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CloudConfig {
    /// Keystone's URL, with or without `/v3`.
    pub auth_url: String,
    /// Who logs in.
    pub credentials: Credentials,
    /// What the token is for. None: what the credential itself implies.
    #[serde(default)]
    pub scope: Option<Scope>,
    /// None: the region of the catalog's first compute endpoint.
    #[serde(default)]
    pub region: Option<String>,
    /// `public`, `internal` or `admin`. None: `public`.
    #[serde(default)]
    pub interface: Option<String>,
    /// Certificates.
    #[serde(default)]
    pub tls: Tls,
    /// Exceptions for single services, by catalog type.
    #[serde(default)]
    pub services: BTreeMap<String, ServiceConfig>,
    /// The name that stacks remember this cloud by, if not its auth URL.
    #[serde(default)]
    pub identity: Option<String>,
}

impl CloudConfig {
    /// The cloud that `os_cloud`, `OS_CLOUD` or the other `OS_*` variables name,
    /// or none if they name none.
    pub fn discover(os_cloud: Option<&str>) -> Result<Option<Self>, Error> {
        Self::discover_asking(os_cloud, &|| None)
    }

    /// Like [`CloudConfig::discover`], for a person who can be asked for a password.
    pub fn discover_asking(
        os_cloud: Option<&str>,
        ask: &AskPassword,
    ) -> Result<Option<Self>, Error> {
        let variables = &variables();
        Sources { variables, folders: &files::standard_folders(variables) }.discover(os_cloud, ask)
    }

    /// Something that shows that a real cloud has been set up here, in part at least: an `OS_*`
    /// variable, even an empty one, or a `clouds.yaml`. It is worded as a clause.
    pub fn sign_of_settings() -> Option<String> {
        let variables = variables();
        let variable = variables.keys().find(|name| name.starts_with("OS_"));
        variable.map(|name| format!("the variable {name} exists")).or_else(|| {
            let folders = files::standard_folders(&variables);
            let file = files::candidates("clouds", &folders).find(|path| path.exists());
            file.map(|path| format!("{} exists", path.display()))
        })
    }

    /// The login in a document with `auth_type` and `auth`, as one cloud of a `clouds.yaml` has
    /// them. Nothing else of it counts, so it can name no file or endpoint.
    pub(crate) fn of_login(document: &serde_json::Value) -> Result<Self, String> {
        let mut settings = settings::Settings::default();
        settings.overlay(&document["auth"]);
        settings.set("auth_type", document["auth_type"].as_str().unwrap_or_default());
        let Self { auth_url, credentials, scope, .. } = settings.into_config(&|| None)?;
        Ok(Self { scope, ..Self::new(auth_url, credentials) })
    }

    /// A user's password for a project, both in the default domain.
    pub fn password(
        auth_url: impl Into<String>,
        user: impl Into<String>,
        password: impl Into<String>,
        project: impl Into<String>,
    ) -> Self {
        let named = |name| Named::Name { name, domain: Domain::default() };
        let credentials =
            Credentials::Password { user: named(user.into()), password: Secret::new(password) };
        let scope = Some(Scope::Project(named(project.into())));
        Self { scope, ..Self::new(auth_url, credentials) }
    }

    /// These credentials, with defaults for everything else.
    pub fn new(auth_url: impl Into<String>, credentials: Credentials) -> Self {
        Self {
            auth_url: auth_url.into(),
            credentials,
            scope: None,
            region: None,
            interface: None,
            tls: Tls::default(),
            services: BTreeMap::new(),
            identity: None,
        }
    }

    /// The same credentials, acting for whoever made the trust.
    pub fn with_trust(&self, trust_id: impl Into<String>) -> Self {
        Self { scope: Some(Scope::Trust(trust_id.into())), ..self.clone() }
    }
}

/// One that is not UTF-8 is kept, since to drop it would let another setting win in silence.
fn variables() -> Variables {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

/// A way to prove an identity to Keystone.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Credentials {
    /// A user's password.
    Password { user: Named, password: Secret },
    /// A token. It cannot be renewed, so the session ends when it expires.
    Token(Secret),
    /// An application credential, by id.
    Application { id: String, secret: Secret },
    /// An application credential, by its user and its name.
    NamedApplication { user: Named, name: String, secret: Secret },
}

/// A user or a project.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Named {
    /// By id.
    Id(String),
    /// By name, which is unique within a domain.
    Name { name: String, domain: Domain },
}

/// A Keystone domain.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Domain {
    /// By id.
    Id(String),
    /// By name.
    Name(String),
}

impl Default for Domain {
    fn default() -> Self {
        Self::Id("default".to_owned())
    }
}

/// What a token is good for.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// A project.
    Project(Named),
    /// The project and roles of a trust, by its id.
    Trust(String),
}

/// How connections are secured.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tls {
    /// A PEM file, or a folder of them, with the certificates to trust in place of the system's.
    pub cacert: Option<PathBuf>,
    /// The same as PEM text, from a template.
    #[serde(skip)]
    pub authorities: Option<String>,
    /// Accept any certificate.
    pub insecure: bool,
    /// A PEM file with the client's certificate, and perhaps its key.
    pub cert: Option<PathBuf>,
    /// A PEM file with the client's key.
    pub key: Option<PathBuf>,
}

/// Where one service is, if not where the rest of the settings say.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ServiceConfig {
    /// Its URL, in place of the catalog's.
    pub endpoint_override: Option<String>,
    /// Its interface.
    pub interface: Option<String>,
    /// Its region.
    pub region: Option<String>,
}

/// A text that `Debug` does not show.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    /// Wraps a text.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The text.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("******")
    }
}
