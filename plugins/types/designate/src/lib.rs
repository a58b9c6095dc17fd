//! Designate's collections.

use cresset_sdk::prelude::*;

const DESIGNATE: Kind = Kind::service("dns")
    .vendor("Designate")
    .name_filter("name")
    .ignores_case()
    .marker(Marker::Text("description"))
    .marker_query(&[("description", "{marker}")])
    .unordered(&["records", "masters"])
    .ready(&["ACTIVE"])
    .failed(&["ERROR"])
    .delete_failures(&["ERROR"]);

/// Zones.
pub const ZONE: Kind = DESIGNATE
    .kind("zone", "/zones")
    .list_key("zones")
    .changed_by(Update::Patch)
    .unique(&["name"])
    .constraint(Constraint::new("designate.zone"));
/// The records of a zone that have one name and type.
pub const RECORD_SET: Kind = ZONE
    .child("recordset", "/recordsets")
    .list_key("recordsets")
    .unique(&["name", "type"])
    .exclusive("CNAME");
