//! What a plugin that is not built in has written to its log.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The last lines of one call of a plugin. Secrets are masked.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PluginLog {
    /// When the call ended.
    pub time: Timestamp,
    /// The plugin's name.
    pub plugin: String,
    /// Its version.
    pub version: semver::Version,
    /// Whether it is the project's own.
    pub is_private: bool,
    /// The stack's name.
    pub stack: String,
    /// The resource's name.
    pub resource: String,
    /// In order.
    pub lines: Vec<LogLine>,
}

/// One line of a plugin's log.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LogLine {
    /// `debug`, `info`, `warn` or `error`.
    pub level: String,
    /// What it says.
    pub text: String,
}
