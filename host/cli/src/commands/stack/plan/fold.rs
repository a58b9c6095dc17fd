//! Chooses the steps of a plan to show, so that like members of a group stand once.

use cresset_engine::{Planned, Step};
use serde_json::Value;

/// Two like members are as quickly read as folded.
const FEWEST: usize = 3;

/// A member is compared with so many unlike ones at most, which keeps the cost linear.
const MOST_KINDS: usize = 16;

pub struct Entry<'a> {
    pub planned: &'a Planned,
    pub folded: Folded<'a>,
}

pub enum Folded<'a> {
    /// The other members that it stands for.
    Likes(Vec<&'a Planned>),
    /// The same for a new member that has the values of one that exists, and so needs no detail.
    NewLike(&'a Planned, Vec<&'a Planned>),
}

/// The steps at any depth, each before those of what it holds.
pub fn entries(plan: &[Planned], is_folded: bool) -> Vec<Entry<'_>> {
    let single = |planned| Entry { planned, folded: Folded::Likes(Vec::new()) };
    let (mut all, mut rest) = (Vec::new(), Vec::from_iter(plan.iter().rev().map(single)));
    while let Some(entry) = rest.pop() {
        let Planned { resource, children, .. } = entry.planned;
        match entry.folded {
            Folded::NewLike(..) => {}
            _ if is_folded && resource.type_name.ends_with("Group") => {
                rest.extend(fold(children).into_iter().rev());
            }
            _ => rest.extend(children.iter().rev().map(single)),
        }
        all.push(entry);
    }
    all
}

fn fold(members: &[Planned]) -> Vec<Entry<'_>> {
    let mut kinds = Vec::<Vec<&Planned>>::new();
    for member in members {
        let is_like =
            |kind: &&mut Vec<&Planned>| Names::of(kind[0], member).same_step(kind[0], member);
        match kinds.iter_mut().rev().take(MOST_KINDS).find(is_like) {
            Some(kind) => kind.push(member),
            None => kinds.push(vec![member]),
        }
    }
    let staying = members.iter().filter(|it| matches!(it.step, Step::Change(_)));
    let staying = Vec::from_iter(staying.take(MOST_KINDS));
    let mut entries = Vec::new();
    for mut kind in kinds {
        let first = kind[0];
        let model = staying.iter().find(|old| Names::of(old, first).has_model(old, first));
        if let Some(model) = model {
            entries
                .push(Entry { planned: first, folded: Folded::NewLike(model, kind.split_off(1)) });
        } else if kind.len() >= FEWEST {
            entries.push(Entry { planned: first, folded: Folded::Likes(kind.split_off(1)) });
        } else {
            let single = |planned| Entry { planned, folded: Folded::Likes(Vec::new()) };
            entries.extend(kind.into_iter().map(single));
        }
    }
    entries
}

/// The names of two members. Where each has its own in a text, they count as the same.
#[derive(Clone, Copy)]
struct Names<'a>(&'a str, &'a str);

impl<'a> Names<'a> {
    fn of(a: &'a Planned, b: &'a Planned) -> Self {
        Self(&a.resource.name, &b.resource.name)
    }

    /// Whether two steps do the same, to the same new values, at every depth.
    fn same_step(self, a: &Planned, b: &Planned) -> bool {
        let flags = |it: &Planned| (it.step, it.loses_data, it.uncertain, it.irreversible);
        let is_plain = |it: &Planned| it.moved_from.is_none() && it.imports.is_none();
        let mut differences = a.differences.iter().zip(&b.differences);
        flags(a) == flags(b)
            && is_plain(a)
            && is_plain(b)
            && (&a.resource.type_name, &a.reason) == (&b.resource.type_name, &b.reason)
            && (a.differences.len(), a.children.len()) == (b.differences.len(), b.children.len())
            && differences.all(|(a, b)| a.property == b.property && self.same(&a.new, &b.new))
            // The depth of nesting is limited, which bounds the recursion.
            && a.children.iter().zip(&b.children).all(|(a, b)| self.same_step(a, b))
    }

    /// Whether a new nested stack is given what an old one is, as far as that is known.
    fn has_model(self, old: &Planned, new: &Planned) -> bool {
        let is_plain = |it: &&Planned| it.step == Step::Create && it.imports.is_none();
        let is_same = |(name, value): (&String, &Value)| {
            new.differences.iter().any(|it| it.unknown && it.property == *name)
                || old.resource.properties.get(name).is_some_and(|old| self.same(old, value))
        };
        !new.children.is_empty()
            && old.resource.type_name == new.resource.type_name
            && Planned::flatten(std::slice::from_ref(new)).iter().all(is_plain)
            && new.resource.properties.iter().all(is_same)
    }

    fn same(self, a: &Value, b: &Value) -> bool {
        if a == b {
            return true;
        }
        let (a, b) = (a.to_string(), b.to_string());
        let (mut a, mut b) = (a.as_str(), b.as_str());
        while !(a.is_empty() && b.is_empty()) {
            let past_names = a.strip_prefix(self.0).zip(b.strip_prefix(self.1));
            let past_one = || {
                let first = a.chars().next()?;
                a.strip_prefix(first).zip(b.strip_prefix(first))
            };
            let Some(rest) = past_names.filter(|it| it.0.len() < a.len()).or_else(past_one) else {
                return false;
            };
            (a, b) = rest;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Names;

    #[test]
    fn values_are_the_same_if_only_the_members_names_differ() {
        let same = |a, b| Names("0", "12").same(&json!({"v": a}), &json!({"v": b}));
        assert!(same("10.0.0.0 web0", "10.0.0.12 web12"));
        assert!(same("x", "x"));
        assert!(!same("web0", "web13"));
        assert!(!same("web0 small", "web12 large"));
    }
}
