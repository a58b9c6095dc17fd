//! A plan threatens a server only if what its user data is built from may change.

use serde_json::{Value, json};

use super::fleet::{self, servers, steps};
use crate::harness::Site;

const LISTEN: &str = "--listen 127.0.0.1:0";

/// A template in which a server's user data is built from a part of `source`.
fn template(source: &Value, function: &Value) -> String {
    let mut server = fleet::server("");
    server["properties"]["user_data"] =
        json!({"str_replace": {"template": "use IT", "params": {"IT": function}}});
    let resources = json!({"source": source, "server": server});
    json!({"heat_template_version": "wallaby", "resources": resources}).to_string()
}

/// Updates `source`, and checks that the plan and the update agree on the server's fate.
#[track_caller]
fn replaces(site: &Site, before: &Value, after: &Value, function: &Value) -> bool {
    let stack = site.stack("s");
    stack.create_with(&template(before, function), LISTEN).ok();
    let ids = servers(site, "id");
    let plan = stack.update_with(&template(after, function), "--dry-run").ok().stdout;
    assert!(steps(&plan).contains_key("source"), "{plan}");
    stack.update_with(&template(after, function), LISTEN).ok();
    let is_replaced = servers(site, "id") != ids;
    assert_eq!(steps(&plan).contains_key("server"), is_replaced, "{function} in:\n{plan}");
    stack.delete().ok();
    is_replaced
}

fn attribute(name: &str) -> Value {
    json!({"get_attr": ["source", name]})
}

#[test]
fn new_metadata_on_a_source_threatens_nothing() {
    let reference = json!({"get_resource": "source"});
    let sources = [
        ("OS::Heat::RandomString", json!({}), attribute("value")),
        ("OS::Heat::RandomString", json!({}), reference.clone()),
        ("OS::Heat::Value", json!({"value": 1}), attribute("value")),
        ("OS::Heat::None", json!({}), attribute("anything")),
        ("OS::Heat::SoftwareConfig", json!({"config": "true"}), attribute("config")),
        ("OS::Heat::WaitConditionHandle", json!({}), attribute("curl_cli")),
        ("AWS::CloudFormation::WaitConditionHandle", json!({}), reference),
    ];
    let site = Site::new();
    for (type_name, properties, function) in sources {
        let source =
            |note| json!({"type": type_name, "properties": properties, "metadata": {"note": note}});
        assert!(!replaces(&site, &source(1), &source(2), &function), "{type_name}");
    }
}

#[test]
fn a_new_value_threatens_what_is_built_from_it() {
    let value = |value| json!({"type": "OS::Heat::Value", "properties": {"value": value}});
    assert!(replaces(&Site::new(), &value(1), &value(2), &attribute("value")));
}

fn member(value: &str, note: u8) -> Value {
    json!({"type": "OS::Heat::Value", "properties": {"value": value}, "metadata": {"note": note}})
}

#[test]
fn a_resource_group_threatens_only_what_is_built_from_the_members_that_change() {
    let group = |count: u8, member: Value| {
        let properties = json!({"count": count, "resource_def": member});
        json!({"type": "OS::Heat::ResourceGroup", "properties": properties})
    };
    let (site, before) = (Site::new(), group(2, member("a", 1)));
    let changes = [
        (group(2, member("a", 2)), "value", false),
        (group(2, member("b", 1)), "value", true),
        (group(2, member("b", 1)), "refs", false),
        (group(3, member("a", 1)), "refs", true),
        (group(3, member("a", 1)), "resource.0.value", false),
    ];
    for (after, name, expected) in changes {
        assert_eq!(replaces(&site, &before, &after, &attribute(name)), expected, "{after}");
    }
}

#[test]
fn a_scaling_group_threatens_only_what_is_built_from_the_members_that_change() {
    let group = |size: u8, member: Value| {
        let properties = json!({"min_size": size, "max_size": 5, "resource": member});
        json!({"type": "OS::Heat::AutoScalingGroup", "properties": properties})
    };
    let (site, before) = (Site::new(), group(2, member("a", 1)));
    let changes = [
        (group(2, member("b", 1)), "refs", false),
        (group(1, member("a", 1)), "resource.0.value", false),
        (group(3, member("a", 1)), "resource.0.value", false),
        (group(3, member("a", 1)), "current_size", true),
    ];
    for (after, name, expected) in changes {
        assert_eq!(replaces(&site, &before, &after, &attribute(name)), expected, "{after}");
    }
}

#[test]
fn a_cloudformation_stack_threatens_only_what_is_built_from_the_outputs_that_change() {
    let site = Site::new();
    let inner = json!({
        "heat_template_version": "wallaby",
        "parameters": {"word": {"type": "string"}},
        "outputs": {"echo": {"value": {"get_param": "word"}}, "same": {"value": "same"}},
    });
    site.write("inner.yaml", inner.to_string());
    let stack = |word| {
        let properties = json!({"TemplateURL": "inner.yaml", "Parameters": {"word": word}});
        json!({"type": "AWS::CloudFormation::Stack", "properties": properties})
    };
    assert!(!replaces(&site, &stack("a"), &stack("b"), &attribute("Outputs.same")));
    assert!(replaces(&site, &stack("a"), &stack("b"), &attribute("Outputs.echo")));
}

#[test]
fn a_random_string_outlives_a_failed_check_and_a_rollback() {
    let template = |length: u8| {
        let string = json!({"type": "OS::Heat::RandomString", "properties": {"length": length}});
        let mut template = fleet::around(&string);
        template["resources"]["server"] = fleet::server("boot");
        template["outputs"] = json!({"string": {"value": {"get_attr": ["fleet", "value"]}}});
        template.to_string()
    };
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(&template(8)).ok();
    let string = stack.output("string");
    fleet::switch(&site, &stack.physical_id("server"), false);
    stack.run("check", "").exits(1);
    stack.update_with(&template(9), fleet::ROLLED_BACK).fails(fleet::AT_THE_GATE);
    assert_eq!(stack.output("string"), string);
    stack.update_with(&template(9), fleet::BROKEN).fails(fleet::AT_THE_GATE);
    stack.update(&template(8)).ok();
    assert_eq!(stack.output("string"), string);

    stack.run("resource mark-unhealthy", "fleet").ok();
    stack.update(&template(8)).ok();
    assert_ne!(stack.output("string"), string);
}
