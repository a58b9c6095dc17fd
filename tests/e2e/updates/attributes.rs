//! Attributes that another resource changes stay true, and so does what is built from them.

use serde_json::json;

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

const EXPOSED: &str = "
parameters:
  before: {type: boolean, default: false}
  after: {type: boolean, default: false}
  name: {type: string, default: inside}
  broken: {type: boolean, default: false}
resources:
  lan: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}
  range: {type: OS::Neutron::Subnet, properties: {network: {get_resource: lan}, cidr: 10.7.0.0/24}}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: range}}
  nic:
    type: OS::Neutron::Port
    properties: {network: {get_resource: lan}, fixed_ips: [ip_address: 10.7.0.9]}
  early:
    type: OS::Neutron::FloatingIP
    condition: {get_param: before}
    properties: {floating_network: public, port_id: {get_resource: nic}}
  db:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [port: {get_resource: nic}]}
  late:
    type: OS::Neutron::FloatingIP
    condition: {get_param: after}
    depends_on: db
    properties: {floating_network: public, port_id: {get_resource: nic}}
  web:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      user_data: {get_attr: [db, networks, {get_resource: lan}, 0]}
  smoke: {type: OS::Heat::TestResource, depends_on: web, properties: {fail: {get_param: broken}}}
outputs:
  listed: {value: {get_attr: [db, networks]}}
";

#[test]
fn a_floating_ip_that_is_bound_before_its_server_is_listed_for_as_long_as_it_is_bound() {
    let story = Story::begin(EXPOSED);
    let (web, plan) = (story.id("web"), story.set("before=true --dry-run").ok().stdout);
    assert!(!plan.contains("web (") && !plan.contains("may"), "{plan}");

    story.set_and_roll_back("before=true;broken=true");
    assert_eq!(story.output("listed")["inside"], json!(["10.7.0.9"]));
    story.set("before=true").ok();
    let floating = story.floating_ip("early")["floating_ip_address"].take();
    assert_eq!(story.output("listed")["inside"], json!(["10.7.0.9", floating]));
    story.set("before=false").ok();
    assert_eq!(story.output("listed")["inside"], json!(["10.7.0.9"]));
    assert_eq!(story.id("web"), web);
}

#[test]
fn a_floating_ip_that_is_bound_after_its_server_is_not_listed_even_by_a_replacement() {
    let story = Story::with_files(&[]).create(EXPOSED, "--parameter after=true");
    story.stack().run("resource mark-unhealthy", "db").ok();
    story.update("").ok();
    assert_eq!(story.floating_ip("late")["port_id"], story.id("nic"));
    assert_eq!(story.output("listed")["inside"], json!(["10.7.0.9"]));
}

#[test]
fn a_server_lists_its_ports_network_by_its_new_name() {
    let story = Story::begin(EXPOSED);
    story.set("name=backend").ok();
    let expected = json!({"backend": ["10.7.0.9"], story.id("lan"): ["10.7.0.9"]});
    assert_eq!(story.output("listed"), expected);
}

#[test]
fn a_floating_ip_from_an_earlier_nested_stack_is_listed() {
    let edge = "
resources:
  nic: {type: OS::Neutron::Port, properties: {network: private}}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: nic}}
outputs:
  port: {value: {get_resource: nic}}
";
    let parent = "
resources:
  edge: {type: edge.yaml}
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [port: {get_attr: [edge, port]}]}
outputs:
  public: {value: {get_attr: [vm, networks, private, 1]}}
";
    let story = Story::with_files(&[("edge.yaml", edge)]).create(parent, "");
    assert_eq!(story.output("public"), story.floating_ip("address")["floating_ip_address"]);
}

#[test]
fn a_floating_ip_in_a_servers_entry_comes_and_goes_with_no_new_port() {
    let story = Story::begin(
        "
parameters:
  public: {type: boolean, default: false}
resources:
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  db:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks:
        - {subnet: private-subnet, floating_ip: {if: [{get_param: public}, {get_resource: address}]}}
  web:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      user_data: {get_attr: [db, first_address]}
",
    );
    let (before, plan) = (story.site.inventory(), story.set("public=true --dry-run").ok().stdout);
    assert!(plan.ends_with("Plan: 1 to update in place, 2 unchanged.\n"), "{plan}");
    story.set("public=true").ok();
    assert_eq!(story.floating_ip("address")["port_id"], story.port_of("db")["id"]);
    story.set("public=false").ok();
    assert_eq!(story.floating_ip("address")["port_id"], json!(null));
    assert_eq!(story.site.inventory(), before);
}
