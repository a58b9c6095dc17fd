//! Decides what it takes to bring one incarnation in line with the template.
//!
//! [`foregone`] covers the cases in which the properties do not matter. Otherwise the schema
//! makes a proposal, which the plugin may overrule, and [`conclude`] has the last word.

use cresset_contract::{Change, Draft, Export, Object, TypeManifest, Verdict};
use cresset_template::Restricted;

use super::difference::{changed, is_respelt};
use super::health::Health;
use crate::ids::Epoch;
use crate::records::{Driver, Goal, ResourceRecord, Spec};
use crate::text::{digest_unordered, points_into};

/// What kind of update is being planned.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Mode {
    /// It starts from what the cloud has.
    pub converge: bool,
    pub is_rollback: bool,
    pub epoch: Epoch,
}

impl Mode {
    pub fn of(goal: &Goal, epoch: Epoch) -> Self {
        let converge = *goal == Goal::Update { converge: true };
        Self { converge, is_rollback: *goal == Goal::Rollback, epoch }
    }
}

/// What the template asks of one resource.
#[derive(Debug, Clone)]
pub(crate) struct Wanted {
    pub name: String,
    pub driver: Driver,
    pub draft: Draft,
    /// A digest of the properties before the plugin saw them, if all are known.
    pub fingerprint: Option<String>,
    pub spec: Spec,
    /// Some of the metadata or the update policy is not known yet.
    pub is_partial: bool,
    pub restricted: Vec<Restricted>,
}

impl Wanted {
    /// A new incarnation with these properties.
    pub fn incarnate(&self) -> ResourceRecord {
        let mut record = ResourceRecord::new(&self.name, "", self.driver.clone());
        (record.properties, record.spec) = (self.draft.values.clone(), self.spec.clone());
        record.history.fingerprint.clone_from(&self.fingerprint);
        record
    }
}

/// What to do with one incarnation.
#[derive(Debug, Clone)]
pub(crate) struct Plan {
    pub verdict: Verdict,
    pub health: Health,
    /// The properties to start from, if they are not the record's.
    pub from: Option<Object>,
    /// The plugin has something to do. Otherwise at most the record changes.
    pub needs_task: bool,
    /// The environment or the host forbids the change. Such a refusal leaves the resource's
    /// status alone, as in Heat.
    pub is_forbidden: bool,
}

impl Plan {
    /// Whether the incarnation can stay.
    pub fn keeps(&self) -> bool {
        self.verdict.change <= Change::Destructive
    }
}

pub(crate) fn verdict(change: Change, property: Option<&str>, reason: Option<&str>) -> Verdict {
    Verdict { change, property: property.map(str::to_owned), reason: reason.map(str::to_owned) }
}

/// Whether the template now names an incarnation's own object as an external one.
pub(crate) fn is_let_go(record: &ResourceRecord, wanted: &Wanted) -> bool {
    record.driver.is_like(&wanted.driver)
        && wanted.spec.external_id.as_ref().is_some_and(|id| record.is_owner_of(id))
}

/// The verdict, if the properties do not matter.
pub(crate) fn foregone(record: &ResourceRecord, wanted: &Wanted) -> Option<Verdict> {
    let versions = record.driver.pin().zip(wanted.driver.pin());
    let (change, reason) = if !record.life.is_made() && record.kept.child.is_none() {
        // Nothing uses it, and it may hold an address or a name that the next one needs.
        (Change::ReplaceDeleteFirst, Some("it was never made"))
    } else if is_let_go(record, wanted) {
        (Change::Replace, Some("it stays in the cloud, and from now on is only read"))
    } else if record.spec.external_id != wanted.spec.external_id {
        (Change::Refuse, Some("Update to property external_id is not supported."))
    } else if !record.driver.is_like(&wanted.driver) {
        (Change::Replace, Some("its type changes"))
    } else if record.spec.external_id.is_some() {
        (Change::Unchanged, None)
    } else if versions.is_some_and(|(old, new)| old.version > new.version) {
        (
            Change::Refuse,
            Some(
                "a newer version of its plugin has written its state, and there is no way back from that",
            ),
        )
    } else {
        return None;
    };
    Some(verdict(change, None, reason))
}

/// What the schema and the incarnation's health say. A nested template has no schema.
/// `found` pairs names with the ids that they are known to mean.
pub(crate) fn propose(
    schema: Option<&TypeManifest>,
    (old, new): (&Object, &Draft),
    found: &[(String, String)],
    health: Health,
) -> Verdict {
    let can_update = schema.is_none_or(|schema| schema.has(Export::Update));
    let change_of = |name: &str| match schema.and_then(|schema| schema.properties.get(name)) {
        Some(property) if property.immutable => Change::Refuse,
        Some(property) if !property.update_allowed => Change::Replace,
        _ if can_update => Change::InPlace,
        _ => Change::Replace,
    };
    let means_the_same = |name: &&str| {
        let values = old.get(*name).zip(new.values.get(*name));
        !points_into(&new.unknown, name) && values.is_some_and(|(a, b)| is_respelt(a, b, found))
    };
    let changed: Vec<_> = changed(old, new).filter(|name| !means_the_same(name)).collect();
    // The first of the worst, so that the cause does not depend on later properties.
    let worst = changed.iter().rev().map(|name| (change_of(name), *name)).max_by_key(|it| it.0);
    let because = |change, reason| verdict(change, None, Some(reason));
    match (worst, health) {
        // Deleted last, an attachment or a binding would take its successor with it.
        (_, Health::Gone) => {
            because(Change::ReplaceDeleteFirst, "it no longer exists in the cloud")
        }
        (Some((change, name)), _) if change >= Change::Replace => verdict(change, Some(name), None),
        (_, Health::Marked) => because(Change::Replace, "it is marked unhealthy"),
        (_, Health::Broken) => because(Change::Replace, "it has failed"),
        (Some((change, name)), _) => verdict(change, Some(name), None),
        (None, Health::Unfinished) if can_update => {
            because(Change::InPlace, "the last action failed")
        }
        (None, _) => verdict(Change::Unchanged, None, None),
    }
}

/// Completes the verdict that the schema or the plugin has given.
pub(crate) fn conclude(
    record: &ResourceRecord,
    wanted: &Wanted,
    mut decided: Verdict,
    (health, from): (Health, Option<Object>),
    mode: Mode,
) -> Plan {
    let is_forbidden = record.spec.external_id != wanted.spec.external_id;
    if foregone(record, wanted).is_none() {
        if matches!(health, Health::Sound | Health::Unfinished) && !mode.converge {
            decided = without_needless_replacement(record, wanted, decided, health, mode);
        }
        let reason = other_change(record, wanted);
        // Files and the registry may have changed a child though no property has.
        if decided.change == Change::Unchanged && (reason.is_some() || record.kept.child.is_some())
        {
            decided = verdict(Change::InPlace, None, reason);
        }
    }
    if record.is_as_found() && record.life.is_made() && !is_let_go(record, wanted) {
        decided = without_harm_to_import(decided, health);
    }
    let needs_task = decided.change != Change::Unchanged;
    if let Some(reason) = change_to_record(record, wanted, decided.change) {
        decided.change = Change::InPlace;
        decided.reason.get_or_insert(reason);
    }
    // Going back is not the user's change, so their restrictions do not stand in its way.
    let restriction = restriction(decided.change, wanted).filter(|_| !mode.is_rollback);
    if let Some(action) = restriction {
        decided.change = Change::Refuse;
        decided.reason = Some(format!("{action} is restricted for resource."));
    }
    let is_forbidden = is_forbidden || restriction.is_some();
    Plan { verdict: explained(decided, wanted), health, from, needs_task, is_forbidden }
}

/// An incarnation that came to its properties in place can go back in place, though the old
/// update policy would have replaced it. And a rollback does not replace a type that asks for
/// that at every update.
fn without_needless_replacement(
    record: &ResourceRecord,
    wanted: &Wanted,
    decided: Verdict,
    health: Health,
    mode: Mode,
) -> Verdict {
    if !matches!(decided.change, Change::Replace | Change::ReplaceDeleteFirst) {
        return decided;
    }
    let is_same = changed(&record.properties, &wanted.draft).next().is_none();
    let goes_back = wanted.draft.unknown.is_empty()
        && record
            .baseline(mode.epoch)
            .is_some_and(|baseline| baseline.digest == digest_unordered(&wanted.draft.values));
    match (is_same && health == Health::Sound, mode.is_rollback) {
        (true, true) => verdict(Change::Unchanged, None, None),
        (false, _) if goes_back && decided.property.is_some() => {
            verdict(Change::InPlace, None, Some("a failed update is undone"))
        }
        _ => decided,
    }
}

fn without_harm_to_import(decided: Verdict, health: Health) -> Verdict {
    let deed = match decided.change {
        _ if health == Health::Gone => return decided,
        Change::Destructive => "wipes",
        Change::Replace | Change::ReplaceDeleteFirst => "replaces",
        Change::Unchanged | Change::InPlace | Change::Refuse => return decided,
    };
    let cause = match (&decided.property, decided.reason) {
        (Some(property), _) => format!("give {property} the value that the object has"),
        (None, reason) => reason.unwrap_or_else(|| "it is not as the template says".to_owned()),
    };
    let reason = Some(format!("an import never {deed} its object: {cause}"));
    Verdict { change: Change::Refuse, property: decided.property, reason }
}

/// What, apart from the properties, an update has to bring to a resource.
fn other_change(record: &ResourceRecord, wanted: &Wanted) -> Option<&'static str> {
    if wanted.is_partial {
        Some("its metadata or its update policy may change")
    } else if record.spec.metadata != wanted.spec.metadata {
        Some("its metadata changes")
    } else {
        let is_same = record.spec.update_policy == wanted.spec.update_policy;
        (!is_same).then_some("its update policy changes")
    }
}

/// A change to the record alone. As in Heat, the resource counts as updated by it.
fn change_to_record(record: &ResourceRecord, wanted: &Wanted, change: Change) -> Option<String> {
    let (old, new) = (record.spec.deletion_policy, wanted.spec.deletion_policy);
    if change > Change::InPlace || record.spec.external_id.is_some() {
        return None;
    } else if old != new {
        return Some(format!("its deletion policy changes from {old} to {new}"));
    }
    // A plugin's upgrade drops the fingerprint, and may have brought new defaults.
    let is_rewritten =
        record.history.fingerprint.is_some() && record.spec.written != wanted.spec.written;
    (is_rewritten && change == Change::Unchanged)
        .then(|| "it is written another way, which changes nothing in the cloud".to_owned())
}

/// The one of the environment's `restricted_actions` that forbids a change.
fn restriction(change: Change, wanted: &Wanted) -> Option<&'static str> {
    let (action, name) = match change {
        Change::InPlace | Change::Destructive => (Restricted::Update, "update"),
        Change::Replace | Change::ReplaceDeleteFirst => (Restricted::Replace, "replace"),
        Change::Unchanged | Change::Refuse => return None,
    };
    wanted.restricted.contains(&action).then_some(name)
}

/// Gives a refusal its words, if it has none.
fn explained(mut decided: Verdict, wanted: &Wanted) -> Verdict {
    if decided.change == Change::Refuse && decided.reason.is_none() {
        let property = decided.property.as_ref();
        let what = property.map_or("Update".to_owned(), |it| format!("Update to property {it}"));
        let (name, type_name) = (&wanted.name, &wanted.spec.type_name);
        decided.reason = Some(format!("{what} of {name} ({type_name}) is not supported."));
    }
    decided
}
