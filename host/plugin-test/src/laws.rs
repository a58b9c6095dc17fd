//! The laws of change, for one type: what a failure, a rollback and a replacement leave behind.

use anyhow::{Context, Result, bail, ensure};
use cresset_contract::{Change, Export};
use serde_json::json;

use crate::bench::Order;
use crate::case::{Model, Trial};
use crate::cloud::Census;
use crate::fixture::SUBJECT;
use crate::saboteur::Sabotage;
use crate::step::Step;
use crate::{Log, Verdict};

impl Trial<'_> {
    /// Takes the case through one more life, in which each update first goes wrong.
    pub async fn check_laws(
        &mut self,
        models: &[Model],
        before: &Census,
        log: &mut Log<'_>,
    ) -> Option<()> {
        let name = self.name;
        let changes = Vec::from_iter(
            models.iter().filter(|it| matches!(it.step, Step::Create | Step::Update(_))),
        );
        log.judge(
            name,
            "a failed create is rolled back",
            self.roll_back(changes[0], before, before).await,
        )?;
        log.judge(
            name,
            "a failed create is finished later",
            self.fail_and_finish(changes[0], before).await,
        )?;
        for (number, (from, to)) in (1..).zip(changes.iter().zip(&changes[1..])) {
            let law = format!("update {number} is rolled back");
            match self.roll_back(to, &from.census, before).await {
                Ok(Some(why)) => log.add(Verdict::Untested, name, &law, Some(why.to_owned())),
                other => log.judge(name, &law, other).map(drop)?,
            }
            let law = format!("update {number} fails, and is finished later");
            log.judge(name, &law, self.fail_and_finish(to, before).await)?;
        }
        let last = &changes[changes.len() - 1].census;
        log.judge(name, "a replacement", self.replace(last, before).await)?;
        let deleted = self.take(Step::Delete, None).await.1;
        log.judge(
            name,
            "nothing leaked after those",
            deleted.and_then(|it| it.require_like(before, before)),
        )
    }

    /// Another resource fails once the subject has taken a step. It gives the reason, if the type's
    /// own plan rules out the way back.
    async fn roll_back(
        &mut self,
        model: &Model,
        expected: &Census,
        before: &Census,
    ) -> Result<Option<&'static str>> {
        let (step, updates) = (model.step, model.step.updates());
        let (id, mut resources) = (self.bench.physical_id().await.ok(), self.subject(updates));
        let planned = self.bench.preview(self.submission(resources.clone())).await?;
        if planned.as_ref().is_some_and(|it| it.irreversible) {
            return Ok(Some("its plan warns that it cannot be undone"));
        }
        resources["failure"] = json!({"type": "OS::Heat::TestResource", "properties": {"fail": true}, "depends_on": SUBJECT});
        let failure = self.bench.perform(&Order::Attempt(self.submission(resources))).await.err();
        let (status, reason) = self.bench.status().await?;
        if status == "ROLLBACK_FAILED" && !self.of.has(Export::Effects) && updates > 0 {
            let back = self.bench.preview(self.submission(self.subject(updates - 1))).await?;
            if back.is_some_and(|it| it.step == cresset_engine::Step::Change(Change::Refuse)) {
                return Ok(Some("its plan refuses the way back; say so beforehand in `effects`"));
            }
        }
        ensure!(
            failure.is_some() && status == "ROLLBACK_COMPLETE",
            "the stack is {status}: {reason}"
        );
        // What an update in place has added may stay in the ledger until the delete.
        let census = self.cloud.census().await?;
        let is_in_place = planned
            .as_ref()
            .is_some_and(|it| it.step == cresset_engine::Step::Change(Change::InPlace));
        if !is_in_place || census.require_like(&model.census, before).is_err() {
            census.require_like(expected, before)?;
        }
        if step == Step::Create {
            return Ok(None);
        }
        let now = self.bench.physical_id().await.ok();
        // What lets go of its object for a successor has to make another.
        let may_differ = match planned.map(|it| it.step) {
            Some(cresset_engine::Step::Change(Change::Replace)) => {
                self.of.has(Export::PrepareReplace)
            }
            step => step == Some(cresset_engine::Step::Change(Change::ReplaceDeleteFirst)),
        };
        ensure!(now == id || may_differ, "the resource is now another one than before");
        self.unchanged(updates - 1).await.map(|()| None)
    }

    /// The service refuses one of a step's writes, and then the same template is sent again.
    async fn fail_and_finish(&mut self, model: &Model, before: &Census) -> Result<()> {
        let plan = Sabotage::Refuse(model.tally.writes.len().max(1));
        // A type may well get over a refusal by itself.
        let (tally, _) = self.take(model.step, Some(plan)).await;
        let finish = async {
            self.take(model.step, None).await.1?.require_like(&model.census, before)?;
            self.unchanged(model.step.updates()).await
        };
        finish.await.with_context(|| {
            format!("after {}", tally.suffered.as_deref().unwrap_or("a first run"))
        })
    }

    async fn replace(&mut self, expected: &Census, before: &Census) -> Result<()> {
        let updates = self.case.updates.len();
        // The mark is itself a failure of the resource.
        if self.bench.perform(&Order::MarkUnhealthy).await.is_ok() {
            bail!("the resource could not be marked");
        }
        self.bench.perform(&Order::Update(self.submission(self.subject(updates)))).await?;
        // It need not have all that the old one had gathered.
        self.cloud.census().await?.require_within(expected, before)?;
        self.unchanged(updates).await
    }
}
