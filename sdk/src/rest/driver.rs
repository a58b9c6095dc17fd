//! The steps of a declared type.

use serde_json::{Value, json};

use super::fields::extra;
use super::mapping::{self, Mapped, Role};
use super::{Changes, Drift, Fields, Rest, defaults, effects_of, needs, object, references};
use crate::cloud::{Collection, Handle, Kind, Update};
use crate::{
    Attributes, Draft, Effects, Error, ErrorKind, Existing, Observation, Outcome, Plan, Result,
    ResultExt, ValueExt, Verdict, context,
};

pub(super) fn properties<T: Rest>() -> Vec<&'static Mapped> {
    mapping::each(T::MAPPINGS)
}

fn outcome<T: Rest>(body: Value) -> Outcome {
    Outcome::new().pick::<T::Picked>(&object::unmarked(&T::KIND, body))
}

/// The outcome for an object that has just become the resource's.
fn first_outcome<T: Rest>(body: Value) -> Result<Outcome> {
    if T::KIND.id_is_url {
        context::set_physical_id(body.text(T::KIND.id_field))?;
    }
    Ok(outcome::<T>(body))
}

/// The collection that the `parent` properties lead to, or none if one of them is not given.
fn collection<T: Rest>(values: &Value) -> Result<Option<Collection>> {
    let mut holder: Option<Handle> = None;
    let within = |holder: &Option<Handle>, kind: &Kind| {
        holder.as_ref().map_or_else(|| kind.all(), |holder| holder.children(kind))
    };
    for property in properties::<T>().into_iter().filter(|it| it.role == Role::Parent) {
        let name = values.read::<Option<String>>(property.name)?.filter(|name| !name.is_empty());
        let Some((name, kind)) = name.zip(property.refers) else { return Ok(None) };
        let all = within(&holder, kind);
        let id = if holder.is_none() { references::find(kind, &name)? } else { all.find(&name)? };
        holder = Some(all.at(&id));
    }
    Ok(Some(within(&holder, &T::KIND)))
}

/// The same for a query. A name that finds nothing, or too much, is for the action to report.
pub(super) fn collection_if_known<T: Rest>(draft: &Draft) -> Result<Option<Collection>> {
    let found = collection::<T>(draft.get("")).unless(ErrorKind::NotFound);
    Ok(found.unless(ErrorKind::Ambiguous)?.flatten().flatten())
}

/// The fields whose defaults are noted.
fn noted<T: Rest>() -> Vec<&'static str> {
    let changed = properties::<T>().into_iter().filter(|it| it.is_changed() && it.is_sent());
    let fields = changed.filter(|it| it.refers.is_none() && it.each.is_empty()).map(|it| it.field);
    if T::KIND.varying.is_empty() { fields.collect() } else { T::KIND.varying.to_vec() }
}

/// Gives the fields the service's names and forms.
fn translate<T: Rest>(fields: &mut Fields, extras: &Value) -> Result<()> {
    let own = || properties::<T>().into_iter().filter(|it| extras.get(it.name).is_none());
    own().filter(|it| !it.is_sent()).for_each(|property| fields.omit(&[property.name]));
    // All are taken out first, since one property's name may be another's field.
    let taken = own().filter_map(|it| Some((it, fields.take(it.name)?)));
    for (property, value) in Vec::from_iter(taken) {
        let mut one = Fields::default();
        one.set(property.name, value);
        if let Some(kind) = property.refers {
            one.resolve(property.name, kind, property.name)?;
        }
        let value = one.take(property.name).filter(|_| extras.get(property.field).is_none());
        match value {
            Some(Value::Array(items)) if !property.each.is_empty() => {
                let wrapped = items.into_iter().map(|item| json!({property.each: item}));
                fields.set(property.field, Value::from_iter(wrapped));
            }
            Some(value) => fields.set(property.field, value),
            None => {}
        }
    }
    std::mem::take(&mut fields.translated)
        .into_iter()
        .for_each(|(field, it)| fields.set(&field, it));
    Ok(())
}

/// All that a create sends. An empty text or list counts as left out, as a template's unused
/// parameters are.
fn all_fields<T: Rest>(resource: &T) -> Result<Fields> {
    let mut fields = Fields::of(resource);
    for property in properties::<T>().into_iter().filter(|it| it.role != Role::Name) {
        fields.omit_if(property.name, "");
        if !property.is_optional {
            fields.omit_if(property.name, json!([]));
            fields.omit_if(property.name, json!({}));
        }
    }
    resource.creating(&mut fields)?;
    translate::<T>(&mut fields, resource.to_value().at(extra_or_none::<T>()))?;
    Ok(fields)
}

/// The path of the further fields, or one that leads nowhere.
fn extra_or_none<T: Rest>() -> &'static str {
    Some(extra::<T>()).filter(|name| !name.is_empty()).unwrap_or("/")
}

#[doc(hidden)]
pub fn validate<T: Rest>(draft: &mut Draft) -> Result<()> {
    T::validate(draft)?;
    needs::require_kind(&T::KIND)?;
    needs::warn::<T>(&T::KIND, draft);
    Ok(())
}

/// Refuses an `extra` field that has the name of a property.
pub fn keep_properties_out_of_extra<T: Rest>(draft: &Draft) -> Result<()> {
    let extra = extra_or_none::<T>();
    let is_among = |it: &&Mapped| it.role != Role::Extra && draft.get(extra).get(it.name).is_some();
    match properties::<T>().into_iter().find(is_among) {
        Some(it) => Err(Error::invalid(format!("{extra}: give {:?} as a property", it.name))),
        None => Ok(()),
    }
}

/// Makes the object, and waits until it is ready.
pub fn create<T: Rest>(resource: &T) -> Result<Outcome> {
    needs::require(&T::KIND, resource)?;
    let within = collection::<T>(&resource.to_value())?;
    let within =
        within.ok_or_else(|| Error::invalid("the property that names its parent is empty"))?;
    let fields = all_fields(resource)?;
    let named = properties::<T>().into_iter().filter(|it| it.is_sent());
    let neighbours = named.filter_map(|it| Some(it.refers?.at(fields.get(it.field)?.as_str()?)));
    let (neighbours, names) = (Vec::from_iter(neighbours), object::names_of::<T>());
    let (object, body) = object::create_in(&within, fields, &names, &noted::<T>(), &neighbours)?;
    resource.created(&object)?;
    first_outcome::<T>(body)
}

/// Decides what an update takes. Another name for the object that is in use is no change.
pub fn plan<T: Rest>(resource: &T, plan: &Plan) -> Result<Verdict> {
    let mut changes = Changes::of::<T>(plan);
    let in_use = |field: &str| match context::attributes().get(field) {
        Some(stored) => Ok(stored.clone()),
        None => object::show(&T::KIND).map(|body| body.at(field).clone()),
    };
    for property in properties::<T>() {
        let Mapped { name, field, .. } = *property;
        if !property.fixed.is_empty() {
            changes.refuse(name, property.fixed);
        }
        match (property.role, property.refers) {
            _ if !changes.has(name) => {}
            (Role::Owner, _) => changes.strike_owner(name, &in_use(field)?),
            (Role::Parent, _) if context::physical_id().is_some() => {
                let (now, wanted) = (T::KIND.physical()?, collection_if_known::<T>(&plan.new)?);
                changes
                    .strike_if(name, |_| wanted.is_some_and(|it| it.parents == now.within.parents));
            }
            (_, None) if T::KIND.ignores_case && T::KIND.unique_fields().contains(&field) => {
                let old = plan.old.at(name).as_str();
                changes.strike_if(name, |new| {
                    old.is_some_and(|old| old.eq_ignore_ascii_case(new.text("")))
                });
            }
            (Role::Parent, _) | (_, None) => {}
            (_, Some(kind)) => {
                if !property.is_updated {
                    changes.strike_name(name, kind, in_use(field)?.text(""))?;
                }
                changes.strike_names_in(name, "", kind)?;
            }
        }
    }
    resource.planning(&mut changes)?;
    Ok(changes.verdict::<T>())
}

/// Says that an update changes the `live` attributes, and those that show a field that it sends.
pub fn effects<T: Rest>(plan: &Plan) -> Effects {
    let changed = properties::<T>().into_iter().filter(|it| it.is_updated && plan.changes(it.name));
    let fields = Vec::from_iter(changed.map(|property| property.field));
    let shows_one =
        |from: &str| fields.iter().any(|it| from.trim_start_matches('/').starts_with(it));
    let affected =
        T::Picked::ORIGINS.iter().filter(|it| it.live || it.from.is_empty() || shows_one(it.from));
    effects_of::<T>(plan, &[]).changing(&Vec::from_iter(affected.map(|origin| origin.name)))
}

/// Sends what has changed, and waits until the object is ready.
pub fn update<T: Rest>(resource: &T, old: &T) -> Result<Outcome> {
    let (kind, values) = (&T::KIND, resource.to_value());
    let extras = values.at(extra_or_none::<T>());
    needs::require(kind, resource)?;
    let mut fields = Fields::changed(kind, old, resource)?;
    if kind.renamable && fields.get("name").is_none() {
        undo_replace(resource)?;
    }
    for property in properties::<T>().into_iter().filter(|it| extras.get(it.name).is_none()) {
        if !property.is_updated || !property.fixed.is_empty() {
            // In an update, it differs only in spelling.
            fields.take(property.name);
        } else if fields.get(property.name).is_some_and(Value::is_null)
            && let Some(default) =
                default_of(kind, property)?.filter(|_| property.role != Role::Name)
        {
            fields.set(property.name, default);
        }
    }
    needs::omit_unknown::<T>(kind, &mut fields)?;
    resource.updating(old, &mut fields)?;
    translate::<T>(&mut fields, extras)?;
    let all =
        if kind.changed_by == Update::PutAll { all_fields(resource)? } else { Fields::default() };
    Ok(outcome::<T>(object::update_with(kind, fields, &object::names_of::<T>(), all)?))
}

/// What a property's field is while the template leaves it out, if that is known.
fn default_of(kind: &Kind, property: &Mapped) -> Result<Option<Value>> {
    match property.unset() {
        None if property.refers.is_none() => defaults::of(kind, property.field),
        declared => Ok(declared),
    }
}

/// Gives up the name of a [renamable](Kind::renamable) object, if another needs it.
pub fn prepare_replace<T: Rest>(resource: &T) -> Result<()> {
    super::names::step_aside(&T::KIND, resource.to_value().text("name"))
}

/// Takes that name back.
pub fn undo_replace<T: Rest>(resource: &T) -> Result<()> {
    super::names::step_back(&T::KIND, resource.to_value().text("name"))
}

/// Deletes the object, and waits until it is gone.
pub fn delete<T: Rest>() -> Result<()> {
    object::delete(&T::KIND)
}

/// Compares each property that an update can change with the object.
pub fn observe<T: Rest>(resource: &T) -> Result<Observation> {
    Drift::observe(&T::KIND, resource, |drift| {
        let watched = properties::<T>().into_iter();
        for property in watched.filter(|it| it.is_watched && it.is_sent() && it.is_changed()) {
            compare(&T::KIND, property, drift)?;
        }
        if !extra::<T>().is_empty() {
            drift.extra_fields(T::EXTRA_FIELDS)?;
        }
        resource.observing(drift)
    })
}

fn compare(kind: &Kind, property: &Mapped, drift: &mut Drift) -> Result<()> {
    let Mapped { name, field, each, .. } = *property;
    if let Some(other) = property.refers.filter(|_| !drift.written(name).is_array()) {
        return drift.reference(name, other, field);
    }
    let Some(mut live) = drift.body.get(field).cloned() else { return Ok(()) };
    if !each.is_empty() {
        live = live.items("").iter().map(|item| item[each].clone()).collect();
    }
    let mut wanted = drift.written(name).clone();
    if let Some((other, Value::Array(names))) = property.refers.zip(Some(&mut wanted)) {
        for name in names {
            *name = references::id(other, name.text(""))?.into();
        }
    }
    if drift.is_left_out(name) && !live.is_null() {
        wanted = default_of(kind, property)?.unwrap_or_default();
    } else if wanted == "" || (!drift.is_own() && wanted == false) {
        return Ok(());
    }
    let is_empty = |value: &Value| value.is_null() || *value == json!([]);
    let is_known = !wanted.is_null() || (drift.is_left_out(name) && property.unset().is_some());
    if is_known && !(is_empty(&wanted) && is_empty(&live)) {
        drift.compare_with(name, &live, &wanted);
    }
    Ok(())
}

/// Gives an attribute from the object as it is now.
pub fn attribute<T: Rest>(name: &str) -> Result<Value> {
    Ok(T::Picked::pick(&object::show(&T::KIND)?, name))
}

/// Takes over an object. One with parents is named as `PARENT/ID`, unless it is adopted.
pub fn import<T: Rest>(resource: &T, existing: &Existing) -> Result<Outcome> {
    let (kind, mut existing) = (T::KIND, existing.clone());
    let parts = Vec::from_iter(existing.id.split('/').map(str::to_owned));
    let (parents, id) = parts.split_at(parts.len().saturating_sub(kind.id_length()));
    let within = match collection::<T>(&resource.to_value())? {
        _ if kind.parent.is_some() && !parents.is_empty() => {
            existing.id = id.join("/");
            Collection { kind, parents: parents.to_vec() }
        }
        Some(within) => within,
        None => {
            return Err(Error::invalid(format!(
                "external_id: name the {} as PARENT_ID/ID",
                kind.name
            )));
        }
    };
    let (_, body) = within.import(&existing)?;
    let given =
        properties::<T>().into_iter().map(|it| (it.field, resource.to_value()[it.name].take()));
    let mut given = Value::from_iter(given);
    if let Some(extras) = resource.to_value().at(extra_or_none::<T>()).as_object() {
        extras.iter().for_each(|(field, value)| given[field] = value.clone());
    }
    defaults::note(&object::unmarked(&kind, body.clone()), &given, &noted::<T>())?;
    first_outcome::<T>(body)
}
