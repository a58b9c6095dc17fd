//! Properties and updates that cannot work.

use super::template;
use crate::harness::Site;

#[test]
fn properties_that_exclude_or_need_each_other_are_refused_without_a_cloud() {
    let site = Site::without_credentials();
    let cases = [
        ("Subnet, {cidr: 10.0.0.0/24}", r#""network" must be given"#),
        ("Subnet, {network: a, network_id: a, cidr: 10.0.0.0/24}", "cannot be given together"),
        ("Subnet, {network: a}", r#""cidr" or "subnetpool" must be given"#),
        ("Subnet, {network: a, cidr: 10.0.0.0/24, ipv6_ra_mode: slaac}", "need ip_version 6"),
        ("Subnet, {network: a, cidr: 10.0.0.0/24, gateway_ip: first}", "expected an IP address"),
        ("Net, {value_specs: {shared: true}}", r#"give "shared" as a property"#),
        ("Port, {network: a, no_fixed_ips: true, fixed_ips: [subnet: s]}", r#"and "no_fixed_ips""#),
        ("Router, {l3_agent_ids: [a, b]}", r#"only an "ha" router"#),
        ("RouterInterface, {router: r, subnet_id: s, port: p}", r#""subnet" and "port""#),
        ("SecurityGroup, {name: default}", "the project's own group"),
        ("SecurityGroup, {rules: [protocol: 256]}", "rules.0.protocol: unknown protocol"),
        (
            "SecurityGroupRule, {security_group: g, port_range_min: 9, port_range_max: 1}",
            "is above",
        ),
        ("FloatingIP, {floating_network: a, fixed_ip_address: 10.0.0.1}", r#"without "port_id""#),
        ("AWS::EC2::EIPAssociation, {EIP: 10.0.0.1, NetworkInterfaceId: p}", r#"with "EIP""#),
        (
            "AWS::EC2::SecurityGroup, {GroupDescription: d, SecurityGroupIngress: [ToPort: ssh]}",
            "SecurityGroupIngress.0.ToPort: expected",
        ),
    ];
    for (resource, message) in cases {
        site.write("bad.yaml", template(&format!("it: [{resource}]")));
        site.run("validate -t bad.yaml").fails(message);
    }
}

#[test]
fn a_property_whose_extension_is_missing_names_it() {
    let site = Site::new();
    let port = template("port: [Port, {network: private, dns_name: web}]");
    site.stack("dns").create(&port).fails(r#""dns_name" needs Neutron's "dns-integration""#);
}

#[test]
fn a_change_that_neutron_cannot_make_is_refused_and_replaces_nothing() {
    let site = Site::new();
    let stack = site.stack("router");
    stack.create(&template("router: [Router, {}]")).ok();
    let made = site.inventory();
    let hinted = template("router: [Router, {availability_zone_hints: [nova]}]");
    stack.update(&hinted).fails("cannot change a router's availability zone hints");
    stack.update(&template("router: [Router, {name: edge}]")).ok();
    assert_eq!(site.inventory(), made);
}

#[test]
fn a_rule_that_exists_already_is_not_taken_over() {
    let site = Site::new();
    let rule = template("rule: [SecurityGroupRule, {security_group: default}]");
    let (first, second) = (site.stack("first"), site.stack("second"));
    first.create(&rule).ok();
    second.create(&rule).fails("has this rule already");
    second.delete().ok();
    let path = format!("/security-group-rules/{}", first.physical_id("rule"));
    assert!(site.cloud().exists("network", &path));
}
