//! Edits that say in other words what a server has already.

use serde_json::{Value, json};

use crate::harness::{Site, wait_until};
use crate::servers::{id_of, lone, template};

/// Creates the first template, and shows that each later one keeps every object.
#[track_caller]
fn keeps_everything(site: &Site, templates: &[String]) {
    let (before, stack) = (site.inventory(), site.stack("respelled"));
    stack.create(&templates[0]).ok();
    let made = site.inventory();
    for template in &templates[1..] {
        let plan = stack.update_with(template, "--dry-run").ok().stdout;
        assert!(!plan.contains("DATA"), "{plan}");
        stack.update(template).ok();
        assert_eq!(site.inventory(), made, "{template}");
    }
    stack.delete().ok();
    wait_until("Nova has deleted its volumes", || site.inventory() == before);
}

#[test]
fn names_ids_and_values_that_are_left_out_are_all_one_to_a_server() {
    let site = Site::any_cloud();
    let id = |collection, name| id_of(&site, "network", collection, name);
    let groups = site.cloud().get("network", "/security-groups?name=default");
    let stated = json!({
        "flavor": "1",
        "image": id_of(&site, "image", "images", "cirros"),
        "networks": [{
            "network": id("networks", "private"),
            "subnet": id("subnets", "private-subnet"),
            "port_extra_properties": {"admin_state_up": true},
        }],
        "security_groups": [groups["security_groups"][0]["id"]],
        "availability_zone": "nova",
        "config_drive": false,
        "diskConfig": "MANUAL",
    });
    let empty = json!({
        "availability_zone": "",
        "key_name": "",
        "scheduler_hints": {},
        "security_groups": ["default"],
        "block_device_mapping_v2": [],
    });
    keeps_everything(&site, &[json!({}), stated, empty, json!({})].map(lone));
}

#[test]
fn a_root_volumes_image_and_type_can_be_given_by_name_or_id() {
    let site = Site::any_cloud();
    let types = site.cloud().get("block-storage", "/types/default");
    let version = |image: &str, volume_type: &Value| {
        let disk = json!({
            "image": image,
            "volume_type": volume_type,
            "volume_size": 1,
            "delete_on_termination": true,
        });
        lone(json!({"image": null, "block_device_mapping_v2": [disk]}))
    };
    let templates = [
        version("cirros", &Value::Null),
        version(&id_of(&site, "image", "images", "cirros"), &types["volume_type"]["name"]),
        version("cirros", &types["volume_type"]["id"]),
    ];
    keeps_everything(&site, &templates);
}

#[test]
fn another_image_for_the_root_volume_still_replaces_the_server() {
    let site = Site::any_cloud();
    let stack = site.stack("reimaged");
    let version = |image: &str| {
        let disk = json!({"image": image, "volume_size": 1, "delete_on_termination": true});
        lone(json!({"image": null, "block_device_mapping_v2": [disk]}))
    };
    let before = site.inventory();
    stack.create(&version("cirros")).ok();
    let plan = stack.update_with(&version("fedora"), "--dry-run").ok().stdout;
    assert!(plan.contains("replace, DATA IS LOST"), "{plan}");
    stack.delete().ok();
    wait_until("Nova has deleted the root volume", || site.inventory() == before);
}

#[test]
fn an_instance_is_kept_when_its_image_zone_and_groups_are_respelled() {
    let site = Site::any_cloud();
    let version = |properties: String| {
        let base = "InstanceType: m1.tiny, SubnetId: private-subnet";
        template(&format!(
            "web: {{type: AWS::EC2::Instance, properties: {{{base}, {properties}}}}}\n\
             wall: {{type: OS::Neutron::SecurityGroup}}"
        ))
    };
    let image = id_of(&site, "image", "images", "cirros");
    let templates = [
        "ImageId: cirros, SecurityGroups: [default, get_resource: wall]".to_owned(),
        format!(
            "ImageId: {image}, AvailabilityZone: nova, UserData: '', \
             SecurityGroups: [default], SecurityGroupIds: [get_resource: wall]"
        ),
    ];
    keeps_everything(&site, &templates.map(version));
}
