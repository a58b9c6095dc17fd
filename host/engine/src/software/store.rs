//! Stores a tenant's configs and deployments, and tells the resources that a change concerns.

use std::sync::Arc;

use cresset_store::{Batch, Scan};
use cresset_template::weight;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::records::{
    ConfigHead, SoftwareBundle, SoftwareConfig, SoftwareDeployment, StoredDeployment,
};
use crate::budget::give_way;
use crate::caller::{Caller, Tenant};
use crate::error::{Entity, Error, Result};
use crate::ids::new_id;
use crate::locks::HeldEverywhere;
use crate::records::{Location, keys};
use crate::state::stored::{self, Need};
use crate::state::{Context, Host, Incarnation, Tree, inbox};
use crate::text::{digest, json_size};

/// What is read is copied into an answer, and then written out as text.
const COPIES_IN_AN_ANSWER: usize = 3;

/// One tenant's configs and deployments.
pub struct Software {
    host: Arc<Host>,
    tenant: Tenant,
    /// The resource that acts, and its tree, whose lease fences the writes.
    actor: Option<(Arc<Tree>, Location)>,
    /// What it stores is held to the project's quotas.
    is_bound: bool,
}

impl Software {
    pub(crate) fn of_tenant(host: &Arc<Host>, tenant: &Tenant) -> Self {
        Self { host: host.clone(), tenant: tenant.clone(), actor: None, is_bound: false }
    }

    pub(crate) fn of_caller(host: &Arc<Host>, caller: &Caller) -> Self {
        Self { is_bound: !caller.local, ..Self::of_tenant(host, &caller.tenant()) }
    }

    pub(crate) fn of_resource(context: &Context, incarnation: &Incarnation) -> Self {
        let stack = context.stack.record();
        let actor = Some((context.tree.clone(), context.location_of(incarnation)));
        Self { actor, ..Self::of_tenant(context.host(), &stack.tenant) }
    }

    /// Stores a config, given as Heat's API takes it.
    pub async fn create_config(&self, config: Value) -> Result<SoftwareConfig> {
        self.check_quota(&config, Need::Software).await?;
        self.put_config(new_id(), config).await
    }

    pub(crate) async fn put_config(&self, id: String, config: Value) -> Result<SoftwareConfig> {
        let config = SoftwareConfig { id, creation_time: Timestamp::now(), ..read(config)? };
        self.store_config(&config).await.map(|()| config)
    }

    async fn store_config(&self, config: &SoftwareConfig) -> Result<()> {
        self.write(None, |batch| {
            batch.put(keys::configs(&self.tenant) + &config.id, config);
            batch.put(self.head_key(config), &config.head());
        })
        .await
    }

    /// Stores configs and deployments as they are. A deployment that a resource has stays as it is.
    pub async fn take_in(&self, bundle: SoftwareBundle) -> Result<()> {
        let SoftwareBundle { configs, deployments } = bundle;
        let mut ids = configs.iter().map(|it| &it.id).chain(deployments.iter().map(|it| &it.id));
        if let Some(id) = ids.find(|id| uuid::Uuid::try_parse(id).is_err()) {
            return Err(Error::BadRequest(format!("The id {id:.64} is no UUID.")));
        }
        for config in &configs {
            self.store_config(config).await?;
        }
        for deployment in deployments {
            let old = self.find_deployment(&deployment.id).await?;
            if old.as_ref().is_some_and(|old| old.owner.is_some()) {
                continue;
            }
            let lock = self.lock_config(&deployment.config_id).await?;
            let old_config = old.as_ref().map(|old| old.deployment.config_id.as_str());
            let stored = StoredDeployment { deployment, owner: None };
            let server = self.store_deployment(&lock, stored, old_config).await?.server_id;
            drop(lock);
            self.tell_server(&server).await?;
        }
        Ok(())
    }

    /// The config with an id, or the deployment with its config. It is empty if there is neither.
    pub(crate) async fn bundle(&self, id: &str) -> Result<SoftwareBundle> {
        let deployment = self.find_deployment(id).await?.map(|stored| stored.deployment);
        let config_id = deployment.as_ref().map_or(id, |it| &it.config_id);
        let config = self.get(keys::configs(&self.tenant), config_id).await?;
        Ok(SoftwareBundle {
            configs: Vec::from_iter(config),
            deployments: Vec::from_iter(deployment),
        })
    }

    /// One config.
    pub async fn config(&self, id: &str) -> Result<SoftwareConfig> {
        self.get(keys::configs(&self.tenant), id)
            .await?
            .ok_or_else(|| Entity::SoftwareConfig.missing(id))
    }

    /// So many configs, newest first: those after the one with the id `marker`, if that exists.
    pub async fn configs(&self, marker: Option<&str>, limit: usize) -> Result<Vec<ConfigHead>> {
        let mut scan = Scan::prefix(keys::config_heads(&self.tenant.key())).reverse().limit(limit);
        if let Some(last) =
            self.get(keys::configs(&self.tenant), marker.unwrap_or_default()).await?
        {
            scan = scan.before(self.head_key(&last));
        }
        Ok(self.host.store.scan(scan).await?.into_iter().map(|(_, head)| head).collect())
    }

    fn head_key(&self, config: &SoftwareConfig) -> String {
        keys::config_head(&self.tenant.key(), config.creation_time, &config.id)
    }

    /// Deletes a config that no deployment uses.
    pub async fn delete_config(&self, id: &str) -> Result<()> {
        let lock = self.lock(keys::configs(&self.tenant), id).await?;
        let config = self.config(id).await?;
        let users = Scan::prefix(keys::config_users(&self.tenant.key(), id)).limit(1);
        if !self.host.store.keys(users).await?.is_empty() {
            return Err(Error::BadRequest(format!(
                "Software config {id} cannot be deleted: a deployment uses it"
            )));
        }
        self.write(Some(&lock), |batch| self.drop_config(&config, batch)).await
    }

    fn drop_config(&self, config: &SoftwareConfig, batch: &mut Batch) {
        batch.delete(keys::configs(&self.tenant) + &config.id);
        batch.delete(self.head_key(config));
    }

    /// Stores a deployment, given as Heat's API takes it.
    pub async fn create_deployment(&self, deployment: Value) -> Result<SoftwareDeployment> {
        self.check_quota(&deployment, Need::Software).await?;
        self.put_deployment(new_id(), deployment).await
    }

    pub(crate) async fn put_deployment(
        &self,
        id: String,
        deployment: Value,
    ) -> Result<SoftwareDeployment> {
        let deployment = SoftwareDeployment {
            id,
            creation_time: Timestamp::now(),
            updated_time: None,
            ..read(deployment)?
        };
        if deployment.server_id.is_empty() {
            return Err(Error::BadRequest("a software deployment needs a server_id".to_owned()));
        }
        let lock = self.lock_config(&deployment.config_id).await?;
        let owner = self.actor.as_ref().map(|(_, location)| location.clone());
        let deployment =
            self.store_deployment(&lock, StoredDeployment { deployment, owner }, None).await?;
        drop(lock);
        self.tell_server(&deployment.server_id).await?;
        Ok(deployment)
    }

    /// One deployment.
    pub async fn deployment(&self, id: &str) -> Result<SoftwareDeployment> {
        Ok(self.stored_deployment(id).await?.deployment)
    }

    /// Every deployment, or those to one server, oldest first.
    pub async fn deployments(&self, server_id: Option<&str>) -> Result<Vec<SoftwareDeployment>> {
        let prefix = match server_id {
            Some(server) => keys::server_deployments(&self.tenant, server),
            None => keys::deployments(&self.tenant),
        };
        let (mut deployments, account) = (Vec::new(), self.host.projects.account(&self.tenant));
        let mut charge = account.no_charge();
        for key in self.host.store.keys(Scan::prefix(prefix)).await? {
            let stored: Option<StoredDeployment> =
                self.get(keys::deployments(&self.tenant), keys::last_part(&key)).await?;
            charge.grow(
                COPIES_IN_AN_ANSWER * stored.as_ref().map_or(0, |it| it.deployment.weight()),
            )?;
            deployments.extend(stored.map(|stored| stored.deployment));
            give_way().await;
        }
        deployments.sort_by_key(|deployment| deployment.creation_time);
        Ok(deployments)
    }

    /// Changes the fields that are given and not null. The server cannot change.
    pub async fn update_deployment(&self, id: &str, changes: Value) -> Result<SoftwareDeployment> {
        self.check_quota(&changes, Need::Upkeep).await?;
        let lock = self.lock(keys::deployments(&self.tenant), id).await?;
        let StoredDeployment { deployment: old, owner } = self.stored_deployment(id).await?;
        let old_config = old.config_id.clone();
        let new: SoftwareDeployment = read(changes)?;
        let given = |new: Value, old: Value| if new.is_null() { old } else { new };
        let has_config = !new.config_id.is_empty();
        let config_lock =
            if has_config { Some(self.lock_config(&new.config_id).await?) } else { None };
        let deployment = SoftwareDeployment {
            config_id: Some(new.config_id).filter(|id| !id.is_empty()).unwrap_or(old.config_id),
            input_values: given(new.input_values, old.input_values),
            output_values: given(new.output_values, old.output_values),
            action: new.action.or(old.action),
            status: new.status.or(old.status),
            status_reason: new.status_reason.or(old.status_reason),
            updated_time: Some(Timestamp::now()),
            ..old
        };
        let stored = StoredDeployment { deployment, owner: owner.clone() };
        let deployment = self.store_deployment(&lock, stored, Some(&old_config)).await?;
        drop((config_lock, lock));
        // A guest is given only the config.
        if has_config {
            self.tell_server(&deployment.server_id).await?;
        }
        self.tell(owner.filter(|_| self.actor.is_none())).await?;
        Ok(deployment)
    }

    /// Deletes a deployment.
    pub async fn delete_deployment(&self, id: &str) -> Result<()> {
        let owner = self.stored_deployment(id).await?.owner;
        self.discard(id).await?;
        self.tell(owner).await
    }

    /// The configs that are deployed to a server, by name, as its guest is given them.
    pub async fn server_metadata(&self, server_id: &str) -> Result<Vec<SoftwareConfig>> {
        let mut configs: Vec<SoftwareConfig> = Vec::new();
        let mut charge = self.host.projects.account(&self.tenant).no_charge();
        for deployment in self.deployments(Some(server_id)).await? {
            let config = self.get(keys::configs(&self.tenant), &deployment.config_id).await?;
            charge.grow(COPIES_IN_AN_ANSWER * config.as_ref().map_or(0, SoftwareConfig::weight))?;
            configs.extend(config);
        }
        configs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(configs)
    }

    /// Deletes the config or deployment with this id, if there is one.
    pub(crate) async fn discard(&self, id: &str) -> Result<()> {
        let lock = self.lock(keys::deployments(&self.tenant), id).await?;
        let stored = self.find_deployment(id).await?;
        // In two steps, so that a repeat after a crash still tells the server.
        let deployment = stored.map(|stored| stored.deployment);
        if let Some(SoftwareDeployment { server_id, .. }) = &deployment {
            let key = keys::server_deployments(&self.tenant, server_id) + id;
            self.write(Some(&lock), |batch| batch.delete(key)).await?;
            self.tell_server(server_id).await?;
        }
        let config = self.get(keys::configs(&self.tenant), id).await?;
        self.write(Some(&lock), |batch| {
            if let Some(SoftwareDeployment { config_id, .. }) = deployment {
                batch.delete(keys::deployments(&self.tenant) + id);
                batch.delete(keys::config_users(&self.tenant.key(), &config_id) + id);
            }
            config.iter().for_each(|config| self.drop_config(config, batch));
        })
        .await
    }

    async fn find_deployment(&self, id: &str) -> Result<Option<StoredDeployment>> {
        self.get(keys::deployments(&self.tenant), id).await
    }

    async fn stored_deployment(&self, id: &str) -> Result<StoredDeployment> {
        self.find_deployment(id).await?.ok_or_else(|| Entity::SoftwareDeployment.missing(id))
    }

    async fn store_deployment(
        &self,
        lock: &HeldEverywhere,
        stored: StoredDeployment,
        old_config: Option<&str>,
    ) -> Result<SoftwareDeployment> {
        let SoftwareDeployment { id, server_id, config_id, .. } = &stored.deployment;
        self.write(Some(lock), |batch| {
            if let Some(old) = old_config.filter(|old| old != config_id) {
                batch.delete(keys::config_users(&self.tenant.key(), old) + id);
            }
            batch.put(keys::config_users(&self.tenant.key(), config_id) + id, &());
            batch.put(keys::deployments(&self.tenant) + id, &stored);
            batch.put(keys::server_deployments(&self.tenant, server_id) + id, &());
        })
        .await?;
        Ok(stored.deployment)
    }

    async fn tell_server(&self, server_id: &str) -> Result<()> {
        self.tell(self.host.store.get(&keys::listener(&self.tenant, server_id)).await?).await
    }

    /// Tells a resource that deployments have changed, unless it is past hearing.
    async fn tell(&self, resource: Option<Location>) -> Result<()> {
        let Some(location) = resource else { return Ok(()) };
        match self.host.ports.courier.deliver(&self.host, location, inbox::notice()).await {
            Err(Error::NotFound { .. } | Error::NotSupported(_) | Error::OverLimit(_)) => Ok(()),
            delivered => delivered,
        }
    }

    /// Keeps the writers of all hosts off a record between a read and the write that follows.
    /// A deployment's lock is taken before a config's.
    async fn lock(&self, prefix: String, id: &str) -> Result<HeldEverywhere> {
        let key = digest(&(prefix, id));
        Ok(self.host.capacity.objects.lock_everywhere(&self.host.store, &key).await?)
    }

    /// Locks a config that exists, so that it cannot be deleted just as a deployment comes to use it.
    async fn lock_config(&self, id: &str) -> Result<HeldEverywhere> {
        let lock = self.lock(keys::configs(&self.tenant), id).await?;
        self.config(id).await.map(|_| lock)
    }

    async fn get<T: DeserializeOwned>(&self, prefix: String, id: &str) -> Result<Option<T>> {
        if uuid::Uuid::try_parse(id).is_err() {
            return Ok(None);
        }
        Ok(self.host.store.get(&(prefix + id)).await?)
    }

    /// A write that rests on a lock is not made if the lock is lost. A resource's lock and its
    /// tree's lease are lost together.
    async fn write(
        &self,
        lock: Option<&HeldEverywhere>,
        change: impl FnOnce(&mut Batch),
    ) -> Result<()> {
        if let Some((tree, _)) = &self.actor {
            tree.write(|write| change(&mut write.batch));
            return Ok(());
        }
        let mut batch = Batch::new();
        change(&mut batch);
        self.host.projects.get(&self.tenant).note_write(&batch);
        let receipt = match lock {
            Some(lock) => lock.lease.submit(batch),
            None => self.host.store.submit(batch),
        };
        Ok(receipt.durable().await?)
    }

    async fn check_quota(&self, body: &Value, need: fn(usize) -> Need) -> Result<()> {
        if !self.is_bound {
            return Ok(());
        }
        let limit = self.host.options.max_config_bytes;
        if json_size(body) > limit {
            return Err(Error::OverLimit(format!(
                "a software config or deployment may take {limit} bytes (max_config_bytes)"
            )));
        }
        stored::admit(&self.host, &self.tenant, need(weight(body))).await
    }
}

fn read<T: DeserializeOwned>(mut body: Value) -> Result<T> {
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|name, value| !value.is_null() && !name.ends_with("_time"));
    }
    serde_json::from_value(body)
        .map_err(|error| Error::BadRequest(format!("invalid request: {error}")))
}
