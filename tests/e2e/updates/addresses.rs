//! Arrival, for ports and subnets that servers, routers and floating IPs are using.

use cresset_sim::{Effect, Fault};
use reqwest::Method;
use serde_json::json;

use super::story::Story;

const ROUTED: &str = "
parameters:
  block: {type: string, default: 10.7.0.0/24}
  dual: {type: boolean, default: false}
  public: {type: boolean, default: true}
resources:
  lan: {type: OS::Neutron::Net}
  four:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: lan}, cidr: {get_param: block}}
  six:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: lan}, cidr: 'fd00:7::/64', ip_version: 6}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: four}}
  nic:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: lan}
      fixed_ips:
        - subnet: {get_resource: four}
        - if: [{get_param: dual}, {subnet: {get_resource: six}}]
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [port: {get_resource: nic}]}
  address:
    type: OS::Neutron::FloatingIP
    condition: {get_param: public}
    properties: {floating_network: public, port_id: {get_resource: nic}}
";

fn addresses(story: &Story) -> Vec<String> {
    let port = story.port("nic");
    let entries = port["fixed_ips"].as_array().unwrap().iter();
    entries.map(|entry| entry["ip_address"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_renumbers(story: &Story) {
    let server = story.id("vm");
    story.set("block=10.8.0.0/24").ok();
    let addresses = addresses(story);
    assert!(matches!(&addresses[..], [only] if only.starts_with("10.8.")), "{addresses:?}");
    assert_eq!(story.port("nic")["device_id"], server);
}

#[test]
fn a_subnet_with_a_router_and_a_server_gets_another_range() {
    assert_renumbers(&Story::with_files(&[]).create(ROUTED, "--parameter public=false"));
}

#[test]
fn a_floating_ip_follows_its_port_into_another_range() {
    let story = Story::begin(ROUTED);
    assert_renumbers(&story);
    assert_eq!(story.floating_ip("address")["fixed_ip_address"], addresses(&story)[0]);
}

#[test]
fn a_port_with_a_floating_ip_gains_ipv6_and_keeps_its_address() {
    let story = Story::begin(ROUTED);
    let first = addresses(&story).remove(0);
    // Neutron takes an entry that names only the subnet for a request to change the address.
    let bare_entry = json!({"subnet_id": story.id("four")}).to_string();
    let refusal = Fault::new(Effect::Status { status: 400, retry_after: None });
    story.inject(refusal.method("PUT").path("/ports/").body(bare_entry).always());

    story.set("dual=true").ok();
    let addresses = addresses(&story);
    assert!(addresses.len() == 2 && addresses.contains(&first), "{addresses:?}");
    assert_eq!(story.floating_ip("address")["fixed_ip_address"], first);
}

#[test]
fn the_simulator_refuses_to_drop_the_address_that_a_floating_ip_leads_to() {
    let story = Story::begin(ROUTED);
    let (path, body) = (format!("/ports/{}", story.id("nic")), json!({"port": {"fixed_ips": []}}));
    assert_eq!(story.site.cloud().send(Method::PUT, "network", &path, &body).status, 400);
}

const PINNED: &str = "
parameters:
  mac: {type: string, default: 'fa:16:3e:00:00:01'}
  broken: {type: boolean, default: false}
resources:
  nic:
    type: OS::Neutron::Port
    properties:
      network: private
      mac_address: {get_param: mac}
      fixed_ips: [ip_address: 10.0.0.50]
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [port: {get_resource: nic}]}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: nic}}
  smoke_test:
    type: OS::Heat::TestResource
    depends_on: [vm, address]
    properties: {fail: {get_param: broken}}
";

#[track_caller]
fn assert_port_is_wired_up(story: &Story) {
    assert_eq!(addresses(story), ["10.0.0.50"]);
    assert_eq!(story.port("nic")["device_id"], story.id("vm"));
    assert_eq!(story.floating_ip("address")["port_id"], story.id("nic"));
}

#[test]
fn a_replaced_port_returns_with_its_address_server_and_floating_ip() {
    let story = Story::begin(PINNED);
    let before = story.site.inventory();
    story.set_and_roll_back("mac=fa:16:3e:00:00:02;broken=true");
    assert_eq!(story.site.inventory(), before);
    assert_port_is_wired_up(&story);
}

#[test]
fn a_port_that_was_deleted_by_hand_can_be_replaced() {
    let story = Story::begin(PINNED);
    let (cloud, server, port) = (story.site.cloud(), story.id("vm"), story.id("nic"));
    cloud.delete("compute", &format!("/servers/{server}/os-interface/{port}"));
    cloud.delete("network", &format!("/ports/{port}"));
    story.set("mac=fa:16:3e:00:00:02").ok();
    assert_port_is_wired_up(&story);
}

#[test]
fn a_servers_own_port_gains_an_address_pair_in_place() {
    let story = Story::begin(
        "
parameters:
  nics: {type: json, default: [subnet: private-subnet]}
resources:
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: {get_param: nics}}
",
    );
    let before = story.site.inventory();
    let extras = json!({"allowed_address_pairs": [{"ip_address": "10.0.0.99"}]});
    let nics = json!([{"subnet": "private-subnet", "port_extra_properties": extras}]);
    story.set(&format!("nics={nics}")).ok();
    assert_eq!(story.port_of("vm")["allowed_address_pairs"][0]["ip_address"], "10.0.0.99");
    assert_eq!(story.site.inventory(), before);
}

#[test]
fn a_stated_address_passes_to_another_port_or_server_whichever_comes_first() {
    let port = ("OS::Neutron::Port", "network: private", "fixed_ips: [ip_address: 10.0.0.200]}");
    let server = (
        "OS::Nova::Server",
        "image: cirros, flavor: m1.tiny, networks: [{network: private",
        "fixed_ip: 10.0.0.200}]}",
    );
    for (kind, start, stated) in [port, server] {
        let open = stated.split_once("200").unwrap().1.trim_start_matches(']');
        let resource = |name: &str, after: &str, has_it: bool| {
            let end = if has_it { format!(", {stated}") } else { open.to_owned() };
            format!(
                "  {name}: {{type: {kind}, depends_on: [{after}], properties: {{{start}{end}}}\n"
            )
        };
        for (giver_after, taker_after) in [("", "giver"), ("taker", "")] {
            let both = |has_moved: bool| {
                let giver = resource("giver", giver_after, !has_moved);
                format!("resources:\n{giver}{}", resource("taker", taker_after, has_moved))
            };
            let story = Story::begin(&both(false));
            let giver = story.id("giver");
            story.edit(&both(true)).ok();
            let port = |name| if kind == port.0 { story.port(name) } else { story.port_of(name) };
            assert_eq!(port("taker")["fixed_ips"][0]["ip_address"], "10.0.0.200");
            assert_eq!(port("giver")["fixed_ips"].as_array().unwrap().len(), 1);
            assert_eq!(story.id("giver"), giver);
        }
    }
}

#[test]
fn a_server_lists_the_floating_ip_of_its_port_however_late_that_is_bound() {
    let story = Story::begin(
        "
resources:
  slow: {type: OS::Heat::TestResource, properties: {action_wait_secs: {create: 1}}}
  nic: {type: OS::Neutron::Port, properties: {network: private}}
  address:
    type: OS::Neutron::FloatingIP
    depends_on: slow
    properties: {floating_network: public, port_id: {get_resource: nic}}
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [port: {get_resource: nic}]}
outputs:
  second: {value: {get_attr: [vm, networks, private, 1]}}
",
    );
    assert_eq!(story.output("second"), story.floating_ip("address")["floating_ip_address"]);
}

#[test]
fn an_address_goes_back_after_its_holder_has_failed_to_let_go() {
    const PORT: &str = "
parameters: {ips: {type: json}}
resources:
  nic: {type: OS::Neutron::Port, properties: {network: private, fixed_ips: {get_param: ips}}}
";
    const SECTIONS: &str = "
parameters: {is_moved: {type: boolean, default: false}}
resources:
  home:
    type: OS::Neutron::Port
    properties:
      network: private
      fixed_ips: {if: [{get_param: is_moved}, [], [ip_address: 10.0.0.201]]}
  nest:
    type: port.yaml
    properties: {ips: {if: [{get_param: is_moved}, [ip_address: 10.0.0.201], []]}}
";
    // Either port may have its turn first.
    for _ in 0..3 {
        let story = Story::with_files(&[("port.yaml", PORT)]).create(SECTIONS, "");
        story.set("is_moved=true").ok();
        let refusal = Fault::new(Effect::Status { status: 403, retry_after: None });
        story.inject(refusal.method("PUT").path(format!("/ports/{}", story.id("nic"))).always());
        story.set("is_moved=false").fails("403");
        story.site.sim().clear_faults().unwrap();
        story.set("is_moved=false").ok();
        assert_eq!(story.port("home")["fixed_ips"][0]["ip_address"], "10.0.0.201");
    }
}

#[test]
fn a_port_does_not_take_back_a_floating_ip_that_has_just_left_it() {
    const SECTIONS: &str = "
resources:
  old: {type: OS::Neutron::Port, properties: {network: private, fixed_ips: [ip_address: 10.0.0.200]}}
  new: {type: OS::Neutron::Port, properties: {network: private, fixed_ips: [ip_address: 10.0.0.210]}}
  pause:
    type: OS::Heat::TestResource
    properties: {value: 10.0.0.200, action_wait_secs: {update: 0.5}}
  address:
    type: OS::Neutron::FloatingIP
    depends_on: pause
    properties: {floating_network: public, port_id: {get_resource: old}}
";
    let story = Story::begin(SECTIONS);
    // The port has listed its floating IPs by then.
    let delay = Fault::new(Effect::Delay { delay_ms: 2_000 });
    story.inject(delay.method("PUT").path(format!("/ports/{}", story.id("old"))));
    let moved = SECTIONS.replace(".200", ".202").replace("resource: old", "resource: new");
    story.edit(&moved).ok();
    assert_eq!(story.floating_ip("address")["port_id"], story.id("new"));
}
