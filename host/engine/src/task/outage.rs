//! Has work outlast a service that is down for a while, as in a restart or a fail-over.

use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cresset_contract::Fault;

use super::calls::effect::Refusal;
use super::run::Run;
use super::wait::{Waiter, sleep_until};
use crate::error::Work;
use crate::state::Context;
use crate::text::now;

/// The pause before the next try is a quarter of the outage so far, within these bounds.
const PAUSES_MS: (u64, u64) = (250, 10_000);

/// A client is waiting for a validation or a plan, and gateways seldom wait much longer.
const SURVEY_PATIENCE: Duration = Duration::from_secs(40);

/// The pauses after each write of one action that a service has answered with 503.
const BACK_OFF_MS: [u64; 5] = [0, 2_000, 8_000, 30_000, 60_000];

/// A request that takes longer is said to be waited for.
const SLOW: Duration = Duration::from_secs(3);

const WAITING: &str = "waiting for a service to come back";

/// Why a service counts as down, given the status of its answer or the lack of one. A 500 does not
/// count: the service is there, and would most likely say the same again.
pub(super) fn is_outage(service: &str, answer: Result<u16, &Fault>) -> Option<String> {
    match answer {
        Ok(status @ (502..=504 | 506..)) => Some(format!("{service} answers {status}")),
        Err(fault) if fault.is(Fault::UNREACHABLE) => Some(fault.message.clone()),
        _ => None,
    }
}

/// When to try again, or none to give up. `since` keeps when the outage began. Whoever is only
/// reading a stack is told at once.
fn next_try(context: &Context, since: &mut Option<u64>) -> Option<u64> {
    let so_far = now().saturating_sub(*since.get_or_insert_with(now));
    let can_wait = |waited| context.surveyed.is_some() && waited < SURVEY_PATIENCE;
    let is_patient = so_far < context.host().options.outage_patience_ms
        && context.services.waited().is_none_or(can_wait);
    is_patient.then(|| now() + (so_far / 4).clamp(PAUSES_MS.0, PAUSES_MS.1))
}

/// Asks the cloud something for the host itself, again for as long as that is down.
pub(crate) async fn outlasting<T, F>(
    context: &Context,
    ask: impl Fn() -> F,
) -> Work<Result<T, Fault>>
where
    F: Future<Output = Result<T, Fault>>,
{
    let mut since = None;
    loop {
        let answer = ask().await;
        let is_down = answer.as_ref().is_err_and(|fault| fault.is(Fault::UNREACHABLE));
        let Some(time) = is_down.then(|| next_try(context, &mut since)).flatten() else {
            if since.is_some() {
                context.tree.show(|| context.stack.record().path(), None);
            }
            return Ok(answer);
        };
        // The cause is left out, since it may quote a value that is hidden.
        context.tree.show(|| context.stack.record().path(), Some(WAITING.to_owned()));
        context.tree.unless_halted(sleep_until(time)).await?;
    }
}

impl Run<'_> {
    /// Pauses during an outage, and says whether to try again.
    pub(super) async fn outlast(
        &self,
        cause: &str,
        since: &mut Option<u64>,
        waiter: &mut Waiter<'_>,
    ) -> Work<bool> {
        let Some(time) = next_try(self.context, since) else { return Ok(false) };
        self.show(format!("{WAITING}: {}", self.scrub(cause)));
        let waited = waiter.sleep_in_outage(time).await;
        self.stop_showing();
        waited.map(|()| true)
    }

    /// Pauses after a write that a service could not take, for longer each time. Such a 503 may also
    /// be the service's last word, as when it has run out of networks, so this does not go on for long.
    pub(super) async fn back_off(&self, service: &str, waiter: &mut Waiter<'_>) -> Work {
        let pause = BACK_OFF_MS.get(self.times_unavailable.fetch_add(1, Relaxed)).unwrap_or(&0);
        let pause = self.context.host().options.outage_patience_ms.min(*pause);
        self.show(format!("{WAITING}: {service} answers 503"));
        let waited = waiter.sleep(now() + pause).await;
        self.stop_showing();
        waited
    }

    /// Awaits a request, and says so if that takes long.
    pub(super) async fn explaining<T>(&self, service: &str, request: impl Future<Output = T>) -> T {
        let mut request = pin!(request);
        if let Ok(answer) = tokio::time::timeout(SLOW, &mut request).await {
            return answer;
        }
        self.show(format!("waiting for {service}, which is slow or has asked for a pause"));
        let answer = request.await;
        self.stop_showing();
        answer
    }

    /// The same as [`outlast`](Self::outlast), if a call was refused for an outage.
    pub(super) async fn outlast_refusal(
        &self,
        refusal: &Refusal,
        since: &mut Option<u64>,
        waiter: &mut Waiter<'_>,
    ) -> Work<bool> {
        match refusal {
            Refusal::Fault(fault) if fault.is(Fault::UNREACHABLE) => {
                self.outlast(&fault.message, since, waiter).await
            }
            _ => Ok(false),
        }
    }
}
