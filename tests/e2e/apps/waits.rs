//! Waiting for guests, with no server: the command itself takes the signals.

use serde_json::{Value, json};

use crate::harness::{Http, Process, Site, Stack};

const WAITING: &str = "
heat_template_version: wallaby
parameters:
  timeout: {type: number, default: 600}
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  wait:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, count: 2, timeout: {get_param: timeout}}
outputs:
  data: {value: {get_attr: [wait, data]}}
";
const LISTEN: &str = "--listen 127.0.0.1:0";

fn start_waiting(stack: &Stack<'_>) -> (Process, Http) {
    let mut create = stack.start_with("create", WAITING, LISTEN);
    create.until_printed("wait]: CREATE_IN_PROGRESS");
    let access = &stack.resource("handle")["attributes"];
    (create, Http::new(access["endpoint"].as_str().unwrap(), access["token"].as_str()))
}

#[test]
fn a_signal_counts_once_and_outlives_the_command_that_took_it() {
    let site = Site::new();
    let stack = site.stack("s");
    let (create, guest) = start_waiting(&stack);
    for data in ["early", "again"] {
        guest.post("", &json!({"id": "a", "data": data})).ok();
    }
    create.kill();

    let wait = stack.start("wait", LISTEN);
    stack.run("resource signal", ["handle", "--data", r#"{"id": "b", "data": 2}"#]).ok();
    wait.wait().ok();
    let data: Value = stack.output("data").as_str().unwrap().parse().unwrap();
    assert_eq!(data, json!({"a": "again", "b": 2}));
}

#[test]
fn a_guests_failure_or_silence_fails_the_wait_and_says_which() {
    let site = Site::new();
    let (create, guest) = start_waiting(&site.stack("failed"));
    guest.post("", &json!({"status": "FAILURE", "reason": "no disk"})).ok();
    create.wait().fails("WaitConditionFailure: no disk");

    let silent =
        site.stack("silent").create_with(WAITING, format!("{LISTEN} --parameter timeout=1"));
    silent.fails("0 of 2 received");
}

#[test]
fn without_an_address_for_guests_the_error_says_what_is_needed() {
    Site::new().stack("s").create(WAITING).fails("--listen");
}

#[test]
fn a_deployment_gives_the_guests_outputs_or_its_failure() {
    const DEPLOYING: &str = "
heat_template_version: wallaby
parameters:
  who: {type: string, default: world}
resources:
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, user_data_format: SOFTWARE_CONFIG}
  config:
    type: OS::Heat::SoftwareConfig
    properties: {group: script, config: greet, inputs: [name: who], outputs: [name: greeting]}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: config}
      input_values: {who: {get_param: who}}
outputs:
  greeting: {value: {get_attr: [deployment, greeting]}}
";
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("s"));
    let answer = |verb: &str, who: &str, body: Value| {
        let mut command =
            stack.start_with(verb, DEPLOYING, format!("{LISTEN} --parameter who={who}"));
        command.until_printed("_IN_PROGRESS");
        command.until("the guest had its deployment", |_| {
            let polled = stack.run("resource metadata", "server -f json");
            polled.stdout.contains(&format!("\"{who}\""))
        });
        stack.run("resource signal", ["deployment", "--data", &body.to_string()]).ok();
        command.wait()
    };
    answer("create", "world", json!({"deploy_status_code": 0, "greeting": "hello"})).ok();
    assert_eq!(stack.output("greeting"), "hello");
    answer("update", "moon", json!({"deploy_status_code": 3})).fails("status code: 3");
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}
