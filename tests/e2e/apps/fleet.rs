//! What the tests of groups share: templates, and ways to read a plan and the cloud.

use std::collections::BTreeMap;

use cresset_sim::{Effect, Fault};
use serde_json::{Value, json};

use crate::harness::{Site, wait_until};

/// A server that is replaced when its script changes.
pub fn server(script: &str) -> Value {
    let properties = json!({"user_data": script, "image": "cirros", "flavor": "m1.tiny"});
    json!({"type": "OS::Nova::Server", "properties": properties})
}

/// A template with the resource `fleet`. After it comes `gate`, which the parameter
/// `broken` fails, and which only a change of that parameter updates.
pub fn around(fleet: &Value) -> Value {
    json!({
        "heat_template_version": "wallaby",
        "parameters": {"broken": {"type": "boolean", "default": false}},
        "resources": {
            "fleet": fleet,
            "gate": {
                "type": "OS::Heat::TestResource",
                "depends_on": "fleet",
                "properties": {"fail": {"get_param": "broken"}},
            },
        },
    })
}

/// The arguments of an update that fails at `gate`.
pub const BROKEN: &str = "--parameter broken=true --rollback disabled";
/// The arguments of one that is then rolled back.
pub const ROLLED_BACK: &str = "--parameter broken=true --rollback enabled";
/// What such an update says.
pub const AT_THE_GATE: &str = "Test Resource failed gate";

/// One field of each server, sorted.
pub fn servers(site: &Site, field: &str) -> Vec<String> {
    let listed = site.cloud().get("compute", "/servers/detail");
    let field = |server: &Value| server[field].as_str().unwrap().to_owned();
    let mut values: Vec<_> = listed["servers"].as_array().unwrap().iter().map(field).collect();
    values.sort();
    values
}

/// How many of these servers still exist.
pub fn survivors(site: &Site, ids: &[String]) -> usize {
    servers(site, "id").iter().filter(|id| ids.contains(id)).count()
}

/// A fault by which a new server ends in error.
pub fn failed_boot() -> Fault {
    let effect = Effect::EndsInError { message: "no valid host".to_owned() };
    Fault::new(effect).method("POST").path("/servers$")
}

/// Starts or stops a server behind the stack's back.
pub fn switch(site: &Site, id: &str, on: bool) {
    let (action, status) = if on { ("os-start", "ACTIVE") } else { ("os-stop", "SHUTOFF") };
    site.cloud().post("compute", &format!("/servers/{id}/action"), &json!({action: null}));
    wait_until(status, || {
        site.cloud().get("compute", &format!("/servers/{id}"))["server"]["status"] == status
    });
}

/// The mark of each step in a plan's text, such as `+/-`, by the resource's path.
pub fn steps(plan: &str) -> BTreeMap<&str, &str> {
    let headings = plan.lines().filter(|line| !line.starts_with(char::is_alphanumeric));
    let steps = headings.filter_map(|line| line.split_once(" (")?.0.split_once(' '));
    steps.filter(|(mark, _)| !mark.is_empty()).map(|(mark, path)| (path, mark)).collect()
}

/// The most resources named `server` that were being made at one time, by an operation's output.
pub fn widest(progress: &str) -> i32 {
    let step = |line: &str| match line {
        _ if line.contains("server]: CREATE_IN_PROGRESS") => 1,
        _ if line.contains("server]: CREATE_COMPLETE") => -1,
        _ => 0,
    };
    let running = progress.lines().scan(0, |sum, line| {
        *sum += step(line);
        Some(*sum)
    });
    running.max().unwrap()
}
