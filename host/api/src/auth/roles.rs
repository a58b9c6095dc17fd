//! What each role may do, as extractors that refuse anyone less.

use std::ops::Deref;

use axum::extract::FromRequestParts;
use cresset_cloud::Identity;
use cresset_engine::Caller;
use http::request::Parts;

use super::Principal;
use crate::config::IdentityConfig;
use crate::error::{ApiError, Reply};

/// Each role includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

    fn name(self) -> &'static str {
        match self {
            Self::Reader => "reader",
            Self::Member => "member",
            Self::Admin => "admin",
        }
    }
}

/// A user, or the local command line.
#[derive(Clone)]
pub(crate) struct Actor {
    /// None for a local command that has given no cloud.
    caller: Option<Caller>,
    role: Option<Role>,
}

impl Actor {
    pub(super) fn new(caller: Option<Caller>, role: Option<Role>) -> Self {
        Self { caller, role }
    }

    pub fn caller(&self) -> Reply<&Caller> {
        let no_cloud = || ApiError::bad_request("This request needs a cloud's credentials.");
        self.caller.as_ref().ok_or_else(no_cloud)
    }

    pub fn has(&self, role: Role) -> bool {
        self.role >= Some(role)
    }

    pub fn require(&self, role: Role) -> Reply<()> {
        let refusal = || format!("You are not authorized: this needs the {} role.", role.name());
        if self.has(role) { Ok(()) } else { Err(ApiError::forbidden(refusal())) }
    }

    pub fn project_id(&self) -> Option<&str> {
        Some(&self.caller.as_ref()?.session.identity().project_id)
    }

    pub fn user_name(&self) -> &str {
        self.caller.as_ref().map_or("operator", |caller| &caller.session.identity().user_name)
    }
}

impl Principal {
    /// The user, if it is one and has the role.
    pub fn with_role(self, role: Role) -> Reply<Actor> {
        match self {
            Self::User(actor) => actor.require(role).map(|()| actor),
            Self::Guest(_) => Err(crate::guest::out_of_bounds()),
        }
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Principal {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        parts.extensions.get().cloned().ok_or_else(ApiError::unauthorized)
    }
}

macro_rules! role_extractors {
    ($($role:ident),*) => {$(
        /// An [`Actor`] who has this role or a higher one.
        pub(crate) struct $role(pub Actor);

        impl<S: Send + Sync> FromRequestParts<S> for $role {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
                Principal::from_request_parts(parts, state).await?.with_role(Role::$role).map(Self)
            }
        }

        impl Deref for $role {
            type Target = Actor;

            fn deref(&self) -> &Actor {
                &self.0
            }
        }
    )*};
}

role_extractors!(Reader, Member, Admin);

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
