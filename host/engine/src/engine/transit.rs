//! Moves a project's stacks from Heat and back, for an admin. Heat itself is the mover's to call.

use std::time::Duration;

use cresset_store::{Batch, Scan};
use serde_json::Value;

use super::Engine;
use super::commands::Command;
use crate::caller::{Caller, Tenant};
use crate::error::{Entity, Error, Result};
use crate::records::{Phase, StackRecord, Stage, keys};
use crate::requests::{Arrival, Leg, NewStack, StackUpdate};
use crate::software::{Software, SoftwareBundle};
use crate::state::{Context, stored};
use crate::views::{Planned, Step};

/// How long a step waits for a stack's operation before it is refused for now.
const PATIENCE: Duration = Duration::from_secs(30);

/// The most differences that a refusal names.
const NAMED_DIFFERENCES: usize = 10;

impl Engine {
    /// Where a project is in its move.
    pub async fn phase(&self, tenant: &Tenant) -> Result<Option<Phase>> {
        let stored: Option<(Tenant, Phase)> = self.host.store.get(&keys::phase(tenant)).await?;
        Ok(stored.map(|(_, phase)| phase))
    }

    /// The same for each project that has a phase.
    pub async fn phases(&self) -> Result<Vec<(Tenant, Phase)>> {
        let all = self.host.store.scan(Scan::prefix(keys::PHASES)).await?;
        Ok(all.into_iter().map(|(_, stored)| stored).collect())
    }

    /// Notes where a project is in its move. With none, it is Heat's.
    pub async fn set_phase(&self, tenant: &Tenant, phase: Option<Phase>) -> Result<()> {
        let mut batch = Batch::new();
        match phase {
            Some(phase) => batch.put(keys::phase(tenant), &(tenant, phase)),
            None => batch.delete(keys::phase(tenant)),
        }
        Ok(self.host.store.submit(batch).durable().await?)
    }

    /// Whether a live stack has this id.
    pub async fn has_stack(&self, id: &str) -> Result<bool> {
        Ok(self.stack_by_id(id).await?.is_some_and(|stack| stack.deleted_at.is_none()))
    }

    /// A project's live root stacks.
    pub async fn roots(&self, tenant: &Tenant) -> Result<Vec<StackRecord>> {
        let mut roots = Vec::new();
        for key in self.host.store.keys(Scan::prefix(keys::roots(tenant))).await? {
            roots.extend(self.stack_by_id(keys::last_part(&key)).await?);
        }
        Ok(roots)
    }

    /// Stores configs and deployments of Heat's under their own ids.
    pub async fn take_in_software(&self, tenant: &Tenant, bundle: SoftwareBundle) -> Result<()> {
        Software::of_tenant(&self.host, tenant).take_in(bundle).await
    }

    /// Begins to copy a stack of Heat's, with its ids. The caller's rights become the stack's own.
    pub async fn copy(
        &self,
        caller: &Caller,
        new: NewStack,
        arrival: Arrival,
    ) -> Result<StackRecord> {
        let mut rest = Vec::from_iter(&new.adopt);
        while let Some(export) = rest.pop() {
            self.vacate(&caller.tenant(), export["id"].as_str().unwrap_or_default()).await?;
            rest.extend(
                entries(export).map(|(_, entry)| entry).filter(|it| it["resources"].is_object()),
            );
        }
        self.begin_create(caller, new, Some(arrival)).await
    }

    /// Makes sure that no stack has an id. An earlier copy that was forgotten may still.
    async fn vacate(&self, tenant: &Tenant, id: &str) -> Result<()> {
        if !uuid::Uuid::try_parse(id).is_ok_and(|parsed| parsed.to_string() == id) {
            return Err(Error::BadRequest(format!("The stack id {id:.64?} is no UUID.")));
        }
        let Some(stack) = self.stack_by_id(id).await? else { return Ok(()) };
        if stack.deleted_at.is_none() || stack.tenant != *tenant {
            return Err(Error::StackExists(id.to_owned()));
        } else if self.host.store.get::<()>(&keys::active(&stack.root_id)).await?.is_some() {
            return Err(Error::InProgress { stack: stack.name, action: stack.status.action });
        }
        stored::prune(&self.host.store, &stack).await
    }

    /// Takes one step in the move of a root stack of the caller's project, and waits for its end.
    pub async fn take_leg(&self, caller: &Caller, id: &str, leg: Leg) -> Result<StackRecord> {
        let stack = self.at_rest(caller, id).await?;
        if leg == Leg::Forget && stack.deleted_at.is_some() {
            return Ok(stack);
        }
        if leg == Leg::Verify && stack.transit.as_ref().is_some_and(|it| it.stage == Stage::Copied)
        {
            self.verify(caller, &stack).await?;
        }
        self.order(caller, &stack, Command::Transit(leg)).await?;
        let stack = self.at_rest(caller, id).await?;
        if leg == Leg::Forget && stack.deleted_at.is_none() {
            return Err(Error::BadRequest(stack.reason));
        }
        Ok(stack)
    }

    async fn at_rest(&self, caller: &Caller, id: &str) -> Result<StackRecord> {
        let stack = self.visible(caller, [id]).await?.pop().filter(|it| it.parent().is_none());
        let stack = stack.ok_or_else(|| Entity::Stack.missing(id))?;
        if stack.status.is_in_progress() {
            // A local command may have been ended half way.
            self.act(caller, &stack, crate::StackAction::CarryOn).await?;
        }
        let give_up = tokio::time::Instant::now() + PATIENCE;
        loop {
            let patience = give_up.saturating_duration_since(tokio::time::Instant::now());
            let now = self.watch(id, i64::MAX.unsigned_abs(), patience).await?;
            if !now.busy && !now.stack.status.is_in_progress() {
                return Ok(now.stack);
            } else if patience.is_zero() {
                return Err(Error::InProgress {
                    stack: stack.name,
                    action: now.stack.status.action,
                });
            }
        }
    }

    /// Refuses a copy that lacks any of its export, or that an update would change.
    async fn verify(&self, caller: &Caller, stack: &StackRecord) -> Result<()> {
        if stack.status.is_failed() {
            return Err(Error::BadRequest(stack.reason.clone()));
        }
        let export = self.host.store.get(&keys::adoption(&stack.id)).await?.unwrap_or_default();
        let mut found = left_out(&self.open(stack, None).await?, &export).await?;
        let update = StackUpdate {
            submission: self.submission(stack).await?,
            settings: stack.settings.clone(),
            converge: true,
            ..StackUpdate::default()
        };
        let plan = self.preview_update(caller, stack, update).await?.resources;
        let is_own = |it: &&Planned| !it.is_idle() && it.children.iter().all(Planned::is_idle);
        found.extend(Planned::flatten(&plan).into_iter().filter(is_own).map(difference));
        if found.is_empty() {
            return Ok(());
        }
        found.truncate(NAMED_DIFFERENCES);
        Err(Error::BadRequest(format!("It differs from its template: {}", found.join("; "))))
    }

    /// A leaving stack's export, and the configs and deployments of its resources.
    pub async fn luggage(&self, stack: &StackRecord) -> Result<(Value, SoftwareBundle)> {
        let (export, mut all) = (self.export(stack).await?, SoftwareBundle::default());
        let software = Software::of_tenant(&self.host, &stack.tenant);
        for context in self.open(stack, None).await?.subtree(|_| true).await? {
            for incarnation in context.stack.current_incarnations() {
                let id = incarnation.record().kept.physical_id.clone().unwrap_or_default();
                let SoftwareBundle { configs, deployments } = software.bundle(&id).await?;
                all.configs.extend(configs);
                all.deployments.extend(deployments);
            }
        }
        Ok((export, all))
    }
}

fn entries(export: &Value) -> impl Iterator<Item = (&String, &Value)> {
    export["resources"].as_object().into_iter().flatten()
}

/// Words for each resource of an export that its adoption has not taken.
async fn left_out(context: &Context, export: &Value) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for (name, entry) in entries(export) {
        let path = context.path_to(name).join("/");
        let Some(incarnation) = context.stack.current(name) else {
            found.push(format!("{path} is in Heat's stack, and not in the template"));
            continue;
        };
        match context.child(&incarnation.record()).await? {
            Some(child) => found.extend(Box::pin(left_out(&child, entry)).await?),
            None if entries(entry).next().is_some() => {
                found.push(format!("{path} has a nested stack in Heat, and none here"));
            }
            None => {}
        }
    }
    Ok(found)
}

fn difference(planned: &Planned) -> String {
    let properties = Vec::from_iter(planned.differences.iter().map(|it| it.property.as_str()));
    let what = match (&planned.step, &planned.reason) {
        _ if !properties.is_empty() => format!("has another {}", properties.join(", ")),
        (_, Some(reason)) => format!("would change ({reason})"),
        (Step::Create, None) => "is missing".to_owned(),
        _ => "would change".to_owned(),
    };
    format!("{} {what}", planned.path())
}
