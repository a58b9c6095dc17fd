//! Attributes that another resource changes stay true, and so does what is built from them.

use super::story::Story;

#[test]
fn a_servers_address_follows_its_port_and_reaches_its_client() {
    let story = Story::begin(
        "
parameters:
  ip: {type: string, default: 10.0.0.50}
resources:
  nic:
    type: OS::Neutron::Port
    properties: {network: private, fixed_ips: [ip_address: {get_param: ip}]}
  db:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [port: {get_resource: nic}]}
  client:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      metadata: {db: {get_attr: [db, networks, private, 0]}}
outputs:
  where: {value: {get_attr: [db, networks, private, 0]}}
",
    );
    story.set("ip=10.0.0.51").ok();
    assert_eq!(story.output("where"), "10.0.0.51");
    assert_eq!(story.server("client")["metadata"]["db"], "10.0.0.51");
}

const DETACHED: &str = "
parameters:
  size: {type: string, default: m1.tiny}
  gb: {type: number, default: 1}
  mounted: {type: boolean, default: false}
resources:
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: {get_param: size}, networks: [network: private]}
  data: {type: OS::Cinder::Volume, properties: {size: {get_param: gb}}}
  mount:
    type: OS::Cinder::VolumeAttachment
    condition: {get_param: mounted}
    properties:
      instance_uuid: {get_resource: vm}
      volume_id: {get_resource: data}
outputs:
  state: {value: {get_attr: [data, status]}}
";

#[test]
fn a_volumes_status_follows_an_attachment_that_is_added_later() {
    let story = Story::begin(DETACHED);
    assert_eq!(story.output("state"), "available");
    story.set("mounted=true").ok();
    assert_eq!(story.output("state"), "in-use");
}

#[test]
fn one_update_resizes_a_server_and_grows_and_attaches_a_volume_on_a_slow_cloud() {
    let story = Story::begin(DETACHED);
    story.site.sim().configure(|settings| settings.transition_ms = 400).unwrap();
    story.set("size=m1.small;gb=2;mounted=true").ok();
    assert_eq!(story.output("state"), "in-use");
    assert_eq!(story.volume("data")["size"], 2);
}
