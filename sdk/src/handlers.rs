//! A resource type as a table of functions.
//!
//! This is all the generic code that a plugin compiles. The exports themselves
//! are compiled once, with the SDK.

use serde_json::Value;

use crate::signals::Message;
use crate::stacks::Child;
use crate::{
    Claim, Draft, Effects, Error, Existing, Observation, Ordering, Outcome, Plan, Resource, Result,
    State, Verdict, context,
};

/// The methods of one type, with its properties as JSON. The optimiser drops the
/// code of each export that has none.
#[allow(clippy::type_complexity)]
#[cfg_attr(not(target_family = "wasm"), allow(dead_code))]
pub struct Handlers {
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) create: fn(&Value) -> Result<Outcome>,
    pub(crate) delete: fn(&Value) -> Result<()>,
    pub(crate) validate: Option<fn(&mut Draft) -> Result<()>>,
    pub(crate) plan: Option<fn(&Plan) -> Result<Verdict>>,
    pub(crate) effects: Option<fn(&Plan) -> Result<Effects>>,
    pub(crate) claims: Option<fn(&Draft, bool) -> Result<Vec<Claim>>>,
    pub(crate) order: Option<fn(&Draft) -> Result<Ordering>>,
    pub(crate) observe: Option<fn(&Value) -> Result<Observation>>,
    pub(crate) attribute: Option<fn(&Value, &str, &[Value]) -> Result<Value>>,
    pub(crate) expand: Option<fn(&Draft) -> Result<Option<Child>>>,
    pub(crate) upgrade_state: Option<fn(&str, &mut State) -> Result<()>>,
    pub(crate) update: Option<fn(&Value, &Value) -> Result<Outcome>>,
    pub(crate) import_existing: Option<fn(&Value, &Existing) -> Result<Outcome>>,
    pub(crate) suspend: Option<fn(&Value) -> Result<()>>,
    pub(crate) resume: Option<fn(&Value) -> Result<()>>,
    pub(crate) snapshot: Option<fn(&Value) -> Result<Value>>,
    pub(crate) restore: Option<fn(&Value, &Value) -> Result<Outcome>>,
    pub(crate) delete_snapshot: Option<fn(&Value, &Value) -> Result<()>>,
    pub(crate) prepare_replace: Option<fn(&Value) -> Result<()>>,
    pub(crate) undo_replace: Option<fn(&Value) -> Result<()>>,
    pub(crate) signal: Option<fn(&Value, &Message) -> Result<Option<String>>>,
}

impl Handlers {
    /// The table for a type.
    pub const fn of<T: Resource>() -> Self {
        macro_rules! optional {
            ($export:literal, $handler:expr) => {
                if includes(T::EXPORTS, $export) { Some($handler) } else { None }
            };
        }
        Self {
            name: T::NAME,
            aliases: T::ALIASES,
            create: |it| read::<T>(it)?.create(),
            delete: |it| read::<T>(it).map_or_else(unreadable, |it| it.delete()),
            validate: optional!("validate", T::validate),
            plan: optional!("plan", |plan| match read::<T>(&plan.old) {
                Ok(old) => old.plan(plan),
                Err(error) => unreadable(error).map(|()| plan.proposal.clone()),
            }),
            effects: optional!("effects", |plan| read::<T>(&plan.old)?.effects(plan)),
            claims: optional!("claims", T::claims),
            order: optional!("order", T::order),
            observe: optional!("observe", |it| read_partial::<T>(it)?.observe()),
            attribute: optional!("attribute", |it, name, path| read_partial::<T>(it)?
                .attribute_at(name, path)),
            expand: optional!("expand", T::expand),
            upgrade_state: optional!("upgrade-state", T::upgrade_state),
            update: optional!("update", |old, new| read::<T>(new)?.update(&read(old)?)),
            import_existing: optional!("import-existing", |it, existing| read_partial::<T>(it)?
                .import_existing(existing)),
            suspend: optional!("suspend", |it| read::<T>(it)?.suspend()),
            resume: optional!("resume", |it| read::<T>(it)?.resume()),
            snapshot: optional!("snapshot", |it| read::<T>(it)?.snapshot()),
            restore: optional!("restore", |it, saved| read::<T>(it)?.restore(saved)),
            delete_snapshot: optional!("delete-snapshot", |it, saved| read::<T>(it)?
                .delete_snapshot(saved)),
            prepare_replace: optional!("prepare-replace", |it| read::<T>(it)?.prepare_replace()),
            undo_replace: optional!("undo-replace", |it| read::<T>(it)?.undo_replace()),
            signal: optional!("signal", |it, message| read::<T>(it)?.signal(message)),
        }
    }
}

const fn includes(mut names: &[&str], wanted: &str) -> bool {
    while let [name, rest @ ..] = names {
        if name.eq_ignore_ascii_case(wanted) {
            return true;
        }
        names = rest;
    }
    false
}

#[inline(never)]
fn read<T: Resource>(properties: &Value) -> Result<T> {
    T::from_value(properties)
}

/// A resource with an `external_id` need not give its required properties.
#[inline(never)]
fn read_partial<T: Resource>(properties: &Value) -> Result<T> {
    read(properties).or_else(|_| read(&laid_over(T::blank(), properties)))
}

fn laid_over(mut base: Value, properties: &Value) -> Value {
    // The host gives the empty text for a required one that is missing, and that is no choice.
    let is_given = |(_, value): &(&String, &Value)| !value.is_null() && *value != "";
    for (name, value) in properties.as_object().into_iter().flatten().filter(is_given) {
        base[name] = match base[name].take() {
            inner @ Value::Object(_) if value.is_object() => laid_over(inner, value),
            _ => value.clone(),
        };
    }
    base
}

/// Properties that cannot be read have failed the create before it made
/// anything, and must not stand in the way of a delete or a replacement.
fn unreadable(error: Error) -> Result<()> {
    let untouched = context::physical_id().is_none() && context::ledger().is_empty();
    if untouched { Ok(()) } else { Err(error) }
}
