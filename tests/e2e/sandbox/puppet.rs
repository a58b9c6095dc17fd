//! Plugins made of the scriptable component in `tests/plugins/puppet`, and templates that use them.

use serde_json::{Value, json};

use crate::harness::{Outcome, Site};

const COMPONENT: &[u8] = include_bytes!("../../plugins/puppet.wasm");

/// A plugin file with these types. Each gains the property `script` and the attribute `out`.
pub fn plugin(name: &str, version: &str, mut types: Vec<Value>) -> Vec<u8> {
    for of in &mut types {
        of["properties"]["script"] = json!({"type": "string", "update_allowed": true});
        of["attributes"]["out"] = json!({});
    }
    with_manifest(COMPONENT, name, version, &types)
}

pub fn with_manifest(component: &[u8], name: &str, version: &str, types: &[Value]) -> Vec<u8> {
    let manifest = json!({"format": 1, "name": name, "version": version, "types": types});
    cresset_pack::file::with_manifest(component, &serde_json::from_value(manifest).unwrap())
        .unwrap()
}

/// A type that asks for routes written as `SERVICE METHOD,METHOD PATH [ACTION]`.
pub fn asking(name: &str, routes: &[&str]) -> Value {
    let route = |text: &&str| {
        let words: Vec<_> = text.split(' ').collect();
        let methods: Vec<_> = words[1].split(',').collect();
        json!({"service": words[0], "methods": methods, "path": words[2], "actions": words[3..]})
    };
    json!({"name": name, "capabilities": {"cloud": routes.iter().map(route).collect::<Vec<_>>()}})
}

/// A type that makes and deletes Neutron networks, of the kind `net`.
pub fn network_type(name: &str) -> Value {
    let mut of =
        asking(name, &["network GET,POST /networks", "network GET,DELETE /networks/{own:net}"]);
    of["capabilities"]["objects"]["net"] = json!({"service": "network", "path": "/networks", "envelope": "network", "list_key": "networks"});
    of
}

/// The step that makes a network, with no care for a lost reply.
pub fn make_network() -> Value {
    json!(["cloud.send", "network", "POST", "/networks", {"body": {"network": {"name": "made"}}}])
}

/// A template whose resource `it` follows a script, and whose output `out` is its attribute.
pub fn template(type_name: &str, script: &Value) -> String {
    let properties = json!({"script": script.to_string()});
    let template = json!({
        "heat_template_version": "wallaby",
        "resources": {"it": {"type": type_name, "properties": properties}},
        "outputs": {"out": {"value": {"get_attr": ["it", "out"]}}},
    });
    template.to_string()
}

/// Installs a plugin unsigned.
pub fn install(site: &Site, plugin: &[u8]) -> Outcome {
    site.write("plugin.wasm", plugin);
    site.run("plugin install plugin.wasm --dev --yes")
}

/// The lines of the audit log.
pub fn audit(site: &Site) -> Vec<Value> {
    let text = std::fs::read_to_string(site.home().join("audit.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
