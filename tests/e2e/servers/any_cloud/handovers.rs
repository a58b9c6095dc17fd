//! Ports, addresses and floating IPs that an update moves from one holder to another.

use serde_json::{Value, json};

use crate::harness::{Site, Stack};
use crate::servers::story::{failing, there_and_back, vm};
use crate::servers::{port_ids, ports, template};

const PORTS: &str = "a: {type: OS::Neutron::Port, properties: {network: private}}
b: {type: OS::Neutron::Port, properties: {network: private}}
";
const FLOATING: &str =
    "public: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}\n";

fn on_port(server: &str, port: &str) -> String {
    vm(server, &format!("networks: [port: {{get_resource: {port}}}]"))
}

fn at_address(server: &str, address: &str) -> String {
    vm(server, &format!("networks: [{{network: private, fixed_ip: {address}}}]"))
}

/// The first address of each of a server's ports.
fn addresses(site: &Site, stack: &Stack, server: &str) -> Vec<Value> {
    let ports = ports(site, &stack.physical_id(server));
    ports.iter().map(|port| port["fixed_ips"][0]["ip_address"].clone()).collect()
}

fn floating(site: &Site, stack: &Stack) -> Value {
    let path = format!("/floatingips/{}", stack.physical_id("public"));
    site.cloud().get("network", &path)["floatingip"].take()
}

#[test]
fn a_renamed_server_gets_the_port_and_its_floating_ip() {
    let entry = "networks: [{port: {get_resource: a}, floating_ip: {get_resource: public}}]";
    let version = |name| vm(name, entry) + PORTS + FLOATING;
    there_and_back(&version("old"), &version("new"), |site, stack| {
        assert_eq!(port_ids(site, &stack.physical_id("new")), [stack.physical_id("a")]);
        assert_eq!(floating(site, stack)["port_id"], stack.physical_id("a"));
    });
}

#[test]
fn a_dropped_server_unbinds_its_floating_ip_from_a_port_that_stays() {
    let entry = "networks: [{port: {get_resource: a}, floating_ip: {get_resource: public}}]";
    let rest = PORTS.to_owned() + FLOATING;
    there_and_back(&(vm("web", entry) + &rest), &rest, |site, stack| {
        assert_eq!(floating(site, stack)["port_id"], json!(null));
    });
}

#[test]
fn a_renamed_server_gets_the_fixed_address_and_its_floating_ip() {
    let entry = "networks: [{subnet: private-subnet, fixed_ip: 10.0.0.231, \
                 floating_ip: {get_resource: public}}]";
    let version = |name| vm(name, entry) + FLOATING;
    there_and_back(&version("old"), &version("new"), |site, stack| {
        assert_eq!(addresses(site, stack, "new"), ["10.0.0.231"]);
        assert_eq!(floating(site, stack)["port_id"], port_ids(site, &stack.physical_id("new"))[0]);
    });
}

#[test]
fn a_renamed_instance_gets_the_port() {
    let properties = "ImageId: cirros, InstanceType: m1.tiny, NetworkInterfaces: [get_resource: a]";
    let version = |name| {
        format!("{name}: {{type: AWS::EC2::Instance, properties: {{{properties}}}}}\n{PORTS}")
    };
    there_and_back(&version("old"), &version("new"), |site, stack| {
        assert_eq!(port_ids(site, &stack.physical_id("new")), [stack.physical_id("a")]);
    });
}

#[test]
fn two_servers_swap_their_ports() {
    let version = |first, second| on_port("one", first) + &on_port("two", second) + PORTS;
    there_and_back(&version("a", "b"), &version("b", "a"), |site, stack| {
        assert_eq!(port_ids(site, &stack.physical_id("one")), [stack.physical_id("b")]);
        assert_eq!(port_ids(site, &stack.physical_id("two")), [stack.physical_id("a")]);
    });
}

#[test]
fn two_servers_swap_their_fixed_addresses() {
    let site = Site::any_cloud();
    let stack = site.stack("swapped");
    let version = |first, second| at_address("one", first) + &at_address("two", second);
    let state = || ["one", "two"].map(|it| (stack.physical_id(it), addresses(&site, &stack, it)));
    stack.create(&template(&version("10.0.0.231", "10.0.0.232"))).ok();
    let [one, two] = state();

    let swapped = version("10.0.0.232", "10.0.0.231");
    stack.update_with(&failing(&swapped), "--enable-rollback").fails("smoke");
    assert_eq!(state(), [one.clone(), two.clone()]);
    stack.update(&template(&swapped)).ok();
    assert_eq!(state(), [(one.0, two.1), (two.0, one.1)]);
    stack.delete().ok();
}

#[test]
fn a_server_that_stops_stating_its_address_gives_it_to_one_that_starts_to() {
    let site = Site::any_cloud();
    let stack = site.stack("given-up");
    let moved = vm("one", "networks: [network: private]") + &at_address("two", "10.0.0.231");
    stack.create(&template(&at_address("one", "10.0.0.231"))).ok();
    stack.update_with(&failing(&moved), "--enable-rollback").fails("smoke");
    assert_eq!(addresses(&site, &stack, "one"), ["10.0.0.231"]);

    stack.update(&template(&moved)).ok();
    assert_eq!(addresses(&site, &stack, "two"), ["10.0.0.231"]);
    let [other] = &addresses(&site, &stack, "one")[..] else { panic!("not one port") };
    assert!(other.is_string() && other != "10.0.0.231", "{other}");
    stack.delete().ok();
}

#[test]
fn an_address_moves_from_a_servers_own_port_to_a_port_resource_and_back() {
    let site = Site::any_cloud();
    let stack = site.stack("unfolded");
    let inline = at_address("web", "10.0.0.231");
    let properties = "{network: private, fixed_ips: [ip_address: 10.0.0.231]}";
    let apart = on_port("web", "a")
        + &format!("a: {{type: OS::Neutron::Port, properties: {properties}}}\n");
    stack.create(&template(&inline)).ok();
    let id = stack.physical_id("web");
    for resources in [apart, inline] {
        drop(stack.update_with(&failing(&resources), "--enable-rollback").fails("smoke"));
        assert_eq!(addresses(&site, &stack, "web"), ["10.0.0.231"]);
        stack.update(&template(&resources)).ok();
        assert_eq!(addresses(&site, &stack, "web"), ["10.0.0.231"]);
    }
    assert_eq!(stack.physical_id("web"), id);
    stack.delete().ok();
}

#[test]
fn a_hardware_address_goes_to_a_renamed_server_and_comes_back_with_its_ip_address() {
    let site = Site::any_cloud();
    let stack = site.stack("licensed");
    let mac = "fa:16:3e:00:77:01";
    let entry = format!(
        "networks: [{{network: private, port_extra_properties: {{mac_address: '{mac}'}}}}]"
    );
    stack.create(&template(&vm("old", &entry))).ok();
    let made = (stack.physical_id("old"), addresses(&site, &stack, "old"));

    stack.update_with(&failing(&vm("new", &entry)), "--enable-rollback").fails("smoke");
    assert_eq!((stack.physical_id("old"), addresses(&site, &stack, "old")), made);
    stack.update(&template(&vm("new", &entry))).ok();
    assert_eq!(ports(&site, &stack.physical_id("new"))[0]["mac_address"], mac);
    stack.delete().ok();
}

/// A network with one subnet, and a server that has this entry.
fn lan(subnet: &str, entry: &str) -> String {
    let properties = format!("{{network: {{get_resource: lan}}, {subnet}}}");
    format!(
        "lan: {{type: OS::Neutron::Net}}\nrange: {{type: OS::Neutron::Subnet, properties: {properties}}}\n"
    ) + &vm("web", &format!("networks: [{entry}]"))
}

#[test]
fn a_servers_own_port_follows_its_network_to_a_new_subnet() {
    let version = |cidr| lan(&format!("cidr: {cidr}"), "network: {get_resource: lan}");
    there_and_back(&version("10.71.0.0/24"), &version("10.72.0.0/24"), |site, stack| {
        let [address] = &addresses(site, stack, "web")[..] else { panic!("not one port") };
        assert!(address.as_str().unwrap().starts_with("10.72."), "{address}");
    });
}

#[test]
fn a_server_that_is_rolled_back_to_its_subnet_has_its_address_again() {
    let site = Site::any_cloud();
    let stack = site.stack("renumbered");
    let version = |cidr| lan(&format!("cidr: {cidr}"), "subnet: {get_resource: range}");
    stack.create(&template(&version("10.71.0.0/24"))).ok();
    let made = (stack.physical_id("web"), addresses(&site, &stack, "web"));
    stack.update_with(&failing(&version("10.72.0.0/24")), "--enable-rollback").fails("smoke");
    assert_eq!((stack.physical_id("web"), addresses(&site, &stack, "web")), made);
    stack.delete().ok();
}

#[test]
fn a_server_keeps_its_address_when_its_subnet_is_made_anew() {
    let site = Site::any_cloud();
    let stack = site.stack("remade");
    let resources = template(&lan("cidr: 10.71.0.0/24", "network: {get_resource: lan}"));
    stack.create(&resources).ok();
    let (subnet, made) = (stack.physical_id("range"), addresses(&site, &stack, "web"));
    stack.run("resource mark-unhealthy", "range").ok();
    stack.update(&resources).ok();
    assert_ne!(stack.physical_id("range"), subnet);
    assert_eq!(addresses(&site, &stack, "web"), made);
    stack.delete().ok();
}

#[test]
fn an_elastic_ip_follows_its_instance_to_a_new_port() {
    let site = Site::any_cloud();
    let stack = site.stack("elastic");
    let version = |interfaces: &str| {
        let properties = format!("{{ImageId: cirros, InstanceType: m1.tiny, {interfaces}}}");
        let address =
            "public: {type: AWS::EC2::EIP, properties: {InstanceId: {get_resource: web}}}";
        template(&format!(
            "web: {{type: AWS::EC2::Instance, properties: {properties}}}\n{PORTS}{address}"
        ))
    };
    stack.create(&version("SubnetId: private-subnet")).ok();
    stack.update(&version("NetworkInterfaces: [get_resource: a]")).ok();
    assert_eq!(floating(&site, &stack)["port_id"], stack.physical_id("a"));
    stack.delete().ok();
}
