//! `stack create` and `stack update`.

use anyhow::{Context as _, Result, bail};
use cresset_engine::{Action, VersionChange};
use cresset_template::Diagnostic;
use serde_json::{Value, json};

use super::follow::{self, Waiting};
use super::plan::Plan;
use super::target::{field, link};
use super::{Stack, hook};
use crate::client::{Body, Method, Refusal, Route};
use crate::context::Context;
use crate::exit::{Reported, Usage};
use crate::source::{Source, SourceArgs};
use crate::{output, prompt};

/// What create, update and adopt all take.
#[derive(clap::Args)]
pub struct Settings {
    #[command(flatten)]
    source: SourceArgs,
    /// Fail the operation after this many minutes
    #[arg(long, value_name = "MINUTES", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// The stack's tags, with commas between them
    #[arg(long, value_name = "TAG,...")]
    tags: Option<String>,
    /// Whether to undo a failed operation [default: disabled for a new stack, else keep]
    #[arg(long, value_enum, num_args = 0..=1, default_missing_value = "enabled", value_name = "WHETHER")]
    rollback: Option<Rollback>,
    /// The same as --rollback enabled
    #[arg(long, conflicts_with = "rollback")]
    enable_rollback: bool,
    #[command(flatten)]
    pub waiting: Waiting,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Rollback {
    Enabled,
    Disabled,
    Keep,
}

#[derive(clap::Args)]
pub struct CreateArgs {
    /// A name for the stack
    name: String,
    #[command(flatten)]
    settings: Settings,
    /// Pause before creating this resource, until `stack hook clear`. Use / for nested ones, * for any
    #[arg(long, value_name = "RESOURCE")]
    pre_create: Vec<String>,
    /// Print the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// The stack's name or id
    stack: String,
    #[command(flatten)]
    settings: Settings,
    /// Keep the stack's template, environment and parameters, except for those given
    #[arg(long)]
    existing: bool,
    /// With --existing: go back to this parameter's default
    #[arg(long, value_name = "NAME", requires = "existing")]
    clear_parameter: Vec<String>,
    /// Compare with the cloud rather than with the records, and put back what has drifted
    #[arg(long)]
    converge: bool,
    /// Pause before updating this resource, until `stack hook clear`. Use / for nested ones, * for any
    #[arg(long, value_name = "RESOURCE")]
    pre_update: Vec<String>,
    /// Print the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Accepted for the habits of `openstack stack`: a plan always includes nested stacks
    #[arg(long, hide = true)]
    show_nested: bool,
    /// Destroy disks and volumes without asking. With no terminal, such an update needs this
    #[arg(short, long)]
    yes: bool,
}

/// A request's body, and the files that it came from.
pub struct Submission {
    pub body: Value,
    source: Source,
}

impl Settings {
    /// The body has only the fields that were given.
    pub async fn load(&self, context: &Context) -> Result<Submission> {
        let source = self.source.load(&context.config()?.engine.limits).await?;
        let rollback = if self.enable_rollback { Some(Rollback::Enabled) } else { self.rollback };
        let rollback = rollback.filter(|given| *given != Rollback::Keep);
        let settings = [
            ("timeout_mins", json!(self.timeout)),
            ("tags", json!(self.tags)),
            ("disable_rollback", json!(rollback.map(|given| given == Rollback::Disabled))),
        ];
        let mut body = source.body();
        body.extend(
            settings
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| (key.into(), value)),
        );
        Ok(Submission { body: body.into(), source })
    }
}

impl Submission {
    /// What is wrong with the template is shown at its place in the user's files.
    async fn send(&self, method: Method, route: Route, context: &Context) -> Result<Value> {
        let answer = context.api().await?.send(method, route, Body::Json(self.body.clone())).await;
        answer.map_err(|error| match error.downcast_ref::<Refusal>() {
            Some(Refusal { diagnostics, .. }) if diagnostics.iter().any(Diagnostic::is_error) => {
                self.source.report(diagnostics);
                Reported.into()
            }
            _ => error,
        })
    }

    async fn submit(&self, method: Method, route: Route, context: &Context) -> Result<Value> {
        let mut answer = self.send(method, route, context).await?;
        self.source.report(
            &field::<Option<Vec<Diagnostic>>>(&mut answer, "warnings")?.unwrap_or_default(),
        );
        Ok(answer)
    }

    async fn dry_run(&self, method: Method, route: Route, context: &Context) -> Result<()> {
        let mut answer = self.submit(method, route, context).await?;
        let plan = Plan(field(&mut answer, "plan")?);
        announce_versions(&mut answer)?;
        let out = &context.out;
        plan.check().and(if out.is_for_people() {
            output::print(plan.render())
        } else {
            out.document(&plan.0)
        })
    }

    /// Submits a new stack, and follows the action that makes it.
    pub async fn begin(&self, action: Action, waiting: &Waiting, context: &Context) -> Result<()> {
        let waits = waiting.decide(context)?;
        let answer = self.submit(Method::POST, Route::new("stacks"), context).await?;
        let url = link(&answer["stack"], "self").context("the server's answer names no stack")?;
        let stack = Stack::at(context.api().await?, url)?;
        let outcome = if waits { follow::until(&stack, 0, action, context).await } else { Ok(()) };
        follow::conclude(&stack, outcome, context).await
    }
}

/// Says which plugins a plan moves the stack to another version of.
fn announce_versions(answer: &mut Value) -> Result<()> {
    let changes: Option<Vec<VersionChange>> = field(answer, "plugin_versions")?;
    for VersionChange { plugin, from, to } in changes.unwrap_or_default() {
        output::note(format!("The plugin {plugin} goes from version {from} to {to}."));
    }
    Ok(())
}

pub async fn create(args: CreateArgs, context: &Context) -> Result<()> {
    let mut submission = args.settings.load(context).await?;
    if submission.source.bundle.template.is_none() {
        bail!(Usage("a template is needed: -t FILE".into()));
    }
    submission.body["stack_name"] = args.name.into();
    hook::set(&mut submission.body, "pre-create", &args.pre_create)?;
    if args.dry_run {
        return submission.dry_run(Method::POST, Route::new("plan"), context).await;
    }
    submission.begin(Action::Create, &args.settings.waiting, context).await
}

pub async fn update(args: UpdateArgs, context: &Context) -> Result<()> {
    let waits = args.settings.waiting.decide(context)?;
    let mut submission = args.settings.load(context).await?;
    if submission.source.bundle.template.is_none() && !args.existing {
        bail!(Usage("a template is needed: -t FILE, or --existing to keep the stack's".into()));
    }
    submission.body["converge"] = args.converge.into();
    if args.existing {
        submission.body["clear_parameters"] = args.clear_parameter.into();
    }
    hook::set(&mut submission.body, "pre-update", &args.pre_update)?;
    let method = if args.existing { Method::PATCH } else { Method::PUT };
    let stack = Stack::find(context, &args.stack).await?;
    if args.dry_run {
        return submission.dry_run(method, stack.route().push("plan"), context).await;
    }
    if !args.yes {
        let mut answer =
            submission.send(method.clone(), stack.route().push("plan"), context).await?;
        let plan = Plan(field(&mut answer, "plan")?);
        announce_versions(&mut answer)?;
        plan.check_before_harm()?;
        if let Some(losses) = plan.losses() {
            output::eprint(plan.render());
            prompt::confirm_loss(&losses).await?;
        }
    }
    let cursor = stack.now().await?;
    submission.submit(method, stack.route(), context).await?;
    let outcome =
        if waits { follow::until(&stack, cursor, Action::Update, context).await } else { Ok(()) };
    follow::conclude(&stack, outcome, context).await
}
