//! Changing stacks through Heat's routes.

use cresset_sim::DEMO;
use serde_json::{Value, json};

use super::{PAIR, Remote, WAITING, body, column, refused};
use crate::harness::Site;

#[test]
fn a_stack_is_created_updated_and_deleted_and_then_still_read_by_id() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let stack = Remote::create(&client, &body("web", PAIR));
    assert_eq!(stack.output("said"), "one");
    refused(client.post("/stacks", &body("web", PAIR)), 409, "StackExists");

    let update = json!({"template": PAIR, "parameters": {"word": "two"}});
    assert_eq!(stack.http.put("", &update).status, 202);
    assert_eq!(stack.reaches("UPDATE_COMPLETE")["outputs"][0]["output_value"], "two");

    assert_eq!(stack.http.delete("").status, 204);
    assert!(stack.reaches("DELETE_COMPLETE")["deletion_time"].is_string());
    refused(client.get("/stacks/web"), 404, "EntityNotFound");
    refused(stack.http.delete(""), 404, "EntityNotFound");
    assert_eq!(client.get(&format!("/stacks/{}", stack.id)).header("location"), stack.http.base);
    assert_eq!(stack.http.get("/template").ok()["description"], "A pair");
}

#[test]
fn patch_keeps_what_put_resets() {
    let site = Site::new();
    let server = site.serve();
    let mut request = body("web", PAIR);
    request["parameters"] = json!({"word": "given", "extra": "given"});
    (request["tags"], request["timeout_mins"]) = (json!("a,b"), json!("7"));
    let stack = Remote::create(&server.client(&DEMO), &request);
    let facts = |shown: Value| {
        json!([
            shown["parameters"]["word"],
            shown["parameters"]["extra"],
            shown["tags"],
            shown["timeout_mins"]
        ])
    };

    stack.patch("", &json!({"template": null, "clear_parameters": ["extra"]})).ok();
    assert_eq!(facts(stack.reaches("UPDATE_COMPLETE")), json!(["given", "none", ["a", "b"], 7]));
    stack.http.put("", &json!({"template": PAIR})).ok();
    assert_eq!(facts(stack.reaches("UPDATE_COMPLETE")), json!(["one", "none", [], 7]));
}

#[test]
fn a_failed_update_says_so_before_it_rolls_back() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    let failing = PAIR.replace(
        "outputs:",
        "  bad: {type: OS::Heat::TestResource, properties: {fail: true}}\noutputs:",
    );
    stack.http.put("", &json!({"template": failing, "disable_rollback": "False"})).ok();
    stack.reaches("ROLLBACK_COMPLETE");

    let events = stack.http.get("/events?resource_name=web&sort_dir=asc").ok();
    assert_eq!(
        column(&events["events"], "resource_status")[2..],
        ["UPDATE_IN_PROGRESS", "UPDATE_FAILED", "ROLLBACK_IN_PROGRESS", "ROLLBACK_COMPLETE"]
    );
}

#[test]
fn an_operation_is_in_progress_by_the_time_of_the_reply_and_can_be_cancelled() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    stack.http.put("", &json!({"template": WAITING})).ok();
    assert_eq!(stack.show()["stack_status"], "UPDATE_IN_PROGRESS");
    refused(stack.http.post("/actions", &json!({"suspend": null})), 409, "ActionInProgress");
    stack.http.post("/actions", &json!({"cancel_update": null})).ok();
    stack.reaches("ROLLBACK_COMPLETE");
    assert_eq!(stack.output("said"), "one");
}

#[test]
fn actions_snapshots_and_marks_reach_the_engine() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    for action in ["suspend", "resume", "check"] {
        stack.http.post("/actions", &json!({action: null})).ok();
        stack.reaches(&format!("{}_COMPLETE", action.to_uppercase()));
    }

    let snapshot = stack.http.post("/snapshots", &json!({"name": "before"})).ok();
    let path = format!("/snapshots/{}", snapshot["id"].as_str().unwrap());
    stack.reaches("SNAPSHOT_COMPLETE");
    assert_eq!(stack.http.get(&path).ok()["snapshot"]["status"], "COMPLETE");
    stack.patch("", &json!({"parameters": {"word": "two"}})).ok();
    stack.reaches("UPDATE_COMPLETE");
    assert_eq!(stack.http.post(&format!("{path}/restore"), &Value::Null).status, 202);
    stack.reaches("RESTORE_COMPLETE");
    assert_eq!(stack.output("said"), "one");
    assert_eq!(stack.http.delete(&path).status, 204);

    stack.patch("/resources/first", &json!({"mark_unhealthy": true})).ok();
    stack.resource_at("first", "CHECK_FAILED");
}

#[test]
fn a_hook_holds_a_resource_until_it_is_cleared() {
    let site = Site::new();
    let server = site.serve();
    let mut request = body("web", PAIR);
    request["environment"] =
        json!({"resource_registry": {"resources": {"second": {"hooks": "pre-create"}}}});
    let stack = Remote::begin(&server.client(&DEMO), &request);
    crate::harness::wait_until("the pause", || {
        stack.http.get("/events").text.contains("paused until Hook")
    });
    stack.resource_at("second", "INIT_COMPLETE");
    stack.http.post("/resources/second/signal", &json!({"unset_hook": "pre-create"})).ok();
    stack.reaches("CREATE_COMPLETE");
}

#[test]
fn an_abandoned_stack_is_adopted_with_its_parameters_and_ids() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let mut request = body("old", PAIR);
    request["parameters"] = json!({"word": "kept"});
    let old = Remote::create(&client, &request);
    let id = old.resource_at("first", "CREATE_COMPLETE")["physical_resource_id"].clone();
    let export = old.http.delete("/abandon").ok();

    let new = Remote::begin(
        &client,
        &json!({"stack_name": "new", "adopt_stack_data": export.to_string()}),
    );
    assert_eq!(new.reaches("ADOPT_COMPLETE")["parameters"]["word"], "kept");
    assert_eq!(new.resource_at("first", "ADOPT_COMPLETE")["physical_resource_id"], id);
}

#[test]
fn previews_change_nothing() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let preview = &client.post("/stacks/preview", &body("web", PAIR)).ok()["stack"];
    assert_eq!(column(&preview["resources"], "resource_name"), ["first", "second"]);
    assert_eq!(
        (&preview["id"], &preview["parameters"]["OS::stack_id"]),
        (&json!("None"), &json!("None"))
    );

    let stack = Remote::create(&client, &body("web", PAIR));
    let changes = &stack
        .patch("/preview", &json!({"template": PAIR.replace("second", "third")}))
        .ok()["resource_changes"];
    let names =
        ["unchanged", "added", "deleted"].map(|list| column(&changes[list], "resource_name"));
    assert_eq!(names, [["first"], ["third"], ["second"]]);
    assert_eq!(stack.show()["stack_status"], "CREATE_COMPLETE");
}

#[test]
fn bad_requests_name_their_cause() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let with = |field: &str, value: Value| {
        let mut request = body("web", PAIR);
        request[field] = value;
        request
    };
    for (request, kind, cause) in [
        (json!([]), "HTTPBadRequest", "a JSON object"),
        (with("stack_name", Value::Null), "HTTPBadRequest", "No stack name"),
        (with("template", Value::Null), "HTTPBadRequest", "No template"),
        (with("timeout_mins", json!(-1)), "HTTPBadRequest", "timeout_mins"),
        (with("tags", json!("x".repeat(81))), "HTTPBadRequest", "80 characters"),
        (with("disable_rollback", json!("maybe")), "HTTPBadRequest", "disable_rollback"),
        (with("parameters", json!({"wort": 1})), "UnknownUserParameter", "wort"),
        (
            with("template", json!({"heat_template_version": "x"})),
            "InvalidTemplateVersion",
            "version is invalid",
        ),
        (
            with("template", json!(PAIR.replace("{value: {get_p", "{valeu: {get_p"))),
            "StackValidationFailed",
            "valeu",
        ),
    ] {
        let message = refused(client.post("/stacks", &request), 400, kind);
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(client.get("/stacks").ok(), json!({"stacks": []}));
}

#[test]
fn a_template_stands_for_a_groups_instances_with_only_the_outputs_that_are_read() {
    let site = Site::new();
    let (server, text) = (site.serve(), json!({"type": "string", "default": ""}));
    let mut member = super::hot(json!({"part": {"type": "OS::Heat::None"}}));
    member["parameters"] =
        json!({"ImageId": text, "InstanceType": text, "Tags": {"type": "comma_delimited_list"}});
    member["outputs"] = json!({"PublicIp": {"value": "192.0.2.1"}});
    let image = json!({"ImageId": "cirros", "InstanceType": "m1.tiny"});
    let group = json!({"LaunchConfigurationName": {"get_resource": "launch"}, "Size": 2, "AvailabilityZones": ["nova"]});
    let mut template = super::hot(json!({
        "launch": {"type": "AWS::AutoScaling::LaunchConfiguration", "properties": image},
        "group": super::heat("InstanceGroup", group),
    }));
    template["outputs"] = json!({"list": {"value": {"get_attr": ["group", "InstanceList"]}}});
    let environment = json!({"resource_registry": {"AWS::EC2::Instance": "member.yaml"}});
    let mut request = json!({"stack_name": "s", "template": template, "environment": environment, "files": {"member.yaml": member}});
    let stack = Remote::create(&server.client(&DEMO), &request);
    assert_eq!(stack.output("list"), "192.0.2.1,192.0.2.1");

    for (query, holders) in [("", 0), ("?show_nested=true", 3)] {
        let changes =
            stack.http.put(&format!("/preview{query}"), &request).ok()["resource_changes"].take();
        assert_eq!(changes["updated"].as_array().unwrap().len(), holders, "{changes}");
    }
    request["template"]["resources"]["own"] =
        json!({"type": "AWS::EC2::Instance", "properties": image});
    assert!(stack.http.put("", &request).text.contains("it lacks the output"));
}

#[test]
fn after_a_cancel_the_next_operation_waits_for_the_cloud_until_it_is_cancelled_too() {
    let site = Site::new();
    let server = site.serve();
    site.sim().configure(|it| it.build_ms = Some(86_400_000)).unwrap();
    let properties =
        json!({"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]});
    let template = super::hot(json!({
        "slow": {"type": "OS::Nova::Server", "properties": properties},
        "endless": super::heat("TestResource", json!({"action_wait_secs": {"create": -1}})),
    }));
    let request = json!({"stack_name": "s", "template": template});
    let stack = Remote::begin(&server.client(&DEMO), &request);
    let servers = || site.cloud().get("compute", "/servers")["servers"].as_array().unwrap().len();
    crate::harness::wait_until("the server", || servers() == 1);
    stack.resource_at("endless", "CREATE_IN_PROGRESS");
    let act = |action: &str| stack.http.post("/actions", &json!({action: null})).ok();
    act("cancel_without_rollback");

    stack.http.put("", &request).ok();
    let is_stopped = |name: &str| {
        let events = stack.http.get(&format!("/resources/{name}/events")).text;
        events.contains("the action was cancelled")
    };
    crate::harness::wait_until("the end of the timer", || is_stopped("endless"));
    stack.resource_at("endless", "CREATE_IN_PROGRESS");
    assert!(!is_stopped("slow"));
    act("cancel_without_rollback");
    crate::harness::wait_until("the end of the build", || is_stopped("slow"));
    assert_eq!(servers(), 1);

    act("check");
    stack.reaches("CHECK_FAILED");
}

#[test]
fn a_cancel_without_rollback_lets_begun_actions_end_but_holds_up_no_update() {
    let site = Site::new();
    let server = site.serve();
    let request = |resources: serde_json::Value| {
        let files = json!({"inner.yaml": super::hot(resources).to_string()});
        json!({"stack_name": "s", "template": super::hot(json!({"inner": {"type": "inner.yaml"}})), "files": files})
    };
    let mut resources = json!({
        "handle": super::heat("WaitConditionHandle", json!({})),
        "wait": super::heat("WaitCondition", json!({"handle": {"get_resource": "handle"}, "timeout": 600})),
        "after": {"type": "OS::Heat::None", "depends_on": "wait"},
        "endless": super::heat("TestResource", json!({"action_wait_secs": {"create": -1}})),
    });
    let root = Remote::begin(&server.client(&DEMO), &request(resources.clone()));
    crate::harness::wait_until("the nested stack", || {
        root.http.get("/resources?nested_depth=1").text.contains("endless")
    });
    let inner = Remote { http: root.child("inner"), id: String::new() };
    inner.resource_at("wait", "CREATE_IN_PROGRESS");
    root.http.post("/actions", &json!({"cancel_without_rollback": null})).ok();
    root.resource_at("inner", "CREATE_FAILED");

    let _server = server.crash_and_restart();
    inner.guest().post("", &json!({"status": "SUCCESS"})).ok();
    inner.resource_at("wait", "CREATE_COMPLETE");
    inner.resource_at("after", "INIT_COMPLETE");
    inner.resource_at("endless", "CREATE_IN_PROGRESS");
    assert_eq!([&root.show()["stack_status"], &inner.show()["stack_status"]], ["CREATE_FAILED"; 2]);

    resources["endless"]["properties"] = json!({});
    root.http.put("", &request(resources)).ok();
    root.reaches("UPDATE_COMPLETE");
    inner.resource_at("after", "CREATE_COMPLETE");
}
