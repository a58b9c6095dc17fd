//! Looks over a definition and all its nested stacks without changing anything:
//! to validate it before an operation, or to preview that operation.

mod preview;

use std::sync::Arc;

use cresset_contract::{Export, Invocation};
use cresset_template::{Diagnostic, Library, ResourceDef};
use futures::future::BoxFuture;
use serde_json::Value;

use crate::error::{Stop, Work};
use crate::evaluate::Sight;
use crate::prepare::{Prepared, check_in_cloud, plugin_of, prepare};
use crate::records::{ResourceRecord, new_id};
use crate::state::{Access, Compiled, Context, Partial, Stack, compile};
use crate::task::{ChildSpec, child_definition, query};
use crate::text::{digest, split_pointer, strings};
use crate::{Error, Planned, Result};

tokio::task_local! {
    /// The files of the definition under survey. The stack does not have them yet.
    static FILES: Arc<Library>;
}

/// The files that a plugin is shown: in a survey the definition's, else the stack's.
pub(crate) async fn files(context: &Context) -> Result<Arc<Library>> {
    match FILES.try_with(Arc::clone) {
        Ok(library) => Ok(library),
        Err(_) => Ok(context.compiled().await?.library.clone()),
    }
}

/// More would only bury the first ones.
const MOST_DIAGNOSTICS: usize = 200;

/// What a survey has found so far.
#[derive(Default)]
pub(crate) struct Survey {
    pub diagnostics: Vec<Diagnostic>,
    seen: std::collections::HashSet<String>,
    /// How many resources the root stack and its nested stacks would hold.
    pub resources: usize,
    nested_stacks: usize,
    /// Set once the cloud has objected to a value in a nested stack. The other nested
    /// stacks are then surveyed without it, since a group's members would all ask again.
    offline: Option<Arc<Access>>,
}

/// Finds all that is wrong with a definition. `context` is the stack that it is for,
/// stored or not.
pub(crate) async fn validate(context: &Context, compiled: &Compiled) -> Result<Survey> {
    let mut survey = Survey::default();
    match FILES.scope(compiled.library.clone(), survey.stack(context, compiled)).await {
        Ok(()) => Ok(survey),
        Err(Stop::Failed(failure)) => Err(Error::Cloud(compiled.secrets.message(&failure.message))),
        Err(stop) => Err(stop.into()),
    }
}

/// Plans the way from a stack as it is to a definition that has passed validation.
pub(crate) async fn preview(
    context: &Context,
    compiled: &Compiled,
    converge: bool,
) -> Work<Vec<Planned>> {
    FILES.scope(compiled.library.clone(), preview::preview(context, compiled, converge)).await
}

/// Asks the cloud about a child's definition when its turn has come, so that a wrong
/// name stops it before any member is touched. `context` is the child, stored or not.
pub(crate) async fn check_child(context: &Context, compiled: &Compiled) -> Work {
    let errors = check_parameters(context, compiled).await?;
    if !errors.is_empty() {
        return Err(Error::Invalid(errors).into());
    }
    let resources = compiled.blueprint.resources().iter();
    for resource in resources.filter(|it| !it.schema.capabilities.cloud.is_empty()) {
        let existing = context.stack.current(&resource.name).map(|cell| cell.record());
        let prepared = prepare(context, compiled, resource, Sight::Blind, existing.as_deref());
        FILES.scope(compiled.library.clone(), prepared).await??;
    }
    Ok(())
}

impl Survey {
    /// The survey, unless it found an error.
    pub fn passed(self) -> Result<Self> {
        if self.diagnostics.iter().any(Diagnostic::is_error) {
            return Err(Error::Invalid(self.diagnostics));
        }
        Ok(self)
    }

    fn report(&mut self, found: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in found {
            let has_room = self.diagnostics.len()
                < MOST_DIAGNOSTICS * (1 + usize::from(diagnostic.is_error()));
            // Every member of a group has the same mistakes.
            if has_room && self.seen.insert(digest(&diagnostic)) {
                self.diagnostics.push(diagnostic);
            }
        }
    }

    /// Counts a stack, and says whether the root stack is still within its limits.
    fn count(&mut self, context: &Context, compiled: &Compiled) -> bool {
        self.resources += compiled.blueprint.resources().len();
        self.nested_stacks += usize::from(is_nested(context));
        let size = context.host().options.check_size(self.resources, self.nested_stacks);
        self.report(size.as_ref().err().map(|error| Diagnostic::error(error.to_string())));
        size.is_ok()
    }

    fn stack<'a>(
        &'a mut self,
        context: &'a Context,
        compiled: &'a Compiled,
    ) -> BoxFuture<'a, Work> {
        Box::pin(async move {
            if !self.count(context, compiled) {
                return Ok(());
            }
            let found =
                [&compiled.errors, compiled.blueprint.warnings(), &compiled.blueprint.check()]
                    .concat();
            self.report(compiled.secrets.scrub_diagnostics(cresset_template::Diagnostics(found)).0);
            let context = &self.sighted(context);
            let errors = check_parameters(context, compiled).await?;
            self.report_from_cloud(context, errors);
            for resource in compiled.blueprint.resources() {
                if context.host().options.check_size(self.resources, self.nested_stacks).is_err() {
                    break;
                }
                tokio::task::coop::consume_budget().await;
                if !compiled.errors.is_empty() && plugin_of(context, resource).is_err() {
                    continue;
                }
                let existing = context.stack.current(&resource.name).map(|cell| cell.record());
                let prepared = self.prepare(context, compiled, resource, existing.as_deref());
                let Some(mut prepared) = prepared.await? else { continue };
                self.report(std::mem::take(&mut prepared.warnings));
                match child_of(context, compiled, resource, &prepared, existing.as_deref()).await? {
                    Ok(Some((child, compiled))) => self.stack(&child, &compiled).await?,
                    Ok(None) => {}
                    Err(errors) => self.report(errors),
                }
            }
            Ok(())
        })
    }

    /// The context to survey a stack in.
    fn sighted(&self, context: &Context) -> Context {
        let offline = self.offline.as_ref().filter(|_| is_nested(context));
        Context { access: offline.unwrap_or(&context.access).clone(), ..context.clone() }
    }

    /// Reports what the cloud objects to. In a nested stack that is only a warning, as
    /// a parent often makes a network or a key pair first, and hands down its name.
    fn report_from_cloud(&mut self, context: &Context, errors: Vec<Diagnostic>) {
        if errors.is_empty() || !is_nested(context) {
            return self.report(errors);
        }
        let help = "this fails the nested stack, unless another resource has made it true by then";
        self.report(errors.into_iter().map(|error| error.into_warning().with_help(help)));
        self.offline = Some(without_cloud(context).access);
    }

    /// Prepares a resource, or reports why that cannot be done.
    async fn prepare(
        &mut self,
        context: &Context,
        compiled: &Compiled,
        resource: &ResourceDef,
        existing: Option<&ResourceRecord>,
    ) -> Work<Option<Prepared>> {
        let context = &self.sighted(context);
        let errors = match prepare(context, compiled, resource, Sight::Blind, existing).await? {
            Ok(prepared) => return Ok(Some(prepared)),
            Err(errors) => errors.0,
        };
        if is_nested(context) && context.access.session().is_ok() {
            let offline = &without_cloud(context);
            if let Ok(prepared) =
                prepare(offline, compiled, resource, Sight::Blind, existing).await?
            {
                self.report_from_cloud(context, errors);
                return Ok(Some(prepared));
            }
        }
        self.report(errors);
        Ok(None)
    }
}

fn is_nested(context: &Context) -> bool {
    context.stack.record().parent().is_some()
}

fn without_cloud(context: &Context) -> Context {
    let access = Access::new(context.host(), &context.stack.record().tenant, None);
    Context { access, ..context.clone() }
}

/// Checks in the cloud the parameters whose values are new to a stack.
async fn check_parameters(context: &Context, compiled: &Compiled) -> Work<Vec<Diagnostic>> {
    let checks = compiled.blueprint.cloud_checks();
    let is_stored = !context.stack.record().definition.is_empty();
    let old = if is_stored && !checks.is_empty() { context.compiled().await.ok() } else { None };
    let old = old.map(|old| old.blueprint.cloud_checks()).unwrap_or_default();
    let mut errors = Vec::new();
    for check in &checks {
        if old.iter().any(|old| old.constraint == check.constraint && old.value == check.value) {
            continue;
        }
        if let Some(error) = check_in_cloud(&context.access, check).await? {
            let error = error.map_text(|text| compiled.secrets.message(text));
            errors.push(compiled.blueprint.at_parameter(&split_pointer(&check.pointer).0, error));
        }
    }
    Ok(errors)
}

/// A child stack, stored or not, and the definition that it would get.
type Child = (Context, Arc<Compiled>);

/// The child stack that a resource would have, if that can be told.
async fn child_of(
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
    let child = match context.child(record).await? {
        Some(child) => child,
        None => {
            context.with(Arc::new(Stack::new(context.stack.record().nested(record, new_id()), [])))
        }
    };
    let stack = child.stack.record();
    context.host().options.check_depth(stack.parents.len())?;
    match compile(definition, compiled.library.clone(), &stack, &context.access, partial).await {
        Ok(compiled) => spec.check_types(&compiled).map(|()| Ok(Some((child, compiled)))),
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
