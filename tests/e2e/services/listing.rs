//! Who is shown which types, and what is said of an administrator's.

use cresset_sim::{ADMIN, DEMO};
use serde_json::json;

use super::template;
use crate::harness::{Site, repository};

#[test]
fn the_api_lists_the_types_that_a_user_can_make_and_the_command_line_all() {
    let site = Site::new();
    let server = site.serve();
    let lists = |account, name: &str| {
        let all = server.client(account).get("/resource_types").ok();
        all["resource_types"].as_array().unwrap().contains(&name.into())
    };
    assert!(lists(&DEMO, "OS::Nova::Server") && lists(&DEMO, "OS::Heat::Value"));
    assert!(lists(&ADMIN, "OS::Nova::Flavor") && !lists(&DEMO, "OS::Nova::Flavor"));
    assert!(!lists(&ADMIN, "OS::Neutron::Firewall"), "the cloud lacks its extension");
    assert!(site.run("type list --all").ok().stdout.contains("OS::Neutron::Firewall"));
    assert!(site.run("type list").ok().stdout.contains("OS::Nova::Flavor"));
}

#[test]
fn a_plan_warns_a_member_of_an_administrators_type() {
    let site = Site::new();
    let flavor = json!({"type": "OS::Nova::Flavor", "properties": {"ram": 64, "vcpus": 1}});
    let plan = site.stack("sizes").create_with(&template(&json!({"flavor": flavor})), "--dry-run");
    assert!(plan.ok().stderr.contains("this type is for administrators"));
}

#[test]
fn an_inspection_marks_an_administrators_powers() {
    let site = Site::without_credentials();
    let is_marked = |name: &str| {
        let file = repository(&format!("host/builtin/components/{name}.wasm"));
        let report = site.run(["plugin", "inspect", file.to_str().unwrap()]).ok().stdout;
        report.contains("act for an administrator")
    };
    assert!(is_marked("keystone-user") && is_marked("nova-quota") && !is_marked("zaqar-queue"));
}
