//! One credential on one cloud: who it is, and where its services are.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use url::Url;

use crate::endpoints::shadowing;
use crate::keystone::Keystone;
use crate::renewal::Renewal;
use crate::{AccessRule, Client, CloudConfig, Error, NamedEndpoint, Secret, Token};

/// Who a session is, and where.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    /// The cloud's stable name: its normalised auth URL, unless the settings give another.
    pub cloud: String,
    /// The region, or empty if the catalog names none.
    pub region: String,
    /// The project's id.
    pub project_id: String,
    /// The project's name.
    pub project_name: String,
    /// The user's id.
    pub user_id: String,
    /// The user's name.
    pub user_name: String,
    /// The names of the user's roles in the project.
    pub roles: Vec<String>,
    /// False if Keystone names an admin project, and this is another.
    pub is_admin_project: bool,
    /// The application credential, trust or the like that stands for the user, if one does.
    pub credential: Option<String>,
    /// The only requests that it may make, if its application credential names any.
    pub access_rules: Option<Vec<AccessRule>>,
}

impl Identity {
    /// Whether it has the role that OpenStack's stock policies take for an administrator's.
    pub fn is_admin(&self) -> bool {
        self.roles.iter().any(|role| role == "admin")
    }
}

/// A logged-in client. Cheap to clone; clones share the token.
#[derive(Clone)]
pub struct Session(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub keystone: Keystone,
    pub renewal: Arc<Renewal>,
    /// Until when each service has asked this credential to stay away.
    pub pauses: Mutex<HashMap<String, Instant>>,
    identity: Identity,
    /// It is for a place that a template names, where the operator's named endpoints are not.
    is_away: bool,
    /// The user's own session, if this one is from their trust and they have begun the work.
    pub in_person: Option<Session>,
}

impl Session {
    pub(crate) fn new(keystone: Keystone, renewal: Renewal) -> Result<Self, Error> {
        Self::of(keystone, Arc::new(renewal), false)
    }

    pub(crate) fn of(
        keystone: Keystone,
        renewal: Arc<Renewal>,
        is_away: bool,
    ) -> Result<Self, Error> {
        let (config, token) = (&keystone.config, &renewal.first);
        let Some(project_id) = token.project_id.clone() else {
            let message = "the token is for no project; set project_name (OS_PROJECT_NAME)";
            return Err(Error::Config(message.to_owned()));
        };
        let regions = token.catalog.regions();
        let region = config.region.as_deref().or(regions.first().copied()).unwrap_or_default();
        if !regions.is_empty() && !regions.contains(&region) {
            return Err(Error::Config(format!(
                "unknown region {region:?}; the cloud has {regions:?}"
            )));
        }
        let identity = Identity {
            cloud: config.identity.clone().unwrap_or_else(|| keystone.root.to_string()),
            region: region.to_owned(),
            project_id,
            project_name: token.project_name.clone().unwrap_or_default(),
            user_id: token.user_id.clone(),
            user_name: token.user_name.clone(),
            roles: token.roles.clone(),
            is_admin_project: token.is_admin_project,
            credential: token.credential.clone(),
            access_rules: token.access_rules.clone(),
        };
        let (pauses, in_person) = (Mutex::default(), None);
        Ok(Self(Arc::new(Inner { keystone, renewal, pauses, identity, is_away, in_person })))
    }

    /// The same, with the user's own token for the services that make a trust of their own from it.
    /// Keystone lets no token from a trust do that.
    pub fn begun_by(&self, user: &Self) -> Self {
        let Inner { keystone, renewal, identity, is_away, .. } = &*self.0;
        Self(Arc::new(Inner {
            keystone: keystone.clone(),
            renewal: renewal.clone(),
            pauses: Mutex::default(),
            identity: identity.clone(),
            is_away: *is_away,
            in_person: Some(user.clone()),
        }))
    }

    /// Who it is.
    pub fn identity(&self) -> &Identity {
        &self.0.identity
    }

    /// The client that it belongs to.
    pub fn client(&self) -> &Client {
        &self.0.keystone.client
    }

    /// Keystone's URL, ending in `/v3`.
    pub fn auth_url(&self) -> &Url {
        &self.0.keystone.root
    }

    /// When the token that it began with ends.
    pub fn expires_at(&self) -> jiff::Timestamp {
        self.0.renewal.first.expires_at
    }

    /// A token to use now, renewed first if it is near its end.
    pub async fn token(&self) -> Result<String, Error> {
        Ok(self.0.renewal.current().await?.expose().to_owned())
    }

    /// The versioned root of a service or a named endpoint, or none if there is no such thing.
    pub fn endpoint(&self, service: &str) -> Result<Option<Url>, Error> {
        let Some(named) = self.named_endpoint(service) else { return self.listed(service) };
        if !named.replaces_catalog && self.listed(service).is_ok_and(|url| url.is_some()) {
            return Err(Error::Config(format!(
                "cloud.endpoints.{service}: {}",
                shadowing(service)
            )));
        }
        Ok(Some(named.url.clone()))
    }

    fn listed(&self, service: &str) -> Result<Option<Url>, Error> {
        let config = &self.0.keystone.config;
        if service == "identity" && !config.services.contains_key(service) {
            return Ok(Some(self.auth_url().clone()));
        }
        let Identity { region, project_id, .. } = self.identity();
        self.0.renewal.first.catalog.root(service, config, region, project_id)
    }

    /// The root of a service as the catalog gives it to the public, whatever this session uses.
    pub fn public_endpoint(&self, service: &str) -> Result<Option<Url>, Error> {
        let mut config = CloudConfig::clone(&self.0.keystone.config);
        config.interface = None;
        config.services.clear();
        let Identity { region, project_id, .. } = self.identity();
        self.0.renewal.first.catalog.root(service, &config, region, project_id)
    }

    /// A bare HTTP client for a URL, with this cloud's certificates. It adds no
    /// token, and follows no redirect.
    pub fn http_client(&self, url: &Url) -> Result<reqwest::Client, Error> {
        self.client().0.transport.pool(url, &self.0.keystone.config.tls, None)
    }

    /// Asks Keystone about someone's token. None if it is wrong, expired or revoked.
    /// Whoever serves a request on the strength of it must enforce its access rules.
    pub async fn validate_token(&self, token: &str) -> Result<Option<Token>, Error> {
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(None);
        }
        let (keystone, subject) = (&self.0.keystone, Secret::new(token));
        let own = self.0.renewal.current().await?;
        let mut response = keystone.check(&own, &subject).await?;
        if response.status == 401 && self.0.renewal.replace(&own).await? {
            response = keystone.check(&self.0.renewal.current().await?, &subject).await?;
        }
        if matches!(response.status, 401 | 403) {
            // An account with no service role may not check tokens, but a token may check itself.
            response = keystone.check(&subject, &subject).await?;
        }
        match response.status {
            400 | 401 | 404 | 414 | 431 => Ok(None),
            _ => keystone.token(subject, &response).map(Some),
        }
    }

    /// A session for a validated token, with this one's region, interface and
    /// certificates. It makes no call, and ends when the token does.
    pub fn for_token(&self, token: &Token) -> Result<Self, Error> {
        self.derive(Renewal::from_token(token.clone(), None))
    }

    /// The same user's session, which logs in with `config`, usually a trust,
    /// once its token is near its end. It makes no call.
    pub fn renewed_by(&self, config: &CloudConfig) -> Result<Self, Error> {
        let keystone = Keystone::new(self.client(), config)?;
        self.derive(Renewal::from_token(self.0.renewal.first.clone(), Some(keystone)))
    }

    fn derive(&self, renewal: Renewal) -> Result<Self, Error> {
        Self::new(self.0.keystone.clone(), renewal)
    }

    /// Whether a service is one that the operator has named, outside the catalog.
    pub fn is_named_endpoint(&self, service: &str) -> bool {
        self.named_endpoint(service).is_some()
    }

    pub(crate) fn named_endpoint(&self, service: &str) -> Option<&NamedEndpoint> {
        let named = self.client().options().endpoints.get(service)?;
        (named.is_open_to(&self.identity().project_id) && !self.0.is_away).then_some(named)
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Session").field(self.identity()).finish()
    }
}
