//! What security groups let in, as the ranges that a listener of Octavia takes.

use std::collections::BTreeSet;

use cresset_sdk::prelude::*;
use neutron::{RULE, SECURITY_GROUP};

pub const RIGHTS: Capability = Capability::all(&[SECURITY_GROUP.allow_list(), RULE.allow_list()]);

/// The rules of these groups, or none if there are no groups.
pub fn rules(groups: &[String]) -> Result<Option<Vec<Value>>> {
    let of = |group: &String| RULE.list(&[("security_group_id", &neutron::own_group(group)?)]);
    let all = groups.iter().map(of).collect::<Result<Vec<_>>>()?;
    Ok((!all.is_empty()).then(|| all.concat()))
}

/// The IPv4 ranges from which the rules let TCP reach a port. A rule for another group has none.
pub fn ranges(rules: &[Value], port: i64) -> BTreeSet<&str> {
    let lets_in = |rule: &&Value| {
        let bound = |name, default| rule[name].as_i64().unwrap_or(default);
        rule["direction"] == "ingress"
            && rule["ethertype"] == "IPv4"
            && matches!(rule.text("protocol"), "" | "tcp" | "6")
            && (bound("port_range_min", 0)..=bound("port_range_max", i64::MAX)).contains(&port)
            && ["remote_group_id", "remote_address_group_id"]
                .iter()
                .all(|name| rule[name].is_null())
    };
    rules
        .iter()
        .filter(lets_in)
        .map(|rule| rule["remote_ip_prefix"].as_str().unwrap_or("0.0.0.0/0"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rule_for_the_port_and_for_addresses_counts() {
        let rule = |more: Value| {
            let mut rule = json!({"direction": "ingress", "ethertype": "IPv4"});
            rule.as_object_mut()
                .into_iter()
                .for_each(|all| all.extend(more.as_object().cloned().unwrap_or_default()));
            rule
        };
        let rules = [
            rule(
                json!({"protocol": "tcp", "port_range_min": 80, "port_range_max": 81, "remote_ip_prefix": "10.1.0.0/16"}),
            ),
            rule(json!({"protocol": "tcp", "port_range_min": 22, "port_range_max": 22})),
            rule(json!({"protocol": "udp"})),
            rule(json!({"remote_group_id": "web"})),
            rule(json!({"direction": "egress"})),
        ];
        assert_eq!(Vec::from_iter(ranges(&rules, 80)), ["10.1.0.0/16"]);
        assert_eq!(Vec::from_iter(ranges(&rules, 22)), ["0.0.0.0/0"]);
        assert!(ranges(&rules, 443).is_empty());
    }
}
