//! `OS::Octavia::Quota`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use quota::Dialect;

const DIALECT: Dialect = Dialect {
    service: "load-balancer",
    path: "/lbaas/quotas",
    defaults: "/default",
    envelope: "quota",
    takes_null: true,
};

/// How much of Octavia a project may use. For administrators only.
///
/// A limit of -1 is none. One that the template stops giving goes back to what it was.
#[derive(Properties)]
struct Quota {
    /// The name or id of the project.
    #[property(custom = "keystone.project")]
    project: String,
    /// The most load balancers.
    #[property(range(min = -1), update_allowed)]
    loadbalancer: Option<i64>,
    /// The most listeners.
    #[property(range(min = -1), update_allowed)]
    listener: Option<i64>,
    /// The most pools.
    #[property(range(min = -1), update_allowed)]
    pool: Option<i64>,
    /// The most members of pools.
    #[property(range(min = -1), update_allowed)]
    member: Option<i64>,
    /// The most health monitors.
    #[property(range(min = -1), update_allowed)]
    healthmonitor: Option<i64>,
}

quota::quota!(
    Quota,
    "OS::Octavia::Quota",
    DIALECT,
    Capability::route(DIALECT.service, "GET PUT", "/lbaas/quotas/{ref}"),
    Capability::route(DIALECT.service, "GET", "/lbaas/quotas/{ref}/default")
);
