//! The facts that come from the stack's template.

use cresset_contract::Object;
use serde_json::{Value, json};

use super::effect::{Effect, Handled};
use crate::task::run::Run;

pub(super) const SIBLINGS: &str = "siblings";
pub(super) const INHERITANCE: &str = "inheritance";

impl Run<'_> {
    pub(super) async fn siblings(&self) -> Handled {
        let compiled = self.context.target().await?;
        let names = compiled.blueprint.resources().iter().map(|resource| &*resource.name);
        Ok(Effect::value(Value::from_iter(names)))
    }

    /// The stack's files, and the environment that a child of the resource would have.
    pub(super) async fn inheritance(&self) -> Handled {
        if self.require_leave().is_err() {
            return Ok(Effect::done());
        }
        let compiled = self.context.target().await?;
        let mut environment = (compiled.resource(&self.incarnation.name))
            .map(|resource| compiled.blueprint.child_environment(resource, Object::new()))
            .unwrap_or_default();
        if let Some(guarded) = &compiled.definition.guarded {
            environment.parameter_defaults.retain(|name, _| !guarded.contains(name));
        }
        Ok(Effect::value(json!({
            "files": compiled.library.files(),
            "environment": {
                "parameter_defaults": environment.parameter_defaults,
                "resource_registry": environment.resource_registry,
            },
        })))
    }
}
