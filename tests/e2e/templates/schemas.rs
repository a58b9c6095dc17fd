//! Each type's schema is Heat's, but for the differences that `tests/conformance/schemas` lists.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::harness::{Site, repository};
use crate::reliability::host::REGISTRY;

type Facts = BTreeMap<String, String>;

/// A value in one spelling, be it `1.0` or `1`, `"False"` or `false`.
fn plain(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            Vec::from_iter(BTreeSet::from_iter(items.iter().map(plain))).join(" ")
        }
        Value::Object(parts) => {
            plain(&parts.iter().map(|(key, it)| format!("{key}={}", plain(it))).collect())
        }
        Value::String(text) => text.to_lowercase(),
        other => other.as_f64().map_or(other.to_string(), |number| number.to_string()),
    }
}

fn note_property(path: &str, schema: &Value, is_top: bool, facts: &mut Facts) {
    let is_set = |flag: &str| schema[flag] == true;
    let mut constraints = schema["constraints"].as_array().cloned().unwrap_or_default();
    constraints.iter_mut().for_each(|it| drop(it.as_object_mut().unwrap().remove("description")));
    let is_required = is_set("required") && schema["default"].is_null();
    facts.extend([
        (format!("{path} type"), plain(&schema["type"])),
        (format!("{path} required"), is_required.to_string()),
        (format!("{path} default"), plain(&schema["default"])),
        (format!("{path} constraints"), plain(&constraints.into())),
        (
            format!("{path} update"),
            format!("{:?}", is_top.then(|| ["update_allowed", "immutable"].map(is_set))),
        ),
    ]);
    if schema["items"].is_object() {
        note_property(&format!("{path}[]"), &schema["items"], false, facts);
    }
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        note_property(&format!("{path}.{name}"), inner, false, facts);
    }
}

fn facts_of(schema: &Value) -> Facts {
    let (mut facts, each) =
        (Facts::new(), |part: &str| schema[part].as_object().into_iter().flatten());
    each("properties").for_each(|(name, it)| note_property(name, it, true, &mut facts));
    each("update_policy")
        .for_each(|(name, it)| note_property(&format!("policy:{name}"), it, false, &mut facts));
    let attributes = each("attributes").filter(|(name, _)| *name != "show");
    facts.extend(attributes.map(|(name, it)| {
        (format!("attribute:{name} type"), plain(it.get("type").unwrap_or(&json!("any"))))
    }));
    facts
}

/// Each as `TYPE PATH ASPECT`. What only one side has counts once, with the aspect `presence`.
fn differences(name: &str, heat: &Facts, ours: &Facts) -> BTreeSet<String> {
    let differing = heat.keys().chain(ours.keys()).filter(|key| heat.get(*key) != ours.get(*key));
    let describe = |key: &String| match heat.contains_key(key) && ours.contains_key(key) {
        true => format!("{name} {key}"),
        false => format!("{name} {} presence", key.rsplit_once(' ').unwrap().0),
    };
    differing.map(describe).collect()
}

fn read(name: &str) -> String {
    std::fs::read_to_string(repository("tests/conformance/schemas").join(name)).unwrap()
}

#[test]
fn every_difference_from_heat_is_listed_with_its_reason() {
    let (catalog, mut found) = (REGISTRY.catalog(""), BTreeSet::new());
    for heat in
        read("heat-27.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        let name = heat["name"].as_str().unwrap();
        match catalog.get(name) {
            Some(ours) => {
                found.extend(differences(name, &facts_of(&heat), &facts_of(&json!(*ours.manifest))))
            }
            None => drop(found.insert(name.to_owned())),
        }
    }
    // A reason stands at the margin, and its differences are indented below it.
    let text = read("differences.txt");
    let listed = BTreeSet::from_iter(
        text.lines().filter_map(|line| line.strip_prefix("    ")).map(str::to_owned),
    );
    let lines = |all: Vec<&String>| String::from_iter(all.iter().map(|it| format!("\n    {it}")));
    let (new, stale) =
        (lines(found.difference(&listed).collect()), lines(listed.difference(&found).collect()));
    assert!(new.is_empty() && stale.is_empty(), "not listed:{new}\nno longer so:{stale}");
}

#[test]
fn a_type_that_no_cloud_serves_validates_and_is_refused_before_anything_is_made() {
    let site = Site::new();
    let before = site.inventory();
    for (name, properties) in [
        ("OS::Neutron::Firewall", json!({"firewall_policy_id": "a"})),
        ("OS::Neutron::FirewallPolicy", json!({})),
        ("OS::Neutron::FirewallRule", json!({})),
        ("OS::Neutron::NetworkGateway", json!({"devices": [{"id": "a", "interface_name": "b"}]})),
        ("OS::Ceilometer::Alarm", json!({"meter_name": "cpu", "threshold": 1})),
        (
            "AWS::CloudWatch::Alarm",
            json!({"MetricName": "cpu", "Statistic": "Average", "Period": "60", "EvaluationPeriods": "1", "ComparisonOperator": "LessThanThreshold", "Threshold": "1"}),
        ),
    ] {
        let resources = json!({"net": {"type": "OS::Neutron::Net"}, "old": {"type": name, "depends_on": "net", "properties": properties}});
        site.write(
            "s.yaml",
            json!({"heat_template_version": "wallaby", "resources": resources}).to_string(),
        );
        site.run("validate -t s.yaml").ok();
        site.run("stack create s -t s.yaml").fails("has dropped");
    }
    assert_eq!(site.inventory(), before);
}
