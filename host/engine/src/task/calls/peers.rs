//! The `peers` import: the siblings that a resource's properties refer to.

use std::sync::Arc;

use cresset_contract::{Fault, Message};
use serde_json::{Value, json};

use super::effect::{Effect, Handled, refuse};
use crate::records::ResourceRecord;
use crate::secrets::Secrets;
use crate::software;
use crate::state::{Incarnation, Order, inbox};
use crate::task::run::Run;
use crate::task::wait::Waiter;
use crate::text::strings;

/// The key in a resource's private data of what it shows to the peers that refer to it.
const OFFER: &str = "offer";

/// All that is shown of a peer but its metadata and its offer.
pub(super) fn outline(record: &ResourceRecord) -> Value {
    json!({
        "name": record.name,
        "type": record.driver.pin().map_or(&*record.spec.type_name, |pin| &pin.type_name),
        "status": record.life.status().to_string(),
        "physical_id": record.kept.physical_id,
        "revision": record.revision,
        "metadata_changes": record.kept.entries.changes,
        "takes_deployments": record.relays_metadata(),
    })
}

impl Run<'_> {
    pub(super) fn peer(&self, address: &str) -> Result<Arc<Incarnation>, Fault> {
        let record = self.incarnation.record();
        // An update may have to take its leave of one that only the old properties refer to.
        let old = [&record.properties].into_iter().chain(record.history.attempted.as_deref());
        let was_named = strings(old.flat_map(|it| it.values())).any(|text| text == address);
        let former = record.kept.signalled.iter().filter(|_| was_named);
        let names = record.spec.peers.iter().chain(former);
        let mut peers = names.filter_map(|name| self.context.stack.current(name));
        let is_addressed = |peer: &Arc<Incarnation>| {
            let peer = peer.record();
            peer.reference() == address || peer.kept.physical_id.as_deref() == Some(address)
        };
        peers.find(is_addressed).ok_or_else(|| {
            let cause = format!("{address:?} is no resource that the properties refer to");
            Fault::new(Fault::NOT_FOUND, cause)
        })
    }

    pub(super) async fn read_peer(&self, peer: &Incarnation) -> Handled {
        let (record, stack) = (peer.record(), self.context.stack.record());
        // The write that changed the record may not have handed its entries to the store yet.
        self.context.tree.write(|_| {});
        let mut read = outline(&record);
        read["offer"] = record.kept.data.get(OFFER).cloned().unwrap_or_default();
        read["metadata"] =
            software::metadata(self.context.host(), &stack.tenant, &record).await?.into();
        if read["offer"].is_null() {
            return Ok(Effect::value(read));
        }
        // What is built from an offer is as secret as what that was built from.
        let mut secrets =
            Secrets::from_iter(record.spec.secrets.iter().chain(&record.spec.concealed));
        secrets.add_at(&record.properties, &record.spec.sensitive);
        self.secrets.lock().extend(&secrets);
        Ok(Effect::value(read).with(move |record, _| {
            let known = &mut record.spec.concealed;
            let new =
                Vec::from_iter(secrets.into_texts().into_iter().filter(|it| !known.contains(it)));
            known.extend(new);
        }))
    }

    pub(super) async fn wait_peer(
        &self,
        address: &str,
        has_changed: impl Fn(&ResourceRecord) -> bool,
        deadline: Option<u64>,
        waiter: &mut Waiter<'_>,
    ) -> Handled {
        let peer = self.peer(address)?;
        let changed = peer.until(|record| has_changed(record).then_some(()));
        match self.wait(waiter, deadline, changed).await? {
            Some(()) => self.read_peer(&peer).await,
            None => refuse(Fault::TIMEOUT, format!("timed out waiting for {}", peer.name)),
        }
    }

    pub(super) fn signal_peer(&self, address: &str, body: Value) -> Handled {
        let (context, peer) = (self.context.clone(), self.peer(address)?);
        let is_dropped = |order: &Order| order.compiled.resource(&peer.name).is_none();
        if context.stack.order.lock().as_ref().is_some_and(is_dropped) {
            return refuse(Fault::NOT_FOUND, format!("{} has left the template", peer.name));
        }
        inbox::check(&context, &peer.record())?;
        let name = peer.name.clone();
        let message = Message { source: inbox::PEER.to_owned(), body };
        // In the journal entry's own write, so that it is delivered exactly once.
        Ok(Effect::done()
            .urgent()
            .with(move |record, _| record.kept.signalled.extend([name]))
            .elsewhere(move |batch| inbox::post(&context, &peer, &message, batch)))
    }
}
