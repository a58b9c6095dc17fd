//! Which states of a volume cost it its data, and which do not.

use cresset_sim::{ADMIN, Effect, Fault};
use serde_json::json;

use super::{lone, volume};
use crate::harness::Site;
use crate::servers::story::{failing, vm};
use crate::servers::template;

fn reset(site: &Site, id: &str, status: &str) {
    let action = json!({"os-reset_status": {"status": status}});
    site.cloud_as(&ADMIN).post("block-storage", &format!("/volumes/{id}/action"), &action);
}

#[test]
fn a_volume_is_replaced_only_once_cinder_has_given_it_up() {
    let site = Site::new();
    let (stack, template) = (site.stack("db"), lone("properties: {size: 1}"));
    stack.create(&template).ok();
    let id = stack.physical_id("data");
    for status in ["error_extending", "error_restoring", "backing-up", "error"] {
        reset(&site, &id, status);
        stack.run("check", "").fails(status);
        stack.update(&template).ok();
        assert_eq!(stack.physical_id("data") == id, status != "error", "{status}");
    }
}

#[test]
fn an_extension_that_fails_is_rolled_back_with_the_same_volume() {
    let site = Site::without_grace();
    let stack = site.stack("db");
    stack.create(&lone("properties: {size: 1}")).ok();
    let id = stack.physical_id("data");
    let failure = Effect::EndsInError { message: "the back end is full".to_owned() };
    site.sim().inject(Fault::new(failure).body("os-extend")).unwrap();
    stack.update_with(&lone("properties: {size: 2}"), "--enable-rollback").fails("error_extending");
    assert_eq!((stack.status(), stack.physical_id("data")), ("ROLLBACK_COMPLETE".into(), id));
}

#[test]
fn a_rollback_returns_a_volume_to_the_type_that_the_template_never_named() {
    let site = Site::new();
    let volume_type = json!({"volume_type": {"name": "fast"}});
    site.cloud_as(&ADMIN).post("block-storage", "/types", &volume_type);
    let stack = site.stack("db");
    stack.create(&lone("properties: {size: 1}")).ok();
    let fast = "data: {type: OS::Cinder::Volume, properties: {size: 1, volume_type: fast}}\n";
    stack.update_with(&failing(fast), "--enable-rollback").fails("smoke");
    assert_eq!(volume(&site, &stack.physical_id("data"))["volume_type"], "__DEFAULT__");
}

#[test]
fn the_snapshot_policy_keeps_a_volume_that_cinder_cannot_back_up() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("db"));
    stack.create(&lone("deletion_policy: Snapshot, properties: {size: 1}")).ok();
    let id = stack.physical_id("data");
    for status in ["error_extending", "error"] {
        reset(&site, &id, status);
        stack.delete().fails("have an administrator reset its status");
        assert_eq!(site.inventory().added_since(&before), ["volumes"]);
    }
    reset(&site, &id, "available");
    stack.delete().ok();
    assert_eq!(site.inventory().added_since(&before), ["backups"]);
}

#[test]
fn the_snapshot_policy_holds_for_a_volume_that_was_to_go_with_its_server() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("db"));
    let disk = "{volume_id: {get_resource: data}, boot_index: -1, delete_on_termination: true}";
    let db = vm("db", &format!("networks: [network: private], block_device_mapping_v2: [{disk}]"));
    let data = "data: {type: OS::Cinder::Volume, deletion_policy: Snapshot, properties: {size: 1}}";
    stack.create(&template(&(db + data))).ok();
    stack.run("snapshot create", "").ok();
    stack.delete().ok();
    assert_eq!(site.inventory().added_since(&before), ["backups"]);
}
