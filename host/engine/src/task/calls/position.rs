//! A call's place in the journal, and what calls that take time or have effects share.

use cresset_contract::Fault;

use crate::error::{Stop, Work};
use crate::records::{Entry, ResourceRecord, Running};
use crate::task::run::Run;
use crate::task::wait::Waiter;
use crate::text::{digest, now};

/// A call's place in the journal.
pub(in crate::task) struct Position<'a> {
    pub number: usize,
    pub digest: &'a str,
    /// When an earlier host began it.
    pub begun: Option<u64>,
}

impl Run<'_> {
    /// Journals that a call has begun, unless an earlier host did, and gives the time.
    pub(super) fn begin(&self, position: &Position<'_>) -> u64 {
        self.begin_with(position, |_| {})
    }

    pub(super) fn begin_with(
        &self,
        position: &Position<'_>,
        change: impl FnOnce(&mut ResourceRecord),
    ) -> u64 {
        let at = position.begun.unwrap_or_else(now);
        if position.begun.is_none() && self.running.is_some() {
            self.context.tree.write(|write| {
                self.incarnation.amend(|record, unwritten| {
                    change(record);
                    unwritten.push(Entry::Begun { call: position.digest.to_owned(), at });
                });
                self.context.save(self.incarnation, &mut write.batch);
            });
        }
        at
    }

    /// The task, in a call that only an action can make.
    pub(super) fn task(&self) -> Result<&Running, Fault> {
        self.running.ok_or_else(|| Fault::new(Fault::DENIED, "only an action may do that"))
    }

    /// An id for what a call makes, which is the same when the call is repeated.
    pub(super) fn id_for(&self, position: &Position<'_>) -> Result<String, Fault> {
        let digest = digest(&(&self.task()?.id, position.number));
        let bytes = u128::from_str_radix(&digest, 16).unwrap_or_default().to_be_bytes();
        Ok(uuid::Builder::from_random_bytes(bytes).into_uuid().to_string())
    }

    /// Waits as [`Waiter::until`] does, unless the plugin is revoked first.
    pub(in crate::task) async fn wait<T>(
        &self,
        waiter: &mut Waiter<'_>,
        until: Option<u64>,
        event: impl Future<Output = T>,
    ) -> Work<Option<T>> {
        let unless_revoked = async {
            tokio::select! {
                biased;
                value = event => Ok(value),
                () = self.plugin.revoked() => Err(self.revoked()),
            }
        };
        waiter.until(until, unless_revoked).await?.transpose()
    }

    pub(super) fn revoked(&self) -> Stop {
        Stop::failed(format!("plugin {} has been revoked", self.plugin.plugin))
    }
}
