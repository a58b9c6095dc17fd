//! `AWS::AutoScaling::ScalingPolicy`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Message;
use group::scaling::{self, Adjustment, Kind};

/// Changes the size of a scaling group each time that it is signalled. `Ref` gives its signed URL.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct ScalingPolicy {
    /// The group, by its reference.
    auto_scaling_group_name: String,
    /// Whether the adjustment is a number of instances to add, the new size, or a percentage to add.
    #[property(one_of = ["ChangeInCapacity", "ExactCapacity", "PercentChangeInCapacity"])]
    #[property(update_allowed)]
    adjustment_type: String,
    /// The adjustment. A negative one removes instances.
    #[property(update_allowed)]
    scaling_adjustment: i64,
    /// For a percentage: the least number of instances to add or remove.
    #[property(range(min = 0), update_allowed)]
    min_adjustment_step: Option<i64>,
    /// Seconds after scaling in which the group ignores further signals.
    #[property(update_allowed)]
    cooldown: Option<i64>,
}

#[derive(Attributes)]
struct ScalingPolicyAttributes {
    /// A signed URL. A POST to it, with no credentials, is a signal.
    #[attribute(live, sensitive, rename = "AlarmUrl")]
    alarm_url: String,
}

#[resource]
impl Resource for ScalingPolicy {
    const NAME: &str = "AWS::AutoScaling::ScalingPolicy";
    const CAPABILITIES: &[Capability] = &[Capability::PEERS, Capability::SIGNALS];
    type Attributes = ScalingPolicyAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let is_percentage =
            matches!(draft.get("AdjustmentType").text(""), "PercentChangeInCapacity" | "");
        match draft.is_given("MinAdjustmentStep") && !is_percentage {
            true => Err(Error::invalid(
                "MinAdjustmentStep needs the AdjustmentType PercentChangeInCapacity",
            )),
            false => Ok(()),
        }
    }

    fn create(&self) -> Result<Outcome> {
        scaling::open_policy()?;
        let url = scaling::policy_url("alarm_url").unless(ErrorKind::Unavailable)?;
        Ok(url.iter().fold(Outcome::new(), |outcome, url| outcome.reference(url.text(""))))
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.create()
    }

    // Alarms hold its URL, so no failure is a reason to make another.
    fn observe(&self) -> Result<Observation> {
        Ok(Observation::present())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn signal(&self, _: &Message) -> Result<Option<String>> {
        let adjustment = Adjustment {
            adjustment_type: match &*self.adjustment_type {
                "ExactCapacity" => Kind::ExactCapacity,
                "PercentChangeInCapacity" => Kind::PercentChangeInCapacity,
                _ => Kind::ChangeInCapacity,
            },
            scaling_adjustment: self.scaling_adjustment as f64,
            min_adjustment_step: self.min_adjustment_step.map(i64::unsigned_abs),
            cooldown: self.cooldown.map(|seconds| seconds as f64),
        };
        peers::signal(&self.auto_scaling_group_name, &adjustment.to_value())?;
        Ok(Some(format!("{} : {}", self.adjustment_type, self.scaling_adjustment)))
    }

    fn attribute(&self, _: &str) -> Result<Value> {
        scaling::policy_url("alarm_url")
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
