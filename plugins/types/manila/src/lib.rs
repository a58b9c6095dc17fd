//! Manila's collections.

use cresset_sdk::prelude::*;

/// The catalog type.
pub const SERVICE: &str = "shared-file-system";

/// From this microversion on, a GET lists a share's access rules.
pub const WITH_RULES: &str = "2.45";

const MANILA: Kind = Kind::service(SERVICE)
    .vendor("Manila")
    .microversion("2.13")
    .enveloped()
    .marker(Marker::Text("description"))
    .deleted_at_once();

/// What Manila's operator offers.
pub const SHARE_TYPE: Kind = MANILA
    .kind("share_type", "/types")
    .microversion(WITH_RULES)
    .list_key("share_types")
    .marker_query(&[("is_public", "all")])
    .unique(&["name"])
    .constraint(Constraint::new("manila.share_type").noun("share type"));
/// The directories that say who a share's users are.
pub const SECURITY_SERVICE: Kind = MANILA
    .kind("security_service", "/security-services")
    .list_key("security_services")
    .list_path("/security-services/detail");
/// The networks that shares are served on.
pub const SHARE_NETWORK: Kind = MANILA
    .kind("share_network", "/share-networks")
    .list_key("share_networks")
    .list_path("/share-networks/detail")
    .constraint(Constraint::new("manila.share_network").noun("share network"));
/// Copies of shares.
pub const SNAPSHOT: Kind = MANILA
    .kind("snapshot", "/snapshots")
    .list_path("/snapshots/detail")
    .constraint(Constraint::new("manila.share_snapshot").noun("share snapshot"));
/// Shares. Each takes no request while it is changing.
pub const SHARE: Kind = Kind::new("share", SERVICE, "/shares")
    .vendor("Manila")
    .microversion("2.13")
    .envelope("share")
    .list_key("shares")
    .list_path("/shares/detail")
    .name_filter("name")
    .marker(Marker::Entry("metadata"))
    .marker_query(&[("metadata", "{'cresset': '{marker}'}")])
    .one_change_at_a_time()
    .ready(&["available"])
    .failed(&["error"])
    .degraded(&[
        "error_deleting",
        "extending_error",
        "inactive",
        "reverting_error",
        "shrinking_error",
        "shrinking_possible_data_loss_error",
    ])
    .delete_failures(&["error_deleting"]);

pub use python::as_texts;
