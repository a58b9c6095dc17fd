//! Gives the template's pure evaluator the values of live resources.
//!
//! A value that takes a plugin's query or a child stack is reported as unknown,
//! fetched, and the evaluation repeated.

use std::collections::{HashMap, HashSet};

use cresset_contract::{Export, Invocation, Object, TypeManifest};
use cresset_template::{Lookup, Scope, select_path};
use futures::future::{BoxFuture, try_join_all};
use parking_lot::Mutex;
use serde_json::Value;

use crate::error::{Stop, Work};
use crate::records::{Driver, PluginPin, ResourceRecord};
use crate::secrets::Secrets;
use crate::state::{Compiled, Context};
use crate::task::query;

/// Which of a stack's live values an evaluation sees.
#[derive(Clone, Copy)]
pub(crate) enum Sight<'a> {
    /// None, as before anything is created.
    Blind,
    /// All of them.
    Live,
    /// Those that a previewed update would leave as they are.
    Ahead(&'a Changing),
}

/// The resources whose values a previewed update may change.
#[derive(Default)]
pub(crate) struct Changing {
    pub references: HashSet<String>,
    pub attributes: HashSet<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Want {
    Attribute(String, Vec<Value>),
    Zones,
}

struct Lookups<'a> {
    context: &'a Context,
    sight: Sight<'a>,
    fetched: HashMap<Want, Lookup>,
    wanted: Mutex<HashSet<Want>>,
    secrets: Mutex<Secrets>,
}

/// Runs an evaluation to its end. Also gives the secrets that it looked up.
pub(crate) async fn evaluate<T>(
    context: &Context,
    sight: Sight<'_>,
    evaluation: impl Fn(&dyn Scope) -> T,
) -> Work<(T, Secrets)> {
    let (wanted, secrets) = Default::default();
    let mut lookups = Lookups { context, sight, fetched: HashMap::new(), wanted, secrets };
    loop {
        let wanted: Vec<Want> = {
            let value = evaluation(&lookups);
            if lookups.wanted.get_mut().is_empty() {
                return Ok((value, lookups.secrets.into_inner()));
            }
            lookups.wanted.get_mut().drain().collect()
        };
        for some in wanted.chunks(FETCHED_AT_ONCE) {
            let found = try_join_all(some.iter().map(|want| fetch(context, want))).await?;
            lookups.fetched.extend(some.iter().cloned().zip(found));
        }
    }
}

/// Each fetch may hold an instance, and these take no slot.
pub(crate) const FETCHED_AT_ONCE: usize = 8;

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
        match self.sight {
            Sight::Blind => return Lookup::Unknown,
            Sight::Ahead(changing) if changing.references.contains(resource) => {
                return Lookup::Unknown;
            }
            _ => {}
        }
        self.noted(reference(self.context, resource))
    }

    fn attribute(&self, resource: &str, path: &[Value]) -> Lookup {
        match self.sight {
            Sight::Blind => return Lookup::Unknown,
            Sight::Ahead(changing) if changing.attributes.contains(resource) => {
                return Lookup::Unknown;
            }
            _ => {}
        }
        let Some(cell) = self.context.stack.current(resource) else { return plain(Value::Null) };
        let record = cell.record();
        let newest = match &record.driver {
            Driver::Plugin(pin) => self.context.access.catalog.get(&pin.type_name),
            Driver::Template => None,
        };
        let stored = newest.and_then(|plugin| stored(&record, &plugin.manifest, path));
        let want = || self.want(Want::Attribute(resource.to_owned(), path.to_vec()));
        self.noted(stored.unwrap_or_else(want))
    }

    fn availability_zones(&self) -> Lookup {
        match self.sight {
            Sight::Blind => Lookup::Unknown,
            _ => self.want(Want::Zones),
        }
    }
}

fn plain(value: Value) -> Lookup {
    Lookup::Known { value, sensitive: false }
}

/// What `get_resource` gives.
pub(crate) fn reference(context: &Context, resource: &str) -> Lookup {
    let Some(cell) = context.stack.current(resource) else { return plain(resource.into()) };
    let record = cell.record();
    let value = record.reference().into();
    Lookup::Known { sensitive: Secrets::of(&record).are_in(&value), value }
}

async fn fetch(context: &Context, want: &Want) -> Work<Lookup> {
    match want {
        Want::Attribute(resource, path) => attribute(context, resource, path).await,
        Want::Zones => {
            let ask = async { Ok(context.access.session()?.availability_zones().await?.into()) };
            let zones = context.access.remember("zones".to_owned(), ask).await;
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
    // A failed group has members to show, and a failed deployment its output.
    let can_ask = schema.has(Export::Attribute)
        && (record.made || record.child.is_some() || !record.software.is_empty())
        && (declared.is_some() || schema.open_attributes);
    let value = match record.attributes.get(name) {
        Some(value) if !(is_live && can_ask) => select_path(value, rest),
        None if !can_ask => Value::Null,
        _ => return None,
    };
    Some(known(record, schema, name, value))
}

fn known(record: &ResourceRecord, schema: &TypeManifest, name: &str, value: Value) -> Lookup {
    let is_marked = schema.attributes.get(name).is_some_and(|attribute| attribute.sensitive);
    let sensitive = is_marked || Secrets::of(record).overlap(&value);
    Lookup::Known { value, sensitive }
}

/// A resource's attribute: its name, then keys and indexes. An empty path gives all of them.
pub(crate) fn attribute<'a>(
    context: &'a Context,
    resource: &'a str,
    path: &'a [Value],
) -> BoxFuture<'a, Work<Lookup>> {
    Box::pin(async move {
        let Some(cell) = context.stack.current(resource) else { return Ok(plain(Value::Null)) };
        let record = cell.record();
        let found = match path.split_first() {
            None => all_attributes(context, &record).await,
            Some((name, rest)) => {
                let name = name.as_str().unwrap_or_default();
                match &record.driver {
                    Driver::Template => child_attribute(context, &record, name, rest).await,
                    Driver::Plugin(pin) => {
                        plugin_attribute(context, &record, pin, name, path).await
                    }
                }
            }
        };
        match found {
            Err(Stop::Failed(failure)) => {
                Ok(Lookup::Failed(context.secrets(&record).message(&failure.to_string())))
            }
            other => other,
        }
    })
}

async fn plugin_attribute(
    context: &Context,
    record: &ResourceRecord,
    pin: &PluginPin,
    name: &str,
    path: &[Value],
) -> Work<Lookup> {
    let plugin = context.reader(pin).await?;
    if let Some(lookup) = stored(record, &plugin.manifest, path) {
        return Ok(lookup);
    }
    let properties = record.properties.clone();
    let invocation = Invocation::Attribute { properties, path: path.to_vec() };
    let reply = query(context, record, &plugin, invocation).await?;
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
    let Some(child) = context.child(record).await? else { return Ok(plain(Value::Null)) };
    let compiled = child.compiled().await?;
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
    if child.stack.current(member).is_none() {
        let cause = format!("The Referenced Attribute ({} {name}) is incorrect.", record.name);
        return Ok(Lookup::Failed(cause));
    }
    let blueprint = &compiled.blueprint;
    let definition = blueprint.position(member).and_then(|at| blueprint.resources().get(at));
    if let Some(Err(unknown)) = definition.zip(inner).map(|(it, name)| it.check_attribute(name)) {
        return Ok(Lookup::Failed(unknown.to_string()));
    }
    let path: Vec<Value> = inner.map(Value::from).into_iter().chain(rest.to_vec()).collect();
    if path.is_empty() {
        return Ok(reference(&child, member));
    }
    attribute(&child, member, &path).await
}

/// The names of a resource's attributes, apart from `show`.
pub(crate) async fn attribute_names(
    context: &Context,
    record: &ResourceRecord,
) -> Work<Vec<String>> {
    let mut names: Vec<String> = match (&record.driver, context.child(record).await?) {
        (Driver::Plugin(pin), _) => {
            context.reader(pin).await?.manifest.attributes.keys().cloned().collect()
        }
        (Driver::Template, Some(child)) => {
            let compiled = child.compiled().await?;
            compiled.blueprint.outputs().iter().map(|output| output.name.clone()).collect()
        }
        (Driver::Template, None) => Vec::new(),
    };
    names.retain(|name| name != "show");
    Ok(names)
}

async fn all_attributes(context: &Context, record: &ResourceRecord) -> Work<Lookup> {
    let (mut all, mut any_sensitive) = (Object::new(), false);
    for name in attribute_names(context, record).await? {
        match attribute(context, &record.name, &[name.as_str().into()]).await? {
            Lookup::Known { value, sensitive } => {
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
    let Some(output) = blueprint.outputs().iter().find(|output| output.name == name) else {
        return Ok(None);
    };
    let evaluation = |scope: &dyn Scope| blueprint.output_lookup(output, scope);
    let (lookup, mut secrets) = evaluate(context, Sight::Live, evaluation).await?;
    secrets.extend(&compiled.secrets);
    Ok(Some(match lookup {
        Lookup::Known { value, sensitive } => {
            Lookup::Known { sensitive: sensitive || secrets.are_in(&value), value }
        }
        Lookup::Failed(cause) => Lookup::Failed(secrets.message(&cause)),
        Lookup::Unknown => plain(Value::Null),
    }))
}
