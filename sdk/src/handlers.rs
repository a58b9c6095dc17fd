//! A resource type as a table of functions.
//!
//! This is all the generic code that a plugin compiles. The exports themselves
//! are compiled once, with the SDK.

use serde_json::Value;

use crate::signals::Message;
use crate::stacks::Child;
use crate::{
    Draft, Error, Existing, Observation, Ordering, Outcome, Plan, Resource, Result, State, Verdict,
    context,
};

/// The methods of one type, with its properties as JSON.
#[cfg_attr(not(target_family = "wasm"), allow(dead_code))]
pub struct Handlers {
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) create: fn(&Value) -> Result<Outcome>,
    pub(crate) delete: fn(&Value) -> Result<()>,
    pub(crate) validate: fn(&mut Draft) -> Result<()>,
    pub(crate) plan: fn(&Plan) -> Result<Verdict>,
    pub(crate) order: fn(&Draft) -> Result<Ordering>,
    pub(crate) observe: fn(&Value) -> Result<Observation>,
    pub(crate) attribute: fn(&Value, &str, &[Value]) -> Result<Value>,
    pub(crate) expand: fn(&Draft) -> Result<Option<Child>>,
    pub(crate) upgrade_state: fn(&str, &mut State) -> Result<()>,
    pub(crate) update: fn(&Value, &Value) -> Result<Outcome>,
    pub(crate) import_existing: fn(&Value, &Existing) -> Result<Outcome>,
    pub(crate) suspend: fn(&Value) -> Result<()>,
    pub(crate) resume: fn(&Value) -> Result<()>,
    pub(crate) snapshot: fn(&Value) -> Result<Value>,
    pub(crate) restore: fn(&Value, &Value) -> Result<Outcome>,
    pub(crate) delete_snapshot: fn(&Value, &Value) -> Result<()>,
    pub(crate) prepare_replace: fn(&Value) -> Result<()>,
    pub(crate) undo_replace: fn(&Value) -> Result<()>,
    pub(crate) signal: fn(&Value, &Message) -> Result<Option<String>>,
}

impl Handlers {
    /// The table for a type.
    pub const fn of<T: Resource>() -> Self {
        Self {
            name: T::NAME,
            aliases: T::ALIASES,
            create: |it| read::<T>(it)?.create(),
            delete: |it| read::<T>(it).map_or_else(unreadable, |it| it.delete()),
            validate: T::validate,
            plan: |plan| match read::<T>(&plan.old) {
                Ok(old) => old.plan(plan),
                Err(error) => unreadable(error).map(|()| plan.proposal.clone()),
            },
            order: T::order,
            observe: |it| read_partial::<T>(it)?.observe(),
            attribute: |it, name, path| read_partial::<T>(it)?.attribute_at(name, path),
            expand: T::expand,
            upgrade_state: T::upgrade_state,
            update: |old, new| read::<T>(new)?.update(&read(old)?),
            import_existing: |it, existing| read_partial::<T>(it)?.import_existing(existing),
            suspend: |it| read::<T>(it)?.suspend(),
            resume: |it| read::<T>(it)?.resume(),
            snapshot: |it| read::<T>(it)?.snapshot(),
            restore: |it, saved| read::<T>(it)?.restore(saved),
            delete_snapshot: |it, saved| read::<T>(it)?.delete_snapshot(saved),
            prepare_replace: |it| read::<T>(it)?.prepare_replace(),
            undo_replace: |it| read::<T>(it)?.undo_replace(),
            signal: |it, message| read::<T>(it)?.signal(message),
        }
    }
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
    for (name, value) in properties.as_object().into_iter().flatten().filter(|it| !it.1.is_null()) {
        base[name] = value.clone();
    }
    base
}

/// Properties that cannot be read have failed the create before it made
/// anything, and must not stand in the way of a delete or a replacement.
fn unreadable(error: Error) -> Result<()> {
    let untouched = context::physical_id().is_none() && context::ledger().is_empty();
    if untouched { Ok(()) } else { Err(error) }
}
