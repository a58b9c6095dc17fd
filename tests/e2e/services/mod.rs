//! Load balancers, alarms, secrets, shares and DNS, and stacks in other places.

mod alarms;
mod any_cloud;
mod queues;
mod remote;
mod secrets;

use serde_json::{Value, json};

fn template(resources: &Value) -> String {
    json!({"heat_template_version": "wallaby", "resources": resources}).to_string()
}
