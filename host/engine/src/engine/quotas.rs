//! Holds a project to its limits on stacks, resources and stored bytes.

use cresset_store::Scan;

use super::Engine;
use crate::caller::{Caller, Tenant};
use crate::error::{Error, Result};
use crate::locks::Held;
use crate::records::{StackRecord, keys};
use crate::state::stored::{self, Need};

impl Engine {
    /// Refuses a root stack of this size if its tenant has no room for it. While the
    /// result is held, no other request to this host can take that room.
    pub(super) async fn check_quotas(
        &self,
        stack: &StackRecord,
        size: usize,
    ) -> Result<Option<Held>> {
        let quotas = self.host.projects.read(&self.host.store, &stack.tenant).await?.quotas();
        if quotas.stacks.is_none() && quotas.resources.is_none() {
            return Ok(None);
        }
        let held = self.host.leases.admissions.lock(&stack.tenant.key()).await;
        let mut others = self.root_sizes(&stack.tenant).await?;
        let is_new = others.iter().all(|(key, _)| keys::last_part(key) != &*stack.id);
        others.retain(|(key, _)| keys::last_part(key) != &*stack.id);
        if let Some(limit) = quotas.stacks.filter(|limit| is_new && others.len() >= *limit) {
            return Err(Error::OverLimit(format!(
                "a project may have {limit} stacks: delete some first"
            )));
        }
        let used: usize = others.iter().map(|(_, size)| size).sum();
        if let Some(limit) = quotas.resources.filter(|limit| used + size > *limit) {
            let cause = format!("its other stacks hold {used}, and this one would hold {size}");
            return Err(Error::OverLimit(format!("a project may have {limit} resources: {cause}")));
        }
        Ok(Some(held))
    }

    /// A local command's user owns the disk, and is not held to a share of it.
    pub(super) async fn check_stored(
        &self,
        caller: &Caller,
        tenant: &Tenant,
        need: Need,
    ) -> Result<()> {
        if caller.local { Ok(()) } else { stored::admit(&self.host, tenant, need).await }
    }

    pub(super) async fn root_sizes(&self, tenant: &Tenant) -> Result<Vec<(String, usize)>> {
        Ok(self.host.store.scan(Scan::prefix(keys::roots(tenant))).await?)
    }
}
