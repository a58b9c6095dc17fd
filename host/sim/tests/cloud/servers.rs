use serde_json::{Value, json};

use crate::client::{Cloud, VOLUMES};

fn act(cloud: &Cloud, server: &str, action: Value) -> u16 {
    cloud.send("POST", &format!("{server}/action"), action).0
}

#[test]
fn a_building_server_refuses_changes_but_can_be_deleted() {
    let cloud = Cloud::new();
    cloud.sim.configure(|settings| settings.build_ms = Some(3_600_000)).unwrap();
    let before = cloud.sim.inventory().unwrap();
    let server = cloud.boot(json!({}));
    assert_eq!(cloud.get(&server)["server"]["status"], "BUILD");
    assert_eq!(act(&cloud, &server, json!({"suspend": null})), 409);
    assert_eq!(cloud.send("PUT", &format!("{server}/tags"), json!({"tags": []})).0, 409);
    assert_eq!(cloud.status("DELETE", &server), 204);
    assert_eq!(cloud.sim.inventory().unwrap(), before);
}

#[test]
fn an_action_sets_its_task_before_it_is_answered() {
    let cloud = Cloud::new();
    let server = cloud.boot(json!({}));
    cloud.sim.configure(|settings| settings.transition_ms = 3_600_000).unwrap();
    assert_eq!(act(&cloud, &server, json!({"suspend": null})), 202);
    assert_eq!(cloud.get(&server)["server"]["OS-EXT-STS:task_state"], "suspending");
    assert_eq!(act(&cloud, &server, json!({"resize": {"flavorRef": "2"}})), 409);
}

#[test]
fn a_reverted_resize_brings_back_the_flavor_and_the_state() {
    let cloud = Cloud::new();
    let server = cloud.boot(json!({}));
    let seen = [
        json!({"os-stop": null}),
        json!({"resize": {"flavorRef": "2"}}),
        json!({"revertResize": null}),
    ]
    .map(|action| {
        assert_eq!(act(&cloud, &server, action), 202);
        let shown = &cloud.get(&server)["server"];
        json!([shown["status"], shown["flavor"]["original_name"]])
    });
    assert_eq!(
        json!(seen),
        json!([["SHUTOFF", "m1.tiny"], ["VERIFY_RESIZE", "m1.small"], ["SHUTOFF", "m1.tiny"]])
    );
}

#[test]
fn deleting_a_server_takes_only_the_volumes_marked_for_it() {
    let cloud = Cloud::new();
    let blank = |goes| json!({"source_type": "blank", "destination_type": "volume", "volume_size": 1, "delete_on_termination": goes});
    let server = cloud.boot(json!({"block_device_mapping_v2": [blank(true), blank(false)]}));
    let kept = cloud.get(&format!("{server}/os-volume_attachments"))["volumeAttachments"][1].take();
    assert_eq!(kept["device"], "/dev/vdc");

    cloud.status("DELETE", &server);
    let left = cloud.get(&format!("{VOLUMES}/detail"))["volumes"].take();
    assert_eq!(
        json!([left[0]["id"], left[0]["status"], left[1]]),
        json!([kept["volumeId"], "available", null])
    );
}

#[test]
fn the_snapshot_of_a_server_on_a_volume_boots_another() {
    let cloud = Cloud::new();
    let mut root = json!({"source_type": "image", "destination_type": "volume", "boot_index": 0, "volume_size": 2});
    root["uuid"] = cloud.id_of("images", "cirros").into();
    let server = cloud.boot(json!({"imageRef": "", "block_device_mapping_v2": [root]}));
    assert_eq!(act(&cloud, &server, json!({"createImage": {"name": "saved"}})), 202);
    assert_eq!(cloud.count("snapshots"), 1);

    let copy = cloud.boot(json!({"imageRef": cloud.id_of("images", "saved")}));
    assert_eq!(cloud.get(&copy)["server"]["status"], "ACTIVE");
    assert_eq!(cloud.count("volumes"), 2);
}

#[test]
fn a_generated_key_can_be_imported_again() {
    let cloud = Cloud::new();
    let keys = "/compute/v2.1/os-keypairs";
    let made = cloud.ok("POST", keys, json!({"keypair": {"name": "made"}}))["keypair"].take();
    assert!(
        made["private_key"].as_str().unwrap().starts_with("-----BEGIN OPENSSH PRIVATE KEY-----\n")
    );
    let again = cloud.ok(
        "POST",
        keys,
        json!({"keypair": {"name": "again", "public_key": made["public_key"]}}),
    );
    assert_eq!(again["keypair"]["fingerprint"], made["fingerprint"]);
}
