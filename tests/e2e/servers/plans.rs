//! An update never does more than its plan said.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use super::{lone, smoke_test, template, web, writes};
use crate::harness::{Site, Stack};

/// Each is a place in [`shop`], and the value that it can have instead.
fn edits() -> Vec<(&'static str, Value)> {
    vec![
        ("/subnet/properties/cidr", json!("10.91.0.0/24")),
        ("/subnet/properties/dns_nameservers", json!(["10.0.0.53"])),
        ("/port/properties/name", json!("renamed")),
        ("/port/properties/mac_address", json!("fa:16:3e:00:90:02")),
        ("/data/properties/image", json!("fedora")),
        ("/data/deletion_policy", json!("Snapshot")),
        ("/web/properties/flavor", json!("m1.small")),
        ("/web/properties/flavor_update_policy", json!("REPLACE")),
        ("/web/properties/image", json!("fedora")),
        ("/web/properties/metadata", json!({"release": "two"})),
        ("/web/properties/user_data", json!("two")),
        ("/web/properties/user_data_update_policy", json!("REBUILD")),
        ("/smoke/properties/fail", json!(true)),
    ]
}

/// A server with a port and a volume, and a second server that is told the first one's address.
fn shop() -> Value {
    let resources = template(
        "net: {type: OS::Neutron::Net}
subnet:
  type: OS::Neutron::Subnet
  properties: {network: {get_resource: net}, cidr: 10.90.0.0/24}
port:
  type: OS::Neutron::Port
  properties: {network: {get_resource: net}, fixed_ips: [subnet: {get_resource: subnet}]}
data: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
web:
  type: OS::Nova::Server
  properties: {flavor: m1.tiny, image: cirros, networks: [port: {get_resource: port}]}
mount:
  type: OS::Cinder::VolumeAttachment
  properties: {instance_uuid: {get_resource: web}, volume_id: {get_resource: data}}
client:
  type: OS::Nova::Server
  properties:
    flavor: m1.tiny
    image: cirros
    networks: [network: private]
    user_data: {get_attr: [port, fixed_ips, 0, ip_address]}
smoke: {type: OS::Heat::TestResource, depends_on: [mount, client], properties: {fail: false}}",
    );
    cresset_template::Template::parse("shop.yaml", &resources, &Default::default())
        .unwrap()
        .to_value()
}

fn edited(chosen: &[bool]) -> String {
    let mut shop = shop();
    for ((place, value), _) in edits().into_iter().zip(chosen).filter(|(_, chosen)| **chosen) {
        let (parent, key) = place.rsplit_once('/').unwrap();
        shop["resources"].pointer_mut(parent).unwrap()[key] = value;
    }
    shop.to_string()
}

fn physical_ids(stack: &Stack) -> BTreeMap<String, Value> {
    let listed = stack.run("resource list", "-f json").json();
    let pair = |it: &Value| {
        (it["resource_name"].as_str().unwrap().to_owned(), it["physical_resource_id"].clone())
    };
    listed.as_array().unwrap().iter().map(pair).collect()
}

/// The image on each server's root disk and on each volume, by the object's id.
fn contents(site: &Site) -> BTreeMap<String, Value> {
    let places = [
        ("compute", "servers", "/image/id"),
        ("block-storage", "volumes", "/volume_image_metadata/image_id"),
    ];
    let mut contents = BTreeMap::new();
    for (service, key, image) in places {
        for it in site.cloud().get(service, &format!("/{key}/detail"))[key].as_array().unwrap() {
            contents.insert(it["id"].as_str().unwrap().into(), it.pointer(image).unwrap().clone());
        }
    }
    contents
}

/// Runs an update, which may fail, and holds it to its plan.
fn update_within_plan(site: &Site, stack: &Stack, template: &str) {
    let (ids, data) = (physical_ids(stack), contents(site));
    site.sim().clear_requests();
    let plan = stack.update_with(template, "--dry-run -f json").json();
    assert_eq!(writes(site), [""; 0], "a plan changes nothing");
    let plan = plan.as_array().unwrap();
    drop(stack.update(template));

    let (written, new_ids, new_data) = (writes(site), physical_ids(stack), contents(site));
    for planned in plan {
        let (name, step) = (planned["resource"]["name"].as_str().unwrap(), &planned["step"]);
        let id = &planned["resource"]["physical_id"];
        if ["unchanged", "in_place", "destructive"].iter().any(|mild| step == mild) {
            // An attachment's id is its volume's.
            assert!(name == "mount" || new_ids[name] == ids[name], "{planned}");
        }
        if let Some(id) = id.as_str().filter(|_| step == "unchanged" && name != "mount") {
            // A server that is replaced hands over its ports and volumes.
            let is_on_it = |write: &&String| write.ends_with(id) && !write.contains("/os-");
            assert_eq!(written.iter().find(is_on_it), None, "{planned}");
        }
    }
    for (id, _) in data.iter().filter(|(id, image)| new_data.get(*id) != Some(*image)) {
        let is_announced = |it: &Value| {
            it["resource"]["physical_id"] == **id
                && (it["loses_data"] == true || it["resource"]["name"] == "data")
                && it["step"] != "unchanged"
                && it["step"] != "in_place"
        };
        assert!(plan.iter().any(is_announced), "{id} lost its data, against {plan:?}");
    }
}

#[test]
fn through_random_edits_and_failures_an_update_stays_within_its_plan() {
    let site = Site::new();
    let stack = site.stack("shop");
    let (mut random, mut chosen) = (StdRng::seed_from_u64(6), vec![false; edits().len()]);
    stack.create(&edited(&chosen)).ok();
    for _ in 0..12 {
        chosen.iter_mut().for_each(|it| *it ^= random.random_bool(0.2));
        update_within_plan(&site, &stack, &edited(&chosen));
    }
}

#[test]
fn a_server_that_a_failed_update_replaced_is_in_the_next_plan() {
    let site = Site::new();
    let stack = site.stack("web");
    let version = |script: &str, fail: bool| {
        template(&(web(json!({"user_data": script})) + &smoke_test(fail)))
    };
    stack.create(&version("one", false)).ok();
    let original = stack.physical_id("web");
    stack.update(&version("two", true)).exits(1);

    let onward = stack.update_with(&version("two", false), "--dry-run").ok().stdout;
    let expected = "- web (OS::Nova::Server): delete, DATA IS LOST\n    \
        this one is left over from a failed update";
    assert!(onward.contains(expected), "{onward}");

    let back = stack.update_with(&version("one", false), "--dry-run").ok().stdout;
    assert!(back.contains("a failed update replaced comes back"), "{back}");
    assert!(back.contains(expected), "its replacement goes: {back}");
    stack.update(&version("one", false)).ok();
    assert_eq!(stack.physical_id("web"), original);
}

#[test]
fn a_new_deletion_policy_is_in_the_plan_and_asks_nothing_of_nova() {
    let site = Site::new();
    let stack = site.stack("web");
    stack.create(&lone(json!({}))).ok();
    let retained = lone(json!({})).replace("{type", "{deletion_policy: Retain, type");
    let plan = stack.update_with(&retained, "--dry-run").ok().stdout;
    assert!(plan.contains("its deletion policy changes from Delete to Retain"), "{plan}");

    site.sim().clear_requests();
    stack.update(&retained).ok();
    assert!(site.sim().requests().iter().all(|request| request.service != "compute"));
    assert_eq!(stack.resource("web")["resource_status"], "UPDATE_COMPLETE");
    assert_eq!(stack.update_with(&retained, "--dry-run").ok().stdout, "No changes.\n");
}

#[test]
fn a_restricted_change_is_refused_in_the_plan_and_leaves_the_status_alone() {
    let site = Site::new();
    let stack = site.stack("web");
    site.write("env.yaml", "resource_registry: {resources: {web: {restricted_actions: replace}}}");
    stack.create_with(&lone(json!({})), "-e env.yaml").ok();
    site.sim().clear_requests();
    let replaced = lone(json!({"user_data": "new"}));
    let plan = stack.update_with(&replaced, "-e env.yaml --dry-run").fails("is refused").stdout;
    assert!(plan.contains("replace is restricted"), "{plan}");

    stack.update_with(&replaced, "-e env.yaml").fails("replace is restricted");
    assert_eq!(stack.resource("web")["resource_status"], "CREATE_COMPLETE");
    assert!(stack.events().contains(&"web UPDATE_FAILED".to_owned()));
    assert_eq!(writes(&site), [""; 0]);
}
