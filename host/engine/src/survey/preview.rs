//! Says what an operation would do to each resource.

use std::collections::{BTreeMap, HashSet};

use cresset_contract::Change;
use cresset_template::{DeletionPolicy, ResourceDef};
use futures::future::BoxFuture;

use super::child_of;
use crate::engine::describe::Describer;
use crate::error::{Stop, Work};
use crate::evaluate::{Changing, Sight};
use crate::graph::Graph;
use crate::plan::{differences, plan, wanted_again};
use crate::prepare::{Prepared, prepare, upgraded};
use crate::records::{Driver, ResourceRecord, Standing};
use crate::state::{Compiled, Context};
use crate::{Planned, ResourceView, Step};

/// Plans the way from a stack as it is to a definition that has passed validation.
pub(crate) fn preview<'a>(
    context: &'a Context,
    compiled: &'a Compiled,
    converge: bool,
) -> BoxFuture<'a, Work<Vec<Planned>>> {
    Box::pin(async move {
        let resources = compiled.blueprint.resources();
        let describer = Describer::new(context, Some(compiled));
        let (changing, revived) = Default::default();
        let mut ahead = Ahead { context, compiled, converge, changing, revived };
        let mut all = Vec::with_capacity(resources.len());
        let graph = Graph::new(resources.iter().map(|it| it.depends_on.clone()).collect());
        for resource in graph.sorted().into_iter().filter_map(|position| resources.get(position)) {
            tokio::task::coop::consume_budget().await;
            let mut planned = Planned::new(describer.resource(&resource.name).await?, Step::Create);
            match ahead.resource(resource, &mut planned).await {
                Err(Stop::Failed(failure)) => {
                    planned.step = Step::Change(Change::Refuse);
                    planned.reason = Some(compiled.secrets.message(&failure.message));
                }
                other => other?,
            }
            ahead.note(&planned);
            all.push(planned);
        }
        for cell in context.stack.cells() {
            let record = cell.record();
            let goes = match record.standing {
                Standing::Current => compiled.blueprint.position(&cell.name).is_none(),
                Standing::Replaced => !ahead.revived.contains(&cell.id),
                Standing::Saved { .. } => false,
            };
            if goes {
                all.push(removal(context, &record, &describer).await?);
            }
        }
        Ok(all)
    })
}

impl Planned {
    fn new(resource: ResourceView, step: Step) -> Self {
        Self {
            resource,
            step,
            property: None,
            reason: None,
            loses_data: false,
            differences: Vec::new(),
            follows: Vec::new(),
            children: Vec::new(),
        }
    }

    fn is_unchanged(&self) -> bool {
        self.step == Step::Change(Change::Unchanged)
    }

    /// Whether it or anything in it becomes a new object.
    fn makes_something(&self) -> bool {
        self.is_new() || self.children.iter().any(Self::makes_something)
    }

    fn is_new(&self) -> bool {
        matches!(
            self.step,
            Step::Create | Step::Change(Change::Replace | Change::ReplaceDeleteFirst)
        )
    }
}

struct Ahead<'a> {
    context: &'a Context,
    compiled: &'a Compiled,
    converge: bool,
    changing: Changing,
    /// The ids of the replaced incarnations that would be the current ones again.
    revived: HashSet<String>,
}

impl Ahead<'_> {
    fn note(&mut self, planned: &Planned) {
        let name = &planned.resource.name;
        if !planned.is_unchanged() {
            self.changing.attributes.insert(name.clone());
        }
        // A reference that is not the physical id may be made from anything.
        let record = self.context.stack.current(name).map(|cell| cell.record());
        let is_derived = record.is_some_and(|record| match record.driver {
            Driver::Template => {
                !record.reference().starts_with("arn:") && planned.makes_something()
            }
            Driver::Plugin(_) => {
                record.child.is_none()
                    && Some(record.reference()) != record.physical_id.as_deref()
                    && record.reference() != record.name
            }
        });
        if planned.is_new() || (is_derived && !planned.is_unchanged()) {
            self.changing.references.insert(name.clone());
        }
    }

    async fn resource(&mut self, resource: &ResourceDef, planned: &mut Planned) -> Work {
        let Self { context, compiled, .. } = *self;
        let existing = match context.stack.current(&resource.name).map(|cell| cell.record()) {
            Some(record) => Some(
                upgraded(context, &record).await?.unwrap_or_else(|| ResourceRecord::clone(&record)),
            ),
            None => None,
        };
        let sight = Sight::Ahead(&self.changing);
        let prepared = prepare(context, compiled, resource, sight, existing.as_ref()).await??;
        let mut secrets =
            existing.as_ref().map(|record| context.secrets(record)).unwrap_or_default();
        secrets.extend(&compiled.secrets);
        secrets.extend(&prepared.secrets);
        planned.resource.properties = secrets.mask(&prepared.draft.values, &prepared.sensitive);
        let referenced =
            resource.referenced.iter().filter_map(|at| compiled.blueprint.resources().get(*at));
        let follows = referenced.filter(|other| self.changing.attributes.contains(&other.name));
        planned.follows = follows.map(|other| other.name.clone()).collect();

        let mut from = prepared.incarnate(compiled, resource);
        from.properties.clear();
        if let Some(record) = &existing {
            let mut plan = plan(context, resource, record, &prepared, self.converge).await?;
            if let Some(earlier) = wanted_again(context, &resource.name, &prepared) {
                self.revived.insert(earlier.id.clone());
                plan.verdict.change = Change::Replace;
                plan.verdict.reason =
                    Some("the one that a failed update replaced comes back".into());
            }
            from = ResourceRecord {
                properties: plan.observed.unwrap_or_else(|| record.properties.clone()),
                ..record.clone()
            };
            planned.step = Step::Change(plan.verdict.change);
            planned.property = plan.verdict.property;
            planned.reason = plan.verdict.reason.map(|reason| secrets.message(&reason));
            let is_lost = planned.is_new() && loses_data(context, record).await?;
            planned.loses_data = plan.verdict.change == Change::Destructive || is_lost;
        }
        planned.differences = differences(&from, &prepared.draft, &prepared.sensitive, &secrets);
        let kept = existing.as_ref().filter(|_| !planned.is_new());
        self.children(resource, &prepared, kept, planned).await
    }

    async fn children(
        &self,
        resource: &ResourceDef,
        prepared: &Prepared,
        kept: Option<&ResourceRecord>,
        planned: &mut Planned,
    ) -> Work {
        let child = child_of(self.context, self.compiled, resource, prepared, kept).await?;
        let Some((child, compiled)) = child.map_err(cresset_template::Diagnostics)? else {
            if let Some(record) = kept.filter(|record| record.child.is_some()) {
                planned.reason = Some(
                    "what happens to its members is not known until the update runs".to_owned(),
                );
                planned.loses_data |= loses_data(self.context, record).await?;
            }
            return Ok(());
        };
        planned.children = preview(&child, &compiled, self.converge).await?;
        planned.loses_data |= planned.children.iter().any(|child| child.loses_data);

        // Every update reaches a child stack, but that is no change in itself.
        let is_same = planned.step == Step::Change(Change::InPlace)
            && planned.differences.is_empty()
            && planned.reason.is_none()
            && planned.children.iter().all(Planned::is_unchanged);
        if !is_same {
            return Ok(());
        }
        if child.compiled().await.is_ok_and(|old| has_same_outputs(&old, &compiled)) {
            planned.step = Step::Change(Change::Unchanged);
        } else {
            planned.reason = Some("its template or its parameters change".to_owned());
        }
        Ok(())
    }
}

/// Whether two definitions with the same resources give the same outputs.
fn has_same_outputs(old: &Compiled, new: &Compiled) -> bool {
    let parameters = |compiled: &Compiled| {
        let parameters = compiled.blueprint.parameters().iter();
        BTreeMap::from_iter(parameters.map(|it| (it.name.clone(), it.value.clone())))
    };
    parameters(old) == parameters(new)
        && old.blueprint.template().to_value() == new.blueprint.template().to_value()
}

async fn removal(
    context: &Context,
    record: &ResourceRecord,
    describer: &Describer<'_>,
) -> Work<Planned> {
    let stays = record.deletion_policy == DeletionPolicy::Retain || record.external_id.is_some();
    let step = if stays { Step::Retain } else { Step::Delete };
    let mut planned = Planned::new(describer.resource(&record.name).await?, step);
    if record.standing == Standing::Replaced {
        planned.resource.physical_id.clone_from(&record.physical_id);
        planned.resource.type_name.clone_from(&record.type_name);
        planned.reason = Some("this is the one that a failed update replaced".to_owned());
    }
    planned.loses_data = loses_data(context, record).await?;
    if let Some(child) = context.child(record).await?.filter(|_| !stays) {
        let describer = Describer::new(&child, None);
        for cell in child.stack.cells() {
            planned.children.push(Box::pin(removal(&child, &cell.record(), &describer)).await?);
        }
    }
    Ok(planned)
}

/// Whether deleting an incarnation would destroy users' data.
async fn loses_data(context: &Context, record: &ResourceRecord) -> Work<bool> {
    if !record.made && record.child.is_none()
        || record.deletion_policy != DeletionPolicy::Delete
        || record.external_id.is_some()
    {
        return Ok(false);
    }
    if let Some(child) = context.child(record).await? {
        for cell in child.stack.cells() {
            if Box::pin(loses_data(&child, &cell.record())).await? {
                return Ok(true);
            }
        }
    }
    let Driver::Plugin(pin) = &record.driver else { return Ok(false) };
    Ok(context.access.catalog.get(&pin.type_name).is_none_or(|plugin| plugin.manifest.holds_data))
}
