//! A project's limits on its stacks and resources.

use cresset_store::Scan;

use super::Engine;
use crate::caller::Tenant;
use crate::error::{Error, Result};
use crate::locks::Held;
use crate::records::{StackRecord, keys};

impl Engine {
    /// Refuses a root stack of this size if its tenant has no room for it. While the
    /// result is held, no other request to this host can take that room.
    pub(super) async fn check_quotas(
        &self,
        stack: &StackRecord,
        size: usize,
    ) -> Result<Option<Held>> {
        let quotas = &self.host.options.quotas;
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

    async fn root_sizes(&self, tenant: &Tenant) -> Result<Vec<(String, usize)>> {
        Ok(self.host.store.scan(Scan::prefix(keys::roots(tenant))).await?)
    }
}
