//! A stack's history, and the ways back: to a revision, and to a snapshot.

use std::collections::BTreeMap;

use super::checks::{Checked, Proposal};
use super::commands::admit;
use super::defining::Steer;
use super::{Engine, masking};
use crate::assess::harm;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::history::{self, Retrace, archive};
use crate::plan::Mode;
use crate::records::{Goal, Revision, Snapshot, StackRecord};
use crate::requests::{Settings, StackUpdate};
use crate::snapshot;
use crate::state::{Context, Partial, compile};
use crate::status::Action;
use crate::survey::review;
use crate::survey::steer::{Bearing, Course, Wishes};
use crate::views::{Planned, Preview, RevisionView};

impl Engine {
    /// The revisions that a root stack has kept, the oldest first.
    pub async fn revisions(&self, stack: &StackRecord) -> Result<Vec<Revision>> {
        if stack.parent().is_some() {
            let what = "The history of a nested stack apart from its root stack";
            return Err(Error::NotSupported(what.to_owned()));
        }
        history::all(&self.host.store, stack).await
    }

    /// One of them, with what the stack was given then.
    pub async fn revision(&self, stack: &StackRecord, number: u64) -> Result<RevisionView> {
        let revision = history::find(&self.revisions(stack).await?, number)?.clone();
        let (context, limits) = (self.outline(stack).await?, self.host.options.limits.clone());
        let submission = archive::submission(&context, &revision.definition).await?;
        let submission = submission.ok_or_else(|| not_kept(number))?;
        let hidden = masking::hidden_in(&context).await?;
        let sources = self.compute(stack, move || masking::sources(submission, hidden, limits));
        Ok(RevisionView { revision, sources: sources.await?? })
    }

    /// What going back to a revision would do, or with none to the last good one. Also gives its
    /// number, unless it is from before the stack had a history.
    pub async fn preview_roll_back(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        to: Option<u64>,
    ) -> Result<(Option<u64>, Preview)> {
        let (number, mut checked) = self.check_way_back(caller, stack, to).await?;
        Ok((number, checked.preview().await?))
    }

    /// Begins the update that does so.
    pub async fn roll_back(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        to: Option<u64>,
    ) -> Result<()> {
        if stack.has_answered(caller) {
            return Ok(());
        }
        let _account = self.host.projects.account(&stack.tenant);
        let (number, mut checked) = self.check_way_back(caller, stack, to).await?;
        let target = number.map_or("the last good template".into(), |n| format!("revision {n}"));
        let steer = Steer { label: Some(format!("back to {target}")), ..checked.steer().await? };
        self.begin_update(caller, checked, steer).await
    }

    async fn check_way_back(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        to: Option<u64>,
    ) -> Result<(Option<u64>, Checked)> {
        let all = self.revisions(stack).await?;
        let target = match to {
            Some(number) => Some(history::find(&all, number)?),
            None => history::last_good(&all),
        };
        if let Some(Revision { number, .. }) = target.filter(|it| it.is_unsettled) {
            let cause =
                "failed before its moves or imports were final, so there is no way back to it";
            return Err(Error::BadRequest(format!("Revision {number} {cause}.")));
        }
        let earlier = stack.last_good.as_ref().filter(|good| **good != stack.definition);
        let (definition, settings, retrace) = match (target, earlier) {
            (Some(it), _) => {
                (&it.definition, &it.settings, Retrace::since(&all, it.number, it.epoch))
            }
            (None, Some(good)) => {
                let settings = stack.good_settings.as_ref().unwrap_or(&stack.settings);
                (good, settings, Retrace::since(&[], 0, stack.epoch))
            }
            (None, None) => {
                let cause = format!("Stack {} has no earlier good revision to go to.", stack.name);
                return Err(Error::BadRequest(cause));
            }
        };
        let (number, context) = (target.map(|it| it.number), self.outline(stack).await?);
        let submission = archive::submission(&context, definition).await?;
        let submission = submission.ok_or_else(|| not_kept(number.unwrap_or(0)))?;
        drop(context);
        let settings = Settings { rollback: stack.settings.rollback, ..settings.clone() };
        let update = StackUpdate { submission, settings, ..StackUpdate::default() };
        let proposal = Proposal { retrace: Some(retrace), ..update.into() };
        Ok((number, self.check_update(caller, stack, proposal).await?))
    }

    /// The steering of a restore, which undoes the moves and imports since its snapshot. It is
    /// refused if it would harm anything protected.
    pub(super) async fn steer_restore(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        id: &str,
    ) -> Result<Steer> {
        let goal = Goal::Restore { snapshot: id.into() };
        // The order itself says why these are refused, or that they need nothing more.
        if stack.has_answered(caller) || stack.parent().is_some() || admit(stack, &goal).is_err() {
            return Ok(Steer::default());
        }
        let context = self.open_for_survey(stack, self.session_for(caller, stack).await?).await?;
        let snapshot = snapshot::get(&context, id).await?;
        let (number, epoch) = snapshot.taken_in.unwrap_or_default();
        let retrace = Retrace::since(&self.revisions(stack).await?, number, epoch);
        let none = &BTreeMap::new();
        let wishes =
            Wishes { moves: none, imports: none, retrace: Some(&retrace), bearing: Bearing::Back };
        let mut course = Course::of(&context, wishes).await?;
        let has_a_say = !course.is_plain() || !context.stack.record().protected.is_empty();
        if has_a_say && snapshot.status == Action::Snapshot.complete() {
            let (definition, library) = snapshot::sources(&context, &snapshot).await?;
            let services = &context.services;
            let compiled =
                compile(definition, library, stack, services, Partial::default()).await?;
            compiled.charge_to(services)?;
            let mode = Mode::of(&goal, context.tree.epoch());
            let plan = Box::pin(course.plan(&context, &compiled, mode)).await?;
            review::check(&plan)?;
            check_overwrites(&context, &snapshot, &plan).await?;
        }
        Ok(Steer::of(&course))
    }
}

/// Refuses a restore that would put a snapshot's data in place of a protected resource's.
async fn check_overwrites(root: &Context, snapshot: &Snapshot, plan: &[Planned]) -> Result<()> {
    root.tree.build_index().await?;
    for planned in Planned::flatten(plan) {
        let path = Vec::from_iter(planned.path().split('/').map(str::to_owned));
        let record = planned.stakes.record.as_ref();
        let Some(placed) = record.and_then(|it| root.tree.index().with_id(&it.id)) else {
            continue;
        };
        if snapshot::part_at(&root.stack, &snapshot.id, &path).is_some()
            && let Some(path) =
                harm::guarded(&root.with(placed.stack), &placed.incarnation.record()).await?
        {
            let cause = harm::refusal(&path, "overwrite");
            return Err(Error::Protected(format!("Nothing was changed: {cause}.")));
        }
    }
    Ok(())
}

fn not_kept(number: u64) -> Error {
    Error::BadRequest(format!("The template of revision {number} is no longer kept."))
}
