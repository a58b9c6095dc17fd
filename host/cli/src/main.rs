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
mod traces;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::context::{Context, Globals};
use crate::exit::{Found, Interrupted, OutputClosed, Reported, Usage};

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

/// A plugin's call can validate a child stack, whose plugins call the cloud. Those frames are far
/// larger in a debug build. A limit on the process's data counts each thread's whole stack.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 16 << 20 } else { 4 << 20 };

/// The most that wait for the store, or compute aside.
const THREADS_PER_PROCESSOR: usize = 32;

fn main() -> ExitCode {
    memory::spare_addresses();
    let Cli { command, globals } = Cli::parse();
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let processors = std::thread::available_parallelism().map_or(1, std::num::NonZero::get);
    builder.thread_stack_size(STACK_BYTES).max_blocking_threads(THREADS_PER_PROCESSOR * processors);
    let runtime = match builder.enable_all().build() {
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
    if let Some(found) = error.downcast_ref::<Found>() {
        return ExitCode::from(*found as u8);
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
