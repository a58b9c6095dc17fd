//! `OS::Heat::TestResource`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

/// Stores a string, and can be told to take its time, to fail, or to be replaced.
///
/// It is for testing templates and the engine, and touches no cloud.
#[derive(Properties)]
struct TestResource {
    /// The string to store.
    #[property(update_allowed, default = "test_string")]
    value: String,
    /// Makes a create or an update fail once it has waited.
    #[property(update_allowed, default = false)]
    fail: bool,
    /// Makes a change of `value` replace the resource.
    #[property(update_allowed, default = false)]
    update_replace: bool,
    /// Any change of this replaces the resource.
    update_replace_value: Option<String>,
    /// How many seconds each action takes. With a negative number it never ends.
    #[property(update_allowed, default = 0)]
    wait_secs: f64,
    /// Takes the place of `wait_secs` for single actions.
    #[property(update_allowed)]
    action_wait_secs: Option<ActionWaits>,
    /// How many seconds a read of `output` takes.
    #[property(update_allowed, default = 0)]
    attr_wait_secs: f64,
    /// Has no effect. In Heat it makes validation take this many seconds.
    #[property(update_allowed, default = 0)]
    constraint_prop_secs: f64,
    /// Has no effect. In Heat it names a service to poll while the resource waits.
    #[property(update_allowed, default = "")]
    client_name: String,
    /// Has no effect. In Heat it names what to poll in that service.
    #[property(update_allowed, default = "")]
    entity_name: String,
}

#[derive(Properties)]
#[property(update_allowed)]
struct ActionWaits {
    /// Seconds for a create.
    create: Option<f64>,
    /// Seconds for an update.
    update: Option<f64>,
    /// Seconds for a delete.
    delete: Option<f64>,
}

#[derive(Attributes)]
struct TestAttributes {
    /// The stored string.
    output: Value,
}

impl TestResource {
    fn wait(&self, action: fn(&ActionWaits) -> Option<f64>) -> Result<()> {
        let seconds = self.action_wait_secs.as_ref().and_then(action).unwrap_or(self.wait_secs);
        if seconds > 0.0 {
            context::progress(&format!("waiting for {seconds} seconds"));
            return context::sleep(context::seconds(seconds));
        }
        // Only the stack's time-out or a cancellation ends this.
        if seconds < 0.0 {
            context::progress("waiting for the stack's time-out");
            loop {
                context::sleep(Duration::from_secs(86_400))?;
            }
        }
        Ok(())
    }

    fn finish(&self) -> Result<Outcome> {
        if self.fail {
            let words = format!("ValueError: Test Resource failed {}", context::resource_name());
            return Err(Error::new(ErrorKind::Verbatim, words));
        }
        // An attribute that is not stored is asked for, which is when it can be slow.
        let stored = self.attr_wait_secs <= 0.0;
        Ok(if stored { Outcome::new().attribute("output", &*self.value) } else { Outcome::new() })
    }
}

#[resource]
impl Resource for TestResource {
    const NAME: &str = "OS::Heat::TestResource";
    type Attributes = TestAttributes;

    fn create(&self) -> Result<Outcome> {
        if !self.fail {
            context::set_physical_id(&context::physical_name())?;
        }
        self.wait(|waits| waits.create)?;
        self.finish()
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let replaces = plan.new.known("update_replace")?.unwrap_or(true);
        let change = if replaces { Change::Replace } else { Change::InPlace };
        Ok(plan.proposal.clone().or_worse(plan.if_changed(&["value"], change)))
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(if plan.changes("value") { &["output"] } else { &[] }))
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        if self.value != old.value {
            self.wait(|waits| waits.update)?;
        }
        self.finish()
    }

    fn attribute(&self, _output: &str) -> Result<Value> {
        context::sleep(context::seconds(self.attr_wait_secs))?;
        Ok(context::physical_id().map(|_| self.value.as_str()).into())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        context::set_physical_id(&existing.id)?;
        let value = existing.data["value"].as_str().unwrap_or(&self.value);
        Ok(Outcome::new().attribute("output", value))
    }

    fn delete(&self) -> Result<()> {
        self.wait(|waits| waits.delete)
    }
}
