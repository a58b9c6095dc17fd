//! The fact `is-leaving:ID`, by which a delete leaves work to another that is about to follow.

use std::collections::{HashMap, HashSet};

use super::effect::{Effect, Handled};
use crate::ids::ResourceId;
use crate::plan;
use crate::state::Placed;
use crate::status::Action;
use crate::task::run::Run;

/// What the fact's name starts with. The object's id follows.
pub(super) const FACT: &str = "is-leaving:";

impl Run<'_> {
    /// Whether resources of the tree own the object, and all of them are next to delete it.
    pub(super) async fn is_leaving(&self, id: &str) -> Handled {
        let Some(root) = self.context.root() else { return Ok(Effect::value(false)) };
        // Until an update has committed, a rollback can bring back what it has dropped.
        let is_final = root.operation.has_committed || self.context.stack.record().is_emptied();
        self.context.tree.build_index().await?;
        let mut owners = self.context.tree.index().with_physical_id(id);
        owners.retain(|owner| owner.incarnation.record().ledger.has_id(id));
        let underlying = self.underlying();
        let leaves = |owner: &Placed| {
            let (context, record) =
                (self.context.with(owner.stack.clone()), owner.incarnation.record());
            (root.is_emptied() || (is_final && context.is_leaving(&record)))
                && record.life.status() != Action::Delete.failed()
                && plan::is_deleted_in_cloud(&record)
                && context.holders().iter().all(|holder| plan::is_deleted_in_cloud(holder))
                && !underlying.contains(&record.id)
                && context.holders().iter().all(|holder| !underlying.contains(&holder.id))
        };
        Ok(Effect::value(!owners.is_empty() && owners.iter().all(leaves)))
    }

    /// What the resource's own dependencies depend on, at any remove. Its delete waits for theirs.
    fn underlying(&self) -> HashSet<ResourceId> {
        let records = self.context.stack.incarnations().into_iter().map(|it| it.record());
        let records: HashMap<_, _> = records.map(|record| (record.id.clone(), record)).collect();
        let mut open = Vec::from_iter(self.incarnation.record().requires.iter().cloned());
        let mut found = HashSet::new();
        while let Some(id) = open.pop() {
            let below = records.get(&id).into_iter().flat_map(|record| &record.requires);
            open.extend(below.filter(|id| found.insert((*id).clone())).cloned());
        }
        found
    }
}
