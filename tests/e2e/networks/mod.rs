//! The Neutron types, and EC2's addresses and security groups.

mod adoption;
mod any_cloud;
mod faults;
mod refusals;
mod spellings;
mod story;

use serde_json::{Value, json};

use crate::harness::{Site, Stack};

/// One of each type. `SECOND` turns every update that they have.
const SITE: &str = include_str!("site.yaml");
const SECOND: &str = "--parameter second=true";

/// A template of these resources, each on a line as `name: [Type, {properties}]`.
/// A type without a namespace is one of Neutron's, and `@name` refers to a resource.
fn template(resources: &str) -> String {
    let mut text = "heat_template_version: wallaby\nresources:\n".to_owned();
    for line in resources.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (name, rest) = line.split_once(": [").expect("a name");
        let (kind, properties) =
            rest.strip_suffix(']').and_then(|it| it.split_once(", ")).expect("a type");
        let namespace = if kind.contains("::") { "" } else { "OS::Neutron::" };
        let properties = with_references(properties);
        text += &format!("  {name}: {{type: '{namespace}{kind}', properties: {properties}}}\n");
    }
    text
}

fn with_references(properties: &str) -> String {
    let mut parts = properties.split('@');
    let head = parts.next().unwrap_or_default().to_owned();
    parts.fold(head, |text, part| {
        let end = part.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(part.len());
        let (name, rest) = part.split_at(end);
        format!("{text}{{get_resource: {name}}}{rest}")
    })
}

/// A resource's object, as Neutron has it.
fn live(site: &Site, stack: &Stack, collection: &str, resource: &str) -> Value {
    let body =
        site.cloud().get("network", &format!("/{collection}/{}", stack.physical_id(resource)));
    body.as_object().and_then(|body| body.values().next()).cloned().unwrap_or(json!(null))
}

/// A group's rules as `DIRECTION PROTOCOL LAST_PORT`, sorted.
fn rules(site: &Site, stack: &Stack, group: &str) -> Vec<String> {
    let group = live(site, stack, "security-groups", group);
    let text = |rule: &Value| {
        format!("{} {} {}", rule["direction"], rule["protocol"], rule["port_range_max"])
            .replace('"', "")
    };
    let all = group["security_group_rules"].as_array().expect("rules");
    let mut rules: Vec<_> = all.iter().map(text).collect();
    rules.sort();
    rules
}

/// Checks the cloud against [`SITE`] as `SECOND` has it.
#[track_caller]
fn assert_second(site: &Site, stack: &Stack) {
    let net = live(site, stack, "networks", "net");
    assert_eq!((&net["mtu"], &net["tags"]), (&json!(1300), &json!(["blue"])));
    assert_eq!(live(site, stack, "subnets", "subnet")["dns_nameservers"], json!(["10.70.0.3"]));
    assert_eq!(live(site, stack, "routers", "router")["name"], "site-second");
    assert_eq!(live(site, stack, "security-groups", "group")["description"], "Web");
    assert_eq!(
        rules(site, stack, "group"),
        ["egress 17 null", "ingress icmp null", "ingress tcp 81"]
    );
    assert_eq!(
        rules(site, stack, "firewall"),
        ["egress null null", "egress null null", "ingress tcp 22"]
    );
    let groups = &live(site, stack, "ports", "front")["security_groups"];
    assert_eq!(*groups, json!([stack.physical_id("firewall")]));
    for (address, port) in [("address", "front"), ("moving", "spare"), ("elastic", "admin")] {
        assert_eq!(live(site, stack, "floatingips", address)["port_id"], stack.physical_id(port));
    }
}

/// What [`SITE`] adds to a project: its four ports, and the router's inside one.
fn site_objects() -> Vec<&'static str> {
    let counts = [
        ("floatingips", 3),
        ("networks", 1),
        ("ports", 5),
        ("routers", 1),
        ("security_groups", 2),
        ("subnets", 1),
    ];
    counts.into_iter().flat_map(|(kind, count)| std::iter::repeat_n(kind, count)).collect()
}
