//! Sessions for another region or another cloud, which a template names.

use std::sync::Arc;

use cresset_contract::{Fault, Method, ObjectKind, Request};
use serde::{Deserialize, Serialize};

use crate::catalog::http_url;
use crate::keystone::Keystone;
use crate::message::refusal;
use crate::renewal::Renewal;
use crate::{CloudConfig, Session, services};

/// Where a resource's requests go, in the words of the property that says so.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// Default: the stack's own, or on another cloud its first.
    pub region_name: Option<String>,
    /// The id or URL of a secret in Barbican that holds a login.
    pub credential_secret_id: Option<String>,
    /// The certificates to trust there, as PEM.
    pub ca_cert: Option<String>,
    /// Accept any certificate there.
    pub insecure: Option<bool>,
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

impl Session {
    /// Whether a place is this session's own region, with its own credential.
    pub fn is_at(&self, place: &Place) -> bool {
        given(&place.credential_secret_id).is_none()
            && given(&place.region_name).is_none_or(|region| region == self.identity().region)
    }

    /// A session for a place. With no credential of its own, it shares this one's token.
    pub async fn go_to(&self, place: &Place) -> Result<Self, Fault> {
        let home = &self.0.keystone;
        let mut config = match given(&place.credential_secret_id) {
            Some(secret) => self.login_in(secret).await?,
            None => {
                CloudConfig { services: Default::default(), ..CloudConfig::clone(&home.config) }
            }
        };
        config.region = given(&place.region_name).map(str::to_owned).or(config.region);
        config.tls.authorities = given(&place.ca_cert).map(str::to_owned);
        config.tls.insecure |= place.insecure == Some(true);
        let keystone = Keystone::new(self.client(), &config)?;
        let renewal = match given(&place.credential_secret_id) {
            Some(_) => Arc::new(Renewal::log_in(keystone.clone()).await?),
            None => self.0.renewal.clone(),
        };
        Ok(Self::of(keystone, renewal, true)?)
    }

    /// The login that a secret holds, if it is for this cloud or for one that the operator allows.
    async fn login_in(&self, secret: &str) -> Result<CloudConfig, Fault> {
        let invalid =
            |why: &str| Fault::new(Fault::INVALID, format!("credential_secret_id: {why}"));
        let document = serde_json::from_slice(&self.payload_of(secret).await?)
            .map_err(|_| invalid("the secret is not JSON with auth_type and auth"))?;
        let login = CloudConfig::of_login(&document).map_err(|why| invalid(&why))?;
        let root = |url: &str| {
            http_url(url, "auth_url").map(|it| services::versioned_root("identity", it))
        };
        let (wanted, home) = (root(&login.auth_url)?, &self.0.keystone.config);
        if wanted == *self.auth_url() {
            let (region, interface) =
                (Some(self.identity().region.clone()), home.interface.clone());
            return Ok(CloudConfig { region, interface, tls: home.tls.clone(), ..login });
        }
        let mut allowed = self.client().options().remote_clouds.iter();
        if allowed.any(|url| root(url).is_ok_and(|url| url == wanted)) {
            return Ok(login);
        }
        let cause =
            format!("the operator has not listed the cloud at {wanted} in cloud.remote_clouds");
        Err(Fault::new(Fault::DENIED, cause))
    }

    async fn payload_of(&self, secret: &str) -> Result<Vec<u8>, Fault> {
        let (service, path) = ("key-manager".to_owned(), "/secrets".to_owned());
        let kind = ObjectKind { service, path, id_is_url: true, ..ObjectKind::default() };
        let read = kind.object_request(Method::Get, kind.plain_id(secret));
        let headers = vec![("Accept".to_owned(), "application/octet-stream".to_owned())];
        let request = Request { path: format!("{}/payload", read.path), headers, ..read };
        let response = self.send(&request).await?;
        if response.is_success() { Ok(response.body) } else { Err(refusal(&request, &response)) }
    }
}
