//! Tells the edits that force a replacement from the differences that only look like them.

use cresset_sdk::prelude::*;

/// What a template changes of a resource.
///
/// Drift is no edit: the comparison starts from the properties that the template gave
/// last, whatever `observe` has seen since. Nor is an empty value in place of none.
pub struct Edits {
    plan: Plan,
    health: Health,
}

impl Edits {
    /// The edits that a plan asks about.
    pub fn of(plan: &Plan) -> Self {
        Self::since(context::fact("properties"), plan, context::health())
    }

    fn since(recorded: Value, plan: &Plan, health: Health) -> Self {
        let mut edits = Self { plan: plan.clone(), health };
        if recorded.is_object() {
            edits.plan.old = recorded;
        }
        let old = Draft::new(edits.plan.old.clone(), &[]);
        let changed = Vec::from_iter(edits.plan.changed().into_iter().map(str::to_owned));
        for name in changed.iter().filter(|it| !old.is_given(it) && !plan.new.is_given(it)) {
            edits.ignore(name);
        }
        edits
    }

    /// Whether the template changes this property, or may.
    pub fn has(&self, property: &str) -> bool {
        self.plan.changes(property)
    }

    /// The value that the template gave a property last.
    pub fn old(&self, property: &str) -> &Value {
        self.plan.old.at(property)
    }

    /// Takes a property for unchanged, whatever its new value is.
    pub fn ignore(&mut self, property: &str) {
        if let Some(old) = self.plan.old.as_object_mut() {
            self.plan.new.set(property, Value::Null);
            old.shift_remove(property);
        }
    }

    /// Takes a changed property for unchanged if `is_met` says, of its old and its new
    /// value, that the resource has what the new one asks for.
    pub fn ignore_if(
        &mut self,
        property: &str,
        is_met: impl FnOnce(&Value, &Value) -> Result<bool>,
    ) -> Result<()> {
        let new = &self.plan.new;
        let is_open = self.has(property) && new.is_known(property);
        if is_open && is_met(self.old(property), new.get(property))? {
            self.ignore(property);
        }
        Ok(())
    }

    /// What the schema of `T` makes of the edits. A resource that is broken, or that its
    /// user has marked, is replaced.
    pub fn verdict<T: Property>(&self) -> Verdict {
        match self.health {
            Health::Broken | Health::Marked if self.plan.proposal.change == Change::Refuse => {
                Verdict::new(Change::Replace).reason("it is unhealthy")
            }
            Health::Broken | Health::Marked => self.plan.proposal.clone(),
            _ => self.plan.if_healthy::<T>(),
        }
    }

    /// The same for a type with an `update`, which deals with drift and with whatever
    /// a failed action has left.
    pub fn verdict_or_update<T: Property>(&self) -> Verdict {
        let mut update = Verdict::new(Change::InPlace);
        if self.health == Health::Unfinished {
            update = update.reason("the last action failed");
        }
        self.verdict::<T>().or_worse(update)
    }
}

/// The id that a name or an id stands for. None if it finds nothing or too much, which
/// is for the create to report.
pub fn id_of(kind: &Kind, name_or_id: &str) -> Result<Option<String>> {
    if name_or_id.is_empty() {
        return Ok(None);
    }
    found(kind.find(name_or_id))
}

/// What a look-up found, or none if it found nothing or too much.
pub fn found<T>(result: Result<T>) -> Result<Option<T>> {
    Ok(result.unless(ErrorKind::NotFound).unless(ErrorKind::Ambiguous)?.flatten())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Properties)]
    struct Disk {
        zone: Option<String>,
        #[property(update_allowed)]
        name: Option<String>,
    }

    fn edits(recorded: Value, observed: Value, new: Draft, health: Health) -> Edits {
        let plan = Plan::new(observed, new, false, Verdict::new(Change::Replace));
        Edits::since(recorded, &plan, health)
    }

    fn sound(old: Value, new: Draft) -> Edits {
        edits(old.clone(), old, new, Health::Sound)
    }

    #[test]
    fn an_empty_value_is_the_same_as_none_and_an_unknown_one_is_not() {
        let change = |old, new| sound(old, new).verdict::<Disk>().change;
        assert_eq!(change(json!({}), Draft::new(json!({"zone": ""}), &[])), Change::Unchanged);
        assert_eq!(change(json!({"zone": ""}), Draft::new(json!({}), &[])), Change::Unchanged);
        let unknown = Draft::new(json!({"zone": null}), &["/zone"]);
        assert_eq!(change(json!({}), unknown), Change::Replace);
    }

    #[test]
    fn drift_is_put_back_in_place_even_where_an_edit_would_replace() {
        let new = Draft::new(json!({"zone": "a"}), &[]);
        let drifted = edits(json!({"zone": "a"}), json!({"zone": "b"}), new, Health::Sound);
        assert_eq!(drifted.verdict_or_update::<Disk>().change, Change::InPlace);
    }

    #[test]
    fn an_edit_that_is_met_already_leaves_the_others_to_decide() {
        let mut edits = sound(json!({}), Draft::new(json!({"zone": "a", "name": "n"}), &[]));
        assert_eq!(edits.verdict::<Disk>().change, Change::Replace);
        edits.ignore_if("zone", |_, new| Ok(new == "a")).unwrap();
        assert_eq!(edits.verdict::<Disk>(), Verdict::new(Change::InPlace).property("name"));
    }

    #[test]
    fn a_marked_resource_is_replaced_without_any_edit() {
        let marked = edits(json!({}), json!({}), Draft::new(json!({}), &[]), Health::Marked);
        assert_eq!(marked.verdict_or_update::<Disk>().change, Change::Replace);
    }
}
