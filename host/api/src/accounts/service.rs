//! The server's own account, through which it validates users' tokens.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use cresset_cloud::{Client, CloudConfig, Error, Proof, Session, SignIn, Slots, Token};
use http::header::WWW_AUTHENTICATE;
use serde_json::Value;

use super::memo::Memo;
use super::recent::Recent;
use super::strangers::{self, Strangers};
use crate::config::IdentityConfig;
use crate::error::{ApiError, Reply};

/// Tokens whose sessions are kept. Each holds a catalog.
const KEPT_TOKENS: usize = 1024;

/// Tokens of which only the project, or the refusal, is kept.
const KNOWN_TOKENS: usize = 32 * 1024;

/// How long a refusal is remembered. It is short, since one of Keystone's hosts may refuse a token
/// that another has only just issued.
const REFUSAL_LIFE: Duration = Duration::from_secs(5);

/// How long a check may take with its wait for a slot: twice as long as a silent Keystone keeps one.
const CHECK_PATIENCE: Duration = Duration::from_secs(40);

pub(crate) struct ServiceAccount {
    pub config: CloudConfig,
    pub session: Session,
    cache_life: Duration,
    users: Memo<Session>,
    /// The project of each token that was valid when it was last checked. It grants nothing, and
    /// only says in whose name the token is checked again.
    projects: Recent<Arc<str>>,
    refusals: Recent<Flaw>,
    strangers: Strangers,
    checks: Slots,
}

/// Why a token opens nothing.
#[derive(Clone, Copy)]
enum Flaw {
    Invalid,
    Unscoped,
}

/// An error, and how long to hold it back.
type Refusal = (ApiError, Duration);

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
            projects: Recent::new(KNOWN_TOKENS),
            refusals: Recent::new(KNOWN_TOKENS),
            strangers: Strangers::new(),
            checks: client.options().slots("identity"),
        })
    }

    /// The session of a token's holder. `claim` is the project that the request's URL names.
    pub async fn session_for(
        &self,
        token: &str,
        client: Option<IpAddr>,
        claim: &str,
    ) -> Reply<Session> {
        if token.is_empty() {
            return Err(self.refusal(Flaw::Invalid));
        }
        match self.users.get_or_ask(token.as_bytes(), self.validate(token, client, claim)).await {
            Ok(session) => Ok(session),
            Err((error, hold)) => {
                if !hold.is_zero() {
                    tokio::time::sleep(hold).await;
                }
                Err(error)
            }
        }
    }

    /// A token of the user whose EC2 credentials have signed a request. Bad signatures are slowed
    /// as bad tokens are.
    pub async fn token_of_signer(&self, signed: &Value, client: Option<IpAddr>) -> Reply<String> {
        let source = strangers::source(client);
        self.strangers.before_check(&source, "").await;
        let token = self.checks.run(&source, self.session.token_of_signer(signed)).await;
        let Some(token) = token.map_err(unavailable)? else {
            tokio::time::sleep(self.strangers.refused(&source)).await;
            return Err(ApiError::unauthorized());
        };
        self.strangers.vouched_for(&source);
        Ok(token.secret.expose().to_owned())
    }

    /// Passes a user's proof on to Keystone. Bad ones are slowed as bad tokens are.
    pub async fn sign_in(
        &self,
        proof: &Proof,
        project_id: Option<&str>,
        client: Option<IpAddr>,
    ) -> Reply<SignIn> {
        let source = strangers::source(client);
        self.strangers.before_check(&source, "").await;
        let outcome = self.checks.run(&source, self.session.sign_in(proof, project_id)).await;
        match outcome.map_err(unavailable)? {
            accepted @ SignIn::Accepted(..) => {
                self.strangers.vouched_for(&source);
                Ok(accepted)
            }
            refusal => {
                tokio::time::sleep(self.strangers.refused(&source)).await;
                Ok(refusal)
            }
        }
    }

    /// The session of a token that a stack has kept.
    pub async fn session_again(&self, token: &str) -> Result<Session, Error> {
        let validate = async {
            let ended = || Error::Refused("it has no trust, and its user's token has ended".into());
            let project = self.projects.get(token).unwrap_or_default();
            let token = self.check(token, &project).await?.ok_or_else(ended)?;
            Ok((self.session.for_token(&token)?, self.cache_life.min(token.remaining())))
        };
        self.users.get_or_ask(token.as_bytes(), validate).await
    }

    /// Asks Keystone about a token, in a slot of the project or address that wants to know.
    pub async fn check(&self, token: &str, party: &str) -> Result<Option<Token>, Error> {
        let check = self.checks.run(party, self.session.validate_token(token));
        let late = |_| Error::Unreachable("Keystone is behind with checking tokens".to_owned());
        tokio::time::timeout(CHECK_PATIENCE, check).await.map_err(late)?
    }

    async fn validate(
        &self,
        secret: &str,
        client: Option<IpAddr>,
        claim: &str,
    ) -> Result<(Session, Duration), Refusal> {
        let at_once = |error| (error, Duration::ZERO);
        if let Some(flaw) = self.refusals.get(secret) {
            return Err(at_once(self.refusal(flaw)));
        }
        let (known, source) = (self.projects.get(secret), strangers::source(client));
        if known.is_none() {
            self.strangers.before_check(&source, claim).await;
        }
        let token = self.check(secret, known.as_deref().unwrap_or(&source)).await;
        let token = token.map_err(|error| at_once(unavailable(error)))?;

        let flaw = if token.is_some() { Flaw::Unscoped } else { Flaw::Invalid };
        let Some(token @ Token { project_id: Some(project), .. }) = &token else {
            self.projects.forget(secret);
            self.refusals.put(secret, flaw, REFUSAL_LIFE.min(self.cache_life));
            let hold = known.map_or_else(|| self.strangers.refused(&source), |_| Duration::ZERO);
            return Err((self.refusal(flaw), hold));
        };
        let session = self.session.for_token(token).map_err(|error| at_once(error.into()))?;
        if known.is_none() {
            self.strangers.vouched_for(&source);
        }
        self.projects.put(secret, project.as_str().into(), token.remaining());
        Ok((session, self.cache_life.min(token.remaining())))
    }

    fn refusal(&self, flaw: Flaw) -> ApiError {
        match flaw {
            Flaw::Unscoped => ApiError::forbidden("The token is not scoped to a project."),
            Flaw::Invalid => {
                let challenge = format!("Keystone uri=\"{}\"", self.session.auth_url());
                ApiError::unauthorized().with_header(WWW_AUTHENTICATE, challenge)
            }
        }
    }
}

fn unavailable(error: Error) -> ApiError {
    tracing::error!(%error, "could not validate a token");
    ApiError::unavailable("The identity service is not available.")
}
