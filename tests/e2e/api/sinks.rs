//! `event_sinks`.

use cresset_sim::DEMO;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Remote, group_of, heat, hot, refused};
use crate::harness::{Reply, Site};

fn with_sink(sink: &Value, member: Value) -> Value {
    let template = hot(json!({"group": group_of(3, member)}));
    json!({"stack_name": "web", "template": template, "environment": {"event_sinks": [sink]}})
}

/// The ids of the events in the queue, which is emptied.
fn heard(site: &Site) -> Vec<Value> {
    let (mut ids, client) = (Vec::new(), uuid::Uuid::new_v4().to_string());
    let send = |method, path: &str| {
        Reply::of(site.cloud().request(method, "messaging", path).header("Client-ID", &client))
    };
    loop {
        let page = send(Method::DELETE, "/queues/news/messages?pop=10").json["messages"].take();
        let Some(page) = page.as_array().filter(|it| !it.is_empty()) else { return ids };
        ids.extend(page.iter().map(|message| message["body"]["id"].clone()));
    }
}

#[test]
fn a_queue_hears_each_event_once_through_a_rollback_and_a_delete() {
    let site = Site::new();
    let server = site.serve();
    let sink = json!({"type": "zaqar-queue", "target": "news", "ttl": 120});
    let stack =
        Remote::create(&server.client(&DEMO), &with_sink(&sink, heat("TestResource", json!({}))));
    let mut failing = with_sink(&sink, heat("TestResource", json!({"fail": true})));
    failing["disable_rollback"] = false.into();
    stack.http.put("", &failing).ok();
    stack.reaches("ROLLBACK_COMPLETE");
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");

    let events = stack.http.get("/events?nested_depth=2").ok()["events"].take();
    let mut ids = Vec::from_iter(events.as_array().unwrap().iter().map(|it| it["id"].clone()));
    let mut heard = heard(&site);
    ids.sort_by_key(Value::to_string);
    heard.sort_by_key(Value::to_string);
    assert!(ids.len() > 30);
    assert_eq!(heard, ids);
}

#[test]
fn a_sink_that_could_hear_nothing_is_refused_or_reported() {
    let site = Site::new();
    let server = site.serve();
    let (client, member) = (server.client(&DEMO), || heat("None", json!({})));
    for (sink, cause) in [
        (json!({"type": "kafka", "target": "news"}), "zaqar-queue"),
        (json!({"type": "zaqar-queue"}), "target"),
        (json!({"type": "zaqar-queue", "target": "../x"}), "letters"),
    ] {
        let message = refused(client.post("/stacks", &with_sink(&sink, member())), 400, "Invalid");
        assert!(message.starts_with("event_sinks[0]") && message.contains(cause), "{message}");
    }
    let too_brief = json!({"type": "zaqar-queue", "target": "news", "ttl": 1});
    let stack = Remote::create(&client, &with_sink(&too_brief, member()));
    assert!(stack.http.get("/events").text.contains("The event sink news hears no more"));
}
