//! `OS::Heat::SwiftSignal`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use wait::condition;

/// Holds back the resources that depend on it until enough signals have reached its handle in Swift.
#[derive(Properties)]
struct SwiftSignal {
    /// The `OS::Heat::SwiftSignalHandle` that takes the signals, by its reference.
    handle: String,
    /// How many seconds to wait.
    #[property(range(min = 1, max = 43200))]
    timeout: f64,
    /// How many signals of success, with different ids, to wait for. More than one needs a Swift
    /// that keeps the versions of an object.
    #[property(default = 1, range(min = 1, max = 1000))]
    count: u64,
}

#[derive(Attributes)]
struct SignalAttributes {
    /// The data of each signal of success by its id, as JSON text.
    #[attribute(live)]
    data: String,
}

#[resource]
impl Resource for SwiftSignal {
    const NAME: &str = "OS::Heat::SwiftSignal";
    const CAPABILITIES: &[Capability] = &[condition::CAPABILITIES];
    type Attributes = SignalAttributes;

    fn create(&self) -> Result<Outcome> {
        condition::wait(&self.handle, self.count, self.timeout)
    }

    fn effects(&self, _plan: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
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
