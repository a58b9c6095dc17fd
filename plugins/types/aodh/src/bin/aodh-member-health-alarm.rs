//! `OS::Aodh::LBMemberHealthAlarm`.

#![cfg_attr(not(test), no_main)]

use aodh_types::{Alarm, Common};
use cresset_sdk::prelude::*;
use octavia_types::POOL;
/// Goes off when a member of a load balancer's pool fails. With the action `trust+heat://`, Aodh
/// then has that member of a scaling group replaced.
#[derive(Properties)]
struct LBMemberHealthAlarm {
    /// The name or id of the pool.
    #[property(update_allowed)]
    pool: String,
    /// The name or id of the stack that has the group.
    stack: String,
    /// The id of the group.
    #[property(update_allowed)]
    autoscaling_group_id: String,
    #[property(flatten)]
    common: Common,
}

impl Alarm for LBMemberHealthAlarm {
    const TYPE: &str = "loadbalancer_member_health";

    fn rule(own: Value) -> Result<Value> {
        Ok(json!({
            "pool_id": POOL.find(own.text("pool"))?,
            "stack_id": own["stack"],
            "autoscaling_group_id": own["autoscaling_group_id"],
        }))
    }

    fn properties(rule: Value, own: &Value) -> Result<Value> {
        let is_same =
            rest::references::id(&POOL, own.text("pool"))?.as_deref() == rule["pool_id"].as_str();
        let pool = if is_same { &own["pool"] } else { &rule["pool_id"] };
        Ok(json!({"pool": pool, "autoscaling_group_id": rule["autoscaling_group_id"]}))
    }
}

aodh_types::alarm!(
    LBMemberHealthAlarm,
    "OS::Aodh::LBMemberHealthAlarm",
    rights = POOL.allow_list()
);
