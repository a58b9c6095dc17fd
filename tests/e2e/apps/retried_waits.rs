//! A wait that has failed can be tried again, and the retry waits for new signals.

use reqwest::Method;
use serde_json::{Value, json};

use super::fleet::{self, steps};
use crate::harness::{Http, Process, Reply, Site, Stack};

const LISTEN: &str = "--listen 127.0.0.1:0";

/// A handle, a server that is given its URL, and a condition that waits after the server.
#[derive(Clone, Copy)]
struct Shape {
    /// None for CloudFormation's types.
    transport: Option<&'static str>,
    count: u8,
    timeout: u16,
    script: &'static str,
}

const HOT: Shape = Shape { transport: Some("TOKEN_SIGNAL"), count: 1, timeout: 600, script: "one" };
const CFN: Shape = Shape { transport: None, ..HOT };

impl Shape {
    fn template(self) -> String {
        let Self { count, timeout, .. } = self;
        let reference = json!({"get_resource": "handle"});
        let (handle, mut wait, url, data) = match self.transport {
            Some(transport) => (
                json!({
                    "type": "OS::Heat::WaitConditionHandle",
                    "properties": {"signal_transport": transport},
                }),
                json!({
                    "type": "OS::Heat::WaitCondition",
                    "properties": {"handle": reference, "count": count, "timeout": timeout},
                }),
                json!([{"get_attr": ["handle", "curl_cli"]}, {"get_attr": ["handle", "signal"]}]),
                "data",
            ),
            None => (
                json!({"type": "AWS::CloudFormation::WaitConditionHandle"}),
                json!({
                    "type": "AWS::CloudFormation::WaitCondition",
                    "properties": {"Handle": reference, "Count": count, "Timeout": timeout},
                }),
                reference,
                "Data",
            ),
        };
        wait["depends_on"] = "server".into();
        let mut server = fleet::server("");
        server["properties"]["user_data"] = json!({
            "str_replace": {"template": format!("{} URL", self.script), "params": {"URL": url}},
        });
        let template = json!({
            "heat_template_version": "wallaby",
            "resources": {"handle": handle, "server": server, "wait": wait},
            "outputs": {"data": {"value": {"get_attr": ["wait", data]}}},
        });
        template.to_string()
    }

    /// Starts a create or an update, and returns once the condition waits.
    fn start(self, stack: &Stack<'_>, verb: &str, args: &str) -> Process {
        let mut command = stack.start_with(verb, &self.template(), format!("{LISTEN} {args}"));
        command.until("the condition waited", |command| {
            let printed = command.printed();
            ["CREATE", "UPDATE"].iter().any(|it| printed.contains(&format!("wait]: {it}_IN_PRO")))
        });
        command
    }

    /// Sends a signal, through Swift or Zaqar where those hold it.
    fn signal(self, site: &Site, id: &str, status: &str) {
        let body = match self.transport {
            Some(_) => json!({"id": id, "status": status, "reason": "so", "data": id}),
            None => json!({"UniqueId": id, "Status": status, "Reason": "so", "Data": id}),
        };
        let stack = site.stack("s");
        let way = || -> Value {
            stack.resource("handle")["attributes"]["signal"].as_str().unwrap().parse().unwrap()
        };
        match self.transport {
            Some("TEMP_URL_SIGNAL") => {
                let url = way()["alarm_url"].as_str().unwrap().to_owned();
                Http::new(&url, None).put("", &body).ok();
            }
            Some("ZAQAR_SIGNAL") => {
                let path = format!("/queues/{}/messages", way()["queue_id"].as_str().unwrap());
                let request = site.cloud().request(Method::POST, "messaging", &path);
                let request = request.header("Client-ID", "3381af92-2b9e-11e3-b191-71861300734c");
                let messages = json!({"messages": [{"body": body, "ttl": 3600}]});
                Reply::of(request.json(&messages)).ok();
            }
            _ => drop(stack.run("resource signal", ["handle", "--data", &body.to_string()]).ok()),
        }
    }
}

fn data(stack: &Stack<'_>) -> Value {
    stack.output("data").as_str().unwrap().parse().unwrap()
}

#[test]
fn a_retry_forgets_the_failures_over_every_transport_and_keeps_the_server() {
    let others = ["CFN_SIGNAL", "HEAT_SIGNAL", "TEMP_URL_SIGNAL", "ZAQAR_SIGNAL"];
    let others = others.map(|transport| Shape { transport: Some(transport), ..HOT });
    for shape in [HOT, CFN].into_iter().chain(others) {
        let site = Site::new();
        let stack = site.stack("s");
        let create = shape.start(&stack, "create", "");
        shape.signal(&site, "first", "FAILURE");
        create.wait().fails("WaitConditionFailure");
        shape.signal(&site, "late", "FAILURE");
        let server = stack.physical_id("server");

        let plan = stack.update_with(&shape.template(), "--dry-run").ok().stdout;
        assert_eq!(Vec::from_iter(steps(&plan).into_keys()), ["handle", "wait"], "{plan}");
        let retry = shape.start(&stack, "update", "");
        shape.signal(&site, "again", "SUCCESS");
        retry.wait().ok();
        assert_eq!(
            (data(&stack), stack.physical_id("server")),
            (json!({"again": "again"}), server)
        );
        assert_eq!(stack.update_with(&shape.template(), "--dry-run").ok().stdout, "No changes.\n");
    }
}

#[test]
fn a_new_server_is_judged_by_its_own_signals_and_earlier_successes_count() {
    let site = Site::new();
    let (stack, shape) = (site.stack("s"), Shape { count: 2, ..HOT });
    let create = shape.start(&stack, "create", "");
    shape.signal(&site, "disk", "SUCCESS");
    shape.signal(&site, "app", "FAILURE");
    create.wait().fails("WaitConditionFailure");

    let second = Shape { script: "two", ..shape }.start(&stack, "update", "");
    shape.signal(&site, "app", "FAILURE");
    second.wait().fails("WaitConditionFailure");

    let third = Shape { script: "three", ..shape }.start(&stack, "update", "");
    shape.signal(&site, "other", "SUCCESS");
    third.wait().ok();
    assert_eq!(data(&stack), json!({"disk": "disk", "other": "other"}));
}

#[test]
fn a_success_that_comes_after_the_time_out_ends_the_retry() {
    let site = Site::new();
    let (stack, shape) = (site.stack("s"), Shape { timeout: 1, ..HOT });
    stack.create_with(&shape.template(), LISTEN).fails("0 of 1 received");
    let server = stack.physical_id("server");
    shape.signal(&site, "slow", "SUCCESS");
    stack.update(&shape.template()).ok();
    assert_eq!(stack.physical_id("server"), server);
}

#[test]
fn a_failure_at_a_higher_count_is_rolled_back() {
    for shape in [HOT, CFN] {
        let site = Site::new();
        let stack = site.stack("s");
        let create = shape.start(&stack, "create", "");
        shape.signal(&site, "first", "SUCCESS");
        create.wait().ok();
        let before = site.inventory();
        let update = Shape { count: 2, ..shape }.start(&stack, "update", "--rollback enabled");
        shape.signal(&site, "second", "FAILURE");
        update.wait().fails("WaitConditionFailure");
        assert_eq!((stack.status(), site.inventory()), ("ROLLBACK_COMPLETE".to_owned(), before));
        assert_eq!(data(&stack), json!({"first": "first"}));
    }
}
