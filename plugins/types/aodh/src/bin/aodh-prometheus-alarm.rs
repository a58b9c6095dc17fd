//! `OS::Aodh::PrometheusAlarm`.

#![cfg_attr(not(test), no_main)]

use aodh_types::{Alarm, Common, Comparison};
use cresset_sdk::prelude::*;

/// Watches the result of a query in Prometheus.
#[derive(Properties)]
struct PrometheusAlarm {
    /// The query, in PromQL.
    #[property(update_allowed)]
    query: String,
    #[property(flatten)]
    comparison: Comparison,
    #[property(flatten)]
    common: Common,
}

impl Alarm for PrometheusAlarm {
    const TYPE: &str = "prometheus";
}

aodh_types::alarm!(PrometheusAlarm, "OS::Aodh::PrometheusAlarm");
