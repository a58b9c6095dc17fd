//! The inputs that a guest is given with a deployed config.

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Access;
use inlet::{Directions, Inlet};

use crate::deployment::Options;

/// The config's own inputs with their values, then the deployment's further values.
pub fn given(config: &Value, values: Option<&Object>) -> Vec<Value> {
    let mut values = values.cloned().unwrap_or_default();
    let mut inputs = Vec::new();
    for declared in config.items("inputs") {
        let mut input = declared.as_object().cloned().unwrap_or_default();
        let value = values.shift_remove(declared.text("name"));
        input.entry("type").or_insert_with(|| "String".into());
        input.insert("value".to_owned(), value.unwrap_or_else(|| declared.at("default").clone()));
        inputs.push(input.into());
    }
    let further = values
        .into_iter()
        .map(|(name, value)| json!({"name": name, "type": "String", "value": value}));
    inputs.extend(further);
    inputs
}

/// The inputs that tell a guest's agent what to do, and how to answer.
pub fn for_agent(server: &str, action: &str, options: &Options) -> Result<Vec<Value>> {
    let stack = format!("{}/{}", context::stack_name(), context::stack_id());
    let mut inputs = vec![
        input("deploy_server_id", server, "The server that the config is for."),
        input("deploy_action", action, "What is being done to the deployment."),
        input("deploy_stack_id", &stack, "The deployment's stack."),
        input(
            "deploy_resource_name",
            &context::resource_name(),
            "The deployment's name in its stack.",
        ),
        input(
            "deploy_signal_transport",
            &options.signal_transport,
            "How to send the outputs back.",
        ),
    ];
    match (options.inlet().open()?, options.inlet()) {
        (Directions::Host(access), Inlet::Cfn) => inputs.extend(by_url(&access.signal_url, "POST")),
        (Directions::TempUrl(url), _) => inputs.extend(by_url(&url, "PUT")),
        (Directions::Host(access), _) => inputs.extend(log_in(&access)),
        (Directions::Queue(access, queue), _) => {
            inputs.extend(log_in(&access));
            inputs.push(input("deploy_queue_id", &queue, "The queue to post the outputs to."));
        }
        (Directions::None, _) => {}
    }
    Ok(inputs)
}

fn input(name: &str, value: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "type": "String", "value": value})
}

fn by_url(url: &str, method: &str) -> [Value; 2] {
    [
        input("deploy_signal_id", url, "The URL to send the outputs to."),
        input("deploy_signal_verb", method, "The HTTP method to send them with."),
    ]
}

fn log_in(access: &Access) -> [Value; 6] {
    [
        input("deploy_auth_url", &access.auth_url, "Where to log in."),
        input("deploy_username", &access.username, "The name to log in with."),
        input("deploy_user_id", &access.user_id, "The user id to log in with."),
        input("deploy_password", &access.password, "The password to log in with."),
        input("deploy_project_id", &access.project_id, "The project to log in to."),
        input("deploy_region_name", &access.region_name, "The region to use."),
    ]
}
