//! The operator's rules for which of Keystone's roles may do what.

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
    /// The roles that may use a type for administrators, where `types` has no rule for it.
    /// Without them, it is left to the cloud to refuse.
    #[serde(skip)]
    pub admin_types: Option<Vec<String>>,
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
    pub fn against_type(&self, user: &Identity, name: &str, is_for_admins: bool) -> Option<String> {
        let applies = |pattern: &str| {
            pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
        };
        let rules = self.types.iter().filter(|(pattern, _)| applies(pattern));
        let mut rules = Vec::from_iter(rules.map(|(_, roles)| roles));
        if rules.is_empty() && is_for_admins {
            rules.extend(&self.admin_types);
        }
        let need = rules.into_iter().find_map(|roles| lacks(user, roles))?;
        Some(format!("you are not authorized: the type {name} {need}"))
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
