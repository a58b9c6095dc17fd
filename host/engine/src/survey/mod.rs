//! Looks over a definition and all its nested stacks without changing anything:
//! to validate it before an operation, or to preview that operation.

mod child;
mod making_way;
mod preview;
pub(crate) mod review;
pub(crate) mod steer;
mod subject;
mod summary;
mod values;

use std::collections::HashSet;
use std::sync::Arc;

use cresset_contract::Export;
use cresset_template::{
    Diagnostic, Diagnostics, ErrorKind, Implementation, ResourceDef, map_weight, unknown_constraint,
};
use futures::future::BoxFuture;

pub(crate) use preview::{outdated, outlook};

use self::child::child_of;
use crate::assess::in_order;
use crate::budget::{Charge, give_way};
use crate::error::{Error, Result, Stop, Work};
use crate::evaluate::Values;
use crate::nesting::written_name;
use crate::plan::Mode;
use crate::prepare::{Prepared, check_in_cloud, plugin_of, prepare};
use crate::records::ResourceRecord;
use crate::state::{Compiled, Context, Services};
use crate::text::{digest, split_pointer};

/// More would only bury the first ones.
const MOST_DIAGNOSTICS: usize = 200;

/// What a survey has found so far.
pub(crate) struct Survey {
    pub diagnostics: Vec<Diagnostic>,
    seen: HashSet<String>,
    /// How many resources the root stack and its nested stacks would hold.
    pub resources: usize,
    nested_stacks: usize,
    /// About how many more bytes they would take in the store.
    pub growth: usize,
    /// For the memory that the operation would need beyond what the stack has.
    forecast: Charge,
    /// Set once the cloud has objected to a value in a nested stack. The other nested
    /// stacks are then surveyed without it, since a group's members would all ask again.
    offline: Option<Arc<Services>>,
}

/// Finds all that is wrong with a definition. `context` is the stack that it is for,
/// stored or not.
pub(crate) async fn validate(context: &Context, compiled: &Arc<Compiled>) -> Result<Survey> {
    let (diagnostics, seen, offline) = Default::default();
    let forecast = context.services.account.no_charge();
    let mut survey =
        Survey { diagnostics, seen, resources: 0, nested_stacks: 0, growth: 0, forecast, offline };
    let surveyed = survey.stack(context, compiled).await;
    context.services.check_budget()?;
    match surveyed {
        Ok(()) => {
            survey.forecast.resize(0);
            Ok(survey)
        }
        Err(Stop::Failed(failure)) => Err(Error::Cloud(compiled.secrets.message(&failure.message))),
        Err(stop) => Err(stop.into()),
    }
}

/// Asks the cloud about a child's definition when its turn has come, so that a wrong
/// name stops it before any member is touched. `context` is the child, stored or not.
pub(crate) async fn check_child(context: &Context, compiled: &Arc<Compiled>) -> Work {
    let context = &context.surveying(compiled);
    let errors = check_parameters(context, compiled).await?;
    if !errors.is_empty() {
        return Err(Error::Invalid(errors).into());
    }
    let resources = compiled.blueprint.resources().iter();
    for resource in resources.filter(|it| !it.schema.capabilities.cloud.is_empty()) {
        let existing = earlier(context, &resource.name).await?;
        prepare(context, compiled, resource, Values::Withheld, existing.as_deref()).await??;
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
        compiled: &'a Arc<Compiled>,
    ) -> BoxFuture<'a, Work> {
        Box::pin(async move {
            if !self.count(context, compiled) {
                return Ok(());
            }
            warm_up(context, compiled);
            if is_nested(context) && context.stack.record().definition.is_empty() {
                self.growth += compiled.definition.weight();
                context.services.grow(&mut self.forecast, compiled.weight)?;
            }
            let checked = check(context, compiled).await?;
            let found = [&compiled.errors, compiled.blueprint.warnings(), &checked].concat();
            self.report(compiled.secrets.scrub_diagnostics(Diagnostics(found)).0);
            let context = &self.context_for(context).surveying(compiled);
            let errors = check_parameters(context, compiled).await?;
            self.report_from_cloud(context, errors);
            for resource in compiled.blueprint.resources() {
                if context.host().options.check_size(self.resources, self.nested_stacks).is_err() {
                    break;
                }
                give_way().await;
                if !compiled.errors.is_empty() && plugin_of(context, resource).is_err() {
                    continue;
                }
                self.resource(context, compiled, resource).await?;
            }
            Ok(())
        })
    }

    async fn resource(
        &mut self,
        context: &Context,
        compiled: &Compiled,
        resource: &ResourceDef,
    ) -> Work {
        let existing = earlier(context, &resource.name).await?;
        let child = match self.prepare(context, compiled, resource, existing.as_deref()).await? {
            Some(mut prepared) => {
                self.report(std::mem::take(&mut prepared.warnings));
                self.reckon_with(context, &prepared, existing.as_deref())?;
                match child_of(context, compiled, resource, &prepared, existing.as_deref()).await? {
                    Ok(None) => child::sampled(context, compiled, resource, &prepared).await?,
                    told => told,
                }
            }
            None => Ok(child::unbound(context, compiled, resource).await),
        };
        let first = self.diagnostics.len();
        match child {
            Ok(Some(child)) => self.stack(&child.context, &child.compiled).await?,
            Ok(None) => return Ok(()),
            Err(errors) => self.report(errors),
        }
        self.blame_holder(first, compiled, resource);
        Ok(())
    }

    /// A resource's values are kept as its properties, and often as its attributes too. While its
    /// task runs, there is a third copy.
    fn reckon_with(
        &mut self,
        context: &Context,
        prepared: &Prepared,
        existing: Option<&ResourceRecord>,
    ) -> Work {
        let had = existing.map(|it| map_weight(&it.properties) + map_weight(&it.spec.metadata));
        let more = prepared.weight().saturating_sub(had.unwrap_or(0));
        let record = if had.is_none() { ResourceRecord::LEAST_WEIGHT } else { 0 };
        self.growth += more + record / 3;
        Ok(context.services.grow(&mut self.forecast, 3 * more + record)?)
    }

    /// The user has never seen a template that a plugin wrote. So what is wrong in it is shown
    /// at that plugin's resource, and once for all members.
    fn blame_holder(&mut self, first: usize, compiled: &Compiled, holder: &ResourceDef) {
        let (written, mut seen) = (written_name(holder), HashSet::new());
        let file = match &holder.implementation {
            Implementation::Template(file) => Some(file.as_str()),
            Implementation::Plugin(_) => None,
        };
        for mut found in self.diagnostics.split_off(first) {
            found.note_holder(&holder.name, file);
            if found.location.as_ref().is_some_and(|at| at.file == written) {
                if let Some(named) = found.message.strip_prefix("resource \"") {
                    if !seen.insert(named.split_once("\": ").map(|(_, cause)| cause.to_owned())) {
                        continue;
                    }
                    found.message = format!("member \"{named}");
                }
                found.location = None;
                found = compiled.blueprint.at(holder, None, found);
            }
            self.diagnostics.push(found);
        }
    }

    /// The context to survey a stack in.
    fn context_for(&self, context: &Context) -> Context {
        let offline = self.offline.as_ref().filter(|_| is_nested(context));
        Context { services: offline.unwrap_or(&context.services).clone(), ..context.clone() }
    }

    /// Reports what the cloud objects to. In a nested stack that is only a warning, as
    /// a parent often makes a network or a key pair first, and hands down its name.
    fn report_from_cloud(&mut self, context: &Context, errors: Vec<Diagnostic>) {
        if errors.is_empty() || !is_nested(context) {
            return self.report(errors);
        }
        let help = "this fails the nested stack, unless another resource has made it true by then";
        self.report(errors.into_iter().map(|error| error.into_warning().with_help(help)));
        self.offline = Some(without_cloud(context).services);
    }

    /// Prepares a resource, or reports why that cannot be done.
    async fn prepare(
        &mut self,
        context: &Context,
        compiled: &Compiled,
        resource: &ResourceDef,
        existing: Option<&ResourceRecord>,
    ) -> Work<Option<Prepared>> {
        let context = &self.context_for(context);
        let errors = match prepare(context, compiled, resource, Values::Withheld, existing).await? {
            Ok(prepared) => return Ok(Some(prepared)),
            Err(errors) => errors.0,
        };
        let is_forbidden = errors.iter().any(|error| error.kind == ErrorKind::Forbidden);
        if is_nested(context) && context.services.session().is_ok() && !is_forbidden {
            let offline = &without_cloud(context);
            if let Ok(prepared) =
                prepare(offline, compiled, resource, Values::Withheld, existing).await?
            {
                self.report_from_cloud(context, errors);
                return Ok(Some(prepared));
            }
        }
        self.report(errors);
        Ok(None)
    }
}

/// Has the plugins that are about to run get ready together. Without a cloud, nothing follows
/// the survey.
fn warm_up(context: &Context, compiled: &Compiled) {
    let is_needed = |resource: &&ResourceDef| {
        let schema = &resource.schema;
        context.services.session().is_ok()
            || schema.has(Export::Validate)
            || schema.has(Export::Expand)
    };
    let needed = compiled.blueprint.resources().iter().filter(is_needed);
    needed.filter_map(|resource| plugin_of(context, resource).ok()?).for_each(|it| it.warm_up());
}

/// The incarnation of a name that an update would try first. Its values need no checking again.
async fn earlier(context: &Context, name: &str) -> Work<Option<Arc<ResourceRecord>>> {
    let mode = Mode { epoch: context.tree.epoch(), ..Mode::default() };
    Ok(in_order(context, name, mode).await?.into_iter().next().map(|(_, record)| record))
}

fn is_nested(context: &Context) -> bool {
    context.stack.record().parent().is_some()
}

fn without_cloud(context: &Context) -> Context {
    Context { services: context.services.without_cloud(), ..context.clone() }
}

/// What is wrong in a blueprint's outputs and policies.
async fn check(context: &Context, compiled: &Arc<Compiled>) -> Result<Vec<Diagnostic>> {
    let own = compiled.clone();
    match context.services.try_briefly(|| compiled.blueprint.check()) {
        Some(found) => Ok(found),
        None => context.services.compute(move || own.blueprint.check()).await,
    }
}

/// Checks in the cloud the parameters whose values are new to a stack.
async fn check_parameters(context: &Context, compiled: &Compiled) -> Work<Vec<Diagnostic>> {
    let checks = compiled.blueprint.cloud_checks();
    let is_stored = !context.stack.record().definition.is_empty();
    let old = if is_stored && !checks.is_empty() { context.compiled().await.ok() } else { None };
    let old = old.map(|old| old.blueprint.cloud_checks()).unwrap_or_default();
    let old: HashSet<_> = old.iter().map(|old| (&old.constraint, &old.value)).collect();
    let (mut errors, catalog) = (Vec::new(), context.services.catalog.clone());
    for (parameter, name) in compiled.blueprint.template().provided_constraints() {
        if !catalog.has_constraint(name) {
            let error = unknown_constraint(name, &catalog.constraints());
            errors.push(compiled.blueprint.at_parameter(parameter, error));
        }
    }
    for check in &checks {
        if old.contains(&(&check.constraint, &check.value)) {
            continue;
        }
        if let Some(error) = check_in_cloud(context, check).await? {
            let error = error.map_text(|text| compiled.secrets.message(text));
            errors.push(compiled.blueprint.at_parameter(&split_pointer(&check.pointer).0, error));
        }
    }
    Ok(errors)
}
