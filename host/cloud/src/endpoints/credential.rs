//! What a project signs its requests to a named endpoint with.

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::{Auth, NamedEndpoint};
use crate::{Error, Secret, Session};

/// The most bytes of any one part. A chain of certificates is the longest.
const LONGEST: usize = 64 << 10;

/// A credential for one named endpoint.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Credential {
    /// The user's name, the client's id, or the access key's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The header's whole value, the password, the client's secret, or the secret access key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
    /// For SigV4 with temporary keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_token: Option<Secret>,
    /// A client certificate and its key, as PEM.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub certificate: Option<Secret>,
}

/// Keeps projects' credentials.
pub trait Vault: Send + Sync {
    /// A project's credential for an endpoint, if it has set one.
    fn get<'a>(
        &'a self,
        project_id: &'a str,
        endpoint: &'a str,
    ) -> BoxFuture<'a, Result<Option<Credential>, Error>>;
}

impl Credential {
    pub(super) fn check(&self) -> Result<(), String> {
        let secrets = [&self.secret, &self.session_token].into_iter().flatten();
        for text in secrets.map(Secret::expose).chain(self.user.as_deref()) {
            if text.is_empty() || text.len() > LONGEST || text.contains(char::is_control) {
                return Err(format!("a user or a secret is one line of 1 to {LONGEST} bytes"));
            }
        }
        let is_usable =
            |pem: &str| pem.len() <= LONGEST && reqwest::Identity::from_pem(pem.as_bytes()).is_ok();
        match self.certificate.as_ref().is_none_or(|pem| is_usable(pem.expose())) {
            true => Ok(()),
            false => Err("the certificate must be PEM, with its unencrypted key".to_owned()),
        }
    }
}

impl Session {
    /// What this project signs with at a named endpoint: its own credential, or else the operator's.
    pub(crate) async fn credential_at(
        &self,
        name: &str,
        endpoint: &NamedEndpoint,
    ) -> Result<Credential, Error> {
        let credential = self.credential_of(&self.identity().project_id, name, endpoint).await?;
        let is_enough = match endpoint.auth {
            None => true,
            Some(Auth::Certificate) => {
                credential.certificate.is_some() || endpoint.tls.cert.is_some()
            }
            Some(_) => credential.secret.is_some(),
        };
        is_enough.then_some(credential).ok_or_else(|| {
            Error::Config(format!(
                "the project has no credential for {name}: set one with `cresset credential set {name}`"
            ))
        })
    }

    async fn credential_of(
        &self,
        project_id: &str,
        name: &str,
        endpoint: &NamedEndpoint,
    ) -> Result<Credential, Error> {
        if let Some(vault) = &self.client().0.vault
            && let Some(own) = vault.get(project_id, name).await?
        {
            return Ok(own);
        }
        endpoint.operators_credential().await
    }

    /// Fails if the project could send nothing to a service: if there is none of that name, or if
    /// it needs a credential that the project lacks.
    pub async fn check_reach(&self, service: &str) -> Result<(), Error> {
        self.root(service)?;
        match self.named_endpoint(service) {
            Some(endpoint) => self.credential_at(service, endpoint).await.map(drop),
            None => Ok(()),
        }
    }

    /// Whether an id at a named endpoint means something only within one account.
    pub fn has_separate_accounts(&self, service: &str) -> bool {
        self.named_endpoint(service).is_some_and(|endpoint| endpoint.separate_accounts)
    }

    /// Whether a named endpoint takes another project for the same client as this one.
    pub async fn shares_account(&self, service: &str, project_id: &str) -> Result<bool, Error> {
        let Some(endpoint) = self.named_endpoint(service) else { return Ok(false) };
        let own = self.credential_of(&self.identity().project_id, service, endpoint).await?;
        let other = self.credential_of(project_id, service, endpoint).await?;
        Ok(own == other || (own.user.is_some() && own.user == other.user))
    }
}
