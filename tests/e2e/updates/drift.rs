//! Check: each change by hand is reported, nothing else is, and `--converge` puts it back.

use cresset_sim::{Effect, Fault};
use serde_json::{Value, json};

use super::story::Story;

/// The resources that a check finds changed.
fn drifted(story: &Story) -> Vec<String> {
    let rows: Vec<Value> = story.stack().run("check", "-f json").json().as_array().unwrap().clone();
    rows.iter().map(|row| row["resource"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_address_that_neutron_spells_differently_is_no_drift() {
    let story = Story::begin(
        "
resources:
  lan: {type: OS::Neutron::Net}
  four:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: lan}, cidr: 172.20.5.0/20}
  six:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: lan}
      cidr: 'FD00:0007::/64'
      ip_version: 6
      gateway_ip: 'FD00:7::0001'
",
    );
    assert_eq!(drifted(&story), [""; 0]);
    assert_eq!(story.update("--converge --dry-run").ok().stdout, "No changes.\n");
}

#[test]
fn a_port_that_was_opened_by_hand_is_reported_and_closed() {
    let story = Story::begin(
        "
resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, port_range_min: 443, port_range_max: 443}]
",
    );
    let rule = json!({
        "security_group_id": story.id("firewall"),
        "direction": "ingress",
        "protocol": "tcp",
        "port_range_min": 22,
        "port_range_max": 22,
        "description": "for a moment",
    });
    let cloud = story.site.cloud();
    let made =
        cloud.post("network", "/security-group-rules", &json!({"security_group_rule": rule}));
    assert_eq!(drifted(&story), ["firewall"]);

    story.update("--converge").ok();
    let id = made["security_group_rule"]["id"].as_str().unwrap();
    assert!(!cloud.exists("network", &format!("/security-group-rules/{id}")));
}

/// Moves a port to the default security group, and expects that to be blamed on `resource`.
#[track_caller]
fn assert_other_groups_are_put_back(story: &Story, resource: &str, port: impl Fn() -> Value) {
    let default = story.id_of("network", "security-groups", "default");
    let path = format!("/ports/{}", port()["id"].as_str().unwrap());
    story.site.cloud().put("network", &path, &json!({"port": {"security_groups": [default]}}));
    assert_eq!(drifted(story), [resource]);
    story.update("--converge").ok();
    assert_eq!(port()["security_groups"], json!([story.id("firewall")]));
}

#[test]
fn a_ports_security_groups_are_reported_and_put_back() {
    let story = Story::begin(
        "
resources:
  firewall: {type: OS::Neutron::SecurityGroup}
  nic:
    type: OS::Neutron::Port
    properties: {network: private, security_groups: [get_resource: firewall]}
",
    );
    assert_other_groups_are_put_back(&story, "nic", || story.port("nic"));
}

#[test]
fn a_servers_security_groups_are_reported_and_put_back() {
    let story = Story::begin(
        "
resources:
  firewall: {type: OS::Neutron::SecurityGroup}
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      security_groups: [get_resource: firewall]
",
    );
    assert_other_groups_are_put_back(&story, "vm", || story.port_of("vm"));
}

#[test]
fn a_binding_whose_tag_was_refused_is_no_drift_after_another_try() {
    let story = Story::begin("resources: {}");
    let sections = "
resources:
  nic: {type: OS::Neutron::Port, properties: {network: private}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  binding:
    type: OS::Neutron::FloatingIPAssociation
    properties: {floatingip_id: {get_resource: address}, port_id: {get_resource: nic}}
";
    let refusal = Effect::Status { status: 403, retry_after: None };
    story.inject(Fault::new(refusal).method("PUT").path("/floatingips/.*/tags/"));
    story.edit(sections).fails("UPDATE_FAILED");
    story.edit(sections).ok();
    assert_eq!(drifted(&story), [""; 0]);
}
