//! Thrift: saying the same thing in other words destroys nothing.

use serde_json::json;

use super::story::Story;

#[track_caller]
fn assert_keeps_every_object(story: &Story, parameters: &str) {
    let before = story.site.inventory();
    story.set(parameters).ok();
    assert_eq!(story.site.inventory(), before);
}

#[test]
fn a_boot_volumes_image_goes_from_name_to_id_and_back() {
    let story = Story::begin(
        "
parameters:
  source: {type: string, default: cirros}
resources:
  vm:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      networks: [network: private]
      block_device_mapping_v2:
        - {image: {get_param: source}, volume_size: 1, boot_index: 0, delete_on_termination: true}
",
    );
    let id = story.id_of("image", "images", "cirros");
    assert_keeps_every_object(&story, &format!("source={id}"));
    assert_keeps_every_object(&story, "source=cirros");
}

#[test]
fn networks_and_an_image_go_from_names_to_ids_with_no_request() {
    let story = Story::begin(
        "
parameters:
  inside: {type: string, default: private}
  outside: {type: string, default: public}
  source: {type: string, default: cirros}
resources:
  nic: {type: OS::Neutron::Port, properties: {network: {get_param: inside}}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: {get_param: outside}}}
  vm:
    type: OS::Nova::Server
    properties:
      image: {get_param: source}
      flavor: m1.tiny
      networks: [network: {get_param: inside}]
",
    );
    let [inside, outside] =
        ["private", "public"].map(|name| story.id_of("network", "networks", name));
    let source = story.id_of("image", "images", "cirros");
    let by_id = format!("inside={inside};outside={outside};source={source}");
    story.assert_no_writes(|| assert_keeps_every_object(&story, &by_id));
}

#[test]
fn a_server_keeps_its_port_when_it_names_the_subnet_that_it_is_in() {
    let story = Story::begin(
        "
parameters:
  nics: {type: json, default: [network: private]}
resources:
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: {get_param: nics}}
",
    );
    let nics = json!([{"network": "private", "subnet": "private-subnet"}]);
    assert_keeps_every_object(&story, &format!("nics={nics}"));
}

#[test]
fn an_empty_zone_key_or_mount_point_counts_as_left_out() {
    let story = Story::begin(
        "
parameters:
  blank: {type: string, default: ''}
resources:
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      availability_zone: {get_param: blank}
      key_name: {get_param: blank}
  data: {type: OS::Cinder::Volume, properties: {size: 1, availability_zone: {get_param: blank}}}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: vm}
      volume_id: {get_resource: data}
      mountpoint: {get_param: blank}
",
    );
    assert_eq!(story.holder_of("data"), story.id("vm"));
}
