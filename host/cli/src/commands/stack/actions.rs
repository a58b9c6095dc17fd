//! The operations that need no template: delete, check, suspend, resume, cancel and wait.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use cresset_engine::{Action, State};
use serde_json::json;

use super::follow::{self, Waiting};
use super::{Stack, drift};
use crate::context::Context;
use crate::exit::{self, Found, Reported};
use crate::{output, prompt};

#[derive(clap::Args)]
pub struct Args {
    /// The stacks' names or ids
    #[arg(required = true, value_name = "STACK")]
    stacks: Vec<String>,
    #[command(flatten)]
    waiting: Waiting,
}

#[derive(clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    args: Args,
    /// Exit with 0 if nothing has drifted, and 3 if something has changed or is gone
    #[arg(long, conflicts_with = "no_wait")]
    detailed_exitcode: bool,
}

#[derive(clap::Args)]
pub struct DeleteArgs {
    #[command(flatten)]
    args: Args,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

#[derive(clap::Args)]
pub struct CancelArgs {
    #[command(flatten)]
    args: Args,
    /// Leave the stack as it is, and do not go back to its last good template
    #[arg(long)]
    no_rollback: bool,
}

impl Args {
    /// Works on each stack in turn, whatever becomes of the others.
    async fn each(
        &self,
        context: &Context,
        work: impl AsyncFn(&Stack<'_>, bool) -> Result<()>,
    ) -> Result<()> {
        let waits = self.waiting.decide(context)?;
        let attempt = async |name: &str| work(&Stack::find(context, name).await?, waits).await;
        if let [only] = self.stacks.as_slice() {
            return attempt(only).await;
        }
        let mut errors = Vec::new();
        for name in &self.stacks {
            match attempt(name).await {
                Err(error) if !error.is::<exit::OutputClosed>() => {
                    let message = exit::describe(&error);
                    if !errors.contains(&message) {
                        output::error(&message);
                        errors.push(message);
                    }
                }
                _ => {}
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(Reported.into()) }
    }
}

/// Returns the cursor from which to follow the action.
async fn begin(stack: &Stack<'_>, action: &str) -> Result<u64> {
    let cursor = stack.now().await?;
    stack.api.post(stack.route().push("actions"), &json!({ action: null })).await?;
    Ok(cursor)
}

pub async fn delete(DeleteArgs { args, yes }: DeleteArgs, context: &Context) -> Result<()> {
    let delete = async |stack: &Stack<'_>, waits| {
        if !yes && prompt::is_possible() {
            prompt::confirm(&format!("Delete stack {} and all that it holds?", stack.name)).await?;
        }
        let cursor = stack.now().await?;
        stack.api.delete(stack.route()).await?;
        if waits {
            follow::until(stack, cursor, Action::Delete, context).await?;
            output::note(format_args!("Deleted stack {}.", stack.name));
        }
        Ok(())
    };
    args.each(context, delete).await
}

/// Suspend or resume.
pub async fn act(action: Action, args: Args, context: &Context) -> Result<()> {
    let name = action.as_str().to_lowercase();
    let act = async |stack: &Stack<'_>, waits| {
        let cursor = begin(stack, &name).await?;
        let outcome =
            if waits { follow::until(stack, cursor, action, context).await } else { Ok(()) };
        follow::conclude(stack, outcome, context).await
    };
    args.each(context, act).await
}

pub async fn check(
    CheckArgs { args, detailed_exitcode }: CheckArgs,
    context: &Context,
) -> Result<()> {
    let has_drifted = AtomicBool::new(false);
    let check = async |stack: &Stack<'_>, waits: bool| {
        let cursor = begin(stack, "check").await?;
        if !waits {
            return Ok(());
        }
        let outcome = follow::until(stack, cursor, Action::Check, context).await;
        let found = drift::report(stack, outcome.is_ok(), context).await;
        if detailed_exitcode && matches!(found, Ok(true)) {
            outcome.err().iter().for_each(|error| output::note(exit::describe(error)));
            has_drifted.store(true, Ordering::Relaxed);
            return Ok(());
        }
        outcome.and(found.map(drop))
    };
    args.each(context, check).await?;
    if has_drifted.into_inner() { Err(Found::Changes.into()) } else { Ok(()) }
}

/// A cancelled operation ends as failed or rolled back, and either is what was asked for.
pub async fn cancel(CancelArgs { args, no_rollback }: CancelArgs, context: &Context) -> Result<()> {
    let cancel = async |stack: &Stack<'_>, waits: bool| {
        let cursor =
            begin(stack, if no_rollback { "cancel_without_rollback" } else { "cancel_update" })
                .await?;
        let mut outcome = Ok(());
        if waits {
            let ending = follow::follow(stack, Some(cursor), context).await?;
            if ending.status == Action::Rollback.failed() && !no_rollback {
                outcome = ending.is_good(stack);
            }
        }
        follow::conclude(stack, outcome, context).await
    };
    args.each(context, cancel).await
}

pub async fn wait(name: &str, context: &Context) -> Result<()> {
    let stack = Stack::find(context, name).await?;
    // The events of a stack at rest are history, and not progress.
    let now = stack.glance().await?;
    let is_over = (now.finished || now.stack_status.state == State::Complete)
        && now.stack_status.action != Action::Rollback;
    let ending = follow::follow(&stack, is_over.then_some(now.cursor), context).await?;
    drift::warn_of_doubts(&stack, &ending).await;
    follow::conclude(&stack, ending.is_good(&stack), context).await
}
