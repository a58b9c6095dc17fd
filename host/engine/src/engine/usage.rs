//! Shows what each project uses, and sets its quotas.

use std::collections::BTreeMap;

use cresset_contract::Object;
use cresset_store::{Batch, Scan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Engine, tenants};
use crate::caller::Tenant;
use crate::error::Result;
use crate::options::Quotas;
use crate::records::{Overrides, keys};
use crate::state::headcount::Headcount;
use crate::state::stored;

/// A project's quotas, and what it uses of them.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// The project.
    pub project_id: String,
    /// What it may use.
    pub quotas: Quotas,
    /// The names of the quotas that have been set for it alone.
    pub overridden: Vec<String>,
    /// What it uses.
    pub used: Used,
}

/// What a project uses, under the names of its [`Quotas`].
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs)]
pub struct Used {
    pub stacks: usize,
    pub resources: usize,
    pub running_actions: usize,
    pub memory_bytes: u64,
    pub stored_bytes: u64,
    /// Its configs or its deployments, whichever are more.
    pub software_configs: u64,
}

/// What this host knows of a project without reading the store.
#[derive(Debug, Clone)]
pub struct Load {
    /// The project.
    pub project_id: String,
    /// What it may use.
    pub quotas: Quotas,
    /// Its actions here that are not waiting.
    pub running_actions: usize,
    /// The memory that it holds here.
    pub memory_bytes: u64,
    /// What it had in the store at the last count.
    pub stored_bytes: Option<u64>,
}

impl Engine {
    /// What a project uses now.
    pub async fn usage(&self, tenant: &Tenant) -> Result<Usage> {
        let host = &self.host;
        let (overrides, project) = (self.overrides(tenant).await?, host.projects.get(tenant));
        project.set_quotas(host.options.quotas.with(&overrides)?);
        let count = {
            let _counting = project.counting.lock().await;
            stored::count(&host.store, &project).await?
        };
        let heads = Headcount::of(&host.store, tenant).await?;
        Ok(Usage {
            project_id: tenant.project_id.clone(),
            quotas: project.quotas(),
            overridden: overrides.keys().cloned().collect(),
            used: Used {
                stacks: heads.stacks(),
                resources: heads.resources(None),
                running_actions: host.projects.running_actions(tenant),
                memory_bytes: project.memory.used(),
                stored_bytes: count.bytes,
                software_configs: count.configs.max(count.deployments),
            },
        })
    }

    /// The same for each project of a tenant's cloud and region that has a stack or quotas of its
    /// own, or has lately asked this host for anything.
    pub async fn usage_of_all(&self, beside: &Tenant) -> Result<Vec<Usage>> {
        let mut all = tenants(&self.host.store).await?;
        let overrides = self.host.store.scan::<Overrides>(Scan::prefix(keys::QUOTAS)).await?;
        all.extend(overrides.into_iter().map(|(_, overrides)| overrides.tenant));
        all.extend(self.host.projects.all().iter().map(|project| project.tenant.clone()));
        all.retain(|it| it.cloud == beside.cloud && it.region == beside.region);
        let mut usages = Vec::new();
        for tenant in BTreeMap::from_iter(all.iter().map(|it| (&it.project_id, it))).into_values() {
            usages.push(self.usage(tenant).await?);
        }
        Ok(usages)
    }

    /// Sets some of a project's quotas. Null gives one its default again.
    pub async fn set_quotas(&self, tenant: &Tenant, changes: Object) -> Result<Usage> {
        let (host, key) = (&self.host, keys::quotas(tenant));
        let lock = host.capacity.objects.lock_everywhere(&host.store, &key).await?;
        let mut quotas = self.overrides(tenant).await?;
        let defaults = serde_json::json!(host.options.quotas);
        for (name, value) in changes {
            if value.is_null() && defaults.get(&name).is_some() {
                quotas.shift_remove(&name);
            } else {
                quotas.insert(name, value);
            }
        }
        host.options.quotas.with(&quotas)?;
        let mut batch = Batch::new();
        if quotas.is_empty() {
            batch.delete(key);
        } else {
            batch.put(key, &Overrides { tenant: tenant.clone(), quotas });
        }
        lock.lease.submit(batch).durable().await?;
        self.usage(tenant).await
    }

    /// The projects that have lately asked this host for anything.
    pub fn loads(&self) -> Vec<Load> {
        let projects = &self.host.projects;
        let all = projects.all().into_iter().map(|project| Load {
            project_id: project.tenant.project_id.clone(),
            quotas: project.quotas(),
            running_actions: projects.running_actions(&project.tenant),
            memory_bytes: project.memory.used(),
            stored_bytes: project.stored.lock().map(|count| count.bytes),
        });
        all.collect()
    }

    async fn overrides(&self, tenant: &Tenant) -> Result<Object> {
        let stored: Option<Overrides> = self.host.store.get(&keys::quotas(tenant)).await?;
        Ok(stored.unwrap_or_default().quotas)
    }
}
