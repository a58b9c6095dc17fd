//! `OS::Heat::AutoScalingGroup`.

#![cfg_attr(not(test), no_main)]

mod roster;

use std::collections::BTreeSet;

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Message;
use cresset_sdk::stacks::Child;
use group::{Definition, MOST_MEMBERS, Members, Rollout, Transition, Turns, scaling};

use self::roster::Roster;

/// A number of like resources that scaling policies can change, within bounds.
///
/// Failed members leave first, then the oldest. `resource.N` is the member that is
/// Nth from the oldest, and `resource.N.NAME` one of its attributes.
#[derive(Properties)]
#[property(update_allowed)]
struct AutoScalingGroup {
    /// What each member is, written as a resource of a template.
    #[property(required)]
    resource: Object,
    /// The most members that it may have.
    #[property(range(min = 0))]
    max_size: u64,
    /// The fewest members that it may have.
    #[property(range(min = 0))]
    min_size: u64,
    /// Seconds after a change of size in which it ignores signals.
    cooldown: Option<i64>,
    /// The size that a create or an update gives it. Without it, a create gives it
    /// `min_size`, and an update keeps its size. A 0 counts only in the update that sets it.
    desired_capacity: Option<i64>,
    /// How the members change when `resource` does, or a file that it names.
    #[property(default = {"min_in_service": 0, "max_batch_size": 1, "pause_time": 0})]
    rolling_updates: Rollout,
}

#[derive(Attributes)]
struct GroupAttributes {
    /// How many members are in service.
    #[attribute(live)]
    current_size: u64,
    /// The attribute that the path names, of each member by its name.
    #[attribute(live)]
    outputs: Object,
    /// The attribute that the path names, of each member from the oldest.
    #[attribute(live)]
    outputs_list: Vec<Value>,
    /// The reference of each member, from the oldest.
    #[attribute(live)]
    refs: Vec<Value>,
    /// The reference of each member, by its name.
    #[attribute(live)]
    refs_map: Object,
}

/// The key, in what a snapshot saves, of the members' names.
const MEMBERS: &str = "members";

/// A group's members, and what an update makes of them.
struct Survey {
    members: Members,
    outdated: BTreeSet<String>,
    roster: Roster,
}

impl AutoScalingGroup {
    /// The group that a draft describes, with the pointers into `resource` of the values
    /// that are not known yet. None if its members cannot be told.
    fn of_draft(draft: &Draft) -> Result<Option<(Self, Vec<String>)>> {
        let in_member =
            |pointer: &String| Some(format!("/{}", pointer.strip_prefix("/resource/")?));
        let relevant = draft.unknown().iter().filter(|pointer| *pointer != "/cooldown");
        let Some(unknown) = relevant.map(in_member).collect() else { return Ok(None) };
        Ok(Some((Self::from_value(draft.get(""))?, unknown)))
    }

    fn at_once(&self, names: Vec<String>, unknown: &[String]) -> Transition<'static> {
        let definition = Definition::new(self.resource.clone().into(), unknown);
        Transition::to(names, move |_| definition.clone())
    }

    /// What a create or an update would do, as far as these `unknown` values let it be told.
    fn survey(&self, unknown: &[String]) -> Result<Survey> {
        let members = Members::read()?;
        let existing = self.at_once(roster::candidates(&members), unknown);
        let outdated = BTreeSet::from_iter(existing.outdated(&members)?);
        // A rollback returns to the size that signals have given it, and a restore to the saved one.
        let goes_back = context::is_rolling_back() || context::operation() == "RESTORE";
        let desired = self.desired().filter(|_| !goes_back || context::physical_id().is_none());
        let size = desired.map_or_else(|| roster::size(&members), Ok)?;
        let roster = Roster::of(&members, self.within_bounds(size), &outdated)?;
        Ok(Survey { members, outdated, roster })
    }

    /// The way that an update takes. The size changes after the last batch, since a
    /// rollback could not tell the members that a batch has added from the others.
    fn transition(&self, survey: &Survey, unknown: &[String]) -> Transition<'static> {
        let Survey { members, outdated, roster } = survey;
        let transition = self.at_once(roster.names(), unknown);
        let outdated: Vec<_> =
            roster.staying.iter().filter(|name| outdated.contains(*name)).cloned().collect();
        if outdated.is_empty() {
            return transition;
        }
        let turns = Turns {
            outdated,
            spare_names: &mut roster.leaving.iter().cloned().chain(roster::spare_names()),
            deferred: roster.leaving.iter().chain(&roster.joining).cloned().collect(),
        };
        transition.rolling(&self.rolling_updates, members, turns)
    }

    fn within_bounds(&self, size: usize) -> usize {
        let bound = |bound: u64| usize::try_from(bound).unwrap_or(usize::MAX);
        size.min(bound(self.max_size)).max(bound(self.min_size)).min(MOST_MEMBERS)
    }

    fn desired(&self) -> Option<usize> {
        // Heat reads 0 as no wish, and templates keep it beside their scaling policies.
        let is_edited = || context::fact("properties").at("desired_capacity").as_i64() != Some(0);
        let size = self.desired_capacity.and_then(|size| usize::try_from(size).ok());
        size.filter(|size| *size > 0 || is_edited())
    }

    fn converge(&self) -> Result<Outcome> {
        let survey = self.survey(&[])?;
        survey.roster.carry_out(|| self.transition(&survey, &[]).apply())?;
        scaling::cool_down(self.cooldown.unwrap_or(0) as f64)?;
        Ok(Outcome::new())
    }
}

#[resource]
impl Resource for AutoScalingGroup {
    const NAME: &str = "OS::Heat::AutoScalingGroup";
    const CAPABILITIES: &[Capability] = &[Capability::STACKS];
    const OPEN_ATTRIBUTES: bool = true;
    type Attributes = GroupAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let (min, max) = (draft.known::<i64>("min_size")?, draft.known::<i64>("max_size")?);
        if min.zip(max).is_some_and(|(min, max)| min > max) {
            return Err(Error::invalid("min_size is greater than max_size"));
        }
        let is_outside =
            |size: i64| min.is_some_and(|min| size < min) || max.is_some_and(|max| size > max);
        if draft.known("desired_capacity")?.is_some_and(is_outside) {
            return Err(Error::invalid("desired_capacity must be between min_size and max_size"));
        }
        Ok(())
    }

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let Some((group, unknown)) = Self::of_draft(draft)? else { return Ok(None) };
        let survey = group.survey(&unknown)?;
        // Who leaves depends on who is outdated, and that on the values that are not known.
        if !unknown.is_empty() && !survey.outdated.is_empty() && !survey.roster.leaving.is_empty() {
            return Ok(None);
        }
        let child = group.transition(&survey, &unknown).expanded();
        // Otherwise a mistake in the member would only show when an alarm needs the first one.
        if survey.roster.names().is_empty() && group.max_size > 0 {
            let member = group.at_once(vec!["first".to_owned()], &unknown);
            return Ok(Some(child.example(member.expanded())));
        }
        Ok(Some(child))
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let Some((group, unknown)) = Self::of_draft(&plan.new)? else {
            return Ok(Effects::unknown());
        };
        let Survey { members, outdated, roster } = group.survey(&unknown)?;
        let (before, after) = (members.in_service(), roster.names());
        let mut effects = Effects::unknown();
        if before.len() == after.len() {
            effects = effects.stable(&["current_size"]);
        }
        if !after.starts_with(&before) {
            return Ok(effects);
        }
        let is_same = before == after;
        // A member that is replaced becomes the youngest, which renumbers the others.
        if before.len() == 1 || outdated.is_empty() {
            effects = effects.stable(&["resource.*"]);
        }
        let joining = (before.len()..after.len()).map(|number| number.to_string());
        Ok(if is_same {
            effects.stable(&["refs", "refs_map", "outputs", "outputs_list"])
        } else {
            group::changing_members(effects, joining)
        })
    }

    fn create(&self) -> Result<Outcome> {
        self.converge()
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        self.converge()
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if !existing.external {
            let names =
                existing.template.at("resources").as_object().into_iter().flat_map(Object::keys);
            self.at_once(names.cloned().collect(), &[]).apply()?;
        }
        Ok(Outcome::new())
    }

    fn snapshot(&self) -> Result<Value> {
        Ok(json!({MEMBERS: Members::read()?.in_service()}))
    }

    fn restore(&self, saved: &Value) -> Result<Outcome> {
        self.at_once(saved.read(MEMBERS)?, &[]).restore().map(|()| Outcome::new())
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        let members = Members::read()?;
        let now = (roster::size(&members)?, self.cooldown);
        scaling::scale(
            message,
            now,
            |size| self.within_bounds(size),
            |wanted| {
                let roster = Roster::of(&members, wanted, &BTreeSet::new())?;
                // A failed update may have brought new files, which only a rolling update may apply.
                let mut held = members.in_service();
                held.retain(|name| !roster.leaving.contains(name));
                let child = self.at_once(roster.names(), &[]).child().hold(held);
                roster.carry_out(|| stacks::apply(child).map(drop))
            },
        )
    }

    fn attribute_at(&self, name: &str, path: &[Value]) -> Result<Value> {
        let names = Members::read()?.in_service();
        let by_name =
            |values: Vec<Value>| Value::Object(names.iter().cloned().zip(values).collect());
        if let Some(address) = name.strip_prefix("resource.") {
            return group::member_attribute(address, path, &|index| {
                names.get(index.parse::<usize>().ok()?).cloned()
            });
        }
        let whole = match name {
            "current_size" => names.len().into(),
            "refs" => stacks::references(&names)?.into(),
            "refs_map" => by_name(stacks::references(&names)?),
            "outputs" | "outputs_list" if path.is_empty() => Value::Null,
            "outputs" => return stacks::attributes(&names, path).map(by_name),
            "outputs_list" => return Ok(stacks::attributes(&names, path)?.into()),
            _ => {
                let group = context::resource_name();
                return Err(Error::not_found(format!(
                    "The Referenced Attribute ({group} {name}) is incorrect."
                )));
            }
        };
        Ok(cresset_sdk::select(&whole, path))
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}
