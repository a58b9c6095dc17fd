//! Who may export and abandon a stack, and that an abandon forgets nothing that its export lacks.

use cresset_sim::{ADMIN, DEMO, Effect, Fault};
use serde_json::json;

use super::people::{BOB, Keystone, scaling_volumes};
use super::{Remote, body, refused};
use crate::harness::{Site, wait_for, wait_until};

#[test]
fn only_the_owner_and_admins_export_and_abandon() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    keystone.add(&BOB);
    let stack = Remote::create(&server.client(&DEMO), &body("web", &scaling_volumes()));
    let (bob, admin) = (server.client(&BOB), stack.by(&server.client(&ADMIN)));
    // Changing a stack does not make it his.
    stack.by(&bob).update_to(&scaling_volumes(), "UPDATE_COMPLETE");
    let nested = stack.http.get("/resources/fleet").ok()["resource"]["physical_resource_id"].take();
    let nested = bob.get(&format!("/stacks/{}", nested.as_str().unwrap()));
    let nested = format!("{}/export", nested.header("location"));
    let bobs = stack.by(&bob).http;
    for reply in [bobs.get("/export"), bobs.delete("/abandon"), bob.get(&nested)] {
        assert!(refused(reply, 403, "Forbidden").contains("only the user who created the stack"));
    }

    assert_eq!(stack.http.get("/export").ok(), admin.http.delete("/abandon").ok());
    stack.reaches("DELETE_COMPLETE");
    assert_eq!(keystone.trusts(), [""; 0]);
}

#[test]
fn a_stack_is_not_abandoned_while_it_scales_nor_by_an_export_from_before() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::create(&server.client(&DEMO), &body("web", &scaling_volumes()));
    let (before, cursor) =
        (site.inventory(), stack.http.get("/watch?after=end").ok()["cursor"].take());
    let slow = Fault::new(Effect::HangAfter).method("POST").path("/volumes$");
    site.sim().inject(slow).unwrap();
    stack.alarm().ok();
    wait_until("a member to be made", || site.inventory() != before);
    refused(stack.http.delete("/abandon"), 409, "ActionInProgress");

    let _server = server.crash_and_restart();
    site.sim().clear_faults().unwrap();
    stack.reaches("CREATE_COMPLETE");
    let reply = stack.http.delete(&format!("/abandon?after={cursor}"));
    assert!(refused(reply, 409, "ConcurrentTransaction").contains("since it was exported"));
    let export = stack.http.delete("/abandon").ok();
    assert_eq!(export["resources"]["fleet"]["resources"].as_object().unwrap().len(), 1);
}

#[test]
fn an_abandon_among_alarms_exports_every_member() {
    let site = Site::new();
    let (server, before) = (site.serve(), site.inventory());
    let stack = Remote::create(&server.client(&DEMO), &body("web", &scaling_volumes()));
    let signal = || stack.http.post("/resources/grow/signal", &json!({}));
    let export = std::thread::scope(|scope| {
        scope.spawn(|| (0..5).for_each(|_| drop(signal())));
        wait_for("an abandon to be taken", || {
            Some(stack.http.delete("/abandon")).filter(|reply| reply.status != 409)
        })
    });
    stack.reaches("DELETE_COMPLETE");
    let members = export.ok()["resources"]["fleet"]["resources"].as_object().unwrap().len();
    assert_eq!(site.inventory().added_since(&before).len(), members);
}

#[test]
fn an_admins_stack_never_lands_in_another_project_than_it_is_meant_for() {
    let site = Site::new();
    let server = site.serve();
    let (member, admin) = (server.client(&DEMO), server.client(&cresset_sim::ADMIN));
    let export = Remote::create(&member, &body("web", super::PAIR)).http.get("/export").ok();
    let visiting = crate::harness::Http::new(&member.base, admin.token.as_deref());
    for reply in [
        admin.post("/stacks", &json!({"stack_name": "copy", "adopt_stack_data": export})),
        visiting.post("/stacks", &body("copy", super::PAIR)),
    ] {
        assert!(super::refused(reply, 403, "Forbidden").contains(&site.cloud().project_id));
    }
}

#[test]
fn the_names_that_openstack_gave_its_files_are_no_reason_to_replace_anything() {
    const DISK: &str = "heat_template_version: wallaby
resources: {disk: {type: OS::Cinder::Volume, properties: {size: 1}}}";
    const ROOT: &str = "heat_template_version: wallaby
resources:
  alone: {type: 'disk.yaml'}
  group: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: 'disk.yaml'}}}
  scaling:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 2, rolling_updates: {min_in_service: 1}, resource: {type: 'disk.yaml'}}
  chain: {type: OS::Heat::ResourceChain, properties: {resources: ['disk.yaml']}}";
    let site = Site::new();
    let (server, sent) = (site.serve(), "file:///home/user/disk.yaml");
    let mut request = body("web", &ROOT.replace("disk.yaml", sent));
    request["files"] = json!({sent: DISK});
    let stack = Remote::create(&server.client(&DEMO), &request);
    let before = site.inventory();

    site.write("disk.yaml", DISK);
    site.write("web.yaml", ROOT);
    let plan =
        server.run(&DEMO, "stack update web -t web.yaml --dry-run -f json").json().to_string();
    assert!(
        !plan.contains(r#""loses_data":true"#) && !plan.contains(r#""step":"replace"#),
        "{plan}"
    );
    server.run(&DEMO, "stack update web -t web.yaml").ok();
    stack.reaches("UPDATE_COMPLETE");
    assert_eq!(site.inventory(), before);
}
