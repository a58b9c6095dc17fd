//! `OS::Aodh::GnocchiAggregationByMetricsAlarm`.

#![cfg_attr(not(test), no_main)]

use aodh_types::{Alarm, Common, Threshold};
use cresset_sdk::prelude::*;

/// Watches several metrics in Gnocchi together.
#[derive(Properties)]
struct GnocchiAggregationByMetricsAlarm {
    /// The ids of the metrics.
    #[property(type = "list", required, update_allowed)]
    metrics: Vec<String>,
    #[property(flatten)]
    threshold: Threshold,
    #[property(flatten)]
    common: Common,
}

impl Alarm for GnocchiAggregationByMetricsAlarm {
    const TYPE: &str = "gnocchi_aggregation_by_metrics_threshold";
}

aodh_types::alarm!(
    GnocchiAggregationByMetricsAlarm,
    "OS::Aodh::GnocchiAggregationByMetricsAlarm",
    aliases = &["OS::Ceilometer::GnocchiAggregationByMetricsAlarm"]
);
