//! Looks for what marked requests in doubt have made, for as long as they can land.
//!
//! A marked create is sent again early, and work goes on. If the first request lands after all,
//! it makes a twin. None of this is journalled, because it is safe to do again.

use std::sync::Arc;

use cresset_contract::{Invocation, Owned};

use super::run::Run;
use super::wait::{Waiter, sleep_until};
use crate::error::{Stop, Work};
use crate::records::{Doubt, ResourceRecord, Target, Task};
use crate::state::{Context, Incarnation, trusts};
use crate::text::now;

const BETWEEN_SWEEPS_MS: u64 = 2_000;

/// Sweeps for an incarnation's twins in the background, if it may have any. The tree stays
/// unfinished meanwhile, so after a crash the next host does the same.
pub(crate) fn watch_for_twins(context: &Context, incarnation: &Arc<Incarnation>) {
    let is_due = |record: &ResourceRecord| record.ledger.doubts.iter().any(Doubt::is_sweepable);
    let watched = &context.tree.awaiting_twins;
    if !is_due(&incarnation.record()) || !watched.lock().insert(incarnation.id.clone()) {
        return;
    }
    let (context, incarnation) = (context.clone(), incarnation.clone());
    context.tree.clone().spawn(async move {
        let Context { tree, stack, .. } = &context;
        loop {
            let name = tree.unless_halted(stack.names.lock(&incarnation.name)).await?;
            let is_free =
                stack.holds(&incarnation) && incarnation.record().life.running().is_none();
            let swept = if is_free { sweep(&context, &incarnation).await } else { Ok(()) };
            let record = incarnation.record();
            let end = record.ledger.doubts.iter().map(|doubt| doubt.ends_at).max().unwrap_or(0);
            let gives_up = match swept {
                // Its next action sweeps again.
                Err(Stop::Failed(failure)) => {
                    let cause = context.secrets(&record).message(&failure.message);
                    tracing::warn!(resource = record.name, cause, "a sweep for twins failed");
                    now() > end
                }
                swept => swept.map(|()| false)?,
            };
            if gives_up || !stack.holds(&incarnation) || !is_due(&record) {
                tree.awaiting_twins.lock().remove(&incarnation.id);
                tree.show(|| context.path_to(&incarnation.name), None);
                break;
            }
            drop(name);
            tree.unless_halted(sleep_until(next_sweep(end))).await?;
        }
        Ok(trusts::tidy(&context).await?)
    });
}

fn next_sweep(end: u64) -> u64 {
    let regular = now() + BETWEEN_SWEEPS_MS;
    if end > now() { regular.min(end) } else { regular }
}

/// Sweeps once for an incarnation that has no task, with the rights that its delete has.
async fn sweep(context: &Context, incarnation: &Incarnation) -> Work {
    let record = incarnation.record();
    let Some(pin) = record.driver.pin() else { return Ok(()) };
    let (plugin, running) = (context.pinned(pin).await?, super::by_itself(context, Task::Delete));
    let invocation = Invocation::Delete { properties: record.properties.clone() };
    let run = Run::new(context, incarnation, &plugin, &invocation, Some(&running));
    run.sweep_doubts(&mut Waiter::new(context, incarnation, running.cause.deadline, None)).await?;
    incarnation.record().ledger.doubts.iter().for_each(|doubt| run.show_waiting(doubt));
    Ok(())
}

impl Run<'_> {
    /// Looks once for what each marked request in doubt has made, and drops those that are over.
    pub(super) async fn sweep_doubts(&self, waiter: &mut Waiter<'_>) -> Work {
        for doubt in self.incarnation.record().ledger.doubts.clone() {
            let (Some(kind), Some(marker)) = (&doubt.kind, &doubt.marker) else { continue };
            // Before the look, which could otherwise miss what lands at the last moment.
            let (began, mut outage) = (now(), None);
            let found = loop {
                match self.marked(kind, marker).await {
                    Err(refusal) if self.outlast_refusal(&refusal, &mut outage, waiter).await? => {}
                    found => break found?,
                }
            };
            let (record, lifetime) =
                (self.incarnation.record(), self.context.host().options.doubt_grace_ms);
            let has_one = found.iter().any(|(id, _)| record.ledger.has_id(id));
            let is_stray = |(id, body): &&(String, _)| {
                !record.ledger.has_id(id) && doubt.could_have_made(body, lifetime, now())
            };
            let strays = found.iter().filter(is_stray);
            let strays =
                Vec::from_iter(strays.map(|it| Owned { kind: kind.clone(), id: it.0.clone() }));
            for (position, stray) in strays.iter().enumerate() {
                // With nobody left to settle the doubt, the first is the resource's own.
                if position == 0 && !doubt.settled && !has_one {
                    self.context.edit(self.incarnation, |record| record.own(stray.clone()));
                } else {
                    self.remove_twin(stray, waiter).await?;
                }
            }
            let over = strays.len().max(usize::from(!doubt.is_open(began)));
            if over > 0 {
                self.context.edit(self.incarnation, |it| it.ledger.drop_doubts(&doubt, over));
            }
        }
        Ok(())
    }

    async fn remove_twin(&self, twin: &Owned, waiter: &mut Waiter<'_>) -> Work {
        self.bound(|bound| bound.learnt.twins.insert(twin.clone()));
        self.remove(twin, waiter).await?;
        let (Owned { kind, id }, record) = (twin, self.incarnation.record());
        let reason = format!("deleted {kind} {id}, a twin from a request that landed late");
        let (stack, status) = (self.context.stack.record(), record.life.status());
        self.context.tree.write(|write| write.resource_event(&stack, &record, status, reason));
        Ok(())
    }

    /// Waits until none of the resource's requests that `matters` picks can land any more, and
    /// sweeps meanwhile.
    pub(super) async fn outwait(
        &self,
        matters: impl Fn(&Doubt) -> bool,
        waiter: &mut Waiter<'_>,
    ) -> Work {
        loop {
            let began = now();
            self.sweep_doubts(waiter).await?;
            let ledger = &self.incarnation.record().ledger;
            // A request about an object that has been deleted can only be refused.
            let is_moot = |doubt: &Doubt| {
                Target::of(&doubt.path).id.is_some_and(|id| ledger.is_released(id))
                    && !doubt.is_sweepable()
            };
            let open = ledger.doubts.iter().filter(|it| it.is_open(began) && !is_moot(it));
            let Some(last) = open.filter(|it| matters(it)).max_by_key(|it| it.ends_at) else {
                return Ok(());
            };
            self.show_waiting(last);
            waiter.sleep((now() + BETWEEN_SWEEPS_MS).min(last.ends_at)).await?;
            self.stop_showing();
        }
    }
}
