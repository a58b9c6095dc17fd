//! What a project's ledgers hold at one service.

use cresset_contract::{Method, Request};
use cresset_store::Scan;
use serde::Deserialize;

use super::Engine;
use crate::budget::give_way;
use crate::error::{Error, Result};
use crate::records::{Driver, Holder, keys};

const PAGE: usize = 256;

impl Engine {
    /// The requests that read some of those objects, `most` at most. It may read the whole index.
    pub async fn reads_of_held(
        &self,
        project_id: &str,
        service: &str,
        most: usize,
    ) -> Result<Vec<Request>> {
        #[derive(Deserialize)]
        struct Driven {
            driver: Driver,
        }
        let (mut reads, mut scan) = (Vec::new(), Scan::prefix("holder/").limit(PAGE));
        loop {
            let page: Vec<(String, Holder)> = self.host.store.scan(scan.clone()).await?;
            let is_held = |it: &&Holder| {
                it.tenant.project_id == project_id
                    && !it.holding.is_inside
                    && !it.holding.is_in_doubt
            };
            for Holder { holding, stack, resource, .. } in
                page.iter().map(|it| &it.1).filter(is_held)
            {
                let record: Option<Driven> =
                    self.host.store.get(&(keys::resources(stack) + resource)).await?;
                let Some(pin) = record.as_ref().and_then(|it| it.driver.pin()) else { continue };
                let manifest =
                    self.host.registry.manifest(project_id, &pin.digest, &pin.type_name).await;
                let manifest = manifest.map_err(|error| Error::Internal(error.to_string()))?;
                let kind = manifest
                    .capabilities
                    .kind(&holding.object.kind)
                    .filter(|it| it.service == service);
                reads.extend(kind.map(|kind| kind.object_request(Method::Get, &holding.object.id)));
                if reads.len() == most {
                    return Ok(reads);
                }
            }
            let Some((last, _)) = page.last() else { return Ok(reads) };
            scan = scan.after(last);
            give_way().await;
        }
    }
}
