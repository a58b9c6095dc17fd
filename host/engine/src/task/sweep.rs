//! The host's own clean-up of what a plugin's delete left in the ledger. It is not
//! journalled, because it is safe to do again.

use cresset_cloud::error_message;
use cresset_contract::{Condition, Fault, Method, Owned};

use super::calls::effect::Refusal;
use super::run::Run;
use super::wait::Waiter;
use crate::error::{Stop, Work};
use crate::text::now;

/// How long a refused delete is tried again. An object that is still being built,
/// or is still in use, often refuses for a while.
const PATIENCE_MS: u64 = 60_000;

impl Run<'_> {
    /// Deletes all that is still in the ledger, newest first.
    pub(super) async fn sweep_ledger(&self, waiter: &mut Waiter<'_>) -> Work {
        for object in self.incarnation.record().ledger.objects.clone().iter().rev() {
            self.remove(object, waiter).await?;
            self.context.edit(self.incarnation, |record| record.release(object));
        }
        Ok(())
    }

    /// Fails if a request in doubt may have made something that cannot be found.
    pub(super) fn check_no_leak(&self) -> Work {
        let record = self.incarnation.record();
        let mut doubts = record.ledger.doubts.iter();
        match doubts.find(|doubt| doubt.may_leak && !doubt.settled && !doubt.is_sweepable()) {
            None => Ok(()),
            Some(doubt) => Err(Stop::failed(format!(
                "{} {} to {} is in doubt since {}, and may have made an object. Delete that if \
                 it exists, then run `cresset stack resource settle` and delete again",
                doubt.method, doubt.path, doubt.service, doubt.sent_at
            ))),
        }
    }

    pub(super) async fn remove(&self, object: &Owned, waiter: &mut Waiter<'_>) -> Work {
        let Owned { kind, id } = object;
        let failed = |cause| Stop::failed(format!("could not delete {kind} {id}: {cause}"));
        let request = self.kind(kind)?.object_request(Method::Delete, id);
        self.permit(&request).map_err(|fault| failed(fault.message))?;
        if self.keep_off_others(&request, false).await?.is_some() {
            return Ok(());
        }
        self.context.tree.sync().await?;

        let (give_up, mut pause_ms) = (now() + PATIENCE_MS, 100);
        loop {
            let answer = self.mutate(&request).await?.result;
            let is_refused = answer.as_ref().is_ok_and(|it| matches!(it.status, 400 | 403 | 409));
            let failed = |cause| {
                if is_refused {
                    self.note_refusal();
                }
                failed(cause)
            };
            let cause = match answer {
                Ok(response) if matches!(response.status, 404 | 410) => return Ok(()),
                Ok(response) if response.is_success() => break,
                Ok(response) if matches!(response.status, 400 | 409) => error_message(&response),
                Ok(response) => return Err(failed(error_message(&response))),
                Err(fault) if fault.is(Fault::IN_DOUBT) || fault.is(Fault::UNREACHABLE) => {
                    fault.message
                }
                Err(fault) => return Err(failed(fault.message)),
            };
            if now() > give_up {
                return Err(failed(cause));
            }
            waiter.sleep(now() + pause_ms).await?;
            pause_ms = (pause_ms * 2).min(5_000);
        }
        match self.wait_for(&Condition::Gone(object.clone()), None, waiter).await {
            // A plugin that may delete an object but not read it gets no wait.
            Err(Refusal::Fault(fault)) if fault.is(Fault::DENIED) => Ok(()),
            waited => Ok(waited.map(drop)?),
        }
    }
}
