//! The law of the plan: an update does nothing that it did not show, and it threatens data only
//! with cause.

use std::collections::{BTreeMap, BTreeSet};

use cresset_contract::Change;
use cresset_engine::{Action, Planned, ResourceView, Step};

use super::course::Course;
use super::design::ANY_MEMBER;
use super::law::{Law, Violation};
use super::view::{Addresses, View, is_within};

/// A plan as a flat list, by address.
pub struct Plan<'a> {
    entries: Vec<(String, &'a Planned)>,
    /// The address of each resource that a rolling update makes for a while, and deletes again.
    spares: Vec<String>,
    addresses: Addresses,
    before: &'a View,
    course: &'a Course,
}

impl<'a> Plan<'a> {
    pub fn of(course: &'a Course, before: &'a View) -> Self {
        let mut addresses = before.addresses.clone();
        addresses.include(&course.after.addresses);
        let mut plan = Self { entries: Vec::new(), spares: Vec::new(), addresses, before, course };
        course.plan.iter().for_each(|planned| plan.add(planned, &[], false));
        plan
    }

    fn add(&mut self, planned: &'a Planned, path: &[String], is_in_spare: bool) {
        let name = &planned.resource.name;
        self.addresses.learn(&ResourceView { path: path.to_vec(), ..planned.resource.clone() });
        // A wrapper has no address, and all else is within the empty one.
        let address = self.addresses.of(path, name).unwrap_or_default();
        // A plan shows a spare as a member to create, with a reason.
        let is_explained = planned.step == Step::Create && planned.reason.is_some();
        let is_spare = is_in_spare || (is_explained && address.ends_with(ANY_MEMBER));
        self.spares.extend(is_spare.then(|| address.clone()));
        self.entries.push((address, planned));
        let below = [path, std::slice::from_ref(name)].concat();
        planned.children.iter().for_each(|child| self.add(child, &below, is_spare));
    }

    fn at(&self, address: &str) -> impl Iterator<Item = &'a Planned> {
        self.entries.iter().filter(move |(its, _)| its == address).map(|(_, planned)| *planned)
    }

    /// The entries of nests around an address that say that they cannot list their members.
    fn unlisted_around(&self, address: &str) -> impl Iterator<Item = &'a Planned> {
        let around = self.entries.iter().filter(move |(outer, planned)| {
            let is_around = outer.is_empty() || (is_within(address, outer) && address != outer);
            let is_vague = planned.uncertain
                || !matches!(planned.step, Step::Change(Change::InPlace | Change::Unchanged));
            is_around && planned.children.is_empty() && is_vague
        });
        around.map(|(_, planned)| *planned)
    }

    /// The entries of nests around an address that are replaced, and so lose all their members.
    fn replaced_around(&self, address: &str) -> impl Iterator<Item = &'a Planned> {
        let around = self.entries.iter().filter(move |(outer, planned)| {
            let is_replaced =
                matches!(planned.step, Step::Change(Change::Replace | Change::ReplaceDeleteFirst));
            is_replaced && is_within(address, outer) && address != outer
        });
        around.map(|(_, planned)| *planned)
    }

    /// The addresses of the resources whose steps a rollback does not undo. A group's mark covers
    /// its members, unless it marks some of them.
    pub fn irreversible(&self) -> BTreeSet<String> {
        let marked = self.entries.iter().filter(|(_, planned)| {
            planned.irreversible && !planned.children.iter().any(|child| child.irreversible)
        });
        marked.map(|(address, _)| address.clone()).collect()
    }

    /// Checks an update that was not rolled back against what its plan showed.
    pub fn require_shown(&self) -> Result<(), Violation> {
        for ((address, action), done) in self.deeds() {
            let mut shown =
                self.at(&address).filter(|planned| allows(planned.step, action)).count();
            if action == Action::Delete.as_str() {
                shown += self.spares.iter().filter(|spare| **spare == address).count();
                if self.replaced_around(&address).next().is_some() {
                    shown += self.before.at(&address).count();
                }
            }
            if done > shown && self.unlisted_around(&address).next().is_none() {
                let steps = Vec::from_iter(self.at(&address).map(|planned| planned.step));
                let detail = format!("{address}: {done} of {action}, and the plan says {steps:?}");
                return Err(Law::Plan.broken("the update did what the plan did not show", detail));
            }
        }
        for resource in &self.before.resources {
            let Some(id) = resource.id().filter(|id| self.before.object(id).is_some()) else {
                continue;
            };
            let address = &resource.address;
            let mut own = self.course.writes.iter().filter(|write| {
                write.type_name == resource.view.type_name
                    && write.request.path.split('/').any(|it| it == id)
            });
            let mut steps = self.at(address).map(|planned| planned.step).peekable();
            let is_left_alone =
                steps.peek().is_some() && steps.all(|it| it == Step::Change(Change::Unchanged));
            if let Some(write) = own.next().filter(|_| is_left_alone) {
                let detail = format!("{address}: {} {}", write.request.method, write.request.path);
                return Err(
                    Law::Plan.broken("the update wrote to what the plan left unchanged", detail)
                );
            }
            let around = self.unlisted_around(address).chain(self.replaced_around(address));
            let is_threatened = self.at(address).chain(around).any(|it| it.loses_data);
            // What never came to be has no data.
            let has_data = resource.holds_data() && !resource.has_never_served();
            if has_data && self.course.has_destroyed(resource) && !is_threatened {
                return Err(Law::Plan.broken("data was lost with no warning", address));
            }
        }
        Ok(())
    }

    /// How many resources at each address were begun to be created, updated and deleted.
    fn deeds(&self) -> BTreeMap<(String, &'static str), usize> {
        let nests = self.before.resources.iter().chain(&self.course.after.resources);
        let nests: BTreeSet<_> =
            nests.filter(|it| it.view.child.is_some()).map(|it| &it.address).collect();
        let mut begun = BTreeSet::new();
        for event in self.course.events.iter().filter(|event| event.status.is_in_progress()) {
            let Some((name, _)) = &event.resource else {
                continue;
            };
            let Some(address) = self.addresses.of(&event.path, name) else {
                continue;
            };
            // Every update passes through a nest on its way to the members.
            if event.status.action != Action::Update || !nests.contains(&address) {
                begun.insert((address, event.status.action.as_str(), &event.path, name));
            }
        }
        let mut deeds = BTreeMap::new();
        begun
            .into_iter()
            .for_each(|(address, action, ..)| *deeds.entry((address, action)).or_default() += 1);
        deeds
    }

    /// Checks the threats of a plan whose update succeeded. `is_safe` says whether the schemas
    /// leave no doubt that the data at an address stays.
    pub fn require_cause(&self, is_safe: impl Fn(&str) -> bool) -> Result<(), Violation> {
        for (address, planned) in &self.entries {
            if planned.step == Step::Change(Change::Refuse) {
                let detail = format!("{address}: {:?}", planned.reason);
                return Err(Law::Plan.broken("the plan refused what the update did", detail));
            }
            if !planned.loses_data || planned.children.iter().any(|child| child.loses_data) {
                continue;
            }
            let is_inside = |inner: &str| address.is_empty() || is_within(inner, address);
            let held =
                self.before.resources.iter().filter(|it| it.holds_data() && is_inside(&it.address));
            let own = planned
                .resource
                .physical_id
                .as_deref()
                .filter(|_| planned.resource.child.is_none());
            let is_true = match own {
                Some(id) => self.course.has_destroyed_id(id),
                None => held.clone().any(|resource| self.course.has_destroyed(resource)),
            };
            let is_open = planned.uncertain && held.clone().any(|it| !is_safe(&it.address));
            // What a failed update left behind is in no list of resources.
            let is_leftover = own.is_none() && self.before.stack.status.is_failed();
            if !is_true && !is_open && !is_leftover {
                let Planned { step, uncertain, property, reason, .. } = planned;
                let detail = format!(
                    "{address}: {step:?}, uncertain: {uncertain}, {property:?}, {reason:?}"
                );
                return Err(Law::Plan.broken("the plan threatened data that was safe", detail));
            }
        }
        Ok(())
    }
}

fn allows(step: Step, action: &str) -> bool {
    match step {
        Step::Create => action != Action::Delete.as_str(),
        Step::Delete | Step::Retain => action != Action::Create.as_str(),
        Step::Change(Change::Unchanged) => false,
        Step::Change(Change::InPlace | Change::Destructive) => action == Action::Update.as_str(),
        Step::Change(_) => true,
    }
}
