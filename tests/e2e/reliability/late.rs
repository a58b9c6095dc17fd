//! Requests that land long after their answers were given up on, under the default settings.

use cresset_sim::{DEMO, Effect, Fault, Logged};
use serde_json::{Value, json};

use crate::harness::{Site, wait_until};

const VOLUME: &str = "
heat_template_version: wallaby
resources:
  data: {type: OS::Cinder::Volume, properties: {size: 1, name: data}}
";

const PORT: &str = "
heat_template_version: wallaby
parameters:
  name: {type: string, default: one}
resources:
  nic: {type: OS::Neutron::Port, properties: {network: private, name: {get_param: name}}}
";

/// Later than the host looks for a request before it has it sent again.
const LATE: Effect = Effect::Late { delay_ms: 6_000 };

fn on_create(effect: Effect) -> Fault {
    Fault::new(effect).method("POST").path("/volumes$")
}

fn volumes(site: &Site) -> usize {
    site.sim().inventory().unwrap().count("volumes")
}

fn await_landing(site: &Site) {
    let has_landed = |request: &Logged| request.status.is_some();
    wait_until("the late request", || site.sim().requests().iter().all(has_landed));
}

fn count_of(site: &Site, method: &str) -> usize {
    site.sim().requests().iter().filter(|it| it.is_write() && it.method == method).count()
}

#[test]
fn the_command_stays_for_a_twin_and_reports_it() {
    let site = Site::new();
    let stack = site.stack("s");
    site.sim().inject(on_create(LATE)).unwrap();
    let told = stack.create(VOLUME).ok().stderr;
    assert!(told.contains("POST /volumes got no answer from block-storage"), "{told}");
    assert!(told.contains("a twin from a request that landed late"), "{told}");
    assert_eq!((count_of(&site, "POST"), volumes(&site)), (2, 1));
}

#[test]
fn a_delete_does_not_end_before_a_late_create_has_landed() {
    let site = Site::new();
    let server = site.serve();
    site.sim().inject(on_create(LATE)).unwrap();
    let client = server.client(&DEMO);
    let created = client.post("/stacks", &json!({"stack_name": "s", "template": VOLUME})).ok();
    let path = format!("/stacks/s/{}", created["stack"]["id"].as_str().unwrap());
    let has = |status: &str| client.get(&path).ok()["stack"]["stack_status"] == status;
    wait_until("the create", || has("CREATE_COMPLETE"));
    client.delete(&path).ok();
    wait_until("the delete", || has("DELETE_COMPLETE"));
    await_landing(&site);
    assert_eq!(volumes(&site), 0);
}

#[test]
fn a_twin_cannot_take_a_volume_that_its_server_has_given_up() {
    let site = Site::new();
    site.configure("[engine]\ndoubt_grace_ms = 20_000");
    let server = site.serve();
    let late = Fault::new(Effect::Late { delay_ms: 12_000 });
    site.sim().inject(late.method("POST").path("/servers$")).unwrap();
    let disk = VOLUME.replace("name: data", "image: cirros");
    let booted = disk.clone()
        + "  web:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      networks: [{allocate_network: none}]
      block_device_mapping_v2: [{volume_id: {get_resource: data}, delete_on_termination: true}]
";
    let client = server.client(&DEMO);
    let created = client.post("/stacks", &json!({"stack_name": "s", "template": booted})).ok();
    let path = format!("/stacks/s/{}", created["stack"]["id"].as_str().unwrap());
    let has = |status: &str| client.get(&path).ok()["stack"]["stack_status"] == status;
    wait_until("the create", || has("CREATE_COMPLETE"));
    client.put(&path, &json!({"template": disk})).ok();
    wait_until("the update", || has("UPDATE_COMPLETE"));
    await_landing(&site);
    assert_eq!((site.sim().inventory().unwrap().count("servers"), volumes(&site)), (0, 1));
}

/// A server that goes back to its temporary URL first writes what the object holds already.
#[test]
fn a_write_that_changes_nothing_is_not_taken_to_have_landed() {
    let site = Site::new();
    site.configure("[engine]\ndoubt_grace_ms = 12_000");
    let server = site.serve();
    let template = |transport: &str| {
        let properties = json!({
            "image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}],
            "user_data_format": "SOFTWARE_CONFIG", "software_config_transport": transport,
            "deployment_swift_data": {"container": "guests", "object": "web"},
        });
        let web = json!({"type": "OS::Nova::Server", "properties": properties});
        json!({"heat_template_version": "wallaby", "resources": {"web": web}})
    };
    let client = server.client(&DEMO);
    let request = json!({"stack_name": "s", "template": template("POLL_TEMP_URL")});
    let created = client.post("/stacks", &request).ok();
    let path = format!("/stacks/s/{}", created["stack"]["id"].as_str().unwrap());
    let has = |status: &str| client.get(&path).ok()["stack"]["stack_status"] == status;
    wait_until("the create", || has("CREATE_COMPLETE"));
    client.put(&path, &json!({"template": template("ZAQAR_MESSAGE")})).ok();
    wait_until("the update", || has("UPDATE_COMPLETE"));

    site.sim().inject(Fault::new(LATE).method("PUT").path("/guests/web$")).unwrap();
    client.put(&path, &json!({"template": template("POLL_TEMP_URL")})).ok();
    wait_until("the request to be sent", || site.sim().faults().unwrap().is_empty());
    wait_until("the way back", || has("UPDATE_COMPLETE"));
    await_landing(&site);
    let settings = site.cloud().get("object-store", "/guests/web")["os-collect-config"].take();
    assert_eq!(settings["collectors"], json!(["ec2", "request", "local"]));
}

#[test]
fn a_twin_that_lands_while_no_host_runs_goes_with_the_next_operation() {
    let site = Site::new();
    let stack = site.stack("s");
    site.sim().inject(on_create(LATE)).unwrap();
    let mut create = stack.start_with("create", VOLUME, "");
    create.until_printed("Stack CREATE completed");
    create.kill();
    await_landing(&site);
    let doubts = stack.run("resource settle", "-f json").json();
    assert_eq!(doubts[0]["request"], "block-storage POST /volumes");
    stack.run("check", "").ok();
    assert_eq!(volumes(&site), 1);
    assert!(
        site.cloud().exists("block-storage", &format!("/volumes/{}", stack.physical_id("data")))
    );
}

#[test]
fn a_copy_that_carries_the_marker_is_no_twin() {
    let site = Site::new();
    let stack = site.stack("s");
    site.sim().inject(on_create(Effect::Dropped)).unwrap();
    let mut create = stack.start_with("create", VOLUME, "");
    create.until_printed("Stack CREATE completed");
    create.kill();
    // Cinder gives a restored volume all the metadata of its source.
    let own = site.cloud().get("block-storage", &format!("/volumes/{}", stack.physical_id("data")));
    let copy = json!({"size": 1, "name": "restored", "metadata": own["volume"]["metadata"]});
    site.cloud().post("block-storage", "/volumes", &json!({"volume": copy}));

    site.sim().clear_requests();
    let mut wait = stack.start("wait", "");
    wait.until_printed("may land until");
    assert_eq!((count_of(&site, "DELETE"), volumes(&site)), (0, 2));
}

#[test]
fn a_late_write_cannot_undo_the_next_update() {
    let site = Site::new();
    site.configure("[engine]\ndoubt_grace_ms = 12000");
    let stack = site.stack("s");
    stack.create(PORT).ok();
    site.sim().inject(Fault::new(LATE).method("PUT").path("/ports/")).unwrap();
    stack.run("update", "--existing --parameter name=two").ok();
    stack.run("update", "--existing --parameter name=three").ok();
    await_landing(&site);
    let port = site.cloud().get("network", &format!("/ports/{}", stack.physical_id("nic")));
    assert_eq!(port["port"]["name"], "three");
}

#[test]
fn nothing_waits_for_a_lost_request_that_has_been_found() {
    let site = Site::new();
    // An hour is longer than any test may take.
    site.configure("[engine]\ndoubt_grace_ms = 3600000");
    let stack = site.stack("s");
    let lose_next = || {
        site.sim()
            .inject(Fault::new(Effect::LostReply).method("POST|PUT|DELETE").path("/ports"))
            .unwrap()
    };
    lose_next();
    let told = stack.create(PORT).ok().stderr;
    assert!(!told.contains("may still land"), "{told}");
    for name in ["two", "three"] {
        lose_next();
        stack.run("update", format!("--existing --parameter name={name}")).ok();
    }
    lose_next();
    stack.delete().ok();
    assert_eq!(site.sim().faults().unwrap(), []);
}

#[test]
fn a_restore_that_is_made_while_a_twin_is_awaited_is_left_alone() {
    let site = Site::new();
    let server = site.serve();
    site.sim().inject(on_create(Effect::Dropped)).unwrap();
    let client = server.client(&DEMO);
    let created = client.post("/stacks", &json!({"stack_name": "s", "template": VOLUME})).ok();
    let path = format!("/stacks/s/{}", created["stack"]["id"].as_str().unwrap());
    wait_until("the create", || {
        client.get(&path).ok()["stack"]["stack_status"] == "CREATE_COMPLETE"
    });

    let mut metadata =
        site.cloud().get("block-storage", "/volumes/detail")["volumes"][0]["metadata"].take();
    let copy = |metadata: &Value| {
        let volume = json!({"volume": {"size": 1, "name": "data", "metadata": metadata}});
        site.cloud().post("block-storage", "/volumes", &volume)["volume"]["id"].take()
    };
    let as_it_was = metadata.clone();
    metadata["src_backup_id"] = json!("0b7c3f2e-5d1a-4c8e-9f6b-2a4d6e8c0f13");
    let (restored, twin) = (copy(&metadata), copy(&as_it_was));
    wait_until("the twin to go", || {
        client.get(&format!("{path}/events")).text.contains(twin.as_str().unwrap())
    });
    let left = site.cloud().get("block-storage", "/volumes/detail");
    assert!(left.to_string().contains(restored.as_str().unwrap()), "{left}");
    assert_eq!(volumes(&site), 2);
}

/// Later than a cancel would wait, were it not for the doubt.
const MUCH_LATER: Effect = Effect::Late { delay_ms: 16_000 };

#[test]
fn a_delete_undoes_what_lands_late_and_has_no_marker() {
    let site = Site::new();
    let base = format!(
        "{VOLUME}  vm: {{type: OS::Nova::Server, properties: {{image: cirros, flavor: m1.tiny, networks: [network: private]}}}}"
    );
    site.stack("base").create(&base).ok();
    let [server_id, volume_id] = ["vm", "data"].map(|name| site.stack("base").physical_id(name));
    let (before, server) = (site.inventory(), site.serve());
    let paths = [
        "/os-volume_attachments$",
        "/os-keypairs$",
        "/os-server-groups$",
        "/security-group-rules$",
    ];
    for path in paths {
        site.sim().inject(Fault::new(MUCH_LATER).method("POST").path(path)).unwrap();
    }
    let mount = json!({"instance_uuid": server_id, "volume_id": volume_id});
    let resources = json!({
        "mount": {"type": "OS::Cinder::VolumeAttachment", "properties": mount},
        "key": {"type": "OS::Nova::KeyPair", "properties": {"name": "late"}},
        "group": {"type": "OS::Nova::ServerGroup", "properties": {"name": "late"}},
        "rules": {"type": "OS::Neutron::SecurityGroup", "properties": {"rules": [{"protocol": "icmp"}]}},
    });
    let template = json!({"heat_template_version": "wallaby", "resources": resources});
    let client = server.client(&DEMO);
    let created = client.post("/stacks", &json!({"stack_name": "s", "template": template})).ok();
    let path = format!("/stacks/s/{}", created["stack"]["id"].as_str().unwrap());
    wait_until("each request to be sent", || site.sim().faults().unwrap().is_empty());
    client.delete(&path).ok();
    wait_until("the delete", || client.get(&format!("{path}/watch")).ok()["finished"] == true);
    let stack = client.get(&path).ok()["stack"].take();
    assert_eq!(stack["stack_status"], "DELETE_COMPLETE", "{}", stack["stack_status_reason"]);
    await_landing(&site);
    assert_eq!(
        site.cloud().get("block-storage", &format!("/volumes/{volume_id}"))["volume"]["status"],
        "available"
    );
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_rollback_undoes_a_write_that_lands_after_the_cancel() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let created = client.post("/stacks", &json!({"stack_name": "s", "template": VOLUME})).ok();
    let path = format!("/stacks/s/{}", created["stack"]["id"].as_str().unwrap());
    let has = |status: &str| client.get(&path).ok()["stack"]["stack_status"] == status;
    wait_until("the create", || has("CREATE_COMPLETE"));
    site.sim().inject(Fault::new(LATE).method("PUT").path("/metadata$")).unwrap();
    let labelled = VOLUME.replace("name: data", "name: data, metadata: {team: blue}");
    client.put(&path, &json!({"template": labelled})).ok();
    wait_until("the request to be sent", || site.sim().faults().unwrap().is_empty());
    client.post(&format!("{path}/actions"), &json!({"cancel_update": null})).ok();
    wait_until("the rollback", || has("ROLLBACK_COMPLETE"));
    await_landing(&site);
    let volumes = site.cloud().get("block-storage", "/volumes/detail");
    assert_eq!(volumes["volumes"][0]["metadata"].get("team"), None);
}
