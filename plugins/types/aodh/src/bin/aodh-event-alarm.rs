//! `OS::Aodh::EventAlarm`.

#![cfg_attr(not(test), no_main)]

use aodh_types::{Alarm, Common};
use cresset_sdk::prelude::*;

/// Goes off at an event on the cloud's message bus.
#[derive(Properties)]
struct EventAlarm {
    /// The type of the event, in which `*` stands for any text.
    #[property(default = "*", update_allowed)]
    event_type: String,
    /// What its traits must be.
    #[property(update_allowed)]
    query: Vec<Trait>,
    #[property(flatten)]
    common: Common,
}

/// One condition on an event.
#[derive(Properties)]
struct Trait {
    /// The trait, such as `traits.instance_id`.
    field: Option<String>,
    /// How it is compared.
    #[property(one_of = ["le", "ge", "eq", "lt", "gt", "ne"])]
    op: Option<String>,
    /// What it is compared with.
    value: Option<String>,
    /// The type of that value.
    #[property(rename = "type", default = "string")]
    #[property(one_of = ["integer", "float", "string", "boolean", "datetime"])]
    kind: String,
}

impl Alarm for EventAlarm {
    const TYPE: &str = "event";
}

aodh_types::alarm!(EventAlarm, "OS::Aodh::EventAlarm");
