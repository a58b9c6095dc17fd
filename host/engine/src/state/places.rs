//! Where incarnations are, where they were, and where the operation's steering sends them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Context, Incarnation, Placed};
use crate::error::Result;
use crate::ids::ResourceId;
use crate::records::{ResourceRecord, Steering, Transition};

impl Context {
    /// The steering of the operation that is under survey, or else of the latest, until that has
    /// succeeded. What a signal sets off has none.
    pub fn steering(&self) -> Option<Arc<Steering>> {
        self.steered.clone().or_else(|| {
            let steering = self.root()?.operation.steering.clone()?;
            let stack = self.stack.record();
            let is_of_signal = stack.status.is_in_progress() && stack.operation.origin.is_none();
            (!is_of_signal).then_some(steering)
        })
    }

    /// The same stack, in a survey of an operation with this steering.
    pub fn steered_by(&self, steering: Steering) -> Self {
        Self { steered: Some(Arc::new(steering)), ..self.clone() }
    }

    /// The path of one of this stack's names, if the holders among `places` stood at those.
    pub fn path_by(&self, name: &str, places: &BTreeMap<ResourceId, String>) -> String {
        let stack = self.stack.record();
        let (mut names, mut below) = (vec![name], &stack.id);
        for parent in stack.parents.iter().rev() {
            let above = self.tree.loaded(&parent.stack_id).filter(|_| !places.is_empty());
            let named = above.map(|it| it.named(&parent.resource_name)).unwrap_or_default();
            let holder = named.iter().find(|it| it.record().kept.child.as_ref() == Some(below));
            if let Some(path) = holder.and_then(|holder| places.get(&holder.id)) {
                names.push(path);
                break;
            }
            names.push(&parent.resource_name);
            below = &parent.stack_id;
        }
        names.reverse();
        names.join("/")
    }

    /// The path of one of this stack's names, once the holders above it have made their moves.
    pub fn destined_path(&self, name: &str) -> String {
        let (steering, none) = (self.steering(), BTreeMap::new());
        self.path_by(name, steering.as_ref().map_or(&none, |it| it.destinations()))
    }

    /// Whether one of this stack's incarnations is to go to another name.
    pub fn is_moving(&self, record: &ResourceRecord) -> bool {
        self.steering().is_some_and(|steering| {
            let destination = steering.destinations().get(&record.id);
            destination.is_some_and(|path| *path != self.destined_path(&record.name))
        })
    }

    /// The incarnation that is to come to one of this stack's names, unless it has.
    pub async fn arriving(&self, name: &str) -> Result<Option<Placed>> {
        let Some(steering) = self.steering() else { return Ok(None) };
        let Some(id) = steering.arrival_at(&self.destined_path(name)) else { return Ok(None) };
        self.tree.build_index().await?;
        let placed = self.tree.index().with_id(id);
        Ok(placed.filter(|it| it.stack.id != self.stack.id || it.incarnation.name != name))
    }

    /// The incarnations that a name can start from, each with its record as that name would have it.
    pub async fn candidates(
        &self,
        name: &str,
    ) -> Result<Vec<(Arc<Incarnation>, Arc<ResourceRecord>)>> {
        let own = self.stack.named(name).into_iter();
        let own = own.map(|it| (it.clone(), self.as_steered(it.record())));
        let mut all = Vec::from_iter(own.filter(|(_, record)| !self.is_moving(record)));
        if let Some(Placed { stack, incarnation }) = self.arriving(name).await? {
            let mut record = incarnation.record().renamed(name, &stack.record());
            record.life.apply(Transition::Arrive)?;
            all.push((incarnation, self.as_steered(Arc::new(record))));
        }
        Ok(all)
    }

    /// A record as it is once the operation has noted which imports it only borrows.
    pub fn as_steered(&self, mut record: Arc<ResourceRecord>) -> Arc<ResourceRecord> {
        let may_be_lent = record.history.imported.is_some() && !record.history.is_lent;
        if may_be_lent && self.steering().is_some_and(|it| it.lent.contains(&record.id)) {
            Arc::make_mut(&mut record).history.is_lent = true;
        }
        record
    }

    /// The incarnations that have yet to reach their destinations, each in its present stack.
    pub async fn on_the_move(&self) -> Result<Vec<(Self, Arc<Incarnation>)>> {
        let Some(steering) = self.steering().filter(|it| !it.destinations().is_empty()) else {
            return Ok(Vec::new());
        };
        self.tree.build_index().await?;
        let placed = steering.destinations().keys().filter_map(|id| self.tree.index().with_id(id));
        let all = placed.map(|it| (self.with(it.stack), it.incarnation));
        Ok(all.filter(|(context, it)| context.is_moving(&it.record())).collect())
    }

    /// The id of the object that one of this stack's names is told to import.
    pub fn import_for(&self, name: &str) -> Option<String> {
        self.steering()?.imports.get(&self.destined_path(name)).cloned()
    }

    /// The incarnations at a path below this stack, departed ones too.
    pub async fn find(&self, path: &str) -> Result<Vec<Placed>> {
        let (mut stacks, mut found) = (vec![self.stack.clone()], Vec::<Placed>::new());
        for name in path.split('/') {
            for holder in std::mem::take(&mut found) {
                stacks.extend(self.child(&holder.incarnation.record()).await?.map(|it| it.stack));
            }
            for stack in std::mem::take(&mut stacks) {
                let place = |incarnation| Placed { stack: stack.clone(), incarnation };
                found.extend(stack.named(name).into_iter().map(place));
            }
        }
        Ok(found)
    }
}
