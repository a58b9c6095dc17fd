//! `cresset plugin`: writing, vetting and running resource types.

mod author;
mod keys;
mod log;
mod manage;
mod source;
mod test;
mod view;

use anyhow::Result;
use clap::Subcommand;

use crate::context::Context;

#[derive(Subcommand)]
pub enum Args {
    /// Make a project for a new plugin
    New(author::New),
    /// Build a project into NAME.wasm, with its manifest
    Build(author::Build),
    /// Run a plugin through the contract tests
    Test(test::Test),
    /// Show what a plugin holds and all that it may do, without running it
    Inspect(manage::Inspect),
    /// Make a key to sign plugins with
    Keygen(keys::Keygen),
    /// Sign a plugin's code and manifest
    Sign(keys::Sign),
    /// Trust a publisher's key, or list those that are trusted
    Trust(keys::Trust),
    /// Install a plugin from a file or an OCI registry
    Install(manage::Install),
    /// Upload a plugin to an OCI registry
    Push(source::Push),
    /// List the plugins
    List(manage::List),
    /// Remove a plugin that no resource uses
    Remove(manage::Target),
    /// Stop a plugin at once, running actions too
    Revoke(manage::Revoke),
    /// Have creates and updates use one version: in all projects, or with --private in your own
    Pin(manage::Target),
    /// Go back to the newest version
    Unpin(manage::Target),
    /// Refuse a project's uploads, or list the projects that are barred
    Bar(manage::Bar),
    /// Show what your project's plugins have logged, tracebacks too
    Log(log::Log),
    /// Compile the component on standard input
    #[command(hide = true)]
    CompileWorker,
}

impl Args {
    /// Whether its calls are rehearsals, which have no place in the audit log.
    pub fn is_test(&self) -> bool {
        matches!(self, Self::Test(_))
    }
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    match args {
        Args::New(args) => author::new(&args),
        Args::Build(args) => author::build(&args, context),
        Args::Test(args) => test::run(args, context).await,
        Args::Inspect(args) => manage::inspect(args, context).await,
        Args::Keygen(args) => keys::keygen(&args, context),
        Args::Sign(args) => keys::sign(&args, context),
        Args::Trust(args) => keys::trust(args, context).await,
        Args::Install(args) => manage::install(args, context).await,
        Args::Push(args) => source::push(args, context).await,
        Args::List(args) => manage::list(&args, context).await,
        Args::Remove(args) => manage::remove(&args, context).await,
        Args::Revoke(args) => manage::revoke(&args, context).await,
        Args::Pin(args) => manage::pin(&args, context).await,
        Args::Unpin(args) => manage::unpin(&args, context).await,
        Args::Bar(args) => manage::bar(&args, context).await,
        Args::Log(args) => log::run(&args, context).await,
        Args::CompileWorker => Ok(cresset_sandbox::Worker::serve()?),
    }
}

/// A command's one result: a line for people, or a record in the format that was asked for.
fn conclude(context: &Context, line: &str, record: &serde_json::Value) -> Result<()> {
    if context.out.is_for_people() {
        crate::output::print(format!("{}\n", crate::output::safe(line)))
    } else {
        context.out.record(record)
    }
}
