//! The operator's rules for which of Keystone's roles may do what. They only take rights away.

use std::collections::BTreeMap;

use cresset_cloud::Identity;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// What a rule can be about. Each stands for all the requests that have its effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Deed {
    Create,
    /// Also an import.
    Adopt,
    /// Also the apply of a saved plan, and a rollback to a revision.
    Update,
    Delete,
    /// Also an export.
    Abandon,
    Cancel,
    Check,
    /// Also a resume.
    Suspend,
    /// Taking one, and deleting one.
    Snapshot,
    Restore,
    Protect,
    Unprotect,
    /// A user's, and the clearing of a hook.
    Signal,
    MarkUnhealthy,
}

/// A user needs one of the roles of each rule that applies.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    /// The roles that may do something to a stack.
    pub actions: BTreeMap<Deed, Vec<String>>,
    /// The roles that may make or change a resource of a type. A name may end in `*`.
    pub types: BTreeMap<String, Vec<String>>,
}

impl Roles {
    /// Refuses a user whom a rule keeps from doing something.
    pub fn check(&self, user: &Identity, deed: Deed) -> Result<()> {
        let Some(need) = self.actions.get(&deed).and_then(|roles| lacks(user, roles)) else {
            return Ok(());
        };
        let deed = serde_json::json!(deed);
        Err(Error::Forbidden(format!("You are not authorized: the action {deed} {need}.")))
    }

    /// Why a user may not use a type, if a rule says so.
    pub(crate) fn against_type(&self, user: &Identity, name: &str) -> Option<String> {
        let applies = |pattern: &str| {
            pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
        };
        let mut rules = self.types.iter().filter(|(pattern, _)| applies(pattern));
        let need = rules.find_map(|(_, roles)| lacks(user, roles))?;
        Some(format!("you are not authorized: the type {name} {need}"))
    }

    /// Whether a user may use a type.
    pub fn allow_type(&self, user: &Identity, name: &str) -> bool {
        self.against_type(user, name).is_none()
    }
}

/// What a rule asks of a user who has none of its roles.
fn lacks(user: &Identity, roles: &[String]) -> Option<String> {
    if roles.iter().any(|role| user.roles.iter().any(|own| own.eq_ignore_ascii_case(role))) {
        return None;
    }
    Some(match roles {
        [] => "is turned off here".to_owned(),
        _ => format!("needs the role {}", roles.join(" or ")),
    })
}
