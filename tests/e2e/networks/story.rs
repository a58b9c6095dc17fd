//! Takes a stack from one template to another, and compares the cloud with what a create gives.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde_json::{Value, json};

use super::template;
use crate::harness::{Site, Stack};

/// The kinds and ids in an inventory.
type Objects = BTreeSet<(&'static str, String)>;

/// A network with a way out, as `net`, `subnet`, `router` and `uplink`.
pub const ROUTED: &str = "
    net: [Net, {}]
    subnet: [Subnet, {network: @net, cidr: 10.73.0.0/24}]
    router: [Router, {external_gateway_info: {network: public}}]
    uplink: [RouterInterface, {router: @router, subnet: @subnet}]
";

/// The fields that two alike objects share, for each kind.
const COMPARED: &[(&str, &str)] = &[
    ("networks", "admin_state_up shared mtu port_security_enabled tags"),
    ("subnets", "network_id cidr gateway_ip allocation_pools dns_nameservers enable_dhcp"),
    ("ports", "network_id fixed_ips device_id security_groups port_security_enabled"),
    ("routers", "external_gateway_info routes"),
    ("floatingips", "port_id fixed_ip_address router_id"),
    ("security_groups", "security_group_rules"),
];
const RULE: &str = "direction ethertype protocol port_range_min port_range_max remote_ip_prefix \
    remote_group_id description";

/// Checks that an update from `a` to `b` is rolled back to `a` if it fails at its end, that
/// otherwise it arrives at `b`, and that one more arrives at `a` again.
#[track_caller]
pub fn both_ways(name: &str, a: &str, b: &str) {
    keeping(name, a, b, &[]);
}

/// Like [`both_ways`], and each pair of a resource in `a` and one in `b` has one object throughout.
#[track_caller]
pub fn keeping(name: &str, a: &str, b: &str, kept: &[(&str, &str)]) {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack(&format!("networks-{name}")));
    let look = |resources| picture(&site, &stack, &before.0, resources);
    stack.create(&template(b)).ok();
    let as_b = look(b);
    stack.delete().ok();
    stack.create(&template(a)).ok();
    let as_a = look(a);
    let ids = Vec::from_iter(kept.iter().map(|(name, _)| stack.physical_id(name)));

    for (from, to, as_from, as_to) in [(a, b, &as_a, &as_b), (b, a, &as_b, &as_a)] {
        let outcome = stack.update_with(&failing(to), "--yes --rollback");
        let (status, events) = (stack.status(), stack.events());
        assert_eq!(status, "ROLLBACK_COMPLETE", "{events:#?}");
        outcome.fails("last");
        assert_eq!(look(from), *as_from, "after a failed update to{to}");

        stack.update_with(&template(to), "--yes").ok();
        assert_eq!(look(to), *as_to, "after an update to{to}");
        assert_eq!(stack.run("check", "-f json").json(), json!([]));
        let names = kept.iter().map(|(in_a, in_b)| if to == b { in_b } else { in_a });
        assert_eq!(Vec::from_iter(names.map(|name| stack.physical_id(name))), ids);
    }
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

/// The template of these resources, and of one that fails after all of them.
pub fn failing(resources: &str) -> String {
    let names = resources.lines().filter_map(|line| Some(line.split_once(':')?.0.trim()));
    let last = json!({
        "type": "OS::Heat::TestResource",
        "depends_on": Vec::from_iter(names),
        "properties": {"fail": true},
    });
    format!("{}  last: {last}\n", template(resources))
}

/// A line for each object that the cloud has gained. An id is shown as its resource's name, and
/// an address that the template does not state as its first two parts.
pub fn picture(site: &Site, stack: &Stack, before: &Objects, resources: &str) -> Vec<String> {
    let listed = stack.run("resource list", "-f json").json();
    let text = |resource: &Value, field: &str| resource[field].as_str().unwrap().to_owned();
    let named = |it: &Value| (text(it, "physical_resource_id"), text(it, "resource_name"));
    let names: BTreeMap<_, _> = listed.as_array().unwrap().iter().map(named).collect();
    let mut lines = Vec::new();
    for (kind, id) in site.inventory().0.difference(before) {
        let Some((_, fields)) = COMPARED.iter().find(|(known, _)| known == kind) else { continue };
        let answer = site.cloud().get("network", &format!("/{}/{id}", kind.replace('_', "-")));
        let mut body = pick(answer.as_object().unwrap().values().next().unwrap(), fields);
        if let Some(Value::Array(rules)) = body.get_mut("security_group_rules") {
            rules.iter_mut().for_each(|rule| *rule = pick(rule, RULE));
        }
        generalise(&mut body, &names, resources);
        lines.push(format!("{kind} {} {body}", names.get(id).map_or("-", String::as_str)));
    }
    lines.sort();
    lines
}

fn pick(body: &Value, fields: &str) -> Value {
    fields.split_whitespace().map(|field| (field, body[field].clone())).collect()
}

fn states(resources: &str, address: &str) -> bool {
    resources.split([' ', ',', '\'', ']', '}']).any(|word| word == address)
}

fn generalise(value: &mut Value, names: &BTreeMap<String, String>, resources: &str) {
    match value {
        Value::String(text) if names.contains_key(text) => *text = names[text].clone(),
        Value::String(text) if text.starts_with("cresset-") => text.clear(),
        Value::String(text) if text.parse::<IpAddr>().is_ok() && !states(resources, text) => {
            *text = Vec::from_iter(text.split(['.', ':']).take(2)).join(".");
        }
        Value::Array(items) => {
            items.iter_mut().for_each(|item| generalise(item, names, resources));
            items.sort_by_key(Value::to_string);
        }
        // A subnet's own addresses are not allocated, and count in full.
        Value::Object(members) => members
            .iter_mut()
            .filter(|(field, _)| !matches!(field.as_str(), "gateway_ip" | "allocation_pools"))
            .for_each(|(_, member)| generalise(member, names, resources)),
        _ => {}
    }
}
