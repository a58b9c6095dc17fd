//! Reads a whole plan: what protection forbids in it, what looks like a rename, and how it
//! compares with a plan that was saved.

use std::collections::{BTreeMap, HashMap};

use cresset_contract::Change;
use serde::{Deserialize, Serialize};

use crate::assess::harm::refusal;
use crate::error::{Error, Result};
use crate::ids::ResourceId;
use crate::records::{Harm, ResourceRecord, within};
use crate::views::{Planned, Step};

/// Bounds the search for renames, in comparisons for each type.
const MOST_PAIRS: usize = 10_000;

/// Completes the plan of the stack at a path.
pub(super) fn finish(plan: &mut [Planned], path: &[String]) {
    each(plan, path, &mut |planned, path| planned.resource.path = path.to_vec());
    let mut renames = renames(plan);
    each(plan, path, &mut |planned, _| {
        let record = planned.stakes.record.as_ref();
        planned.looks_like = record.and_then(|record| renames.remove(&record.id));
        refuse_if_protected(planned);
    });
}

fn each(plan: &mut [Planned], path: &[String], visit: &mut impl FnMut(&mut Planned, &[String])) {
    for planned in plan {
        visit(planned, path);
        if !planned.children.is_empty() {
            let inner = [path, std::slice::from_ref(&planned.resource.name)].concat();
            // The depth of nesting is limited, which bounds the recursion.
            each(&mut planned.children, &inner, visit);
        }
    }
}

fn refuse_if_protected(planned: &mut Planned) {
    planned.stakes.guarded.take_if(|_| planned.stakes.is_taken_over);
    let Some(path) = &planned.stakes.guarded else { return };
    let deed = match planned.step {
        Step::Delete | Step::Change(Change::InPlace | Change::Refuse) => "delete",
        Step::Retain => "let go of",
        Step::Change(Change::Destructive) => "rebuild",
        _ => "replace",
    };
    let deed = if planned.uncertain { format!("perhaps {deed}") } else { deed.to_owned() };
    let mut reason = refusal(path, &deed);
    if let Some(new) = &planned.looks_like {
        reason += &format!(". To keep it, move it to {new}");
    }
    (planned.step, planned.reason) = (Step::Change(Change::Refuse), Some(reason));
    (planned.uncertain, planned.loses_data, planned.irreversible) = (false, false, false);
}

/// Refuses a plan that would harm something protected, or in which an import cannot be made.
pub(crate) fn check(plan: &[Planned]) -> Result<()> {
    let all = Planned::flatten(plan);
    let reason = |planned: &Planned| planned.reason.clone().unwrap_or_default();
    if let Some(protected) = all.iter().find(|it| it.stakes.guarded.is_some()) {
        return Err(Error::Protected(format!("Nothing was changed: {}.", reason(protected))));
    }
    let is_refused = |it: &&&Planned| it.step == Step::Change(Change::Refuse) && !it.uncertain;
    match all.iter().filter(is_refused).find(|it| it.imports.is_some()) {
        Some(it) => Err(Error::BadRequest(format!("Cannot import {}: {}", it.path(), reason(it)))),
        None => Ok(()),
    }
}

/// For each incarnation that goes, the path of a new resource that is just like it.
fn renames(plan: &[Planned]) -> HashMap<ResourceId, String> {
    let (all, mut new) = (Planned::flatten(plan), HashMap::<&str, Vec<&Planned>>::new());
    for planned in all.iter().filter(|it| it.step == Step::Create) {
        new.entry(&planned.resource.type_name).or_default().push(planned);
    }
    let (mut found, mut pairs) = (HashMap::new(), HashMap::<&str, usize>::new());
    // The members of a holder that is renamed go with it.
    let mut holders = Vec::<(String, String)>::new();
    let mut going =
        Vec::from_iter(all.iter().filter(|it| it.stakes.is_removal || it.stakes.is_retyped));
    going.sort_by_key(|it| it.stakes.record.as_ref().is_none_or(|it| it.kept.child.is_none()));
    for old in going {
        let record = old.stakes.record.as_deref().filter(|it| it.life.is_made());
        let Some(record) = record.filter(|_| !old.stakes.is_taken_over) else { continue };
        let Some(likes) = new.get_mut(&*record.spec.type_name) else { continue };
        let (spent, path) = (pairs.entry(&record.spec.type_name).or_default(), old.path());
        *spent += likes.len();
        if *spent > MOST_PAIRS || holders.iter().any(|(from, _)| within(&path, from).is_some()) {
            continue;
        }
        let is_free = |it: &Planned| holders.iter().all(|(_, to)| within(&it.path(), to).is_none());
        if let Some(at) = likes.iter().position(|it| is_like(record, it) && is_free(it)) {
            let to = likes.remove(at).path();
            holders.extend(record.kept.child.is_some().then(|| (path, to.clone())));
            found.insert(record.id.clone(), to);
        }
    }
    found
}

/// Whether a new resource has an old one's properties, as far as they are known.
fn is_like(old: &ResourceRecord, new: &Planned) -> bool {
    let had = old.secrets().mask(&old.properties, &old.spec.sensitive);
    let is_unknown =
        |name: &str| new.differences.iter().any(|it| it.unknown && it.property == name);
    let has = &new.resource.properties;
    had.keys().chain(has.keys()).all(|it| had.get(it) == has.get(it) || is_unknown(it))
}

/// How far a step goes with its incarnation.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Gravity {
    /// From 0, for a resource that is left alone.
    rank: u8,
    loses_data: bool,
    harm: Option<Harm>,
    /// It allows whatever happens to the members.
    is_opaque: bool,
}

impl Gravity {
    fn of(planned: &Planned) -> Self {
        let rank = match planned.step {
            Step::Create | Step::Change(Change::Unchanged) => 0,
            Step::Change(Change::InPlace) => 1,
            Step::Retain => 2,
            Step::Change(Change::Destructive) => 3,
            Step::Delete | Step::Change(Change::Replace) => 4,
            Step::Change(Change::ReplaceDeleteFirst) => 5,
            Step::Change(Change::Refuse) => 6,
        };
        let is_opaque = planned.stakes.is_opaque;
        let harm = is_opaque.then_some(Harm::End).or(planned.harm());
        Self { rank, loses_data: planned.loses_data, harm, is_opaque }
    }
}

/// What a reviewer has agreed to, for each incarnation that the plan does anything to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Reviewed(BTreeMap<ResourceId, Gravity>);

impl Reviewed {
    pub fn of(plan: &[Planned]) -> Self {
        let busy = Planned::flatten(plan).into_iter().filter(|it| !it.is_idle());
        Self(
            busy.filter_map(|it| Some((it.stakes.record.as_ref()?.id.clone(), Gravity::of(it))))
                .collect(),
        )
    }

    /// The worst that may be done to each incarnation.
    pub fn harms(&self) -> BTreeMap<ResourceId, Harm> {
        self.0.iter().filter_map(|(id, it)| Some((id.clone(), it.harm?))).collect()
    }

    /// The first step of a newer plan that goes further. A member comes before its holder.
    pub fn exceeded_by<'a>(&self, plan: &'a [Planned]) -> Option<&'a Planned> {
        plan.iter().find_map(|planned| {
            let id = planned.stakes.record.as_ref().map(|record| &record.id);
            let agreed = id.and_then(|id| self.0.get(id)).copied().unwrap_or_default();
            let now = Gravity::of(planned);
            let is_worse = now.rank > agreed.rank || (now.loses_data && !agreed.loses_data);
            let inside = if agreed.is_opaque { None } else { self.exceeded_by(&planned.children) };
            inside.or((id.is_some() && is_worse).then_some(planned))
        })
    }
}
