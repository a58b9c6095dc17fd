//! A security group as Heat leaves it, where nothing marks the rules that are resources.

use serde_json::{Value, json};

use super::{rules, template};
use crate::harness::Site;
use crate::servers::story::drift;

#[test]
fn an_adopted_group_keeps_the_rules_that_are_not_its_own() {
    let site = Site::new();
    let stack = site.stack("firewall");
    let version = |port: u16| {
        template(&format!(
            "group: [SecurityGroup, {{rules: [{{protocol: tcp, port_range_min: {port}, port_range_max: {port}}}]}}]
            db: [SecurityGroupRule, {{security_group: @group, port_range_min: 5432, port_range_max: 5432}}]"
        ))
    };
    stack.create(&version(80)).ok();
    let (group, marked) = (stack.physical_id("group"), stack.physical_id("db"));
    let mut export = stack.run("abandon", "--yes").json();
    let add = |port: u16| -> Value {
        let rule = json!({
            "security_group_id": group,
            "direction": "ingress",
            "protocol": "tcp",
            "port_range_min": port,
            "port_range_max": port,
        });
        let body = json!({"security_group_rule": rule});
        site.cloud().post("network", "/security-group-rules", &body)["security_group_rule"]["id"]
            .take()
    };
    site.cloud().delete("network", &format!("/security-group-rules/{marked}"));
    export["resources"]["db"]["resource_id"] = add(5432);
    export["resources"]["db"]["resource_data"] = json!({});
    // This one is a default of the cloud, or a resource of a stack that stays with Heat.
    add(22);
    site.write("export.json", export.to_string());
    stack.run("adopt", "--adopt-file export.json").ok();

    assert_eq!(drift(&stack), [""; 0]);
    stack.update(&version(443)).ok();
    let mut ingress = rules(&site, &stack, "group");
    ingress.retain(|rule| rule.starts_with("ingress"));
    assert_eq!(ingress, ["ingress tcp 22", "ingress tcp 443", "ingress tcp 5432"]);
}
