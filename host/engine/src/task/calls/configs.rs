//! The `configs` import: the software configs and deployments that a resource made
//! or refers to.
//!
//! A change may reach a server in another root stack, so it cannot be in the journal
//! entry's own write. Instead each is safe to repeat, and is done before the entry.

use cresset_contract::Fault;
use cresset_contract::Invocation;
use serde_json::Value;

use super::effect::{Effect, Handled, refuse, to_json};
use super::position::Position;
use crate::records::{Task, keys};
use crate::software::Software;
use crate::task::run::Run;
use crate::text::json_size;

/// Bounds what one resource keeps in the store outside its own record.
const MOST_OWNED: usize = 64;

impl Run<'_> {
    fn software(&self) -> Software {
        Software::of_resource(self.context, self.incarnation)
    }

    fn check_made(&self, id: &str) -> Result<(), Fault> {
        if self.incarnation.record().software.made.iter().any(|made| made == id) {
            return Ok(());
        }
        let cause = format!("this resource made no software config or deployment {id:?}");
        Err(Fault::new(Fault::NOT_FOUND, cause))
    }

    fn check_readable(&self, config_id: &str) -> Result<(), Fault> {
        let is_external = self.incarnation.record().spec.external_id.as_deref() == Some(config_id);
        if is_external || self.bound(|bound| bound.is_named(config_id)) {
            Ok(())
        } else {
            self.check_made(config_id)
        }
    }

    /// Records the id of what a call is about to make, so that it goes with the resource.
    fn reserve(
        &self,
        body: &Value,
        position: &Position<'_>,
    ) -> Result<String, super::effect::Refusal> {
        let limits = &self.plugin.limits;
        self.check_limit(json_size(body), limits.data_bytes, "bytes of software config")?;
        if position.begun.is_none() && self.incarnation.record().software.made.len() >= MOST_OWNED {
            let cause = format!("a resource may keep {MOST_OWNED} configs and deployments");
            return refuse(Fault::DENIED, cause);
        }
        let id = self.id_for(position)?;
        self.begin_with(position, |record| record.software.made.push(id.clone()));
        Ok(id)
    }

    pub(super) async fn create_config(&self, config: &Value, position: &Position<'_>) -> Handled {
        // A resource that has come from Heat has its config already.
        let record = self.incarnation.record();
        if let Some(Task::Adopt(export)) = record.life.task()
            && let Some(id) = record.software.made.iter().find(|id| export["resource_id"] == **id)
        {
            return Ok(Effect::value(id.clone()));
        }
        let id = self.reserve(config, position)?;
        // Stored again, it would have another time, and so be listed twice.
        if position.begun.is_some() {
            self.software().discard(&id).await?;
        }
        Ok(Effect::value(self.software().put_config(id, config.clone()).await?.id))
    }

    pub(super) async fn get_config(&self, id: &str) -> Handled {
        self.check_readable(id)?;
        let config = Effect::value(to_json(self.software().config(id).await?));
        // Only a type with no cloud hands out what it makes of a config.
        if self.running.is_none() || !self.plugin.manifest.capabilities.cloud.is_empty() {
            return Ok(config);
        }
        self.context.tree.build_index().await?;
        let makers = self.context.tree.index().with_physical_id(id);
        let is_secret = makers.iter().any(|it| it.incarnation.record().has_secret_inputs());
        Ok(config.with(move |record, _| record.history.has_read_secrets |= is_secret))
    }

    pub(super) async fn create_deployment(
        &self,
        deployment: &Value,
        position: &Position<'_>,
    ) -> Handled {
        let field = |name| deployment.get(name).and_then(Value::as_str).unwrap_or_default();
        if !self.bound(|bound| bound.is_named(field("server_id"))) {
            return refuse(Fault::DENIED, "a deployment's server must be named in the properties");
        }
        self.check_readable(field("config_id"))?;
        let id = self.reserve(deployment, position)?;
        Ok(Effect::value(self.software().put_deployment(id, deployment.clone()).await?.id))
    }

    pub(super) async fn get_deployment(&self, id: &str) -> Handled {
        self.check_made(id)?;
        Ok(Effect::value(to_json(self.software().deployment(id).await?)))
    }

    pub(super) async fn update_deployment(
        &self,
        id: &str,
        changes: &Value,
        position: &Position<'_>,
    ) -> Handled {
        self.check_made(id)?;
        self.check_limit(json_size(changes), self.plugin.limits.data_bytes, "bytes of deployment")?;
        if let Some(config_id) = changes.get("config_id").and_then(Value::as_str) {
            self.check_readable(config_id)?;
        }
        self.begin(position);
        self.software().update_deployment(id, changes.clone()).await?;
        Ok(Effect::done())
    }

    pub(super) async fn delete_software(&self, id: &str, position: &Position<'_>) -> Handled {
        self.check_made(id)?;
        self.begin(position);
        self.software().discard(id).await?;
        let id = id.to_owned();
        Ok(Effect::done().with(move |record, _| record.software.made.retain(|made| *made != id)))
    }

    pub(super) fn accept_deployments(&self, notify: bool) -> Handled {
        let (record, stack) = (self.incarnation.record(), self.context.stack.record());
        // A machine outside the cloud goes by the resource's id, or by the one in the user's export.
        let adopted = match self.invocation {
            Invocation::ImportExisting { source, .. } if source["external"] == false => {
                source["id"].as_str()
            }
            _ => None,
        };
        let is_own = |id: &String| {
            record.ledger.has_id(id)
                || *id == record.id.to_string()
                || [adopted, record.software.server.as_deref()].contains(&Some(id))
        };
        // Deployments hold secrets, so naming another's server must not show them.
        let Some(server) = record.kept.physical_id.clone().filter(is_own) else {
            return refuse(
                Fault::DENIED,
                "the physical id must be that of an owned object, or the resource's own id",
            );
        };
        let location = self.context.location_of(self.incarnation);
        Ok(Effect::done().with(move |record, batch| {
            let key = keys::listener(&stack.tenant, &server);
            if notify {
                batch.put(key, &location);
            } else {
                batch.delete(key);
            }
            record.software.server = Some(server);
            record.revision += 1;
        }))
    }
}
