//! The types of the services beyond servers, volumes and networks, and stacks in other places.

mod access_keys;
mod alarms;
mod any_cloud;
mod images;
mod listing;
mod platforms;
mod queues;
mod remote;
mod secrets;

use serde_json::{Value, json};

fn template(resources: &Value) -> String {
    json!({"heat_template_version": "wallaby", "resources": resources}).to_string()
}
