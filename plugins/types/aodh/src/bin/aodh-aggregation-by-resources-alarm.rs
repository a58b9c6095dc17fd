//! `OS::Aodh::GnocchiAggregationByResourcesAlarm`.

#![cfg_attr(not(test), no_main)]

use aodh_types::{Alarm, Common, Threshold};
use cresset_sdk::prelude::*;

/// Watches one metric of all the resources that a search in Gnocchi finds, such as a group's servers.
#[derive(Properties)]
struct GnocchiAggregationByResourcesAlarm {
    /// The name of the metric.
    #[property(update_allowed)]
    metric: String,
    /// Gnocchi's type of resource, such as `instance`.
    #[property(update_allowed)]
    resource_type: String,
    /// The search, as JSON text: `{"=": {"server_group": "web"}}`.
    #[property(update_allowed)]
    query: String,
    #[property(flatten)]
    threshold: Threshold,
    #[property(flatten)]
    common: Common,
}

impl Alarm for GnocchiAggregationByResourcesAlarm {
    const TYPE: &str = "gnocchi_aggregation_by_resources_threshold";

    /// Aodh joins the search to one for the project's own resources.
    fn properties(mut rule: Value, own: &Value) -> Result<Value> {
        let parsed =
            |holder: &Value| cresset_sdk::parse_json(holder.text("query")).unwrap_or_default();
        let (live, wanted) = (parsed(&rule), parsed(own));
        let is_narrowed = live.at("/and/0").to_string().contains("created_by_project_id");
        let search = if is_narrowed && live != wanted { live.at("/and/1") } else { &live };
        rule["query"] =
            if *search == wanted { own["query"].clone() } else { search.to_string().into() };
        Ok(rule)
    }
}

aodh_types::alarm!(
    GnocchiAggregationByResourcesAlarm,
    "OS::Aodh::GnocchiAggregationByResourcesAlarm",
    aliases = &["OS::Ceilometer::GnocchiAggregationByResourcesAlarm"]
);
