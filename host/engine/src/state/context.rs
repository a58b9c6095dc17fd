//! A stack in its tree, with the services that work on it runs with.

use std::collections::BTreeSet;
use std::sync::Arc;

use cresset_sandbox::{Catalog, ResourceType};
use cresset_store::Batch;
use cresset_template::{DeletionPolicy, Library};

use super::{
    Compiled, Foreseen, Foresight, Host, Incarnation, Partial, Placed, Services, Spot, Stack, Tree,
    Write, compile,
};
use crate::error::{Entity, Error, Result, Stop, Work};
use crate::ids::{DefinitionId, FilesId, StackId};
use crate::records::{
    Definition, Departure, Location, Parent, PluginPin, ResourceRecord, StackRecord, Steering,
    Transition, keys,
};
use crate::secrets::Secrets;

/// What nearly every function that works on a stack needs.
#[derive(Clone)]
pub(crate) struct Context {
    pub tree: Arc<Tree>,
    pub stack: Arc<Stack>,
    pub services: Arc<Services>,
    /// In a survey: the definition under survey, which the stack does not have yet.
    pub surveyed: Option<Arc<Compiled>>,
    /// In a preview: what the update will have done, for all stacks of the tree.
    pub foresight: Option<Arc<Foresight>>,
    /// In a survey: the steering of the operation that it is for.
    pub steered: Option<Arc<Steering>>,
}

impl Context {
    pub fn new(tree: Arc<Tree>, stack: Arc<Stack>, services: Arc<Services>) -> Self {
        Self { tree, stack, services, surveyed: None, foresight: None, steered: None }
    }

    /// The context of a stored stack.
    pub async fn open(tree: Arc<Tree>, id: &StackId, services: Arc<Services>) -> Result<Self> {
        let stack = tree.stack(id).await?.ok_or_else(|| Entity::Stack.missing(id))?;
        Ok(Self::new(tree, stack, services))
    }

    pub fn host(&self) -> &Arc<Host> {
        &self.tree.host
    }

    /// The context of another stack of the tree.
    pub fn with(&self, stack: Arc<Stack>) -> Self {
        Self { stack, surveyed: None, ..self.clone() }
    }

    /// The same stack, as it would be with another definition.
    pub fn surveying(&self, compiled: &Arc<Compiled>) -> Self {
        Self { surveyed: Some(compiled.clone()), ..self.clone() }
    }

    /// The context of a resource's child stack, if it has a live one.
    pub async fn child(&self, resource: &ResourceRecord) -> Result<Option<Self>> {
        let Some(id) = &resource.kept.child else { return Ok(None) };
        let child = self.tree.stack(id).await?.filter(|child| child.record().deleted_at.is_none());
        Ok(child.map(|child| self.with(child)))
    }

    /// The same, as a preview under way has foreseen it, if one has.
    pub async fn foreseen_child(&self, resource: &ResourceRecord) -> Result<Option<Self>> {
        match self.foreseen(&resource.name).and_then(|foreseen| foreseen.child) {
            Some((stack, compiled)) => Ok(Some(self.with(stack).surveying(&compiled))),
            None => self.child(resource).await,
        }
    }

    /// What a preview under way has worked out for one of the stack's resources.
    pub fn foreseen(&self, resource: &str) -> Option<Foreseen> {
        self.foresight.as_ref()?.of(&self.stack.id, resource)
    }

    /// The context of the stack above, if there is one.
    pub async fn parent(&self) -> Result<Option<Self>> {
        let Some(parent) = self.stack.record().parent().cloned() else { return Ok(None) };
        Ok(self.tree.stack(&parent.stack_id).await?.map(|stack| self.with(stack)))
    }

    /// This stack and the live ones below it, each after its parent. `enters` picks the
    /// incarnations whose children count.
    pub async fn subtree(&self, enters: impl Fn(&ResourceRecord) -> bool) -> Result<Vec<Self>> {
        self.subtree_below(None, enters).await
    }

    /// The same, but if some of this stack's names are given, only with what is below those.
    pub async fn subtree_below(
        &self,
        names: Option<&BTreeSet<String>>,
        enters: impl Fn(&ResourceRecord) -> bool,
    ) -> Result<Vec<Self>> {
        let (mut all, mut next) = (vec![self.clone()], 0);
        while let Some(context) = all.get(next).cloned() {
            let holders = match names.filter(|_| next == 0) {
                Some(names) => self.stack.all_named(names).iter().map(|it| it.record()).collect(),
                None => context.stack.holders(),
            };
            for record in holders.into_iter().filter(|record| enters(record)) {
                all.extend(context.child(&record).await?);
            }
            next += 1;
        }
        Ok(all)
    }

    /// The incarnations whose child stacks this one is in, from the root down. Those stacks
    /// must be in memory.
    pub fn holders(&self) -> Vec<Arc<ResourceRecord>> {
        let stack = self.stack.record();
        let children = stack.parents.iter().skip(1).map(|it| &it.stack_id).chain([&stack.id]);
        let holder = |(parent, child): (&Parent, &StackId)| {
            let named = self.tree.loaded(&parent.stack_id)?.named(&parent.resource_name);
            named
                .iter()
                .map(|incarnation| incarnation.record())
                .find(|it| it.kept.child.as_ref() == Some(child))
        };
        stack.parents.iter().zip(children).filter_map(holder).collect()
    }

    /// Whether one of this stack's incarnations is to be deleted, by itself or with its stack.
    pub fn is_leaving(&self, record: &ResourceRecord) -> bool {
        let leaves = |record: &ResourceRecord| match &self.foresight {
            Some(foresight) => foresight.is_leaving(&record.id),
            None => record.life.departure().is_some(),
        };
        if self.is_moving(record) {
            return false;
        }
        // What is above a holder that moves has no say in its fate.
        let (holders, steering) = (self.holders(), self.steering());
        let moves = |it: &Arc<ResourceRecord>| {
            steering.as_ref().is_some_and(|steering| steering.destinations().contains_key(&it.id))
        };
        let below = holders.iter().rposition(moves).map_or(0, |at| at + 1);
        leaves(record)
            || self.stack.record().is_emptied()
            || holders.iter().skip(below).any(|it| leaves(it))
    }

    /// The names that lead from the root stack to one of this stack's resources.
    pub fn path_to(&self, resource: &str) -> Vec<String> {
        let mut path = self.stack.record().path();
        path.push(resource.to_owned());
        path
    }

    /// Where one of this stack's resources is in the tree.
    pub fn spot_of(&self, resource: &str) -> Spot {
        let stack = self.stack.record();
        let above = stack.parents.iter().map(|it| (it.stack_id.clone(), it.resource_name.clone()));
        Spot(above.chain([(stack.id.clone(), resource.to_owned())]).collect())
    }

    /// The root stack's record, once it is stored.
    pub fn root(&self) -> Option<Arc<StackRecord>> {
        self.tree.loaded(&self.tree.root_id).map(|root| root.record())
    }

    /// The root stack's context, once it is stored.
    pub fn at_root(&self) -> Option<Self> {
        self.tree.loaded(&self.tree.root_id).map(|root| self.with(root))
    }

    pub fn location_of(&self, incarnation: &Incarnation) -> Location {
        Location {
            root_id: self.tree.root_id.clone(),
            stack_id: self.stack.id.clone(),
            resource_name: incarnation.name.clone(),
            resource_id: incarnation.id.clone(),
        }
    }

    /// Changes the stack's record and stores it, unless `change` refuses.
    pub fn edit_stack<T, E>(
        &self,
        change: impl FnOnce(&mut StackRecord, &mut Write<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.tree.write(|write| self.edit_stack_in(write, change))
    }

    /// The same, as part of a larger write.
    pub fn edit_stack_in<T, E>(
        &self,
        write: &mut Write<'_>,
        change: impl FnOnce(&mut StackRecord, &mut Write<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut record = StackRecord::clone(&self.stack.record());
        let value = change(&mut record, write)?;
        write.batch.put(keys::stack(&record.id), &record);
        self.stack.set_record(record);
        Ok(value)
    }

    /// Makes a root stack's saved plans stale.
    pub fn note_change(&self, write: &mut Write<'_>) {
        let Ok(()) = self.edit_stack_in(write, |stack, _| {
            stack.changes += 1;
            Ok::<_, std::convert::Infallible>(())
        });
    }

    /// Changes an incarnation's record and stores it.
    pub fn edit<T>(
        &self,
        incarnation: &Incarnation,
        change: impl FnOnce(&mut ResourceRecord) -> T,
    ) -> T {
        self.tree.write(|write| {
            let value = incarnation.amend(|record, _| change(record));
            self.save(incarnation, &mut write.batch);
            value
        })
    }

    /// Takes an incarnation through one step of its life, and stores it with the events.
    pub fn advance(
        &self,
        incarnation: &Incarnation,
        transition: Transition,
        write: &mut Write<'_>,
    ) -> Result<()> {
        let stack = self.stack.record();
        incarnation.amend(|record, _| write.advance(&stack, record, transition))?;
        self.save(incarnation, &mut write.batch);
        Ok(())
    }

    /// Drops or replaces an incarnation. It takes on the edges of the resources that hold its
    /// stack, which are about to get new ones, so that the clean-up can follow the old graph.
    pub fn dismiss(
        &self,
        incarnation: &Incarnation,
        how: impl FnOnce(Departure) -> Transition,
        write: &mut Write<'_>,
    ) -> Result<()> {
        let (holders, epoch) = (self.holders(), self.tree.epoch());
        incarnation.amend(|record, _| {
            record.requires.extend(holders.iter().flat_map(|holder| holder.requires.clone()));
            record.requires.sort_unstable();
            record.requires.dedup();
            // A failed update does not take away the protection that it had at the last commit.
            let committed = record.baseline(epoch).map(|baseline| baseline.deletion_policy);
            if let Some(policy) = committed.filter(|policy| *policy != DeletionPolicy::Delete) {
                record.spec.deletion_policy = policy;
            }
        });
        self.advance(incarnation, how(Departure { epoch, after_event: write.last_event() }), write)
    }

    /// Adds an incarnation's record to a batch. One that is deleted stays deleted.
    pub fn save(&self, incarnation: &Incarnation, batch: &mut Batch) {
        if let Some(incarnation) = self.stack.own_copy(incarnation) {
            // A copy for reading stores nothing, so it must not count any text as stored.
            if self.tree.is_leased() {
                incarnation.save(&self.stack, batch);
            }
            self.tree.note(Placed { stack: self.stack.clone(), incarnation });
        }
    }

    /// Queues the journal entries that were waiting for the record's next write.
    pub fn write_journal(&self, incarnation: &Incarnation) {
        if incarnation.has_unwritten() {
            self.edit(incarnation, |_| {});
        }
    }

    /// Drops an incarnation's record.
    pub fn remove(&self, incarnation: &Incarnation, write: &mut Write<'_>) {
        self.stack.remove(incarnation, &mut write.batch);
    }

    /// One of the stack's stored definitions.
    pub async fn definition(&self, id: &DefinitionId) -> Result<Definition> {
        if let Some(compiled) = self.cached(id) {
            return Ok(compiled.definition.clone());
        }
        let definition = self.host().store.get(&(keys::definitions(&self.stack.id) + id)).await?;
        definition.ok_or_else(|| Error::Store(format!("the definition {id} is missing")))
    }

    /// The `event_sinks` of the stack's environment.
    pub async fn event_sinks(&self) -> Result<Vec<serde_json::Value>> {
        let id = &self.stack.record().definition.clone();
        match self.cached(id) {
            Some(compiled) => Ok(compiled.definition.environment.event_sinks.clone()),
            None => Ok(self.definition(id).await?.environment.event_sinks),
        }
    }

    /// The id of the set of files that one of the stack's stored definitions uses.
    pub async fn files_of(&self, id: &DefinitionId) -> Result<FilesId> {
        match self.cached(id) {
            Some(compiled) => Ok(compiled.definition.files.clone()),
            None => Ok(self.definition(id).await?.files),
        }
    }

    /// The stack's present definition, and its files.
    pub async fn sources(&self) -> Result<(Definition, Arc<Library>)> {
        loop {
            let id = self.stack.record().definition.clone();
            match self.sources_of(&id).await {
                Err(Error::Store(_)) if self.has_left(&id).await? => {}
                found => return found,
            }
        }
    }

    /// One of the stack's stored definitions, and its files.
    pub async fn sources_of(&self, id: &DefinitionId) -> Result<(Definition, Arc<Library>)> {
        if let Some(compiled) = self.cached(id) {
            return Ok((compiled.definition.clone(), compiled.library.clone()));
        }
        let definition = self.definition(id).await?;
        let library = self.tree.library(&definition.files).await?;
        Ok((definition, library))
    }

    /// The blueprint of the stack's stored definition.
    pub async fn compiled(&self) -> Result<Arc<Compiled>> {
        loop {
            let id = self.stack.record().definition.clone();
            let _compiling = match self.cached(&id) {
                Some(_) => None,
                None => Some(self.stack.compiling.lock().await),
            };
            match self.compile(&id).await {
                Ok(compiled) => {
                    *self.stack.compiled.lock() = Some((id, compiled.clone()));
                    return Ok(compiled);
                }
                // A newer operation drops the definition that it turns away from.
                Err(Error::Store(_)) if self.has_left(&id).await? => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Whether the stack has another definition by now. A copy for reading catches up with that.
    async fn has_left(&self, definition: &DefinitionId) -> Result<bool> {
        if !self.tree.is_leased()
            && let Some(record) = self.host().store.get(&keys::stack(&self.stack.id)).await?
        {
            self.stack.catch_up(record, definition);
        }
        Ok(self.stack.record().definition != *definition)
    }

    /// The blueprint of the definition under survey, or else of the stored one.
    pub async fn target(&self) -> Result<Arc<Compiled>> {
        match &self.surveyed {
            Some(compiled) => Ok(compiled.clone()),
            None => self.compiled().await,
        }
    }

    /// The blueprint of any of the stack's stored definitions.
    pub async fn compile(&self, id: &DefinitionId) -> Result<Arc<Compiled>> {
        let stack = self.stack.record();
        let compiled = match self.cached(id) {
            Some(compiled) => compiled,
            None => {
                let (definition, library) = self.sources_of(id).await?;
                compile(definition, library, &stack, &self.services, Partial::default()).await?
            }
        };
        self.services.paid(compiled.keep_on(self.tree.tab(&stack.tenant))).map(|()| compiled)
    }

    fn cached(&self, definition: &DefinitionId) -> Option<Arc<Compiled>> {
        let cached = self.stack.compiled.lock();
        cached.as_ref().filter(|(id, _)| id == definition).map(|(_, compiled)| compiled.clone())
    }

    /// The secrets that a message about a resource must not hold.
    pub fn secrets(&self, resource: &ResourceRecord) -> Secrets {
        let mut secrets = resource.secrets();
        if let Some((_, compiled)) = &*self.stack.compiled.lock() {
            secrets.extend(&compiled.secrets);
        }
        secrets
    }

    /// The types, in the versions that the stack has or is being surveyed for.
    pub fn catalog(&self) -> Arc<Catalog> {
        let stack = self.stack.record();
        let versions = self.surveyed.as_ref().map_or(&stack.versions, |it| &it.definition.versions);
        self.services.catalog_of(&stack, versions)
    }

    /// The stack's version of a type.
    pub fn type_named(&self, type_name: &str) -> Work<Arc<ResourceType>> {
        let missing = || Stop::failed(format!("no installed plugin has the type {type_name}"));
        self.catalog().get(type_name).ok_or_else(missing)
    }

    /// The stack's version of an incarnation's type, if it has a plugin that is installed.
    pub fn type_of(&self, record: &ResourceRecord) -> Option<Arc<ResourceType>> {
        self.catalog().get(&record.driver.pin()?.type_name)
    }

    /// The very component that a resource is pinned to.
    pub async fn pinned(&self, pin: &PluginPin) -> Work<Arc<ResourceType>> {
        let newest = self.catalog().get(&pin.type_name);
        if let Some(newest) = newest.filter(|newest| newest.digest == pin.digest) {
            return Ok(newest);
        }
        let project = self.stack.record().tenant.project_id.clone();
        let pinned = self.host().registry.pinned(&project, &pin.digest, &pin.type_name).await;
        pinned.map_err(|error| Stop::failed(error.to_string()))
    }

    /// A component that can read a resource's state as it is stored.
    pub async fn reader(&self, pin: &PluginPin) -> Work<Arc<ResourceType>> {
        match self.catalog().get(&pin.type_name) {
            Some(newest) if newest.version == pin.version => Ok(newest),
            _ => self.pinned(pin).await,
        }
    }
}
