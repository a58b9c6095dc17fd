//! Works out what a resource is meant to be: its properties, evaluated and checked
//! by the schema, the cloud and its plugin. Validation, previews and updates share it.

mod checks;
mod means;
mod ordering;
pub(crate) mod rules;
mod sample;
mod texts;
mod upgrade;

use std::collections::BTreeSet;
use std::sync::Arc;

use cresset_contract::{Draft, Export, Object, TypeManifest, ValueType};
use cresset_sandbox::ResourceType;
use cresset_template::{
    CloudCheck, Diagnostic, Diagnostics, Implementation, Resolved, ResourceDef, Scope,
    apply_defaults, map_weight,
};
use serde_json::{Value, json};

pub(crate) use checks::check_in_cloud;
pub(crate) use ordering::graph;
pub(crate) use sample::sample;
pub(crate) use upgrade::{upgrade, upgraded};

use self::texts::{default_texts, foreign};
use crate::budget::Charge;
use crate::error::Work;
use crate::evaluate::{Values, evaluate};
use crate::plan::Wanted;
use crate::records::{Driver, ResourceRecord, Spec};
use crate::secrets::Secrets;
use crate::state::{Compiled, Context};
use crate::text::{digest, leaves};

/// What the template asks of one resource, and the plugin that is to do it.
#[derive(Clone)]
pub(crate) struct Prepared {
    /// None for a nested template.
    pub plugin: Option<Arc<ResourceType>>,
    pub wanted: Wanted,
    pub warnings: Vec<Diagnostic>,
    /// For its values, and for the copy that its plugin is given.
    charge: Arc<Charge>,
}

impl Prepared {
    /// About how many bytes its values take.
    pub fn weight(&self) -> usize {
        self.charge.bytes() / 2
    }

    /// Whether it is a nested template, or of a type that tells its child stack ahead of time.
    pub fn may_have_child(&self) -> bool {
        self.plugin.as_ref().is_none_or(|plugin| plugin.manifest.has(Export::Expand))
    }

    /// Whether a new incarnation is as good as an old one, since its type holds no data.
    pub fn is_replaceable(&self) -> bool {
        self.plugin.as_ref().is_some_and(|plugin| !plugin.manifest.holds_data)
    }
}

/// The plugin that serves a resource of the template, or none for a nested template.
pub(crate) fn plugin_of(
    context: &Context,
    resource: &ResourceDef,
) -> Work<Option<Arc<ResourceType>>> {
    match &resource.implementation {
        Implementation::Plugin(type_name) => context.type_named(type_name).map(Some),
        Implementation::Template(_) => Ok(None),
    }
}

/// Prepares a resource. `existing` is the incarnation that it may start from.
pub(crate) async fn prepare(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    values: Values,
    existing: Option<&ResourceRecord>,
) -> Work<Result<Prepared, Diagnostics>> {
    let (mut prepared, checks, mut secrets) =
        match evaluated(context, compiled, resource, values).await? {
            Ok(evaluated) => evaluated,
            Err(errors) => return Ok(Err(errors)),
        };
    let existing =
        existing.filter(|it| it.life.is_made() && it.driver.is_like(&prepared.wanted.driver));
    if let Some(refusal) = rules::check(context, resource, &prepared, existing) {
        return Ok(Err(compiled.blueprint.at(resource, None, refusal).into()));
    }
    let wanted = &mut prepared.wanted;
    let is_same = |record: &&ResourceRecord| {
        record.history.fingerprint.is_some() && record.history.fingerprint == wanted.fingerprint
    };
    if let Some(record) = existing.filter(is_same) {
        wanted.draft.values.clone_from(&record.properties);
        wanted.spec.plugin_texts.clone_from(&record.spec.plugin_texts);
        return Ok(Ok(prepared));
    }
    if prepared.plugin.is_some() {
        let earlier = existing.iter().flat_map(|it| &it.spec.plugin_texts).map(String::as_str);
        wanted.spec.plugin_texts = foreign(earlier, &wanted.draft.values);
        let mut defaults = default_texts(&resource.schema.properties, &wanted.draft.values);
        if let Some(old) = existing {
            // An update may have to let go of what the user wrote in the old properties.
            let unwritten = default_texts(&resource.schema.properties, &old.properties);
            defaults
                .retain(|text| unwritten.contains(text) || old.spec.plugin_texts.contains(text));
        }
        wanted.spec.plugin_texts.extend(defaults);
    }

    secrets.add_at(&wanted.draft.values, &wanted.spec.sensitive);
    let at = |pointer: Option<&str>, found| compiled.blueprint.at(resource, pointer, found);
    // A value that was good when it was given stays good, even if the image that it
    // names has been retired since.
    let is_new = |check: &&CloudCheck| {
        let promised = context.foresight.as_ref().zip(check.value.as_str());
        existing.is_none_or(|it| leaves(it.properties.values()).all(|old| *old != check.value))
            && !promised.is_some_and(|(foresight, name)| foresight.is_promised(name))
    };
    let mut found = Vec::new();
    if let Some(plugin) = prepared.plugin.as_ref().filter(|_| !resource.external) {
        let lacks = means::check(context, plugin, existing, &wanted.draft.values).await;
        found.extend(lacks.into_iter().map(|diagnostic| at(None, diagnostic)));
    }
    for check in checks.iter().filter(is_new) {
        let error = check_in_cloud(context, check).await?;
        found.extend(error.map(|error| at(Some(&check.pointer), error)));
    }
    if let Some(plugin) = &prepared.plugin
        && !found.iter().any(Diagnostic::is_error)
        && !resource.external
    {
        let said = checks::validate(context, plugin, existing, wanted).await?;
        found.extend(said.into_iter().map(|diagnostic| at(None, diagnostic)));
    }
    wanted.spec.plugin_texts.sort_unstable();
    wanted.spec.plugin_texts.dedup();
    let found = secrets.scrub_diagnostics(Diagnostics(found));
    if found.0.iter().any(Diagnostic::is_error) {
        return Ok(Err(found));
    }
    prepared.warnings.extend(found.0);
    Ok(Ok(prepared))
}

/// A resource as the template alone gives it, the checks that are left to the cloud, and the
/// secrets that were in play.
async fn evaluated(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    values: Values,
) -> Work<Result<(Prepared, Vec<CloudCheck>, Secrets), Diagnostics>> {
    let (plugin, blueprint) = (plugin_of(context, resource)?, &compiled.blueprint);
    let evaluation = |scope: &dyn Scope| {
        let properties = match resource.external {
            true => Ok(None),
            false => blueprint.properties(resource, scope).map(Some),
        };
        (properties, blueprint.metadata(resource, scope), blueprint.update_policy(resource, scope))
    };
    let (evaluated, mut secrets) = evaluate(context, values, evaluation).await?;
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
    let written = known.map(|it| written(compiled, resource, &it.values));
    let (draft, sensitive, checks, warnings) = match properties {
        Some(Resolved { values, unknown, sensitive, cloud_checks, warnings, .. }) => {
            (Draft { values, unknown }, sensitive, cloud_checks, warnings)
        }
        None => (placeholders(&resource.schema).into(), Vec::new(), Vec::new(), Vec::new()),
    };
    let name_of = |position: &usize| Some(blueprint.resources().get(*position)?.name.clone());
    let external_id = Value::from(resource.external_id.as_deref());
    let spec = Spec {
        type_name: resource.type_name.clone(),
        written,
        secrets: secrets
            .used_in(draft.values.values().chain(metadata.values.values()).chain([&external_id]))
            .into_texts(),
        metadata: metadata.values,
        update_policy: policy.values,
        deletion_policy: resource.deletion_policy,
        external_id: resource.external_id.clone(),
        hooks: resource.hooks.clone(),
        peers: resource.referenced.iter().filter_map(name_of).collect(),
        plugin_texts: Vec::new(),
        concealed: Vec::new(),
        sensitive,
    };
    let wanted = Wanted {
        name: resource.name.clone(),
        driver: Driver::of(plugin.as_deref()),
        fingerprint: draft.unknown.is_empty().then(|| digest(&draft.values)),
        draft,
        spec,
        is_partial: !metadata.unknown.is_empty() || !policy.unknown.is_empty(),
        restricted: resource.restricted_actions.clone(),
    };
    let services = &context.services;
    let weight = map_weight(&wanted.draft.values) + map_weight(&wanted.spec.metadata);
    let charge = Arc::new(services.paid(services.account.charge(2 * weight))?);
    services.check_budget()?;
    Ok(Ok((Prepared { plugin, wanted, warnings, charge }, checks, secrets)))
}

/// A digest of how the template writes a resource. Neither the order of keys counts,
/// nor where a nested template's file lies.
fn written(compiled: &Compiled, resource: &ResourceDef, values: &Object) -> String {
    let referenced = BTreeSet::from_iter(&resource.referenced);
    let stated = resource.depends_on.iter().filter(|at| !referenced.contains(at));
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

/// An external resource's properties are ignored, as in Heat, yet its plugin counts
/// on the required ones being there.
pub(crate) fn placeholders(schema: &TypeManifest) -> Object {
    let required = schema.properties.iter().filter(|(_, property)| property.required);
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
    apply_defaults(&schema.properties, &mut values);
    values
}
