//! Changes by hand, which a check reports and a converging update puts back.

use serde_json::{Value, json};

use crate::harness::{Site, Stack};
use crate::networks::story::{ROUTED, picture};
use crate::networks::{live, rules, template};

/// Next to nothing is stated, so that the defaults are what drifts.
const PLAIN: &str = "
    nic: [Port, {network: @net}]
    address: [FloatingIP, {floating_network: public, port_id: @nic}]
    spare: [Port, {network: @net}]
    lone: [Subnet, {network: @net, cidr: 'fd00:73::/64', ip_version: 6, dns_nameservers: ['fd00::1', 'fd00::2']}]
    idle: [FloatingIP, {floating_network: public}]
    elastic: [AWS::EC2::EIP, {}]
    island: [Router, {}]
    group: [SecurityGroup, {}]
    firewall: [AWS::EC2::SecurityGroup, {GroupDescription: Admin}]
";

/// Checks that a check reports this resource alone, and nothing after a converging update.
#[track_caller]
fn assert_reported_and_repaired(stack: &Stack, resource: &str, change: &Value) {
    let report = stack.run("check", "-f json").json();
    let is_of_it = |row: &Value| row.to_string().contains(&format!("\"{resource}\""));
    let rows = report.as_array().unwrap();
    assert!(!rows.is_empty() && rows.iter().all(is_of_it), "{change}: {report}");
    stack.run("update", "--existing --converge").ok();
    assert_eq!(stack.run("check", "-f json").json(), json!([]), "{change}");
}

#[test]
fn a_router_leaves_alone_the_routes_that_other_resources_have() {
    let site = Site::any_cloud();
    let stack = site.stack("networks-routes");
    let hop = |range| json!({"destination": range, "nexthop": "10.73.0.9"});
    let (theirs, by_hand) = (hop("10.98.0.0/16"), hop("10.99.0.0/16"));
    let set = format!("    set: [ExtraRouteSet, {{router: @router, routes: [{theirs}]}}]\n");
    stack.create(&template(&[ROUTED, &set].concat())).ok();
    assert_eq!(stack.run("check", "-f json").json(), json!([]));

    let (path, change) =
        (format!("/routers/{}", stack.physical_id("router")), json!({"routes": [theirs, by_hand]}));
    site.cloud().put("network", &path, &json!({"router": change}));
    assert_reported_and_repaired(&stack, "router", &change);
    assert_eq!(live(&site, &stack, "routers", "router")["routes"], json!([theirs]));
    stack.delete().ok();
}

#[test]
fn what_the_template_leaves_to_its_default_is_put_back() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("networks-defaults"));
    let resources = [ROUTED, PLAIN].concat();
    stack.create(&template(&resources)).ok();
    let (made, pictured) = (site.inventory(), picture(&site, &stack, &before.0, &resources));
    let route = json!([{"destination": "10.99.0.0/16", "nexthop": "10.73.0.9"}]);
    let pool = json!([{"start": "10.73.0.2", "end": "10.73.0.250"}]);
    let public = live(&site, &stack, "floatingips", "idle")["floating_network_id"].clone();
    let changes = [
        ("floatingip", "idle", json!({"port_id": stack.physical_id("spare")})),
        ("floatingip", "elastic", json!({"port_id": stack.physical_id("spare")})),
        ("router", "island", json!({"external_gateway_info": {"network_id": public}})),
        ("network", "net", json!({"name": "by-hand", "description": "by hand"})),
        ("network", "net", json!({"mtu": 1300})),
        ("network", "net", json!({"port_security_enabled": false})),
        ("subnet", "subnet", json!({"allocation_pools": pool})),
        ("subnet", "lone", json!({"gateway_ip": null})),
        ("subnet", "lone", json!({"dns_nameservers": ["fd00::2", "fd00::1"]})),
        ("router", "router", json!({"routes": route})),
        ("port", "nic", json!({"security_groups": [stack.physical_id("group")]})),
        ("port", "nic", json!({"security_groups": [], "port_security_enabled": false})),
        ("port", "spare", json!({"fixed_ips": []})),
        ("port", "spare", json!({"fixed_ips": [{"ip_address": "10.73.0.9"}]})),
        ("security_group", "group", json!({"name": "by-hand"})),
        ("security_group", "firewall", json!({"description": "by hand"})),
    ];
    for (kind, resource, change) in changes {
        let collection = kind.replace('_', "-") + "s";
        let original = live(&site, &stack, &collection, resource);
        let path = format!("/{collection}/{}", stack.physical_id(resource));
        site.cloud().put("network", &path, &json!({kind: change}));
        assert_reported_and_repaired(&stack, resource, &change);
        let repaired = live(&site, &stack, &collection, resource);
        for field in change.as_object().unwrap().keys().filter(|it| *it != "description") {
            assert_eq!(repaired[field], original[field], "{change}");
        }
    }
    assert_eq!((site.inventory(), picture(&site, &stack, &before.0, &resources)), (made, pictured));
    stack.delete().ok();
}

#[test]
fn a_rule_by_hand_is_drift_whatever_its_description_and_a_resource_in_any_stack_is_not() {
    let site = Site::any_cloud();
    let (stack, other) = (site.stack("networks-owner"), site.stack("networks-tenant"));
    let rule = |name, group: &str, more| {
        format!(
            "{name}: [SecurityGroupRule, {{security_group: {group}, protocol: {name}{more}}}]\n"
        )
    };
    let own =
        ["group: [SecurityGroup, {}]\n", &rule("tcp", "@group", ", description: web")].concat();
    stack.create(&template(&own)).ok();
    let group = stack.physical_id("group");
    other
        .create(&template(&(rule("udp", &group, ", description: web") + &rule("icmp", &group, ""))))
        .ok();
    assert_eq!(stack.run("check", "-f json").json(), json!([]));
    let wanted = rules(&site, &stack, "group");

    for description in ["web", ""] {
        let added = json!({
            "security_group_id": group,
            "direction": "ingress",
            "protocol": "sctp",
            "description": description,
        });
        site.cloud().post(
            "network",
            "/security-group-rules",
            &json!({"security_group_rule": added}),
        );
        assert_reported_and_repaired(&stack, "group", &added);
        assert_eq!(rules(&site, &stack, "group"), wanted);
    }
    assert_eq!(live(&site, &other, "security-group-rules", "udp")["description"], "web");
    other.delete().ok();
    stack.update(&template("group: [SecurityGroup, {}]")).ok();
    assert_eq!(live(&site, &stack, "security-groups", "group")["tags"], json!([]));
    stack.delete().ok();
}

#[test]
fn a_default_rule_for_egress_that_was_removed_is_put_back() {
    let site = Site::any_cloud();
    let stack = site.stack("networks-egress");
    stack.create(&template("group: [SecurityGroup, {}]")).ok();
    for count in [1, 2] {
        let present =
            live(&site, &stack, "security-groups", "group")["security_group_rules"].clone();
        for rule in present.as_array().unwrap().iter().take(count) {
            site.cloud().delete(
                "network",
                &format!("/security-group-rules/{}", rule["id"].as_str().unwrap()),
            );
        }
        assert_reported_and_repaired(&stack, "group", &json!(count));
        assert_eq!(rules(&site, &stack, "group"), ["egress null null", "egress null null"]);
    }
    stack.delete().ok();
}

#[test]
fn a_rule_in_a_group_that_takes_no_more_tags_is_no_drift() {
    let site = Site::any_cloud();
    let stack = site.stack("networks-tags");
    let group = "group: [SecurityGroup, {}]\n";
    stack.create(&template(group)).ok();
    let tags = Vec::from_iter((0..50).map(|number| format!("tag-{number}")));
    let path = format!("/security-groups/{}/tags", stack.physical_id("group"));
    site.cloud().put("network", &path, &json!({"tags": tags}));
    let rule = "rule: [SecurityGroupRule, {security_group: @group, description: web}]";
    stack.update(&template(&[group, rule].concat())).ok();
    assert_eq!(stack.run("check", "-f json").json(), json!([]));
    stack.delete().ok();
}
