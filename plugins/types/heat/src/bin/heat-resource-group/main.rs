//! `OS::Heat::ResourceGroup`.

#![cfg_attr(not(test), no_main)]

mod removed;

use std::collections::BTreeSet;

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;
use group::{Batches, Definition, MOST_MEMBERS, Members, Rollout, Transition, Turns};

use self::removed::Removed;

/// Makes a number of like resources, named `0`, `1` and so on, in a nested stack.
///
/// An attribute that the group does not have gives a list with that attribute of each
/// member. `resource.N` is one member, and `resource.N.NAME` one of its attributes.
#[derive(Properties)]
struct ResourceGroup {
    /// How many members there are.
    #[property(update_allowed, default = 1, range(min = 0))]
    count: u64,
    /// The text that stands for a member's name in its properties.
    #[property(default = "%index%", length(min = 3))]
    index_var: String,
    /// What each member is.
    #[property(update_allowed)]
    resource_def: MemberSpec,
    /// Members to remove. Their names are not used again, so others take their place.
    #[property(update_allowed, default = [])]
    removal_policies: Vec<Removal>,
    /// Whether `removal_policies` adds to the names removed before, or replaces them.
    #[property(update_allowed, default = "append")]
    removal_policies_mode: RemovalMode,
}

#[derive(Properties)]
struct MemberSpec {
    /// The members' type.
    #[property(rename = "type")]
    type_name: String,
    /// The members' properties.
    properties: Option<Object>,
    /// The members' metadata.
    metadata: Option<Object>,
}

#[derive(Properties)]
struct Removal {
    /// The members, each by its name or by its reference.
    #[property(default = [], type = "list")]
    resource_list: Vec<Value>,
}

#[derive(Choice, PartialEq)]
enum RemovalMode {
    Append,
    Update,
}

#[derive(Properties)]
struct Policy {
    /// Changes the members a few at a time.
    rolling_update: Option<Rollout>,
    /// Creates the members a few at a time.
    batch_create: Option<Batches>,
}

#[derive(Attributes)]
struct GroupAttributes {
    /// The reference of each member.
    #[attribute(live)]
    refs: Vec<Value>,
    /// The reference of each member, by its name.
    #[attribute(live)]
    refs_map: Object,
    /// The attribute that the path names, of each member by its name.
    #[attribute(live)]
    attributes: Object,
    /// The names that have been removed.
    #[attribute(live)]
    removed_rsrc_list: Vec<Value>,
}

impl ResourceGroup {
    /// The group that a draft describes, with the pointers into `resource_def` of the
    /// values that are not known yet. None if its members cannot be told.
    fn of_draft(draft: &Draft) -> Result<Option<(Self, Vec<String>)>> {
        let in_member = |pointer: &String| {
            let rest = pointer.strip_prefix("/resource_def")?;
            (rest.starts_with("/properties/") || rest.starts_with("/metadata/"))
                .then(|| rest.to_owned())
        };
        let Some(unknown) = draft.unknown().iter().map(in_member).collect() else {
            return Ok(None);
        };
        Ok(Some((Self::from_value(draft.get(""))?, unknown)))
    }

    fn size(&self) -> Result<usize> {
        let size = usize::try_from(self.count).ok().filter(|size| *size <= MOST_MEMBERS);
        size.ok_or_else(|| {
            Error::invalid(format!("count: a group may have {MOST_MEMBERS} members"))
        })
    }

    fn define(&self, unknown: &[String]) -> Definition {
        let MemberSpec { type_name, properties, metadata } = &self.resource_def;
        let properties = properties.clone().map(|it| Value::Object(it).without_nulls());
        let entry = json!({"type": type_name, "properties": properties, "metadata": metadata});
        Definition::new(entry.without_nulls(), unknown).naming(&self.index_var)
    }

    fn names(&self, removed: &Removed) -> Result<Vec<String>> {
        Ok(removed.free_names().take(self.size()?).collect())
    }

    /// The names that are removed once these properties hold.
    fn to_remove(&self) -> Result<Removed> {
        let listed = self.removal_policies.iter().flat_map(|policy| &policy.resource_list);
        let appends = self.removal_policies_mode == RemovalMode::Append;
        Removed::stored()?.after(listed.map(python::str).collect(), appends, self.size()?)
    }

    fn at_once(&self, removed: &Removed, unknown: &[String]) -> Result<Transition<'static>> {
        let definition = self.define(unknown);
        Ok(Transition::to(self.names(removed)?, move |_| definition.clone()))
    }

    /// The way that an update takes. In a rolling update the highest names go first.
    fn transition(&self, removed: &Removed, unknown: &[String]) -> Result<Transition<'static>> {
        let transition = self.at_once(removed, unknown)?;
        let Some(rollout) = context::update_policy::<Policy>()?.rolling_update else {
            return Ok(transition);
        };
        let members = Members::read()?;
        let mut outdated = transition.outdated(&members)?;
        if outdated.is_empty() {
            return Ok(transition);
        }
        outdated.reverse();
        let spare_names = &mut removed.free_names().skip(self.size()?);
        let turns = Turns { outdated, spare_names, deferred: BTreeSet::new() };
        Ok(transition.rolling(&rollout, &members, turns))
    }
}

#[resource]
impl Resource for ResourceGroup {
    const NAME: &str = "OS::Heat::ResourceGroup";
    const CAPABILITIES: &[Capability] = &[Capability::STACKS];
    const OPEN_ATTRIBUTES: bool = true;
    type Attributes = GroupAttributes;
    type UpdatePolicy = Policy;

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let Some((group, unknown)) = Self::of_draft(draft)? else { return Ok(None) };
        Ok(Some(group.transition(&group.to_remove()?, &unknown)?.expanded()))
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let Some((group, _)) = Self::of_draft(&plan.new)? else { return Ok(Effects::unknown()) };
        let (before, after) = (Removed::stored()?, group.to_remove()?);
        let old = BTreeSet::from_iter(self.names(&before)?);
        let new = BTreeSet::from_iter(group.names(&after)?);
        let effects = Effects::unknown().stable(&[if old == new { "*" } else { "resource.*" }]);
        let effects = group::changing_members(effects, old.symmetric_difference(&new).cloned());
        let list = &["removed_rsrc_list"];
        Ok(if before.names == after.names { effects.stable(list) } else { effects.changing(list) })
    }

    fn create(&self) -> Result<Outcome> {
        let removed = self.to_remove()?;
        removed.store()?;
        let transition = self.at_once(&removed, &[])?;
        // An adoption takes over all the members at once.
        match context::update_policy::<Policy>()?.batch_create {
            Some(batches) if context::operation() != "ADOPT" => {
                transition.in_batches(&batches.into()).apply()?;
            }
            _ => transition.apply()?,
        }
        Ok(Outcome::new())
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        let removed = self.to_remove()?;
        removed.store()?;
        self.transition(&removed, &[])?.apply()?;
        Ok(Outcome::new())
    }

    fn snapshot(&self) -> Result<Value> {
        Ok(Removed::stored()?.saved())
    }

    fn restore(&self, saved: &Value) -> Result<Outcome> {
        let removed = Removed::from_saved(saved)?;
        removed.store()?;
        self.at_once(&removed, &[])?.restore().map(|()| Outcome::new())
    }

    fn attribute_at(&self, name: &str, path: &[Value]) -> Result<Value> {
        let removed = Removed::stored()?;
        match name {
            "removed_rsrc_list" => {
                Ok(cresset_sdk::select(&removed.names.into_iter().collect(), path))
            }
            _ => group::attribute(&self.names(&removed)?, name, path),
        }
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}
