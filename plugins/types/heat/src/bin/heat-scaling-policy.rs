//! `OS::Heat::ScalingPolicy`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Message;
use group::scaling::{self, Adjustment, Kind};

/// Changes the size of a scaling group each time that it is signalled.
#[derive(Properties)]
struct ScalingPolicy {
    /// The group, by `get_resource`.
    auto_scaling_group_id: String,
    #[property(flatten)]
    adjustment: Adjustment,
}

#[derive(Attributes)]
struct PolicyAttributes {
    /// A signed URL. A POST to it, with no credentials, is a signal.
    #[attribute(live, sensitive)]
    alarm_url: String,
    /// The URL to POST a signal to with a user's token.
    #[attribute(live)]
    signal_url: String,
}

#[resource]
impl Resource for ScalingPolicy {
    const NAME: &str = "OS::Heat::ScalingPolicy";
    const CAPABILITIES: &[Capability] = &[Capability::PEERS, Capability::SIGNALS];
    type Attributes = PolicyAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let kind = draft.known::<Kind>("adjustment_type")?;
        if draft.is_given("min_adjustment_step")
            && kind.is_some_and(|it| it != Kind::PercentChangeInCapacity)
        {
            return Err(Error::invalid(
                "min_adjustment_step needs the adjustment_type percent_change_in_capacity",
            ));
        }
        Ok(())
    }

    fn create(&self) -> Result<Outcome> {
        scaling::open_policy().map(|()| Outcome::new())
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        self.create()
    }

    // Alarms hold its URL, so no failure is a reason to make another.
    fn observe(&self) -> Result<Observation> {
        Ok(Observation::present())
    }

    fn effects(&self, _plan: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn signal(&self, _message: &Message) -> Result<Option<String>> {
        peers::signal(&self.auto_scaling_group_id, &self.adjustment.to_value())?;
        let Adjustment { adjustment_type, scaling_adjustment, .. } = &self.adjustment;
        Ok(Some(format!("{} : {scaling_adjustment}", adjustment_type.as_str())))
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        scaling::policy_url(name)
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
