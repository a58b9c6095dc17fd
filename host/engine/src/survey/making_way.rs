//! The part of a preview that notes what one resource's claims mean for the others.

use std::sync::Arc;

use cresset_contract::Claim;

use super::preview::Preview;
use super::subject::Subject;
use crate::assess::claims::{self, Obstacle};
use crate::error::Work;
use crate::plan::{self, Plan};
use crate::records::ResourceRecord;
use crate::state::Context;

impl Preview {
    /// An object that a resource names by `external_id` outlives the resource that has owned it.
    pub(super) async fn note_borrowed(
        &self,
        Subject { context, prepared, .. }: Subject<'_>,
    ) -> Work {
        let plan::Wanted { name, driver, spec, .. } = &prepared.wanted;
        let Some(id) = spec.external_id.as_ref().filter(|_| context.root().is_some()) else {
            return Ok(());
        };
        context.tree.build_index().await?;
        let holders = context.tree.index().with_physical_id(id);
        for owner in holders.iter().filter(|it| it.incarnation.record().driver.is_like(driver)) {
            if owner.incarnation.record().ledger.has_id(id) {
                self.fates.lock().borrow(owner, context.path_to(name).join("/"));
            }
        }
        Ok(())
    }

    /// Clears the way for an incarnation that is updated, or that takes back what it has let go of.
    pub(super) async fn make_way_for(
        &self,
        subject: Subject<'_>,
        record: &Arc<ResourceRecord>,
        plan: &Plan,
    ) -> Work {
        let Subject { context, prepared, .. } = subject;
        if plan.needs_task || !record.claims.yielded.is_empty() {
            let mut wanted = claims::wanted(context, record, prepared).await?;
            wanted.extend(record.claims.yielded.iter().map(|(claim, _)| claim.clone()));
            self.make_way(context, self.obstacles(context, &wanted, record).await?).await?;
        }
        Ok(())
    }

    pub(super) async fn obstacles(
        &self,
        context: &Context,
        wanted: &[Claim],
        taker: &ResourceRecord,
    ) -> Work<Vec<Obstacle>> {
        self.foresight.note_claims(&context.spot_of(&taker.name), wanted);
        for Claim { key, value, .. } in wanted {
            self.outlook.lock().wanted.entry(key.clone()).or_default().insert(value.clone());
        }
        claims::obstacles(context, wanted, &taker.id).await
    }

    /// Notes what becomes of the incarnations that are in a resource's way.
    pub(super) async fn make_way(&self, context: &Context, obstacles: Vec<Obstacle>) -> Work {
        for obstacle in obstacles {
            let resting = match obstacle.yielding.must_go && obstacle.evicted_from.is_none() {
                true => claims::resting_on(context, &obstacle.record).await?,
                false => Vec::new(),
            };
            resting.iter().chain([&obstacle]).for_each(|it| self.fates.lock().yields(it));
        }
        Ok(())
    }
}
