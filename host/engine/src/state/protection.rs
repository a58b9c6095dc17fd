//! Which incarnations a root stack's protected paths guard.

use jiff::Timestamp;

use super::Context;
use crate::records::{ResourceRecord, within};

impl Context {
    /// Whether one of this stack's incarnations must be neither ended nor wiped. A holder with no
    /// object of its own is not, since its members speak for themselves.
    pub fn is_guarded(&self, record: &ResourceRecord) -> bool {
        let Some(root) = self.root().filter(|root| !root.protected.is_empty()) else {
            return false;
        };
        let is_mere_holder = record.kept.child.is_some() && record.ledger.objects.is_empty();
        if !record.life.is_made() || record.spec.external_id.is_some() || is_mere_holder {
            return false;
        }
        let path = self.path_to(&record.name);
        let mut covers = (0..=path.len()).filter_map(|n| root.protected.get(&path[..n].join("/")));
        covers.any(|since| !self.is_on_trial(record, *since))
    }

    /// Whether an operation has made an incarnation since it was protected, and no commit has kept
    /// it. A rollback must be able to take that away.
    fn is_on_trial(&self, record: &ResourceRecord, since: Timestamp) -> bool {
        let holders = self.holders();
        let own_and_above = [record].into_iter().chain(holders.iter().map(|it| &**it));
        let departed = own_and_above.filter_map(|it| it.life.departure()).map(|it| it.epoch).min();
        record.created_at > since
            && !record.history.is_from_signal
            && record.history.born >= departed.unwrap_or(self.tree.epoch())
    }

    /// Whether a protected path is above or below one of this stack's names, or is that name's.
    pub fn is_near_protection(&self, name: &str) -> bool {
        self.root().filter(|root| !root.protected.is_empty()).is_some_and(|root| {
            let path = self.path_to(name).join("/");
            root.protected.keys().any(|it| within(&path, it).or(within(it, &path)).is_some())
        })
    }
}
