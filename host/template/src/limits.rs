//! Every bound on what a template may ask for.

use serde::{Deserialize, Serialize};

const MIB: usize = 1024 * 1024;

/// Values are walked recursively, here and wherever they are stored or sent, so
/// no setting may raise the depth past what a small stack and serde_json can take.
const DEPTH_CEILING: usize = 110;

/// Bounds on templates and on the values computed from them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Resources in one stack. Default: 100,000.
    pub max_resources: usize,
    /// Levels of stacks below a root stack. Default: 10.
    pub max_nested_depth: usize,
    /// Stacks below one root stack, at all levels together. Default: 10,000.
    pub max_nested_stacks: usize,
    /// The text of one template, environment or included file. Default: 32 MiB.
    pub max_template_bytes: usize,
    /// Scalars, lists and maps written in one document. Default: 2,000,000.
    pub max_nodes: usize,
    /// Lists and maps inside each other, written or computed. Default: 100; at most 110.
    pub max_depth: usize,
    /// The memory that all of a document's aliases would take if they were
    /// written out. Default: 64 MiB.
    pub max_alias_bytes: usize,
    /// The memory of all that is computed for one resource's properties or for
    /// one output, intermediate results included. Default: 64 MiB.
    pub max_value_bytes: usize,
    /// Backtracking steps in one match of a regular expression. Default: 1,000,000.
    pub max_pattern_steps: usize,
    /// Items in one collection of a yaql expression. Default: 200, as in Heat.
    pub max_yaql_items: usize,
    /// Operations in one evaluation of a yaql expression. Default: 500,000.
    pub max_yaql_steps: usize,
    /// Steps of all parsing and evaluation for one request. An operation may take ten times as
    /// many. Default: 200,000,000.
    pub max_steps: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_resources: 100_000,
            max_nested_depth: 10,
            max_nested_stacks: 10_000,
            max_template_bytes: 32 * MIB,
            max_nodes: 2_000_000,
            max_depth: 100,
            max_alias_bytes: 64 * MIB,
            max_value_bytes: 64 * MIB,
            max_pattern_steps: 1_000_000,
            max_yaql_items: 200,
            max_yaql_steps: 500_000,
            max_steps: 200_000_000,
        }
    }
}

impl Limits {
    /// `max_depth`, within its ceiling.
    pub fn depth(&self) -> usize {
        self.max_depth.min(DEPTH_CEILING)
    }
}
