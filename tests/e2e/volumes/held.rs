//! A volume whose server is locked, suspended, broken or shelved.

use cresset_sim::ADMIN;
use serde_json::{Value, json};

use super::{ATTACHED, servers, volume};
use crate::harness::{Site, Stack, wait_until};
use crate::servers::story::vm;
use crate::servers::template;

/// Has an administrator send the stack's `db` an action, and waits for this status.
fn put(site: &Site, stack: &Stack, action: Value, status: &str) {
    let path = format!("/servers/{}", stack.physical_id("db"));
    site.cloud_as(&ADMIN).post("compute", &format!("{path}/action"), &action);
    wait_until(status, || site.cloud().get("compute", &path)["server"]["status"] == status);
}

#[test]
fn a_stack_is_deleted_whatever_state_its_server_is_in() {
    let states = [
        (json!({"suspend": null}), "SUSPENDED"),
        (json!({"shelve": null}), "SHELVED_OFFLOADED"),
        (json!({"os-resetState": {"state": "error"}}), "ERROR"),
    ];
    for (action, status) in states {
        let site = Site::new();
        let (before, stack) = (site.inventory(), site.stack("db"));
        stack.create(ATTACHED).ok();
        put(&site, &stack, action, status);
        stack.delete().ok();
        assert_eq!(site.inventory(), before, "{status}");
    }
}

#[test]
fn a_suspended_stack_is_deleted_though_its_server_is_in_a_nested_one() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("db"));
    let id = "outputs: {id: {value: {get_resource: db}}}";
    site.write("inner.yaml", template(&vm("db", "networks: [network: private]")) + id);
    let resources = "inner: {type: inner.yaml}
data: {type: OS::Cinder::Volume, properties: {size: 1}}
mount:
  type: OS::Cinder::VolumeAttachment
  properties: {instance_uuid: {get_attr: [inner, id]}, volume_id: {get_resource: data}}";
    stack.create(&template(resources)).ok();
    stack.run("suspend", "").ok();
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn the_detach_is_not_left_to_a_suspended_server_that_outlasts_the_volume() {
    let retained = ATTACHED.replace("  db:\n", "  db:\n    deletion_policy: Retain\n");
    let deleted_last = ATTACHED.replace("  data:\n", "  data:\n    depends_on: db\n");
    for template in [retained, deleted_last] {
        let site = Site::new();
        let stack = site.stack("db");
        stack.create(&template).ok();
        let (db, data) = (stack.physical_id("db"), stack.physical_id("data"));
        put(&site, &stack, json!({"suspend": null}), "SUSPENDED");
        let mut delete = stack.start("delete", "--yes");
        delete.until_printed("waiting: Cannot 'detach_volume'");
        site.cloud().post("compute", &format!("/servers/{db}/action"), &json!({"resume": null}));
        delete.wait().ok();
        assert!(!site.cloud().exists("block-storage", &format!("/volumes/{data}")));
    }
}

#[test]
fn a_wait_for_a_locked_server_says_so_and_ends_when_it_is_unlocked() {
    let (unattached, _) = ATTACHED.split_once("  mount:").unwrap();
    for (first, second) in [(unattached, Some(ATTACHED)), (ATTACHED, None), (unattached, None)] {
        let site = Site::new();
        let stack = site.stack("db");
        stack.create(first).ok();
        put(&site, &stack, json!({"lock": null}), "ACTIVE");
        let mut command = match second {
            Some(second) => stack.start_with("update", second, ""),
            None => stack.start("delete", "--yes"),
        };
        command.until_printed("is locked");
        let path = format!("/servers/{}/action", stack.physical_id("db"));
        site.cloud().post("compute", &path, &json!({"unlock": null}));
        command.wait().ok();
    }
}

#[test]
fn a_wait_for_a_network_that_is_in_use_says_so() {
    let site = Site::new();
    let stack = site.stack("net");
    stack.create(&template("net: {type: OS::Neutron::Net}")).ok();
    let port = json!({"port": {"network_id": stack.physical_id("net")}});
    let port = site.cloud().post("network", "/ports", &port)["port"]["id"].take();
    let mut delete = stack.start("delete", "--yes");
    delete.until_printed("waiting: Unable to complete operation on network");
    site.cloud().delete("network", &format!("/ports/{}", port.as_str().unwrap()));
    delete.wait().ok();
}

#[test]
fn a_shelved_servers_volume_takes_new_metadata_and_says_why_it_cannot_grow() {
    let site = Site::new();
    let stack = site.stack("db");
    stack.create(ATTACHED).ok();
    let data = stack.physical_id("data");
    put(&site, &stack, json!({"shelve": null}), "SHELVED_OFFLOADED");
    let relabelled = ATTACHED.replace("gold", "tin");
    stack.update(&relabelled).ok();
    assert_eq!(volume(&site, &data)["metadata"]["tier"], "tin");

    stack.update_with(&relabelled, "--parameter size=3").fails("unshelve it");
    put(&site, &stack, json!({"unshelve": null}), "ACTIVE");
    stack.update_with(&relabelled, "--parameter size=3").ok();
    assert_eq!(volume(&site, &data)["size"], 3);
    assert_eq!(servers(&site, &data), [stack.physical_id("db")]);
}

#[test]
fn a_volume_that_was_to_go_with_a_shelved_server_survives_its_replacement() {
    let site = Site::new();
    let stack = site.stack("db");
    let version = |script: &str| {
        let disk = "{volume_id: {get_resource: data}, boot_index: -1, delete_on_termination: true}";
        let rest = format!("networks: [network: private], user_data: {script}");
        let db = vm("db", &format!("{rest}, block_device_mapping_v2: [{disk}]"));
        template(&(db + "data: {type: OS::Cinder::Volume, properties: {size: 1}}"))
    };
    stack.create(&version("one")).ok();
    let data = stack.physical_id("data");
    put(&site, &stack, json!({"shelve": null}), "SHELVED_OFFLOADED");
    stack.update(&version("two")).ok();
    assert_eq!(servers(&site, &data), [stack.physical_id("db")]);
}
