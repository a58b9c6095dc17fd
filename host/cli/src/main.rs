//! The `cresset` binary.

mod audit;
mod client;
mod cloud;
mod commands;
mod context;
mod exit;
mod interrupt;
mod local;
mod log;
mod memory;
mod output;
mod prompt;
mod source;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::context::{Context, Globals};
use crate::exit::{Interrupted, OutputClosed, Reported, Usage};

/// Orchestrates OpenStack clouds from Heat templates, with sandboxed resource types.
///
/// The cloud comes from --os-cloud, OS_CLOUD or the OS_* variables. --simulate uses a simulated
/// one. Exit status: 0 done, 1 failed or refused, 2 wrong usage.
#[derive(Parser)]
#[command(name = "cresset", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

/// A plugin's call can validate a child stack, whose plugins call the cloud. In a debug build,
/// those frames outgrow the default of 2 MiB.
const STACK_BYTES: usize = 16 << 20;

fn main() -> ExitCode {
    let Cli { command, globals } = Cli::parse();
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = match builder.thread_stack_size(STACK_BYTES).enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => return report(Err(anyhow::Error::new(error).context("cannot start"))),
    };
    let outcome = runtime.block_on(async {
        let context = Context::new(globals);
        if !command.sets_up_logging() {
            context.log_to_stderr();
        }
        if matches!(command, Command::Stack(_)) {
            return interrupt::guard(&context, command.run(&context)).await;
        }
        let outcome = command.run(&context).await;
        context.shut_down().await;
        outcome
    });
    // What is left has no result to lose: a compilation for the cache, or a read of the terminal.
    runtime.shutdown_background();
    report(outcome)
}

/// Prints the error, if it needs printing, and gives the exit status.
fn report(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if error.is::<OutputClosed>() {
        return ExitCode::SUCCESS;
    }
    if let Some(Interrupted(signal)) = error.downcast_ref() {
        return ExitCode::from(128 + signal);
    }
    if !error.is::<Reported>() {
        output::error(exit::describe(&error));
    }
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_flags_clash() {
        super::Cli::command().debug_assert();
    }
}
