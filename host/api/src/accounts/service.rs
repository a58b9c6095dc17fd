//! The server's own account, through which it validates users' tokens.

use std::net::IpAddr;
use std::time::Duration;

use cresset_cloud::{Client, CloudConfig, Error, Session};
use http::header::WWW_AUTHENTICATE;

use super::memo::Memo;
use crate::config::IdentityConfig;
use crate::error::{ApiError, Reply};
use crate::rate::RateLimit;

/// Bad tokens that one address may have checked: a second, and at once. Each costs Keystone work.
const FAILURES: (u32, u32) = (20, 500);

const KEPT_TOKENS: usize = 1024;

pub(crate) struct ServiceAccount {
    pub config: CloudConfig,
    pub session: Session,
    cache_life: Duration,
    users: Memo<Session>,
    failures: RateLimit,
}

impl ServiceAccount {
    pub async fn connect(
        client: &Client,
        config: CloudConfig,
        identity: &IdentityConfig,
    ) -> Result<Self, Error> {
        Ok(Self {
            session: client.connect(&config).await?,
            config,
            cache_life: Duration::from_secs(identity.token_cache_seconds.into()),
            users: Memo::new(KEPT_TOKENS),
            failures: RateLimit::new(FAILURES.0, FAILURES.1),
        })
    }

    /// The session of a token's holder.
    pub async fn session_for(&self, token: &str, client: Option<IpAddr>) -> Reply<Session> {
        if token.is_empty() {
            return Err(self.challenge());
        }
        self.users.get_or_ask(token.as_bytes(), self.validate(token, client)).await
    }

    /// The session of a token that a stack has kept.
    pub async fn session_again(&self, token: &str) -> Result<Session, Error> {
        let validate = async {
            let ended = || Error::Refused("it has no trust, and its user's token has ended".into());
            let token = self.session.validate_token(token).await?.ok_or_else(ended)?;
            Ok((self.session.for_token(&token)?, self.cache_life.min(token.remaining())))
        };
        self.users.get_or_ask(token.as_bytes(), validate).await
    }

    async fn validate(&self, token: &str, client: Option<IpAddr>) -> Reply<(Session, Duration)> {
        let client = client.map(|address| address.to_string()).unwrap_or_default();
        self.failures.check(&client)?;
        let token = self.session.validate_token(token).await.map_err(|error| {
            tracing::error!(%error, "could not validate a token");
            ApiError::unavailable("The identity service is not available.")
        })?;
        let Some(token) = token else {
            self.failures.take(&client)?;
            return Err(self.challenge());
        };
        if token.project_id.is_none() {
            return Err(ApiError::forbidden("The token is not scoped to a project."));
        }
        Ok((self.session.for_token(&token)?, self.cache_life.min(token.remaining())))
    }

    fn challenge(&self) -> ApiError {
        let challenge = format!("Keystone uri=\"{}\"", self.session.auth_url());
        ApiError::unauthorized().with_header(WWW_AUTHENTICATE, challenge)
    }
}
