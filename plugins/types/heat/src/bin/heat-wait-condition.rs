//! `OS::Heat::WaitCondition`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use wait::condition;

/// Holds back the resources that depend on it until its handle has had enough signals.
#[derive(Properties)]
struct WaitCondition {
    /// The handle that takes the signals, by its reference.
    handle: String,
    /// How many seconds to wait.
    #[property(range(min = 1, max = 43200))]
    timeout: f64,
    /// How many signals of success, with different ids, to wait for.
    #[property(update_allowed, default = 1, range(min = 1))]
    count: u64,
}

#[derive(Attributes)]
struct ConditionAttributes {
    /// The data of each signal of success by its id, as JSON text.
    #[attribute(live)]
    data: String,
}

#[resource]
impl Resource for WaitCondition {
    const NAME: &str = "OS::Heat::WaitCondition";
    const CAPABILITIES: &[Capability] = &[condition::CAPABILITIES];
    type Attributes = ConditionAttributes;

    fn create(&self) -> Result<Outcome> {
        condition::wait(&self.handle, self.count, self.timeout)
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        condition::effects(&self.handle, plan.new.known("count")?)
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        condition::update(&self.handle, self.count, self.timeout)
    }

    fn import_existing(&self, _existing: &Existing) -> Result<Outcome> {
        Ok(Outcome::new())
    }

    fn attribute(&self, _name: &str) -> Result<Value> {
        condition::data(&self.handle)
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
