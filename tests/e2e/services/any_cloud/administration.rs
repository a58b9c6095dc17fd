//! What an administrator's stack must not destroy, or leave behind.

use cresset_sim::ADMIN;
use serde_json::{Value, json};

use crate::harness::{Cloud, Outcome, Site};
use crate::services::template;

const AS_ADMIN: [(&str, &str); 2] = [("OS_USERNAME", "admin"), ("OS_PROJECT_NAME", "admin")];

fn run(site: &Site, command: &str) -> Outcome {
    site.run_with(&AS_ADMIN, command)
}

fn cloud(site: &Site) -> Cloud {
    let mut variables = site.credentials(&ADMIN);
    variables.retain(|(name, _)| AS_ADMIN.iter().all(|(own, _)| own != name));
    variables.extend(AS_ADMIN.map(|(name, value)| (name.to_owned(), value.to_owned())));
    Cloud::sign_in(&variables)
}

fn apply(site: &Site, verb: &str, stack: &str, resources: &Value) -> Outcome {
    site.write("admin.yaml", template(resources));
    run(site, &format!("stack {verb} {stack} -t admin.yaml"))
}

fn attributes(site: &Site, stack: &str, resource: &str) -> Value {
    run(site, &format!("stack resource show {stack} {resource} -f json")).json()["attributes"]
        .take()
}

#[test]
fn a_domain_outlives_its_stack_while_it_holds_anothers_project() {
    let site = Site::any_cloud();
    let domain = json!({"type": "OS::Keystone::Domain", "properties": {"name": "customers"}});
    apply(&site, "create", "outer", &json!({"domain": domain})).ok();
    let project = json!({"name": "shop", "domain": "customers"});
    let project = json!({"project": {"type": "OS::Keystone::Project", "properties": project}});
    apply(&site, "create", "inner", &project).ok();

    run(&site, "stack delete outer --yes").fails(r#"still has the project "shop""#);
    run(&site, "stack check inner").ok();
    run(&site, "stack delete inner outer --yes").ok();
    apply(&site, "create", "inner", &project).fails("customers");
}

#[test]
fn a_port_follows_its_address_to_another_node() {
    let site = Site::any_cloud();
    let on = |node: &str| json!({"port": {"type": "OS::Ironic::Port", "properties": {"node": node, "address": "52:54:00:00:01:19"}}});
    apply(&site, "create", "metal", &on("node-1")).ok();
    let first = attributes(&site, "metal", "port");
    apply(&site, "update", "metal", &on("node-2")).ok();
    let second = attributes(&site, "metal", "port");
    assert_eq!(first["address"], second["address"]);
    assert_ne!(first["node_uuid"], second["node_uuid"]);
    run(&site, "stack delete metal --yes").ok();
}

fn id(site: &Site, stack: &str, resource: &str) -> Value {
    let shown = run(site, &format!("stack resource show {stack} {resource} -f json"));
    shown.json()["physical_resource_id"].take()
}

#[test]
fn names_can_be_swapped_and_passed_on_and_each_object_stays_with_its_resource() {
    let site = Site::any_cloud();
    let fails = json!({"type": "OS::Heat::TestResource", "depends_on": ["a", "b"], "properties": {"fail": true}});
    let keystones =
        ["Project", "User", "Group", "Role", "Domain"].map(|it| format!("Keystone::{it}"));
    for kind in
        keystones.iter().map(String::as_str).chain(["Cinder::VolumeType", "Nova::HostAggregate"])
    {
        let named = |names: &[(&str, &str)]| {
            let one = |name| json!({"type": format!("OS::{kind}"), "properties": {"name": name}});
            Value::from_iter(names.iter().map(|(resource, name)| (*resource, one(name))))
        };
        let ids = || ["a", "b"].map(|resource| id(&site, "names", resource));
        apply(&site, "create", "names", &named(&[("a", "north"), ("b", "south")])).ok();
        let before = ids();
        let mut swapped = named(&[("a", "south"), ("b", "north")]);
        let passed_on = named(&[("a", "retired"), ("b", "north"), ("new", "south")]);
        apply(&site, "update", "names", &swapped).ok();
        let plan = apply(&site, "update", "names --dry-run", &passed_on).ok().stdout;
        assert!(!plan.contains("takes over"), "{plan}");

        swapped = named(&[("a", "north"), ("b", "south")]);
        swapped["fails"] = fails.clone();
        apply(&site, "update", "names --enable-rollback", &swapped).fails("ROLLBACK_COMPLETE");
        run(&site, "stack check names").ok();
        apply(&site, "update", "names", &passed_on).ok();
        run(&site, "stack check names").ok();
        assert_eq!(ids(), before, "{kind}");
        run(&site, "stack delete names --yes").ok();
    }
}

#[test]
fn a_role_that_two_resources_give_goes_with_the_last_of_them() {
    let site = Site::any_cloud();
    let roles = json!([{"role": "reader", "project": "demo"}]);
    let with = |own: bool, assigned: bool| {
        let user = json!({"name": "twice", "roles": own.then_some(&roles)});
        let mut resources = json!({"user": {"type": "OS::Keystone::User", "properties": user}});
        if assigned {
            let given = json!({"user": {"get_resource": "user"}, "roles": roles});
            resources["given"] =
                json!({"type": "OS::Keystone::UserRoleAssignment", "properties": given});
        }
        resources
    };
    apply(&site, "create", "roles", &with(true, true)).ok();
    for (own, assigned) in [(false, true), (true, true), (true, false), (true, true)] {
        apply(&site, "update", "roles", &with(own, assigned)).ok();
        run(&site, "stack check roles").ok();
    }
    let (cloud, user) = (cloud(&site), id(&site, "roles", "user"));
    let role = cloud.get("identity", "/roles?name=reader")["roles"][0]["id"].take();
    let [user, role] = [&user, &role].map(|id| id.as_str().unwrap());
    let link = format!("/projects/{}/users/{user}/roles/{role}", site.cloud().project_id);
    assert!(cloud.exists("identity", &link));
    apply(&site, "update", "roles", &with(false, false)).ok();
    assert!(!cloud.exists("identity", &link));
    run(&site, "stack delete roles --yes").ok();
}

#[test]
fn a_service_and_a_region_outlive_their_stack_while_they_hold_anothers_objects() {
    let site = Site::any_cloud();
    let service =
        json!({"type": "OS::Keystone::Service", "properties": {"name": "post", "type": "mail"}});
    let region = json!({"type": "OS::Keystone::Region", "properties": {"id": "north"}});
    apply(&site, "create", "outer", &json!({"service": service, "region": region})).ok();
    let endpoint =
        json!({"service": "post", "interface": "public", "url": "https://mail.example.org"});
    let inner = json!({
        "endpoint": {"type": "OS::Keystone::Endpoint", "properties": endpoint},
        "part": {"type": "OS::Keystone::Region", "properties": {"parent_region": "north"}},
    });
    apply(&site, "create", "inner", &inner).ok();
    apply(&site, "update", "outer", &json!({"renamed": service, "region": region})).ok();
    run(&site, "stack delete outer --yes").fails("still has the");
    run(&site, "stack check inner").ok();
    run(&site, "stack delete inner outer --yes").ok();
}

#[test]
fn a_project_that_cannot_be_deleted_keeps_its_security_group() {
    let site = Site::any_cloud();
    let project = |properties| json!({"project": {"type": "OS::Keystone::Project", "properties": properties}});
    apply(&site, "create", "outer", &project(json!({"name": "firm"}))).ok();
    apply(&site, "create", "inner", &project(json!({"parent": "firm"}))).ok();
    let (cloud, firm) = (cloud(&site), id(&site, "outer", "project"));
    let groups =
        cloud.get("network", &format!("/security-groups?project_id={}", firm.as_str().unwrap()));
    let group =
        format!("/security-groups/{}", groups["security_groups"][0]["id"].as_str().unwrap());
    run(&site, "stack delete outer --yes").exits(1);
    assert!(cloud.exists("network", &group));
    run(&site, "stack delete inner outer --yes").ok();
    assert!(!cloud.exists("network", &group));
}

#[test]
fn a_quota_leaves_a_limit_that_another_has_set_since_and_outlives_its_project() {
    let site = Site::any_cloud();
    let project = json!({"type": "OS::Keystone::Project", "properties": {"name": "brief"}});
    apply(&site, "create", "tenant", &json!({"project": project})).ok();
    let quota = |cores: u32| json!({"quota": {"type": "OS::Nova::Quota", "properties": {"project": "brief", "cores": cores}}});
    apply(&site, "create", "first", &quota(5)).ok();
    apply(&site, "create", "second", &quota(7)).ok();
    run(&site, "stack delete first --yes").ok();
    run(&site, "stack check second").ok();
    run(&site, "stack delete tenant second --yes").ok();
}

#[test]
fn a_metering_rule_can_be_widened() {
    let site = Site::any_cloud();
    let counting = |range: &str| {
        let rule =
            json!({"metering_label_id": {"get_resource": "label"}, "remote_ip_prefix": range});
        json!({"label": {"type": "OS::Neutron::MeteringLabel"}, "rule": {"type": "OS::Neutron::MeteringRule", "properties": rule}})
    };
    apply(&site, "create", "meter", &counting("10.9.0.0/24")).ok();
    let plan = apply(&site, "update", "meter --dry-run", &counting("10.9.0.0/16")).ok().stdout;
    assert!(plan.contains("deleted first"), "{plan}");
    apply(&site, "update", "meter", &counting("10.9.0.0/16")).ok();
    run(&site, "stack delete meter --yes").ok();
}
