//! `OS::Keystone::UserRoleAssignment`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use keystone_types::{Role, assignment};

/// Gives a user some roles. One that the user had already stays when this is deleted.
#[derive(Properties)]
#[property(update_allowed)]
struct Assignment {
    /// The name or id of the user.
    #[property(custom = "keystone.user")]
    user: String,
    /// The roles.
    roles: Vec<Role>,
}

assignment!(Assignment, "OS::Keystone::UserRoleAssignment", user, "users", keystone::USER);
