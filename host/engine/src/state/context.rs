//! A stack in its tree, with the access that work on it runs with.

use std::sync::Arc;

use cresset_sandbox::ResourceType;
use cresset_store::Batch;

use super::{Access, Cell, Compiled, Partial, Stack, Tree, Write, compile};
use crate::engine::Host;
use crate::error::{Stop, Work};
use crate::records::{Definition, PluginPin, ResourceRecord, keys};
use crate::secrets::Secrets;
use crate::{Entity, Error, Result, StackRecord};

/// What nearly every function that works on a stack needs.
#[derive(Clone)]
pub(crate) struct Context {
    pub tree: Arc<Tree>,
    pub stack: Arc<Stack>,
    pub access: Arc<Access>,
}

impl Context {
    /// The context of a stored stack.
    pub async fn open(tree: Arc<Tree>, stack_id: &str, access: Arc<Access>) -> Result<Self> {
        let stack = tree.stack(stack_id).await?.ok_or_else(|| Entity::Stack.missing(stack_id))?;
        Ok(Self { tree, stack, access })
    }

    pub fn host(&self) -> &Arc<Host> {
        &self.tree.host
    }

    /// The context of another stack of the tree.
    pub fn with(&self, stack: Arc<Stack>) -> Self {
        Self { tree: self.tree.clone(), stack, access: self.access.clone() }
    }

    /// The context of a resource's child stack, if it has a live one.
    pub async fn child(&self, resource: &ResourceRecord) -> Result<Option<Self>> {
        let Some(id) = &resource.child else { return Ok(None) };
        let child = self.tree.stack(id).await?.filter(|child| child.record().deleted_at.is_none());
        Ok(child.map(|child| self.with(child)))
    }

    /// The names that lead from the root stack to one of this stack's resources.
    pub fn path_to(&self, resource: &str) -> Vec<String> {
        let mut path = self.stack.record().path();
        path.push(resource.to_owned());
        path
    }

    /// Changes the stack's record and stores it, unless `change` refuses.
    pub fn edit_stack<T, E>(
        &self,
        change: impl FnOnce(&mut StackRecord, &mut Write<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.tree.write(|write| {
            let mut record = StackRecord::clone(&self.stack.record());
            let value = change(&mut record, write)?;
            write.batch.put(keys::stack(&record.id), &record);
            self.stack.set_record(record);
            Ok(value)
        })
    }

    /// Changes an incarnation's record and stores it.
    pub fn edit<T>(
        &self,
        cell: &Cell,
        change: impl FnOnce(&mut ResourceRecord, &mut Write<'_>) -> T,
    ) -> T {
        self.tree.write(|write| {
            let value = cell.amend(|record, _| change(record, write));
            self.save(cell, &mut write.batch);
            value
        })
    }

    /// Adds an incarnation's record to a batch. One that is deleted stays deleted.
    pub fn save(&self, cell: &Cell, batch: &mut Batch) {
        if self.stack.holds(cell) {
            cell.save(&self.stack.id, batch);
        }
    }

    /// Queues the journal entries that were waiting for the record's next write.
    pub fn write_journal(&self, cell: &Cell) {
        if cell.has_unwritten() {
            self.edit(cell, |_, _| {});
        }
    }

    /// Drops an incarnation's record.
    pub fn remove(&self, cell: &Cell, write: &mut Write<'_>) {
        write.batch.delete(keys::resources(&self.stack.id) + &cell.id);
        self.stack.remove(cell);
    }

    /// One of the stack's stored definitions.
    pub async fn definition(&self, id: &str) -> Result<Definition> {
        if let Some(compiled) = self.cached(id) {
            return Ok(compiled.definition.clone());
        }
        let definition = self.host().store.get(&(keys::definitions(&self.stack.id) + id)).await?;
        definition.ok_or_else(|| Error::Store(format!("the definition {id} is missing")))
    }

    /// The blueprint of the stack's definition.
    pub async fn compiled(&self) -> Result<Arc<Compiled>> {
        let record = self.stack.record();
        if let Some(compiled) = self.cached(&record.definition) {
            return Ok(compiled);
        }
        let definition = self.definition(&record.definition).await?;
        let library = self.tree.library(&definition.files).await?;
        let compiled =
            compile(definition, library, &record, &self.access, Partial::default()).await?;
        *self.stack.compiled.lock() = Some((record.definition.clone(), compiled.clone()));
        Ok(compiled)
    }

    fn cached(&self, definition: &str) -> Option<Arc<Compiled>> {
        let cached = self.stack.compiled.lock();
        cached.as_ref().filter(|(id, _)| id == definition).map(|(_, compiled)| compiled.clone())
    }

    /// The secrets that a message about a resource must not hold.
    pub fn secrets(&self, resource: &ResourceRecord) -> Secrets {
        let mut secrets = Secrets::of(resource);
        if let Some((_, compiled)) = &*self.stack.compiled.lock() {
            secrets.extend(&compiled.secrets);
        }
        secrets
    }

    /// The newest version of a type.
    pub fn newest(&self, type_name: &str) -> Work<Arc<ResourceType>> {
        let missing = || Stop::failed(format!("no installed plugin has the type {type_name}"));
        self.access.catalog.get(type_name).ok_or_else(missing)
    }

    /// The very component that a resource is pinned to.
    pub async fn pinned(&self, pin: &PluginPin) -> Work<Arc<ResourceType>> {
        let newest = self.access.catalog.get(&pin.type_name);
        if let Some(newest) = newest.filter(|newest| newest.digest == pin.digest) {
            return Ok(newest);
        }
        let project = self.stack.record().tenant.project_id.clone();
        let pinned = self.host().registry.pinned(&project, &pin.digest, &pin.type_name).await;
        pinned.map_err(|error| Stop::failed(error.to_string()))
    }

    /// A component that can read a resource's state as it is stored.
    pub async fn reader(&self, pin: &PluginPin) -> Work<Arc<ResourceType>> {
        match self.access.catalog.get(&pin.type_name) {
            Some(newest) if newest.version == pin.version => Ok(newest),
            _ => self.pinned(pin).await,
        }
    }
}
