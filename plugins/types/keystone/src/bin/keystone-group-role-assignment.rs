//! `OS::Keystone::GroupRoleAssignment`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use keystone_types::{Role, assignment};

/// Gives a group some roles. One that the group had already stays when this is deleted.
#[derive(Properties)]
#[property(update_allowed)]
struct Assignment {
    /// The name or id of the group.
    #[property(custom = "keystone.group")]
    group: String,
    /// The roles.
    roles: Vec<Role>,
}

assignment!(Assignment, "OS::Keystone::GroupRoleAssignment", group, "groups", keystone::GROUP);
