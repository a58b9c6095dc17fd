//! Declared types that are nested, take their time, and share a parent that takes one change at once.

use cresset_sim::{Effect, Fault};
use reqwest::Method;
use serde_json::json;

use crate::harness::Site;

const BALANCED: &str = "
heat_template_version: wallaby
parameters:
  count: {type: number, default: 12}
  weight: {type: number, default: 1}
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}
  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: {get_resource: subnet}}
  pool:
    type: OS::Octavia::Pool
    properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}
  members:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: OS::Octavia::PoolMember
        properties:
          pool: {get_resource: pool}
          address: 10.7.0.1%index%
          protocol_port: 80
          weight: {get_param: weight}
";

fn record(zone: &str) -> String {
    let properties = json!({"zone": zone, "name": "www", "type": "A", "records": ["192.0.2.1"]});
    let resources = json!({"www": {"type": "OS::Designate::RecordSet", "properties": properties}});
    json!({"heat_template_version": "wallaby", "resources": resources}).to_string()
}

#[test]
fn members_queue_for_their_load_balancer_and_none_is_refused() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("s"));
    stack.create(BALANCED).ok();
    stack.update_with(BALANCED, "--parameter count=8 --parameter weight=3").ok();
    let path = format!("/lbaas/pools/{}/members", stack.physical_id("pool"));
    let members = site.cloud().get("load-balancer", &path)["members"].take();
    assert_eq!(Vec::from_iter(members.as_array().unwrap().iter().map(|it| &it["weight"])), [3; 8]);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
    assert_eq!(site.sim().requests().iter().filter(|it| it.status == Some(409)).count(), 0);
}

#[test]
fn a_record_in_a_zone_that_the_stack_does_not_own_is_deleted_though_its_answer_was_lost() {
    let site = Site::without_grace();
    let zone = site.cloud().post(
        "dns",
        "/zones",
        &json!({"name": "example.org.", "email": "a@example.org"}),
    );
    let count = || site.sim().inventory().unwrap().count("recordsets");
    let (before, stack) = (count(), site.stack("s"));
    site.sim().inject(Fault::new(Effect::HangAfter).method("POST").path("/recordsets$")).unwrap();
    let mut create = stack.start_with("create", &record("example.org."), "");
    create.until("the record", |_| count() > before);
    create.kill();
    stack.delete().ok();
    assert_eq!(count(), before);

    // One that somebody else has made is neither taken nor deleted.
    let path = format!("/zones/{}/recordsets", zone["id"].as_str().unwrap());
    let theirs = json!({"name": "www.example.org.", "type": "A", "records": ["192.0.2.9"]});
    site.cloud().send(Method::POST, "dns", &path, &theirs).ok();
    stack.create(&record("example.org.")).fails("Duplicate RecordSet");
    stack.delete().ok();
    assert_eq!(count(), before + 1);
}

#[test]
fn a_record_set_keeps_its_object_under_other_words_and_its_unstated_ttl_is_watched() {
    let site = Site::new();
    let zone = site.cloud().post(
        "dns",
        "/zones",
        &json!({"name": "example.org.", "email": "a@example.org"}),
    );
    let stack = site.stack("s");
    stack.create(&record("example.org.")).ok();
    let id = stack.physical_id("www");
    let renamed = record("example.org.")
        .replace(r#""www":"#, r#""web":"#)
        .replace(r#":"www""#, r#":"WWW.example.org.""#);
    stack.update(&renamed).ok();
    assert_eq!(stack.physical_id("web"), id);

    let path = format!("/zones/{}/recordsets/{id}", zone["id"].as_str().unwrap());
    site.cloud().put("dns", &path, &json!({"ttl": 5}));
    stack.update_with(&renamed, "--converge").ok();
    assert_eq!(site.cloud().get("dns", &path)["ttl"], json!(null));
}
