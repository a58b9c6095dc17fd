//! Services outside the catalog. The operator says where each is and how requests to it are
//! signed, and each project brings its own credential. The Keystone token never goes there.

mod credential;
mod oauth;
mod sign;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use url::Url;

pub use self::credential::{Credential, Vault};
pub(crate) use self::oauth::Tokens;
use crate::{Error, Secret, Tls, services};

/// An HTTP service outside the catalog.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedEndpoint {
    /// The root that requests' paths are added to.
    pub url: Url,
    /// How requests are signed. With none, a secret goes in `header`, and none is needed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth>,
    /// The header that carries the secret. Default: `Authorization`.
    #[serde(default = "authorization")]
    pub header: String,
    /// For OAuth2: where a token is asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_url: Option<Url>,
    /// For OAuth2: the scope to ask for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// For SigV4: the region.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// For SigV4: the service's name in a signature, such as `dynamodb`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signing_name: Option<String>,
    /// The operator's own [`Credential::user`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The operator's own secret, for the projects that have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
    /// A file that holds that secret. It is read at each request, so it can be rotated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_file: Option<PathBuf>,
    /// The operator means its own secret or certificate to serve several projects.
    #[serde(default)]
    pub shared: bool,
    /// Each user of the service has objects of its own, so one id can mean several.
    #[serde(default)]
    pub separate_accounts: bool,
    /// The operator means it to take the place of the catalog's service of the same name.
    #[serde(default)]
    pub replaces_catalog: bool,
    /// The ids of the projects that may use it. Default: all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub projects: Option<Vec<String>>,
    /// Its certificates.
    #[serde(default)]
    pub tls: Tls,
}

/// The ways to sign a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Auth {
    /// The secret is the whole value of a header.
    Header,
    /// HTTP Basic.
    Basic,
    /// A bearer token from OAuth2's client credentials grant.
    Oauth2,
    /// AWS Signature Version 4.
    Sigv4,
    /// Only a client certificate.
    Certificate,
}

fn authorization() -> String {
    "Authorization".to_owned()
}

impl NamedEndpoint {
    /// An endpoint with no secret, open to every project.
    pub fn new(url: Url) -> Self {
        Self {
            url,
            auth: None,
            header: authorization(),
            token_url: None,
            scope: None,
            region: None,
            signing_name: None,
            user: None,
            secret: None,
            secret_file: None,
            shared: false,
            separate_accounts: false,
            replaces_catalog: false,
            projects: None,
            tls: Tls::default(),
        }
    }

    /// What is wrong with its settings, if it has this name.
    pub fn check(&self, name: &str) -> Result<(), String> {
        let needs = |is_set: bool, what: &str| match is_set {
            true => Ok(()),
            false => Err(format!("this auth needs {what}")),
        };
        if services::is_openstack(name) && !self.replaces_catalog {
            return Err(shadowing(name));
        }
        match self.auth {
            Some(Auth::Oauth2) => needs(self.token_url.is_some(), "token_url")?,
            Some(Auth::Sigv4) => needs(
                self.region.is_some() && self.signing_name.is_some(),
                "region and signing_name",
            )?,
            Some(Auth::Certificate) => needs(self.url.scheme() == "https", "an https URL")?,
            _ => {}
        }
        needs(
            !self.has_secret() || self.user.is_some() || !self.takes_user(),
            "user with its secret",
        )
    }

    /// What is wrong with a project's credential for it.
    pub fn check_credential(&self, credential: &Credential) -> Result<(), String> {
        let Credential { user, secret, session_token, certificate } = credential;
        let only_certificate = self.auth == Some(Auth::Certificate);
        let problems = [
            (only_certificate && certificate.is_none(), "needs a certificate"),
            (only_certificate && secret.is_some(), "takes no secret"),
            (!only_certificate && secret.is_none(), "needs a secret"),
            (self.takes_user() && user.is_none(), "needs a user"),
            (!self.takes_user() && user.is_some(), "takes no user"),
            (self.auth != Some(Auth::Sigv4) && session_token.is_some(), "takes no session token"),
            (certificate.is_some() && self.url.scheme() != "https", "has no TLS for a certificate"),
        ];
        match problems.into_iter().find(|(is_so, _)| *is_so) {
            Some((_, problem)) => Err(format!("the endpoint {problem}")),
            None => credential.check(),
        }
    }

    fn takes_user(&self) -> bool {
        matches!(self.auth, Some(Auth::Basic | Auth::Oauth2 | Auth::Sigv4))
    }

    fn has_secret(&self) -> bool {
        self.secret.is_some() || self.secret_file.is_some()
    }

    /// Whether the operator has given it a secret or a certificate.
    pub fn has_operators_credential(&self) -> bool {
        self.has_secret() || self.tls.cert.is_some()
    }

    /// Whether several projects can act there with the operator's credential.
    pub fn is_shared(&self) -> bool {
        self.has_operators_credential() && self.projects.as_ref().is_none_or(|ids| ids.len() > 1)
    }

    /// Whether a project may use it.
    pub fn is_open_to(&self, project_id: &str) -> bool {
        self.projects.as_ref().is_none_or(|ids| ids.iter().any(|id| id == project_id))
    }

    /// The operator's credential, which may be empty.
    pub(crate) async fn operators_credential(&self) -> Result<Credential, Error> {
        let mut secret = self.secret.clone();
        if let Some(path) = &self.secret_file {
            let bytes = tokio::fs::read(path).await;
            let text =
                bytes.and_then(|it| cresset_text::decode(&it).map_err(std::io::Error::other));
            let unreadable =
                |error| Error::Config(format!("cannot read {}: {error}", path.display()));
            secret = Some(Secret::new(text.map_err(unreadable)?.trim()));
        }
        Ok(Credential { user: self.user.clone(), secret, ..Credential::default() })
    }
}

pub(crate) fn shadowing(name: &str) -> String {
    format!(
        "{name:?} is a type of OpenStack service, whose requests would go to this endpoint: give \
         the endpoint another name, or set replaces_catalog = true"
    )
}

/// What it means that an endpoint is shared.
pub fn sharing_note(name: &str) -> String {
    format!(
        "the endpoint {name} is shared: it takes all projects for one client. Cresset keeps each \
         project off the objects in another's stacks, but any of them can reach all else that is there"
    )
}
