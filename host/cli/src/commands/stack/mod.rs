//! `cresset stack`. Names and flags follow `openstack stack`.

mod actions;
mod apply;
mod drift;
mod event;
mod follow;
mod hook;
mod plan;
mod progress;
mod read;
mod resource;
mod signal;
mod snapshot;
mod target;
mod transfer;

use std::net::SocketAddr;

use anyhow::Result;
use clap::Subcommand;
use cresset_engine::Action;

pub use self::target::Stack;
use crate::context::Context;
use crate::exit::Usage;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Take guests' signals at this address while the command runs
    #[arg(long, global = true, value_name = "ADDR", help_heading = "Global options")]
    listen: Option<SocketAddr>,
}

#[derive(clap::Args)]
struct Named {
    /// The stack's name or id
    stack: String,
}

#[derive(Subcommand)]
enum Command {
    /// Make a stack from a template
    Create(apply::CreateArgs),
    /// Bring a stack to a new template, environment or parameters
    Update(apply::UpdateArgs),
    /// List stacks
    List(read::ListArgs),
    /// Show a stack, with its parameters and outputs
    Show(read::ShowArgs),
    /// Delete stacks, and what they hold
    Delete(actions::DeleteArgs),
    /// Compare stacks with the cloud, property by property
    Check(actions::Args),
    /// Pause stacks' resources
    Suspend(actions::Args),
    /// Let suspended stacks run again
    Resume(actions::Args),
    /// Stop a create or update that is under way
    Cancel(actions::CancelArgs),
    /// Follow a stack's operation to its end, and carry it on if it was interrupted
    Wait(Named),
    /// Draw what waits for what, in a stack or a template
    Graph(super::graph::Args),
    /// Forget a stack but keep its cloud objects, and print what `adopt` needs
    Abandon(transfer::AbandonArgs),
    /// Print what `adopt` needs, and keep the stack
    Export(transfer::ExportArgs),
    /// Make a stack of the cloud objects in an export, Heat's or Cresset's
    Adopt(transfer::AdoptArgs),
    /// A stack's template
    #[command(subcommand)]
    Template(Show),
    /// A stack's environment
    #[command(subcommand)]
    Environment(Show),
    /// The files that a stack's template refers to
    #[command(subcommand)]
    File(List),
    /// The resources that failed, at any depth
    #[command(subcommand)]
    Failures(List),
    /// A stack's resources
    #[command(subcommand)]
    Resource(resource::Command),
    /// The hooks at which resources have paused
    #[command(subcommand)]
    Hook(hook::Command),
    /// What has happened to a stack
    #[command(subcommand)]
    Event(event::Command),
    /// A stack's outputs
    #[command(subcommand)]
    Output(read::OutputCommand),
    /// A stack's snapshots
    #[command(subcommand)]
    Snapshot(snapshot::Command),
}

#[derive(Subcommand)]
enum Show {
    /// Print it
    Show(Named),
}

#[derive(Subcommand)]
enum List {
    /// Print them
    List(Named),
}

pub async fn run(Args { command, listen }: Args, context: &Context) -> Result<()> {
    if listen.is_some() && context.endpoint()?.is_some() {
        return Err(Usage(
            "--listen is for local state: a server takes guests' signals itself".into(),
        )
        .into());
    }
    context.listen_for_guests(listen);
    match command {
        Command::Create(args) => apply::create(args, context).await,
        Command::Update(args) => apply::update(args, context).await,
        Command::List(args) => read::list(args, context).await,
        Command::Show(args) => read::show(args, context).await,
        Command::Delete(args) => actions::delete(args, context).await,
        Command::Check(args) => actions::check(args, context).await,
        Command::Suspend(args) => actions::act(Action::Suspend, args, context).await,
        Command::Resume(args) => actions::act(Action::Resume, args, context).await,
        Command::Cancel(args) => actions::cancel(args, context).await,
        Command::Wait(Named { stack }) => actions::wait(&stack, context).await,
        Command::Graph(args) => super::graph::run(args, context).await,
        Command::Abandon(args) => transfer::abandon(args, context).await,
        Command::Export(args) => transfer::export(args, context).await,
        Command::Adopt(args) => transfer::adopt(args, context).await,
        Command::Template(Show::Show(Named { stack })) => {
            read::document(&stack, "template", context).await
        }
        Command::Environment(Show::Show(Named { stack })) => {
            read::document(&stack, "environment", context).await
        }
        Command::File(List::List(Named { stack })) => {
            read::document(&stack, "files", context).await
        }
        Command::Failures(List::List(Named { stack })) => resource::failures(&stack, context).await,
        Command::Resource(command) => resource::run(command, context).await,
        Command::Hook(command) => hook::run(command, context).await,
        Command::Event(command) => event::run(command, context).await,
        Command::Output(command) => read::output(command, context).await,
        Command::Snapshot(command) => snapshot::run(command, context).await,
    }
}

/// Parses `KEY=VALUE`, for clap.
fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("expected KEY=VALUE")
}
