//! Edits of networks, subnets and routers under the ports and floating IPs that need them.

use crate::harness::Site;
use crate::networks::story::{ROUTED, both_ways, keeping};
use crate::networks::{live, template};

const KEPT: &[(&str, &str)] = &[("named", "named"), ("plain", "plain"), ("address", "address")];

/// A routed network with a port that names its subnet, one that does not, and a floating IP for each.
fn site() -> String {
    ROUTED.to_owned()
        + "
        named: [Port, {network: @net, fixed_ips: [subnet: @subnet]}]
        plain: [Port, {network: @net}]
        address: [FloatingIP, {floating_network: public, port_id: @named}]
        spare: [FloatingIP, {floating_network: public}]
        link: [FloatingIPAssociation, {floatingip_id: @spare, port_id: @plain}]
    "
}

/// The site with one resource under another name.
fn renamed(old: &str, new: &str) -> String {
    site()
        .replace(&format!(" {old}: ["), &format!(" {new}: ["))
        .replace(&format!("@{old}"), &format!("@{new}"))
}

#[test]
fn a_subnet_is_renumbered() {
    keeping("renumbered", &site(), &site().replace("10.73.0.0/24", "10.74.0.0/24"), KEPT);
}

#[test]
fn a_subnet_is_renumbered_to_a_range_that_overlaps() {
    let with = |cidr| site().replace("10.73.0.0/24", cidr);
    keeping("overlapping", &with("10.73.0.0/24"), &with("10.73.0.128/25"), KEPT);
}

#[test]
fn a_port_that_comes_with_a_renumbering_lands_in_the_new_subnet() {
    let b = site().replace("10.73.0.0/24", "10.74.0.0/24") + "late: [Port, {network: @net}]";
    keeping("late-port", &site(), &b, KEPT);
}

#[test]
fn a_renamed_subnet_is_the_same_subnet() {
    let kept = [("subnet", "range"), ("uplink", "uplink"), ("named", "named")];
    keeping("renamed-subnet", &site(), &renamed("subnet", "range"), &kept);
}

#[test]
fn a_renamed_interface_is_the_same_interface() {
    keeping("renamed-uplink", &site(), &renamed("uplink", "leg"), &[("uplink", "leg")]);
}

#[test]
fn a_renamed_router_takes_over_the_interface_and_its_floating_ips() {
    keeping("renamed-router", &site(), &renamed("router", "edge"), KEPT);
}

#[test]
fn a_renamed_network_gets_the_same_range_on_the_same_router() {
    keeping("renamed-net", &site(), &renamed("net", "lan"), &[("address", "address")]);
}

#[test]
fn a_gateway_moves_between_the_router_and_a_resource() {
    let b = site().replace("{external_gateway_info: {network: public}}", "{}")
        + "exit: [RouterGateway, {router_id: @router, network: public}]";
    keeping("inline-gateway", &site(), &b, KEPT);
}

#[test]
fn a_renamed_gateway_stays() {
    let with = |name| {
        site().replace("{external_gateway_info: {network: public}}", "{}")
            + &format!("{name}: [RouterGateway, {{router_id: @router, network: public}}]")
    };
    keeping("renamed-gateway", &with("exit"), &with("way_out"), KEPT);
}

#[test]
fn a_router_loses_its_gateway_with_its_floating_ips() {
    let b = ROUTED.replace("{external_gateway_info: {network: public}}", "{}");
    both_ways("no-gateway", &site(), &b);
}

#[test]
fn a_subnets_gateway_address_changes_under_its_router() {
    let b = site().replace("10.73.0.0/24", "10.73.0.0/24, gateway_ip: 10.73.0.254");
    keeping("gateway-address", &site(), &b, KEPT);
}

#[test]
fn a_subnet_that_stops_choosing_gets_what_a_new_one_would() {
    let with = |more| {
        format!("net: [Net, {{}}]\nsubnet: [Subnet, {{network: @net, cidr: 10.73.0.0/24{more}}}]")
    };
    let chosen =
        ", gateway_ip: 10.73.0.9, allocation_pools: [{start: 10.73.0.20, end: 10.73.0.30}]";
    keeping("unchosen-subnet", &with(chosen), &with(""), &[("subnet", "subnet")]);
}

#[test]
fn an_extra_field_that_an_update_added_goes_back_to_its_default() {
    let site = Site::any_cloud();
    let stack = site.stack("networks-mtu");
    let mtu = || live(&site, &stack, "networks", "net")["mtu"].clone();
    stack.create(&template("net: [Net, {}]")).ok();
    let default = mtu();
    stack.update(&template("net: [Net, {value_specs: {mtu: 1300}}]")).ok();
    assert_eq!(mtu(), 1300);
    stack.update(&template("net: [Net, {}]")).ok();
    assert_eq!(mtu(), default);
    stack.delete().ok();
}
