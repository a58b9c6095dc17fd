//! Work has the rights of the credential that asked for it: no more, and no fewer.

use cresset_sim::{ADMIN, DEMO};
use reqwest::Method;
use serde_json::{Value, json};

use super::people::{Keystone, holding, member_only, scaling, scaling_volumes, shared_network};
use super::{PAIR, Remote, WAITING, body};
use crate::harness::Site;

#[track_caller]
fn assert_forbidden(stack: &Value) {
    let reason = stack["stack_status_reason"].as_str().unwrap();
    assert!(reason.contains("403"), "{reason}");
}

#[test]
fn a_narrow_credential_does_not_act_with_its_users_trust() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let stack = Remote::create(&server.client(&ADMIN), &body("web", PAIR));
    let narrow = stack.by(&keystone.application(&server, &ADMIN, member_only()));
    assert_forbidden(&narrow.update_to(&holding(&shared_network()), "UPDATE_FAILED"));
    stack.update_to(&holding(&shared_network()), "UPDATE_COMPLETE");
}

#[test]
fn a_narrow_credentials_template_is_not_scaled_with_its_users_trust() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let stack = Remote::create(&server.client(&ADMIN), &body("web", PAIR));
    let narrow = stack.by(&keystone.application(&server, &ADMIN, member_only()));
    narrow.update_to(&scaling(&shared_network()), "UPDATE_COMPLETE");
    // An operation that gives no template does not lend it the wider rights either.
    stack.http.post("/snapshots", &json!({})).ok();
    stack.reaches("SNAPSHOT_COMPLETE");

    let before = site.inventory();
    narrow.alarm().ok();
    stack.reaches("SNAPSHOT_COMPLETE");
    assert!(stack.reasons("SIGNAL_FAILED").contains("403"));
    assert_eq!(site.inventory(), before);
    assert_eq!(keystone.trusts(), [""; 0]);
}

#[test]
fn a_narrow_credentials_update_is_no_wider_after_a_crash() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let stack = Remote::create(&server.client(&ADMIN), &body("web", PAIR));
    let narrow = stack.by(&keystone.application(&server, &ADMIN, member_only()));
    let network = "  net: {type: OS::Neutron::Net, depends_on: wait, properties: {shared: true}}";
    let template = WAITING.replace("outputs:", &format!("{network}\noutputs:"));
    narrow.http.put("", &json!({"template": template})).ok();
    let guest = narrow.guest();

    let _server = server.crash_and_restart();
    guest.post("", &json!({"status": "SUCCESS"})).ok();
    assert_forbidden(&stack.reaches("UPDATE_FAILED"));
}

#[test]
fn a_credential_with_all_of_its_users_roles_leaves_the_alarms_their_trust() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    let (before, job) = (site.inventory(), keystone.application(&server, &DEMO, json!({})));
    stack.by(&job).update_to(&scaling_volumes(), "UPDATE_COMPLETE");
    keystone.end_token(&job);
    stack.alarm().ok();
    stack.reaches("UPDATE_COMPLETE");
    assert_eq!(site.inventory().added_since(&before), ["volumes"]);
}

#[test]
fn a_role_that_is_granted_later_counts_in_an_old_stack() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    keystone.assign(Method::PUT, &DEMO, "admin");
    stack.by(&server.client(&DEMO)).update_to(&holding(&shared_network()), "UPDATE_COMPLETE");
    assert_eq!(keystone.trusts().len(), 1);
}

#[test]
fn access_rules_bind_requests_to_the_api_and_the_work_that_they_cause() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    let rules = json!([
        {"service": "orchestration", "method": "GET", "path": "/v1/*/stacks/**"},
        {"service": "orchestration", "method": "PUT", "path": "/v1/{project_id}/stacks/web/*"},
        {"service": "compute", "method": "DELETE", "path": "/**"},
    ]);
    let client = keystone.application(&server, &DEMO, json!({"access_rules": rules}));
    let bound = stack.by(&client);
    assert_eq!(bound.show()["stack_status"], "CREATE_COMPLETE");
    for reply in [client.get("/stacks"), bound.http.delete(""), bound.act("check")] {
        assert_eq!(reply.status, 401);
        assert!(reply.text.contains("No access rule"), "{}", reply.text);
    }

    let before = site.inventory();
    bound.update_to(&holding(&json!({"type": "OS::Neutron::Net"})), "UPDATE_FAILED");
    assert_eq!(site.inventory(), before);
}
