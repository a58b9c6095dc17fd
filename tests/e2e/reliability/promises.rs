//! What a user of the binary sees of a dead server, a lost reply and a request that stays in doubt.

use cresset_sim::{DEMO, Effect, Fault};
use serde_json::json;

use crate::harness::{Site, wait_for, wait_until};

const MACHINE: &str = "
heat_template_version: wallaby
resources:
  port: {type: OS::Neutron::Port, properties: {network: private}}
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [port: {get_resource: port}]}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: port}}
  volume: {type: OS::Cinder::Volume, properties: {size: 1}}
";

/// Each of [`MACHINE`]'s resources, with the kind of its object.
const OBJECTS: [(&str, &str); 4] =
    [("address", "floatingips"), ("port", "ports"), ("server", "servers"), ("volume", "volumes")];

fn on_create(kind: &str, effect: Effect) -> Fault {
    Fault::new(effect).method("POST").path(format!("/{kind}$"))
}

#[test]
fn a_server_that_is_killed_in_a_create_finishes_it_unaided() {
    let site = Site::without_grace();
    let (before, server) = (site.inventory(), site.serve());
    site.sim().inject(on_create("servers", Effect::HangAfter)).unwrap();
    let client = server.client(&DEMO);
    let created = client.post("/stacks", &json!({"stack_name": "s", "template": MACHINE})).ok();
    wait_until("Nova had the server", || site.sim().inventory().unwrap().count("servers") == 1);

    let _server = server.crash_and_restart();
    let path = format!("/stacks/s/{}", created["stack"]["id"].as_str().unwrap());
    let status = wait_for("the end of the create", || {
        let status = client.get(&path).ok()["stack"]["stack_status"].take();
        (status != "CREATE_IN_PROGRESS").then_some(status)
    });
    assert_eq!(status, "CREATE_COMPLETE");
    assert_eq!(site.inventory().added_since(&before), OBJECTS.map(|(_, kind)| kind));
}

#[test]
fn a_create_whose_reply_is_lost_ends_with_one_tracked_object() {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("s"));
    for (_, kind) in OBJECTS {
        site.sim().inject(on_create(kind, Effect::LostReply)).unwrap();
    }
    stack.create(MACHINE).ok();
    assert_eq!(site.sim().faults().unwrap(), []);
    let made: Vec<_> = site.inventory().0.difference(&before.0).cloned().collect();
    assert_eq!(made, OBJECTS.map(|(resource, kind)| (kind, stack.physical_id(resource))));
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn what_stays_in_doubt_is_shown_and_holds_up_the_delete_until_it_is_settled() {
    const KEY: &str = "
heat_template_version: wallaby
resources:
  key: {type: OS::Nova::KeyPair, properties: {name: doubtful}}
";
    let site = Site::without_grace();
    let stack = site.stack("s");
    // A key pair has no place for a marker, so only a look by its name can tell.
    site.sim().inject(on_create("os-keypairs", Effect::Dropped).always()).unwrap();
    let failure = stack.create(KEY).fails("cresset stack resource settle s key");
    assert!(failure.stderr.contains("compute POST /os-keypairs"), "{}", failure.stderr);
    let doubts = stack.run("resource settle", "-f json").json();
    assert_eq!((doubts.as_array().unwrap().len(), &doubts[0]["resource_name"]), (1, &json!("key")));

    stack.delete().fails("is in doubt");
    stack.run("resource settle", "key").ok();
    stack.delete().ok();
}
