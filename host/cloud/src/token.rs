//! A Keystone token and what Keystone says of it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Secret;
use crate::catalog::Catalog;

/// A token that Keystone issued or vouched for.
#[derive(Debug, Clone)]
pub struct Token {
    /// The token itself.
    pub secret: Secret,
    /// Whose it is. With an impersonating trust, the trustor.
    pub user_id: String,
    /// That user's name.
    pub user_name: String,
    /// The id of that user's domain.
    pub user_domain_id: String,
    /// None if it is unscoped, or scoped to a domain or the system.
    pub project_id: Option<String>,
    /// That project's name.
    pub project_name: Option<String>,
    /// The names of its roles.
    pub roles: Vec<String>,
    /// False if Keystone names an admin project, and this is another.
    pub is_admin_project: bool,
    /// The trust that it came from, if any.
    pub trust_id: Option<String>,
    /// What it came from, unless its user logged in for it: an application credential,
    /// a trust, or the like.
    pub credential: Option<String>,
    /// The only requests that it may make, if its application credential names any.
    pub access_rules: Option<Vec<AccessRule>>,
    /// When it ends, by Keystone's clock.
    pub expires_at: Timestamp,
    pub(crate) issued_at: Option<Timestamp>,
    pub(crate) catalog: Arc<Catalog>,
}

/// One kind of request that an application credential may make.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AccessRule {
    /// The service's type in the catalog.
    pub service: String,
    /// Such as `GET`.
    pub method: String,
    /// A pattern, in which `*` and `{name}` stand for one segment, and `**` for anything.
    pub path: String,
}

#[derive(Deserialize)]
struct Envelope {
    token: Body,
}

#[derive(Deserialize)]
struct Body {
    user: Entity,
    project: Option<Entity>,
    #[serde(default)]
    roles: Vec<Entity>,
    #[serde(rename = "OS-TRUST:trust")]
    trust: Option<Entity>,
    application_credential: Option<Application>,
    #[serde(rename = "OS-OAUTH1")]
    oauth: Option<OAuth>,
    #[serde(default)]
    methods: Vec<String>,
    is_admin_project: Option<bool>,
    expires_at: Timestamp,
    issued_at: Option<Timestamp>,
    #[serde(default)]
    catalog: Catalog,
}

#[derive(Deserialize)]
struct Application {
    id: String,
    access_rules: Option<Vec<AccessRule>>,
}

#[derive(Deserialize)]
struct OAuth {
    access_token_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entity {
    id: String,
    name: String,
    domain: Option<Box<Entity>>,
}

impl Token {
    pub(crate) fn parse(secret: Secret, body: &[u8]) -> serde_json::Result<Self> {
        let Envelope { token } = serde_json::from_slice(body)?;
        let (project_id, project_name) = token.project.map(|p| (p.id, p.name)).unzip();
        let trust_id = token.trust.map(|trust| trust.id);
        let (application, access_rules) =
            token.application_credential.map(|it| (it.id, it.access_rules)).unzip();
        let credential = application
            .or(trust_id.clone())
            .or(token.oauth.map(|oauth| oauth.access_token_id))
            .or(token.methods.into_iter().find(|method| method == "ec2credential"));
        Ok(Self {
            secret,
            user_id: token.user.id,
            user_name: token.user.name,
            user_domain_id: token.user.domain.map(|domain| domain.id).unwrap_or_default(),
            project_id,
            project_name,
            roles: token.roles.into_iter().map(|role| role.name).collect(),
            is_admin_project: token.is_admin_project.unwrap_or(true),
            trust_id,
            credential,
            access_rules: access_rules.flatten(),
            expires_at: token.expires_at,
            issued_at: token.issued_at,
            catalog: Arc::new(token.catalog),
        })
    }

    /// How long it has left, by this machine's clock.
    pub fn remaining(&self) -> Duration {
        self.life_from(Timestamp::now())
    }

    /// How long it was issued for, which needs no agreement between the clocks.
    pub(crate) fn lifetime(&self) -> Duration {
        self.life_from(self.issued_at.unwrap_or_else(Timestamp::now))
    }

    fn life_from(&self, start: Timestamp) -> Duration {
        self.expires_at.duration_since(start).try_into().unwrap_or_default()
    }
}
