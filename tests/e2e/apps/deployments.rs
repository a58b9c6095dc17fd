//! A deployment that has failed stands in the way of neither a retry nor a delete.

use serde_json::{Value, json};

use super::fleet::{self, AT_THE_GATE, ROLLED_BACK, around, steps, switch};
use crate::harness::{Http, Process, Site, Stack};

const LISTEN: &str = "--listen 127.0.0.1:0";

/// A server, a config, and a deployment that has these properties beside its usual ones.
fn template(properties: &Value) -> Value {
    let mut server = fleet::server("boot");
    server["properties"]["user_data_format"] = "SOFTWARE_CONFIG".into();
    let mut all =
        json!({"server": {"get_resource": "server"}, "config": {"get_resource": "config"}});
    all.as_object_mut().unwrap().extend(properties.as_object().unwrap().clone());
    json!({
        "heat_template_version": "wallaby",
        "resources": {
            "server": server,
            "config": {
                "type": "OS::Heat::StructuredConfig",
                "properties": {"config": {"run": {"get_input": "release"}}},
            },
            "deployment": {"type": "OS::Heat::StructuredDeployment", "properties": all},
        },
    })
}

/// The config that the guest is offered, or null.
fn offered(stack: &Stack<'_>) -> Value {
    let polled = stack.run("resource metadata", "server -f json").stdout;
    polled.parse::<Value>().unwrap_or_default()["deployments"][0].clone()
}

fn input(config: &Value, name: &str) -> Value {
    let mut inputs = config["inputs"].as_array().into_iter().flatten();
    inputs.find(|input| input["name"] == name).map(|input| input["value"].clone()).into()
}

/// Waits until the command has offered the guest another config than `before`, and gives it.
fn next_offer(stack: &Stack<'_>, command: &mut Process, before: &Value) -> Value {
    command.until("the guest had a new config", |_| {
        let now = offered(stack);
        !now.is_null() && now["id"] != before["id"]
    });
    offered(stack)
}

fn answer(stack: &Stack<'_>, code: u8) {
    let body = json!({"deploy_status_code": code}).to_string();
    // A command that takes the signal may report the end of the operation as its own.
    let _ = stack.run("resource signal", ["deployment", "--data", &body]);
}

#[test]
fn a_retry_runs_the_config_again_and_ignores_the_answer_to_an_earlier_run() {
    let site = Site::new();
    let stack = site.stack("s");
    let run = |verb: &str, release: &str, code: u8| {
        let properties = json!({
            "signal_transport": "TEMP_URL_SIGNAL",
            "actions": ["CREATE", "UPDATE", "DELETE"],
            "input_values": {"release": release},
        });
        let before = offered(&stack);
        let mut command = stack.start_with(verb, &template(&properties).to_string(), "");
        let config = next_offer(&stack, &mut command, &before);
        let swift = Http::new(input(&config, "deploy_signal_id").as_str().unwrap(), None);
        swift.put("", &json!({"deploy_status_code": code})).ok();
        (command.wait(), swift)
    };
    run("create", "one", 0).0.ok();
    let ids = || ["server", "deployment"].map(|name| stack.physical_id(name));
    let before = ids();
    let (failed, swift) = run("update", "two", 3);
    failed.fails("status code: 3");
    swift.put("", &json!({"deploy_status_code": 4})).ok();
    run("update", "two", 0).0.ok();
    assert_eq!(ids(), before);
}

#[test]
fn a_delete_does_not_wait_where_no_guest_can_answer() {
    let at_delete = |server: Value| template(&json!({"actions": ["DELETE"], "server": server}));
    let own = at_delete(json!({"get_resource": "server"}));
    let mut deaf = own.clone();
    deaf["resources"]["server"]["properties"]["user_data_format"] = "RAW".into();
    let unfillable = template(&json!({"actions": ["DELETE"], "input_values_validate": "STRICT"}));
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("s"));

    for server in ["", "no such/server", "detail", "0b8a3c1e-0000-4000-8000-000000000000"] {
        stack.create(&at_delete(server.into()).to_string()).ok();
        stack.delete().ok();
    }
    stack.create_with(&deaf.to_string(), LISTEN).fails("takes no deployments");
    stack.delete().ok();
    stack.create_with(&unfillable.to_string(), LISTEN).ok();
    stack.run("delete", format!("--yes {LISTEN}")).ok();
    stack.create_with(&own.to_string(), LISTEN).ok();
    switch(&site, &stack.physical_id("server"), false);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_retry_does_not_wait_for_the_server_that_took_no_deployments() {
    let mended = template(&json!({"actions": ["DELETE"]}));
    let mut deaf = mended.clone();
    deaf["resources"]["server"]["properties"]["user_data_format"] = "RAW".into();
    let site = Site::new();
    let stack = site.stack("s");
    stack.create_with(&deaf.to_string(), LISTEN).fails("takes no deployments");
    stack.update_with(&mended.to_string(), LISTEN).ok();
}

#[test]
fn a_config_that_fails_at_delete_stops_only_the_first_delete() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("s"));
    stack.create_with(&template(&json!({"actions": ["DELETE"]})).to_string(), LISTEN).ok();
    let delete = || {
        let before = offered(&stack);
        let mut command = stack.start("delete", format!("--yes {LISTEN}"));
        next_offer(&stack, &mut command, &before);
        answer(&stack, 3);
        command.wait()
    };
    delete().fails("status code: 3");
    delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_deployment_group_rolls_only_where_a_deployment_changes() {
    let group = |names: &[&str], release: &str| {
        let servers =
            names.iter().map(|name| ((*name).to_owned(), json!({"get_resource": "server"})));
        let mut whole = around(&json!({
            "type": "OS::Heat::SoftwareDeploymentGroup",
            "update_policy": {"rolling_update": {"max_batch_size": 1}},
            "properties": {
                "servers": Value::from_iter(servers),
                "input_values": {"release": release},
                "signal_transport": "NO_SIGNAL",
            },
        }));
        whole["resources"]["server"] = template(&json!({}))["resources"]["server"].take();
        whole.to_string()
    };
    let site = Site::new();
    let stack = site.stack("s");
    let deployments = || {
        let mut polled = stack.run("resource metadata", "server -f json").json();
        polled["deployments"].take()
    };
    stack.create_with(&group(&["a", "b"], "one"), LISTEN).ok();
    let before = deployments();
    stack.update_with(&group(&["a", "c", "d"], "one"), ROLLED_BACK).fails(AT_THE_GATE);
    assert_eq!(deployments(), before);

    let plan = stack.update_with(&group(&["a", "b"], "two"), "--dry-run").ok().stdout;
    assert_eq!(Vec::from_iter(steps(&plan).into_keys()), ["fleet", "fleet.a", "fleet.b"]);
    let progress = stack.update(&group(&["a", "b"], "two")).ok().stderr;
    let at = |event: &str| progress.find(event).unwrap();
    assert!(at("b]: UPDATE_COMPLETE") < at("a]: UPDATE_IN_PROGRESS"), "{progress}");
    let releases =
        deployments().as_array().unwrap().iter().map(|it| input(it, "release")).collect();
    assert_eq!(Value::Array(releases), json!(["two", "two"]));
}

#[test]
fn a_deployment_that_nothing_waits_for_any_more_has_failed() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&cresset_sim::DEMO);
    let created =
        client.post("/stacks", &json!({"stack_name": "s", "template": template(&json!({}))})).ok();
    let path = format!("/stacks/s/{}", created["stack"]["id"].as_str().unwrap());
    let statuses = || {
        let all = client.get("/software_deployments").ok()["software_deployments"].take();
        Vec::from_iter(all.as_array().unwrap().iter().map(|it| it["status"].clone()))
    };
    crate::harness::wait_until("the deployment", || statuses() == ["IN_PROGRESS"]);

    // The next update stops the wait, and the old deployment stays while that update is held.
    client.post(&format!("{path}/actions"), &json!({"cancel_without_rollback": null})).ok();
    let held = json!({"resource_registry": {"resources": {"server": {"hooks": "pre-update"}}}});
    client.put(&path, &json!({"template": template(&json!({})), "environment": held})).ok();
    crate::harness::wait_until("its failure", || statuses() == ["FAILED"]);
}
