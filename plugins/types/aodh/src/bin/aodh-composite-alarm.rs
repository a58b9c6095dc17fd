//! `OS::Aodh::CompositeAlarm`.

#![cfg_attr(not(test), no_main)]

use aodh_types::{Alarm, Common};
use cresset_sdk::prelude::*;

/// Goes off when all of several rules hold, or any of them.
#[derive(Properties)]
struct CompositeAlarm {
    /// The rules.
    #[property(update_allowed)]
    composite_rule: Composite,
    #[property(flatten)]
    common: Common,
}

/// Several rules as one.
#[derive(Properties)]
#[property(update_allowed)]
struct Composite {
    /// Whether any of them must hold, or all.
    #[property(one_of = ["or", "and"])]
    operator: String,
    /// Each is a rule with its `type`, as Aodh takes it, or a map of `and` or `or` to more rules.
    #[property(type = "list", required, length(min = 2))]
    rules: Vec<Value>,
}

impl Alarm for CompositeAlarm {
    const TYPE: &str = "composite";

    fn rule(own: Value) -> Result<Value> {
        Ok(json!({own.text("/composite_rule/operator"): own.at("/composite_rule/rules")}))
    }

    fn properties(rule: Value, _: &Value) -> Result<Value> {
        let (operator, rules) = Object::from_value(&rule)?.into_iter().next().unwrap_or_default();
        Ok(json!({"composite_rule": {"operator": operator, "rules": rules}}))
    }
}

aodh_types::alarm!(CompositeAlarm, "OS::Aodh::CompositeAlarm");
