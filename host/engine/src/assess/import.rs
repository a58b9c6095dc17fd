//! Assesses a resource that is to take over an object which was made elsewhere.

use std::collections::BTreeSet;
use std::sync::Arc;

use cresset_contract::{Change, Export};
use cresset_sandbox::ResourceType;
use cresset_store::Scan;
use cresset_template::ResourceDef;

use super::claims::held_by;
use super::harm::is_gone;
use super::likeness::shown;
use super::{Assessment, Candidate, Choice, plan_for};
use crate::error::{Stop, Work, unless_failed};
use crate::evaluate::Values;
use crate::plan::{self, Mode, Wanted};
use crate::prepare::{placeholders, prepare};
use crate::records::{Holder, Imported, ResourceRecord, keys};
use crate::roles::Deed;
use crate::state::{Compiled, Context, Incarnation, Tree};
use crate::task::rehearse_import;
use crate::text::{points_into, strings};

type Candidates = [(Arc<Incarnation>, Arc<ResourceRecord>)];

/// The id of the object that a resource has yet to import: the one that the user has named, or the
/// one that its `external_id` has named until now.
pub(super) fn due(context: &Context, resource: &ResourceDef, all: &Candidates) -> Option<String> {
    let borrowed = || {
        let (_, first) = all.first().filter(|(_, it)| it.life.is_made() && !resource.external)?;
        first.spec.external_id.clone()
    };
    let id = context.import_for(&resource.name).or_else(borrowed)?;
    all.iter().all(|(_, record)| !record.is_owner_of(&id)).then_some(id)
}

/// A type's plugin, if it can take over an object by its id alone.
pub(crate) fn importer<'a>(plugin: Option<&'a ResourceType>, name: &str) -> Work<&'a ResourceType> {
    let can_import = |plugin: &&ResourceType| {
        let manifest = &plugin.manifest;
        manifest.has(Export::ImportExisting)
            && !manifest.has(Export::Expand)
            && !manifest.capabilities.cloud.is_empty()
    };
    let cause = || format!("the type {name} has no cloud object that could be imported");
    plugin.filter(can_import).ok_or_else(|| Stop::failed(cause()))
}

/// An incarnation that is yet to import its object.
pub(crate) fn incarnate(wanted: &Wanted, id: &str) -> ResourceRecord {
    let mut record = wanted.incarnate();
    record.kept.physical_id = Some(id.to_owned());
    record.history.imported = Some(Imported { id: id.to_owned(), is_as_found: true });
    record.history.is_lent = true;
    record
}

pub(super) async fn assess(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    (id, others): (&str, &Candidates),
    mode: Mode,
) -> Work<Assessment> {
    if resource.external {
        return Err(Stop::failed(
            "a resource with an external_id cannot import: drop that instead",
        ));
    }
    if let Some(session) = context.services.session().ok().filter(|_| !mode.is_rollback) {
        let permit = context.host().options.roles.check(session.identity(), Deed::Adopt);
        permit.map_err(|refusal| Stop::failed(refusal.to_string()))?;
    }
    for (_, other) in others {
        let is_own = other.life.is_made() && other.spec.external_id.is_none();
        if is_own && !plan::is_doomed(other, mode.epoch) && !is_gone(context, other).await? {
            let cause = "it has an object already, and an import never replaces one";
            return Err(Stop::failed(format!("{cause}: import under another name")));
        }
    }
    let prepared = prepare(context, compiled, resource, Values::Given, None).await??;
    let plugin = importer(prepared.plugin.as_deref(), &resource.type_name)?;
    let mut record = incarnate(&prepared.wanted, id);
    let unknown = &prepared.wanted.draft.unknown;
    record.properties.retain(|name, _| !points_into(unknown, name));
    for (name, empty) in placeholders(&resource.schema) {
        if points_into(unknown, &name) {
            record.properties.insert(name, empty);
        }
    }
    let record = match rehearse_import(context, &record, plugin, id).await {
        Err(Stop::Failed(failure)) => {
            return Err(Stop::failed(format!("{id} cannot be imported: {failure}")));
        }
        rehearsed => Arc::new(rehearsed?),
    };
    let mut plan = plan_for(context, &record, &prepared, mode).await?;
    if plan.health == plan::Health::Gone {
        return Err(Stop::failed(format!("{id} cannot be imported: it no longer exists")));
    }
    if let Some(rival) = Box::pin(rival(context, &record, plugin)).await? {
        return Err(Stop::failed(format!("{id} cannot be imported: it is a part of {rival}")));
    }
    plan.is_forbidden |= plan.verdict.change == Change::Refuse;
    let candidate =
        Candidate { incarnation: Incarnation::new(record.clone()).into(), record, plan };
    let choice =
        if candidate.plan.keeps() { Choice::Import(candidate) } else { Choice::Refuse(candidate) };
    Ok(Assessment { prepared, choice })
}

/// The resource of another of the project's stacks that has an object without its ledger showing
/// that, as a group has an inline rule, or a server the port that Nova made for it. Such a resource
/// owns an object which this one names, and holds one of its claims.
async fn rival(
    context: &Context,
    record: &ResourceRecord,
    plugin: &ResourceType,
) -> Work<Option<String>> {
    let own = held_by(context, record).await?;
    if own.is_empty() {
        return Ok(None);
    }
    let (object, host) = (unless_failed(shown(context, record, plugin).await)?, context.host());
    let named = strings(&object).chain(own.iter().flat_map(|claim| &claim.on).map(String::as_str));
    for id in BTreeSet::from_iter(named.filter(|id| uuid::Uuid::try_parse(id).is_ok())) {
        for (_, holder) in host.store.scan::<Holder>(Scan::prefix(keys::holders(id))).await? {
            let is_other = holder.root != context.tree.root_id && !holder.holding.is_inside;
            if !is_other || holder.tenant != context.stack.record().tenant {
                continue;
            }
            let tree = Arc::new(Tree::for_reading(host, &holder.root));
            let theirs = Context::open(tree, &holder.stack, context.services.clone()).await?;
            let all = theirs.stack.incarnations().into_iter().map(|it| it.record());
            for owner in all.filter(|it| it.id == holder.resource) {
                let held = unless_failed(held_by(&theirs, &owner).await)?.unwrap_or_default();
                if held.iter().any(|claim| own.iter().any(|it| it.key == claim.key)) {
                    let path = theirs.path_to(&owner.name).join("/");
                    return Ok(Some(format!("the resource {path} of the stack {}", holder.root)));
                }
            }
        }
    }
    Ok(None)
}
