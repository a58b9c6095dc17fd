//! `OS::Heat::Delay`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

/// Takes its time, and so holds back the resources that depend on it.
#[derive(Properties)]
#[property(update_allowed)]
struct Delay {
    /// The seconds that it always waits.
    #[property(default = 0, range(min = 0))]
    min_wait: f64,
    /// The most that it waits beyond those, chosen at random, in units of `jitter_multiplier`.
    #[property(default = 0, range(min = 0))]
    max_jitter: f64,
    /// The seconds in such a unit.
    #[property(default = 1.0, range(min = 0))]
    jitter_multiplier: f64,
    /// The actions in which it waits.
    #[property(default = ["CREATE"], one_of = ["CREATE", "DELETE", "SUSPEND", "RESUME"], type = "list")]
    actions: Vec<String>,
}

impl Delay {
    fn wait_in(&self, action: &str) -> Result<()> {
        if !self.actions.iter().any(|listed| listed == action) {
            return Ok(());
        }
        let bytes = context::random(4).try_into().unwrap_or_default();
        let chance = f64::from(u32::from_be_bytes(bytes)) / f64::from(u32::MAX);
        let seconds = self.min_wait + self.max_jitter * self.jitter_multiplier * chance;
        let mut wait = context::seconds(seconds);
        if let Some(end) = context::deadline().filter(|end| context::after(wait) >= *end) {
            if action != "DELETE" {
                return Err(Error::invalid(format!(
                    "a wait of {seconds:.0} seconds would pass the stack's time-out"
                )));
            }
            // Or the stack could never be deleted.
            wait = Duration::from_millis(end.saturating_sub(context::now()) / 2);
        }
        context::progress(&format!("waiting for {} seconds", wait.as_secs()));
        context::sleep(wait)
    }
}

#[resource]
impl Resource for Delay {
    const NAME: &str = "OS::Heat::Delay";

    fn create(&self) -> Result<Outcome> {
        let action = if context::operation() == "ADOPT" { "" } else { "CREATE" };
        self.wait_in(action).map(|()| Outcome::new())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        Ok(Outcome::new())
    }

    fn suspend(&self) -> Result<()> {
        self.wait_in("SUSPEND")
    }

    fn resume(&self) -> Result<()> {
        self.wait_in("RESUME")
    }

    fn delete(&self) -> Result<()> {
        self.wait_in("DELETE")
    }
}
