//! `OS::Heat::None`.

#![cfg_attr(not(test), no_main)]

mod constraints;

use cresset_sdk::prelude::*;

/// Stands in for any other type, and makes nothing.
///
/// It accepts any properties, every attribute is null, and no update changes it.
/// Map a type to it in the resource registry to switch those resources off.
#[derive(Properties)]
struct Nothing {}

#[resource]
impl Resource for Nothing {
    const NAME: &str = "OS::Heat::None";
    const CAPABILITIES: &[Capability] = constraints::ALL;
    const OPEN_PROPERTIES: bool = true;
    const OPEN_ATTRIBUTES: bool = true;

    fn create(&self) -> Result<Outcome> {
        context::set_physical_id(&context::resource_id())?;
        Ok(Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        Ok(Verdict::new(if plan.failed { Change::Replace } else { Change::Unchanged }))
    }

    fn effects(&self, _plan: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn attribute(&self, _: &str) -> Result<Value> {
        Ok(Value::Null)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        context::set_physical_id(&existing.id)?;
        Ok(Outcome::new())
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
