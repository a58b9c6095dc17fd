//! Work that no user asks for: carrying on after a restart, and pruning.

use cresset_store::{Batch, Scan};
use jiff::Timestamp;

use super::Engine;
use super::commands::{Command, Order};
use super::ownership::{execute, own, unattended_session};
use crate::records::{Driver, ResourceRecord, keys};
use crate::{Result, StackAction};

impl Engine {
    /// Carries on each root stack that has unfinished work and no host, as far as its
    /// delegation allows. Gives how many it took up.
    pub async fn carry_on_all(&self) -> Result<usize> {
        let mut taken = 0;
        for key in self.host.store.keys(Scan::prefix(keys::ACTIVE)).await? {
            let root_id = keys::last_part(&key);
            if self.host.trees.get(root_id).is_some() {
                continue;
            }
            let Some(owned) = own(&self.host, root_id).await? else { continue };
            // With no record, its create was refused, and letting go clears the mark.
            let Some(root) =
                self.stack_by_id(root_id).await.inspect_err(|_| owned.tree.set_aside())?
            else {
                continue;
            };
            if root.deleted_at.is_some() {
                continue;
            }
            let Some(session) = unattended_session(&self.host, &root).await else {
                owned.tree.set_aside();
                continue;
            };
            let order = Order::new(root_id, root_id, Command::Act(StackAction::CarryOn));
            execute(owned, order, Some(session), None).await?;
            taken += 1;
        }
        Ok(taken)
    }

    /// Drops all that is stored of the stacks deleted before a time. Gives how many.
    pub async fn prune(&self, deleted_before: Timestamp) -> Result<usize> {
        let mut pruned = 0;
        let deleted: Vec<(String, Timestamp)> =
            self.host.store.scan(Scan::prefix(keys::DELETED)).await?;
        for (key, _) in deleted.into_iter().filter(|(_, at)| *at < deleted_before) {
            let mut batch = Batch::new();
            if let Some(stack) = self.stack_by_id(keys::last_part(&key)).await? {
                let id = &stack.id;
                batch.delete(keys::stack(id));
                batch.delete(keys::adoption(id));
                batch.delete(keys::tenant_stacks(&stack.tenant) + id);
                for prefix in
                    [keys::definitions, keys::files, keys::events, keys::mail, keys::replies]
                {
                    batch.delete_prefix(prefix(id));
                }
                pruned += 1;
            }
            batch.delete(key);
            self.host.store.submit(batch).applied().await?;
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
