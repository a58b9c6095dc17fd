//! A root stack's rights to act for its users, and which work each of them serves.
//!
//! An operation acts for whoever asked for it. The stack's own work, such as scaling on an alarm,
//! acts for whoever gave it its template. So nobody's template runs with another's rights.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ids::DelegationId;
use crate::text::is_default;

/// The right to act for one user: a trust, or their token.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Delegation {
    pub id: DelegationId,
    pub user_id: String,
    /// The application credential or the like that stood for the user, if one did.
    #[serde(skip_serializing_if = "is_default")]
    pub credential: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_token: bool,
    /// What the [`Delegate`](crate::Delegate) gave.
    pub value: Value,
    /// The latest operation runs on it.
    pub serves_operation: bool,
    /// The stack's own work runs on it.
    pub serves_stack: bool,
}

/// Shows no value, which may be a token.
impl std::fmt::Debug for Delegation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Delegation").field("id", &self.id).finish_non_exhaustive()
    }
}

/// The rights with which a caller has an operation begun.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Grant {
    /// What it runs on. None for a local command's session, which is never stored.
    pub operation: Option<Delegation>,
    /// That is new to the stack.
    pub is_new: bool,
    /// What the stack's own work runs on from now on, if that changes.
    pub stack: Option<DelegationId>,
    /// What the user must know, if that will not last.
    pub warning: Option<String>,
}

/// A trust that no stack holds: one that is being made, or one that is to be revoked.
#[derive(Serialize, Deserialize)]
pub(crate) struct SpareTrust {
    pub user_id: String,
    /// None until the cloud has said that it made the trust.
    pub value: Option<Value>,
    /// When it became spare, in milliseconds since the epoch.
    pub since: u64,
    /// When to try again to revoke it.
    pub retry_at: u64,
}

/// Those in use, and the trusts of earlier operations, whose tasks may still be running.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Delegations(pub Vec<Delegation>);

impl Delegations {
    pub fn of_operation(&self) -> Option<&Delegation> {
        self.0.iter().find(|it| it.serves_operation)
    }

    pub fn of_stack(&self) -> Option<&Delegation> {
        self.0.iter().find(|it| it.serves_stack)
    }

    /// Whether all that a grant counts on is still here.
    pub fn admit(&self, grant: &Grant) -> bool {
        let own = grant.operation.as_ref().map(|it| &it.id);
        let is_here = |id: &DelegationId| {
            (grant.is_new && Some(id) == own) || self.0.iter().any(|it| it.id == *id)
        };
        own.into_iter().chain(&grant.stack).all(is_here)
    }

    /// Notes that an operation begins. With no grant, it is the stack's own work.
    pub fn begin(&mut self, grant: Option<&Grant>) {
        let Some(grant) = grant else {
            self.0.iter_mut().for_each(|it| it.serves_operation = it.serves_stack);
            return;
        };
        self.0.extend(grant.operation.clone().filter(|_| grant.is_new));
        for it in &mut self.0 {
            it.serves_operation = grant.operation.as_ref().is_some_and(|own| own.id == it.id);
            it.serves_stack = grant.stack.as_ref().map_or(it.serves_stack, |id| *id == it.id);
        }
        self.0.retain(|it| !it.is_token || it.serves_operation || it.serves_stack);
    }

    /// Whether there are any beside the one for the stack's own work.
    pub fn has_others(&self) -> bool {
        self.0.iter().any(|it| !it.serves_stack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grant(id: &str, is_new: bool, stack: Option<&str>) -> Grant {
        let is_token = id.starts_with("token");
        let operation = Some(Delegation { id: id.into(), is_token, ..Delegation::default() });
        Grant { operation, is_new, stack: stack.map(Into::into), warning: None }
    }

    fn ids(all: &Delegations) -> Vec<&str> {
        all.0.iter().map(|it| &*it.id).collect()
    }

    #[test]
    fn a_trust_is_held_once_and_a_token_only_while_it_serves() {
        let mut all = Delegations::default();
        all.begin(Some(&grant("trust", true, Some("trust"))));
        all.begin(Some(&grant("token 1", true, None)));
        all.begin(Some(&grant("token 2", true, None)));
        assert_eq!(ids(&all), ["trust", "token 2"]);
        assert_eq!(&*all.of_stack().unwrap().id, "trust");
        all.begin(Some(&grant("trust", false, None)));
        assert_eq!(ids(&all), ["trust"]);
    }

    #[test]
    fn a_grant_cannot_bring_back_a_trust_that_was_given_up() {
        let all = Delegations::default();
        assert!(all.admit(&grant("new", true, Some("new"))));
        assert!(!all.admit(&grant("old", false, None)));
        assert!(!all.admit(&grant("token", true, Some("old"))));
    }
}
