//! What is built from a server's attributes follows them, and is otherwise left alone.

use serde_json::json;

use crate::harness::Site;
use crate::servers::story::{failing, vm};
use crate::servers::{server, template, web};

#[test]
fn the_addresses_follow_a_named_port_and_come_back_in_a_rollback() {
    let site = Site::any_cloud();
    let stack = site.stack("followed");
    let version = |address: &str| {
        let port = format!("{{network: private, fixed_ips: [ip_address: {address}]}}");
        let told = json!({
            "first": {"get_attr": ["db", "first_address"]},
            "listed": {"get_attr": ["db", "networks", "private", 0]},
            "described": {"get_attr": ["db", "addresses", "private", 0, "addr"]},
        });
        format!("port: {{type: OS::Neutron::Port, properties: {port}}}\n")
            + &vm("db", "networks: [port: {get_resource: port}]")
            + &web(json!({"metadata": told}))
    };
    let is_told = |it: &str| {
        let expected = json!({"first": it, "listed": it, "described": it});
        assert_eq!(server(&site, &stack)["metadata"], expected);
    };
    stack.create(&template(&version("10.0.0.231"))).ok();
    stack.update_with(&failing(&version("10.0.0.232")), "--enable-rollback").fails("smoke");
    is_told("10.0.0.231");
    stack.update(&template(&version("10.0.0.232"))).ok();
    is_told("10.0.0.232");
    stack.delete().ok();
}

#[test]
fn a_server_built_from_anothers_address_outlasts_changes_that_keep_the_address() {
    let site = Site::any_cloud();
    let stack = site.stack("calm");
    let version = |db: &str| {
        let port = "{get_attr: [db, addresses, private, 0, port]}";
        let public = format!("{{floating_network: public, port_id: {port}}}");
        let user_data = json!({"get_attr": ["db", "addresses", "private", 0, "addr"]});
        let web = web(json!({"user_data": user_data}));
        let public = format!("public: {{type: OS::Neutron::FloatingIP, properties: {public}}}\n");
        template(&(vm("db", db) + &web + &public))
    };
    stack.create(&version("networks: [network: private]")).ok();
    let made = site.inventory();
    let edited = version("name: db, metadata: {a: b}, networks: [subnet: private-subnet]");
    let plan = stack.update_with(&edited, "--dry-run").ok().stdout;
    assert!(!plan.contains("web (") && !plan.contains("public ("), "{plan}");
    stack.update(&edited).ok();
    assert_eq!(site.inventory(), made);
    stack.delete().ok();
}

#[test]
fn a_name_that_a_failed_update_gave_is_taken_back() {
    let site = Site::any_cloud();
    let stack = site.stack("named");
    stack.create(&template(&web(json!({})))).ok();
    let generated = server(&site, &stack)["name"].take();
    stack.update_with(&failing(&web(json!({"name": "web"}))), "--enable-rollback").fails("smoke");
    assert_eq!(server(&site, &stack)["name"], generated);
    stack.delete().ok();
}
