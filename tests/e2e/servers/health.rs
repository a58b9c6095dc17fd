//! Which states of a server cost it its disk, and which do not.

use cresset_sim::ADMIN;
use serde_json::{Value, json};

use super::story::vm;
use super::{lone, port_ids, server, template};
use crate::harness::{Site, Stack, wait_until};

/// Has an administrator take the stack's `web` to a status.
fn put(site: &Site, stack: &Stack, action: Value, status: &str) {
    let path = format!("/servers/{}/action", stack.physical_id("web"));
    site.cloud_as(&ADMIN).post("compute", &path, &action);
    wait_until(status, || server(site, stack)["status"] == status);
}

fn wreck(site: &Site, stack: &Stack) {
    put(site, stack, json!({"os-resetState": {"state": "error"}}), "ERROR");
}

#[test]
fn a_server_that_does_not_run_fails_a_check_and_is_kept() {
    let site = Site::new();
    let stack = site.stack("web");
    stack.create(&lone(json!({}))).ok();
    let id = stack.physical_id("web");
    let outages = [
        ("os-stop", "SHUTOFF", "os-start"),
        ("pause", "PAUSED", "unpause"),
        ("suspend", "SUSPENDED", "resume"),
        ("shelve", "SHELVED_OFFLOADED", "unshelve"),
    ];
    for (there, status, back) in outages {
        put(&site, &stack, json!({there: null}), status);
        stack.run("check", "").fails(status);
        stack.update_with(&lone(json!({})), "--converge").ok();
        let kept = server(&site, &stack);
        assert_eq!((&kept["id"], &kept["status"]), (&json!(id), &json!(status)));
        put(&site, &stack, json!({back: null}), "ACTIVE");
    }
}

#[test]
fn suspending_and_resuming_a_stack_leave_a_stopped_server_stopped() {
    let site = Site::new();
    let stack = site.stack("web");
    stack.create(&lone(json!({}))).ok();
    put(&site, &stack, json!({"os-stop": null}), "SHUTOFF");
    for verb in ["suspend", "resume"] {
        stack.run(verb, "").ok();
        assert_eq!(server(&site, &stack)["status"], "SHUTOFF");
    }
}

#[test]
fn a_server_in_error_is_replaced_and_its_port_and_attachment_follow() {
    let site = Site::new();
    let stack = site.stack("web");
    let others = "port: {type: OS::Neutron::Port, properties: {network: private}}
data: {type: OS::Cinder::Volume, properties: {size: 1}}
mount:
  type: OS::Cinder::VolumeAttachment
  properties: {instance_uuid: {get_resource: web}, volume_id: {get_resource: data}}";
    let resources = template(&(vm("web", "networks: [port: {get_resource: port}]") + others));
    stack.create(&resources).ok();
    let id = stack.physical_id("web");
    wreck(&site, &stack);
    stack.run("check", "").fails("ERROR");

    stack.update(&resources).ok();
    let new = server(&site, &stack);
    assert_ne!(new["id"], id);
    assert_eq!(new["os-extended-volumes:volumes_attached"][0]["id"], stack.physical_id("data"));
    assert_eq!(port_ids(&site, &stack.physical_id("web")), [stack.physical_id("port")]);
}

#[test]
fn a_server_in_error_that_is_renamed_gives_up_its_port() {
    let site = Site::new();
    let stack = site.stack("web");
    let port = "port: {type: OS::Neutron::Port, properties: {network: private}}";
    let version = |name| template(&(vm(name, "networks: [port: {get_resource: port}]") + port));
    stack.create(&version("web")).ok();
    wreck(&site, &stack);
    stack.update(&version("new")).ok();
    assert_eq!(port_ids(&site, &stack.physical_id("new")), [stack.physical_id("port")]);
}

#[test]
fn the_snapshot_policy_keeps_a_server_of_which_nova_cannot_make_an_image() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("web"));
    stack.create(&lone(json!({})).replace("{type", "{deletion_policy: Snapshot, type")).ok();
    wreck(&site, &stack);
    stack.delete().fails("cannot make an image of server");
    assert_eq!(site.inventory().added_since(&before), ["ports", "servers"]);

    put(&site, &stack, json!({"os-stop": null}), "SHUTOFF");
    stack.delete().ok();
    assert_eq!(site.inventory().added_since(&before), ["images"]);
}

#[test]
fn a_server_that_was_stopped_during_a_check_outlasts_the_next_update() {
    let site = Site::new();
    let stack = site.stack("web");
    stack.create(&lone(json!({}))).ok();
    let id = stack.physical_id("web");
    put(&site, &stack, json!({"os-stop": null}), "SHUTOFF");
    stack.run("check", "").fails("SHUTOFF");
    put(&site, &stack, json!({"os-start": null}), "ACTIVE");
    stack.run("update", "--existing").ok();
    assert_eq!(stack.physical_id("web"), id);
}

#[test]
fn a_stack_is_deleted_though_its_server_is_a_clone_of_a_snapshots_image() {
    let site = Site::new();
    site.sim().configure(|settings| settings.ceph = true).unwrap();
    let (before, stack) = (site.inventory(), site.stack("web"));
    stack.create(&lone(json!({}))).ok();
    for name in ["one", "two"] {
        stack.run("snapshot create", ["--name", name]).ok();
    }
    stack.run("snapshot restore", "one --yes").ok();
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}
