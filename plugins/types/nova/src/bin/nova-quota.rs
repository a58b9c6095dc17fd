//! `OS::Nova::Quota`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use quota::Dialect;

const DIALECT: Dialect = Dialect {
    service: "compute",
    path: "/os-quota-sets",
    defaults: "/defaults",
    envelope: "quota_set",
    takes_null: false,
};

/// How much of Nova a project may use. For administrators only.
///
/// A limit of -1 is none. One that the template stops giving goes back to what it was.
#[derive(Properties)]
struct Quota {
    /// The name or id of the project.
    #[property(custom = "keystone.project")]
    project: String,
    /// The most servers.
    #[property(range(min = -1), update_allowed)]
    instances: Option<i64>,
    /// The most virtual CPUs.
    #[property(range(min = -1), update_allowed)]
    cores: Option<i64>,
    /// The most MiB of memory.
    #[property(range(min = -1), update_allowed)]
    ram: Option<i64>,
    /// The most key pairs of one user.
    #[property(range(min = -1), update_allowed)]
    key_pairs: Option<i64>,
    /// The most entries in the metadata of one server.
    #[property(range(min = -1), update_allowed)]
    metadata_items: Option<i64>,
    /// The most server groups.
    #[property(range(min = -1), update_allowed)]
    server_groups: Option<i64>,
    /// The most servers in one group.
    #[property(range(min = -1), update_allowed)]
    server_group_members: Option<i64>,
    /// The most files that are put in one server.
    #[property(range(min = -1), update_allowed, deprecated)]
    injected_files: Option<i64>,
    /// The most bytes in such a file.
    #[property(range(min = -1), update_allowed, deprecated)]
    injected_file_content_bytes: Option<i64>,
    /// The most bytes in its path.
    #[property(range(min = -1), update_allowed, deprecated)]
    injected_file_path_bytes: Option<i64>,
    /// Not supported: `OS::Neutron::Quota` sets it.
    #[property(range(min = -1), update_allowed, unimplemented)]
    fixed_ips: Option<i64>,
    /// Not supported: `OS::Neutron::Quota` sets it.
    #[property(range(min = -1), update_allowed, unimplemented)]
    floating_ips: Option<i64>,
    /// Not supported: `OS::Neutron::Quota` sets it.
    #[property(range(min = -1), update_allowed, unimplemented)]
    security_groups: Option<i64>,
    /// Not supported: `OS::Neutron::Quota` sets it.
    #[property(range(min = -1), update_allowed, unimplemented)]
    security_group_rules: Option<i64>,
}

quota::quota!(
    Quota,
    "OS::Nova::Quota",
    DIALECT,
    Capability::route(DIALECT.service, "GET PUT", "/os-quota-sets/{ref}"),
    Capability::route(DIALECT.service, "GET", "/os-quota-sets/{ref}/defaults")
);
