//! Decides what an update does to one resource. A preview and the update itself ask
//! the same question here, so the update never does more than its preview said.

use std::sync::Arc;

use cresset_contract::{Change, Draft, Export, Invocation, Object, TypeManifest, Verdict};
use cresset_template::{ResourceDef, Restricted};
use serde_json::Value;

use crate::error::Work;
use crate::prepare::Prepared;
use crate::records::{Driver, ResourceRecord};
use crate::secrets::Secrets;
use crate::state::{Cell, Context};
use crate::task::{observe, parse, query};
use crate::text::points_into;
use crate::{Action, Difference};

/// What to do, and the properties to start from if they are not the record's.
pub(crate) struct Plan {
    pub verdict: Verdict,
    pub observed: Option<Object>,
    /// At most the record changes, so the plugin has nothing to do.
    pub is_nominal: bool,
    /// It is refused whatever the resource can do, so that says nothing of its state.
    pub is_forbidden: bool,
}

impl Plan {
    pub fn unchanged() -> Self {
        Self {
            verdict: verdict(Change::Unchanged, None, None),
            observed: None,
            is_nominal: true,
            is_forbidden: false,
        }
    }
}

fn verdict(change: Change, property: Option<&str>, reason: Option<&str>) -> Verdict {
    Verdict { change, property: property.map(str::to_owned), reason: reason.map(str::to_owned) }
}

/// Plans the way from an incarnation to what the template asks. With `converge`, it
/// starts from what the cloud has.
pub(crate) async fn plan(
    context: &Context,
    resource: &ResourceDef,
    record: &ResourceRecord,
    prepared: &Prepared,
    converge: bool,
) -> Work<Plan> {
    let mut observed = None;
    let mut verdict = match settled_by_host(record, resource, prepared) {
        Some(verdict) => verdict,
        None => {
            let mut is_gone = false;
            if let Some(plugin) = prepared.plugin.as_ref().filter(|_| converge && record.made) {
                let seen = observe(context, record, plugin).await?;
                is_gone = seen.is_none();
                let mut live = record.properties.clone();
                live.extend(seen.unwrap_or_default().properties);
                observed = Some(live).filter(|live| *live != record.properties);
            }
            if is_gone {
                // Deleted last, an attachment or a binding would take its successor with it.
                verdict(Change::ReplaceDeleteFirst, None, Some("it no longer exists in the cloud"))
            } else {
                let old = observed.as_ref().unwrap_or(&record.properties);
                compare(context, record, old, prepared).await?
            }
        }
    };
    let is_nominal = verdict.change == Change::Unchanged;
    if let Some(reason) = restatement(record, resource, prepared, verdict.change) {
        verdict.change = Change::InPlace;
        verdict.reason.get_or_insert(reason);
    }
    let restriction = restriction(verdict.change, resource);
    let verdict = match restriction {
        Some(action) => Verdict {
            change: Change::Refuse,
            reason: Some(format!("{action} is restricted for resource.")),
            ..verdict
        },
        None => explained(verdict, resource),
    };
    let is_forbidden = restriction.is_some() || record.external_id != resource.external_id;
    Ok(Plan { verdict, observed, is_nominal, is_forbidden })
}

/// The oldest incarnation of a name that is fit for use and passes `fits`, unless that
/// is the current one.
pub(crate) fn predecessor(
    context: &Context,
    name: &str,
    fits: impl Fn(&ResourceRecord) -> bool,
) -> Option<Arc<Cell>> {
    let is_sound = |cell: &Arc<Cell>| {
        let record = cell.record();
        record.made && !record.is_broken() && fits(&record)
    };
    context.stack.incarnations(name).into_iter().find(is_sound).filter(|cell| !cell.is_current())
}

/// The incarnation that a failed update replaced, if the template asks for it again.
pub(crate) fn wanted_again(
    context: &Context,
    name: &str,
    prepared: &Prepared,
) -> Option<Arc<Cell>> {
    let is_wanted = |record: &ResourceRecord| {
        record.fingerprint.is_some()
            && record.fingerprint == prepared.fingerprint
            && record.driver.is(prepared.plugin.as_deref())
    };
    if context.stack.current(name).is_some_and(|cell| is_wanted(&cell.record())) {
        return None;
    }
    predecessor(context, name, is_wanted)
}

/// The cases in which the properties do not matter.
fn settled_by_host(
    record: &ResourceRecord,
    resource: &ResourceDef,
    prepared: &Prepared,
) -> Option<Verdict> {
    let (change, reason) = if !record.made && record.child.is_none() {
        // Nothing uses it, and it may hold an address or a name that the next one needs.
        (Change::ReplaceDeleteFirst, Some("it was never made"))
    } else if record.external_id != resource.external_id {
        (Change::Refuse, Some("Update to property external_id is not supported."))
    } else if !record.driver.is(prepared.plugin.as_deref()) {
        (Change::Replace, Some("its type changes"))
    } else if record.external_id.is_some() {
        (Change::Unchanged, None)
    } else if let (Driver::Plugin(pin), Some(plugin)) = (&record.driver, &prepared.plugin)
        && pin.version > plugin.version
    {
        (Change::Refuse, Some("a newer version of its plugin made it, and is no longer installed"))
    } else {
        return None;
    };
    Some(verdict(change, None, reason))
}

async fn compare(
    context: &Context,
    record: &ResourceRecord,
    old: &Object,
    prepared: &Prepared,
) -> Work<Verdict> {
    let child = context.child(record).await?;
    // A child stack mends its own members, unless the user marked its holder unhealthy.
    let is_broken = match &child {
        Some(child) => {
            record.status == Action::Check.failed() && child.stack.record().status != record.status
        }
        None => record.is_broken(),
    };
    let changed: Vec<&str> = changed(old, &prepared.draft).collect();
    let mut decided = match &prepared.plugin {
        _ if is_broken && prepared.plugin.is_none() => {
            verdict(Change::Replace, None, Some("it has failed"))
        }
        None => verdict(Change::InPlace, changed.first().copied(), None),
        Some(plugin) => {
            let schema = &plugin.manifest;
            let proposal = propose(schema, &changed, is_broken);
            if schema.has(Export::Plan) && (is_broken || schema.always_plan || !changed.is_empty())
            {
                let (old, new) = (old.clone(), prepared.draft.clone());
                let invocation = Invocation::Plan { old, new, failed: is_broken, proposal };
                let unvouched = prepared.unvouched.clone();
                let record = &ResourceRecord { unvouched, ..record.clone() };
                parse(query(context, record, plugin, invocation).await?.result?, "plan")?
            } else {
                proposal
            }
        }
    };
    if decided.change == Change::Unchanged {
        let reason = other_change(record, prepared);
        // Files and the registry may have changed a child though no property has.
        if reason.is_some() || child.is_some() {
            decided = verdict(Change::InPlace, None, reason);
        }
    }
    Ok(decided)
}

/// What, apart from the properties, an update has to bring to a resource.
fn other_change(record: &ResourceRecord, prepared: &Prepared) -> Option<&'static str> {
    if prepared.is_partial {
        Some("its metadata or its update policy may change")
    } else if record.template_metadata != prepared.metadata {
        Some("its metadata changes")
    } else {
        (record.update_policy != prepared.update_policy).then_some("its update policy changes")
    }
}

/// A change to the record alone. As in Heat, the resource counts as updated by it.
fn restatement(
    record: &ResourceRecord,
    resource: &ResourceDef,
    prepared: &Prepared,
    change: Change,
) -> Option<String> {
    let (old, new) = (record.deletion_policy, resource.deletion_policy);
    if change > Change::InPlace || record.external_id.is_some() {
        return None;
    } else if old != new {
        return Some(format!("its deletion policy changes from {old} to {new}"));
    }
    // A plugin's upgrade drops the fingerprint, and may have brought new defaults.
    let is_reworded = record.fingerprint.is_some() && record.wording != prepared.wording;
    (is_reworded && change == Change::Unchanged)
        .then(|| "it is written another way, which changes nothing in the cloud".to_owned())
}

/// What the schema alone says of a change.
fn propose(schema: &TypeManifest, changed: &[&str], is_broken: bool) -> Verdict {
    let change_of = |name: &str| match schema.properties.get(name) {
        Some(property) if property.immutable => Change::Refuse,
        Some(property) if !property.update_allowed => Change::Replace,
        _ if schema.has(Export::Update) => Change::InPlace,
        _ => Change::Replace,
    };
    // The first of the worst, so that the cause does not depend on later properties.
    let worst = changed.iter().rev().map(|name| (change_of(name), *name)).max_by_key(|it| it.0);
    match worst {
        Some((change, name)) if change >= Change::Replace || !is_broken => {
            verdict(change, Some(name), None)
        }
        _ if is_broken => verdict(Change::Replace, None, Some("it has failed")),
        _ => verdict(Change::Unchanged, None, None),
    }
}

/// The one of the environment's `restricted_actions` that forbids a change.
fn restriction(change: Change, resource: &ResourceDef) -> Option<&'static str> {
    let (action, name) = match change {
        Change::InPlace | Change::Destructive => (Restricted::Update, "update"),
        Change::Replace | Change::ReplaceDeleteFirst => (Restricted::Replace, "replace"),
        Change::Unchanged | Change::Refuse => return None,
    };
    resource.restricted_actions.contains(&action).then_some(name)
}

/// Gives a refusal its words, if it has none.
fn explained(mut decided: Verdict, resource: &ResourceDef) -> Verdict {
    if decided.change == Change::Refuse && decided.reason.is_none() {
        let what = decided
            .property
            .as_ref()
            .map_or("Update".to_owned(), |it| format!("Update to property {it}"));
        decided.reason =
            Some(format!("{what} of {} ({}) is not supported.", resource.name, resource.type_name));
    }
    decided
}

/// The properties that differ, or may do once they are known.
fn changed<'a>(old: &'a Object, new: &'a Draft) -> impl Iterator<Item = &'a str> {
    let removed = old.keys().filter(|name| !new.values.contains_key(*name));
    let value = |values: &'a Object, name: &str| values.get(name).unwrap_or(&Value::Null);
    new.values
        .keys()
        .chain(removed)
        .filter(move |name| {
            points_into(&new.unknown, name) || value(old, name) != value(&new.values, name)
        })
        .map(String::as_str)
}

/// How new properties differ from a record's, with secrets masked on both sides.
pub(crate) fn differences(
    record: &ResourceRecord,
    new: &Draft,
    sensitive: &[String],
    secrets: &Secrets,
) -> Vec<Difference> {
    let pointers = [&record.sensitive, sensitive].concat();
    let (old_shown, new_shown) =
        (secrets.mask(&record.properties, &pointers), secrets.mask(&new.values, &pointers));
    let difference = |name: &str| Difference {
        property: name.to_owned(),
        old: old_shown.get(name).cloned().unwrap_or_default(),
        new: new_shown.get(name).cloned().unwrap_or_default(),
        unknown: points_into(&new.unknown, name),
    };
    changed(&record.properties, new).map(difference).collect()
}
