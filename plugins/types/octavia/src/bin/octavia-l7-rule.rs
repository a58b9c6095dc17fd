//! `OS::Octavia::L7Rule`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use octavia_types::{L7_POLICY, L7_RULE};

/// One condition that a request must meet for an L7 policy to apply.
#[derive(Properties)]
struct L7Rule {
    /// The name or id of the policy.
    #[property(refers = L7_POLICY, parent)]
    l7policy: String,
    /// The part of the request to look at.
    #[property(rename = "type", update_allowed, one_of = ["HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"])]
    kind: String,
    /// For `HEADER` and `COOKIE`: its name.
    #[property(update_allowed, unset = null)]
    key: Option<String>,
    /// How it is compared.
    #[property(update_allowed, one_of = ["REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"])]
    compare_type: String,
    /// What it is compared with.
    #[property(update_allowed)]
    value: String,
    /// The rule is met if the comparison fails.
    #[property(default = false, update_allowed)]
    invert: bool,
    /// Whether it counts.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
}

#[derive(Attributes)]
struct RuleAttributes {
    /// All that Octavia says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for L7Rule {
    const NAME: &str = "OS::Octavia::L7Rule";
    const KIND: Kind = L7_RULE;
    type Attributes = RuleAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        match draft.get("type").as_str() {
            Some("HEADER" | "COOKIE") => draft.at_least_one(&["key"]),
            _ => Ok(()),
        }
    }
}
