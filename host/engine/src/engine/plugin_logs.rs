//! Reads what plugins have logged.

use cresset_store::Scan;

use super::Engine;
use crate::caller::Tenant;
use crate::error::Result;
use crate::records::{PluginLog, keys};

impl Engine {
    /// What plugins that are not built in have lately logged for a project, oldest first.
    pub async fn plugin_logs(&self, tenant: &Tenant) -> Result<Vec<PluginLog>> {
        let all = self.host.store.scan(Scan::prefix(keys::plugin_logs(tenant))).await?;
        Ok(all.into_iter().map(|(_, log)| log).collect())
    }
}
