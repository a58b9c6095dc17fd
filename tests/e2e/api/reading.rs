//! Look-ups, lists, events and catalogues.

use cresset_sim::DEMO;
use serde_json::json;

use super::{PAIR, Remote, body, column, refused};
use crate::harness::Site;

/// A file's name is an opaque string, whatever it looks like.
const FILE: &str = "file:///some where/../pair.yaml";

fn nested(name: &str) -> serde_json::Value {
    let template =
        json!({"heat_template_version": "wallaby", "resources": {"a b/c": {"type": FILE}}});
    json!({"stack_name": name, "template": template.to_string().replace("a b/c", "a b?é"), "files": {FILE: PAIR}})
}

#[test]
fn a_look_up_redirects_to_an_absolute_url_and_keeps_the_query() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let stack = Remote::create(&client, &body("preview", PAIR));
    let reply = client.get("/stacks/preview/events?limit=1&marker=a%26b");
    assert_eq!(reply.status, 302);
    assert_eq!(
        reply.header("location"),
        format!("{}/events?limit=1&marker=a%26b", stack.http.base)
    );
    assert_eq!(client.delete("/stacks/preview").header("location"), stack.http.base);
    refused(client.get(&format!("/stacks/other/{}", stack.id)), 404, "EntityNotFound");

    let versions = server.anonymous().get("/");
    assert_eq!(versions.status, 300);
    assert_eq!(versions.json["versions"][0]["links"][0]["href"], format!("{}/v1/", server.url));
}

#[test]
fn stacks_are_filtered_sorted_and_paged() {
    let site = Site::new();
    site.configure("[stacks]\nhidden_tags = ['quiet']");
    let server = site.serve();
    let client = server.client(&DEMO);
    let [_, _, _, _, gone] =
        [("b", "x"), ("c", "x,y"), ("a", "y"), ("h", "quiet"), ("g", "")].map(|(name, tags)| {
            Remote::create(&client, &json!({"stack_name": name, "template": PAIR, "tags": tags}))
        });
    gone.http.delete("").ok();
    gone.reaches("DELETE_COMPLETE");

    for (query, expected) in [
        ("", "acb"),
        ("sort_dir=asc", "bca"),
        ("sort_keys=unknown", "acb"),
        ("sort_keys=stack_name", "abc"),
        ("sort_keys=stack_name&sort_dir=desc", "cba"),
        ("show_deleted=True&show_hidden=True", "ghacb"),
        ("show_deleted=True&status=DELETE_COMPLETE", "g"),
        ("name=a&name=b", "ab"),
        ("tags=x,y", "c"),
        ("tags_any=x,z", "cb"),
        ("not_tags=x,y", "ab"),
        ("not_tags_any=x", "a"),
    ] {
        let (mut names, mut next) =
            (String::new(), Some(format!("/stacks?{query}&limit=2&with_count=true")));
        while let Some(url) = next {
            let page = client.get(&url).ok();
            assert_eq!(page["count"], expected.len(), "{query}");
            names += &column(&page["stacks"], "stack_name").concat();
            next = page["links"][0]["href"].as_str().map(str::to_owned);
        }
        assert_eq!(names, expected, "{query}");
    }
}

#[test]
fn nested_resources_and_events_link_to_their_stacks() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::create(&server.client(&DEMO), &nested("outer"));
    assert_eq!(stack.http.get("/files").ok(), json!({FILE: PAIR}));

    let resources = &stack.http.get("/resources?nested_depth=5").ok()["resources"];
    assert_eq!(column(resources, "resource_name"), ["a b?é", "first", "second"]);
    assert_eq!(resources[1]["parent_resource"], "a b?é");
    for link in resources.as_array().unwrap().iter().flat_map(|each| column(&each["links"], "href"))
    {
        stack.http.get(link).ok();
    }

    let events = &stack.http.get("/events?nested_depth=5&sort_dir=asc").ok()["events"];
    assert!(column(events, "resource_name").contains(&"second"));
    for event in events.as_array().unwrap() {
        assert_eq!(event["links"][3], json!({"rel": "root_stack", "href": stack.http.base}));
        assert_eq!(
            stack.http.get(column(&event["links"], "href")[0]).ok()["event"]["id"],
            event["id"]
        );
    }
}

#[test]
fn an_event_marker_is_exclusive_in_both_directions() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    let events = |query: &str| stack.http.get(&format!("/events?{query}")).ok()["events"].take();
    let all = events("sort_dir=asc");
    let ids = column(&all, "id");
    assert_eq!(ids.len(), 6);
    assert_eq!(
        column(&events(&format!("sort_dir=asc&marker={}&limit=2", ids[1])), "id"),
        ids[2..4]
    );
    assert_eq!(
        column(&events(&format!("sort_dir=desc&marker={}", ids[2])), "id"),
        [ids[1], ids[0]]
    );
    let foreign = "00000000-0000-4000-8000-000000000002";
    assert_eq!(events(&format!("sort_dir=asc&marker={foreign}")), all);
    assert_eq!(column(&events("resource_name=first&resource_status=COMPLETE"), "id"), [ids[2]]);
}

#[test]
fn validate_describes_nested_parameters() {
    let site = Site::new();
    let server = site.serve();
    let answer = server.client(&DEMO).post("/validate?show_nested=True", &nested("unused")).ok();
    let child = &answer["NestedParameters"]["a b?é"];
    assert_eq!(
        (&child["Type"], &child["Parameters"]["word"]["Default"]),
        (&json!(FILE), &json!("one"))
    );
}

#[test]
fn every_listed_type_has_a_schema_and_starter_templates_that_name_it() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    assert_eq!(
        client.get("/resource_types?name=.*::Val").ok()["resource_types"],
        json!(["OS::Heat::Value"])
    );
    for name in client.get("/resource_types").ok()["resource_types"].as_array().unwrap() {
        let path = format!("/resource_types/{}", name.as_str().unwrap());
        assert!(client.get(&path).ok()["attributes"]["show"].is_object(), "{name}");
        for (format, section, key) in [("hot", "resources", "type"), ("cfn", "Resources", "Type")] {
            let template = client.get(&format!("{path}/template?template_type={format}")).ok();
            assert_eq!(template[section].as_object().unwrap().values().next().unwrap()[key], *name);
        }
    }
}

#[test]
fn a_deployment_shows_in_its_servers_metadata_until_it_is_deleted() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let config = &client
        .post("/software_configs", &json!({"name": "setup", "config": "true"}))
        .ok()["software_config"];
    let request = json!({"config_id": config["id"], "server_id": "s1", "action": "CREATE"});
    let deployment = &client.post("/software_deployments", &request).ok()["software_deployment"];
    let path = format!("/software_deployments/{}", deployment["id"].as_str().unwrap());
    assert_eq!(
        client.put(&path, &json!({"status": "COMPLETE"})).ok()["software_deployment"]["status"],
        "COMPLETE"
    );

    let metadata = || client.get("/software_deployments/metadata/s1").ok()["metadata"].take();
    assert_eq!(column(&metadata(), "name"), ["setup"]);
    assert_eq!(client.delete(&path).status, 204);
    assert_eq!(metadata(), json!([]));
}

#[test]
fn validate_overlooks_a_default_that_the_user_may_yet_replace() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let template =
        PAIR.replace("properties: {value: {get_param", "properties: {wait_secs: {get_param");
    let mut request = body("web", &template);
    assert_eq!(client.post("/validate", &request).ok()["Parameters"]["word"]["Default"], "one");
    refused(client.post("/stacks", &request), 400, "StackValidationFailed");
    request["parameters"] = json!({"word": "two"});
    refused(client.post("/validate", &request), 400, "HTTPBadRequest");
}

#[test]
fn pages_reach_past_more_stacks_and_events_than_are_read_at_once() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let names = Vec::from_iter((0..260).map(|number| format!("s{number}")));
    for name in &names {
        client.post("/stacks", &body(name, "heat_template_version: wallaby")).ok();
    }
    let page = client.get("/stacks?sort_dir=asc&with_count=true").ok();
    assert_eq!(column(&page["stacks"], "stack_name"), names);
    assert_eq!(page["count"], names.len());

    let stack = Remote::create(&client, &nested("outer"));
    let last = stack.http.get("/events?nested_depth=1&limit=1&resource_name=first").ok();
    assert_eq!(column(&last["events"], "resource_status"), ["CREATE_COMPLETE"]);
}

#[test]
fn a_groups_nested_stack_gives_its_members_references_as_an_output() {
    let site = Site::new();
    let server = site.serve();
    let template =
        super::hot(json!({"group": super::group_of(2, super::heat("TestResource", json!({})))}));
    let stack = Remote::create(&server.client(&DEMO), &body("web", &template.to_string()));
    let child = stack.child("group");
    let id = |name| {
        child.get(&format!("/resources/{name}")).ok()["resource"]["physical_resource_id"].take()
    };
    let expected = json!({"0": id("0"), "1": id("1")});
    assert_eq!(child.get("/outputs/refs_map").ok()["output"]["output_value"], expected);
    assert_eq!(child.get("").ok()["stack"]["outputs"][0]["output_value"], expected);
    assert_eq!(child.get("/outputs").ok()["outputs"][0]["output_key"], "refs_map");
    assert_eq!(child.get("/outputs/other").status, 404);
}
