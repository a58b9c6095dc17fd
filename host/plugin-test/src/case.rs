//! Takes one case through its steps: once undisturbed, then once for each point of sabotage.

use anyhow::{Context, Result, ensure};
use cresset_contract::{Export, TypeManifest};
use cresset_engine::{StackAction, Submission};
use cresset_sandbox::Registry;
use serde_json::{Value, json};

use crate::bench::{Bench, Order};
use crate::cloud::{Census, Cloud};
use crate::fixture::{Case, SUBJECT};
use crate::saboteur::{Sabotage, Tally, described};
use crate::step::{self, Step};
use crate::usage::Usage;
use crate::{Log, Verdict};

/// How a step went when nothing disturbed it.
pub struct Model {
    pub step: Step,
    pub tally: Tally,
    pub census: Census,
}

pub struct Trial<'a> {
    pub name: &'a str,
    pub case: &'a Case,
    pub of: &'a TypeManifest,
    pub cloud: &'a Cloud,
    pub bench: Bench,
}

impl<'a> Trial<'a> {
    pub fn new(
        name: &'a str,
        case: &'a Case,
        of: &'a TypeManifest,
        cloud: &'a Cloud,
        registry: &Registry,
        timeout_mins: Option<u32>,
    ) -> Self {
        let bench = Bench::new(cloud, registry, &of.name, timeout_mins, case.answer.clone());
        Self { name, case, of, cloud, bench }
    }

    /// Stops at the first check that fails, and always deletes the stack.
    pub async fn run(mut self, quick: bool, log: &mut Log<'_>) -> Usage {
        self.check_all(quick, log).await;
        self.close(log).await
    }

    /// Deletes the stack, and gives the rights that were used.
    pub async fn close(mut self, log: &mut Log<'_>) -> Usage {
        self.bench.saboteur.arm(None);
        if self.bench.has_stack()
            && let Err(error) = self.bench.perform(&Order::Act(StackAction::Delete)).await
        {
            log.judge::<()>(self.name, "clean up", Err(error));
        }
        let usage = self.bench.saboteur.take_usage();
        self.bench.close().await;
        usage
    }

    async fn check_all(&mut self, quick: bool, log: &mut Log<'_>) -> Option<()> {
        let before = match self.prepare().await {
            Ok(before) => before,
            Err(error) => return log.judge(self.name, "make the other resources", Err(error)),
        };
        let models = self.undisturbed(&before, log).await?;
        self.check_laws(&models, &before, log).await?;
        let most = |count: fn(&Tally) -> usize| {
            models.iter().map(|it| count(&it.tally)).max().unwrap_or(0)
        };
        let crashes = (1..=most(|tally| tally.points)).map(Sabotage::Crash).collect();
        let losses = (1..=most(|tally| tally.writes.len())).map(Sabotage::LoseReply).collect();
        let crashes = (!quick).then_some(("a crash at every call", crashes));
        for (name, plans) in crashes.into_iter().chain([("a lost reply to every write", losses)]) {
            match self.disturbed(plans, &models, &before).await {
                Ok(times) => {
                    log.add(Verdict::Passed, self.name, name, Some(format!("{times} in all")))
                }
                Err(error) => return log.judge(self.name, name, Err(error)),
            }
        }
        Some(())
    }

    pub async fn prepare(&mut self) -> Result<Census> {
        self.bench.perform(&Order::Create(self.submission(json!({})))).await?;
        self.cloud.census().await
    }

    async fn undisturbed(&mut self, before: &Census, log: &mut Log<'_>) -> Option<Vec<Model>> {
        let (mut models, name) = (Vec::new(), self.name);
        for step in Step::all(self.case, self.of) {
            let twin = if step == Step::Delete { Some(self.bench.twin().await) } else { None };
            let (tally, result) = self.take(step, None).await;
            let census = log.judge(name, &step.name(), result)?;
            match step {
                Step::Create => self.probe(&tally, log).await?,
                Step::Update(number) => log.judge(
                    name,
                    &format!("unchanged after update {number}"),
                    self.unchanged(number).await,
                )?,
                _ => {}
            }
            if let Some(twin) = twin {
                log.judge(name, "nothing leaked", census.require_like(before, before))?;
                log.judge(name, "delete again", self.delete_again(twin).await)?;
            }
            models.push(Model { step, tally, census });
        }
        Some(models)
    }

    /// The checks of a new resource at rest.
    async fn probe(&mut self, create: &Tally, log: &mut Log<'_>) -> Option<()> {
        log.judge(self.name, "attributes", self.bench.read_outputs().await)?;
        log.judge(self.name, "unchanged update", self.unchanged(0).await)?;
        let id = self.bench.physical_id().await.ok().flatten();
        // Only what is in a cloud can be external, which a nested stack is not.
        let rights = &self.of.capabilities;
        let is_in_cloud =
            !rights.cloud.is_empty() && !rights.imports.contains(&cresset_contract::Import::Stacks);
        if let Some(id) = id.filter(|_| is_in_cloud && self.of.has(Export::ImportExisting)) {
            log.judge(
                self.name,
                "use as an external resource",
                self.external(&(self.parents(create) + &id)).await,
            )?;
        }
        Some(())
    }

    /// The ids of the parents of the object that a create has made, each with a slash.
    fn parents(&self, create: &Tally) -> String {
        let mut kinds = create.writes.iter().filter_map(|it| self.of.capabilities.recognise(it));
        let prefix = format!("{}/", self.of.object.as_deref().unwrap_or_default());
        kinds
            .find_map(|it| Some(format!("{}/", it.kind.strip_prefix(&prefix)?)))
            .unwrap_or_default()
    }

    /// The cloud must agree with the properties, and they must call for no change.
    pub async fn unchanged(&mut self, updates: usize) -> Result<()> {
        self.without_writes(Order::Act(StackAction::Check)).await.context("in a check")?;
        let drifted = self.bench.drifted().await?;
        ensure!(drifted.is_empty(), "a check finds drift in {}", drifted.join(", "));
        self.without_writes(Order::Update(self.submission(self.subject(updates)))).await
    }

    async fn external(&mut self, id: &str) -> Result<()> {
        let mut both = self.subject(0);
        both["external-subject"] = json!({"type": self.of.name, "external_id": id});
        self.without_writes(Order::Update(self.submission(both))).await?;
        self.without_writes(Order::Update(self.submission(self.subject(0)))).await
    }

    async fn without_writes(&mut self, order: Order) -> Result<()> {
        self.bench.saboteur.arm(None);
        self.bench.perform(&order).await?;
        let writes = Vec::from_iter(self.bench.saboteur.arm(None).writes.iter().map(described));
        ensure!(writes.is_empty(), "it wrote to the cloud: {}", writes.join(", "));
        Ok(())
    }

    /// The twin does not know that the resource's objects are gone.
    async fn delete_again(&self, twin: Result<Bench>) -> Result<()> {
        let mut twin = twin?;
        let deleted = twin.perform(&Order::Update(self.submission(json!({})))).await;
        twin.close().await;
        deleted
    }

    /// Runs the life once for each plan, which is applied to every step.
    /// Gives the number of times that one struck.
    async fn disturbed(
        &mut self,
        plans: Vec<Sabotage>,
        models: &[Model],
        before: &Census,
    ) -> Result<usize> {
        let mut times = 0;
        for plan in plans {
            let mut latest = None;
            let struck = models.iter().filter(|model| plan.strikes(&model.tally));
            let struck: Vec<_> = struck.map(|model| model.step).collect();
            for model in models.iter().filter(|model| step::is_needed(model.step, &struck)) {
                let (tally, result) = self.take(model.step, Some(plan)).await;
                times += usize::from(tally.suffered.is_some());
                let step = model.step.name();
                latest = tally.suffered.map(|what| format!("{what} during {step}")).or(latest);
                result.and_then(|census| census.require_like(&model.census, before)).with_context(
                    || format!("{step}, after {}", latest.as_deref().unwrap_or("an earlier run")),
                )?;
            }
        }
        Ok(times)
    }

    pub async fn take(&mut self, step: Step, plan: Option<Sabotage>) -> (Tally, Result<Census>) {
        self.bench.saboteur.arm(plan);
        let result = async {
            let order = self.order(step).await?;
            self.bench.perform(&order).await?;
            self.cloud.census().await
        };
        let result = result.await;
        (self.bench.saboteur.arm(None), result)
    }

    async fn order(&self, step: Step) -> Result<Order> {
        Ok(match step {
            Step::Create => Order::Update(self.submission(self.subject(0))),
            Step::Update(number) => Order::Update(self.submission(self.subject(number))),
            Step::Signal(index) => Order::Signal(self.case.signals[index].clone()),
            Step::Suspend => Order::Act(StackAction::Suspend),
            Step::Resume => Order::Act(StackAction::Resume),
            Step::Snapshot => Order::Snapshot,
            Step::Restore => Order::Act(StackAction::Restore(self.bench.snapshot_id().await?)),
            Step::DeleteSnapshot => {
                Order::Act(StackAction::DeleteSnapshot(self.bench.snapshot_id().await?))
            }
            Step::Delete => Order::Update(self.submission(json!({}))),
        })
    }

    /// The resource under test, which follows all the others.
    pub fn subject(&self, updates: usize) -> Value {
        json!({SUBJECT: {
            "type": self.of.name,
            "properties": self.case.properties_after(updates),
            "depends_on": self.case.resources.keys().collect::<Vec<_>>(),
        }})
    }

    /// A template of these resources and the case's own, with each attribute of the subject as an output.
    pub fn submission(&self, mut resources: Value) -> Submission {
        let attributes = self.of.attributes.keys().filter(|_| resources.get(SUBJECT).is_some());
        let output =
            |name: &String| (name.clone(), json!({"value": {"get_attr": [SUBJECT, name]}}));
        let outputs: Value = attributes.map(output).collect();
        self.case.resources.iter().for_each(|(name, other)| resources[name] = other.clone());
        let template =
            json!({"heat_template_version": "wallaby", "resources": resources, "outputs": outputs});
        Submission {
            template_name: "fixture".to_owned(),
            template: format!("{template:#}"),
            files: self.case.files.clone(),
            ..Submission::default()
        }
    }
}
