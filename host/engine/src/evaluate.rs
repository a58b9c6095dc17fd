//! Gives the template's pure evaluator the values of live resources.
//!
//! A value that takes a plugin's query or a child stack is reported as unknown,
//! fetched, and the evaluation repeated.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cresset_contract::{Export, Invocation, Object, TypeManifest};
use cresset_template::{Implementation, Lookup, Scope, select_path, weight};
use futures::future::{BoxFuture, try_join_all};
use parking_lot::Mutex;
use serde_json::Value;

use crate::budget::give_way;
use crate::error::{Stop, Work};
use crate::records::{Driver, PluginPin, ResourceRecord};
use crate::secrets::Secrets;
use crate::state::{Compiled, Context, Foreseen};
use crate::task::{FETCHED_AT_ONCE, REFERENCE_OUTPUT, outlasting, query};
use crate::text::strings;

/// Whether an evaluation is given the values of a stack's resources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Values {
    /// None is known, as before anything is created.
    Withheld,
    /// They are as they are now, or in a preview as they will be.
    Given,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Want {
    Reference(String),
    Attribute(String, Vec<Value>),
    Zones,
}

struct Lookups<'a> {
    context: &'a Context,
    values: Values,
    fetched: HashMap<Want, Lookup>,
    wanted: Mutex<HashSet<Want>>,
    secrets: Mutex<Secrets>,
}

/// Runs an evaluation to its end. Also gives the secrets that it looked up.
pub(crate) async fn evaluate<T>(
    context: &Context,
    values: Values,
    evaluation: impl Fn(&dyn Scope) -> T + Sync,
) -> Work<(T, Secrets)> {
    give_way().await;
    let mut charge = context.services.account.no_charge();
    let (wanted, secrets) = Default::default();
    let mut lookups = Lookups { context, values, fetched: HashMap::new(), wanted, secrets };
    loop {
        let wanted: Vec<Want> = {
            let value = context.services.meter(|| evaluation(&lookups)).await?;
            if lookups.wanted.get_mut().is_empty() {
                return Ok((value, lookups.secrets.into_inner()));
            }
            lookups.wanted.get_mut().drain().collect()
        };
        for some in wanted.chunks(FETCHED_AT_ONCE) {
            let found = try_join_all(some.iter().map(|want| fetch(context, want))).await?;
            context.services.grow(&mut charge, found.iter().map(weight_of).sum())?;
            lookups.fetched.extend(some.iter().cloned().zip(found));
        }
    }
}

impl Lookups<'_> {
    fn want(&self, want: Want) -> Lookup {
        self.fetched.get(&want).cloned().unwrap_or_else(|| {
            self.wanted.lock().insert(want);
            Lookup::Unknown
        })
    }

    fn noted(&self, lookup: Lookup) -> Lookup {
        if let Lookup::Known { value, sensitive: true } = &lookup {
            self.secrets.lock().add(value);
        }
        lookup
    }
}

impl Scope for Lookups<'_> {
    fn reference(&self, resource: &str) -> Lookup {
        if self.values == Values::Withheld {
            return Lookup::Unknown;
        }
        let want = || self.want(Want::Reference(resource.to_owned()));
        self.noted(stored_reference(self.context, resource).unwrap_or_else(want))
    }

    fn attribute(&self, resource: &str, path: &[Value]) -> Lookup {
        if self.values == Values::Withheld {
            return Lookup::Unknown;
        }
        let incarnation =
            self.context.stack.current(resource).filter(|_| self.context.foresight.is_none());
        let stored = incarnation
            .map(|incarnation| incarnation.record())
            .and_then(|record| stored(&record, &self.context.type_of(&record)?.manifest, path));
        let want = || self.want(Want::Attribute(resource.to_owned(), path.to_vec()));
        self.noted(stored.unwrap_or_else(want))
    }

    fn availability_zones(&self) -> Lookup {
        match self.values {
            Values::Withheld => Lookup::Unknown,
            Values::Given => self.want(Want::Zones),
        }
    }
}

fn weight_of(lookup: &Lookup) -> usize {
    if let Lookup::Known { value, .. } = lookup { weight(value) } else { 0 }
}

fn plain(value: Value) -> Lookup {
    Lookup::Known { value, sensitive: false }
}

/// What a name means: in a preview what is foreseen, else its current incarnation.
fn meaning(context: &Context, resource: &str) -> Option<Foreseen> {
    context.foreseen(resource).or_else(|| {
        Some(Foreseen {
            record: Some(context.stack.current(resource)?.record()),
            ..Foreseen::default()
        })
    })
}

/// A reference that can be told without evaluating a child stack.
fn stored_reference(context: &Context, resource: &str) -> Option<Lookup> {
    let Some(meant) = meaning(context, resource) else { return Some(plain(resource.into())) };
    let has_template = meant.record.as_ref().is_none_or(|it| it.driver == Driver::Template);
    let is_chosen_by_output =
        |(_, child): &(_, Arc<Compiled>)| child.blueprint.output_named(REFERENCE_OUTPUT).is_some();
    if has_template && meant.child.as_ref().is_some_and(is_chosen_by_output) {
        return None;
    }
    let Some(record) = meant.record else {
        let old = context.stack.named(resource);
        let known = |value: Value| {
            let sensitive = old.iter().any(|it| it.record().secrets().are_in(&value));
            Lookup::Known { value, sensitive }
        };
        return Some(meant.reference.map_or(Lookup::Unknown, |name| known(name.into())));
    };
    // A reference that is not the physical id may be made from anything.
    let is_derived = record.kept.child.is_none()
        && Some(record.reference()) != record.kept.physical_id.as_deref()
        && record.reference() != record.name;
    if is_derived && meant.effects.is_some_and(|effects| !effects.keeps("")) {
        return Some(Lookup::Unknown);
    }
    let value = record.reference().into();
    Some(Lookup::Known { sensitive: record.secrets().are_in(&value), value })
}

/// What `get_resource` gives.
pub(crate) fn reference<'a>(
    context: &'a Context,
    resource: &'a str,
) -> BoxFuture<'a, Work<Lookup>> {
    Box::pin(async move {
        if let Some(lookup) = stored_reference(context, resource) {
            return Ok(lookup);
        }
        let Some((stack, compiled)) = context.foreseen(resource).and_then(|it| it.child) else {
            return Ok(Lookup::Unknown);
        };
        let child = context.with(stack).surveying(&compiled);
        Ok(match output(&child, &compiled, REFERENCE_OUTPUT).await? {
            Some(chosen @ Lookup::Known { value: Value::String(_), .. }) => chosen,
            Some(Lookup::Known { .. }) if !child.stack.record().definition.is_empty() => {
                plain(child.stack.record().arn().into())
            }
            _ => Lookup::Unknown,
        })
    })
}

async fn fetch(context: &Context, want: &Want) -> Work<Lookup> {
    match want {
        Want::Reference(resource) => reference(context, resource).await,
        Want::Attribute(resource, path) => attribute(context, resource, path).await,
        Want::Zones => {
            let services = &context.services;
            let ask = || async { Ok(services.session()?.availability_zones().await?.into()) };
            let zones =
                outlasting(context, || services.remember("zones".to_owned(), ask())).await?;
            Ok(zones.map_or_else(|fault| Lookup::Failed(fault.message), plain))
        }
    }
}

/// An attribute that can be told without asking the plugin.
fn stored(record: &ResourceRecord, schema: &TypeManifest, path: &[Value]) -> Option<Lookup> {
    let (name, rest) = path.split_first()?;
    let name = name.as_str().unwrap_or_default();
    let declared = schema.attributes.get(name);
    let is_live = declared.is_some_and(|attribute| attribute.live);
    let can_ask = schema.has(Export::Attribute)
        && record.has_something_to_show()
        && (declared.is_some() || schema.open_attributes);
    let value = match record.kept.attributes.get(name) {
        Some(value) if !(is_live && can_ask) => select_path(value, rest),
        None if !can_ask => Value::Null,
        _ => return None,
    };
    Some(known(record, schema, name, value))
}

fn known(record: &ResourceRecord, schema: &TypeManifest, name: &str, value: Value) -> Lookup {
    let is_marked = schema.attributes.get(name).is_some_and(|attribute| attribute.sensitive);
    let sensitive =
        is_marked || record.secrets().overlap(&value) || is_rewritten(record, schema, &value);
    Lookup::Known { value, sensitive }
}

/// Whether a value may hold a secret in a form that no search would find, as when it has been
/// folded or encoded. A type with no cloud and no members has made each new text from its inputs.
fn is_rewritten(record: &ResourceRecord, schema: &TypeManifest, value: &Value) -> bool {
    if !record.has_secret_inputs()
        || !schema.capabilities.cloud.is_empty()
        || record.kept.child.is_some()
    {
        return false;
    }
    let given: HashSet<&str> = strings(record.properties.values()).collect();
    strings([value]).any(|text| !text.is_empty() && !given.contains(text))
}

/// A resource's attribute: its name, then keys and indexes. An empty path gives all of them.
pub(crate) fn attribute<'a>(
    context: &'a Context,
    resource: &'a str,
    path: &'a [Value],
) -> BoxFuture<'a, Work<Lookup>> {
    Box::pin(async move {
        let Some(meant) = meaning(context, resource) else { return Ok(plain(Value::Null)) };
        let Some(record) = meant.record.clone().or_else(|| unmade_template(context, resource))
        else {
            return Ok(Lookup::Unknown);
        };
        let found = match path.split_first() {
            None => all_attributes(context, &record).await,
            Some((name, rest)) => {
                let name = name.as_str().unwrap_or_default();
                match &record.driver {
                    _ if may_change(context, &meant, name) => Ok(Lookup::Unknown),
                    Driver::Template => child_attribute(context, &record, name, rest).await,
                    Driver::Plugin(pin) => {
                        plugin_attribute(context, &record, pin, name, path).await
                    }
                }
            }
        };
        match found {
            Err(Stop::Failed(_)) | Ok(Lookup::Failed(_)) if meant.effects.is_some() => {
                Ok(Lookup::Unknown)
            }
            Err(Stop::Failed(failure)) => {
                Ok(Lookup::Failed(context.secrets(&record).message(&failure.to_string())))
            }
            other => other,
        }
    })
}

/// A stand-in for a nested template that a preview will make, some of whose outputs may be known.
fn unmade_template(context: &Context, resource: &str) -> Option<Arc<ResourceRecord>> {
    context.foreseen(resource)?.child?;
    let written = context.surveyed.as_ref()?.resource(resource)?;
    let is_template = matches!(written.implementation, Implementation::Template(_));
    is_template.then(|| ResourceRecord::new(resource, &written.type_name, Driver::Template).into())
}

/// Whether the update that is being previewed may change an attribute.
fn may_change(context: &Context, meant: &Foreseen, name: &str) -> bool {
    let plugin = meant.record.as_ref().and_then(|record| context.type_of(record));
    let is_refreshed =
        plugin.is_some_and(|it| it.manifest.attributes.get(name).is_some_and(|it| it.refreshed));
    (meant.is_stale && is_refreshed) || meant.effects.as_ref().is_some_and(|it| !it.keeps(name))
}

async fn plugin_attribute(
    context: &Context,
    record: &ResourceRecord,
    pin: &PluginPin,
    name: &str,
    path: &[Value],
) -> Work<Lookup> {
    let plugin = context.reader(pin).await?;
    // Only the plugin can tell whether this part of it is made from what it watches.
    let is_in_question = plugin.manifest.attributes.get(name).is_some_and(|it| it.refreshed)
        && context.foreseen(&record.name).is_some_and(|it| it.has_news);
    if let Some(lookup) = stored(record, &plugin.manifest, path).filter(|_| !is_in_question) {
        return Ok(lookup);
    }
    let properties = record.properties.clone();
    let invocation = Invocation::Attribute { properties, path: path.to_vec() };
    let reply = query(context, record, &plugin, invocation).await?;
    if reply.is_unknown {
        return Ok(Lookup::Unknown);
    }
    let value = reply.result?;
    if reply.secrets.overlap(&value) {
        return Ok(Lookup::Known { value, sensitive: true });
    }
    Ok(known(record, &plugin.manifest, name, value))
}

/// A nested template's attributes are its outputs, and `resource.NAME` or
/// `resource.NAME.ATTRIBUTE` for its resources.
async fn child_attribute(
    context: &Context,
    record: &ResourceRecord,
    name: &str,
    rest: &[Value],
) -> Work<Lookup> {
    let Some(child) = context.foreseen_child(record).await? else { return Ok(plain(Value::Null)) };
    let compiled = child.target().await?;
    if let Some(lookup) = output(&child, &compiled, name).await? {
        return Ok(match lookup {
            Lookup::Known { value, sensitive } => {
                Lookup::Known { value: select_path(&value, rest), sensitive }
            }
            Lookup::Failed(cause) => {
                Lookup::Failed(format!("Error in {} output {name}: {cause}", record.name))
            }
            Lookup::Unknown => Lookup::Unknown,
        });
    }
    let Some(member) = name.strip_prefix("resource.") else { return Ok(plain(Value::Null)) };
    let (member, inner) = member.split_once('.').map_or((member, None), |(a, b)| (a, Some(b)));
    if meaning(&child, member).is_none() {
        let cause = format!("The Referenced Attribute ({} {name}) is incorrect.", record.name);
        return Ok(Lookup::Failed(cause));
    }
    let definition = compiled.resource(member);
    if let Some(Err(unknown)) = definition.zip(inner).map(|(it, name)| it.check_attribute(name)) {
        return Ok(Lookup::Failed(unknown.to_string()));
    }
    let path: Vec<Value> = inner.map(Value::from).into_iter().chain(rest.to_vec()).collect();
    if path.is_empty() {
        return reference(&child, member).await;
    }
    attribute(&child, member, &path).await
}

/// The names of a resource's attributes, apart from `show`.
pub(crate) async fn attribute_names(
    context: &Context,
    record: &ResourceRecord,
) -> Work<Vec<String>> {
    let mut names: Vec<String> = match (&record.driver, context.foreseen_child(record).await?) {
        (Driver::Plugin(pin), _) => {
            context.reader(pin).await?.manifest.attributes.keys().cloned().collect()
        }
        (Driver::Template, Some(child)) => {
            let compiled = child.target().await?;
            compiled.blueprint.outputs().iter().map(|output| output.name.clone()).collect()
        }
        (Driver::Template, None) => Vec::new(),
    };
    names.retain(|name| name != "show");
    Ok(names)
}

async fn all_attributes(context: &Context, record: &ResourceRecord) -> Work<Lookup> {
    let (mut all, mut any_sensitive) = (Object::new(), false);
    let mut charge = context.services.account.no_charge();
    for name in attribute_names(context, record).await? {
        match attribute(context, &record.name, &[name.as_str().into()]).await? {
            Lookup::Known { value, sensitive } => {
                context.services.grow(&mut charge, weight(&value))?;
                any_sensitive |= sensitive;
                all.insert(name, value);
            }
            other => return Ok(other),
        }
    }
    Ok(Lookup::Known { value: all.into(), sensitive: any_sensitive })
}

/// The value of a stack's output, or none if it has no output of that name.
pub(crate) async fn output(
    context: &Context,
    compiled: &Compiled,
    name: &str,
) -> Work<Option<Lookup>> {
    let blueprint = &compiled.blueprint;
    let Some(output) = blueprint.output_named(name) else {
        return Ok(None);
    };
    let evaluation = |scope: &dyn Scope| blueprint.output_lookup(output, scope);
    let (lookup, mut secrets) = evaluate(context, Values::Given, evaluation).await?;
    secrets.extend(&compiled.secrets);
    Ok(Some(match lookup {
        Lookup::Known { value, sensitive } => {
            Lookup::Known { sensitive: sensitive || secrets.are_in(&value), value }
        }
        Lookup::Failed(cause) => Lookup::Failed(secrets.message(&cause)),
        Lookup::Unknown if context.foresight.is_some() => Lookup::Unknown,
        Lookup::Unknown => plain(Value::Null),
    }))
}
