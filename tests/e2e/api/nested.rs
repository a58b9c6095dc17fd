//! Updates and deletes of a nested stack, apart from its root.

use cresset_sim::{DEMO, READER};
use serde_json::{Value, json};

use super::{Remote, WAITING, column, heat, hot, refused};
use crate::harness::{Http, Site};

fn inner(resources: Value) -> Value {
    let mut template = hot(resources);
    template["parameters"] = json!({"word": {"type": "string"}});
    template
}

fn network(name: Value) -> Value {
    json!({"type": "OS::Neutron::Net", "properties": {"name": name}})
}

/// A root stack, and its nested stack with one network, which is given a hidden value.
fn family(client: &Http) -> (Remote, Remote) {
    let mut template = hot(
        json!({"inner": {"type": "inner.yaml", "properties": {"word": {"get_param": "word"}}}}),
    );
    template["parameters"] =
        json!({"word": {"type": "string", "hidden": true, "default": "hush-hush"}});
    let files = json!({"inner.yaml": inner(json!({"first": network(json!("one"))})).to_string()});
    let root =
        Remote::create(client, &json!({"stack_name": "web", "template": template, "files": files}));
    let http = root.child("inner");
    let id = http.get("").ok()["stack"]["id"].as_str().unwrap().to_owned();
    (root, Remote { http, id })
}

fn names(stack: &Http) -> String {
    column(&stack.get("/resources").ok()["resources"], "resource_name").join(" ")
}

#[test]
fn an_update_of_a_nested_stack_lasts_until_its_roots_next_and_leaves_nothing_behind() {
    let site = Site::new();
    let (server, before) = (site.serve(), site.inventory());
    let (root, child) = family(&server.client(&DEMO));
    let first = child.resource_at("first", "CREATE_COMPLETE")["physical_resource_id"].take();
    let template = inner(json!({
        "first": network(json!("renamed")),
        "second": network(json!({"get_file": "name.txt"})),
        "echo": heat("Value", json!({"value": {"get_param": "word"}})),
    }));
    child.patch("", &json!({"template": template, "files": {"name.txt": "two"}})).ok();
    child.reaches("UPDATE_COMPLETE");
    assert_eq!(site.inventory().added_since(&before).len(), 2);
    assert_eq!(child.resource_at("first", "UPDATE_COMPLETE")["physical_resource_id"], first);
    let reader = Http::new(&child.http.base, server.client(&READER).token.as_deref());
    assert!(["", "/environment", "/events"].iter().all(|it| !reader.get(it).text.contains("hush")));
    root.reaches("CREATE_COMPLETE");
    for reply in [
        root.http.get("/export"),
        root.http.delete("/abandon"),
        root.http.post("/snapshots", &json!({})),
    ] {
        assert!(refused(reply, 400, "Invalid").contains("changed by itself"));
    }

    root.patch("", &json!({})).ok();
    root.reaches("UPDATE_COMPLETE");
    assert_eq!(
        (names(&child.http), site.inventory().added_since(&before).len()),
        ("first".into(), 1)
    );
    root.http.get("/export").ok();
    root.http.delete("").ok();
    root.reaches("DELETE_COMPLETE");
    assert_eq!(site.inventory(), before);
}

#[test]
fn it_goes_on_after_a_crash_and_its_root_waits_for_it() {
    let site = Site::new();
    let server = site.serve();
    let (root, child) = family(&server.client(&DEMO));
    child.http.put("", &json!({"template": WAITING})).ok();
    let guest = child.guest();
    let _server = server.crash_and_restart();
    refused(root.patch("", &json!({})), 409, "ActionInProgress");
    refused(root.http.post("/actions", &json!({"suspend": null})), 409, "ActionInProgress");
    guest.post("", &json!({"status": "SUCCESS"})).ok();
    child.reaches("UPDATE_COMPLETE");
    assert_eq!(names(&child.http), "handle wait");
}

#[test]
fn a_deleted_nested_stack_is_made_again_by_its_roots_next_update() {
    let site = Site::new();
    let (server, before) = (site.serve(), site.inventory());
    let (root, child) = family(&server.client(&DEMO));
    child.http.delete("").ok();
    child.reaches("DELETE_COMPLETE");
    assert_eq!(site.inventory(), before);
    root.patch("", &json!({})).ok();
    root.reaches("UPDATE_COMPLETE");
    assert_eq!(names(&root.child("inner")), "first");
}

#[test]
fn it_is_no_way_round_protection_and_takes_no_mask_for_a_value() {
    let site = Site::new();
    let server = site.serve();
    let (root, child) = family(&server.client(&DEMO));
    let masked = json!({"parameters": {"word": child.show()["parameters"]["word"]}});
    let as_default = json!({"environment": {"parameter_defaults": masked["parameters"]}});
    for body in [masked, as_default] {
        assert!(refused(child.patch("", &body), 400, "Invalid").contains("hidden value"));
    }
    refused(child.patch("", &json!({"disable_rollback": false})), 400, "NotSupported");

    root.http.post("/protect", &json!({"resources": ["inner/first"]})).ok();
    refused(child.http.delete(""), 409, "Protected");
    refused(child.patch("", &json!({"template": inner(json!({}))})), 409, "Protected");
    assert_eq!(names(&child.http), "first");
}

#[test]
fn a_groups_member_is_changed_through_the_groups_own_stack() {
    let site = Site::new();
    let server = site.serve();
    let template = hot(json!({"group": super::group_of(2, network(json!("member")))}));
    let root = Remote::create(&server.client(&DEMO), &super::body("web", &template.to_string()));
    let group = Remote { http: root.child("group"), id: String::new() };
    let mut members = group.http.get("/template").ok();
    members["resources"]["1"]["properties"]["name"] = "healed".into();
    group.patch("", &json!({"template": members})).ok();
    group.reaches("UPDATE_COMPLETE");
    let name = || group.http.get("/resources/1").ok()["resource"]["attributes"]["name"].take();
    assert_eq!(name(), "healed");
    root.patch("", &json!({})).ok();
    root.reaches("UPDATE_COMPLETE");
    assert_eq!(name(), "member");
}

#[test]
fn a_default_for_the_roots_hidden_parameter_is_masked_in_its_nested_stacks_too() {
    let site = Site::new();
    let server = site.serve();
    let mut template = hot(json!({"inner": {"type": "inner.yaml"}}));
    template["parameters"] = json!({"password": {"type": "string", "hidden": true}});
    let request = json!({
        "stack_name": "web", "template": template, "files": {"inner.yaml": hot(json!({})).to_string()},
        "environment": {"parameter_defaults": {"password": "hush-hush"}},
    });
    let environment =
        Remote::create(&server.client(&DEMO), &request).child("inner").get("/environment").ok();
    assert_eq!(environment["parameter_defaults"]["password"], "******");
}

#[test]
fn an_alarm_does_not_take_over_an_update_of_its_groups_stack() {
    let site = Site::new();
    let server = site.serve();
    let policy = json!({
        "auto_scaling_group_id": {"get_resource": "group"}, "adjustment_type": "change_in_capacity", "scaling_adjustment": 1,
    });
    let group = json!({"min_size": 1, "max_size": 3, "resource": heat("TestResource", json!({}))});
    let template = hot(
        json!({"group": heat("AutoScalingGroup", group), "grow": heat("ScalingPolicy", policy)}),
    );
    let root = Remote::create(&server.client(&DEMO), &super::body("web", &template.to_string()));
    let group = Remote { http: root.child("group"), id: String::new() };
    let mut members = group.http.get("/template").ok();
    members["resources"]["endless"] = heat("TestResource", json!({"wait_secs": -1}));
    group.patch("", &json!({"template": members})).ok();

    refused(root.http.post("/resources/grow/signal", &json!({})), 409, "ActionInProgress");
    group.http.post("/actions", &json!({"cancel_without_rollback": null})).ok();
    assert_eq!(group.show()["stack_status"], "UPDATE_FAILED");
}

#[test]
fn a_nested_stacks_resource_is_found_below_its_arn_and_a_second_update_drops_it_in_mid_action() {
    let site = Site::new();
    let server = site.serve();
    let request = |value: &str, middle: serde_json::Value| {
        let slow =
            heat("TestResource", json!({"value": value, "action_wait_secs": {"update": -1}}));
        let mut middle = hot(middle);
        if middle["resources"]["inner"].is_object() {
            middle["outputs"] = json!({"arn": {"value": {"get_resource": "inner"}}});
        }
        let mut template = hot(json!({"middle": {"type": "middle.yaml"}}));
        template["outputs"] = json!({"arn": {"value": {"get_attr": ["middle", "arn"]}}});
        let files = json!({"middle.yaml": middle.to_string(), "inner.yaml": hot(json!({"slow": slow})).to_string()});
        json!({"stack_name": "s", "template": template, "files": files})
    };
    let (client, inner) = (server.client(&DEMO), json!({"inner": {"type": "inner.yaml"}}));
    let root = Remote::create(&client, &request("one", inner.clone()));
    let found =
        client.get(&format!("/stacks/{}/resources/slow", root.output("arn").as_str().unwrap()));
    let (inner_url, rest) = found.header("location").rsplit_once("/resources/").unwrap();
    assert_eq!((found.status, rest), (302, "slow"));
    let http = crate::harness::Http::new(inner_url, client.token.as_deref());

    root.http.put("", &request("two", inner)).ok();
    Remote { http, id: String::new() }.resource_at("slow", "UPDATE_IN_PROGRESS");
    root.http.put("", &request("three", json!({}))).ok();
    root.reaches("UPDATE_COMPLETE");
}

#[test]
fn errors_in_nested_stacks_have_heats_form() {
    let site = Site::new();
    let server = site.serve();
    let request = |holder, inner| {
        let files = json!({"inner.yaml": hot(json!({"x": inner})).to_string()});
        json!({"stack_name": "s", "template": hot(json!({"top": holder})), "files": files})
    };
    let (client, nested) = (server.client(&DEMO), json!({"type": "inner.yaml"}));
    let wrong = request(
        super::group_of(2, nested.clone()),
        heat("RandomString", json!({"length": "many"})),
    );
    let message = refused(client.post("/stacks", &wrong), 400, "StackValidationFailed");
    let way = "resources.top<nested_stack>.resources.0<inner.yaml>.resources.x";
    assert!(
        message
            .contains(&format!("{way}: : Value 'many' is not an integer, in the property length")),
        "{message}"
    );

    let stack =
        Remote::begin(&client, &request(nested, heat("TestResource", json!({"fail": true}))));
    assert_eq!(
        stack.reaches("CREATE_FAILED")["stack_status_reason"],
        "Resource CREATE failed: ValueError: resources.top.resources.x: Test Resource failed x"
    );
}

#[test]
fn one_resources_template_must_fit_the_template_that_its_type_stands_for() {
    let site = Site::new();
    let server = site.serve();
    let template = |parameter: &str, output: &str| {
        let mut template = hot(json!({}));
        template["parameters"] = json!({"size": {"type": "number", "default": 1}});
        if !parameter.is_empty() {
            template["parameters"][parameter] = json!({"type": "string"});
        }
        template["outputs"] = json!({output: {"value": 1}});
        template.to_string()
    };
    let create = |own: String| {
        let registry = json!({"My::Db": "db.yaml", "resources": {"main": {"My::Db": "own.yaml"}}});
        let main = json!({"type": "My::Db", "properties": {"name": "x"}});
        let request = json!({
            "stack_name": "s", "template": hot(json!({"main": main})), "environment": {"resource_registry": registry},
            "files": {"db.yaml": template("name", "url"), "own.yaml": own},
        });
        server.client(&DEMO).post("/stacks", &request)
    };
    for (own, lack) in [
        (template("", "url"), "Required property name"),
        (template("name", "uri"), "Attribute url"),
    ] {
        let message = refused(create(own), 400, "StackValidationFailed");
        assert_eq!(message, format!("{lack} for facade My::Db missing in provider"));
    }
    assert_eq!(create(template("name", "url")).status, 201);
}
