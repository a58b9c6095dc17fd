//! Changes that databases, clusters and triggers must not take lightly.

use serde_json::{Value, json};

use super::template;
use crate::harness::Site;

fn one(of: &str, properties: Value) -> String {
    template(&json!({"it": {"type": of, "properties": properties}}))
}

#[test]
fn a_database_is_not_said_to_have_another_character_set() {
    let site = Site::new();
    let with = |set: &str| {
        let databases = json!([{"name": "shop", "character_set": set}]);
        let properties = json!({"flavor": "m1.small", "size": 1, "networks": [{"network": "private"}], "databases": databases});
        one("OS::Trove::Instance", properties)
    };
    site.stack("db").create(&with("utf8")).ok();
    site.stack("db").update(&with("latin1")).fails("how the database shop holds text");
}

#[test]
fn a_plan_warns_that_a_smaller_cluster_loses_nodes() {
    let site = Site::new();
    let with = |nodes: u32| {
        let kind = json!({"coe": "kubernetes", "image": "fedora", "external_network": "public", "flavor": "m1.small", "master_flavor": "m1.small", "docker_volume_size": 3});
        let cluster = json!({"cluster_template": {"get_resource": "kind"}, "node_count": nodes});
        template(&json!({
            "kind": {"type": "OS::Magnum::ClusterTemplate", "properties": kind},
            "cluster": {"type": "OS::Magnum::Cluster", "properties": cluster},
        }))
    };
    let stack = site.stack("cluster");
    stack.create(&with(2)).ok();
    let loses =
        |nodes| stack.update_with(&with(nodes), "--dry-run").ok().stdout.contains("DATA IS LOST");
    assert_eq!([loses(1), loses(3)], [true, false]);
}

#[test]
fn a_trigger_that_is_gone_before_its_first_run_is_drift() {
    let site = Site::new();
    let flow = json!({"type": "direct", "tasks": [{"name": "idle", "action": "std.noop"}]});
    let timer = json!({"name": "once", "first_time": "2999-01-01 00:00", "workflow": {"name": {"get_resource": "flow"}}});
    let resources = json!({
        "flow": {"type": "OS::Mistral::Workflow", "properties": flow},
        "timer": {"type": "OS::Mistral::CronTrigger", "properties": timer},
    });
    let stack = site.stack("timers");
    stack.create(&template(&resources)).ok();
    stack.run("check", "").ok();
    site.cloud().delete("workflowv2", "/cron_triggers/once");
    assert_ne!(stack.run("check", "").status, Some(0));
}

#[test]
fn a_flavor_for_some_projects_is_never_made_public() {
    let flavor = one("OS::Nova::Flavor", json!({"ram": 64, "vcpus": 1, "tenants": ["demo"]}));
    Site::new().stack("sizes").create(&flavor).fails("set is_public to false");
}
