//! A resource that the previous version of the plugin made, in the hands of this one.

use anyhow::{Context, Result, ensure};
use cresset_sandbox::{Registry, Upload};

use crate::case::Trial;
use crate::step::Step;

impl Trial<'_> {
    /// The registry holds only the previous version so far.
    pub async fn upgrade(&mut self, registry: &Registry, plugin: &[u8]) -> Result<()> {
        let before = self.prepare().await.context("in making the other resources")?;
        let made =
            self.take(Step::Create, None).await.1.context("in the previous version's create")?;
        let id = self.bench.physical_id().await?;
        registry
            .install(Upload { bytes: plugin.to_vec(), project: None, development: true })
            .await?;
        // The first check is still the previous version's.
        for _ in 0..2 {
            self.unchanged(0).await.context("with the same template")?;
        }
        ensure!(self.bench.physical_id().await? == id, "the same template replaced the resource");
        self.cloud.census().await?.require_like(&made, &before)?;
        for number in 1..=self.case.updates.len() {
            self.take(Step::Update(number), None)
                .await
                .1
                .with_context(|| format!("in update {number}"))?;
            self.unchanged(number).await.with_context(|| format!("after update {number}"))?;
        }
        self.take(Step::Delete, None)
            .await
            .1
            .context("in the delete")?
            .require_like(&before, &before)
    }
}
