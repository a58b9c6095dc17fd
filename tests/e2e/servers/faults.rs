//! What a server does when the cloud misbehaves.

use cresset_sim::{ADMIN, Effect, Fault};
use serde_json::json;

use super::{id_of, lone, port_ids, server, smoke_test, template, web, writes};
use crate::harness::{Site, wait_until};

fn inject(site: &Site, effect: Effect, method: &str, path: &str) {
    site.sim().inject(Fault::new(effect).method(method).path(path)).unwrap();
}

fn on_subnet() -> String {
    lone(json!({"networks": [{"subnet": "private-subnet"}, {"network": "private"}]}))
}

#[test]
fn a_huge_refusal_is_shortened_and_leaves_the_server_deletable() {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("web"));
    stack.create(&lone(json!({}))).ok();
    let id = stack.physical_id("web");
    inject(&site, Effect::HugeError { status: 400, bytes: 1 << 20 }, "POST", "/action$");
    let said = stack.update(&lone(json!({"flavor": "m1.small"}))).fails("answered 400").stderr;
    assert!(said.len() < 10_000, "{} bytes", said.len());
    assert_eq!(stack.physical_id("web"), id);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_server_that_boots_into_error_shows_the_fault_and_leaves_nothing() {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("web"));
    let message = format!("No valid host was found. {}", "x".repeat(1 << 20));
    inject(&site, Effect::EndsInError { message }, "POST", "/servers$");
    let said = stack.create(&on_subnet()).fails("ERROR: No valid host was found.").stderr;
    assert!(said.len() < 10_000, "{} bytes", said.len());
    assert_eq!(server(&site, &stack)["status"], "ERROR");
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_replacement_that_boots_into_error_gives_the_port_back() {
    let site = Site::without_grace();
    let stack = site.stack("web");
    let version = |script: &str| {
        let web =
            web(json!({"networks": [{"port": {"get_resource": "port"}}], "user_data": script}));
        template(&(web + "port: {type: OS::Neutron::Port, properties: {network: private}}"))
    };
    stack.create(&version("one")).ok();
    let (made, id) = (site.inventory(), stack.physical_id("web"));
    inject(&site, Effect::EndsInError { message: "no room".into() }, "POST", "/servers$");
    stack.update_with(&version("two"), "--enable-rollback").fails("no room");
    assert_eq!(port_ids(&site, &id), [stack.physical_id("port")]);
    assert_eq!(site.inventory(), made);
}

#[test]
fn an_instance_is_deleted_before_its_port() {
    let site = Site::without_grace();
    let stack = site.stack("web");
    let properties = "{ImageId: cirros, InstanceType: m1.tiny, SubnetId: private-subnet}";
    stack
        .create(&template(&format!("web: {{type: AWS::EC2::Instance, properties: {properties}}}")))
        .ok();
    site.sim().clear_requests();
    stack.delete().ok();
    let deletes = site.sim().requests().into_iter().filter(|request| request.is_write());
    let deletes = Vec::from_iter(deletes.map(|request| (request.service, request.status)));
    assert_eq!(deletes, [("compute".into(), Some(204)), ("network".into(), Some(204))]);
}

#[test]
fn a_retired_image_costs_an_unchanged_update_no_write() {
    let site = Site::without_grace();
    let stack = site.stack("web");
    stack.create(&lone(json!({}))).ok();
    let id = stack.physical_id("web");
    let image = format!("/images/{}", id_of(&site, "image", "images", "cirros"));
    site.cloud_as(&ADMIN).delete("image", &image);
    site.sim().clear_requests();
    stack.update(&lone(json!({}))).ok();

    // Nor does a newer image of the same name, even when the cloud is consulted.
    site.sim().add(cresset_sim::Addition::Image, "cirros").unwrap();
    stack.update_with(&lone(json!({})), "--converge").ok();
    assert_eq!(writes(&site), [""; 0]);
    stack.update(&lone(json!({"name": "renamed"}))).ok();
    assert_eq!(writes(&site), [format!("PUT /compute/v2.1/servers/{id}")]);
}

#[test]
fn a_rollback_undoes_the_finished_part_of_an_update_and_keeps_the_disk() {
    let site = Site::without_grace();
    let stack = site.stack("web");
    stack.create(&lone(json!({}))).ok();
    let made = server(&site, &stack);
    site.sim()
        .inject(Fault::new(Effect::Status { status: 400, retry_after: None }).body("rebuild"))
        .unwrap();
    let changes = json!({"flavor": "m1.tiny2", "image": "fedora", "metadata": {"a": "b"}});
    site.sim().add(cresset_sim::Addition::Flavor, "m1.tiny2").unwrap();
    stack.update_with(&lone(changes), "--enable-rollback").exits(1);

    assert_eq!(stack.status(), "ROLLBACK_COMPLETE");
    let now = server(&site, &stack);
    for field in ["id", "flavor", "image", "metadata", "status"] {
        assert_eq!(now[field], made[field], "{field}");
    }
    let actions = writes(&site).into_iter().filter(|write| write.ends_with("/action"));
    assert_eq!(actions.count(), 5, "two resizes, each confirmed, and the refused rebuild");
}

#[test]
fn a_resize_that_nova_gives_up_on_fails_and_can_be_tried_again() {
    let site = Site::without_grace();
    let stack = site.stack("web");
    stack.create(&lone(json!({}))).ok();
    let id = stack.physical_id("web");
    let larger = lone(json!({"flavor": "m1.small"}));
    site.sim()
        .inject(Fault::new(Effect::Status { status: 403, retry_after: None }).body("confirmResize"))
        .unwrap();
    stack.update(&larger).fails("flavor: ");
    assert_eq!(server(&site, &stack)["status"], "VERIFY_RESIZE");
    stack.update(&larger).ok();
    let resized = server(&site, &stack);
    assert_eq!((&resized["id"], &resized["status"]), (&json!(id), &json!("ACTIVE")));
    assert_eq!(resized["flavor"]["original_name"], "m1.small");
}

/// Takes a server through every request that it can make, while every second write meets `effect`.
fn live_through(effect: &Effect, first: u64) {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("web"));
    let version = |changes| {
        let others = "key: {type: OS::Nova::KeyPair, properties: {name: k}}\n\
                      group: {type: OS::Nova::ServerGroup, depends_on: key}\n\
                      port: {type: OS::Neutron::Port, depends_on: group, properties: {network: private}}\n";
        template(
            &(web(changes).replace("{type", "{depends_on: port, type")
                + others
                + &smoke_test(false)),
        )
    };
    for nth in (first..160).step_by(2) {
        let fault = Fault::new(effect.clone()).method("POST|PUT|DELETE").nth(nth);
        site.sim().inject(fault.path("^/(compute|network|image)/")).unwrap();
    }
    stack.create(&version(json!({"networks": [{"subnet": "private-subnet"}]}))).ok();
    let mut changed = json!({
        "flavor": "m1.small", "image": "fedora", "name": "web", "tags": ["a"], "metadata": {"a": "b"},
        "networks": [{"port": {"get_resource": "port"}}, {"network": "private", "fixed_ip": "10.0.0.9"}],
    });
    stack.update(&version(changed.clone())).ok();
    assert_eq!(stack.run("check", "-f json").json(), json!([]));
    for verb in ["suspend", "resume", "snapshot create"] {
        stack.run(verb, "").ok();
    }
    changed["user_data"] = "replace".into();
    stack.update(&version(changed)).ok();
    let kinds = site.inventory().added_since(&before);
    assert_eq!(kinds, ["images", "keypairs", "ports", "ports", "server_groups", "servers"]);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn no_lost_answer_makes_a_twin_or_a_failure() {
    [1, 2].into_iter().for_each(|first| live_through(&Effect::LostReply, first));
}

#[test]
fn no_dropped_request_is_taken_for_done() {
    [1, 2].into_iter().for_each(|first| live_through(&Effect::Dropped, first));
}

#[test]
fn the_volume_snapshots_of_a_late_twin_image_are_deleted_too() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("snapped"));
    let disks = json!([{"image": "cirros", "volume_size": 1, "delete_on_termination": true}]);
    stack.create(&lone(json!({"image": null, "block_device_mapping_v2": disks}))).ok();
    let made = site.inventory();
    inject(&site, Effect::Late { delay_ms: 5_000 }, "POST", "/action$");
    stack.run("snapshot create", "").ok();
    let is_landed = |request: &cresset_sim::Logged| request.status.is_some();
    wait_until("the first request landed", || site.sim().requests().iter().all(is_landed));
    stack.run("suspend", "").ok();
    assert_eq!(site.inventory().added_since(&made), ["images", "snapshots"]);
    stack.delete().ok();
    wait_until("Nova has deleted the root volume", || site.inventory() == before);
}

#[test]
fn a_generated_key_whose_private_half_was_lost_is_generated_again() {
    let site = Site::without_grace();
    let stack = site.stack("keys");
    inject(&site, Effect::LostReply, "POST", "/os-keypairs$");
    let key = "key: {type: OS::Nova::KeyPair, properties: {name: k, save_private_key: true}}";
    let outputs = "outputs: {private: {value: {get_attr: [key, private_key]}}}";
    stack.create(&(template(key) + outputs)).ok();
    assert!(stack.output("private").as_str().unwrap().contains("PRIVATE KEY"));
}

#[test]
fn a_plain_server_costs_nova_two_writes() {
    let site = Site::without_grace();
    let stack = site.stack("web");
    stack.create(&lone(json!({"tags": ["a"], "metadata": {"a": "b"}}))).ok();
    let id = stack.physical_id("web");
    stack.delete().ok();
    let expected =
        ["POST /compute/v2.1/servers".into(), format!("DELETE /compute/v2.1/servers/{id}")];
    assert_eq!(writes(&site), expected);
}

#[test]
fn ten_servers_with_ports_and_volumes_cost_nova_fewer_than_150_calls() {
    let site = Site::without_grace();
    let member = "portN: {type: OS::Neutron::Port, properties: {network: private}}
dataN: {type: OS::Cinder::Volume, properties: {size: 1}}
webN:
  type: OS::Nova::Server
  properties: {flavor: m1.tiny, image: cirros, networks: [port: {get_resource: portN}]}
mountN:
  type: OS::Cinder::VolumeAttachment
  properties: {instance_uuid: {get_resource: webN}, volume_id: {get_resource: dataN}}
";
    let numbered =
        |number| member.replace("N:", &format!("{number}:")).replace("N}", &format!("{number}}}"));
    let farm = template(&(0..10).map(numbered).collect::<String>());
    let calls = || site.sim().requests().iter().filter(|it| it.service == "compute").count();
    let stack = site.stack("farm");
    stack.create(&farm).ok();
    let for_create = calls();
    stack.update(&farm).ok();
    assert!(calls() - for_create < 10, "an unchanged update asks about no server");
    stack.delete().ok();
    assert!(calls() < 150, "{} calls, {for_create} of them for the create", calls());
}
