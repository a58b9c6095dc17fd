//! What each role may do, as extractors that refuse anyone less.

use std::ops::Deref;

use axum::extract::FromRequestParts;
use cresset_engine::Caller;
use http::request::Parts;

use super::Principal;
use crate::accounts::Role;
use crate::error::{ApiError, Reply};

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

    pub(super) fn log_as(&mut self, id: &str) {
        self.caller.iter_mut().for_each(|caller| caller.logged_as = Some(id.to_owned()));
    }

    pub fn caller(&self) -> Reply<&Caller> {
        let no_cloud = || ApiError::bad_request("This request needs a cloud's credentials.");
        self.caller.as_ref().ok_or_else(no_cloud)
    }

    pub fn role(&self) -> Option<Role> {
        self.role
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
            Self::Guest(_) => Err(ApiError::out_of_bounds()),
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
