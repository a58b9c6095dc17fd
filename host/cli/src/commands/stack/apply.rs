//! `stack create` and `stack update`.

use anyhow::{Context as _, Result, bail};
use cresset_engine::Action;
use cresset_template::Diagnostic;
use serde_json::{Map, Value, json};

use super::follow::{self, Waiting};
use super::plan::{Plan, Review};
use super::target::{field, link};
use super::{Stack, hook, pair};
use crate::client::{Body, Method, Refusal, Route};
use crate::context::Context;
use crate::exit::{Reported, Usage};
use crate::output::{self, shell_word};
use crate::source::{Source, SourceArgs};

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
    /// Refused: the files are read from the disk, and not from Swift
    #[arg(short = 's', long, hide = true, value_name = "CONTAINER")]
    files_container: Option<String>,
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
    /// Take over an object that exists, and do not make it; repeat for more
    #[arg(long = "import", value_name = "RESOURCE=ID", value_parser = pair)]
    imports: Vec<(String, String)>,
    /// Print the plan, and change nothing
    #[arg(long, group = "planning")]
    dry_run: bool,
    #[command(flatten)]
    review: Review,
    /// Accepted for the habits of `openstack stack`: progress is shown as it happens
    #[arg(long, hide = true, value_name = "SECONDS")]
    poll: Option<u32>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("planning").multiple(true))]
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
    /// Keep a resource's object under its new name. Use / for nested ones; repeat for more
    #[arg(long = "move", value_name = "OLD=NEW", value_parser = pair)]
    moves: Vec<(String, String)>,
    /// Take over an object that exists, and do not make it; repeat for more
    #[arg(long = "import", value_name = "RESOURCE=ID", value_parser = pair)]
    imports: Vec<(String, String)>,
    /// Print the plan, and change nothing
    #[arg(long, group = "planning")]
    dry_run: bool,
    /// The same, and keep the plan for `stack plan apply`
    #[arg(long, group = "planning", value_name = "NAME")]
    save_plan: Option<String>,
    #[command(flatten)]
    review: Review,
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
        if self.files_container.is_some() {
            bail!(Usage(
                "--files-container is not supported: keep the files beside the template".into()
            ));
        }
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

    async fn plan(&self, method: Method, route: Route, context: &Context) -> Result<Plan> {
        Plan::read(&mut self.submit(method, route, context).await?)
    }

    /// Adds the pairs of a flag to the body, as a map.
    fn set_pairs(&mut self, key: &str, flag: &str, pairs: Vec<(String, String)>) -> Result<()> {
        let mut all = Map::new();
        for (path, value) in pairs {
            if all.insert(path.clone(), value.into()).is_some() {
                bail!(Usage(format!("{flag} names {path} twice")));
            }
        }
        if !all.is_empty() {
            self.body[key] = all.into();
        }
        Ok(())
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

pub async fn create(args: CreateArgs, context: &Context) -> Result<()> {
    let mut submission = args.settings.load(context).await?;
    if submission.source.bundle.template.is_none() {
        bail!(Usage("a template is needed: -t FILE".into()));
    }
    submission.body["stack_name"] = args.name.into();
    hook::set(&mut submission.body, "pre-create", &args.pre_create)?;
    submission.set_pairs("imports", "--import", args.imports)?;
    if args.dry_run {
        let plan = submission.plan(Method::POST, Route::new("plan"), context).await?;
        return args.review.show(&plan, None, context);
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
    submission.set_pairs("moves", "--move", args.moves)?;
    submission.set_pairs("imports", "--import", args.imports)?;
    let method = if args.existing { Method::PATCH } else { Method::PUT };
    let stack = Stack::find(context, &args.stack).await?;
    if let Some(name) = &args.save_plan {
        let plan = submission.plan(method, stack.route().push("plans").push(name), context).await?;
        let shown = args.review.show(&plan, None, context);
        let (stack, name) = (shell_word(&stack.name), shell_word(name));
        output::note(format_args!("Saved. To apply it: cresset stack plan apply {stack} {name}"));
        return shown;
    } else if args.dry_run {
        let plan = submission.plan(method, stack.route().push("plan"), context).await?;
        return args.review.show(&plan, None, context);
    } else if !args.yes {
        let route = stack.route().push("plan");
        Plan::read(&mut submission.send(method.clone(), route, context).await?)?.confirm().await?;
    }
    follow::update(&stack, submission.submit(method, stack.route(), context), waits, context).await
}
