//! `cresset stack`. Names and flags follow `openstack stack`.

mod actions;
mod apply;
mod drift;
mod event;
mod failures;
mod follow;
mod generate;
mod history;
mod hook;
mod plan;
mod progress;
mod protect;
mod read;
mod resource;
mod saved_plan;
mod signal;
mod snapshot;
mod target;
mod transfer;

use std::net::SocketAddr;

use anyhow::Result;
use clap::Subcommand;
use cresset_engine::Action;

pub use self::target::Stack;
pub use self::transfer::write_private;
use crate::context::Context;
use crate::exit::Usage;
use crate::output::Layout;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Take guests' signals at this address while the command runs
    #[arg(long, global = true, value_name = "ADDR", help_heading = "Global options")]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    layout: Layout,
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
    /// Saved plans, to review and to apply
    #[command(subcommand)]
    Plan(saved_plan::Command),
    /// List a stack's revisions, show one, or compare two
    History(history::HistoryArgs),
    /// Update a stack to an earlier revision
    Rollback(history::RollbackArgs),
    /// Let nothing delete, replace or rebuild a stack's resources, or some of them
    Protect(protect::ProtectArgs),
    /// Take that back
    Unprotect(protect::Args),
    /// List stacks
    List(read::ListArgs),
    /// Show a stack, with its parameters and outputs
    Show(read::ShowArgs),
    /// Delete stacks, and what they hold
    Delete(actions::DeleteArgs),
    /// Compare stacks with the cloud, property by property
    Check(actions::CheckArgs),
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
    /// A stack's template, or a new one for objects that exist
    #[command(subcommand)]
    Template(Template),
    /// A stack's environment
    #[command(subcommand)]
    Environment(Show),
    /// The files that a stack's template refers to
    #[command(subcommand)]
    File(List),
    /// The resources that failed, at any depth
    #[command(subcommand)]
    Failures(failures::Command),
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
enum Template {
    /// Print a stack's
    Show(Named),
    /// Write a first one for some of the project's objects, to import them with
    Generate(generate::Args),
}

#[derive(Subcommand)]
enum List {
    /// Print them
    List(Named),
}

pub async fn run(Args { command, listen, layout }: Args, context: &Context) -> Result<()> {
    if listen.is_some() && context.endpoint()?.is_some() {
        return Err(Usage(
            "--listen is for local state: a server takes guests' signals itself".into(),
        )
        .into());
    }
    context.listen_for_guests(listen);
    context.out.lay_out(layout);
    match command {
        Command::Create(args) => apply::create(args, context).await,
        Command::Update(args) => apply::update(args, context).await,
        Command::Plan(command) => saved_plan::run(command, context).await,
        Command::History(args) => history::history(args, context).await,
        Command::Rollback(args) => history::roll_back(args, context).await,
        Command::Protect(args) => protect::protect(args, context).await,
        Command::Unprotect(args) => protect::set("unprotect", args, context).await,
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
        Command::Template(Template::Generate(args)) => generate::run(args, context).await,
        Command::Template(Template::Show(Named { stack })) => {
            read::document(&stack, "template", context).await
        }
        Command::Environment(Show::Show(Named { stack })) => {
            read::document(&stack, "environment", context).await
        }
        Command::File(List::List(Named { stack })) => {
            read::document(&stack, "files", context).await
        }
        Command::Failures(command) => failures::run(command, context).await,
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

#[cfg(test)]
mod tests {
    use clap::CommandFactory as _;

    /// Each command of `openstack stack`, with its flags. `=` marks one that takes a value.
    const OPENSTACK: &str = include_str!("openstack-flags.txt");

    #[test]
    fn every_flag_of_openstack_stack_is_taken_alike() {
        let mut root = crate::Cli::command();
        root.build();
        let lines = OPENSTACK.lines().filter(|line| !line.starts_with('#'));
        let commands = Vec::from_iter(lines.map(|line| line.split_once(':').unwrap()));
        assert!(commands.len() > 30);
        for (words, flags) in commands {
            let path = ["stack"].into_iter().chain(words.split(' '));
            let command = path.fold(&root, |it, word| it.find_subcommand(word).expect(words));
            for flag in flags.split_whitespace() {
                let (names, choices) =
                    flag.split_once('=').map_or((flag, None), |it| (it.0, Some(it.1)));
                let (short, long) = names.split_once("--").unwrap();
                let ours = command.get_arguments().find(|it| it.get_long() == Some(long));
                let ours = ours.unwrap_or_else(|| panic!("stack {words} lacks {flag}"));
                assert_eq!(ours.get_action().takes_values(), choices.is_some(), "{words} {flag}");
                assert!(
                    short.is_empty() || short.chars().nth(1) == ours.get_short(),
                    "{words} {flag}"
                );
                for choice in choices.unwrap_or_default().split_terminator(',') {
                    let is_taken =
                        ours.get_possible_values().iter().any(|it| it.matches(choice, false));
                    assert!(is_taken, "stack {words} --{long} lacks {choice}");
                }
            }
        }
    }
}
