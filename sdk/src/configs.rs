//! Software configs and deployments, in the shapes of Heat's API. Those that a
//! resource makes are deleted with it. Needs [`Capability::CONFIGS`](crate::Capability::CONFIGS).

use serde_json::Value;

use crate::Result;
use crate::bindings::host::configs as host;
use crate::json::answer;

/// Stores `{"name", "group", "config", "inputs", "outputs", "options"}` and gives its id.
pub fn create_config(config: &Value) -> Result<String> {
    Ok(host::create_config(&config.to_string())?)
}

/// A config that this resource made, or whose id its properties hold.
pub fn config(id: &str) -> Result<Value> {
    answer(host::get_config(id))
}

/// Deletes a config that this resource made.
pub fn delete_config(id: &str) -> Result<()> {
    Ok(host::delete_config(id)?)
}

/// Stores `{"server_id", "config_id", "input_values", "action", "status",
/// "status_reason"}` and gives its id. The properties must hold the server's id.
pub fn create_deployment(deployment: &Value) -> Result<String> {
    Ok(host::create_deployment(&deployment.to_string())?)
}

/// A deployment that this resource made.
pub fn deployment(id: &str) -> Result<Value> {
    answer(host::get_deployment(id))
}

/// Changes the given fields of a deployment that this resource made.
pub fn update_deployment(id: &str, changes: &Value) -> Result<()> {
    Ok(host::update_deployment(id, &changes.to_string())?)
}

/// Makes deployments that name this resource's physical id appear in its
/// metadata. With `notify`, each change also reaches its inbox.
pub fn accept_deployments(notify: bool) -> Result<()> {
    Ok(host::accept_deployments(notify)?)
}
