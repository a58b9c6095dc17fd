//! Edits that move floating IPs.

use crate::networks::story::{both_ways, keeping};

const PORTS: &str = "
    one: [Port, {network: private}]
    two: [Port, {network: private}]
";

fn direct(name: &str, port: &str) -> String {
    format!("{name}: [FloatingIP, {{floating_network: public, port_id: @{port}}}]\n")
}

fn associated(name: &str, link: &str, port: &str) -> String {
    format!(
        "{name}: [FloatingIP, {{floating_network: public}}]
        {link}: [FloatingIPAssociation, {{floatingip_id: @{name}, port_id: @{port}}}]\n"
    )
}

#[test]
fn a_renamed_association_leaves_the_address_bound() {
    let with = |link| PORTS.to_owned() + &associated("address", link, "one");
    keeping("renamed-link", &with("link"), &with("public_link"), &[("address", "address")]);
}

#[test]
fn a_renamed_floating_ip_takes_over_the_port() {
    let with = |name| PORTS.to_owned() + &direct(name, "one");
    both_ways("renamed-address", &with("address"), &with("front"));
}

#[test]
fn two_floating_ips_swap_their_ports() {
    let with = |a, b| [PORTS, &direct("blue", a), &direct("green", b)].concat();
    keeping("swap", &with("one", "two"), &with("two", "one"), &[("blue", "blue")]);
}

#[test]
fn two_associations_swap_their_ports() {
    let with = |a, b| [PORTS, &associated("blue", "x", a), &associated("green", "y", b)].concat();
    both_ways("swap-links", &with("one", "two"), &with("two", "one"));
}

#[test]
fn two_associations_swap_their_addresses() {
    let with = |x, y| [PORTS, &associated(x, "x", "one"), &associated(y, "y", "two")].concat();
    both_ways("swap-addresses", &with("blue", "green"), &with("green", "blue"));
}

#[test]
fn a_binding_moves_between_the_floating_ip_and_an_association() {
    for port in ["one", "two"] {
        let a = PORTS.to_owned() + &direct("address", "one");
        let b = PORTS.to_owned() + &associated("address", "link", port);
        keeping("inline-binding", &a, &b, &[("address", "address")]);
    }
}

const INSTANCES: &str = "
    blue: [OS::Nova::Server, {image: cirros, flavor: m1.tiny, networks: [port: @one]}]
    green: [OS::Nova::Server, {image: cirros, flavor: m1.tiny, networks: [port: @two]}]
";

#[test]
fn elastic_ips_swap_their_instances_as_one_moves_into_an_association() {
    let a = "
        first: [AWS::EC2::EIP, {InstanceId: @blue}]
        second: [AWS::EC2::EIP, {InstanceId: @green}]
    ";
    let b = "
        first: [AWS::EC2::EIP, {InstanceId: @green}]
        second: [AWS::EC2::EIP, {}]
        link: [AWS::EC2::EIPAssociation, {EIP: @second, InstanceId: @blue}]
    ";
    both_ways("elastic", &[PORTS, INSTANCES, a].concat(), &[PORTS, INSTANCES, b].concat());
}

#[test]
fn an_elastic_ip_follows_its_instance_to_another_port() {
    let with = |port: &str| {
        format!(
            "{port}: [Port, {{network: private}}]
            vm: [OS::Nova::Server, {{image: cirros, flavor: m1.tiny, networks: [port: @{port}]}}]
            address: [AWS::EC2::EIP, {{InstanceId: @vm}}]"
        )
    };
    keeping("elastic-port", &with("one"), &with("two"), &[("address", "address")]);
}
