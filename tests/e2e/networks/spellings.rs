//! Edits that say the same in other words.

use super::story::ROUTED;
use super::{live, template};
use crate::harness::{Site, Stack};

const BY_NAME: &str = "
    router: [Router, {name: edge, external_gateway_info: {network: public}}]
    group: [SecurityGroup, {rules: [{remote_mode: remote_group_id, remote_group_id: default}]}]
    rule: [SecurityGroupRule, {security_group: default, remote_group: default}]
    nic: [Port, {network: private, fixed_ips: [subnet: private-subnet], security_groups: [default]}]
    address: [FloatingIP, {floating_network: public, floating_subnet: public-subnet, port_id: @nic}]
    other: [Router, {}]
    exit: [RouterGateway, {router_id: @other, network: public}]
";

#[track_caller]
fn assert_writes_nothing(site: &Site, stack: &Stack, resources: &str) {
    site.sim().clear_requests();
    stack.update(&template(resources)).ok();
    let writes: Vec<_> = site.sim().requests().into_iter().filter(|it| it.is_write()).collect();
    assert!(writes.is_empty(), "{writes:?}");
}

#[test]
fn names_become_ids_and_names_again_with_no_write() {
    let site = Site::new();
    let stack = site.stack("names");
    stack.create(&template(BY_NAME)).ok();
    let mut by_id = BY_NAME.to_owned();
    for (collection, name) in [
        ("subnets", "private-subnet"),
        ("subnets", "public-subnet"),
        ("networks", "private"),
        ("networks", "public"),
        ("security-groups", "default"),
    ] {
        let found = site.cloud().get("network", &format!("/{collection}?name={name}"));
        by_id = by_id.replace(name, found[collection.replace('-', "_")][0]["id"].as_str().unwrap());
    }
    assert_writes_nothing(&site, &stack, &by_id);
    assert_writes_nothing(&site, &stack, BY_NAME);
}

#[test]
fn stating_what_an_object_has_anyway_writes_nothing() {
    let site = Site::new();
    let stack = site.stack("stated");
    let unstated = format!(
        "{ROUTED}
        nic: [Port, {{network: @net}}]
        address: [FloatingIP, {{floating_network: public}}]"
    );
    stack.create(&template(&unstated)).ok();
    let (port, address) =
        (live(&site, &stack, "ports", "nic"), live(&site, &stack, "floatingips", "address"));
    let of_port = format!("mac_address: {}, fixed_ips: {}", port["mac_address"], port["fixed_ips"]);
    let of_address = format!(
        "floating_ip_address: {}, floating_subnet: public-subnet",
        address["floating_ip_address"]
    );
    let stated = unstated
        .replace("[Net, {}]", &format!("[Net, {{tenant_id: '{}'}}]", site.cloud().project_id))
        .replace("cidr: 10.73.0.0/24", "cidr: 10.73.0.7/24, gateway_ip: 10.73.0.1")
        .replace("[Router, {", "[Router, {ha: false, ")
        .replace("[Port, {", &format!("[Port, {{{of_port}, "))
        .replace("[FloatingIP, {", &format!("[FloatingIP, {{{of_address}, "));
    assert_writes_nothing(&site, &stack, &stated);
    assert_writes_nothing(&site, &stack, &unstated);
}
