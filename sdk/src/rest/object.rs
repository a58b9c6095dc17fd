//! The life of one object, as its kind declares it.

use serde_json::{Value, json};

use super::gate::{self, Turn};
use super::mapping::{self, Role};
use super::{Fields, defaults, marks};
use crate::cloud::{self, Collection, Handle, Kind, Lock, Method, Update};
use crate::{Existing, Property, Result, ValueExt, context};

/// The key of the marker of the resource's one object.
pub const MARKER_KEY: &str = "object";

/// Makes an object, exactly once, and waits until it is ready. `key` tells apart the objects of one
/// resource. It needs the kind's `manage` right, and the right to set whatever a create cannot.
pub fn make(kind: &Kind, key: &str, fields: Fields) -> Result<(Handle, Value)> {
    make_then(&kind.all(), (key, fields), &[], |_| Ok(()))
}

/// Makes the resource's object, whose id becomes the physical id.
pub fn create(kind: &Kind, fields: Fields) -> Result<(Handle, Value)> {
    make_then(&kind.all(), (MARKER_KEY, fields), &[], Handle::make_physical)
}

/// Like [`create`], for a kind that has names. It notes the object's [`defaults`].
pub fn create_named(kind: &Kind, fields: Fields) -> Result<(Handle, Value)> {
    create_in(&kind.all(), fields, &["name"], kind.varying, &[])
}

/// `names` get a generated name unless they are given, and `noted` are the fields whose defaults
/// to note. The object may share a gate with one of its `neighbours`.
pub(super) fn create_in(
    within: &Collection,
    mut fields: Fields,
    names: &[&str],
    noted: &[&str],
    neighbours: &[Handle],
) -> Result<(Handle, Value)> {
    let given = Value::from(fields.clone());
    for name in names.iter().filter(|name| given.get(name).is_none()) {
        fields.set(name, context::physical_name());
    }
    let (object, body) =
        make_then(within, (MARKER_KEY, fields), neighbours, Handle::make_physical)?;
    defaults::note(&unmarked(&within.kind, body.clone()), &given, noted)?;
    Ok((object, body))
}

/// Takes over an object for a resource with these properties, and gives its body.
pub fn import(kind: &Kind, existing: &Existing, properties: &impl Property) -> Result<Value> {
    let (_, body) = kind.import(existing)?;
    defaults::note(&body, &Fields::of(properties).into(), kind.varying).map(|()| body)
}

fn make_then(
    within: &Collection,
    (key, mut fields): (&str, Fields),
    neighbours: &[Handle],
    made: fn(&Handle) -> Result<()>,
) -> Result<(Handle, Value)> {
    let kind = &within.kind;
    let tags = take_tags(kind, &mut fields).filter(|tags| !tags.items("").is_empty());
    let whole = Value::from(fields.clone());
    let (marker, displaced) = marks::put(kind, key, &mut fields);
    let request = within.creation(fields.into())?;
    let namesakes = wait_for_namesakes(kind, &whole)?;
    let turn = Turn::at(&Vec::from_iter(within.parent().into_iter().chain(neighbours.to_vec())))?;
    let (object, mut body) = turn.send(kind, || within.create_with(&marker, &request))?;
    made(&object)?;
    drop(namesakes);
    // The object is in the ledger now. Only a twin would need the marker, and keeps it.
    if let Some(displaced) = displaced {
        if !kind.ready.is_empty() {
            await_ready(&object, body, &turn)?;
        }
        body = send_update(
            &object,
            if kind.changed_by == Update::PutAll { whole } else { displaced },
            &turn,
        )?;
    }
    if let Some(tags) = tags {
        set_tags(&object, &tags)?;
    }
    let body = await_ready(&object, body, &turn)?;
    Ok((object, body))
}

/// Two creates with one key that repeats could each take the other's object for its own.
fn wait_for_namesakes(kind: &Kind, fields: &Value) -> Result<Option<Lock>> {
    let key = Value::from_iter(kind.natural_key.iter().map(|field| fields.at(field).clone()));
    kind.key_repeats.then(|| cloud::lock(kind.service, &format!("{} {key}", kind.name))).transpose()
}

/// Applies [changed](Fields::changed) fields to the resource's object, and gives its body.
pub fn update(kind: &Kind, fields: Fields) -> Result<Value> {
    update_with(kind, fields, &["name"], Fields::default())
}

/// `names` get a generated name when they are removed. `all` are the fields that a PUT of the
/// whole object repeats.
pub(super) fn update_with(
    kind: &Kind,
    mut fields: Fields,
    names: &[&str],
    mut all: Fields,
) -> Result<Value> {
    let object = kind.physical()?;
    let turn = Turn::at(std::slice::from_ref(&object))?;
    let mut body = object.read()?;
    // An action that was cut off may have left it changing, and then it takes no change.
    if !kind.ready.is_empty() && !kind.ready.contains(&object.status(&body)) {
        body = gate::at_rest(&object).map_or(Ok(None), |it| object.wait(&it))?.unwrap_or(body);
    }
    fields.remember_defaults(kind, &body)?;
    for name in names {
        if fields.get(name).is_some_and(Value::is_null) {
            fields.set(name, default_name(kind, name, &body)?);
        } else if all.get(name).is_none() && !body[name].is_null() {
            all.set(name, body[name].clone());
        }
    }
    marks::keep(kind, &mut fields, &body);
    fields.omit_met(&body, kind.unordered);
    if let Some(tags) = take_tags(kind, &mut fields) {
        set_tags(&object, &tags)?;
    }
    if !fields.is_empty() {
        if kind.changed_by == Update::PutAll {
            marks::keep(kind, &mut all, &body);
            fields = fields.over(all);
        }
        body = send_update(&object, fields.into(), &turn)?;
    }
    let body = await_ready(&object, body, &turn)?;
    Fields::finish_update()?;
    Ok(body)
}

/// Sets fields of an object that is not the resource's own, in its turn.
pub fn change(object: &Handle, fields: Value) -> Result<()> {
    let turn = Turn::at(std::slice::from_ref(object))?;
    send_update(object, fields, &turn)?;
    turn.wait()
}

/// Deletes the resource's objects of a kind, each in its turn.
pub fn delete(kind: &Kind) -> Result<()> {
    for object in kind.owned().iter().rev() {
        let turn = Turn::at(std::slice::from_ref(object))?;
        context::progress(&format!("waiting for {object} to be deleted"));
        turn.send(kind, || object.delete())?;
        turn.wait()?;
    }
    Ok(())
}

/// The name for an object, with this body, whose template gives none any more.
fn default_name(kind: &Kind, field: &str, body: &Value) -> Result<Value> {
    let known = defaults::of(kind, field)?.filter(|name| *name != body[field]);
    let name = known.unwrap_or_else(|| context::physical_name().into());
    defaults::remember(kind, &json!({field: name}))?;
    Ok(name)
}

fn take_tags(kind: &Kind, fields: &mut Fields) -> Option<Value> {
    if kind.tags_path.is_empty() { None } else { fields.take("tags") }
}

fn set_tags(object: &Handle, tags: &Value) -> Result<()> {
    let request = object.request(Method::Put, object.within.kind.tags_path);
    request.json(&json!({"tags": tags.items("")})).repeatable().map(drop)
}

fn send_update(object: &Handle, fields: Value, turn: &Turn) -> Result<Value> {
    let body = turn.send(&object.within.kind, || object.update(fields.clone()))?;
    // The answer need not show the object.
    if object.within.of(&body).is_ok() { Ok(body) } else { object.read() }
}

/// Waits until an object with this body has stopped changing, and fails unless it is well.
fn await_ready(object: &Handle, mut body: Value, turn: &Turn) -> Result<Value> {
    let Kind { ready, pending, failed, degraded, .. } = object.within.kind;
    let is_unwell = |body: &Value| [failed, degraded].concat().contains(&object.status(body));
    let status = object.status(&body);
    let is_changing =
        if ready.is_empty() { pending.contains(&status) } else { !ready.contains(&status) };
    if let Some(condition) = gate::at_rest(object).filter(|_| is_changing && !is_unwell(&body)) {
        context::progress(&format!("waiting for {object} to be ready"));
        body = match object.wait(&condition)? {
            Some(body) => body,
            None => object.read()?,
        };
    }
    if is_unwell(&body) { Err(object.failure(&body)) } else { turn.wait().map(|()| body) }
}

/// The body of the resource's object without its marker, or null if it is gone.
pub fn show(kind: &Kind) -> Result<Value> {
    if context::physical_id().is_none() {
        return Ok(Value::Null);
    }
    Ok(unmarked(kind, kind.physical()?.get()?.unwrap_or_default()))
}

/// A body without any marker, its own or one of what it holds.
pub fn unmarked(kind: &Kind, mut body: Value) -> Value {
    marks::hide(kind, &mut body);
    body
}

/// The fields of a type that get a generated name.
pub(super) fn names_of<T: Property>() -> Vec<&'static str> {
    let all = mapping::each(T::MAPPINGS).into_iter();
    all.filter(|property| property.role == Role::Name).map(|property| property.field).collect()
}
