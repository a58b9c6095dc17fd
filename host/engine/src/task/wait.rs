//! How a task waits. It is the only place where a cancel or a time-out takes
//! effect, so neither ever comes between a request and its answer.

use std::pin::pin;
use std::time::Duration;

use cresset_sandbox::Instance;
use futures::FutureExt;

use crate::budget::Slot;
use crate::error::{Stop, Work};
use crate::records::Doubt;
use crate::state::{Context, Incarnation};
use crate::text::now;

/// How long an instance stays in memory during a wait. After that, replaying its
/// journal costs less than keeping it.
const KEEP_INSTANCE: Duration = Duration::from_secs(2);

/// A cancel or a time-out is put off while the plugin is finding out what a request in doubt did,
/// since only the plugin can record that. It has so long after the request's last chance to land.
const SETTLING_MS: u64 = 10_000;

/// What a task gives up while it waits.
pub(super) struct Waiter<'a> {
    context: &'a Context,
    incarnation: &'a Incarnation,
    deadline: u64,
    /// When a cancel or a time-out stops being put off, once one has been.
    settle_by: Option<u64>,
    /// None in a query, which has no slot and no journal to replay.
    slot: Option<&'a mut Slot>,
    /// The instance that is waiting, until it is dropped.
    pub instance: Option<Instance>,
}

impl<'a> Waiter<'a> {
    pub fn new(
        context: &'a Context,
        incarnation: &'a Incarnation,
        deadline: u64,
        slot: Option<&'a mut Slot>,
    ) -> Self {
        Self { context, incarnation, deadline, settle_by: None, slot, instance: None }
    }

    /// Waits for something, and gives none if the time `until` comes first.
    pub async fn until<T>(
        &mut self,
        until: Option<u64>,
        event: impl Future<Output = T>,
    ) -> Work<Option<T>> {
        if self.slot.is_some() && self.settle_by.is_none() && now() >= self.deadline {
            self.settle_by = settling_time(self.incarnation);
        }
        let settling = settling_time(self.incarnation).filter(|_| self.slot.is_some());
        let settling = settling.map(|time| self.settle_by.unwrap_or(time));
        let deadline = self.deadline.max(settling.unwrap_or(0));
        self.untimed(async move {
            tokio::select! {
                biased;
                value = event => Ok(Some(value)),
                () = sleep_until(until.unwrap_or(u64::MAX)) => Ok(None),
                () = sleep_until(deadline) => Err(Stop::failed("Timed out")),
            }
        })
        .await?
    }

    /// Waits until a time.
    pub async fn sleep(&mut self, until: u64) -> Work {
        self.until(Some(until), std::future::pending::<()>()).await.map(drop)
    }

    /// The same, for a service to come back. That time does not count against a query.
    pub async fn sleep_in_outage(&mut self, until: u64) -> Work {
        if self.slot.is_none() {
            self.deadline = self.deadline.saturating_add(until.saturating_sub(now()) * 2);
        }
        self.sleep(until).await
    }

    /// Waits for something that has its own time-out.
    pub async fn untimed<T>(&mut self, event: impl Future<Output = T>) -> Work<T> {
        let (incarnation, mut settle_by) = (self.incarnation, self.settle_by);
        let is_task = self.slot.is_some();
        let aborted = async {
            incarnation
                .until(|record| (is_task && record.life.running()?.aborted).then_some(()))
                .await;
            if let Some(time) = settling_time(incarnation) {
                sleep_until(*settle_by.get_or_insert(time)).await;
            }
        };
        let unless_aborted = async {
            tokio::select! {
                biased;
                value = event => Ok(value),
                () = aborted => Err(Stop::Cancelled),
            }
        };
        let result = self.idle(unless_aborted).await;
        self.settle_by = settle_by;
        result?
    }

    /// Waits until a time, in spite of a cancel or a time-out.
    pub async fn hold(&mut self, until: u64) -> Work {
        self.idle(sleep_until(until)).await
    }

    async fn idle<T>(&mut self, event: impl Future<Output = T>) -> Work<T> {
        let (context, incarnation) = (self.context, self.incarnation);
        let mut waiting = pin!(context.tree.unless_halted(event));
        if let Some(result) = waiting.as_mut().now_or_never() {
            return result;
        }
        let Some(slot) = &mut self.slot else { return waiting.await };
        context.write_journal(incarnation);
        let instance = &mut self.instance;
        slot.idle(async {
            if instance.is_some()
                && let Ok(_room) = context.host().capacity.waiting_instances.try_acquire()
                && let Ok(result) = tokio::time::timeout(KEEP_INSTANCE, &mut waiting).await
            {
                return result;
            }
            *instance = None;
            waiting.await
        })
        .await
    }
}

/// By when the plugin should have settled the requests whose effects the host's own sweep cannot
/// find, if there are any.
fn settling_time(incarnation: &Incarnation) -> Option<u64> {
    let record = incarnation.record();
    let needs_plugin = |doubt: &&Doubt| !doubt.settled && !doubt.is_sweepable();
    let ends_at = record.ledger.doubts.iter().filter(needs_plugin).map(|it| it.ends_at).max()?;
    Some(ends_at.max(now()) + SETTLING_MS)
}

/// Sleeps until a time as [`now`] gives it.
pub(crate) async fn sleep_until(time: u64) {
    // In steps, because the wall clock can jump and a machine can be suspended.
    const LONGEST_STEP_MS: u64 = 30_000;
    while let Some(left) = time.checked_sub(now()).filter(|left| *left > 0) {
        tokio::time::sleep(Duration::from_millis(left.min(LONGEST_STEP_MS))).await;
    }
}
