//! Keystone trusts, through which a server carries on users' work without their passwords.

use std::sync::Arc;

use async_trait::async_trait;
use cresset_cloud::Session;
use cresset_engine::Delegate;
use serde_json::{Value, json};

use super::memo::{KEPT_SESSIONS, Memo, SESSION_LIFE};
use super::{Role, ServiceAccount};
use crate::config::IdentityConfig;

/// Has each stack's user trust the service account.
pub(crate) struct Trusts {
    trustee: Arc<ServiceAccount>,
    roles: IdentityConfig,
    sessions: Memo<Session>,
}

impl Trusts {
    pub fn new(trustee: Arc<ServiceAccount>, roles: IdentityConfig) -> Self {
        Self { trustee, roles, sessions: Memo::new(KEPT_SESSIONS) }
    }
}

fn trust_id(delegation: &Value) -> Result<&str, String> {
    delegation["trust_id"].as_str().ok_or_else(|| "the stack has no trust".to_owned())
}

#[async_trait]
impl Delegate for Trusts {
    async fn delegate(&self, caller: &Session) -> Result<Value, String> {
        let trustee = self.trustee.session.identity();
        if caller.identity().cloud != trustee.cloud {
            return Err("the server's account is in another cloud".to_owned());
        }
        // The newest trust is the one in use, and a reader's could not do the stack's later work.
        if Role::of(caller.identity(), &self.roles) < Some(Role::Member) {
            return Err("the user is not a member".to_owned());
        }
        let id = caller.create_trust(&trustee.user_id).await.map_err(|error| error.to_string())?;
        Ok(json!({"trust_id": id}))
    }

    async fn open(&self, delegation: &Value) -> Result<Session, String> {
        let id = trust_id(delegation)?;
        let connect = async {
            let session =
                self.trustee.session.client().connect(&self.trustee.config.with_trust(id)).await;
            session.map(|session| (session, SESSION_LIFE)).map_err(|error| error.to_string())
        };
        self.sessions.get_or_ask(id.as_bytes(), connect).await
    }

    async fn revoke(&self, delegation: &Value) {
        let delete = async {
            let session = self.open(delegation).await?;
            session.delete_trust(trust_id(delegation)?).await.map_err(|error| error.to_string())
        };
        if let Err(error) = delete.await {
            tracing::warn!(%delegation, error, "could not delete a trust");
        }
    }
}
