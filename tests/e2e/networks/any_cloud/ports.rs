//! Edits of ports that floating IPs lead to.

use reqwest::Method;
use serde_json::json;

use crate::harness::Site;
use crate::networks::story::{ROUTED, both_ways, failing, keeping};
use crate::networks::{live, template};

const KEPT: &[(&str, &str)] = &[("nic", "nic"), ("address", "address")];

/// A routed network with a second subnet for IPv6, and a port with a floating IP.
fn with(port: &str) -> String {
    format!(
        "{ROUTED}
        six: [Subnet, {{network: @net, cidr: 'fd00:73::/64', ip_version: 6}}]
        nic: [Port, {{network: @net, {port}}}]
        address: [FloatingIP, {{floating_network: public, port_id: @nic}}]"
    )
}

#[test]
fn a_port_gains_a_subnet() {
    let (a, b) = ("fixed_ips: [subnet: @subnet]", "fixed_ips: [subnet: @subnet, subnet: @six]");
    keeping("dual", &with(a), &with(b), KEPT);
}

#[test]
fn a_port_changes_its_address() {
    let at = |address| with(&format!("fixed_ips: [ip_address: {address}]"));
    keeping("readdressed", &at("10.73.0.50"), &at("10.73.0.51"), KEPT);
}

#[test]
fn a_port_that_stops_choosing_gets_what_a_new_one_would() {
    let chosen = "fixed_ips: [subnet: @subnet], port_security_enabled: false";
    keeping("unchosen", &with(chosen), &with("name: free"), KEPT);
}

#[test]
fn a_port_is_replaced_at_the_same_address() {
    let mac = |last| {
        with(&format!("fixed_ips: [ip_address: 10.73.0.50], mac_address: 'fa:16:3e:00:73:{last}'"))
    };
    keeping("replaced-port", &mac("01"), &mac("02"), &[("address", "address")]);
}

#[test]
fn a_renamed_port_with_a_mac_address_of_its_own_is_the_same_port() {
    let a = with("mac_address: 'fa:16:3e:00:73:01'");
    keeping("renamed-port", &a, &a.replace("nic", "front"), &[("nic", "front")]);
}

#[test]
fn two_ports_swap_their_addresses() {
    let at = |one, other| {
        with(&format!("fixed_ips: [ip_address: {one}]"))
            + &format!(
                "
                other: [Port, {{network: @net, fixed_ips: [ip_address: {other}]}}]
                second: [FloatingIP, {{floating_network: public, port_id: @other}}]"
            )
    };
    keeping(
        "swapped-ports",
        &at("10.73.0.50", "10.73.0.51"),
        &at("10.73.0.51", "10.73.0.50"),
        KEPT,
    );
}

#[test]
fn a_port_gives_up_an_address_that_it_stops_stating_and_another_states() {
    let both = |nic, other| with(nic) + &format!("\nother: [Port, {{network: @net, {other}}}]");
    let (stated, picked) = ("fixed_ips: [ip_address: 10.73.0.50]", "fixed_ips: []");
    keeping("passed-address", &both(stated, picked), &both(picked, stated), KEPT);
}

#[test]
fn a_port_moves_to_a_subnet_that_is_routed_in_the_same_update() {
    let more = "
        other: [Subnet, {network: @net, cidr: 10.74.0.0/24}]
        second: [RouterInterface, {router: @router, subnet: @other}]";
    let b = with("fixed_ips: [subnet: @other]") + more;
    keeping("moved-port", &with("fixed_ips: [subnet: @subnet]"), &b, KEPT);
}

#[test]
fn a_port_is_replaced_in_a_subnet_with_one_address() {
    let mac = |last| {
        format!(
            "net: [Net, {{}}]
            subnet: [Subnet, {{network: @net, cidr: 10.73.0.0/24, enable_dhcp: false, \
                allocation_pools: [{{start: 10.73.0.9, end: 10.73.0.9}}]}}]
            nic: [Port, {{network: @net, mac_address: 'fa:16:3e:00:73:{last}'}}]"
        )
    };
    both_ways("full-subnet", &mac("01"), &mac("02"));
}

#[test]
fn a_rollback_gives_a_port_the_address_that_neutron_had_picked() {
    let site = Site::any_cloud();
    let stack = site.stack("networks-picked");
    stack.create(&template(&with("fixed_ips: [subnet: @subnet]"))).ok();
    let picked = live(&site, &stack, "ports", "nic")["fixed_ips"].clone();
    let stated = failing(&with("fixed_ips: [ip_address: 10.73.0.9]"));
    stack.update_with(&stated, "--rollback").fails("last");
    assert_eq!(live(&site, &stack, "ports", "nic")["fixed_ips"], picked);
    let address = live(&site, &stack, "floatingips", "address");
    assert_eq!(address["fixed_ip_address"], picked[0]["ip_address"]);
    stack.delete().ok();
}

#[test]
fn neutron_refuses_addresses_that_do_not_name_the_one_with_a_floating_ip() {
    let site = Site::any_cloud();
    let stack = site.stack("networks-guard");
    stack.create(&template(&with("fixed_ips: [ip_address: 10.73.0.50]"))).ok();
    let path = format!("/ports/{}", stack.physical_id("nic"));
    for (addresses, status) in [
        (json!([]), 400),
        (json!([{"ip_address": "10.73.0.51"}]), 400),
        (json!([{"subnet_id": stack.physical_id("subnet")}]), 400),
        (json!([{"ip_address": "10.73.0.51"}, {"ip_address": "10.73.0.50"}]), 200),
    ] {
        let body = json!({"port": {"fixed_ips": addresses}});
        assert_eq!(
            site.cloud().send(Method::PUT, "network", &path, &body).status,
            status,
            "{body}"
        );
    }
    stack.delete().ok();
}
