//! `OS::Aodh::GnocchiResourcesAlarm`.

#![cfg_attr(not(test), no_main)]

use aodh_types::{Alarm, Common, Threshold};
use cresset_sdk::prelude::*;

/// Watches one metric of one resource in Gnocchi.
#[derive(Properties)]
struct GnocchiResourcesAlarm {
    /// The name of the metric.
    #[property(update_allowed)]
    metric: String,
    /// Gnocchi's type of resource, such as `instance`.
    #[property(update_allowed)]
    resource_type: String,
    /// The id of the resource.
    #[property(update_allowed)]
    resource_id: String,
    #[property(flatten)]
    threshold: Threshold,
    #[property(flatten)]
    common: Common,
}

impl Alarm for GnocchiResourcesAlarm {
    const TYPE: &str = "gnocchi_resources_threshold";
}

aodh_types::alarm!(
    GnocchiResourcesAlarm,
    "OS::Aodh::GnocchiResourcesAlarm",
    aliases = &["OS::Ceilometer::GnocchiResourcesAlarm"]
);
