//! Each type from its create to its delete.

use serde_json::json;

use crate::harness::Site;
use crate::networks::{SECOND, SITE, assert_second, live, rules, site_objects, template};

const SUBNET: &str = "
    net: [Net, {}]
    subnet: [Subnet, {network: {get_resource: net}, cidr: 10.71.0.0/24}]
";
const ROUTER_AND_PORT: &str = "
    router: [Router, {name: networks-edge, external_gateway_info: {network: public}}]
    port: [Port, {network: {get_resource: net}}]
";

/// A subnet with a port, a router that is not joined to it, and these resources.
fn routed(more: &str) -> String {
    template(&[SUBNET, ROUTER_AND_PORT, more].concat())
}

#[test]
fn every_type_is_made_updated_in_place_and_deleted() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("networks-life"));
    stack.create(SITE).ok();
    let made = site.inventory();
    assert_eq!(made.added_since(&before), site_objects());
    assert_eq!((stack.output("mtu"), stack.output("cidr")), (json!(1400), json!("10.70.0.0/24")));
    let shown = stack.output("shown");
    assert!(shown[2]["id"].is_string() && !shown.to_string().contains("cresset-"), "{shown}");

    stack.update_with(SITE, SECOND).ok();
    assert_second(&site, &stack);
    assert_eq!(stack.output("moved_to"), stack.physical_id("spare"));
    assert_eq!(site.inventory(), made);

    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_floating_ip_waits_for_the_router_interface_though_its_port_names_no_subnet() {
    let site = Site::any_cloud();
    let late = "
  delay: {type: OS::Heat::TestResource, depends_on: port, properties: {action_wait_secs: {create: 1}}}
  interface:
    type: OS::Neutron::RouterInterface
    depends_on: delay
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: port}}
";
    let stack = site.stack("networks-order");
    stack.create(&(routed("") + late)).ok();
    assert_eq!(
        live(&site, &stack, "floatingips", "address")["router_id"],
        stack.physical_id("router")
    );
    stack.delete().ok();
}

#[test]
fn an_association_takes_an_allocation_and_a_port_by_reference() {
    let site = Site::any_cloud();
    let stack = site.stack("networks-association");
    let resources = "
        port: [Port, {network: private}]
        eip: [AWS::EC2::EIP, {}]
    ";
    let binding = "binding: [AWS::EC2::EIPAssociation, \
        {AllocationId: {get_attr: [eip, AllocationId]}, NetworkInterfaceId: {get_resource: port}}]";
    stack.create(&template(&format!("{resources}{binding}"))).ok();
    assert_eq!(live(&site, &stack, "floatingips", "eip")["port_id"], stack.physical_id("port"));
    stack.update(&template(resources)).ok();
    assert!(live(&site, &stack, "floatingips", "eip")["port_id"].is_null());
    stack.delete().ok();
}

#[test]
fn an_interface_moves_to_another_router_and_survives_its_routers_renaming() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("networks-interface"));
    let with = |router: &str| {
        let interface = format!("{{router: {router}, subnet: {{get_resource: subnet}}}}");
        routed(&format!("other: [Router, {{}}]\ninterface: [RouterInterface, {interface}]"))
    };
    stack.create(&with("{get_resource: other}")).ok();
    stack.update(&with("networks-edge")).ok();
    let router = stack.physical_id("router");
    assert!(stack.physical_id("interface").starts_with(&router));

    let renamed = json!({"router": {"name": "networks-renamed"}});
    site.cloud().put("network", &format!("/routers/{router}"), &renamed);
    stack.update(&routed("")).ok();
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_converging_update_repairs_drift_and_spares_a_rule_that_is_its_own_resource() {
    let site = Site::any_cloud();
    let (cloud, stack) = (site.cloud(), site.stack("networks-drift"));
    stack.create_with(SITE, SECOND).ok();
    let path = |collection: &str, name| format!("/{collection}/{}", stack.physical_id(name));
    cloud.put("network", &path("networks", "net"), &json!({"network": {"mtu": 1280}}));
    cloud.put("network", &path("subnets", "subnet"), &json!({"subnet": {"dns_nameservers": []}}));
    cloud.put("network", &path("ports", "front"), &json!({"port": {"security_groups": []}}));
    for address in ["address", "moving", "elastic"] {
        cloud.put(
            "network",
            &path("floatingips", address),
            &json!({"floatingip": {"port_id": null}}),
        );
    }
    for group in ["group", "firewall"] {
        let rule = json!({"security_group_id": stack.physical_id(group), "direction": "ingress"});
        cloud.post("network", "/security-group-rules", &json!({"security_group_rule": rule}));
        assert!(rules(&site, &stack, group).contains(&"ingress null null".to_owned()));
    }

    stack.update_with(SITE, format!("{SECOND} --converge").as_str()).ok();
    assert_second(&site, &stack);
    stack.delete().ok();
}

#[test]
fn a_rollback_gives_a_port_its_address_back() {
    let site = Site::any_cloud();
    let stack = site.stack("networks-rollback");
    let with = |more: &str| {
        let port =
            format!("{{network: {{get_resource: net}}, fixed_ips: [ip_address: 10.71.0.9]{more}}}");
        template(&format!("{SUBNET}vip: [Port, {port}]"))
    };
    stack.create(&with("")).ok();
    let made = site.inventory();
    let failing =
        "  later: {type: OS::Heat::TestResource, depends_on: vip, properties: {fail: true}}";
    let replaced = with(", mac_address: 'fa:16:3e:00:71:09'") + failing;
    stack.update_with(&replaced, "--rollback").exits(1);
    assert_eq!(stack.status(), "ROLLBACK_COMPLETE");
    assert_eq!(site.inventory(), made);
    assert_eq!(live(&site, &stack, "ports", "vip")["fixed_ips"][0]["ip_address"], "10.71.0.9");
    stack.delete().ok();
}

#[test]
fn an_external_network_is_read_and_never_deleted() {
    let site = Site::any_cloud();
    let private =
        site.cloud().get("network", "/networks?name=private")["networks"][0]["id"].clone();
    let external = format!("  net: {{type: OS::Neutron::Net, external_id: {private}}}\n");
    let outputs = "outputs: {name: {value: {get_attr: [net, show, name]}}}";
    let (before, stack) = (site.inventory(), site.stack("networks-external"));
    stack
        .create(&(template("port: [Port, {network: {get_resource: net}}]") + &external + outputs))
        .ok();
    assert_eq!(stack.output("name"), "private");
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn an_abandoned_stack_is_adopted_updated_and_deleted() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("networks-adopted"));
    stack.create(SITE).ok();
    let made = site.inventory();
    site.write("export.json", stack.run("abandon", "--yes").json().to_string());
    stack.run("adopt", "--adopt-file export.json").ok();
    stack.update_with(SITE, SECOND).ok();
    assert_second(&site, &stack);
    assert_eq!(site.inventory(), made);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}
