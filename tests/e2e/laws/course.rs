//! Takes a stack through one update, with the failure and the kill that the story gives it, and
//! records what happened.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use cresset_engine::{Action, Caller, Error, Event, Planned, StackAction, StackUpdate};
use cresset_sim::{Effect, Fault};
use cresset_store::Unsynced;
use serde_json::Value;

use super::law::Law;
use super::story::{Failure, Kill, Update};
use super::types::Type;
use super::venue::Stage;
use super::view::{Resource, View};
use crate::reliability::disturbance::status;
use crate::reliability::host::{Host, Order};
use crate::reliability::saboteur::Write;

const PLAN: &str = "reviewed";

/// What happened in an update that the engine accepted.
pub struct Course {
    pub plan: Vec<Planned>,
    pub events: Vec<Event>,
    pub writes: Vec<Write>,
    /// The failure that was asked for came about.
    pub was_failed: bool,
    pub was_killed: bool,
    /// The path of the request whose work ended in an error.
    pub damaged: Option<String>,
    pub after: View,
}

impl Course {
    pub async fn take(
        stage: &mut Stage,
        update: &Update,
        order: StackUpdate,
        depth: usize,
    ) -> Result<Result<Self, Error>> {
        let host = stage.host();
        let stack = host.stack().await?;
        let plan = match host.engine.preview_update(&host.caller, &stack, order.clone()).await {
            Ok(preview) => preview.resources,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let last_event = host.events().await?.last().map_or(0, |event| event.sequence);
        let (restarts, moments) = (host.restarts, host.saboteur.moments().len());
        let order = match update.is_saved {
            true => {
                let caller = Caller { request: None, ..host.caller.clone() };
                host.engine.save_plan(&caller, &stack, PLAN, order).await?;
                Order::ApplyPlan(PLAN)
            }
            false => Order::Apply(Box::new(order)),
        };
        host.saboteur.take_writes();
        arm(stage, update)?;

        let host = stage.host_mut();
        let answer = host.give(&order).await?;
        let was_cancelled = match update.failure {
            Some(Failure::Cancel(nth)) if answer.is_ok() => {
                cancel_at(host, moments + nth as usize, update.rollback).await?
            }
            _ => false,
        };
        host.settle().await?;
        host.disk.keep_power();
        host.saboteur.spare();
        // The power may have failed at the very last write.
        if host.recover().await? {
            host.settle().await?;
        }
        let (has_fault_struck, damaged) = disarm(stage, update)?;
        if damaged.is_some() {
            stage.call_the_administrator().await?;
        }
        if let Err(refusal) = answer {
            return Ok(Err(refusal));
        }
        if update.is_saved
            && !matches!(stage.host_mut().give(&order).await?, Err(Error::Outdated(_)))
        {
            bail!(Law::Review.broken("a plan was not stale once it had been applied", PLAN));
        }
        let host = stage.host();
        let mut events = host.events().await?;
        events.retain(|event| event.sequence > last_event);
        let has_failing_resource = matches!(update.failure, Some(Failure::Resource(_)));
        Ok(Ok(Self {
            plan,
            events,
            writes: host.saboteur.take_writes(),
            was_failed: was_cancelled || has_fault_struck || has_failing_resource,
            was_killed: host.restarts > restarts,
            damaged,
            after: View::of(stage, depth).await?,
        }))
    }

    /// Whether the data of a resource that was there before is gone.
    pub fn has_destroyed(&self, resource: &Resource) -> bool {
        resource.id().is_some_and(|id| self.has_destroyed_id(id))
    }

    pub fn has_destroyed_id(&self, id: &str) -> bool {
        let wipes = |write: &Write| {
            let of = Type::named(&write.type_name);
            let key = of.and_then(|of| of.notes.wiped_by.as_ref());
            let body = || serde_json::from_slice::<Value>(&write.request.body).ok();
            write.request.path.contains(id)
                && key.is_some_and(|key| body().is_some_and(|it| it.get(key).is_some()))
        };
        self.after.object(id).is_none() || self.writes.iter().any(wipes)
    }

    /// Whether the update had reached the new design, and was stopped while it deleted the old.
    pub fn stopped_in_clean_up(&self) -> bool {
        self.after.stack.status.action != Action::Rollback && self.after.stack.has_committed()
    }
}

fn arm(stage: &Stage, update: &Update) -> Result<()> {
    let host = stage.host();
    match update.kill {
        Some(Kill::AtCall(nth)) => host.saboteur.crash_at(nth as usize),
        Some(Kill::AtWrite { nth, keeps_unsynced }) => {
            let unsynced = if keeps_unsynced { Unsynced::Kept } else { Unsynced::Lost };
            host.disk.crash_at_write(nth, unsynced);
        }
        None => {}
    }
    let fault = match update.failure {
        Some(Failure::Refusal(nth)) => {
            Fault::new(status(403)).method("POST|PUT|PATCH|DELETE").nth(nth)
        }
        Some(Failure::EndsInError(nth)) => {
            let effect = Effect::EndsInError { message: "no valid host".to_owned() };
            Fault::new(effect).method("POST").path(SLOW_WORK).nth(nth)
        }
        _ => return Ok(()),
    };
    let sim = stage.sim().context("only the simulator can be told to fail")?;
    sim.clear_requests();
    Ok(sim.inject(fault)?)
}

/// The paths of the requests whose work goes on after they are answered.
const SLOW_WORK: &str = "/(servers|volumes|action)$";

/// Says whether the cloud's fault struck, and the path of the request that ended in an error.
fn disarm(stage: &Stage, update: &Update) -> Result<(bool, Option<String>)> {
    let (Some(sim), Some(failure @ (Failure::Refusal(_) | Failure::EndsInError(_)))) =
        (stage.sim(), update.failure)
    else {
        return Ok((false, None));
    };
    let has_struck = sim.faults()?.is_empty();
    sim.clear_faults()?;
    let Failure::EndsInError(nth) = failure else {
        return Ok((has_struck, None));
    };
    let is_slow =
        |path: &String| ["/servers", "/volumes", "/action"].iter().any(|end| path.ends_with(end));
    let posts = sim.requests().into_iter().filter(|request| request.method == "POST");
    Ok((has_struck, posts.map(|request| request.path).filter(is_slow).nth(nth as usize - 1)))
}

/// Cancels the update at one of the host's moments, and says whether it got so far.
async fn cancel_at(host: &mut Host, moment: usize, rollback: bool) -> Result<bool> {
    let saboteur = host.saboteur.clone();
    tokio::select! {
        biased;
        () = saboteur.reach(moment) => {}
        () = until_idle(host) => return Ok(false),
    }
    let restarts = host.restarts;
    let answer = host.give(&Order::Act(StackAction::Cancel { rollback })).await?;
    // A host that died may have stored the cancel, and its successor then has nothing to cancel.
    Ok(answer.is_ok() || (host.restarts > restarts && host.stack().await?.status.is_failed()))
}

/// Waits until the host has stopped, or does nothing but wait for a guest.
async fn until_idle(host: &Host) {
    let Some(id) = &host.stack_id else { return };
    let _ = host.engine.watch(id, u64::MAX, Duration::from_secs(5)).await;
}
