//! What an administrator's stack must not destroy, or leave behind.

use serde_json::{Value, json};

use crate::harness::{Outcome, Site};
use crate::services::template;

fn run(site: &Site, command: &str) -> Outcome {
    site.run_with(&[("OS_USERNAME", "admin"), ("OS_PROJECT_NAME", "admin")], command)
}

fn apply(site: &Site, verb: &str, stack: &str, resources: &Value) -> Outcome {
    site.write("admin.yaml", template(resources));
    run(site, &format!("stack {verb} {stack} -t admin.yaml"))
}

fn attributes(site: &Site, stack: &str, resource: &str) -> Value {
    run(site, &format!("stack resource show {stack} {resource} -f json")).json()["attributes"].take()
}

#[test]
fn a_domain_outlives_its_stack_while_it_holds_anothers_project() {
    let site = Site::any_cloud();
    let domain = json!({"type": "OS::Keystone::Domain", "properties": {"name": "customers"}});
    apply(&site, "create", "outer", &json!({"domain": domain})).ok();
    let project = json!({"name": "shop", "domain": "customers"});
    let project = json!({"project": {"type": "OS::Keystone::Project", "properties": project}});
    apply(&site, "create", "inner", &project).ok();

    run(&site, "stack delete outer --yes").fails(r#"still has the project "shop""#);
    run(&site, "stack check inner").ok();
    run(&site, "stack delete inner outer --yes").ok();
    apply(&site, "create", "inner", &project).fails("customers");
}

#[test]
fn a_port_follows_its_address_to_another_node() {
    let site = Site::any_cloud();
    let on = |node: &str| json!({"port": {"type": "OS::Ironic::Port", "properties": {"node": node, "address": "52:54:00:00:01:19"}}});
    apply(&site, "create", "metal", &on("node-1")).ok();
    let first = attributes(&site, "metal", "port");
    apply(&site, "update", "metal", &on("node-2")).ok();
    let second = attributes(&site, "metal", "port");
    assert_eq!(first["address"], second["address"]);
    assert_ne!(first["node_uuid"], second["node_uuid"]);
    run(&site, "stack delete metal --yes").ok();
}
