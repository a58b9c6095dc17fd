//! `OS::Heat::SoftwareConfig`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use software::config::{self, ConfigAttributes, Header};

/// A script or other text for a guest, to deploy or to use as a server's user data.
#[derive(Properties)]
struct SoftwareConfig {
    /// The text.
    config: Option<String>,
    #[property(flatten)]
    header: Header,
}

#[resource]
impl Resource for SoftwareConfig {
    const NAME: &str = "OS::Heat::SoftwareConfig";
    const CAPABILITIES: &[Capability] = &[config::CAPABILITIES];
    type Attributes = ConfigAttributes;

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
