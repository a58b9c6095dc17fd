//! `OS::Heat::ResourceGroup`.

use std::collections::{BTreeMap, BTreeSet};

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;
use group::{Batches, Definition, MOST_MEMBERS, Members, Named, Rollout};

/// The private data that lists the removed members' names, as Heat's export has it.
const REMOVED: &str = "name_blacklist";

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

/// The names that have been removed so far.
fn removed() -> Result<BTreeSet<String>> {
    let list: Option<String> = context::data(REMOVED)?;
    Ok(list
        .iter()
        .flat_map(|list| list.split(','))
        .filter(|name| !name.is_empty())
        .map(From::from)
        .collect())
}

fn names(removed: &BTreeSet<String>, count: usize) -> Vec<String> {
    (0u64..)
        .map(|index| index.to_string())
        .filter(|name| !removed.contains(name))
        .take(count)
        .collect()
}

/// Puts a member's name in each text of its properties, but not in their keys.
fn with_name(mut value: Value, variable: &str, name: &str) -> Value {
    let mut pending = vec![&mut value];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) if text.contains(variable) => *text = text.replace(variable, name),
            Value::Array(items) => pending.extend(items),
            Value::Object(map) => pending.extend(map.values_mut()),
            _ => {}
        }
    }
    value
}

impl ResourceGroup {
    fn size(&self) -> Result<usize> {
        let size = usize::try_from(self.count).ok().filter(|size| *size <= MOST_MEMBERS);
        size.ok_or_else(|| {
            Error::invalid(format!("count: a group may have {MOST_MEMBERS} members"))
        })
    }

    fn define(&self, name: &str) -> Definition {
        let MemberSpec { type_name, properties, metadata } = &self.resource_def;
        let given = |it| with_name(Value::Object(it).without_nulls(), &self.index_var, name);
        let properties = properties.clone().map(given);
        Definition::new(
            &json!({"type": type_name, "properties": properties, "metadata": metadata})
                .without_nulls(),
        )
    }

    /// The names that are removed once these properties hold.
    fn to_remove(&self) -> Result<BTreeSet<String>> {
        let before = removed()?;
        let mut after = if self.removal_policies_mode == RemovalMode::Append {
            before.clone()
        } else {
            BTreeSet::new()
        };
        let listed = self.removal_policies.iter().flat_map(|policy| &policy.resource_list);
        let (known, fresh): (Vec<_>, Vec<_>) =
            listed.map(python::str).partition(|text| before.contains(text));
        after.extend(known);
        let child = if fresh.is_empty() { None } else { stacks::read()? };
        let Some(child) = child else {
            after.extend(fresh);
            return Ok(after);
        };
        let members = child.resources.iter();
        let by_reference =
            members.clone().filter_map(|it| Some((it.reference.as_ref()?, &it.name)));
        let names: BTreeMap<_, _> =
            by_reference.chain(members.map(|it| (&it.name, &it.name))).collect();
        after.extend(fresh.iter().filter_map(|text| names.get(text).copied().cloned()));
        Ok(after)
    }

    /// Makes the child what the properties say, by a rollout if `rollout` gives one
    /// for the members that there are.
    fn apply(
        &self,
        rollout: impl FnOnce(&Named<'_>, &BTreeSet<String>) -> Result<Option<(Members, Rollout)>>,
    ) -> Result<Outcome> {
        let removed = self.to_remove()?;
        let list: Vec<&str> = removed.iter().map(String::as_str).collect();
        context::set_data(REMOVED, (!list.is_empty()).then(|| list.join(",")))?;
        let group = Named {
            size: self.size()?,
            names: &|count| names(&removed, count),
            define: &|name| self.define(name),
        };
        match rollout(&group, &removed)? {
            Some((members, rollout)) => group.roll(members, &rollout)?,
            None => group.members().apply()?,
        }
        Ok(Outcome::new())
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
        let in_members = |pointer: &String| {
            let rest = pointer.strip_prefix("/resource_def")?;
            (rest.starts_with("/properties/") || rest.starts_with("/metadata/"))
                .then(|| rest.to_owned())
        };
        let Some(unknown) = draft.unknown().iter().map(in_members).collect::<Option<Vec<_>>>()
        else {
            return Ok(None);
        };
        let group = Self::from_value(draft.get(""))?;
        let members =
            Members::of(names(&group.to_remove()?, group.size()?), &|name| group.define(name));
        Ok(Some(members.expanded(&|_| unknown.clone())))
    }

    fn create(&self) -> Result<Outcome> {
        let batches = context::update_policy::<Policy>()?.batch_create;
        // An adoption takes over all the members at once.
        let batches = batches.filter(|_| context::operation() != "ADOPT");
        self.apply(|_, _| Ok(batches.map(|batches| (Members::default(), batches.into()))))
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        self.apply(|group, removed| {
            let Some(rollout) = context::update_policy::<Policy>()?.rolling_update else {
                return Ok(None);
            };
            let mut members = Members::read()?;
            members.0.retain(|slot| !removed.contains(&slot.name));
            let is_changed = self.resource_def.to_value() != old.resource_def.to_value();
            Ok((is_changed || members.has_outdated(group.define)).then_some((members, rollout)))
        })
    }

    fn attribute_at(&self, name: &str, path: &[Value]) -> Result<Value> {
        let removed = removed()?;
        let names = names(&removed, self.size()?);
        let by_name =
            |values: Vec<Value>| Value::Object(names.iter().cloned().zip(values).collect());
        if let Some(address) = name.strip_prefix("resource.") {
            return group::member_attribute(address, path, &|member| {
                names.iter().find(|it| *it == member).cloned()
            });
        }
        let whole = match name {
            "refs" => stacks::references(&names)?.into(),
            "refs_map" => by_name(stacks::references(&names)?),
            "removed_rsrc_list" => removed.into_iter().collect(),
            "attributes" if path.is_empty() => Value::Null,
            "attributes" => return stacks::attributes(&names, path).map(by_name),
            _ => return Ok(stacks::attributes(&names, &[&[name.into()], path].concat())?.into()),
        };
        Ok(cresset_sdk::select(&whole, path))
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}
