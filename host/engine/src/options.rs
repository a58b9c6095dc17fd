//! The engine's limits and quotas, which an operator can change.

use cresset_contract::Object;
use cresset_template::Limits;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::requests::Settings;
use crate::roles::Roles;
use crate::text::{now, shorten};

/// How the engine behaves.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Limits on templates, and on the size of one root stack.
    pub limits: Limits,
    /// What each project may use.
    pub quotas: Quotas,
    /// Which roles may use which actions and types.
    pub roles: Roles,
    /// The time-out of an operation on a stack that sets none.
    pub timeout_mins: u32,
    /// Events that a root stack and its nested stacks keep from earlier
    /// operations. Those of the latest operation are all kept.
    pub kept_events: u64,
    /// Bytes of earlier templates, parameters and files that a root stack keeps to go back to.
    /// Those of its last good revision are kept in any case.
    pub history_bytes: usize,
    /// Signals that may wait in one resource's inbox.
    pub inbox_messages: u64,
    /// The size of one software config or deployment that is made through the API. Everyone's
    /// writes wait while it is stored. The default is all that Heat takes in one request.
    pub max_config_bytes: u64,
    /// Instances that may stay in memory during a short wait, over all
    /// projects. Each maps about 2.5 MB, which counts against a cap on the process's data.
    pub waiting_instances: usize,
    /// The longest that a request can live in the cloud. One whose answer was lost is
    /// reckoned with for this long after it was sent, unless it is seen to have landed.
    pub doubt_grace_ms: u64,
    /// How long an operation waits for a service that is down, before its resource fails.
    pub outage_patience_ms: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            quotas: Quotas::default(),
            roles: Roles::default(),
            timeout_mins: 60,
            kept_events: 10_000,
            history_bytes: 8 << 20,
            inbox_messages: 1_000,
            max_config_bytes: 1 << 20,
            waiting_instances: 256,
            doubt_grace_ms: 120_000,
            outage_patience_ms: 600_000,
        }
    }
}

impl Options {
    /// Refuses a root stack that holds this many resources and nested stacks, if
    /// either is too many.
    pub(crate) fn check_size(&self, resources: usize, nested_stacks: usize) -> Result<()> {
        let Limits { max_resources, max_nested_stacks, .. } = self.limits;
        if resources > max_resources {
            let limit = format!("a stack and its nested stacks may hold {max_resources}");
            return Err(Error::OverLimit(format!("Maximum resources per stack exceeded: {limit}")));
        }
        if nested_stacks > max_nested_stacks {
            let limit = format!("a stack may hold {max_nested_stacks}");
            return Err(Error::OverLimit(format!("Too many nested stacks: {limit}")));
        }
        Ok(())
    }

    /// Refuses a stack that has this many stacks above it, if that is too many.
    pub(crate) fn check_depth(&self, depth: usize) -> Result<()> {
        let limit = self.limits.max_nested_depth;
        if depth > limit {
            return Err(Error::OverLimit(format!("Recursion depth exceeds {limit}.")));
        }
        Ok(())
    }

    /// When an operation that begins now times out.
    pub(crate) fn deadline(&self, settings: &Settings) -> u64 {
        let minutes = settings.timeout_mins.filter(|minutes| *minutes > 0);
        now() + u64::from(minutes.unwrap_or(self.timeout_mins)) * 60_000
    }
}

/// What one project may use.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Quotas {
    /// Root stacks. None: no limit.
    pub stacks: Option<usize>,
    /// Resources in all stacks, counted when one is created or updated. None: no limit.
    pub resources: Option<usize>,
    /// Actions that compute or send a request at one time, on one host. Those
    /// that wait do not count.
    pub running_actions: usize,
    /// Bytes of memory in all of its plugin instances, on one host.
    pub plugin_memory_bytes: u64,
    /// Bytes of memory for its requests, stacks and values, on one host. They are estimated.
    pub memory_bytes: u64,
    /// Bytes in the store, for its stacks, events, configs and deployments.
    pub stored_bytes: u64,
    /// Snapshots of one stack.
    pub snapshots: usize,
    /// Software configs, and also deployments, made through the API. Those of
    /// resources count towards it but are never refused.
    pub software_configs: usize,
}

impl Quotas {
    /// These, with some set to other values.
    pub(crate) fn with(&self, overrides: &Object) -> Result<Self> {
        let mut all = serde_json::json!(self);
        for (name, value) in overrides {
            all[name] = value.clone();
            Self::deserialize(&all).map_err(|error| {
                Error::BadRequest(shorten(format!("The quota {name:?} cannot be set: {error}")))
            })?;
        }
        Self::deserialize(all).map_err(|error| Error::Internal(error.to_string()))
    }
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            stacks: None,
            resources: None,
            running_actions: 64,
            plugin_memory_bytes: 2 << 30,
            memory_bytes: 1 << 30,
            stored_bytes: 256 << 20,
            snapshots: 32,
            software_configs: 65_536,
        }
    }
}
