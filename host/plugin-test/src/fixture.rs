//! What a plugin's author tells the tests: `fixture.yaml`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use cresset_contract::{Object, TypeManifest};
use serde::Deserialize;
use serde_json::Value;

use crate::mock::Mock;

/// The name that the resource under test has in the template.
pub const SUBJECT: &str = "subject";

/// The cases for one plugin.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fixture {
    /// Each is one resource's life.
    pub cases: Vec<Case>,
    /// Only an administrator can make such resources, so the tests log in to the simulator as one.
    pub admin: bool,
    /// Services to stand in for, by the name that the plugin calls them.
    pub(crate) mocks: BTreeMap<String, Mock>,
    /// What the operator would configure for the plugin.
    pub(crate) settings: Object,
    /// Rights that no case can use, each with the reason. A service's name stands for all rights there.
    pub(crate) untested: BTreeMap<String, String>,
    /// For each step.
    pub(crate) timeout_mins: Option<u32>,
}

/// One resource's life.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    /// What the report calls it.
    pub name: Option<String>,
    /// Needed if the plugin has several.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// This case alone needs an administrator.
    pub admin: bool,
    /// Other resources, as in a HOT template, which are made first and deleted last.
    pub resources: Object,
    /// Nested templates and the contents for `get_file`.
    pub files: BTreeMap<String, String>,
    /// What it is created with.
    pub properties: Object,
    /// Each is laid over the properties before it. Null removes a property.
    pub updates: Vec<Object>,
    /// Sent after the updates.
    pub signals: Vec<Value>,
    /// The signal that is sent whenever an action waits for one, as a guest would.
    pub answer: Option<Value>,
    /// The type can restore a snapshot, but not with these properties.
    pub skip_restore: bool,
}

impl Fixture {
    /// Each case with its name and its type.
    pub(crate) fn cases_for<'a>(
        &'a self,
        types: &'a [TypeManifest],
    ) -> Result<Vec<(String, &'a Case, &'a TypeManifest)>> {
        let resolve = |(case, number): (&'a Case, usize)| {
            let name = case.name.clone().unwrap_or_else(|| format!("case {number}"));
            let of = match (&case.type_name, types) {
                (None, [only]) => only,
                (None, _) => bail!("{name}: the plugin has several types, so give a `type`"),
                (Some(wanted), _) => (types.iter().find(|of| of.name == *wanted))
                    .with_context(|| format!("{name}: the plugin has no type {wanted}"))?,
            };
            ensure!(!case.resources.contains_key(SUBJECT), "{name}: the name {SUBJECT:?} is taken");
            Ok((name, case, of))
        };
        self.cases.iter().zip(1..).map(resolve).collect()
    }
}

impl Case {
    /// The properties after so many updates.
    pub fn properties_after(&self, updates: usize) -> Object {
        let mut properties = self.properties.clone();
        properties.extend(
            self.updates.iter().take(updates).flatten().map(|(k, v)| (k.clone(), v.clone())),
        );
        properties.retain(|_, value| !value.is_null());
        properties
    }
}
