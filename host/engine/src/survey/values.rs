//! The part of a preview that tells what a resource's values will be, as far as that can be known.

use std::sync::Arc;

use cresset_contract::{Change, Draft, Effects, Export, Invocation};
use cresset_sandbox::ResourceType;
use serde_json::Value;

use super::preview::Preview;
use super::subject::Subject;
use crate::assess::{Candidate, at_baseline, decide, is_stale, refreshed, sources, watch};
use crate::error::{Work, unless_failed};
use crate::plan::{self, Plan};
use crate::prepare::Prepared;
use crate::records::ResourceRecord;
use crate::state::{Context, Foreseen, Placed};
use crate::task::{parse, query};
use crate::text::strings;
use crate::views::Planned;

impl Preview {
    /// What can be told of an incarnation's values once it has been brought in line.
    pub(super) async fn foresee(
        &self,
        subject: Subject<'_>,
        record: &Arc<ResourceRecord>,
        plan: &Plan,
        planned: &mut Planned,
    ) -> Work<Foreseen> {
        let Subject { context, prepared, .. } = subject;
        let mut foreseen = Foreseen { record: Some(record.clone()), ..Foreseen::default() };
        let Some(plugin) = &prepared.plugin else { return Ok(foreseen) };
        foreseen.is_stale = sources(record, plugin).any(|id| self.foresight.is_spreading(id));
        foreseen.has_news = watch::may_change(context, record).await?;
        if self.mode.converge || is_stale(context, record, plugin).await? {
            let mut record = ResourceRecord::clone(record);
            record.kept.attributes = refreshed(context, &record, plugin).await?;
            foreseen.record = Some(Arc::new(record));
        }
        if plan.needs_task {
            let mut effects = effects_of(subject, record, plan, plugin).await?;
            let is_guarded = subject.compiled.definition.guarded.is_some();
            if is_guarded && !prepared.wanted.spec.secrets.is_empty() && !effects.values.is_empty()
            {
                effects = Effects { irreversible: effects.irreversible, ..Effects::default() };
            }
            if let Some(why) = &effects.irreversible {
                planned.irreversible = true;
                planned.reason.get_or_insert_with(|| context.secrets(record).message(why));
            }
            if let Some(record) = foreseen.record.as_mut().filter(|_| !effects.values.is_empty()) {
                let record = Arc::make_mut(record);
                record.kept.attributes.extend(effects.values.clone());
                // The new values may be made of new secrets.
                record.spec.renew(&prepared.wanted.spec);
                record.properties.clone_from(&prepared.wanted.draft.values);
            }
            foreseen.effects = Some(Arc::new(effects));
        }
        Ok(foreseen)
    }

    /// Whether a plan would be milder if the values that are not known yet turned out to be the
    /// old ones. One that holds the id of an object that goes cannot.
    pub(super) async fn is_uncertain(&self, subject: Subject<'_>, old: &Candidate) -> Work<bool> {
        let Subject { context, prepared, .. } = subject;
        let (Candidate { record, plan, .. }, Draft { values, unknown }) =
            (old, &prepared.wanted.draft);
        if unknown.is_empty()
            || plan.verdict.change == Change::Unchanged
            || plan::foregone(record, &prepared.wanted).is_some()
        {
            return Ok(false);
        }
        let from = plan.from.as_ref().unwrap_or(&record.properties);
        let (mut hoped, mut left) = (Value::from(values.clone()), Vec::new());
        let was = Value::from(from.clone());
        for pointer in unknown {
            let old = was
                .pointer(pointer)
                .filter(|old| !strings([*old]).any(|it| self.foresight.is_expiring(it)));
            match old.zip(hoped.pointer_mut(pointer)) {
                Some((old, new)) => new.clone_from(old),
                None => left.push(pointer.clone()),
            }
        }
        let mut hoping = prepared.clone();
        hoping.wanted.draft =
            Draft { values: hoped.as_object().cloned().unwrap_or_default(), unknown: left };
        let milder = unless_failed(decide(context, record, &hoping, from, plan.health).await)?;
        // Whether by a rebuild or by a replacement, the data is lost all the same.
        let certain = match plan.verdict.change {
            Change::Replace | Change::ReplaceDeleteFirst => Change::Destructive,
            other => other,
        };
        Ok(milder.is_none_or(|milder| milder.change < certain))
    }
}

/// The reference of a new incarnation, if that is a name which one before it has, under any of
/// the tree's resources. The cloud knows such a name already, so it can be checked.
pub(super) async fn lasting_reference(
    context: &Context,
    prepared: &Prepared,
) -> Work<Option<String>> {
    let property = prepared.plugin.as_ref().and_then(|it| it.manifest.named_by.as_ref());
    let name = property.and_then(|it| prepared.wanted.draft.values.get(it)?.as_str());
    let Some(name) = name else { return Ok(None) };
    context.tree.build_index().await?;
    let had_it = |old: &Placed| {
        let record = old.incarnation.record();
        record.life.is_made() && record.driver.is_like(&prepared.wanted.driver)
    };
    Ok(context.tree.index().with_physical_id(name).iter().any(had_it).then(|| name.to_owned()))
}

async fn effects_of(
    subject: Subject<'_>,
    record: &ResourceRecord,
    plan: &Plan,
    plugin: &ResourceType,
) -> Work<Effects> {
    let Subject { context, prepared, .. } = subject;
    if !plugin.manifest.has(Export::Effects) {
        return Ok(Effects::default());
    }
    let old = plan.from.as_ref().unwrap_or(&record.properties).clone();
    let invocation = Invocation::Effects { old, new: prepared.wanted.draft.clone() };
    let mut record = at_baseline(record, context.tree.epoch());
    record.spec.renew(&prepared.wanted.spec);
    // If it cannot tell, anything may change.
    let reply = query(context, &record, plugin, invocation).await?;
    reply.result.map_or_else(|_| Ok(Effects::default()), |effects| parse(effects, "effects"))
}
