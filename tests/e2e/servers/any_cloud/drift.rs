//! Changes by hand, which a check reports and a converging update puts back.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Site, Stack, wait_until};
use crate::servers::story::drift;
use crate::servers::{lone, ports, server, template, web};

const OTHERS: &str = "wall: {type: OS::Neutron::SecurityGroup}
data: {type: OS::Cinder::Volume, properties: {size: 1}}
public: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
";

fn port(site: &Site, stack: &Stack) -> Value {
    ports(site, &stack.physical_id("web")).remove(0)
}

fn change_port(site: &Site, stack: &Stack, fields: Value) {
    let path = format!("/ports/{}", port(site, stack)["id"].as_str().unwrap());
    site.cloud().put("network", &path, &json!({"port": fields}));
}

fn detach_data(site: &Site, stack: &Stack) {
    let (web, data) = (stack.physical_id("web"), stack.physical_id("data"));
    site.cloud().delete("compute", &format!("/servers/{web}/os-volume_attachments/{data}"));
    wait_until("the volume is free", || {
        let volume = site.cloud().get("block-storage", &format!("/volumes/{data}"));
        volume["volume"]["status"] == "available"
    });
}

/// Shows that a check reports these properties, and that converging ends that with the same objects.
#[track_caller]
fn converges(site: &Site, stack: &Stack, reported: &[&str]) {
    let objects = site.inventory();
    assert_eq!(drift(stack), reported);
    stack.run("update", "--existing --converge").ok();
    assert_eq!(drift(stack), [""; 0]);
    assert_eq!(site.inventory(), objects);
}

#[test]
fn groups_extras_floating_ips_and_volumes_are_put_back_on_the_same_server() {
    let site = Site::any_cloud();
    let stack = site.stack("drifting");
    let properties = json!({
        "security_groups": [{"get_resource": "wall"}],
        "networks": [{
            "network": "private",
            "floating_ip": {"get_resource": "public"},
            "port_extra_properties": {"allowed_address_pairs": [{"ip_address": "10.0.0.240"}]},
        }],
        "block_device_mapping_v2": [{"volume_id": {"get_resource": "data"}, "boot_index": -1}],
    });
    stack.create(&template(&(web(properties) + OTHERS))).ok();
    let made = port(&site, &stack);
    change_port(&site, &stack, json!({"security_groups": [], "allowed_address_pairs": []}));
    let floating = format!("/floatingips/{}", stack.physical_id("public"));
    site.cloud().put("network", &floating, &json!({"floatingip": {"port_id": null}}));
    detach_data(&site, &stack);

    converges(&site, &stack, &["block_device_mapping_v2", "networks", "security_groups"]);
    let mended = port(&site, &stack);
    for field in ["security_groups", "allowed_address_pairs"] {
        assert_eq!(mended[field], made[field], "{field}");
    }
    assert_eq!(site.cloud().get("network", &floating)["floatingip"]["port_id"], made["id"]);
    let attached = &server(&site, &stack)["os-extended-volumes:volumes_attached"];
    assert_eq!(attached[0]["id"], stack.physical_id("data"));
    stack.delete().ok();
}

#[test]
fn what_the_template_leaves_out_is_put_back_too() {
    let site = Site::any_cloud();
    let stack = site.stack("plain");
    stack.create(&lone(json!({}))).ok();
    let (made, name) = (port(&site, &stack), server(&site, &stack)["name"].take());
    change_port(&site, &stack, json!({"security_groups": [], "port_security_enabled": false}));
    let path = format!("/servers/{}", stack.physical_id("web"));
    site.cloud().put("compute", &path, &json!({"server": {"name": "meddled"}}));

    converges(&site, &stack, &["name", "networks"]);
    let mended = port(&site, &stack);
    assert_eq!(mended["port_security_enabled"], true);
    assert_eq!(mended["security_groups"], made["security_groups"]);
    assert_eq!(server(&site, &stack)["name"], name);
    stack.delete().ok();
}

#[test]
fn a_resize_by_hand_is_undone_by_a_resize_whatever_the_policy() {
    let site = Site::any_cloud();
    let stack = site.stack("resized");
    stack.create(&lone(json!({"flavor": "m1.small", "flavor_update_policy": "REPLACE"}))).ok();
    let action = format!("/servers/{}/action", stack.physical_id("web"));
    let steps = [
        (json!({"resize": {"flavorRef": "3"}}), "VERIFY_RESIZE"),
        (json!({"confirmResize": null}), "ACTIVE"),
    ];
    for (body, status) in steps {
        site.cloud().send(Method::POST, "compute", &action, &body).ok();
        wait_until(status, || server(&site, &stack)["status"] == status);
    }
    assert_eq!(drift(&stack), ["flavor"]);
    let plan = stack.run("update", "--existing --converge --dry-run").ok().stdout;
    assert!(plan.contains("update in place") && !plan.contains("DATA"), "{plan}");
    stack.delete().ok();
}

#[test]
fn an_instance_gets_its_groups_and_volumes_back() {
    let site = Site::any_cloud();
    let stack = site.stack("instance");
    let properties = json!({
        "ImageId": "cirros",
        "InstanceType": "m1.tiny",
        "SubnetId": "private-subnet",
        "SecurityGroups": [{"get_resource": "wall"}],
        "Volumes": [{"VolumeId": {"get_resource": "data"}, "Device": "/dev/vdb"}],
    });
    let web = format!("web: {{type: AWS::EC2::Instance, properties: {properties}}}\n");
    stack.create(&template(&(web + OTHERS))).ok();
    change_port(&site, &stack, json!({"security_groups": []}));
    detach_data(&site, &stack);

    converges(&site, &stack, &["SecurityGroups", "Volumes"]);
    assert_eq!(port(&site, &stack)["security_groups"], json!([stack.physical_id("wall")]));
    stack.delete().ok();
}
