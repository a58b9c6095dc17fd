//! `OS::Heat::CloudConfig`.

#![cfg_attr(not(test), no_main)]

mod yaml;

use cresset_sdk::prelude::*;
use software::config::{self, ConfigAttributes, Header};

/// A `#cloud-config` document for cloud-init, written as part of the template.
#[derive(Properties)]
struct CloudConfig {
    /// The document.
    cloud_config: Option<Object>,
}

#[resource]
impl Resource for CloudConfig {
    const NAME: &str = "OS::Heat::CloudConfig";
    const CAPABILITIES: &[Capability] = &[config::CAPABILITIES];
    type Attributes = ConfigAttributes;

    fn create(&self) -> Result<Outcome> {
        let document = yaml::document(&self.cloud_config.clone().into())?;
        Header::of_group(config::UNGROUPED).store(format!("#cloud-config\n{document}").into())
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
