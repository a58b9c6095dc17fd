//! The `signals` import: a guest's way in, and the inbox.

use cresset_contract::Fault;
use serde_json::Value;

use super::effect::{Effect, Handled, refuse, to_json};
use crate::caller::Guest;
use crate::error::{Error, Result};
use crate::records::keys;
use crate::state::inbox;
use crate::task::run::Run;
use crate::task::wait::Waiter;
use crate::text::random_hex;

impl Run<'_> {
    pub(super) async fn issue(&self) -> Handled {
        let host = self.context.host();
        let Some(gateway) = &host.gateway else {
            let cause =
                "a guest needs an address to signal: add --listen ADDR, or use cresset serve";
            return refuse(Fault::UNAVAILABLE, cause);
        };
        let stored: Option<Guest> = match &self.incarnation.record().kept.guest {
            Some(key) => host.store.get(&keys::guest(key)).await.map_err(Error::from)?,
            None if self.running.is_none() && !self.is_rehearsal => {
                // The likely reason that no action has is the more useful answer.
                gateway
                    .issue(&self.new_guest()?)
                    .map_err(|why| Fault::new(Fault::UNAVAILABLE, why))?;
                return refuse(Fault::NOT_FOUND, "no action has issued a credential yet");
            }
            None => None,
        };
        let guest = stored.map_or_else(|| self.new_guest(), Ok)?;
        let issued = gateway.issue(&guest).map_err(|why| Fault::new(Fault::UNAVAILABLE, why))?;
        Ok(Effect::value(issued).with(move |record, batch| {
            if record.kept.guest.is_none() {
                batch.put(keys::guest(&guest.access_key), &guest);
                record.kept.guest = Some(guest.access_key);
                record.spec.concealed.push(guest.secret_key);
            }
        }))
    }

    fn new_guest(&self) -> Result<Guest> {
        let stack = self.context.stack.record();
        let born = self.incarnation.record().birthplace(&stack);
        Ok(Guest {
            access_key: random_hex::<16>()?,
            secret_key: random_hex::<32>()?,
            tenant: stack.tenant.clone(),
            stack_id: born.stack_id,
            stack_name: born.stack_name,
            resource_name: born.resource_name,
            resource_id: self.incarnation.id.clone(),
            heirloom: None,
        })
    }

    pub(super) async fn receive(&self, deadline: Option<u64>, waiter: &mut Waiter<'_>) -> Handled {
        let arrived = self.incarnation.until(|record| (!record.inbox.is_empty()).then_some(()));
        if self.wait(waiter, deadline, arrived).await?.is_none() {
            return Ok(Effect::value(Value::Null));
        }
        let message = inbox::first(self.context, self.incarnation).await?;
        Ok(Effect::value(to_json(message)).with(inbox::take_first))
    }
}
