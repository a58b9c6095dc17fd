//! Work that no user asks for: carrying on after a restart, revoking trusts, and pruning.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use cresset_store::Scan;
use futures::{StreamExt as _, stream};
use jiff::Timestamp;

use super::Engine;
use super::commands::{Command, Order};
use super::ownership::{execute, own};
use crate::error::Result;
use crate::ids::StackId;
use crate::records::{Driver, ResourceRecord, keys};
use crate::requests::StackAction;
use crate::state::{stored, trusts};

/// Each stack that is taken up needs a log-in, which is slow, and work for Keystone.
const TAKEN_UP_AT_ONCE: usize = 8;

/// The pause before a stack is tried again doubles from the first of these to the second.
const PAUSES: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(120));

/// The stacks that could not be carried on, as when their users are gone: when to try each
/// again, and the pause before that.
#[derive(Default)]
pub struct Stalled(HashMap<StackId, (Instant, Duration)>);

enum Attempt {
    TakenUp,
    /// Another host has it, or nothing is left to do.
    Needless,
    Failed,
}

impl Engine {
    /// Carries on each root stack that has unfinished work and no host, as far as its
    /// delegation allows. Gives how many it took up.
    pub async fn carry_on_all(&self, stalled: &mut Stalled) -> Result<usize> {
        let (earlier, mut due) = (std::mem::take(&mut stalled.0), Vec::new());
        for key in self.host.store.keys(Scan::prefix(keys::ACTIVE)).await? {
            let id = StackId::from(keys::last_part(&key));
            match earlier.get(&id) {
                _ if self.host.leases.trees.get(&id).is_some() => {}
                Some(retry) if retry.0 > Instant::now() => drop(stalled.0.insert(id, *retry)),
                _ => due.push(id),
            }
        }
        let attempts = stream::iter(due).map(|id| async move { (self.take_up(&id).await, id) });
        let (mut attempts, mut taken) = (attempts.buffer_unordered(TAKEN_UP_AT_ONCE), 0);
        while let Some((attempt, id)) = attempts.next().await {
            if let Err(error) = &attempt
                && !self.host.lifetime.closing.is_cancelled()
            {
                tracing::warn!(stack = %id, %error, "could not carry on a stack");
            }
            match attempt {
                Ok(Attempt::TakenUp) => taken += 1,
                Ok(Attempt::Needless) => {}
                Ok(Attempt::Failed) | Err(_) => {
                    let pause = earlier.get(&id).map_or(PAUSES.0, |it| PAUSES.1.min(it.1 * 2));
                    stalled.0.insert(id, (Instant::now() + pause, pause));
                }
            }
        }
        Ok(taken)
    }

    async fn take_up(&self, root_id: &StackId) -> Result<Attempt> {
        let Some(owned) = own(&self.host, root_id).await? else { return Ok(Attempt::Needless) };
        // With no record, its create was refused, and letting go clears the mark.
        let root = self.stack_by_id(root_id).await.inspect_err(|_| owned.tree.set_aside())?;
        if !root.is_some_and(|root| root.deleted_at.is_none() && owned.reviving.is_some()) {
            return Ok(Attempt::Needless);
        }
        let tree = owned.tree.clone();
        let order = Order::new(root_id, root_id, Command::Act(StackAction::CarryOn));
        execute(owned, order, None, None).await?;
        Ok(if tree.check().is_ok() { Attempt::TakenUp } else { Attempt::Failed })
    }

    /// Revokes the trusts that a crash or an outage has left with no stack, and forgets the
    /// tokens that have ended.
    pub async fn give_up_credentials(&self) -> Result<()> {
        let now = Timestamp::now();
        self.host.leases.user_sessions.lock().retain(|_, session| session.expires_at() > now);
        trusts::revoke(&self.host, keys::SPARE_TRUSTS.to_owned(), None).await
    }

    /// Frees the memory that is kept for stacks and projects that nobody has asked about lately.
    pub fn forget_idle(&self) {
        self.host.shelf.drop_unused();
        self.host.projects.forget_idle();
    }

    /// Drops all that is stored of the stacks deleted before a time. Gives how many.
    pub async fn prune(&self, deleted_before: Timestamp) -> Result<usize> {
        let mut pruned = 0;
        let deleted: Vec<(String, Timestamp)> =
            self.host.store.scan(Scan::prefix(keys::DELETED)).await?;
        for (key, _) in deleted.into_iter().filter(|(_, at)| *at < deleted_before) {
            if let Some(stack) = self.stack_by_id(keys::last_part(&key)).await? {
                stored::prune(&self.host.store, &stack).await?;
                pruned += 1;
            }
        }
        Ok(pruned)
    }

    /// The resources that are pinned to a component, as `stack/resource`, in one
    /// project or in all. It reads every record.
    pub async fn plugin_users(
        &self,
        digest: &str,
        project_id: Option<&str>,
    ) -> Result<Vec<String>> {
        const PAGE: usize = 1_000;
        let (mut users, mut scan) = (Vec::new(), Scan::prefix(keys::RESOURCES).limit(PAGE));
        loop {
            let page: Vec<(String, ResourceRecord)> = self.host.store.scan(scan.clone()).await?;
            for (key, record) in &page {
                if matches!(&record.driver, Driver::Plugin(pin) if pin.digest == digest) {
                    let stack_id = key.split('/').nth(1).unwrap_or_default();
                    let stack = self.stack_by_id(stack_id).await?;
                    let stack =
                        stack.filter(|it| project_id.is_none_or(|id| it.tenant.project_id == id));
                    users.extend(stack.map(|stack| format!("{}/{}", stack.name, record.name)));
                }
            }
            let Some((last, _)) = page.last() else { return Ok(users) };
            scan = scan.after(last);
        }
    }
}
