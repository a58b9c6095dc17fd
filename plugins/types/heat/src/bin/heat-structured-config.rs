//! `OS::Heat::StructuredConfig`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use software::config::{self, ConfigAttributes, Header};

/// A config that is a map, in which `OS::Heat::StructuredDeployment` fills in the inputs.
#[derive(Properties)]
struct StructuredConfig {
    /// The map, or a list. `{get_input: NAME}` in it stands for an input.
    config: Option<Value>,
    #[property(flatten)]
    header: Header,
}

#[resource]
impl Resource for StructuredConfig {
    const NAME: &str = "OS::Heat::StructuredConfig";
    const CAPABILITIES: &[Capability] = &[config::CAPABILITIES];
    type Attributes = ConfigAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        match draft.get("config") {
            Value::Null | Value::Object(_) | Value::Array(_) => Ok(()),
            _ => Err(Error::invalid("config must be a map or a list")),
        }
    }

    fn create(&self) -> Result<Outcome> {
        self.header.store(self.config.clone().into())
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
