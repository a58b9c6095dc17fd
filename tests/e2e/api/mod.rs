//! `cresset serve`, as Heat's clients, guests and operators meet it.

mod alarms;
mod budgets;
mod cloudformation;
mod console;
mod credentials;
mod exports;
#[cfg(target_os = "linux")]
mod full_disk;
mod growth;
mod guests;
mod hidden;
mod identity;
mod isolation;
mod logs;
mod migration;
mod neighbours;
mod nested;
mod operations;
mod operators_rules;
pub mod people;
mod quotas;
mod reading;
mod secrets;
mod sinks;
mod sources;
mod stacks;
mod telling;
mod trusts;

use rand::{Rng as _, SeedableRng as _};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Http, Reply, wait_for};

/// Two resources, of which the second reads the first.
const PAIR: &str = "
heat_template_version: wallaby
description: A pair
parameters:
  word: {type: string, default: one}
  extra: {type: string, default: none}
resources:
  first: {type: OS::Heat::TestResource, properties: {value: {get_param: word}}}
  second: {type: OS::Heat::Value, properties: {value: {get_attr: [first, output]}}}
outputs:
  said: {value: {get_attr: [second, value]}}
";

/// A stack that completes once its handle has been signalled.
const WAITING: &str = "
heat_template_version: wallaby
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 600}}
outputs:
  data: {value: {get_attr: [wait, data]}}
";

fn body(name: &str, template: &str) -> Value {
    json!({"stack_name": name, "template": template})
}

fn hot(resources: Value) -> Value {
    json!({"heat_template_version": "wallaby", "resources": resources})
}

/// A resource whose type's name starts with `OS::Heat::`.
fn heat(type_name: &str, properties: Value) -> Value {
    json!({"type": format!("OS::Heat::{type_name}"), "properties": properties})
}

fn group_of(count: usize, member: Value) -> Value {
    heat("ResourceGroup", json!({"count": count, "resource_def": member}))
}

/// A text of this length that no compression shortens by half.
fn noise(seed: u64, length: usize) -> String {
    let letters = rand::rngs::StdRng::seed_from_u64(seed).sample_iter(rand::distr::Alphanumeric);
    letters.take(length).map(char::from).collect()
}

/// One field of each object in an array.
#[track_caller]
fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

/// Asserts the status and the type of an error in Heat's shape, and gives its message.
#[track_caller]
fn refused(reply: Reply, status: u16, kind: &str) -> String {
    assert_eq!(
        (reply.status, &reply.json["error"]["type"]),
        (status, &json!(kind)),
        "{}",
        reply.text
    );
    assert_eq!(reply.json["code"], status);
    reply.json["error"]["message"].as_str().unwrap().to_owned()
}

/// A stack on a server.
struct Remote {
    /// Its paths start at the stack's own URL.
    http: Http,
    id: String,
}

impl Remote {
    #[track_caller]
    fn begin(client: &Http, body: &Value) -> Self {
        let reply = client.post("/stacks", body);
        assert_eq!(reply.status, 201, "{}", reply.text);
        let http = Http::new(reply.header("location"), client.token.as_deref());
        Self { http, id: reply.json["stack"]["id"].as_str().unwrap().to_owned() }
    }

    #[track_caller]
    fn create(client: &Http, body: &Value) -> Self {
        let stack = Self::begin(client, body);
        stack.reaches("CREATE_COMPLETE");
        stack
    }

    #[track_caller]
    fn show(&self) -> Value {
        self.http.get("").ok()["stack"].take()
    }

    /// Waits until the stack is at rest, and asserts its status.
    #[track_caller]
    fn reaches(&self, status: &str) -> Value {
        wait_for("the stack to come to rest", || {
            (self.http.get("/watch").ok()["finished"] == true).then_some(())
        });
        let stack = self.show();
        assert_eq!(stack["stack_status"], status, "{}", stack["stack_status_reason"]);
        stack
    }

    /// A resource, once it has the status.
    #[track_caller]
    fn resource_at(&self, name: &str, status: &str) -> Value {
        wait_for(&format!("{name} to be {status}"), || {
            let resource = self.http.get(&format!("/resources/{name}")).json["resource"].clone();
            (resource["resource_status"] == status).then_some(resource)
        })
    }

    #[track_caller]
    fn output(&self, name: &str) -> Value {
        self.http.get(&format!("/outputs/{name}")).ok()["output"]["output_value"].take()
    }

    /// The stack that one of its resources holds.
    #[track_caller]
    fn child(&self, name: &str) -> Http {
        let resource = self.http.get(&format!("/resources/{name}")).ok();
        let links = resource["resource"]["links"].as_array().unwrap();
        let nested = links.iter().find(|link| link["rel"] == "nested").unwrap();
        Http::new(nested["href"].as_str().unwrap(), self.http.token.as_deref())
    }

    fn patch(&self, path: &str, body: &Value) -> Reply {
        Reply::of(self.http.request(Method::PATCH, path).json(body))
    }

    /// A client at the signal URL of the handle in [`WAITING`], with the guest's token.
    #[track_caller]
    fn guest(&self) -> Http {
        let attributes = &self.resource_at("handle", "CREATE_COMPLETE")["attributes"];
        Http::new(attributes["endpoint"].as_str().unwrap(), attributes["token"].as_str())
    }
}
