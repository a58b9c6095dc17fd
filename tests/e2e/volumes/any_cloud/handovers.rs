//! Volumes that an update moves between servers, attachments and mappings.

use serde_json::json;

use crate::harness::{Site, Stack, wait_until};
use crate::servers::story::{drift, there_and_back, vm};
use crate::servers::template;
use crate::volumes::{servers, volume};

const VOLUMES: &str = "data: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
logs: {type: OS::Cinder::Volume, properties: {size: 1}}
";

fn plain(name: &str) -> String {
    vm(name, "networks: [network: private]")
}

fn mapping(name: &str, options: &str) -> String {
    let disk = format!("{{volume_id: {{get_resource: data}}, {options}}}");
    vm(name, &format!("networks: [network: private], block_device_mapping_v2: [{disk}]"))
}

/// A server that boots from the volume `data`.
fn rooted(name: &str, options: &str) -> String {
    mapping(name, options).replace("image: cirros, ", "") + VOLUMES
}

fn mount(name: &str, server: &str, volume: &str) -> String {
    let ids =
        format!("instance_uuid: {{get_resource: {server}}}, volume_id: {{get_resource: {volume}}}");
    format!("{name}: {{type: OS::Cinder::VolumeAttachment, properties: {{{ids}}}}}\n")
}

fn ec2_mount(name: &str, server: &str) -> String {
    let ids = format!("InstanceId: {{get_resource: {server}}}, VolumeId: {{get_resource: data}}");
    format!(
        "{name}: {{type: AWS::EC2::VolumeAttachment, properties: {{{ids}, Device: /dev/vdb}}}}\n"
    )
}

#[track_caller]
fn assert_on(site: &Site, stack: &Stack, volume: &str, server: &str) {
    assert_eq!(servers(site, &stack.physical_id(volume)), [stack.physical_id(server)]);
}

#[test]
fn an_attachment_that_changes_its_name_or_its_type_never_leaves_the_server() {
    let site = Site::any_cloud();
    let stack = site.stack("renamed");
    let version = |mount: String| template(&(mount + &plain("db") + VOLUMES));
    stack.create(&version(mount("old", "db", "data"))).ok();
    let attachment = || volume(&site, &stack.physical_id("data"))["attachments"].take();
    let made = attachment();
    for mount in [mount("new", "db", "data"), ec2_mount("new", "db"), ec2_mount("last", "db")] {
        stack.update(&version(mount)).ok();
        assert_eq!(attachment(), made);
    }
    stack.delete().ok();
}

#[test]
fn an_attachment_gets_another_name_and_another_server_at_once() {
    let version = |mount: String| mount + &plain("one") + &plain("two") + VOLUMES;
    let (a, b) = (version(mount("old", "one", "data")), version(ec2_mount("new", "two")));
    there_and_back(&a, &b, |site, stack| assert_on(site, stack, "data", "two"));
}

#[test]
fn two_attachments_swap_their_volumes() {
    let version = |first, second| {
        let mounts = mount("on_one", "one", first) + &mount("on_two", "two", second);
        mounts + &plain("one") + &plain("two") + VOLUMES
    };
    there_and_back(&version("data", "logs"), &version("logs", "data"), |site, stack| {
        assert_on(site, stack, "data", "two");
        assert_on(site, stack, "logs", "one");
    });
}

#[test]
fn a_volume_that_turns_read_only_as_its_attachment_leaves_it_ends_detached() {
    let a = mount("mount", "db", "logs") + &plain("db") + VOLUMES;
    let read_only = VOLUMES.replace("{size: 1}", "{size: 1, read_only: true}");
    there_and_back(
        &a,
        &(mount("mount", "db", "data") + &plain("db") + &read_only),
        |site, stack| {
            assert_on(site, stack, "data", "db");
            assert_eq!(volume(site, &stack.physical_id("logs"))["status"], "available");
        },
    );
}

#[test]
fn a_volume_moves_from_a_mapping_to_an_attachment_and_the_other_way() {
    let mapped = mapping("db", "boot_index: -1") + VOLUMES;
    let attached = plain("db") + &mount("mount", "db", "data") + VOLUMES;
    there_and_back(&mapped, &attached, |site, stack| assert_on(site, stack, "data", "db"));
    there_and_back(&attached, &mapped, |site, stack| assert_on(site, stack, "data", "db"));
}

#[test]
fn a_renamed_server_gets_the_mapped_volume_even_if_that_was_to_go_with_the_old() {
    let version = |name| mapping(name, "boot_index: -1, delete_on_termination: true") + VOLUMES;
    there_and_back(&version("old"), &version("new"), |site, stack| {
        assert_on(site, stack, "data", "new");
    });
}

#[test]
fn a_volume_that_the_template_keeps_does_not_go_with_its_server() {
    there_and_back(&rooted("db", "delete_on_termination: true"), VOLUMES, |site, stack| {
        assert_eq!(volume(site, &stack.physical_id("data"))["status"], "available");
    });
}

#[test]
fn a_server_that_boots_from_a_volume_is_the_same_server_under_another_name() {
    let (a, b) = (rooted("old", "boot_index: 0"), rooted("new", "boot_index: 0"));
    there_and_back(&a, &b, |site, stack| assert_on(site, stack, "data", "new"));
}

#[test]
fn a_root_volume_that_was_to_go_with_its_server_goes_to_the_replacement() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("rooted"));
    let first = template(&rooted("db", "delete_on_termination: true"));
    stack.create(&first).ok();
    let (db, data) = (stack.physical_id("db"), stack.physical_id("data"));
    stack.update(&first.replace("networks:", "user_data: two, networks:")).ok();
    assert_ne!(stack.physical_id("db"), db);
    assert_eq!(servers(&site, &data), [stack.physical_id("db")]);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_volume_that_was_moved_by_hand_is_brought_back() {
    let site = Site::any_cloud();
    for (mount, property) in [
        (mount("mount", "one", "data"), "instance_uuid"),
        (ec2_mount("mount", "one"), "InstanceId"),
    ] {
        let stack = site.stack("moved");
        stack.create(&template(&(mount + &plain("one") + &plain("two") + VOLUMES))).ok();
        let data = stack.physical_id("data");
        let of = |server| format!("/servers/{}/os-volume_attachments", stack.physical_id(server));
        let reaches = |status| wait_until(status, || volume(&site, &data)["status"] == status);
        site.cloud().delete("compute", &format!("{}/{data}", of("one")));
        reaches("available");
        site.cloud().post("compute", &of("two"), &json!({"volumeAttachment": {"volumeId": data}}));
        reaches("in-use");

        assert_eq!(drift(&stack), [property]);
        stack.run("update", "--existing --converge").ok();
        assert_on(&site, &stack, "data", "one");
        stack.delete().ok();
    }
}
