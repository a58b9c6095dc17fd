//! Lives of volumes, from the create to the delete.

use serde_json::json;

use crate::harness::Site;
use crate::volumes::{ATTACHED, backups, lone, servers, volume};

const EC2: &str = "
HeatTemplateFormatVersion: '2012-12-12'
Parameters:
  Size: {Type: Number, Default: 1}
  UserData: {Type: String, Default: first}
Resources:
  Host:
    Type: AWS::EC2::Instance
    Properties: {ImageId: cirros, InstanceType: m1.tiny, UserData: {Ref: UserData}}
  Data:
    Type: AWS::EC2::Volume
    Properties: {Size: {Ref: Size}, AvailabilityZone: nova}
  Mount:
    Type: AWS::EC2::VolumeAttachment
    Properties: {InstanceId: {Ref: Host}, VolumeId: {Ref: Data}, Device: /dev/vdc}
";

#[test]
fn an_ec2_volume_survives_a_refused_change_and_moves_to_a_new_instance() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("ec2-volume"));
    stack.create(EC2).ok();
    let (data, first_host) = (stack.physical_id("Data"), stack.physical_id("Host"));

    stack.update_with(EC2, "--parameter Size=5").fails("Size");
    stack.update(EC2).ok();
    assert_eq!(stack.physical_id("Data"), data);
    assert_eq!(volume(&site, &data)["size"], 1);

    stack.update_with(EC2, "--parameter UserData=second").ok();
    assert_ne!(stack.physical_id("Host"), first_host);
    assert_eq!(servers(&site, &data), [stack.physical_id("Host")]);

    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn an_attached_volume_changes_in_place_and_stays_attached() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("attached"));
    stack.create(ATTACHED).ok();
    let data = stack.physical_id("data");

    stack.update_with(ATTACHED, "--parameter size=3;read_only=true").ok();
    let body = volume(&site, &data);
    assert_eq!((&body["size"], &body["metadata"]["readonly"]), (&json!(3), &json!("True")));
    assert_eq!(servers(&site, &data), [stack.physical_id("db")]);

    stack.update_with(ATTACHED, "--parameter size=1").fails("cannot shrink, here from 3 to 1");
    stack.update_with(ATTACHED, "--parameter size=3;user_data=second").ok();
    assert_eq!(stack.physical_id("data"), data);
    assert_eq!(servers(&site, &data), [stack.physical_id("db")]);

    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn snapshots_restore_an_attached_volume_and_go_with_the_stack() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("snapshots"));
    stack.create(ATTACHED).ok();
    let data = stack.physical_id("data");
    stack.run("snapshot create", "--name one").ok();
    stack.run("snapshot create", "--name two").ok();
    assert_eq!(backups(&site, &data).len(), 2);

    stack.run("snapshot restore", "one --yes").ok();
    assert_eq!(stack.physical_id("data"), data);
    assert_eq!(servers(&site, &data), [stack.physical_id("db")]);

    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_restore_undoes_growth_with_a_new_volume() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("regrown"));
    stack.create(&lone("properties: {size: 1}")).ok();
    stack.run("snapshot create", "--name small").ok();
    stack.update(&lone("properties: {size: 2}")).ok();

    stack.run("snapshot restore", "small --yes").ok();
    assert_eq!(volume(&site, &stack.physical_id("data"))["size"], 1);

    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn the_snapshot_policy_leaves_a_backup_that_fills_a_new_volume() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("kept"));
    stack.create(&lone("deletion_policy: Snapshot, properties: {size: 2}")).ok();
    let data = stack.physical_id("data");
    stack.delete().ok();
    assert_eq!(site.inventory().added_since(&before), ["backups"]);

    let backup = backups(&site, &data).remove(0);
    stack.create(&lone(&format!("properties: {{backup_id: {backup}, metadata: {{a: b}}}}"))).ok();
    let attributes = stack.output("all");
    assert_eq!(attributes["size"], "2");
    assert_eq!(attributes["metadata"], r#"{"a": "b"}"#);
    assert_eq!(attributes["display_description"], json!(null));

    stack.delete().ok();
    site.cloud().delete("block-storage", &format!("/backups/{backup}"));
    assert_eq!(site.inventory(), before);
}

#[test]
fn drift_is_shown_and_a_converging_update_undoes_it() {
    let site = Site::any_cloud();
    let stack = site.stack("drifting");
    let template = lone("properties: {image: cirros, size: 1, name: ledger, metadata: {n: 1}}");
    stack.create(&template).ok();
    let data = stack.physical_id("data");
    assert_eq!(stack.output("all")["bootable"], "true");

    let meddling = json!({"volume": {"name": "meddled", "metadata": {"n": "2"}}});
    site.cloud().put("block-storage", &format!("/volumes/{data}"), &meddling);
    let check = stack.run("check", "");
    assert!(format!("{}{}", check.stdout, check.stderr).contains("meddled"), "{check:?}");

    stack.update_with(&template, "--converge").ok();
    let body = volume(&site, &data);
    assert_eq!((&body["name"], &body["metadata"]["n"]), (&json!("ledger"), &json!("1")));
    stack.delete().ok();
}

#[test]
fn an_external_volume_is_read_and_left_alone() {
    let site = Site::any_cloud();
    let (owner, borrower) = (site.stack("owner"), site.stack("borrower"));
    owner.create(&lone("properties: {size: 3}")).ok();
    let data = owner.physical_id("data");

    borrower.create(&lone(&format!("external_id: {data}"))).ok();
    let attributes = borrower.output("all");
    assert_eq!((&attributes["size"], &attributes["status"]), (&json!("3"), &json!("available")));
    borrower.delete().ok();
    assert_eq!(volume(&site, &data)["status"], "available");
    owner.delete().ok();
}

#[test]
fn an_adopted_volume_and_attachment_are_updated_and_deleted() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("adopted"));
    stack.create(ATTACHED).ok();
    let (data, made) = (stack.physical_id("data"), site.inventory());
    stack.run("abandon", "--yes --output-file export.json").ok();
    stack.run("adopt", "--adopt-file export.json").ok();

    stack.update_with(ATTACHED, "--parameter size=3").ok();
    assert_eq!(volume(&site, &data)["size"], 3);
    assert_eq!(site.inventory(), made);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}
