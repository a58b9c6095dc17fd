//! Software configs and deployments: what guests are told to run, and how it went.
//!
//! Heat's API makes the host store these. They belong to a tenant, since a deployment may be
//! for a server of another stack. Apart from the `configs` import and the API, the engine
//! reaches them through three hooks: [`metadata`], [`action_failed`] and [`resource_gone`].

mod indexes;
mod records;
mod store;

use std::sync::Arc;

use cresset_contract::Object;
use cresset_store::Scan;
use serde_json::{Value, json};

pub(crate) use indexes::build_indexes;
pub(crate) use records::StoredDeployment;
pub use records::{ConfigHead, SoftwareBundle, SoftwareConfig, SoftwareDeployment};
pub use store::Software;

use crate::caller::Tenant;
use crate::error::{Error, Result};
use crate::records::{MetadataEntry, ResourceRecord, keys};
use crate::state::{Context, Host, Incarnation};

/// A resource's metadata as its guest sees it. Each writer has a layer of its own,
/// so none can undo another's change.
pub(crate) async fn metadata(
    host: &Arc<Host>,
    tenant: &Tenant,
    record: &ResourceRecord,
) -> Result<Object> {
    let mut merged = record.spec.metadata.clone();
    let mut layer = record.kept.metadata.clone();
    if record.kept.entries.bytes > 0 {
        let mut entries: Vec<(String, MetadataEntry)> =
            host.store.scan(Scan::prefix(keys::entries(&record.id))).await?;
        entries.sort_unstable_by_key(|(_, entry)| entry.position);
        layer.extend(entries.into_iter().map(|(_, entry)| (entry.key, entry.value)));
    }
    lay_over(&mut merged, layer);
    if let Some(server) = &record.software.server {
        let configs = Software::of_tenant(host, tenant).server_metadata(server).await?;
        merged.insert("deployments".to_owned(), serde_json::to_value(configs).unwrap_or_default());
    }
    Ok(merged)
}

/// Fails an incarnation's deployments that are under way, since nothing waits for them any more.
/// A plugin that is stopped by a time-out or a cancel cannot do that itself. It can be repeated.
pub(crate) async fn action_failed(context: &Context, incarnation: &Incarnation) -> Result<()> {
    for id in &incarnation.record().software.made {
        let software = Software::of_resource(context, incarnation);
        match software.deployment(id).await {
            Ok(deployment) if deployment.status.as_deref() == Some("IN_PROGRESS") => {
                let end = json!({"status": "FAILED", "status_reason": "Deployment cancelled."});
                software.update_deployment(id, end).await?;
            }
            Ok(_) | Err(Error::NotFound { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Drops what is stored for an incarnation whose record is about to go. It can be repeated.
pub(crate) async fn resource_gone(context: &Context, incarnation: &Incarnation) -> Result<()> {
    let record = incarnation.record();
    if record.spec.deletion_policy != cresset_template::DeletionPolicy::Retain {
        for id in &record.software.made {
            Software::of_resource(context, incarnation).discard(id).await?;
        }
    }
    if let Some(server) = &record.software.server {
        let key = keys::listener(&context.stack.record().tenant, server);
        context.tree.write(|write| write.batch.delete(key));
    }
    Ok(())
}

/// Both are JSON that was parsed within a depth limit, which bounds the recursion.
fn lay_over(under: &mut Object, over: Object) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(Value::Object(under)), Value::Object(over)) => lay_over(under, over),
            (_, value) => drop(under.insert(key, value)),
        }
    }
}
