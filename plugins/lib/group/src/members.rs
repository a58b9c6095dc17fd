//! The members of a group, and the child template that holds them.

use std::collections::BTreeMap;

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::{Child, Member, Stack};

/// A member's entry in the child template, as JSON text. A large group takes a tenth
/// of the memory this way.
#[derive(Debug, Clone)]
pub struct Definition(String);

impl Definition {
    /// From an object with `type`, `properties` and so on.
    pub fn new(entry: &Value) -> Self {
        Self(entry.to_string())
    }

    /// Whether it says the same, in whatever order.
    pub fn is_like(&self, other: &Self) -> bool {
        self.0 == other.0
            || cresset_sdk::parse_json(&self.0).ok() == cresset_sdk::parse_json(&other.0).ok()
    }
}

/// One member.
#[derive(Debug, Clone)]
pub struct Slot {
    /// Its name in the child stack.
    pub name: String,
    /// What it is to be.
    pub definition: Definition,
    /// Its last action failed.
    pub is_failed: bool,
}

/// A group's members, in the order in which they would leave.
#[derive(Debug, Clone, Default)]
pub struct Members(pub Vec<Slot>);

impl Members {
    /// The child's members as they are: the failed ones, then the others from the oldest.
    pub fn read() -> Result<Self> {
        let Some(Stack { template, resources, .. }) = stacks::read()? else {
            return Ok(Self::default());
        };
        let begun: BTreeMap<&str, &Member> =
            resources.iter().map(|it| (it.name.as_str(), it)).collect();
        let mut slots = Vec::new();
        for (name, entry) in template.at("resources").as_object().into_iter().flatten() {
            let member = begun.get(name.as_str());
            let is_failed = member.is_some_and(|member| member.status.ends_with("_FAILED"));
            let created_at = member.and_then(|member| member.created_at).unwrap_or(u64::MAX);
            slots.push((
                created_at,
                Slot { name: name.clone(), definition: Definition::new(entry), is_failed },
            ));
        }
        slots.sort_by_key(|(created_at, slot)| (!slot.is_failed, *created_at));
        Ok(Self(slots.into_iter().map(|(_, slot)| slot).collect()))
    }

    /// Members with these names.
    pub fn of(
        names: impl IntoIterator<Item = String>,
        define: &dyn Fn(&str) -> Definition,
    ) -> Self {
        let slot = |name: String| Slot { definition: define(&name), name, is_failed: false };
        Self(names.into_iter().map(slot).collect())
    }

    /// The names of those that have not failed.
    pub fn in_service(&self) -> Vec<String> {
        self.0.iter().filter(|slot| !slot.is_failed).map(|slot| slot.name.clone()).collect()
    }

    /// Whether any is not what `define` now makes of it.
    pub fn has_outdated(&self, define: &dyn Fn(&str) -> Definition) -> bool {
        self.0.iter().any(|slot| !slot.definition.is_like(&define(&slot.name)))
    }

    /// Puts the failed members first and the renewed ones last, so that a step drops
    /// an outdated member rather than a renewed one. The failed ones are renewed at
    /// once: as they are, they would fail every batch.
    pub fn triage(&mut self, define: &dyn Fn(&str) -> Definition) {
        self.0.sort_by_cached_key(|slot| {
            (!slot.is_failed, slot.definition.is_like(&define(&slot.name)))
        });
        for slot in self.0.iter_mut().filter(|slot| slot.is_failed) {
            (slot.definition, slot.is_failed) = (define(&slot.name), false);
        }
    }

    /// Drops members from the front or adds new ones until there are `size`, and
    /// renews outdated ones from the front until `changes` are new or renewed.
    pub fn step(
        &mut self,
        size: usize,
        changes: usize,
        define: &dyn Fn(&str) -> Definition,
        new_name: &mut dyn FnMut(&Self) -> String,
    ) {
        self.0.drain(..self.0.len().saturating_sub(size));
        let mut to_renew = changes.saturating_sub(size - self.0.len());
        for slot in &mut self.0 {
            if to_renew == 0 {
                break;
            }
            let wanted = define(&slot.name);
            if !slot.definition.is_like(&wanted) {
                slot.definition = wanted;
                to_renew -= 1;
            }
        }
        while self.0.len() < size {
            let name = new_name(self);
            self.0.push(Slot { definition: define(&name), name, is_failed: false });
        }
    }

    /// The child stack that holds them.
    pub fn child(&self) -> Child {
        let mut text = String::from(r#"{"heat_template_version":"2015-04-30","resources":{"#);
        for (position, slot) in self.0.iter().enumerate() {
            let separator = if position == 0 { "" } else { "," };
            text.push_str(&format!(
                "{separator}{}:{}",
                Value::from(slot.name.as_str()),
                slot.definition.0
            ));
        }
        Child::new((text + "}}").into())
    }

    /// That child for `expand`. `unknown` gives the pointers into a member's entry
    /// of the values that are not known yet.
    pub fn expanded(&self, unknown: &dyn Fn(&str) -> Vec<String>) -> Child {
        let pointers = self.0.iter().flat_map(|slot| {
            let name = slot.name.replace('~', "~0").replace('/', "~1");
            unknown(&slot.name)
                .into_iter()
                .map(move |rest| format!("/template/resources/{name}{rest}"))
        });
        self.child().unknown(pointers.collect())
    }

    /// Makes the child hold them, and waits for that.
    pub fn apply(&self) -> Result<()> {
        stacks::apply(self.child()).map(drop)
    }
}

/// The value of `resource.MEMBER` or `resource.MEMBER.ATTRIBUTE`, given what follows
/// `resource.`. `name_of` says which member is meant.
pub fn member_attribute(
    address: &str,
    path: &[Value],
    name_of: &dyn Fn(&str) -> Option<String>,
) -> Result<Value> {
    let (member, attribute) =
        address.split_once('.').map_or((address, None), |(a, b)| (a, Some(b)));
    let Some(name) = name_of(member) else {
        let group = context::resource_name();
        return Err(Error::not_found(format!(
            "Member '{member}' not found in group resource '{group}'."
        )));
    };
    let path: Vec<Value> =
        attribute.map(Value::from).into_iter().chain(path.iter().cloned()).collect();
    let mut values = if path.is_empty() {
        stacks::references(&[name])?
    } else {
        stacks::attributes(&[name], &path)?
    };
    Ok(values.pop().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(number: u8) -> impl Fn(&str) -> Definition {
        move |_| Definition::new(&json!({"version": number}))
    }

    fn outdated(members: &Members) -> Vec<&str> {
        let is_old = |slot: &&Slot| slot.definition.is_like(&version(1)(""));
        members.0.iter().filter(is_old).map(|slot| slot.name.as_str()).collect()
    }

    #[test]
    fn a_new_member_counts_as_one_of_the_changes() {
        let mut members = Members::of(["a", "b", "c"].map(String::from), &version(1));
        members.step(4, 2, &version(2), &mut |_| "d".into());
        assert_eq!(members.in_service(), ["a", "b", "c", "d"]);
        assert_eq!(outdated(&members), ["b", "c"]);
    }

    #[test]
    fn the_spare_of_a_rollout_takes_the_place_of_an_outdated_member() {
        let mut members = Members::of(["a", "b"].map(String::from), &version(1));
        for (size, changes) in [(3, 1), (3, 1), (2, 0)] {
            members.triage(&version(2));
            members.step(size, changes, &version(2), &mut |_| "c".into());
        }
        assert_eq!(members.in_service(), ["a", "c"]);
        assert!(outdated(&members).is_empty());
    }

    #[test]
    fn members_leave_from_the_front() {
        let mut members = Members::of(["a", "b", "c"].map(String::from), &version(1));
        members.step(1, 0, &version(2), &mut |_| unreachable!());
        assert_eq!(outdated(&members), ["c"]);
    }
}
