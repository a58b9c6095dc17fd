//! `OS::Heat::SoftwareDeployment`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use software::deployment::{self, Deployment, DeploymentAttributes, Options};

/// Has a server's guest run a config, and waits for its outputs.
#[derive(Properties)]
struct SoftwareDeployment {
    /// The id of the server, whose `user_data_format` must be `SOFTWARE_CONFIG`.
    server: String,
    #[property(flatten)]
    options: Options,
}

impl SoftwareDeployment {
    fn deployment(&self) -> Deployment<'_> {
        let as_it_is = |config: &Value, _: &[Value]| {
            Ok(if config.is_null() { json!("") } else { config.clone() })
        };
        Deployment { server: &self.server, options: &self.options, derive: Box::new(as_it_is) }
    }
}

#[resource]
impl Resource for SoftwareDeployment {
    const NAME: &str = "OS::Heat::SoftwareDeployment";
    const CAPABILITIES: &[Capability] = &[deployment::CAPABILITIES];
    const OPEN_ATTRIBUTES: bool = true;
    type Attributes = DeploymentAttributes;

    fn create(&self) -> Result<Outcome> {
        self.deployment().run("CREATE")
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        deployment::plan(plan)
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        deployment::effects(plan)
    }

    fn observe(&self) -> Result<Observation> {
        deployment::observe()
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        self.deployment().run("UPDATE")
    }

    fn suspend(&self) -> Result<()> {
        self.deployment().run("SUSPEND").map(drop)
    }

    fn resume(&self) -> Result<()> {
        self.deployment().run("RESUME").map(drop)
    }

    fn import_existing(&self, _existing: &Existing) -> Result<Outcome> {
        deployment::adopt()
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        deployment::attribute(&self.options, name)
    }

    fn delete(&self) -> Result<()> {
        self.deployment().delete()
    }
}
