//! What a volume does when the cloud misbehaves.

use cresset_sim::{ADMIN, Effect, Fault};
use serde_json::json;

use super::{ATTACHED, backups, lone, servers, volume};
use crate::harness::{Site, wait_until};

fn inject(site: &Site, effect: Effect, method: &str, path: &str) {
    site.sim().inject(Fault::new(effect).method(method).path(path)).unwrap();
}

fn refusal(status: u16) -> Effect {
    Effect::Status { status, retry_after: None }
}

fn failure() -> Effect {
    Effect::EndsInError { message: "the back end failed".to_owned() }
}

#[test]
fn a_detach_outlasts_409_and_takes_404_as_done() {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("db"));
    stack.create(ATTACHED).ok();
    inject(&site, refusal(409), "DELETE", "os-volume_attachments");
    let second = Fault::new(Effect::StatusAfter { status: 404 }).method("DELETE").nth(2);
    site.sim().inject(second).unwrap();
    site.sim().configure(|settings| settings.transition_ms = 500).unwrap();

    stack.delete().ok();
    assert_eq!(site.inventory(), before);
    let deletes = site.sim().requests().into_iter().filter(|it| it.method == "DELETE");
    let of_volume: Vec<_> =
        deletes.filter(|it| it.service == "volume").map(|it| it.status).collect();
    assert_eq!(of_volume, [Some(202)], "the volume is deleted once, when it is available");
}

#[test]
fn a_volume_in_use_is_not_deleted() {
    let site = Site::without_grace();
    let (owner, user) = (site.stack("owner"), site.stack("user"));
    owner.create(&lone("properties: {size: 1}")).ok();
    let data = owner.physical_id("data");
    user.create(&ATTACHED.replace("{get_resource: data}", &data)).ok();

    owner.delete().fails(&format!("is in use by server {}", user.physical_id("db")));
    assert_eq!(volume(&site, &data)["status"], "in-use");
    user.delete().ok();
    owner.delete().ok();
}

#[test]
fn a_failed_update_never_replaces_a_sound_volume() {
    let site = Site::without_grace();
    let stack = site.stack("db");
    stack.create(ATTACHED).ok();
    let data = stack.physical_id("data");

    let refused = Fault::new(refusal(400)).body("os-update_readonly_flag");
    site.sim().inject(refused).unwrap();
    stack.update_with(ATTACHED, "--parameter read_only=true").fails("answered 400");
    assert_eq!(servers(&site, &data), [stack.physical_id("db")], "it is attached again");

    stack.update(ATTACHED).ok();
    assert_eq!(stack.physical_id("data"), data);
}

#[test]
fn a_volume_that_fails_to_build_is_replaced_and_leaves_nothing() {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("db"));
    let template = lone("deletion_policy: Snapshot, properties: {size: 1}");
    inject(&site, failure(), "POST", "/volumes$");
    stack.create(&template).fails("has the status error");

    stack.update(&template).ok();
    assert_eq!(site.inventory().added_since(&before), ["volumes"]);
}

#[test]
fn a_failed_backup_keeps_the_volume_and_a_lost_reply_keeps_the_backup() {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("db"));
    stack.create(&lone("deletion_policy: Snapshot, properties: {size: 1}")).ok();
    let data = stack.physical_id("data");

    inject(&site, failure(), "POST", "/backups$");
    stack.delete().fails("has the status error");
    assert_eq!(volume(&site, &data)["status"], "available");

    inject(&site, Effect::LostReply, "POST", "/backups$");
    stack.delete().ok();
    assert_eq!(site.inventory().added_since(&before), ["backups"]);
    let path = format!("/backups/{}", backups(&site, &data)[0]);
    assert_eq!(site.cloud().get("block-storage", &path)["backup"]["status"], "available");
}

#[test]
fn an_attachment_that_nova_gives_up_on_fails_at_once() {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("db"));
    inject(&site, failure(), "POST", "os-volume_attachments");
    stack.create(ATTACHED).fails("mount");
    stack.update(ATTACHED).ok();
    assert_eq!(servers(&site, &stack.physical_id("data")), [stack.physical_id("db")]);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_create_that_lands_late_leaves_no_twin() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("db"));
    inject(&site, Effect::Late { delay_ms: 1_500 }, "POST", "/volumes$");
    stack.create(&lone("properties: {size: 1}")).ok();
    let posts = || site.sim().requests().into_iter().filter(|it| it.method == "POST");
    wait_until("the late request", || posts().all(|it| it.status.is_some()));

    assert_eq!(stack.output("all")["metadata_values"], json!({}));
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn changes_to_an_attached_volume_survive_doubt_about_each_write() {
    let site = Site::without_grace();
    let volume_type = json!({"volume_type": {"name": "fast"}});
    let made = site.cloud_as(&ADMIN).post("block-storage", "/types", &volume_type);
    let types = [made["volume_type"]["id"].as_str().unwrap(), "__DEFAULT__"];
    let stack = site.stack("db");
    stack.create(ATTACHED).ok();
    let (data, db) = (stack.physical_id("data"), stack.physical_id("db"));

    // An update retypes, extends, detaches, sets the flag and attaches.
    let faults = (1..=5).flat_map(|nth| [(nth, Effect::LostReply), (nth, Effect::Dropped)]);
    for (round, (nth, effect)) in faults.enumerate() {
        let fault = Fault::new(effect).method("POST|DELETE").path("volume").nth(nth);
        site.sim().inject(fault).unwrap();
        let (size, is_first) = (round + 3, round % 2 == 0);
        let template =
            ATTACHED.replace("metadata:", &format!("volume_type: {}, metadata:", types[round % 2]));
        stack.update_with(&template, format!("--parameter size={size};read_only={is_first}")).ok();

        assert_eq!(site.sim().faults().unwrap(), []);
        let body = volume(&site, &data);
        assert_eq!(body["size"], size);
        assert_eq!(body["volume_type"] == "fast", is_first);
        assert_eq!(body["metadata"]["readonly"] == "True", is_first);
        assert_eq!(servers(&site, &data), [db.as_str()]);
    }
}

#[test]
fn a_rebuild_waits_for_a_volume_that_is_being_backed_up() {
    let (site, template) = (Site::new(), ATTACHED);
    let stack = site.stack("s");
    stack.create(template).ok();
    let backup = json!({"backup": {"volume_id": stack.physical_id("data"), "force": true}});
    stack.run("snapshot create", "--name one").ok();
    site.sim().configure(|settings| settings.transition_ms = 1_500).unwrap();
    site.cloud().post("block-storage", "/backups", &backup);
    site.sim().configure(|settings| settings.transition_ms = 50).unwrap();

    stack.run("snapshot restore", "one --yes").ok();
    assert_eq!(stack.status(), "RESTORE_COMPLETE");
}
