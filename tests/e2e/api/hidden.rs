//! Secrecy follows a value, whatever its type and however it was built.

use cresset_sim::DEMO;
use serde_json::{Value, json};

use super::{Remote, column, group_of, heat, hot};
use crate::harness::{Http, Site};

/// All that a reader sees of a stack, apart from its outputs and attributes.
fn views(stack: &Http) -> Vec<String> {
    let events = stack.get("/events").ok()["events"].take();
    let each = events.as_array().unwrap().iter().map(|event| {
        let url = column(&event["links"], "href")[0];
        Http::new(url, stack.token.as_deref()).get("").text
    });
    let paths = ["?resolve_outputs=false", "/template", "/environment", "/events", "/resources"];
    each.chain(paths.map(|path| stack.get(path).text)).collect()
}

#[track_caller]
fn assert_hidden(needle: &str, views: impl IntoIterator<Item = String>) {
    for view in views {
        assert!(!view.contains(needle), "{needle} shows in {view}");
    }
}

fn request(name: &str, resources: Value, (kind, value): (&str, &Value)) -> Value {
    let mut template = hot(resources);
    template["parameters"] = json!({"p": {"type": kind, "hidden": true}});
    let mut inner = hot(json!({"it": heat("Value", json!({"value": {"get_param": "value"}}))}));
    inner["parameters"] = json!({"value": {"type": kind}});
    let files = json!({"inner.yaml": inner.to_string()});
    json!({"stack_name": name, "template": template, "parameters": {"p": value}, "files": files})
}

#[test]
fn a_hidden_value_of_any_type_is_masked_in_any_kind_of_group() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let samples = [
        ("number", json!(73914682), "73914682"),
        ("json", json!({"s3cretKey": true}), "s3cretKey"),
        ("string", json!("s3cretText-%index%"), "s3cretText"),
        ("comma_delimited_list", json!("s3cretItem%index%,b"), "s3cretItem"),
    ];
    let hidden = json!({"value": {"get_param": "p"}});
    let member = heat("Value", hidden.clone());
    let scaling = json!({"min_size": 1, "max_size": 1, "resource": member});
    let copied = heat("Value", json!({"value": {"get_attr": ["source", "value"]}}));
    let groups = [
        group_of(1, member.clone()),
        group_of(1, json!({"type": "inner.yaml", "properties": hidden})),
        group_of(1, group_of(1, member.clone())),
        group_of(1, copied),
        heat("AutoScalingGroup", scaling),
    ];
    for (kind, value, needle) in &samples {
        let mut resources = json!({"source": member});
        for (number, group) in groups.iter().enumerate() {
            resources[format!("g{number}")] = group.clone();
        }
        let request = request(kind, resources, (kind, value));
        assert_hidden(needle, [client.post("/plan", &request).ok().to_string()]);
        let stack = Remote::create(&client, &request);
        assert_hidden(needle, [stack.http.put("/plan", &request).ok().to_string()]);
        let listed = stack.http.get("/resources?nested_depth=3").ok()["resources"].take();
        let links =
            listed.as_array().unwrap().iter().flat_map(|it| it["links"].as_array().unwrap());
        for link in links.filter(|link| link["rel"] == "nested") {
            let child = Http::new(link["href"].as_str().unwrap(), client.token.as_deref());
            assert_hidden(needle, views(&child));
        }
        assert_hidden(needle, views(&stack.http));
    }
}

#[test]
fn a_hidden_name_does_not_show_as_a_physical_id() {
    let site = Site::new();
    let server = site.serve();
    let key = json!({"type": "OS::Nova::KeyPair", "properties": {"name": {"get_param": "p"}}});
    let request = request("s", json!({"key": key}), ("string", &json!("s3cretName")));
    let stack = Remote::create(&server.client(&DEMO), &request);
    assert_hidden("s3cretName", views(&stack.http));
    let others = [stack.http.get("/watch?after=0"), stack.http.put("/plan", &request)];
    assert_hidden("s3cretName", others.map(|reply| reply.ok().to_string()));
}

#[test]
fn validate_shows_no_hidden_value_through_a_template_that_does_not_hide_it() {
    let site = Site::new();
    let server = site.serve();
    let declaring = |resources, parameters| {
        let mut template = hot(resources);
        template["parameters"] = parameters;
        template
    };
    let (open, hidden) = (json!({"type": "string"}), json!({"type": "string", "hidden": true}));
    let leaf = declaring(json!({}), json!({"word": open}));
    let handing_down = json!({"type": "leaf.yaml", "properties": {"word": {"get_param": "p"}}});
    let middle = declaring(json!({"leaf": handing_down}), json!({"p": open, "q": hidden}));
    let request = json!({
        "template": declaring(json!({"it": {"type": "middle.yaml"}}), json!({"p": hidden, "q": open})),
        "files": {"middle.yaml": middle.to_string(), "leaf.yaml": leaf.to_string()},
        "environment": {"parameter_defaults": {"p": "s3cretOne", "q": "s3cretTwo"}},
    });
    let answer = server.client(&DEMO).post("/validate?show_nested=true", &request).ok();
    assert!(answer["NestedParameters"]["it"]["NestedParameters"]["leaf"].is_object(), "{answer}");
    assert_hidden("s3cret", [answer.to_string()]);
}

#[test]
fn a_hidden_value_stays_hidden_when_a_config_rewrites_it() {
    let site = Site::new();
    let server = site.serve();
    let files = json!({"write_files": [{"path": "/k", "content": {"get_param": "p"}}]});
    let user = |config: &str| heat("Value", json!({"value": {"get_attr": [config, "config"]}}));
    let resources = json!({
        "cloud": heat("CloudConfig", json!({"cloud_config": files})),
        "mime": heat("MultipartMime", json!({"parts": [{"config": {"get_resource": "cloud"}}]})),
        "of_cloud": user("cloud"),
        "of_mime": user("mime"),
    });
    let request = request("s", resources, ("string", &json!("BEGIN KEY\nit's: s3cret\nEND KEY\n")));
    let stack = Remote::create(&server.client(&DEMO), &request);
    assert_hidden("s3cret", views(&stack.http));
    assert_hidden("s3cret", [stack.http.put("/plan", &request).ok().to_string()]);
}

#[test]
fn a_hidden_id_or_key_is_masked_in_a_plan_to_delete_an_event_and_an_error() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let (hidden, secret) = (json!({"get_param": "p"}), json!("s3cretName"));
    let key = json!({"key": {"type": "OS::Nova::KeyPair", "properties": {"name": hidden}}});
    let stack = Remote::create(&client, &request("key", key, ("string", &secret)));
    let emptied = request("key", json!({}), ("string", &secret));
    let plans = ["/plan", "/preview"].map(|path| stack.http.put(path, &emptied).ok().to_string());
    assert_hidden("s3cret", plans);

    let lent = json!({"net": {"type": "OS::Neutron::Net", "external_id": hidden}});
    let stack = Remote::begin(&client, &request("lent", lent, ("string", &secret)));
    stack.reaches("CREATE_FAILED");
    assert_hidden("s3cret", views(&stack.http));

    let group = json!({"g": group_of(1, heat("Value", hidden))});
    let refusal = client.post("/stacks", &request("g", group, ("json", &json!({"s3cretKey": 1}))));
    assert_eq!(refusal.status, 400);
    assert_hidden("s3cret", [refusal.text]);
}

#[test]
fn the_hidden_keys_of_a_deployment_group_do_not_name_its_members() {
    let site = Site::new();
    let stack = site.stack("s");
    let template = "
        heat_template_version: wallaby
        parameters: {keys: {type: comma_delimited_list, hidden: true}}
        resources:
          server: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [network: private], user_data_format: SOFTWARE_CONFIG}}
          config: {type: OS::Heat::SoftwareConfig}
          group:
            type: OS::Heat::SoftwareDeploymentGroup
            properties:
              config: {get_resource: config}
              signal_transport: NO_SIGNAL
              servers:
                map_merge:
                  repeat: {for_each: {KEY: {get_param: keys}}, template: {KEY: {get_resource: server}}}";
    let members = || stack.run("resource list", "--nested-depth 2 -f json").ok().stdout;
    let mut shown = vec![
        stack.create_with(template, "--parameter keys=s3cretA,s3cretB").ok().stderr,
        members(),
    ];
    for flags in ["--dry-run -f json", ""] {
        let told =
            stack.update_with(template, format!("--parameter keys=s3cretB,s3cretC {flags}")).ok();
        shown.extend([told.stdout, told.stderr]);
    }
    let now = members();
    assert_eq!(
        ["hidden-0", "hidden-1", "hidden-2"].map(|name| now.contains(name)),
        [false, true, true]
    );
    assert_hidden("s3cret", shown.into_iter().chain([now]).chain(stack.events()));
}
