//! Waits until a condition on cloud objects holds. Each object is watched by the
//! poller of its collection, which serves all waits of one user at once.

mod poller;
mod round;

use std::sync::Arc;

use cresset_contract::{Capabilities, Condition, Fault, Object, Target};
use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::Session;
use crate::objects::is_addressable;
pub use poller::Pollers;

/// An object's body as a poll saw it, or none if it is gone.
type Sighting = Result<Option<Arc<Value>>, Fault>;

/// One wait's interest in one object. It ends when the wait drops its receiver.
struct Watch {
    session: Session,
    id: String,
    /// The pointers that the condition looks at.
    fields: Vec<String>,
    /// The object's place among the wait's targets.
    slot: usize,
    sender: mpsc::UnboundedSender<(usize, Sighting)>,
}

impl Watch {
    fn tell(&self, sighting: Sighting) {
        // It fails only if the wait has ended.
        let _ = self.sender.send((self.slot, sighting));
    }
}

impl Session {
    /// Polls until the condition holds, and gives each object's last body by its
    /// id, or null for one that is gone. Every body is read after this call
    /// begins. Outages are ridden out, so the caller sets the time-out, by
    /// dropping the future.
    pub async fn wait(&self, kinds: &Capabilities, condition: &Condition) -> Result<Object, Fault> {
        let targets = targets(condition);
        let (sender, mut receiver) = mpsc::unbounded_channel();
        for (slot, (Target { kind, id }, fields)) in targets.iter().enumerate() {
            let invalid = |message| Fault::new(Fault::INVALID, message);
            let kind = kinds.kind(kind).ok_or_else(|| invalid(format!("unknown kind {kind:?}")))?;
            if !is_addressable(id) {
                return Err(invalid(format!("{id:?} is not an id")));
            }
            let (session, sender) = (self.clone(), sender.clone());
            let watch = Watch { session, id: id.clone(), fields: fields.clone(), slot, sender };
            self.client().0.pollers.add(&kind, watch);
        }
        drop(sender);

        // Holds a slot from its first sighting on.
        let mut seen = IndexMap::<usize, Option<Arc<Value>>>::new();
        let mut batch = Vec::new();
        loop {
            let body = |target: &Target| seen.get(&targets.get_index_of(target)?)?.as_deref();
            if seen.len() == targets.len() && condition.holds(&body) {
                let last = |t: &&Target| (t.id.clone(), body(t).cloned().unwrap_or_default());
                return Ok(targets.keys().map(last).collect());
            }
            if receiver.recv_many(&mut batch, usize::MAX).await == 0 {
                return Err(Fault::new(Fault::INVALID, "the condition can never hold"));
            }
            for (slot, sighting) in batch.drain(..) {
                seen.insert(slot, sighting?);
            }
        }
    }
}

/// Each object of a condition once, with the fields that are compared.
fn targets(condition: &Condition) -> IndexMap<&Target, Vec<String>> {
    let mut targets = IndexMap::<_, Vec<_>>::new();
    let mut rest = vec![condition];
    while let Some(part) = rest.pop() {
        match part {
            Condition::In(probe) | Condition::NotIn(probe) => {
                targets.entry(&probe.target).or_default().push(probe.field.clone());
            }
            Condition::Gone(target) => {
                targets.entry(target).or_default();
            }
            Condition::All(parts) | Condition::Any(parts) => rest.extend(parts.iter().rev()),
        }
    }
    targets
}
