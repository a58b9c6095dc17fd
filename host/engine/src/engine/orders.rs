//! Sends a user's command on its way, with the rights that it is to run on.

use std::sync::Arc;

use super::commands::{Command, Order};
use super::credentials::{self, Purpose, Reuse};
use super::ownership::dispatch;
use super::{Engine, authority};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::ids::OperationId;
use crate::records::StackRecord;
use crate::state::Compiled;
use crate::state::stored::Need;

/// How often a request is prepared again when others keep changing its stack.
const ATTEMPTS: u32 = 5;

impl Engine {
    /// Has a command carried out, and gives the order's id.
    pub(super) async fn order(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        command: Command,
    ) -> Result<OperationId> {
        let order = Order::by(caller, stack, command);
        let id = order.id.clone();
        self.send(caller, stack, order, None).await.map(|()| id)
    }

    /// Has an order carried out. `compiled` is its definition's blueprint, if it has one.
    pub(super) async fn send(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        order: Order,
        compiled: Option<Arc<Compiled>>,
    ) -> Result<()> {
        if let Some(deed) = order.command.deed() {
            self.host.options.roles.check(caller.session.identity(), deed)?;
        }
        if let Some(bytes) = order.command.bytes_to_store() {
            self.check_stored(caller, &stack.tenant, Need::Upkeep(bytes)).await?;
        }
        if caller.tenant() != stack.tenant {
            // An admin's own rights are for another project, so the work runs on the stack's.
            self.session_for(caller, stack).await?;
            return dispatch(&self.host, order, None, compiled).await;
        }
        authority::remember(&self.host, caller);
        let Some(purpose) = order.command.purpose() else {
            return dispatch(&self.host, order, Some(caller.clone()), compiled).await;
        };
        // A task of its own, so that a client that hangs up cannot stop it half way.
        let (engine, caller) = (self.clone(), caller.clone());
        let task = async move { engine.order_as(&caller, purpose, order, compiled).await };
        let task = self.host.projects.account(&stack.tenant).pace(task);
        let done = self.host.lifetime.tasks.spawn(task).await;
        done.map_err(|error| Error::Internal(error.to_string()))?
    }

    /// Has an order carried out with its caller's rights.
    async fn order_as(
        &self,
        caller: &Caller,
        purpose: Purpose,
        order: Order,
        compiled: Option<Arc<Compiled>>,
    ) -> Result<()> {
        let (host, root_id, mut attempts) = (&self.host, &order.root_id, 0);
        loop {
            let root = self.stack_by_id(root_id).await?;
            let root = root.ok_or_else(|| crate::error::Entity::Stack.missing(root_id))?;
            // Other users' updates can give up the stack's trusts again and again, but not a new one.
            let reuse = if attempts == 0 { Reuse::Held } else { Reuse::Nothing };
            let offer = credentials::offer(host, caller, &root, purpose, reuse).await?;
            let granted = Order { grant: Some(offer.grant.clone()), ..order.clone() };
            let done = dispatch(host, granted, Some(caller.clone()), compiled.clone()).await;
            offer.close(host, root_id, caller, &done).await;
            attempts += 1;
            if !matches!(done, Err(Error::Outdated(_))) || attempts == ATTEMPTS {
                return done;
            }
        }
    }
}
