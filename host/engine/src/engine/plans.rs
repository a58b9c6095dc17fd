//! Saved plans: an update that is stored with its steps, to be reviewed and then applied as it is.

use std::collections::BTreeSet;

use cresset_sandbox::Versions;
use cresset_store::{Batch, Scan, Store};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::checks::Proposal;
use super::commands::Command;
use super::defining::Steer;
use super::{Engine, masking};
use crate::caller::Caller;
use crate::error::{Entity, Error, Result};
use crate::records::{Provenance, StackRecord, keys};
use crate::requests::StackUpdate;
use crate::state::Context;
use crate::survey::review::{self, Reviewed};
use crate::text::{digest, shorten};
use crate::views::{PlanHead, Planned, Preview, SavedPlan, VersionChange};

/// Beyond so many, a stack's stale plans make room, the oldest first.
const MOST_PLANS: usize = 32;
/// So that readers cannot leave members no room.
const MOST_FOR_READERS: usize = 24;
const LONGEST_NAME: usize = 128;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StoredPlan {
    head: PlanHead,
    update: StackUpdate,
    versions: Versions,
    version_changes: Vec<VersionChange>,
    resources: Vec<Planned>,
    other_changes: Vec<String>,
    reviewed: Reviewed,
    /// The parameters that the stack hid at the time, which the update may not.
    hidden: BTreeSet<String>,
}

impl Engine {
    /// Plans an update, and stores it under a name. A reader may, but cannot replace a plan, since
    /// a member may have reviewed it.
    pub async fn save_plan(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        name: &str,
        mut update: StackUpdate,
    ) -> Result<Preview> {
        check_name(name)?;
        if stack.status.is_in_progress() {
            return Err(Error::InProgress {
                stack: stack.name.clone(),
                action: stack.status.action,
            });
        }
        let mut checked = self.check_update(caller, stack, update.clone().into()).await?;
        let preview = checked.preview().await?;
        review::check(&preview.resources)?;
        if caller.is_kept_from_secrets() {
            let (shown, real) = (self.files(stack).await?, self.submission(stack).await?.files);
            let is_masked = |(name, text): &(&String, &mut String)| shown.get(*name) == Some(text);
            for (name, text) in update.submission.files.iter_mut().filter(is_masked) {
                real.get(name).into_iter().for_each(|real| text.clone_from(real));
            }
        }
        let head = PlanHead {
            name: name.to_owned(),
            author: Provenance::of(caller).author,
            created_at: Timestamp::now(),
            revision: stack.revision().number,
            loses_data: preview.resources.iter().any(|planned| planned.loses_data),
            changes: stack.changes,
            request: caller.request.clone(),
        };
        let plan = Box::new(StoredPlan {
            head,
            update,
            versions: checked.compiled.definition.versions.clone(),
            version_changes: preview.versions.clone(),
            resources: preview.resources.clone(),
            other_changes: preview.other_changes.clone(),
            reviewed: Reviewed::of(&preview.resources),
            hidden: masking::hidden_in(&checked.context).await?,
        });
        drop(checked);
        let may_replace = !caller.is_kept_from_secrets();
        self.order(caller, stack, Command::SavePlan { plan, may_replace }).await.map(|_| preview)
    }

    /// A stack's saved plans, the oldest first.
    pub async fn plans(&self, stack: &StackRecord) -> Result<Vec<PlanHead>> {
        heads(&self.host.store, stack).await
    }

    /// One of them.
    pub async fn plan(&self, stack: &StackRecord, name: &str) -> Result<SavedPlan> {
        let StoredPlan {
            head, update, version_changes, resources, other_changes, mut hidden, ..
        } = self.stored_plan(stack, name).await?;
        hidden.extend(masking::hidden_in(&self.outline(stack).await?).await?);
        let limits = self.host.options.limits.clone();
        let sources =
            self.compute(stack, move || masking::sources(update.submission, hidden, limits));
        Ok(SavedPlan {
            head,
            resources,
            other_changes,
            versions: version_changes,
            sources: sources.await??,
        })
    }

    /// Forgets one.
    pub async fn delete_plan(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        name: &str,
    ) -> Result<()> {
        self.order(caller, stack, Command::DeletePlan(name.to_owned())).await.map(drop)
    }

    /// Begins the update of a saved plan, unless it would now do more than was reviewed. With
    /// `saved_at`, it must still be the plan that was saved at that time.
    pub async fn apply_plan(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        name: &str,
        saved_at: Option<Timestamp>,
    ) -> Result<()> {
        if stack.has_answered(caller) {
            return Ok(());
        }
        let StoredPlan { head, update, versions, version_changes, reviewed, .. } =
            self.stored_plan(stack, name).await?;
        let stale = |cause: &str| {
            Err(Error::Outdated(format!("Plan {name} is stale: {cause}. Save a new plan.")))
        };
        if head.is_stale(stack) {
            return stale("the stack has changed since it was saved");
        } else if saved_at.is_some_and(|at| at != head.created_at) {
            return Err(Error::Outdated(format!(
                "Plan {name} has been replaced: review it again."
            )));
        }
        let _account = self.host.projects.account(&stack.tenant);
        let proposal = Proposal { versions: Some(versions), ..update.into() };
        let mut checked = self.check_update(caller, stack, proposal).await?;
        let Preview { resources, versions, .. } = checked.preview().await?;
        review::check(&resources)?;
        if versions != version_changes {
            return stale("the plugins that it was made with are no longer to be had");
        } else if let Some(worse) = reviewed.exceeded_by(&resources) {
            let why = worse.reason.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
            return stale(&format!("the update would now do more to {}{why}", worse.path()));
        }
        let (changes, label) = (Some(head.changes), Some(format!("applies plan {name}")));
        let mut steer = Steer { changes, label, ..Steer::of(&checked.course) };
        steer.steering.reviewed = Some(reviewed.harms());
        self.begin_update(caller, checked, steer).await
    }

    async fn stored_plan(&self, stack: &StackRecord, name: &str) -> Result<StoredPlan> {
        let plan = self.host.store.get(&(keys::plans(&stack.id) + &digest(name))).await?;
        plan.ok_or_else(|| Entity::Plan.missing(name))
    }
}

fn check_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphanumeric());
    if starts_well && name.len() <= LONGEST_NAME && name.chars().all(allowed) {
        return Ok(());
    }
    Err(Error::BadRequest(shorten(format!(
        "Invalid plan name {name:?}: it must start with a letter or a digit, hold only those and \
         \"_\", \"-\" and \".\", and have at most {LONGEST_NAME} characters"
    ))))
}

async fn heads(store: &Store, stack: &StackRecord) -> Result<Vec<PlanHead>> {
    let stored = store.scan::<PlanHead>(Scan::prefix(keys::plan_heads(&stack.id))).await?;
    let mut all = Vec::from_iter(stored.into_iter().map(|(_, head)| head));
    all.sort_by_key(|head| head.created_at);
    Ok(all)
}

pub(super) async fn store(context: &Context, plan: StoredPlan, may_replace: bool) -> Result<()> {
    let _plans = context.stack.names.lock("/plans").await;
    let (stack, PlanHead { name, request, .. }) = (context.stack.record(), &plan.head);
    let mut others = heads(&context.host().store, &stack).await?;
    let namesake = others.extract_if(.., |it| it.name == *name).next();
    if namesake.is_some_and(|it| !may_replace && (request.is_none() || it.request != *request)) {
        let cause =
            format!("Plan {name} exists, and a reader cannot replace it: use another name.");
        return Err(Error::BadRequest(cause));
    }
    let most = if may_replace { MOST_PLANS } else { MOST_FOR_READERS };
    let is_full = others.len() >= most;
    let evicted = others.iter().find(|it| is_full && it.is_stale(&stack));
    if is_full && evicted.is_none() {
        let cause =
            format!("you may save a plan while the stack has under {most}: delete some first");
        return Err(Error::OverLimit(cause));
    }
    context.tree.write(|write| {
        if plan.head.is_stale(&context.stack.record()) {
            let cause = format!("Stack {} changed while it was being planned.", stack.name);
            return Err(Error::Outdated(cause));
        }
        evicted.into_iter().for_each(|it| forget(&stack, &it.name, &mut write.batch));
        write.batch.put(keys::plan_heads(&stack.id) + &digest(name), &plan.head);
        write.batch.put(keys::plans(&stack.id) + &digest(name), &plan);
        Ok(())
    })
}

pub(super) async fn delete(context: &Context, name: &str) -> Result<()> {
    let stack = context.stack.record();
    if heads(&context.host().store, &stack).await?.iter().all(|head| head.name != name) {
        return Err(Entity::Plan.missing(name));
    }
    context.tree.write(|write| forget(&stack, name, &mut write.batch));
    Ok(())
}

fn forget(stack: &StackRecord, name: &str, batch: &mut Batch) {
    for prefix in [keys::plan_heads, keys::plans] {
        batch.delete(prefix(&stack.id) + &digest(name));
    }
}
