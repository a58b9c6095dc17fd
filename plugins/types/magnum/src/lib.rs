//! Magnum's collections.

use cresset_sdk::prelude::*;

/// What they share. Labels pass from a template to its clusters and their nodes, so none is a marker.
const MAGNUM: Kind = Kind::service("container-infra")
    .vendor("Magnum")
    .id_field("uuid")
    .natural_key(&["name"])
    .key_repeats()
    .changed_by(Update::JsonReplace("application/json"));

/// What clusters are made from.
pub const TEMPLATE: Kind = MAGNUM
    .kind("cluster_template", "/clustertemplates")
    .list_key("clustertemplates")
    .deleted_at_once()
    .constraint(Constraint::new("magnum.cluster_template").noun("cluster template"));

/// Clusters. Magnum begins a change some time after it has answered, so the type does its own waiting.
pub const CLUSTER: Kind = MAGNUM
    .kind("cluster", "/clusters")
    .microversion("1.2")
    .list_key("clusters")
    .fault_field("/status_reason")
    .failed(&["CREATE_FAILED"])
    .delete_failures(&["DELETE_FAILED"]);
