//! A guest's credentials open its own resource, and nothing else.

use cresset_sim::DEMO;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Remote, WAITING, body};
use crate::harness::{Http, Reply, Site};

const SIGNED: &str = "
heat_template_version: wallaby
resources:
  handle: {type: AWS::CloudFormation::WaitConditionHandle}
  other: {type: AWS::CloudFormation::WaitConditionHandle}
  wait: {type: AWS::CloudFormation::WaitCondition, properties: {Handle: {get_resource: handle}, Timeout: 600}}
outputs:
  url: {value: {get_resource: handle}}
  data: {value: {get_attr: [wait, Data]}}
";

fn data(stack: &Remote) -> Value {
    serde_json::from_str(stack.output("data").as_str().unwrap()).unwrap()
}

#[test]
fn a_signed_url_takes_a_signal_for_its_own_resource_only() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::begin(&server.client(&DEMO), &body("web", SIGNED));
    stack.resource_at("wait", "CREATE_IN_PROGRESS");
    let url = stack.output("url").as_str().unwrap().to_owned();
    // As `cfn-signal` sends it: with no content type.
    let message =
        json!({"Status": "SUCCESS", "Reason": "up", "UniqueId": "1", "Data": "ready"}).to_string();
    let send = |method, url: &str| {
        Reply::of(server.anonymous().request(method, url).body(message.clone()))
    };

    for (method, altered) in [
        (Method::PUT, url.replace("/handle?", "/other?")),
        (Method::PUT, url.replace("&Signature=", "&Signature=x")),
        (Method::POST, url.replace("/waitcondition/", "/signal/")),
    ] {
        let reply = send(method, &altered);
        assert!(
            reply.status == 403 && reply.text.contains("<Code>AccessDenied</Code>"),
            "{altered}: {reply:?}"
        );
    }
    send(Method::PUT, &url).ok();
    stack.reaches("CREATE_COMPLETE");
    assert_eq!(data(&stack), json!({"1": "ready"}));

    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
    assert_eq!(send(Method::PUT, &url).status, 403);
    assert!(!server.stop().ok().stderr.contains(url.rsplit('=').next().unwrap()));
}

#[test]
fn an_acknowledged_signal_survives_a_crash() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::begin(
        &server.client(&DEMO),
        &body("web", &WAITING.replace("600", "600, count: 2")),
    );
    let guest = stack.guest();
    guest.post("", &json!({"id": "a", "data": "before"})).ok();
    let _server = server.crash_and_restart();
    guest.post("", &json!({"id": "b", "data": "after"})).ok();
    stack.reaches("CREATE_COMPLETE");
    assert_eq!(data(&stack), json!({"a": "before", "b": "after"}));
}

#[test]
fn the_guests_own_address_serves_nothing_but_signals_and_metadata() {
    let site = Site::new();
    site.configure("[guests]\nlisten = '127.0.0.1:0'\nmax_signal_bytes = 100");
    let server = site.serve();
    let stack = Remote::begin(&server.client(&DEMO), &body("web", WAITING));
    let guest = stack.guest();
    assert!(!guest.base.starts_with(&server.url));

    assert!(guest.get(&guest.base.replace("/signal", "/metadata")).ok()["metadata"].is_object());
    assert_eq!(guest.get(&guest.base.replace("handle/signal", "wait/metadata")).status, 403);
    assert_eq!(
        stack.http.get(&guest.base.replace("/resources/handle/signal", "/template")).status,
        404
    );
    assert_eq!(guest.post("", &json!({"data": "x".repeat(100)})).status, 413);
    guest.post("", &Value::Null).ok();
    stack.reaches("CREATE_COMPLETE");
}

#[test]
fn an_agent_logs_in_and_finds_its_metadata_through_the_catalog() {
    let site = Site::new();
    let server = site.serve();
    let template = WAITING.replace(
        "Handle}",
        "Handle, properties: {signal_transport: HEAT_SIGNAL}, metadata: {a: 1}}",
    );
    let stack = Remote::begin(&server.client(&DEMO), &body("web", &template));
    let signal = &stack.resource_at("handle", "CREATE_COMPLETE")["attributes"]["signal"];
    let given: Value =
        signal.as_str().map_or(signal.clone(), |text| serde_json::from_str(text).unwrap());
    let log_in = |password: &Value| {
        let identity = json!({"methods": ["password"], "password": {"user": {"id": given["user_id"], "password": password}}});
        let auth = json!({"identity": identity, "scope": {"project": {"id": given["project_id"]}}});
        Http::new(given["auth_url"].as_str().unwrap(), None)
            .post("/auth/tokens", &json!({"auth": auth}))
    };
    assert_eq!(log_in(&json!("wrong")).status, 401);

    let reply = log_in(&given["password"]);
    let catalog = reply.json["token"]["catalog"].as_array().unwrap();
    let entry = catalog.iter().find(|entry| entry["type"] == "orchestration").unwrap();
    let agent = Http::new(
        entry["endpoints"][0]["url"].as_str().unwrap(),
        Some(reply.header("x-subject-token")),
    );
    let own = agent.get("/stacks/web").header("location").to_owned();
    assert_eq!(agent.get(&format!("{own}/resources/handle/metadata")).ok()["metadata"]["a"], 1);
    assert_eq!(agent.get(&own).status, 403);
}
