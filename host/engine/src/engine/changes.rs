//! The requests that change a stack, or ask what a change would do.

use cresset_cloud::Session;

use super::checks::{Checked, Proposal, unbegun};
use super::commands::{Command, Order};
use super::credentials::{self, Purpose, Reuse};
use super::defining::{Steer, Update};
use super::{Engine, authority, ownership};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::history;
use crate::ids::OperationId;
use crate::operation::{self, Launch};
use crate::records::{Goal, Operation, Provenance, Snapshot, StackRecord, Stage, Transit, keys};
use crate::requests::{Arrival, NewStack, ResourceAction, StackAction, StackUpdate};
use crate::roles::Deed;
use crate::state::stored::Need;
use crate::state::{Compiled, Stack};
use crate::views::Preview;

impl Engine {
    /// Begins to create a stack.
    pub async fn create(&self, caller: &Caller, new: NewStack) -> Result<StackRecord> {
        for deed in [Deed::Create].into_iter().chain(new.adopt.as_ref().map(|_| Deed::Adopt)) {
            self.host.options.roles.check(caller.session.identity(), deed)?;
        }
        self.begin_create(caller, new, None).await
    }

    pub(super) async fn begin_create(
        &self,
        caller: &Caller,
        mut new: NewStack,
        arrival: Option<Arrival>,
    ) -> Result<StackRecord> {
        if let Some(existing) = self.stack_named(&caller.tenant(), &new.name).await? {
            let is_repeat = existing.has_answered(caller);
            return if is_repeat { Ok(existing) } else { Err(Error::StackExists(new.name)) };
        }
        let adoption = new.adopt.take();
        if adoption.is_some() && !new.imports.is_empty() {
            return Err(Error::BadRequest("A stack is adopted, or it imports: not both.".into()));
        }
        let mut record = unbegun(caller, new.name.clone(), new.settings.clone());
        if let Some((Arrival { owner_id, owner_name, fingerprint }, export)) =
            arrival.zip(adoption.as_ref())
        {
            let transit = Some(Transit { stage: Stage::Copied, fingerprint });
            record = StackRecord { owner_id, owner_name, transit, ..record.like_export(export) };
        }
        let mut checked = self.check_new(caller, record, new).await?;
        let Steer { steering, unsettled, .. } = checked.steer().await?;
        let Checked { context, compiled, survey, .. } = checked;
        let record = StackRecord::clone(&context.stack.record());
        let bytes = survey.growth + compiled.definition.weight() + files_size(&compiled);
        let exported = adoption.as_ref().map_or(0, cresset_template::weight);
        self.check_stored(caller, &record.tenant, Need::Growth(bytes + exported)).await?;
        let goal = if adoption.is_some() { Goal::Adopt } else { Goal::Create };
        let mut operation = Operation::new(
            OperationId::generate(),
            goal,
            self.host.options.deadline(&record.settings),
        );
        operation.request.clone_from(&caller.request);
        operation.provenance = Provenance::of(caller);
        operation.provenance.changes = history::steps([].iter(), &steering.imports);
        operation.steering = steering.unless_plain();
        let launch =
            Launch { adoption, unsettled: Some(unsettled), ..Launch::to(operation, compiled) };

        // A task of its own, so that a client that hangs up cannot stop it half way.
        let (engine, caller) = (self.clone(), caller.clone());
        let stored = self.host.lifetime.tasks.spawn(context.services.account.pace(async move {
            let (host, id) = (&engine.host, record.id.clone());
            authority::remember(host, &caller);
            let offer =
                credentials::offer(host, &caller, &record, Purpose::Define, Reuse::Nothing).await?;
            let stored = async {
                let session = authority::of_grant(host, &offer.grant, Some(&caller)).await?;
                let launch = Launch { grant: Some(offer.grant.clone()), ..launch };
                engine.store_root(record, session, launch, survey.resources).await
            };
            let stored = stored.await;
            offer.close(host, &id, &caller, &stored).await;
            stored
        }));
        stored.await.map_err(|error| Error::Internal(error.to_string()))?
    }

    async fn store_root(
        &self,
        record: StackRecord,
        session: Option<Session>,
        launch: Launch,
        size: usize,
    ) -> Result<StackRecord> {
        let _counting = self.check_quotas(&record, size).await?;
        let owned = ownership::own(&self.host, &record.id).await?;
        let tree =
            owned.ok_or_else(|| Error::Internal("a new stack's lease is taken".to_owned()))?.tree;
        let (root_key, compiled) =
            (keys::roots(&record.tenant) + &record.place_in_lists(), launch.compiled.clone());
        let context = ownership::context_with(&tree, tree.insert(Stack::new(record)), session);
        *tree.services.lock() = Some(context.services.clone());
        operation::launch_root(&context, launch, |write| {
            write.batch.put(root_key, &size);
            if let Some(compiled) = compiled {
                write.batch.put(
                    keys::files(&context.stack.id) + &compiled.definition.files,
                    compiled.library.files(),
                );
            }
        })
        .await?;
        Ok(StackRecord::clone(&context.stack.record()))
    }

    /// Begins to update a stack, in place of a create or update that is under way.
    pub async fn update(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        update: StackUpdate,
    ) -> Result<()> {
        if stack.has_answered(caller) {
            return Ok(());
        }
        // Held, so that the operation finds what the survey has vetted.
        let _account = self.host.projects.account(&stack.tenant);
        let mut checked = self.check_update(caller, stack, update.into()).await?;
        let steer = checked.steer().await?;
        self.begin_update(caller, checked, steer).await
    }

    pub(super) async fn begin_update(
        &self,
        caller: &Caller,
        checked: Checked,
        steer: Steer,
    ) -> Result<()> {
        let Checked { context, compiled, survey, settings, mode, .. } = checked;
        let (stack, converge) = (&*context.stack.record(), mode.converge);
        drop(context);
        let sources = compiled.definition.weight() + files_size(&compiled);
        let need = match survey.growth {
            0 => Need::Upkeep(sources),
            growth => Need::Growth(growth + sources),
        };
        self.check_stored(caller, &stack.tenant, need).await?;
        // A nested stack's growth is counted as it happens.
        let _counting = match stack.parent() {
            None => self.check_quotas(stack, survey.resources).await?,
            Some(_) => None,
        };
        let update = Update {
            definition: compiled.definition.clone(),
            files: compiled.library.files().clone(),
            description: compiled.blueprint.template().description(),
            settings,
            converge,
            size: survey.resources,
        };
        let order = Order { steer, ..Order::by(caller, stack, Command::Update(Box::new(update))) };
        self.send(caller, stack, order, Some(compiled)).await
    }

    /// What creating a stack would do.
    pub async fn preview_create(&self, caller: &Caller, new: NewStack) -> Result<Preview> {
        if self.stack_named(&caller.tenant(), &new.name).await?.is_some() {
            return Err(Error::StackExists(new.name));
        }
        let record = unbegun(caller, new.name.clone(), new.settings.clone());
        self.check_new(caller, record, new).await?.preview().await
    }

    /// What updating a stack would do.
    pub async fn preview_update(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        update: StackUpdate,
    ) -> Result<Preview> {
        self.check_update(caller, stack, Proposal::from(update)).await?.preview().await
    }

    /// Begins an action on a stack.
    pub async fn act(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        action: StackAction,
    ) -> Result<()> {
        let steer = match &action {
            StackAction::Restore(id) => self.steer_restore(caller, stack, id).await?,
            _ => Steer::default(),
        };
        let order = Order { steer, ..Order::by(caller, stack, Command::Act(action)) };
        self.send(caller, stack, order, None).await
    }

    /// Begins to take a snapshot.
    pub async fn snapshot(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        name: Option<String>,
    ) -> Result<Snapshot> {
        let id = self.order(caller, stack, Command::Snapshot { name }).await?;
        let mut snapshots = self.snapshots(stack).await?;
        // A repeated request took none, and is answered with the one that it took before.
        let position =
            snapshots.iter().position(|it| *it.id == *id).or(snapshots.len().checked_sub(1));
        position
            .map(|position| snapshots.swap_remove(position))
            .ok_or_else(|| crate::error::Entity::Snapshot.missing(&id))
    }

    /// Does something to one resource. A signal is on disk when this returns.
    pub async fn act_on_resource(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        name: &str,
        action: ResourceAction,
    ) -> Result<()> {
        self.order(caller, stack, Command::Resource { name: name.to_owned(), action })
            .await
            .map(drop)
    }
}

pub(super) fn files_size(compiled: &Compiled) -> usize {
    compiled.library.files().iter().map(|(name, text)| name.len() + text.len()).sum()
}
