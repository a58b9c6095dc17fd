//! What a resource that moves from Heat has from the start: its guest's key, and its configs and
//! deployments. Only an admin's move is believed about these, and no user's export.

use cresset_store::Batch;
use serde::Deserialize as _;

use crate::caller::{Guest, Heirloom};
use crate::error::Result;
use crate::records::{Location, ResourceRecord, Task, keys};
use crate::software::{Software, SoftwareDeployment, StoredDeployment};
use crate::state::Context;
use crate::text::random_hex;

/// What is to be written with the resource's first record.
#[derive(Default)]
pub(super) struct Heritage {
    guest: Option<Guest>,
    deployments: Vec<SoftwareDeployment>,
}

impl Heritage {
    /// Notes in a new record what its first task finds there.
    pub async fn of(context: &Context, record: &mut ResourceRecord, task: &Task) -> Result<Self> {
        let (Task::Adopt(entry), true) = (task, is_moving(context)) else {
            return Ok(Self::default());
        };
        let stack = context.stack.record();
        let id = entry["resource_id"].as_str().unwrap_or_default();
        let software = Software::of_tenant(context.host(), &stack.tenant).bundle(id).await?;
        record.software.made.extend(software.configs.into_iter().map(|it| it.id));
        record.software.made.extend(software.deployments.iter().map(|it| it.id.clone()));

        let mut guest = None;
        if let Ok(mut heirloom) = Heirloom::deserialize(&entry[Heirloom::KEY]) {
            let secret_key = heirloom.secret_key.take().map_or_else(random_hex::<32>, Ok)?;
            record.kept.guest = Some(heirloom.access_key.clone());
            record.spec.concealed.push(secret_key.clone());
            guest = Some(Guest {
                access_key: heirloom.access_key.clone(),
                secret_key,
                tenant: stack.tenant.clone(),
                stack_id: stack.id.clone(),
                stack_name: stack.name.clone(),
                resource_name: record.name.clone(),
                resource_id: record.id.clone(),
                heirloom: Some(Box::new(heirloom)),
            });
        }
        Ok(Self { guest, deployments: software.deployments })
    }

    pub fn write(self, context: &Context, owner: &Location, batch: &mut Batch) {
        if let Some(guest) = self.guest {
            batch.put(keys::guest(&guest.access_key), &guest);
        }
        for deployment in self.deployments {
            let key = keys::deployments(&context.stack.record().tenant) + &deployment.id;
            batch.put(key, &StoredDeployment { deployment, owner: Some(owner.clone()) });
        }
    }
}

pub(super) fn is_moving(context: &Context) -> bool {
    context.root().is_some_and(|root| root.transit.is_some())
}
