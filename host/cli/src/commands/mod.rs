//! The subcommands. Each module has clap arguments and a `run`.

mod console;
mod credential;
mod graph;
mod lsp;
mod manual;
mod migrate;
mod plugin;
mod quota;
mod serve;
mod sim;
mod stack;
mod state;
mod types;
mod validate;

use anyhow::Result;
use clap::Subcommand;

use crate::context::Context;

#[derive(Subcommand)]
pub enum Command {
    /// Check a template, with no cloud and no parameter values
    Validate(validate::Args),
    /// Create, change, inspect and delete stacks
    Stack(Box<stack::Args>),
    /// Read about resource types
    #[command(subcommand)]
    Type(types::Command),
    /// Write, vet and install plugins
    #[command(subcommand)]
    Plugin(plugin::Args),
    /// Set what your project signs its requests to other services with
    #[command(subcommand)]
    Credential(credential::Command),
    /// See what projects use, and set their quotas
    #[command(subcommand)]
    Quota(quota::Command),
    /// Move projects from a running Heat, or hand them back (for admins)
    #[command(subcommand)]
    Migrate(migrate::Command),
    /// Serve Heat's API
    Serve(serve::Args),
    /// Open the web console
    Console(console::Args),
    /// Serve an editor, by the Language Server Protocol
    Lsp(lsp::Args),
    /// Work with the simulated cloud
    Sim(sim::Args),
    /// Back up, restore and check the stored state
    #[command(subcommand)]
    State(state::Command),
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    #[command(hide = true)]
    ManPages { folder: std::path::PathBuf },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Validate(args) => validate::run(args, context).await,
            Self::Type(command) => types::run(command, context).await,
            Self::Stack(args) => stack::run(*args, context).await,
            Self::Plugin(args) => plugin::run(args, context).await,
            Self::Credential(command) => credential::run(command, context).await,
            Self::Quota(command) => quota::run(command, context).await,
            Self::Migrate(command) => migrate::run(command, context).await,
            Self::Serve(args) => serve::run(args, context).await,
            Self::Console(args) => console::run(args, context).await,
            Self::Lsp(args) => lsp::run(args, context).await,
            Self::Sim(args) => sim::run(args, context).await,
            Self::State(command) => state::run(command, context).await,
            Self::Completions { shell } => manual::completions(shell),
            Self::ManPages { folder } => manual::man_pages(&folder),
        }
    }

    /// A server's logs follow its configuration, and a plugin's tests belong in no audit log.
    pub fn sets_up_logging(&self) -> bool {
        matches!(self, Self::Serve(_)) || matches!(self, Self::Plugin(args) if args.is_test())
    }
}
