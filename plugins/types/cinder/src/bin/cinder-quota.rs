//! `OS::Cinder::Quota`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use quota::Dialect;

const DIALECT: Dialect = Dialect {
    service: "block-storage",
    path: "/os-quota-sets",
    defaults: "/defaults",
    envelope: "quota_set",
    takes_null: false,
};

/// How much of Cinder a project may use. For administrators only.
///
/// A limit of -1 is none. One that the template stops giving goes back to what it was.
#[derive(Properties)]
struct Quota {
    /// The name or id of the project.
    #[property(custom = "keystone.project")]
    project: String,
    /// The most volumes.
    #[property(range(min = -1), update_allowed)]
    volumes: Option<i64>,
    /// The most snapshots.
    #[property(range(min = -1), update_allowed)]
    snapshots: Option<i64>,
    /// The most GiB in those.
    #[property(range(min = -1), update_allowed)]
    gigabytes: Option<i64>,
    /// The most backups.
    #[property(range(min = -1), update_allowed)]
    backups: Option<i64>,
    /// The most GiB in backups.
    #[property(range(min = -1), update_allowed)]
    backup_gigabytes: Option<i64>,
}

quota::quota!(
    Quota,
    "OS::Cinder::Quota",
    DIALECT,
    Capability::route(DIALECT.service, "GET PUT", "/os-quota-sets/{ref}"),
    Capability::route(DIALECT.service, "GET", "/os-quota-sets/{ref}/defaults")
);
