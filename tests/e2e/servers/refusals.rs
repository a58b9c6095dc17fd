//! Servers that are refused, with the reason.

use cresset_sim::ADMIN;
use reqwest::Method;
use serde_json::{Value, json};

use super::{id_of, lone, template, writes};
use crate::harness::{Reply, Site};

#[test]
fn what_the_cloud_would_not_boot_is_refused_before_anything_is_made() {
    let site = Site::new();
    let path = format!("/images/{}", id_of(&site, "image", "images", "fedora"));
    let request = site.cloud_as(&ADMIN).request(Method::PATCH, "image", &path);
    let patch = json!([{"op": "replace", "path": "/min_ram", "value": 1024}]);
    let request = request.header("Content-Type", "application/openstack-images-v2.1-json-patch");
    Reply::of(request.body(patch.to_string())).ok();
    site.sim().clear_requests();

    let metadata: Value = (0..200).map(|key| (key.to_string(), "")).collect();
    let refusals = [
        (
            json!({"image": "fedora"}),
            "image \"fedora\" needs 1024 MiB of memory, and flavor \"m1.tiny\" has 512",
        ),
        (json!({"metadata": metadata}), "\"metadata\" has 200 entries, and the cloud allows 128"),
        (
            json!({"personality": {"/etc/motd": "x".repeat(20_000)}}),
            "\"/etc/motd\" has 20000 bytes",
        ),
        (json!({"image": null}), "\"image\" or a bootable volume must be given"),
    ];
    for (changes, reason) in refusals {
        site.stack("web").create(&lone(changes)).fails(reason);
    }
    assert_eq!(site.run("stack list -f json").json(), json!([]));
    assert_eq!(writes(&site), [""; 0]);
}

#[test]
fn a_subnet_of_another_network_is_refused() {
    let site = Site::new();
    let networks = json!([{"network": "public", "subnet": "private-subnet"}]);
    site.stack("web").create(&lone(json!({"networks": networks}))).fails("is not on network");
    assert_eq!(writes(&site), [""; 0]);
}

#[test]
fn a_key_pair_that_exists_is_not_taken_over_or_deleted() {
    let site = Site::new();
    let stack = site.stack("keys");
    stack
        .create(&template("key: {type: OS::Nova::KeyPair, properties: {name: key}}"))
        .fails("exists already");
    stack.delete().ok();
    assert!(site.cloud().exists("compute", "/os-keypairs/key"));
}

#[test]
fn an_instance_is_refused_what_nova_has_nothing_for() {
    let site = Site::without_credentials();
    let refusals = [
        ("KernelId: k", "KernelId"),
        ("SecurityGroups: [a], NetworkInterfaces: [p]", "cannot be given together"),
        ("BlockDeviceMappings: [{DeviceName: vdb}]", "\"BlockDeviceMappings.0.Ebs\" must be given"),
    ];
    for (properties, reason) in refusals {
        let properties = format!("{{ImageId: i, InstanceType: t, {properties}}}");
        site.write(
            "t.yaml",
            template(&format!("a: {{type: AWS::EC2::Instance, properties: {properties}}}")),
        );
        site.run("validate -t t.yaml").fails(reason);
    }
}
