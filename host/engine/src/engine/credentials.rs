//! Whose rights an operation runs with, and for how long.

use cresset_cloud::Session;

use super::Engine;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::records::{Delegation, StackRecord};

impl Engine {
    /// The session for work on a root stack, and a new delegation if one was needed
    /// and `may_delegate`.
    pub(super) async fn credentials(
        &self,
        caller: &Caller,
        root: &StackRecord,
        may_delegate: bool,
    ) -> Result<(Session, Option<Delegation>)> {
        if caller.tenant() != root.tenant {
            return Ok((self.session_for(caller, root).await?, None));
        }
        let Some(delegate) = &self.host.delegate else {
            self.host.leases.sessions.lock().insert(root.tenant.clone(), caller.session.clone());
            return Ok((caller.session.clone(), None));
        };
        let user_id = &caller.session.identity().user_id;
        if let Some(last) =
            root.delegations.last().filter(|last| last.user_id == *user_id || !may_delegate)
            && let Ok(session) = delegate.open(&last.value).await
        {
            return Ok((session, None));
        }
        if may_delegate {
            let delegated = async {
                let value = delegate.delegate(&caller.session).await?;
                Ok::<_, String>((
                    delegate.open(&value).await?,
                    Some(Delegation { user_id: user_id.clone(), value }),
                ))
            };
            match delegated.await {
                Ok(delegated) => return Ok(delegated),
                Err(cause) => tracing::warn!(
                    stack = %root.id,
                    cause,
                    "work will last only as long as the caller's token"
                ),
            }
        }
        Ok((caller.session.clone(), None))
    }

    pub(super) async fn revoke_if_refused<T>(
        &self,
        result: Result<T>,
        delegation: Option<Delegation>,
    ) -> Result<T> {
        // After a store error, the delegation may have been stored after all.
        let is_refused = result
            .as_ref()
            .is_err_and(|error| !matches!(error, Error::Store(_) | Error::ShuttingDown));
        if let Some((delegate, delegation)) =
            self.host.delegate.as_ref().zip(delegation).filter(|_| is_refused)
        {
            delegate.revoke(&delegation.value).await;
        }
        result
    }
}
