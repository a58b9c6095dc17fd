//! Configs and deployments, in the shapes of Heat's API.

use cresset_template::weight;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::records::Location;
use crate::text::shorten;

/// A script or other configuration for a guest. It never changes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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

/// What a list shows of a config.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct ConfigHead {
    pub id: String,
    pub name: Option<String>,
    pub group: Option<String>,
    pub creation_time: Timestamp,
}

impl SoftwareConfig {
    pub(super) fn head(&self) -> ConfigHead {
        let Self { id, name, group, creation_time, .. } = self;
        let [name, group] = [name, group].map(|text| text.clone().map(shorten));
        ConfigHead { id: id.clone(), name, group, creation_time: *creation_time }
    }

    /// About how many bytes of memory it takes.
    pub(super) fn weight(&self) -> usize {
        let listed = self.inputs.iter().chain(&self.outputs).flatten();
        let texts = self.name.iter().chain(&self.group).map(String::len);
        listed.chain([&self.config, &self.options]).map(weight).chain(texts).sum()
    }
}

/// A config on its way to one server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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

impl SoftwareDeployment {
    /// About how many bytes of memory it takes.
    pub(super) fn weight(&self) -> usize {
        let texts = [&self.action, &self.status, &self.status_reason].into_iter().flatten();
        let texts: usize = texts.chain([&self.server_id]).map(String::len).sum();
        texts + weight(&self.input_values) + weight(&self.output_values)
    }
}

/// Configs and deployments that move between Heat and this engine with their ids. A guest runs a
/// config again if its id changes.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs)]
pub struct SoftwareBundle {
    pub configs: Vec<SoftwareConfig>,
    pub deployments: Vec<SoftwareDeployment>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDeployment {
    pub deployment: SoftwareDeployment,
    /// The resource that made it, which hears of changes by others.
    pub owner: Option<Location>,
}
