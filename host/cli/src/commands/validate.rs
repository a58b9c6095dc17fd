//! `cresset validate`: every mistake in a template, with no cloud and no parameter values.

use std::collections::HashSet;

use anyhow::Result;
use cresset_engine::{Engine, Parts, Submission};
use cresset_sandbox::Registry;
use cresset_store::Store;
use cresset_template::{Diagnostic, Diagnostics, ROOT_NAME};
use serde_json::json;

use crate::client::Route;
use crate::context::Context;
use crate::exit::{Reported, Usage};
use crate::output;
use crate::source::{self, Source, SourceArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    let name = args
        .source
        .template
        .as_deref()
        .ok_or_else(|| Usage("give the template with -t FILE".into()))?;
    let (source, unread) = args.source.load_what_is_there(&context.config()?.engine.limits).await?;
    let found = match source.bundle.template {
        Some(_) => source.relocate(&diagnose(&source, context).await?),
        None => Vec::new(),
    };
    let diagnostics = combine(unread, found);
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let valid = if args.strict { diagnostics.is_empty() } else { errors == 0 };
    if context.out.is_for_people() {
        source::report(&diagnostics);
        let verdict =
            format!("{}{}", output::safe(name), summary(errors, diagnostics.len() - errors));
        if valid { output::print(verdict + "\n")? } else { output::note(verdict) }
    } else {
        context.out.document(&json!({"valid": valid, "diagnostics": diagnostics}))?;
    }
    if valid { Ok(()) } else { Err(Reported.into()) }
}

/// The store is opened only for a type that is not built in.
async fn diagnose(source: &Source, context: &Context) -> Result<Vec<Diagnostic>> {
    if context.endpoint()?.is_none() {
        let found = with_builtin_types(source, context).await?;
        if !found.iter().any(Diagnostic::is_unknown_type) || !context.has_local_state() {
            return Ok(found);
        }
    }
    let route = Route::new("diagnose").without_cloud();
    let mut answer = context.api().await?.post(route, &source.body()).await?;
    Ok(serde_json::from_value(answer["diagnostics"].take())?)
}

async fn with_builtin_types(source: &Source, context: &Context) -> Result<Vec<Diagnostic>> {
    let engine = builtin_engine(context)?;
    let environment = match source.inputs(&engine.options().limits) {
        Ok(inputs) => inputs.environment,
        Err(errors) => return Ok(errors.0),
    };
    let submission = Submission {
        template_name: ROOT_NAME.to_owned(),
        template: source.bundle.template.clone().unwrap_or_default(),
        environment,
        files: source.bundle.files.clone(),
    };
    Ok(engine.validate(None, &submission).await)
}

/// An engine that can only validate, and only with the built-in types.
pub(super) fn builtin_engine(context: &Context) -> Result<Engine> {
    Ok(Engine::new(Parts {
        outboxes: Vec::new(),
        store: Store::in_memory(),
        registry: Registry::builtin_only(cresset_sandbox::Options {
            is_hasty: true,
            ..context.sandbox()?
        }),
        options: context.config()?.engine,
        delegate: None,
        gateway: None,
        observer: None,
    }))
}

/// A file that could not be read is missing for the engine too, which need not be said again.
fn combine(mut unread: Diagnostics, found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let line =
        |diagnostic: &Diagnostic| diagnostic.location.as_ref().map(|at| (at.file.clone(), at.line));
    let reported: HashSet<_> = unread.0.iter().filter(|it| it.is_error()).map(line).collect();
    unread.0.extend(found.into_iter().filter(|diagnostic| !reported.contains(&line(diagnostic))));
    unread.tidied().0
}

fn summary(errors: usize, warnings: usize) -> String {
    let count = |number: usize, noun: &str| {
        format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
    };
    match (errors, warnings) {
        (0, 0) => " is valid.".to_owned(),
        (0, _) => format!(" is valid, with {}.", count(warnings, "warning")),
        (_, 0) => format!(" has {}.", count(errors, "error")),
        _ => format!(" has {} and {}.", count(errors, "error"), count(warnings, "warning")),
    }
}
