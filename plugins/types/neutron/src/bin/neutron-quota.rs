//! `OS::Neutron::Quota`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use quota::Dialect;

const DIALECT: Dialect = Dialect {
    service: "network",
    path: "/quotas",
    defaults: "/default",
    envelope: "quota",
    takes_null: false,
};

/// How much of Neutron a project may use. For administrators only.
///
/// A limit of -1 is none. One that the template stops giving goes back to what it was.
#[derive(Properties)]
struct Quota {
    /// The name or id of the project.
    #[property(custom = "keystone.project")]
    project: String,
    /// The most networks.
    #[property(range(min = -1), update_allowed)]
    network: Option<i64>,
    /// The most subnets.
    #[property(range(min = -1), update_allowed)]
    subnet: Option<i64>,
    /// The most subnet pools.
    #[property(range(min = -1), update_allowed)]
    subnetpool: Option<i64>,
    /// The most ports.
    #[property(range(min = -1), update_allowed)]
    port: Option<i64>,
    /// The most routers.
    #[property(range(min = -1), update_allowed)]
    router: Option<i64>,
    /// The most floating IPs.
    #[property(range(min = -1), update_allowed)]
    floatingip: Option<i64>,
    /// The most security groups.
    #[property(range(min = -1), update_allowed)]
    security_group: Option<i64>,
    /// The most rules of security groups.
    #[property(range(min = -1), update_allowed)]
    security_group_rule: Option<i64>,
    /// The most RBAC policies.
    #[property(range(min = -1), update_allowed)]
    rbac_policy: Option<i64>,
}

quota::quota!(
    Quota,
    "OS::Neutron::Quota",
    DIALECT,
    Capability::route(DIALECT.service, "GET PUT", "/quotas/{ref}"),
    Capability::route(DIALECT.service, "GET", "/quotas/{ref}/default")
);
