//! The host's own clean-up after a plugin: late twins, and what a delete left in
//! the ledger. It is not journalled, because it is safe to do again.

use cresset_cloud::{error_message, object_request};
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
    /// Looks for what each marked request in doubt made. If the plugin has not
    /// settled the doubt, that enters the ledger. If it has, that is a twin, and
    /// is deleted.
    pub(super) async fn sweep_doubts(&self, waiter: &mut Waiter<'_>) -> Work {
        for doubt in self.incarnation.record().ledger.doubts.clone() {
            let (Some(kind), Some(marker)) = (&doubt.kind, &doubt.marker) else { continue };
            let found = self.marked(kind, marker).await?;
            let record = self.incarnation.record();
            let objects = found.iter().map(|id| Owned { kind: kind.clone(), id: id.clone() });
            let (tracked, strays): (Vec<_>, Vec<_>) =
                objects.partition(|object| record.ledger.objects.contains(object));
            let mut strays = strays.into_iter();
            if !doubt.settled && !found.is_empty() {
                let first = if tracked.is_empty() { strays.next() } else { None };
                self.context.edit(self.incarnation, |record| {
                    first.into_iter().for_each(|object| record.own(object));
                    let same = record.ledger.doubts.iter_mut().filter(|other| other.id == doubt.id);
                    same.for_each(|doubt| doubt.settled = true);
                });
            }
            for twin in strays {
                self.bound(|bound| bound.learnt.twins.insert(twin.clone()));
                self.remove(&twin, waiter).await?;
            }
        }
        Ok(())
    }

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

    async fn remove(&self, object: &Owned, waiter: &mut Waiter<'_>) -> Work {
        let Owned { kind, id } = object;
        let failed = |cause| Stop::failed(format!("could not delete {kind} {id}: {cause}"));
        let request = object_request(self.kind(kind)?, Method::Delete, id);
        self.permit(&request).map_err(|fault| failed(fault.message))?;
        self.context.tree.sync().await?;

        let (give_up, mut pause_ms) = (now() + PATIENCE_MS, 100);
        loop {
            let answer = self.mutate(&request).await?;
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
                Err(fault) if fault.is(Fault::IN_DOUBT) => fault.message,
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
