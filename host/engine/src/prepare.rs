//! Works out what a resource is meant to be: its properties, evaluated and checked
//! by the schema, the cloud and its plugin. Validation, previews and updates share it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use cresset_contract::{Draft, Export, Fault, Invocation, Object, Properties, ValueType};
use cresset_sandbox::ResourceType;
use cresset_template::{
    CloudCheck, Diagnostic, Diagnostics, Implementation, Resolved, ResourceDef, Scope,
    apply_defaults,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Stop, Work};
use crate::evaluate::{Sight, evaluate};
use crate::records::{Driver, PluginPin, ResourceRecord};
use crate::secrets::Secrets;
use crate::state::{Access, Compiled, Context};
use crate::task::{parse, query};
use crate::text::{at_pointer, digest, digest_bytes, leaves, strings};

/// What the template asks of one resource.
pub(crate) struct Prepared {
    /// None for a nested template.
    pub plugin: Option<Arc<ResourceType>>,
    pub draft: Draft,
    /// A digest of the properties before the plugin saw them, if all are known.
    pub fingerprint: Option<String>,
    /// A digest of how the template words it, if all of its properties are known.
    pub wording: Option<String>,
    /// Texts in the properties, now or before, that the user did not write.
    pub unvouched: Vec<String>,
    pub sensitive: Vec<String>,
    pub secrets: Secrets,
    pub metadata: Object,
    /// Some of the metadata or the update policy is not known yet.
    pub is_partial: bool,
    pub update_policy: Object,
    pub warnings: Vec<Diagnostic>,
}

/// The plugin that serves a resource of the template, or none for a nested template.
pub(crate) fn plugin_of(
    context: &Context,
    resource: &ResourceDef,
) -> Work<Option<Arc<ResourceType>>> {
    match &resource.implementation {
        Implementation::Plugin(type_name) => context.newest(type_name).map(Some),
        Implementation::Template(_) => Ok(None),
    }
}

pub(crate) fn driver_of(plugin: Option<&Arc<ResourceType>>) -> Driver {
    plugin.map_or(Driver::Template, |plugin| Driver::Plugin(PluginPin::from(&**plugin)))
}

impl Prepared {
    /// A new incarnation with these properties.
    pub fn incarnate(&self, compiled: &Compiled, resource: &ResourceDef) -> ResourceRecord {
        let driver = driver_of(self.plugin.as_ref());
        let mut record = ResourceRecord::new(&resource.name, &resource.type_name, driver);
        record.properties = self.draft.values.clone();
        record.fingerprint = self.fingerprint.clone();
        record.external_id = resource.external_id.clone();
        self.describe(compiled, resource, &mut record);
        record
    }

    /// Gives a record all that the template says of it, apart from its properties.
    pub fn describe(
        &self,
        compiled: &Compiled,
        resource: &ResourceDef,
        record: &mut ResourceRecord,
    ) {
        let name_of =
            |position: &usize| Some(compiled.blueprint.resources().get(*position)?.name.clone());
        record.type_name.clone_from(&resource.type_name);
        record.wording.clone_from(&self.wording);
        record.template_metadata.clone_from(&self.metadata);
        record.update_policy.clone_from(&self.update_policy);
        record.deletion_policy = resource.deletion_policy;
        record.unvouched.clone_from(&self.unvouched);
        record.unvouched.sort_unstable();
        record.unvouched.dedup();
        record.hooks.clone_from(&resource.hooks);
        record.peers = resource.referenced.iter().filter_map(name_of).collect();
        for pointer in &self.sensitive {
            if !record.sensitive.contains(pointer) {
                record.sensitive.push(pointer.clone());
            }
        }
        let mut secrets = Secrets::from(std::mem::take(&mut record.secrets));
        secrets.extend(&self.secrets);
        record.secrets = secrets.into_texts();
    }
}

/// Prepares a resource. `existing` is its incarnation, if it has one.
pub(crate) async fn prepare(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    sight: Sight<'_>,
    existing: Option<&ResourceRecord>,
) -> Work<Result<Prepared, Diagnostics>> {
    let plugin = plugin_of(context, resource)?;
    let blueprint = &compiled.blueprint;
    let evaluation = |scope: &dyn Scope| {
        let properties = match resource.external_id {
            Some(_) => Ok(None),
            None => blueprint.properties(resource, scope).map(Some),
        };
        (properties, blueprint.metadata(resource, scope), blueprint.update_policy(resource, scope))
    };
    let (evaluated, mut secrets) = evaluate(context, sight, evaluation).await?;
    secrets.extend(&compiled.secrets);
    let (properties, metadata, policy) = match evaluated {
        (Ok(properties), Ok(metadata), Ok(policy)) => (properties, metadata, policy),
        (properties, metadata, policy) => {
            let errors = [properties.err(), metadata.err(), policy.err()].into_iter().flatten();
            let errors = Diagnostics(errors.flat_map(|errors| errors.0).collect());
            return Ok(Err(secrets.scrub_diagnostics(errors)));
        }
    };
    let known = properties.as_ref().filter(|it| it.unknown.is_empty());
    let wording = known.map(|it| wording(compiled, resource, &it.values));
    let (draft, sensitive, checks, warnings) = match properties {
        Some(Resolved { values, unknown, sensitive, cloud_checks, warnings, .. }) => {
            (Draft { values, unknown }, sensitive, cloud_checks, warnings)
        }
        None => (placeholders(resource).into(), Vec::new(), Vec::new(), Vec::new()),
    };
    let mut prepared = Prepared {
        plugin,
        wording,
        fingerprint: draft.unknown.is_empty().then(|| digest(&draft.values)),
        secrets: secrets.used_in(draft.values.values().chain(metadata.values.values())),
        draft,
        unvouched: Vec::new(),
        sensitive,
        is_partial: !metadata.unknown.is_empty() || !policy.unknown.is_empty(),
        metadata: metadata.values,
        update_policy: policy.values,
        warnings,
    };
    let existing =
        existing.filter(|record| record.made && record.driver.is(prepared.plugin.as_deref()));
    let is_same = |record: &&ResourceRecord| {
        record.fingerprint.is_some() && record.fingerprint == prepared.fingerprint
    };
    if let Some(record) = existing.filter(is_same) {
        prepared.draft.values = record.properties.clone();
        prepared.unvouched = record.unvouched.clone();
        return Ok(Ok(prepared));
    }
    if prepared.plugin.is_some() {
        let earlier = existing.iter().flat_map(|record| &record.unvouched).map(String::as_str);
        prepared.unvouched = foreign(earlier, &prepared.draft.values);
        prepared.unvouched.extend(default_texts(&resource.schema.properties));
    }

    secrets.add_at(&prepared.draft.values, &prepared.sensitive);
    let at = |pointer: Option<&str>, diagnostic| blueprint.at(resource, pointer, diagnostic);
    // A value that was good when it was given stays good, even if the image that it
    // names has been retired since.
    let is_new = |check: &&CloudCheck| {
        existing
            .is_none_or(|record| leaves(record.properties.values()).all(|old| *old != check.value))
    };
    let mut found = Vec::new();
    for check in checks.iter().filter(is_new) {
        let error = check_in_cloud(&context.access, check).await?;
        found.extend(error.map(|error| at(Some(&check.pointer), error)));
    }
    if found.is_empty() && resource.external_id.is_none() {
        let said = validate(context, compiled, resource, existing, &mut prepared).await?;
        found.extend(said.into_iter().map(|diagnostic| at(None, diagnostic)));
    }
    let found = secrets.scrub_diagnostics(Diagnostics(found));
    if found.0.iter().any(Diagnostic::is_error) {
        return Ok(Err(found));
    }
    prepared.warnings.extend(found.0);
    Ok(Ok(prepared))
}

/// Neither the order of keys counts, nor where a nested template's file lies.
fn wording(compiled: &Compiled, resource: &ResourceDef, values: &Object) -> String {
    let stated = resource.depends_on.iter().filter(|at| !resource.referenced.contains(at));
    let resources = compiled.blueprint.resources();
    let stated: BTreeSet<_> = stated.filter_map(|at| Some(&resources.get(*at)?.name)).collect();
    let is_plugin = matches!(resource.implementation, Implementation::Plugin(_));
    let mut values = Value::from(values.clone());
    values.sort_all_objects();
    let written = resource.written_properties(compiled.blueprint.template().version());
    digest(&(
        is_plugin.then_some(&resource.type_name),
        values,
        BTreeSet::from_iter(written),
        stated,
    ))
}

/// The error, if the cloud knows no such value. Without a cloud nothing is checked.
pub(crate) async fn check_in_cloud(
    access: &Access,
    check: &CloudCheck,
) -> Work<Option<Diagnostic>> {
    let Ok(session) = access.session() else { return Ok(None) };
    let CloudCheck { constraint, value, description, .. } = check;
    let ask = async { session.check_constraint(constraint, value).await.map(|()| Value::Null) };
    let Err(fault) = access.remember(digest(&(constraint, value)), ask).await else {
        return Ok(None);
    };
    match fault.code.as_str() {
        Fault::UNAVAILABLE => Ok(None),
        Fault::NOT_FOUND | Fault::AMBIGUOUS | Fault::INVALID => {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let cause = || format!("Error validating value '{value}': {}", fault.message);
            Ok(Some(Diagnostic::error(description.clone().unwrap_or_else(cause))))
        }
        _ => Err(fault.into()),
    }
}

/// What a plugin's `validate` gives.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Validated {
    properties: Option<Object>,
    /// Where the unknown values are in those.
    unknown: Option<Vec<String>>,
    warnings: Vec<String>,
}

impl Validated {
    fn is_silent(&self) -> bool {
        self.properties.is_none() && self.warnings.is_empty()
    }
}

async fn validate(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    existing: Option<&ResourceRecord>,
    prepared: &mut Prepared,
) -> Work<Vec<Diagnostic>> {
    let Some(plugin) = prepared.plugin.clone().filter(|it| it.manifest.has(Export::Validate))
    else {
        return Ok(Vec::new());
    };
    let vetted = &context.access.share.vetted;
    let call = digest_bytes(&(&plugin.digest, &plugin.manifest.name, &prepared.draft));
    if vetted.contains(&call) && !plugin.is_revoked() {
        return Ok(Vec::new());
    }
    let mut record = existing.cloned().unwrap_or_else(|| prepared.incarnate(compiled, resource));
    prepared.describe(compiled, resource, &mut record);
    let invocation = Invocation::Validate { properties: prepared.draft.clone() };
    let validated: Option<Validated> = match query(context, &record, &plugin, invocation).await {
        Ok(reply) => match reply.result {
            Ok(value) => {
                let validated: Option<Validated> = parse(value, "validate")?;
                if reply.is_pure && validated.as_ref().is_none_or(Validated::is_silent) {
                    vetted.insert(call);
                }
                validated
            }
            Err(fault) if fault.is(Fault::UNAVAILABLE) && context.access.session().is_err() => None,
            Err(fault) if fault.is(Fault::NOT_FOUND) && existing.is_some() => None,
            Err(fault) => return Ok(vec![Diagnostic::error(crate::text::shorten(fault.message))]),
        },
        Err(Stop::Failed(failure)) => return Ok(vec![Diagnostic::error(failure.message)]),
        Err(stop) => return Err(stop),
    };
    let Validated { properties, unknown, warnings } = validated.unwrap_or_default();
    if let Some(translated) = properties {
        let given = std::mem::replace(&mut prepared.draft.values, translated);
        prepared.unvouched.extend(foreign(strings(prepared.draft.values.values()), &given));
        match unknown.filter(|_| !prepared.draft.unknown.is_empty()) {
            Some(unknown) => prepared.draft.unknown = unknown,
            None => follow(&mut prepared.draft.unknown, &given, &prepared.draft.values),
        }
        follow(&mut prepared.sensitive, &given, &prepared.draft.values);
    }
    Ok(warnings.into_iter().map(Diagnostic::warning).collect())
}

/// Those of the texts that are not in the given properties, whole or as a part such
/// as the halves of `router:subnet`. Grants are bound to what the user named, so a
/// plugin must not be able to name anything itself.
fn foreign<'a>(texts: impl Iterator<Item = &'a str>, given: &Object) -> Vec<String> {
    let with_parts = |text| std::iter::once(text).chain(str::split(text, [':', '/', ',', '=']));
    let mut texts = texts.peekable();
    if texts.peek().is_none() {
        return Vec::new();
    }
    let known: HashSet<&str> = strings(given.values()).flat_map(with_parts).collect();
    texts.filter(|text| !known.contains(text)).map(str::to_owned).collect()
}

/// The texts in a schema's defaults, which its plugin chose.
fn default_texts(schema: &Properties) -> Vec<String> {
    let (mut texts, mut pending) = (Vec::new(), schema.values().collect::<Vec<_>>());
    while let Some(property) = pending.pop() {
        texts.extend(strings(&property.default).filter(|text| !text.is_empty()).map(str::to_owned));
        pending.extend(property.items.as_deref());
        pending.extend(property.properties.iter().flat_map(Properties::values));
    }
    texts
}

/// Keeps pointers true through a translation. If one has lost its value, the value
/// may be in any property that the translation changed.
fn follow(pointers: &mut Vec<String>, given: &Object, translated: &Object) {
    let count = pointers.len();
    pointers.retain(|pointer| at_pointer(given, pointer) == at_pointer(translated, pointer));
    if pointers.len() < count {
        let changed = translated.iter().filter(|(name, value)| given.get(*name) != Some(value));
        pointers.extend(
            changed.map(|(name, _)| format!("/{}", name.replace('~', "~0").replace('/', "~1"))),
        );
    }
}

/// An external resource's properties are ignored, as in Heat, yet its plugin counts
/// on the required ones being there.
fn placeholders(resource: &ResourceDef) -> Object {
    let required = resource.schema.properties.iter().filter(|(_, property)| property.required);
    let mut values = Object::new();
    for (name, property) in required {
        let empty = match property.value_type {
            ValueType::String | ValueType::Any => json!(""),
            ValueType::Integer | ValueType::Number => json!(0),
            ValueType::Boolean => json!(false),
            ValueType::List => json!([]),
            ValueType::Map => json!({}),
        };
        values.insert(name.clone(), empty);
    }
    apply_defaults(&resource.schema.properties, &mut values);
    values
}

/// What `upgrade-state` takes and gives.
#[derive(Deserialize)]
struct Upgraded {
    properties: Object,
    attributes: Object,
    data: Object,
}

/// The record as the newest version of its plugin would have stored it, or none if
/// that is how it is stored.
pub(crate) async fn upgraded(
    context: &Context,
    record: &ResourceRecord,
) -> Work<Option<ResourceRecord>> {
    let Driver::Plugin(pin) = &record.driver else { return Ok(None) };
    let newest = context.access.catalog.get(&pin.type_name);
    let Some(newest) = newest.filter(|it| it.digest != pin.digest && it.version >= pin.version)
    else {
        return Ok(None);
    };
    let (given, mut record) = (&record.properties, record.clone());
    if newest.version != pin.version && newest.manifest.has(Export::UpgradeState) {
        let state = json!({"properties": record.properties, "attributes": record.attributes, "data": record.data});
        let invocation = Invocation::UpgradeState { from_version: pin.version.to_string(), state };
        let state = query(context, &record, &newest, invocation).await?.result?;
        let Upgraded { properties, attributes, data } = parse(state, "upgrade-state")?;
        (record.properties, record.attributes, record.data) = (properties, attributes, data);
    }
    // A default that the new version adds is no change.
    apply_defaults(&newest.manifest.properties, &mut record.properties);
    record.unvouched.extend(foreign(strings(record.properties.values()), given));
    record.driver = driver_of(Some(&newest));
    record.fingerprint = None;
    Ok(Some(record))
}

impl Driver {
    /// Whether it is any version of this type, or with none a nested template.
    pub fn is(&self, plugin: Option<&ResourceType>) -> bool {
        match (self, plugin) {
            (Self::Plugin(pin), Some(plugin)) => pin.type_name == plugin.manifest.name,
            (Self::Template, None) => true,
            _ => false,
        }
    }
}
