//! Thrift: only a fresh read, or the user's mark, condemns an object.

use super::story::Story;

const SERVER: &str = "
parameters:
  size: {type: string, default: m1.tiny}
resources:
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: {get_param: size}, networks: [network: private]}
";

#[test]
fn a_server_that_was_stopped_during_a_check_is_kept() {
    let story = Story::begin(SERVER);
    story.by_hand("vm", "os-stop", "SHUTOFF");
    drop(story.stack().run("check", ""));
    story.by_hand("vm", "os-start", "ACTIVE");
    story.assert_no_writes(|| drop(story.update("").ok()));
}

#[test]
fn a_stopped_server_is_resized_and_stays_stopped() {
    let story = Story::begin(SERVER);
    let original = story.id("vm");
    story.by_hand("vm", "os-stop", "SHUTOFF");
    story.set("size=m1.small").ok();
    let server = story.server("vm");
    assert_eq!(server["id"], original);
    assert_eq!(server["status"], "SHUTOFF");
    assert_eq!(server["flavor"]["original_name"], "m1.small");
}

#[test]
fn a_server_marked_by_its_id_is_replaced_and_passes_on_its_address_and_volume() {
    let story = Story::begin(
        "
resources:
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{network: private, fixed_ip: 10.0.0.60}]
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: vm}
      volume_id: {get_resource: data}
",
    );
    let original = story.id("vm");
    story.stack().run("resource mark-unhealthy", &original).ok();
    story.update("").ok();
    let successor = story.id("vm");
    assert_ne!(successor, original);
    assert_eq!(story.holder_of("data"), successor);
    assert_eq!(story.port_of("vm")["fixed_ips"][0]["ip_address"], "10.0.0.60");
    assert_eq!(story.ids("servers"), [successor]);
}
