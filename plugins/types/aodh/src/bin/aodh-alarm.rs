//! `OS::Aodh::Alarm`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

const WHY: &str = "Aodh has dropped alarms of the type threshold; use OS::Aodh::GnocchiAggregationByResourcesAlarm";

/// An alarm on Ceilometer's own samples. It cannot be made: Aodh has dropped alarms of the type threshold; use OS::Aodh::GnocchiAggregationByResourcesAlarm.
#[derive(Properties)]
struct Alarm {
    /// Has no effect.
    #[property(type = "list", update_allowed)]
    alarm_actions: Vec<Value>,
    /// Has no effect.
    #[property(default = [], items(custom = "zaqar.queue"), update_allowed)]
    alarm_queues: Vec<String>,
    /// Has no effect.
    #[property(one_of = ["le", "ge", "eq", "lt", "gt", "ne"], update_allowed)]
    comparison_operator: Option<String>,
    /// Has no effect.
    #[property(update_allowed)]
    description: Option<String>,
    /// Has no effect.
    #[property(default = true, update_allowed)]
    enabled: bool,
    /// Has no effect.
    #[property(update_allowed)]
    evaluation_periods: Option<i64>,
    /// Has no effect.
    #[property(type = "list", update_allowed)]
    insufficient_data_actions: Vec<Value>,
    /// Has no effect.
    #[property(default = [], items(custom = "zaqar.queue"), update_allowed)]
    insufficient_data_queues: Vec<String>,
    /// Has no effect.
    #[property(default = {}, update_allowed)]
    matching_metadata: Object,
    /// Has no effect.
    meter_name: String,
    /// Has no effect.
    #[property(type = "list", update_allowed)]
    ok_actions: Vec<Value>,
    /// Has no effect.
    #[property(default = [], items(custom = "zaqar.queue"), update_allowed)]
    ok_queues: Vec<String>,
    /// Has no effect.
    #[property(update_allowed)]
    period: Option<i64>,
    /// Has no effect.
    #[property(update_allowed)]
    query: Vec<Query>,
    /// Has no effect.
    #[property(default = true, update_allowed)]
    repeat_actions: bool,
    /// Has no effect.
    #[property(default = "low", one_of = ["low", "moderate", "critical"], update_allowed)]
    severity: String,
    /// Has no effect.
    #[property(one_of = ["count", "avg", "sum", "min", "max"], update_allowed)]
    statistic: Option<String>,
    /// Has no effect.
    #[property(update_allowed)]
    threshold: f64,
    /// Has no effect.
    #[property(default = [])]
    time_constraints: Vec<TimeConstraints>,
}

/// One of them.
#[derive(Properties)]
struct Query {
    /// Has no effect.
    field: Option<String>,
    /// Has no effect.
    #[property(one_of = ["le", "ge", "eq", "lt", "gt", "ne"])]
    op: Option<String>,
    /// Has no effect.
    #[property(rename = "type", default = "string", one_of = ["integer", "float", "string", "boolean", "datetime"])]
    kind: String,
    /// Has no effect.
    value: Option<String>,
}

/// One of them.
#[derive(Properties)]
struct TimeConstraints {
    /// Has no effect.
    description: Option<String>,
    /// Has no effect.
    #[property(range(min = 0))]
    duration: i64,
    /// Has no effect.
    name: String,
    /// Has no effect.
    #[property(custom = "cron_expression")]
    start: String,
    /// Has no effect.
    #[property(custom = "timezone")]
    timezone: Option<String>,
}

#[resource]
impl Resource for Alarm {
    const NAME: &str = "OS::Aodh::Alarm";
    const SUPPORT: Support = Support::unsupported(WHY);
    const ALIASES: &[&str] = &["OS::Ceilometer::Alarm", "OS::Metering::Alarm"];

    fn validate(_: &mut Draft) -> Result<()> {
        bygone::refuse(WHY)
    }

    fn create(&self) -> Result<Outcome> {
        Err(Error::invalid(WHY))
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
