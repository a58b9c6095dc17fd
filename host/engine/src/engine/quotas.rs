//! Holds a project to its limits on stacks, resources and stored bytes.

use cresset_store::Scan;

use super::Engine;
use crate::caller::{Caller, Tenant};
use crate::error::{Error, Result};
use crate::locks::Held;
use crate::records::{StackRecord, keys};
use crate::state::headcount::Headcount;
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
        let roots = self.host.store.keys(Scan::prefix(keys::roots(&stack.tenant))).await?;
        let is_new = roots.iter().all(|key| keys::last_part(key) != &*stack.id);
        if let Some(limit) = quotas.stacks.filter(|limit| is_new && roots.len() >= *limit) {
            return Err(Error::OverLimit(format!(
                "a project may have {limit} stacks: delete some first"
            )));
        }
        if let Some(limit) = quotas.resources {
            Headcount::of(&self.host.store, &stack.tenant).await?.check(&stack.id, size, limit)?;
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
}
