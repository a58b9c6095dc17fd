//! Configs and deployments, in the shapes of Heat's API.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A script or other configuration for a guest. It never changes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct SoftwareConfig {
    pub id: String,
    pub name: Option<String>,
    /// Which of the guest's tools it is for.
    pub group: Option<String>,
    pub config: Value,
    pub inputs: Option<Vec<Value>>,
    pub outputs: Option<Vec<Value>>,
    pub options: Value,
    pub creation_time: Timestamp,
}

/// A config on its way to one server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct SoftwareDeployment {
    pub id: String,
    pub server_id: String,
    pub config_id: String,
    pub input_values: Value,
    pub output_values: Value,
    pub action: Option<String>,
    pub status: Option<String>,
    pub status_reason: Option<String>,
    pub creation_time: Timestamp,
    pub updated_time: Option<Timestamp>,
}
