//! The volumes that Nova makes as a server boots outlive it only as the template says.

use cresset_sim::{Effect, Fault};
use serde_json::{Value, json};

use super::{lone, server};
use crate::harness::{Site, wait_until};

/// A server that boots from a new volume of 1 GiB, which is kept, beside these disks.
fn on_new_volume(more: &[Value]) -> String {
    let disks = [&[json!({"image": "cirros", "volume_size": 1})], more].concat();
    lone(json!({"image": null, "block_device_mapping_v2": disks}))
}

#[track_caller]
fn assert_sizes_become(site: &Site, expected: &[u64]) {
    wait_until(&format!("the volumes' sizes are {expected:?}"), || {
        let all = site.cloud().get("block-storage", "/volumes/detail")["volumes"].take();
        let mut sizes =
            Vec::from_iter(all.as_array().unwrap().iter().map(|it| it["size"].as_u64().unwrap()));
        sizes.sort_unstable();
        sizes == expected
    });
}

#[test]
fn each_stays_or_goes_as_its_mapping_says() {
    let site = Site::new();
    let stack = site.stack("web");
    let disk = |size: u64, goes: bool| json!({"image": "cirros", "volume_size": size, "boot_index": -1, "delete_on_termination": goes});
    stack.create(&on_new_volume(&[disk(2, true), disk(3, false)])).ok();
    stack.delete().ok();
    assert_sizes_become(&site, &[1, 3]);
}

#[test]
fn a_failed_boot_leaves_none() {
    let site = Site::new();
    let stack = site.stack("web");
    let failure = Effect::EndsInError { message: "libvirt gave up".into() };
    site.sim().inject(Fault::new(failure).method("POST").path("/servers$")).unwrap();
    stack.create(&on_new_volume(&[])).fails("libvirt gave up");
    stack.delete().ok();
    assert_sizes_become(&site, &[]);
}

#[test]
fn a_create_that_fails_after_the_boot_leaves_none() {
    let site = Site::new();
    let stack = site.stack("web");
    let refusal = Fault::new(Effect::Status { status: 403, retry_after: None });
    site.sim().inject(refusal.method("PUT").path("/os-volume_attachments/").nth(2)).unwrap();
    let second = json!({"image": "cirros", "volume_size": 2, "boot_index": -1});
    stack.create(&on_new_volume(&[second])).fails("403");
    stack.delete().ok();
    assert_sizes_become(&site, &[]);
}

#[test]
fn a_late_twin_takes_its_own_with_it() {
    let site = Site::new();
    let stack = site.stack("web");
    site.sim()
        .inject(Fault::new(Effect::Late { delay_ms: 5000 }).method("POST").path("/servers$"))
        .unwrap();
    stack.create(&on_new_volume(&[])).ok();
    let own = server(&site, &stack)["os-extended-volumes:volumes_attached"][0]["id"].take();
    wait_until("the first request has landed", || {
        site.sim().requests().iter().all(|it| !it.is_write() || it.status.is_some())
    });
    stack.delete().ok();
    assert_sizes_become(&site, &[1]);
    assert_eq!(site.cloud().get("block-storage", "/volumes")["volumes"][0]["id"], own);
}

#[test]
fn a_given_volume_goes_only_with_a_server_that_has_booted() {
    let site = Site::new();
    let volume = site.cloud().post("block-storage", "/volumes", &json!({"volume": {"size": 2}}));
    let path = format!("/volumes/{}", volume["volume"]["id"].as_str().unwrap());
    let is_free = || site.cloud().get("block-storage", &path)["volume"]["status"] == "available";
    wait_until("the volume is free", is_free);
    let disk = json!({"volume_id": volume["volume"]["id"], "boot_index": -1, "delete_on_termination": true});
    let (stack, template) = (site.stack("web"), lone(json!({"block_device_mapping_v2": [disk]})));

    let failure = Effect::EndsInError { message: "libvirt gave up".into() };
    site.sim().inject(Fault::new(failure).method("POST").path("/servers$")).unwrap();
    stack.create(&template).fails("libvirt gave up");
    stack.delete().ok();
    wait_until("the volume is free", is_free);

    stack.create(&template).ok();
    stack.delete().ok();
    assert_sizes_become(&site, &[]);
}
