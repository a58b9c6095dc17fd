//! A plugin gains no rights by putting another type in its child stack.

use serde_json::{Value, json};

use crate::harness::Site;
use crate::sandbox::puppet::{install, plugin};

const NETWORK: &str = "OS::Neutron::Net";

fn child(member: &Value) -> Value {
    json!({"template": {"heat_template_version": "wallaby", "resources": {"member": member}}})
}

/// A resource whose plugin makes a child with this member. The user has written `wanted`.
fn holder(member: &Value, wanted: Value) -> Value {
    let script = json!({"create": [["stacks.apply", child(member)]]}).to_string();
    json!({"type": "Test::Holder", "properties": {"script": script, "wanted": wanted}})
}

fn template(resources: Value) -> String {
    json!({"heat_template_version": "wallaby", "resources": resources}).to_string()
}

fn site() -> Site {
    let site = Site::new();
    let of = json!({
        "name": "Test::Holder",
        "properties": {"wanted": {"type": "string"}},
        "capabilities": {"imports": ["stacks"], "child_types": ["OS::Heat::ResourceGroup"]},
    });
    install(&site, &plugin("holder", "1.0.0", vec![of])).ok();
    site
}

#[test]
fn a_type_that_the_user_wrote_is_allowed() {
    let site = site();
    let before = site.inventory();
    let holder = holder(&json!({"type": NETWORK}), NETWORK.into());
    site.stack("s").create(&template(json!({"it": holder}))).ok();
    assert_eq!(site.inventory().added_since(&before), ["networks"]);
}

#[test]
fn a_type_that_no_one_but_the_plugin_named_is_denied_by_every_route() {
    let site = site();
    let before = site.inventory();
    let network = json!({"type": NETWORK});
    let group = json!({"type": "OS::Heat::ResourceGroup", "properties": {"resource_def": network}});
    let script = json!({"create": [["return", {"out": NETWORK}]]}).to_string();
    let accomplice = json!({"type": "Test::Holder", "properties": {"script": script}});
    let from_accomplice = holder(&network, json!({"get_attr": ["accomplice", "out"]}));
    let routes = [
        ("directly", json!({"it": holder(&network, "".into())})),
        ("through_a_group", json!({"it": holder(&group, "".into())})),
        ("from_an_attribute", json!({"it": from_accomplice, "accomplice": accomplice})),
    ];
    for (name, resources) in routes {
        site.stack(name).create(&template(resources)).fails(&format!("denied the type {NETWORK}"));
    }
    assert_eq!(site.inventory(), before);
}
