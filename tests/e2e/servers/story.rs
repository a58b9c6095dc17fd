//! Takes a stack through an edit twice: once failing and rolled back, and once for good.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::template;
use crate::harness::{Site, Stack};

/// A server of this name with these properties, as one line of resources.
pub fn vm(name: &str, properties: &str) -> String {
    let base = "flavor: m1.tiny, image: cirros";
    format!("{name}: {{type: OS::Nova::Server, properties: {{{base}, {properties}}}}}\n")
}

/// The template of these resources, which take one line each, with a last one that fails.
pub fn failing(resources: &str) -> String {
    let names = resources.lines().filter_map(|line| Some(line.split_once(':')?.0));
    let smoke = json!({
        "type": "OS::Heat::TestResource",
        "depends_on": Vec::from_iter(names),
        "properties": {"fail": true},
    });
    template(&format!("{resources}smoke: {smoke}"))
}

/// What is plugged into what, by the id of each port, floating IP and volume.
fn wiring(site: &Site) -> BTreeMap<String, Value> {
    let places = [
        ("network", "/ports", "ports", ["/device_id", "/fixed_ips"]),
        ("network", "/floatingips", "floatingips", ["/port_id", "/fixed_ip_address"]),
        ("block-storage", "/volumes/detail", "volumes", ["/status", "/attachments/0/server_id"]),
    ];
    let mut wiring = BTreeMap::new();
    for (service, path, key, fields) in places {
        for it in site.cloud().get(service, path)[key].as_array().unwrap() {
            wiring.insert(it["id"].to_string(), json!(fields.map(|field| it.pointer(field))));
        }
    }
    wiring
}

/// Creates the resources `a`, and shows that a failed update to `b` is rolled back to the
/// same objects, wired as they were. Then updates to `b`, lets `check` look at the result,
/// and shows that a delete leaves nothing.
#[track_caller]
pub fn there_and_back(a: &str, b: &str, check: impl FnOnce(&Site, &Stack)) {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("edited"));
    stack.create(&template(a)).ok();
    let made = (site.inventory(), wiring(&site));

    stack.update_with(&failing(b), "--enable-rollback").fails("smoke");
    assert_eq!(stack.status(), "ROLLBACK_COMPLETE");
    assert_eq!((site.inventory(), wiring(&site)), made);

    stack.update(&template(b)).ok();
    check(&site, &stack);
    assert_eq!(drift(&stack), [""; 0]);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

/// The properties that a check reports, sorted.
#[track_caller]
pub fn drift(stack: &Stack) -> Vec<String> {
    let listed = stack.run("check", "-f value -c property").ok().stdout;
    let mut properties = Vec::from_iter(listed.lines().map(str::to_owned));
    properties.sort();
    properties
}
