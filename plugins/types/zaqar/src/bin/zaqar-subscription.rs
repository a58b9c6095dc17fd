//! `OS::Zaqar::Subscription`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use zaqar_types::{QUEUE, SUBSCRIPTION};

const SCHEMES: [&str; 5] = ["http", "https", "mailto", "trust+http", "trust+https"];

/// Has each of a queue's messages sent to a URL or an e-mail address.
#[derive(Properties)]
struct Subscription {
    /// The name of the queue.
    #[property(refers = QUEUE, parent, custom = "zaqar.queue")]
    queue_name: String,
    /// Where to: `http`, `https`, `trust+http`, `trust+https` or `mailto`.
    #[property(update_allowed)]
    subscriber: String,
    /// The seconds until it ends.
    #[property(default = 220367260800, range(min = 60), update_allowed)]
    ttl: i64,
    /// Settings for the delivery.
    #[property(update_allowed, unset = {})]
    options: Object,
}

#[derive(Attributes)]
struct SubscriptionAttributes {
    /// All that Zaqar says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Subscription {
    const NAME: &str = "OS::Zaqar::Subscription";
    const KIND: Kind = SUBSCRIPTION;
    const CAPABILITIES: &[Capability] = &[zaqar_types::TO_OPEN_A_QUEUE];
    type Attributes = SubscriptionAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let scheme = draft.get("subscriber").as_str().and_then(|url| url.split(':').next());
        match scheme.is_none_or(|scheme| SCHEMES.contains(&scheme)) {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "subscriber: it must start with one of {}",
                SCHEMES.join(", ")
            ))),
        }
    }

    fn create(&self) -> Result<Outcome> {
        zaqar_types::subscribe(self, &self.queue_name)
    }

    /// Zaqar makes a trust only for a new subscription.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let has_trust = |subscriber: &str| subscriber.starts_with("trust+");
        let gains_trust =
            has_trust(plan.new.get("subscriber").text("")) && !has_trust(&self.subscriber);
        let change = if gains_trust { Change::Replace } else { Change::Unchanged };
        Ok(rest::plan(self, plan)?.or_worse(Verdict::new(change).property("subscriber")))
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        if fields.get("options").is_some() {
            fields.set("options", zaqar_types::with_trust(self.options.clone())?);
        }
        Ok(())
    }
}
