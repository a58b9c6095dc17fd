//! `OS::Heat::SoftwareComponent`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use software::config::{self, ConfigAttributes, Interface};

/// Several configs as one, each for some of a deployment's actions.
#[derive(Properties)]
struct SoftwareComponent {
    /// The configs. No two may be for the same action.
    #[property(required, length(min = 1))]
    configs: Vec<Part>,
    #[property(flatten)]
    interface: Interface,
}

/// One of them.
#[derive(Properties)]
struct Part {
    /// The actions at which the guest runs it.
    #[property(default = ["CREATE", "UPDATE"], length(min = 1))]
    actions: Vec<String>,
    /// Its text.
    config: Option<String>,
    /// Which of the guest's tools it is for, such as `script`.
    tool: String,
}

#[resource]
impl Resource for SoftwareComponent {
    const NAME: &str = "OS::Heat::SoftwareComponent";
    const CAPABILITIES: &[Capability] = &[config::CAPABILITIES];
    type Attributes = ConfigAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let mut seen = Vec::new();
        for part in draft.get("configs").items("") {
            let actions = Vec::from_iter(part.items("actions").iter().filter_map(Value::as_str));
            if let Some(action) = actions.iter().find(|action| seen.contains(*action)) {
                return Err(Error::invalid(format!(
                    "configs: two of them are for the action {action}"
                )));
            }
            seen.extend(actions);
        }
        Ok(())
    }

    fn create(&self) -> Result<Outcome> {
        let part = |it: &Part| json!({"actions": it.actions, "config": it.config, "tool": it.tool});
        self.interface
            .store("component", json!({"configs": Value::from_iter(self.configs.iter().map(part))}))
    }

    fn observe(&self) -> Result<Observation> {
        config::observe()
    }

    fn effects(&self, _plan: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        config::attribute(name)
    }

    fn delete(&self) -> Result<()> {
        // The host deletes a resource's configs with it.
        Ok(())
    }
}
