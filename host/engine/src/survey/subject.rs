//! One resource under preview, and what its plan says of the incarnation that it starts from.

use cresset_contract::{Change, Object};
use cresset_template::ResourceDef;

use crate::assess::Candidate;
use crate::error::Work;
use crate::plan::{self, differences};
use crate::prepare::Prepared;
use crate::secrets::Secrets;
use crate::state::{Compiled, Context, Placed};
use crate::views::{Planned, Step};

/// One resource of a definition under preview.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub context: &'a Context,
    pub compiled: &'a Compiled,
    pub resource: &'a ResourceDef,
    pub prepared: &'a Prepared,
}

/// Shows the new properties, how they differ from an old incarnation's, and the verdict on that.
pub(super) fn describe(subject: Subject<'_>, old: Option<&Candidate>, planned: &mut Planned) {
    let Subject { context, compiled, resource, prepared } = subject;
    let plan::Wanted { draft, spec, .. } = &prepared.wanted;
    let mut secrets = old.map(|old| context.secrets(&old.record)).unwrap_or_default();
    secrets.extend(&compiled.secrets);
    secrets.extend(&Secrets::from_iter(&spec.secrets));
    planned.resource.properties = secrets.mask(&draft.values, &spec.sensitive);
    if context.stack.current(&resource.name).is_some_and(|it| context.is_moving(&it.record())) {
        (planned.resource.physical_id, planned.resource.child) = (None, None);
        planned.resource.type_name.clone_from(&resource.type_name);
    }
    let Some(Candidate { record, plan, .. }) = old else {
        planned.differences = differences(&Object::new(), draft, &spec.sensitive, &secrets);
        return;
    };
    let sensitive = [&record.spec.sensitive[..], &spec.sensitive].concat();
    let from = plan.from.as_ref().unwrap_or(&record.properties);
    planned.differences = differences(from, draft, &sensitive, &secrets);
    planned.resource.physical_id = record.shown_physical_id();
    planned.step = Step::Change(plan.verdict.change);
    planned.property.clone_from(&plan.verdict.property);
    planned.reason = plan.verdict.reason.as_ref().map(|reason| secrets.message(reason));
    planned.stakes.is_retyped = !record.driver.is_like(&prepared.wanted.driver);
    if record.is_as_found() {
        planned.imports = record.history.imported.as_ref().map(|it| secrets.scrub(&it.id));
    }
    let is_destructive = plan.verdict.change == Change::Destructive;
    (planned.loses_data, planned.irreversible) = (is_destructive, is_destructive);
}

/// Where a candidate is now, which for one that is to arrive is not under the resource's name.
pub(super) async fn place_of(context: &Context, candidate: &Candidate) -> Work<Placed> {
    let Candidate { incarnation, record, .. } = candidate;
    let arriving = context.arriving(&record.name).await?;
    let here = || Placed { stack: context.stack.clone(), incarnation: incarnation.clone() };
    Ok(arriving.filter(|it| it.incarnation.id == record.id).unwrap_or_else(here))
}

/// The place of the stored incarnation that a plan starts from. The plan says so if it moves.
pub(super) async fn origin_of(
    context: &Context,
    old: Option<&Candidate>,
    planned: &mut Planned,
) -> Work<Option<Placed>> {
    let Some(old) = old else { return Ok(None) };
    let placed = place_of(context, old).await?;
    let Placed { stack, incarnation } = &placed;
    if !stack.holds(incarnation) {
        return Ok(None);
    } else if stack.id != context.stack.id || incarnation.name != old.record.name {
        planned.moved_from = Some(context.with(stack.clone()).path_to(&incarnation.name).join("/"));
    }
    planned.stakes.record = Some(old.record.clone());
    Ok(Some(placed))
}
