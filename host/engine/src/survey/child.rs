//! The child stack that a resource would have, worked out ahead of time.

use std::sync::Arc;

use cresset_contract::{Export, Invocation, Object};
use cresset_template::{Diagnostic, ResourceDef};
use serde_json::Value;

use crate::Error;
use crate::error::{Stop, Work};
use crate::prepare::Prepared;
use crate::records::{Definition, Driver, ResourceRecord, new_id};
use crate::state::{Compiled, Context, Partial, Stack, compile};
use crate::task::{ChildSpec, child_definition, query};
use crate::text::{split_pointer, strings};

/// A child stack, stored or not, and the definition that it would get.
pub(super) type Child = (Context, Arc<Compiled>);

/// The child stack that a resource would have, if that can be told.
pub(super) async fn child_of(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    prepared: &Prepared,
    existing: Option<&ResourceRecord>,
) -> Work<Result<Option<Child>, Vec<Diagnostic>>> {
    let has_child =
        prepared.plugin.as_ref().is_none_or(|plugin| plugin.manifest.has(Export::Expand));
    if !has_child || resource.external_id.is_some() {
        return Ok(Ok(None));
    }
    let existing = existing.filter(|record| record.driver.is(prepared.plugin.as_deref()));
    let mut record = existing.cloned().unwrap_or_else(|| prepared.incarnate(compiled, resource));
    prepared.describe(compiled, resource, &mut record);
    match Box::pin(expand(context, compiled, resource, prepared, &record)).await {
        Ok(child) => Ok(child),
        Err(Stop::Failed(failure)) => {
            let error = Diagnostic::error(context.secrets(&record).message(&failure.message));
            Ok(Err(vec![compiled.blueprint.at(resource, None, error)]))
        }
        Err(stop) => Err(stop),
    }
}

async fn expand(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    prepared: &Prepared,
    record: &ResourceRecord,
) -> Work<Result<Option<Child>, Vec<Diagnostic>>> {
    let mut partial = Partial::default();
    let spec = match &prepared.plugin {
        None => {
            partial.unknown = prepared.draft.unknown.clone();
            ChildSpec::Template
        }
        Some(plugin) => {
            let invocation = Invocation::Expand { properties: prepared.draft.clone() };
            let mut child = query(context, record, plugin, invocation).await?.result?;
            if child.is_null() {
                return Ok(Ok(None));
            }
            let unknown: Vec<String> = strings(child.get("unknown")).map(str::to_owned).collect();
            match lift_unknown(&mut child, &unknown) {
                Some(parameters) => partial.unknown = parameters,
                None => return Ok(Ok(None)),
            }
            ChildSpec::of_plugin(&child, plugin)?
        }
    };
    let definition = child_definition(compiled, resource, record, &prepared.draft.values, &spec)?;
    let child = open(context, compiled, record, definition, partial).await?;
    if let Ok((_, compiled)) = &child {
        spec.check_types(compiled)?;
    }
    Ok(child.map(Some))
}

/// A nested template by itself, for a resource whose properties are wrong.
pub(super) async fn unbound(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
) -> Option<Child> {
    let record = ResourceRecord::new(&resource.name, &resource.type_name, Driver::Template);
    let definition =
        child_definition(compiled, resource, &record, &Object::new(), &ChildSpec::Template).ok()?;
    let partial = Partial { missing: true, lenient: true, ..Partial::default() };
    open(context, compiled, &record, definition, partial).await.ok()?.ok()
}

async fn open(
    context: &Context,
    parent: &Compiled,
    record: &ResourceRecord,
    definition: Definition,
    partial: Partial,
) -> Work<Result<Child, Vec<Diagnostic>>> {
    let unstored = || Arc::new(Stack::new(context.stack.record().nested(record, new_id()), []));
    let child = context.child(record).await?.unwrap_or_else(|| context.with(unstored()));
    let stack = child.stack.record();
    context.host().options.check_depth(stack.parents.len())?;
    match compile(definition, parent.library.clone(), &stack, &context.access, partial).await {
        Ok(compiled) => Ok(Ok((child, compiled))),
        Err(Error::Invalid(errors)) => Ok(Err(errors)),
        Err(error) => Err(error.into()),
    }
}

/// The parameter that stands for each unknown value in a written template.
const UNKNOWN_PARAMETER: &str = "value known later";

/// Has each unknown value in a child's template come from an unknown parameter, which
/// is how the evaluator takes one. Gives the pointers to unknown parameters, or none
/// if too little is known to tell what the child holds.
fn lift_unknown(child: &mut Value, unknown: &[String]) -> Option<Vec<String>> {
    let parameters = unknown.iter().filter_map(|pointer| pointer.strip_prefix("/parameters"));
    let mut parameters: Vec<String> = parameters.map(str::to_owned).collect();
    let in_template: Vec<_> =
        unknown.iter().filter_map(|it| it.strip_prefix("/template")).collect();
    if in_template.is_empty() {
        return Some(parameters);
    }
    let template = child.get_mut("template")?;
    if let Value::String(text) = template {
        *template = serde_json::from_str(text).ok()?;
    }
    template.get("heat_template_version")?;
    for pointer in in_template {
        // Only below /resources/NAME/SECTION can a function stand.
        let section = pointer.split('/').nth(3)?;
        if !matches!(section, "properties" | "metadata") || pointer.split('/').count() <= 4 {
            return None;
        }
        let (holder, key) = pointer.split_at(pointer.rfind('/')?);
        let place = match template.pointer_mut(holder)? {
            Value::Object(map) => map.entry(split_pointer(key).0).or_insert(Value::Null),
            list => list.pointer_mut(key)?,
        };
        *place = serde_json::json!({"get_param": UNKNOWN_PARAMETER});
    }
    let declared =
        template.as_object_mut()?.entry("parameters").or_insert_with(|| serde_json::json!({}));
    declared
        .as_object_mut()?
        .insert(UNKNOWN_PARAMETER.to_owned(), serde_json::json!({"type": "json"}));
    parameters.push(format!("/{UNKNOWN_PARAMETER}"));
    Some(parameters)
}
