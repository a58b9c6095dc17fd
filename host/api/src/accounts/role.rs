//! The role that a user's Keystone roles amount to.

use cresset_cloud::Identity;
use schemars::JsonSchema;
use serde::Serialize;

use crate::config::IdentityConfig;

/// Each role includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Reader,
    Member,
    Admin,
}

impl Role {
    /// An admin of any project but Keystone's admin project is only a member of their own.
    pub fn of(identity: &Identity, config: &IdentityConfig) -> Option<Self> {
        let has = |names: &[String]| {
            identity
                .roles
                .iter()
                .any(|role| names.iter().any(|name| name.eq_ignore_ascii_case(role)))
        };
        if has(&config.admin_roles) && identity.is_admin_project {
            Some(Self::Admin)
        } else if has(&config.admin_roles) || has(&config.member_roles) {
            Some(Self::Member)
        } else {
            has(&config.reader_roles).then_some(Self::Reader)
        }
    }

    /// Whether a user has no role but a reader's. A local command may have roles that mean
    /// nothing to this host, and that the cloud lets do anything.
    pub fn only_reads(identity: &Identity, config: &IdentityConfig) -> bool {
        let reads =
            |role: &String| config.reader_roles.iter().any(|it| it.eq_ignore_ascii_case(role));
        !identity.roles.is_empty() && identity.roles.iter().all(reads)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Reader => "reader",
            Self::Member => "member",
            Self::Admin => "admin",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn role(names: &[&str], is_admin_project: bool) -> Option<Role> {
        let roles = names.iter().map(ToString::to_string).collect();
        Role::of(
            &Identity { roles, is_admin_project, ..Identity::default() },
            &IdentityConfig::default(),
        )
    }

    #[test]
    fn the_highest_role_counts() {
        assert_eq!(role(&["reader", "Member"], true), Some(Role::Member));
        assert_eq!(role(&["reader"], true), Some(Role::Reader));
        assert_eq!(role(&["heat_stack_user"], true), None);
    }

    #[test]
    fn only_the_admin_projects_admins_reach_other_projects() {
        assert_eq!(role(&["admin"], true), Some(Role::Admin));
        assert_eq!(role(&["admin"], false), Some(Role::Member));
    }
}
