//! Each case in `tests/conformance` must give Heat's outputs, or fail at Heat's stage.
//!
//! Where Cresset differs on purpose, the case says `why`, and `cresset` holds the stage or those
//! of the outputs that it gives instead.

use cresset_sim::DEMO;
use serde_json::{Value, json};

use crate::harness::{Http, Site, repository, wait_for};

/// The stack, once nothing is being done to it.
fn at_rest(stack: &Http) -> Value {
    wait_for("the stack to come to rest", || {
        (stack.get("/watch").ok()["finished"] == true).then_some(())
    });
    stack.get("").ok()["stack"].take()
}

/// What happened, in the form of a case's `expect`, and the words that went with it.
fn outcome(client: &Http, case: &Value) -> (Value, String) {
    let mut body = case.clone();
    body.as_object_mut()
        .unwrap()
        .retain(|key, _| !["name", "expect", "cresset", "why"].contains(&&key[..]));
    body["stack_name"] = "conformance".into();
    let reply = client.post("/stacks", &body);
    if reply.status != 201 {
        assert!(reply.status < 500, "{}: {}", case["name"], reply.text);
        return (json!({"stage": "validate"}), reply.json["error"]["message"].to_string());
    }
    let http = Http::new(reply.header("location"), client.token.as_deref());
    let stack = at_rest(&http);
    http.delete("").ok();
    assert_eq!(at_rest(&http)["stack_status"], "DELETE_COMPLETE", "{}", case["name"]);

    if stack["stack_status"] != "CREATE_COMPLETE" {
        return (json!({"stage": "create"}), stack["stack_status_reason"].to_string());
    }
    let outputs = stack["outputs"].as_array().unwrap();
    if let Some(error) = outputs.iter().find_map(|output| output.get("output_error")) {
        return (json!({"stage": "output"}), error.to_string());
    }
    let pair = |it: &Value| (it["output_key"].as_str().unwrap().into(), it["output_value"].clone());
    (json!({"outputs": Value::Object(outputs.iter().map(pair).collect())}), String::new())
}

fn expectation(case: &Value) -> Value {
    let mut expected = case["expect"].clone();
    let Some(ours) = case.get("cresset") else { return expected };
    match (expected["outputs"].as_object_mut(), ours["outputs"].as_object()) {
        (Some(outputs), Some(ours)) => outputs.extend(ours.clone()),
        _ => expected = ours.clone(),
    }
    expected
}

fn assert_agreement(file: &str, least_cases: usize) {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let text = std::fs::read_to_string(repository("tests/conformance").join(file)).unwrap();
    assert!(text.lines().count() >= least_cases);
    let disagreement = |line: &str| {
        let case: Value = serde_json::from_str(line).unwrap();
        let (ours, words) = outcome(&client, &case);
        let expected = expectation(&case);
        (ours != expected)
            .then(|| format!("{}\n  wanted: {expected}\n  got: {ours} {words}", case["name"]))
    };
    let found: Vec<_> = text.lines().filter_map(disagreement).collect();
    assert!(found.is_empty(), "{} cases differ:\n{}", found.len(), found.join("\n"));
}

#[test]
fn functions_parameters_and_formats_agree_with_heat() {
    assert_agreement("cases.jsonl", 296);
}

#[test]
fn environments_nesting_and_properties_agree_with_heat() {
    assert_agreement("more.jsonl", 200);
}
