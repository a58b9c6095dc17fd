//! Tells the changes that an update makes from those that only say the same in other words.

use serde_json::{Value, json};

use super::fields::extra;
use super::references;
use crate::cloud::Kind;
use crate::{
    Change, Draft, Effects, Health, Object, Plan, Property, Result, ValueExt, Verdict, context,
};

/// A plan, from which a type strikes what is no change.
#[must_use]
pub struct Changes {
    plan: Plan,
    /// Properties that cannot change in place after all, each with the reason.
    refused: Vec<(&'static str, &'static str)>,
}

impl Changes {
    /// Starts from the plan for a type. Where a change would replace the resource, an empty
    /// value and an absent one are the same.
    pub fn of<T: Property>(plan: &Plan) -> Self {
        let mut changes = Self { plan: plan.clone(), refused: Vec::new() };
        let is_empty = |value: &Value| value.is_null() || value == "" || *value == json!([]);
        for name in plan.changed().into_iter().filter(|name| T::change_of(name).is_none()) {
            changes.strike_if(name, |new| is_empty(new) && is_empty(plan.old.at(name)));
        }
        changes
    }

    /// The properties that the resource is to have.
    pub fn new_properties(&self) -> &Draft {
        &self.plan.new
    }

    /// Whether a property changes, or may.
    pub fn has(&self, property: &str) -> bool {
        self.plan.changes(property)
    }

    /// Strikes a property whose new value, null if it is absent, describes the object as it is.
    pub fn strike_if(&mut self, property: &str, is_so: impl FnOnce(&Value) -> bool) {
        let Plan { old, new, .. } = &mut self.plan;
        if new.is_known(property) && old.is_object() && is_so(new.get(property)) {
            old[property] = new.get(property).clone();
        }
    }

    /// Strikes a property that names the object in use. The old name does not matter, as it
    /// may be gone or mean another object by now.
    pub fn strike_name(&mut self, property: &str, kind: &Kind, in_use: &str) -> Result<()> {
        if self.has(property) && !in_use.is_empty() {
            let id = references::at(kind, &self.plan.new, property)?;
            self.strike_if(property, |_| id.as_deref() == Some(in_use));
        }
        Ok(())
    }

    /// Strikes a property that is, or stands for, the project that owns the object.
    pub fn strike_owner(&mut self, property: &str, owner: &Value) {
        self.strike_if(property, |new| match new.as_str().unwrap_or_default() {
            "" => *owner == context::project_id(),
            project => owner == project,
        });
    }

    /// Strikes a property that is the same once the names in it are ids. `place` is a pointer
    /// from the property, or from each of its items if it is a list, to a name.
    pub fn strike_names_in(&mut self, property: &str, place: &str, kind: &Kind) -> Result<()> {
        if self.has(property) && self.plan.new.is_known(property) {
            let old = with_ids(self.plan.old.at(property), place, kind)?;
            let new = with_ids(self.plan.new.get(property), place, kind)?;
            self.strike_if(property, |_| old == new);
        }
        Ok(())
    }

    /// Refuses an update in place that would touch a property.
    pub fn refuse(&mut self, property: &'static str, why: &'static str) {
        self.refused.push((property, why));
    }

    /// What the changes that are left take.
    pub fn verdict<T: Property>(&self) -> Verdict {
        let verdict = match context::health() {
            Health::Sound => self.plan.if_healthy::<T>(),
            Health::Unfinished => {
                self.plan.if_healthy::<T>().or_worse(Verdict::new(Change::InPlace))
            }
            _ => self.plan.proposal.clone(),
        };
        // A value that is not known yet may well turn out the same.
        match self.refused.iter().find(|(name, _)| self.plan.new.is_known(name) && self.has(name)) {
            Some((name, why)) if verdict.change == Change::InPlace => {
                Verdict::new(Change::Refuse).property(name).reason(*why)
            }
            _ => verdict,
        }
    }
}

fn with_ids(value: &Value, place: &str, kind: &Kind) -> Result<Value> {
    let mut value = value.clone();
    let items = match &mut value {
        Value::Array(items) => items.as_mut_slice(),
        single => std::slice::from_mut(single),
    };
    for name in items.iter_mut().filter_map(|item| item.pointer_mut(place)) {
        if let Some(id) = references::id(kind, name.as_str().unwrap_or_default())? {
            *name = id.into();
        }
    }
    Ok(value)
}

/// The effects of an update that changes `show`, and the attribute named after each
/// property or extra field that it changes. `others` pairs a property with further attributes.
pub fn effects_of<T: Property>(plan: &Plan, others: &[(&str, &[&str])]) -> Effects {
    let mut effects = Effects::contained().changing(&["show"]);
    let mut changed = plan.changed();
    // Any other property that differs is only spelt another way, or this would be no update.
    changed.retain(|name| T::change_of(name).is_some());
    let extra = extra::<T>();
    if changed.contains(&extra) {
        let sides = [plan.old.at(extra), plan.new.get(extra)];
        if !sides[1].is_object() {
            return Effects::unknown();
        }
        let names = sides.into_iter().filter_map(Value::as_object).flat_map(Object::keys);
        let differs = |name: &&str| plan.changes(&format!("/{extra}/{name}"));
        changed.extend(names.map(String::as_str).filter(differs));
    }
    for (_, attributes) in others.iter().filter(|(property, _)| changed.contains(property)) {
        effects = effects.changing(attributes);
    }
    effects.changing(&changed)
}
