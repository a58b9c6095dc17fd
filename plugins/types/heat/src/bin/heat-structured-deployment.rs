//! `OS::Heat::StructuredDeployment`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use software::deployment::{self, Deployment, DeploymentAttributes, Filling, Options};

/// Deploys a structured config, with the values of its inputs filled in.
#[derive(Properties)]
struct StructuredDeployment {
    /// The id of the server, whose `user_data_format` must be `SOFTWARE_CONFIG`.
    server: String,
    #[property(flatten)]
    options: Options,
    #[property(flatten)]
    filling: Filling,
}

impl StructuredDeployment {
    fn deployment(&self) -> Deployment<'_> {
        let derive = Box::new(|config: &Value, inputs: &[Value]| self.filled(config, inputs));
        Deployment { server: &self.server, options: &self.options, derive }
    }

    fn filled(&self, config: &Value, inputs: &[Value]) -> Result<Value> {
        let mut config = if config.is_null() { json!({}) } else { config.clone() };
        let mut pending = vec![&mut config];
        while let Some(value) = pending.pop() {
            let sole = value.as_object().filter(|map| map.len() == 1);
            if let Some(name) = sole.and_then(|map| map.get(&self.filling.input_key)?.as_str()) {
                *value = self.value_of(name, inputs)?;
                continue;
            }
            match value {
                Value::Array(items) => pending.extend(items),
                Value::Object(map) => pending.extend(map.values_mut()),
                _ => {}
            }
        }
        Ok(config)
    }

    fn value_of(&self, name: &str, inputs: &[Value]) -> Result<Value> {
        match inputs.iter().find(|input| input.text("name") == name) {
            Some(input) => Ok(input.at("value").clone()),
            None if self.filling.input_values_validate == "LAX" => Ok(Value::Null),
            None => {
                Err(Error::invalid(format!("the config uses the input {name}, which has no value")))
            }
        }
    }
}

#[resource]
impl Resource for StructuredDeployment {
    const NAME: &str = "OS::Heat::StructuredDeployment";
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
