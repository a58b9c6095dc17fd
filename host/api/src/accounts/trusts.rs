//! Keystone trusts, through which a server carries on users' work without their passwords.
//! Where there can be none, the user's token stands in for as long as it lasts.

use std::sync::Arc;

use async_trait::async_trait;
use cresset_cloud::{Error, Session};
use cresset_engine::Delegate;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::memo::{KEPT_SESSIONS, Memo, SESSION_LIFE};
use super::{Role, ServiceAccount};
use crate::config::IdentityConfig;

const TURNED_OFF: &str = "this server is set to use no trusts";

/// Has each stack's user trust the service account.
pub(crate) struct Trusts {
    trustee: Arc<ServiceAccount>,
    config: IdentityConfig,
    sessions: Memo<Session>,
}

/// A delegation as it is stored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored {
    TrustId(String),
    Token(String),
}

impl Stored {
    fn read(delegation: &Value) -> Result<Self, Error> {
        Self::deserialize(delegation)
            .map_err(|_| Error::Config("the stored credentials cannot be read".to_owned()))
    }
}

impl Trusts {
    pub fn new(trustee: Arc<ServiceAccount>, config: IdentityConfig) -> Self {
        Self { trustee, config, sessions: Memo::new(KEPT_SESSIONS) }
    }

    async fn log_in(&self, trust_id: &str) -> Result<Session, Error> {
        let connect = async {
            let config = self.trustee.config.with_trust(trust_id);
            Ok((self.trustee.session.client().connect(&config).await?, SESSION_LIFE))
        };
        self.sessions.get_or_ask(trust_id.as_bytes(), connect).await
    }
}

#[async_trait]
impl Delegate for Trusts {
    fn check(&self, caller: &Session) -> Result<(), String> {
        let identity = caller.identity();
        let obstacle = if !self.config.trusts {
            TURNED_OFF
        } else if identity.cloud != self.trustee.session.identity().cloud {
            "the server's account is in another cloud"
        } else if identity.access_rules.is_some() {
            "a trust would not be bound by the application credential's access rules"
        } else if Role::of(identity, &self.config) < Some(Role::Member) {
            "the user is not a member"
        } else {
            return Ok(());
        };
        Err(obstacle.to_owned())
    }

    async fn trust(&self, caller: &Session, marker: &str) -> Result<Value, Error> {
        let id = caller.create_trust(&self.trustee.session.identity().user_id, marker).await?;
        Ok(json!(Stored::TrustId(id)))
    }

    async fn find(&self, marker: &str) -> Result<Option<Value>, Error> {
        Ok(self.trustee.session.find_trust(marker).await?.map(|id| json!(Stored::TrustId(id))))
    }

    async fn token(&self, caller: &Session) -> Result<Value, Error> {
        Ok(json!(Stored::Token(caller.token().await?)))
    }

    async fn open(&self, delegation: &Value) -> Result<Session, Error> {
        match Stored::read(delegation)? {
            Stored::TrustId(id) if self.config.trusts => self.log_in(&id).await,
            Stored::TrustId(_) => Err(Error::Refused(TURNED_OFF.to_owned())),
            Stored::Token(token) => self.trustee.session_again(&token).await,
        }
    }

    async fn confirm(&self, delegation: &Value) -> Result<Session, Error> {
        let session = self.open(delegation).await?;
        let project = &session.identity().project_id;
        if self.trustee.check(&session.token().await?, project).await?.is_some() {
            return Ok(session);
        }
        // Keystone also revokes the tokens of a trust that still holds, as when a password changes.
        if let Stored::TrustId(id) = Stored::read(delegation)? {
            self.sessions.forget(id.as_bytes());
        }
        self.open(delegation).await
    }

    async fn revoke(&self, trust: &Value, user: Option<&Session>) -> Result<(), Error> {
        let Stored::TrustId(id) = Stored::read(trust)? else { return Ok(()) };
        let mut result = async { self.log_in(&id).await?.delete_trust(&id).await }.await;
        self.sessions.forget(id.as_bytes());
        // A trust stops working when its user loses one of its roles. The user can still delete
        // it, and so can an account that is an admin. Any account is told if it is gone.
        for session in user.into_iter().chain([&self.trustee.session]) {
            if matches!(result, Err(Error::Refused(_))) {
                result = session.delete_trust(&id).await;
            }
        }
        result
    }
}
