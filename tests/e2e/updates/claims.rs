//! Arrival, for things that have one holder at a time: they pass from one resource to another.

use cresset_sim::{Effect, Fault};
use serde_json::{Value, json};

use super::story::{Story, template};

#[test]
fn a_renamed_association_keeps_the_floating_ip_bound() {
    const BEFORE: &str = "
resources:
  nic: {type: OS::Neutron::Port, properties: {network: private}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  link:
    type: OS::Neutron::FloatingIPAssociation
    properties: {floatingip_id: {get_resource: address}, port_id: {get_resource: nic}}
";
    let story = Story::begin(BEFORE);
    story.assert_no_writes(|| drop(story.edit(&BEFORE.replace("link:", "public_link:")).ok()));
    assert_eq!(story.floating_ip("address")["port_id"], story.id("nic"));
}

#[test]
fn a_gateway_that_is_folded_into_its_router_stays() {
    let story = Story::begin(
        "
resources:
  router: {type: OS::Neutron::Router}
  gateway:
    type: OS::Neutron::RouterGateway
    properties: {router_id: {get_resource: router}, network: public}
",
    );
    let folded = "
resources:
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
";
    story.edit(folded).ok();
    let public = story.id_of("network", "networks", "public");
    assert_eq!(story.router("router")["external_gateway_info"]["network_id"], public);
}

#[test]
fn a_renamed_attachment_keeps_the_volume_attached() {
    const BEFORE: &str = "
resources:
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [network: private]}
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: vm}
      volume_id: {get_resource: data}
";
    let story = Story::begin(BEFORE);
    story.assert_no_writes(|| drop(story.edit(&BEFORE.replace("mount:", "data_mount:")).ok()));
    assert_eq!(story.holder_of("data"), story.id("vm"));
}

#[test]
fn two_volumes_swap_servers() {
    let story = Story::begin(
        "
parameters:
  swapped: {type: boolean, default: false}
conditions:
  swap: {get_param: swapped}
resources:
  one:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [network: private]}
  two:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [network: private]}
  logs: {type: OS::Cinder::Volume, properties: {size: 1}}
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  on_one:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: one}
      volume_id: {if: [swap, {get_resource: data}, {get_resource: logs}]}
  on_two:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: two}
      volume_id: {if: [swap, {get_resource: logs}, {get_resource: data}]}
",
    );
    let before = story.site.inventory();
    story.set("swapped=true").ok();
    assert_eq!(story.holder_of("data"), story.id("one"));
    assert_eq!(story.holder_of("logs"), story.id("two"));
    assert_eq!(story.site.inventory(), before);
}

#[test]
fn a_nested_volume_is_deleted_once_its_parents_attachment_has_moved_on() {
    let disk = "
parameters:
  source: {type: string}
resources:
  data: {type: OS::Cinder::Volume, properties: {size: 1, image: {get_param: source}}}
outputs:
  id: {value: {get_resource: data}}
";
    let parent = "
parameters:
  source: {type: string, default: cirros}
resources:
  store: {type: disk.yaml, properties: {source: {get_param: source}}}
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [network: private]}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: vm}
      volume_id: {get_attr: [store, id]}
";
    let story = Story::with_files(&[("disk.yaml", disk)]).create(parent, "");
    story.set("source=fedora").ok();
    assert_eq!(story.ids("volumes"), [story.id("data")]);
    assert_eq!(story.holder_of("data"), story.id("vm"));
}

const SSH: &str = "
resources:
  firewall: {type: OS::Neutron::SecurityGroup}
  ssh:
    type: OS::Neutron::SecurityGroupRule
    properties:
      security_group: {get_resource: firewall}
      protocol: tcp
      port_range_min: 22
      port_range_max: 22
      remote_ip_prefix: 0.0.0.0/0
      description: admins
";

/// The description of each rule of the firewall that opens port 22.
fn ssh_rules(story: &Story) -> Vec<Value> {
    let path = format!("/security-groups/{}", story.id("firewall"));
    let group = story.site.cloud().get("network", &path);
    let rules = group["security_group"]["security_group_rules"].as_array().unwrap().iter();
    rules.filter(|it| it["port_range_min"] == 22).map(|it| it["description"].clone()).collect()
}

#[test]
fn a_rule_gets_another_description() {
    let story = Story::begin(SSH);
    story.edit(&SSH.replace("admins", "operators")).ok();
    assert_eq!(ssh_rules(&story), ["operators"]);
}

#[test]
fn a_rule_drops_a_prefix_that_neutron_takes_for_none() {
    let story = Story::begin(SSH);
    story.edit(&SSH.replace("remote_ip_prefix: 0.0.0.0/0", "")).ok();
    assert_eq!(ssh_rules(&story), ["admins"]);
}

#[test]
fn a_rule_that_is_folded_into_its_group_keeps_the_port_open() {
    let story = Story::begin(&SSH.replace("description: admins", ""));
    let folded = "
resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, port_range_min: 22, port_range_max: 22}]
";
    story.edit(folded).ok();
    assert_eq!(ssh_rules(&story).len(), 1);
}

#[test]
fn a_key_pair_keeps_its_name_and_its_server_when_its_key_changes() {
    const OLD: &str = "AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB";
    const NEW: &str = "AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC";
    const SECTIONS: &str = "
resources:
  team: {type: OS::Nova::KeyPair, properties: {name: team, public_key: ssh-ed25519 THE_KEY}}
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      key_name: {get_resource: team}
";
    let story = Story::begin(&SECTIONS.replace("THE_KEY", OLD));
    let before = story.site.inventory();
    let edited = SECTIONS.replace("THE_KEY", NEW);
    let plan = story.stack().update_with(&template(&edited), "--dry-run").ok().stdout;
    assert!(plan.ends_with("Plan: 1 to replace, 1 unchanged.\n"), "{plan}");
    story.edit(&edited).ok();
    let pair = story.site.cloud().get("compute", "/os-keypairs/team");
    assert_eq!(pair["keypair"]["public_key"], format!("ssh-ed25519 {NEW}"));
    assert_eq!(story.site.inventory(), before);
}

#[test]
fn a_mac_address_moves_to_another_port_when_its_holder_stops_stating_it() {
    const SECTIONS: &str = "
parameters:
  moved: {type: boolean, default: false}
resources:
  one:
    type: OS::Neutron::Port
    properties: {network: private, mac_address: {if: [{get_param: moved}, 'fa:16:3e:00:00:c9']}}
  two:
    type: OS::Neutron::Port
    properties: {network: private, mac_address: {if: [not: {get_param: moved}, 'fa:16:3e:00:00:c9']}}
";
    let story = Story::begin(SECTIONS);
    let (ports, plan) = (story.ids("ports").len(), story.set("moved=true --dry-run").ok().stdout);
    assert!(plan.contains("two (OS::Neutron::Port): replace"), "{plan}");
    story.set("moved=true").ok();
    assert_eq!(story.port("one")["mac_address"], "fa:16:3e:00:00:c9");
    assert_ne!(story.port("two")["mac_address"], "fa:16:3e:00:00:c9");
    assert_eq!(story.ids("ports").len(), ports);
}

#[test]
fn an_attachment_that_a_failed_update_has_inherited_goes_back() {
    const SECTIONS: &str = "
resources:
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [network: private]}
  logs: {type: OS::Cinder::Volume, properties: {size: 1}}
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  first:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: vm}, volume_id: {get_resource: THE_VOLUME}}
";
    let second = "  second:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: vm}, volume_id: {get_resource: data}}";
    let both = SECTIONS.replace("THE_VOLUME", "logs") + second;
    let story = Story::begin(&both);
    story.inject(Fault::new(Effect::Status { status: 403, retry_after: None }).method("DELETE"));
    story.edit(&SECTIONS.replace("THE_VOLUME", "data")).fails("UPDATE_FAILED");
    story.edit(&both).ok();
    let vm = json!(story.id("vm"));
    assert_eq!([story.holder_of("logs"), story.holder_of("data")], [vm.clone(), vm]);
}

#[test]
fn an_attachment_that_has_failed_to_let_go_can_still_move() {
    const SECTIONS: &str = "
resources:
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  one: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny}}
  two: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny}}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: one}, volume_id: {get_resource: data}}
";
    let story = Story::begin(SECTIONS);
    let refusal = Fault::new(Effect::Status { status: 403, retry_after: None });
    story.inject(refusal.method("DELETE").path("/os-volume_attachments/"));
    let moved = SECTIONS.replace("resource: one", "resource: two");
    let of_another_type = moved
        .replace("OS::Cinder::VolumeAttachment", "AWS::EC2::VolumeAttachment")
        .replace("instance_uuid", "Device: /dev/vdc, InstanceId")
        .replace("volume_id", "VolumeId");
    story.edit(&of_another_type).fails("403");
    story.edit(&moved).ok();
    assert_eq!(story.holder_of("data"), story.id("two"));
}

#[test]
fn an_attachment_follows_in_place_when_a_converge_deletes_its_server_first() {
    const SECTIONS: &str = "
resources:
  root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  vm:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, user_data: one, block_device_mapping_v2: [volume_id: {get_resource: root}]}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: vm}, volume_id: {get_resource: data}}
";
    let story = Story::begin(SECTIONS);
    let edited = super::story::template(&SECTIONS.replace("user_data: one", "user_data: two"));
    story.stack().update_with(&edited, "--converge").ok();
    assert_eq!(story.stack().resource("mount")["resource_status"], "UPDATE_COMPLETE");
    assert_eq!(story.holder_of("data"), story.id("vm"));
}
