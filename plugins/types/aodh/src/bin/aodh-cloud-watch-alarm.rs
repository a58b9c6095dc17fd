//! `AWS::CloudWatch::Alarm`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

const WHY: &str = "Aodh has dropped alarms of the type threshold; use OS::Aodh::GnocchiAggregationByResourcesAlarm";

/// CloudFormation's alarm. It cannot be made: Aodh has dropped alarms of the type threshold; use OS::Aodh::GnocchiAggregationByResourcesAlarm.
#[derive(Properties)]
struct Alarm {
    /// Has no effect.
    #[property(rename = "AlarmActions", type = "list", update_allowed)]
    alarm_actions: Vec<Value>,
    /// Has no effect.
    #[property(rename = "AlarmDescription", update_allowed)]
    alarm_description: Option<String>,
    /// Has no effect.
    #[property(rename = "ComparisonOperator")]
    #[property(one_of = [
        "GreaterThanOrEqualToThreshold", "GreaterThanThreshold", "LessThanThreshold",
        "LessThanOrEqualToThreshold"
    ])]
    #[property(update_allowed)]
    comparison_operator: String,
    /// Has no effect.
    #[property(rename = "Dimensions", type = "list", update_allowed)]
    dimensions: Vec<Value>,
    /// Has no effect.
    #[property(rename = "EvaluationPeriods", update_allowed)]
    evaluation_periods: String,
    /// Has no effect.
    #[property(rename = "InsufficientDataActions", type = "list", update_allowed)]
    insufficient_data_actions: Vec<Value>,
    /// Has no effect.
    #[property(rename = "MetricName", update_allowed)]
    metric_name: String,
    /// Has no effect.
    #[property(rename = "Namespace", update_allowed)]
    namespace: Option<String>,
    /// Has no effect.
    #[property(rename = "OKActions", type = "list", update_allowed)]
    ok_actions: Vec<Value>,
    /// Has no effect.
    #[property(rename = "Period", update_allowed)]
    period: String,
    /// Has no effect.
    #[property(rename = "Statistic", one_of = ["SampleCount", "Average", "Sum", "Minimum", "Maximum"])]
    #[property(update_allowed)]
    statistic: String,
    /// Has no effect.
    #[property(rename = "Threshold", update_allowed)]
    threshold: String,
    /// Has no effect.
    #[property(rename = "Units")]
    #[property(one_of = [
        "Seconds", "Microseconds", "Milliseconds", "Bytes", "Kilobytes", "Megabytes", "Gigabytes",
        "Terabytes", "Bits", "Kilobits", "Megabits", "Gigabits", "Terabits", "Percent", "Count",
        "Bytes/Second", "Kilobytes/Second", "Megabytes/Second", "Gigabytes/Second", "Terabytes/Second",
        "Bits/Second", "Kilobits/Second", "Megabits/Second", "Gigabits/Second", "Terabits/Second",
        "Count/Second", "None"
    ])]
    #[property(update_allowed)]
    units: Option<String>,
}

#[resource]
impl Resource for Alarm {
    const NAME: &str = "AWS::CloudWatch::Alarm";
    const SUPPORT: Support = Support::unsupported(WHY);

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
