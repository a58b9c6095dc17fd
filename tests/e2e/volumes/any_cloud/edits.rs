//! Edits of a volume that keep it, and what a rollback makes of them.

use serde_json::json;

use crate::harness::{Site, wait_until};
use crate::servers::story::{drift, failing};
use crate::servers::template;
use crate::volumes::{lone, volume};

fn data(properties: &str) -> String {
    format!("data: {{type: OS::Cinder::Volume, properties: {{{properties}}}}}\n")
}

#[test]
fn a_volume_is_kept_when_its_image_type_and_zone_are_respelled() {
    let site = Site::any_cloud();
    let stack = site.stack("respelled");
    let first = lone("properties: {size: 1, image: cirros}");
    stack.create(&first).ok();
    let id = stack.physical_id("data");
    let made = volume(&site, &id);
    let stated = json!({
        "size": 1,
        "image": made["volume_image_metadata"]["image_id"],
        "volume_type": made["volume_type"],
        "availability_zone": made["availability_zone"],
        "snapshot_id": "",
        "scheduler_hints": {},
    });
    for template in [lone(&format!("properties: {stated}")), first] {
        stack.update(&template).ok();
        assert_eq!(stack.physical_id("data"), id);
    }
    stack.delete().ok();
}

#[test]
fn a_rollback_leaves_a_grown_volume_as_the_plan_said_and_takes_back_the_rest() {
    let site = Site::any_cloud();
    let stack = site.stack("grown");
    stack.create(&template(&data("size: 1"))).ok();
    let id = stack.physical_id("data");
    let made = volume(&site, &id);
    let edited = failing(&data("size: 2, name: ledger, description: d, metadata: {a: b}"));
    let plan = stack.update_with(&edited, "--dry-run -f json").json();
    let step = plan.as_array().unwrap().iter().find(|it| it["resource"]["name"] == "data");
    assert_eq!(step.unwrap()["irreversible"], true, "{plan}");

    stack.update_with(&edited, "--enable-rollback").fails("smoke");
    assert_eq!(stack.status(), "ROLLBACK_COMPLETE");
    let now = volume(&site, &id);
    assert_eq!(now["size"], 2);
    for field in ["name", "description", "metadata"] {
        assert_eq!(now[field], made[field], "{field}");
    }
    stack.update(&template(&data("size: 1, description: later"))).ok();
    stack.delete().ok();
}

#[test]
fn a_volume_that_was_grown_by_hand_does_not_stop_other_drift_from_being_put_back() {
    let site = Site::any_cloud();
    let ec2 = "data: {type: AWS::EC2::Volume, properties: {Size: 1, AvailabilityZone: nova}}";
    for (resource, reported) in
        [(data("size: 1"), ["metadata", "size"]), (ec2.into(), ["Size", "Tags"])]
    {
        let stack = site.stack("meddled");
        stack.create(&template(&resource)).ok();
        let id = stack.physical_id("data");
        let post = |below, body| {
            site.cloud().post("block-storage", &format!("/volumes/{id}/{below}"), &body)
        };
        post("metadata", json!({"metadata": {"a": "b"}}));
        post("action", json!({"os-extend": {"new_size": 2}}));
        wait_until("the volume has grown", || volume(&site, &id)["size"] == 2);

        assert_eq!(drift(&stack), reported);
        stack.run("update", "--existing --converge").ok();
        assert_eq!(volume(&site, &id)["metadata"].get("a"), None);
        stack.delete().ok();
    }
}
