//! `stack plan`.

use anyhow::Result;
use serde_json::{Value, json};

use super::follow::{self, Waiting};
use super::plan::{Plan, Review};
use super::{Stack, history};
use crate::context::Context;
use crate::output::{self, Column, plain};

#[derive(clap::Args)]
pub struct Target {
    /// The stack's name or id
    stack: String,
    /// The plan's name
    name: String,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the plans that `stack update --save-plan` has kept
    List {
        /// The stack's name or id
        stack: String,
    },
    /// Print a plan as it was saved
    #[command(group = clap::ArgGroup::new("planning").arg("name"))]
    Show {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        review: Review,
        /// Print how its template, parameters and files differ from the stack's
        #[arg(long, conflicts_with = "Review")]
        diff: bool,
    },
    /// Do what a plan says, and no more
    Apply {
        #[command(flatten)]
        target: Target,
        /// Destroy disks and volumes without asking. With no terminal, such a plan needs this
        #[arg(short, long)]
        yes: bool,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Forget a plan
    Delete(Target),
}

const COLUMNS: [Column<'_>; 6] = [
    ("Name", "name"),
    ("Saved", "saved_at"),
    ("User", "user_name"),
    ("Revision", "revision"),
    ("Loses Data", "loses_data"),
    ("Stale", "stale"),
];

pub async fn run(command: Command, context: &Context) -> Result<()> {
    let (Command::List { stack }
    | Command::Show { target: Target { stack, .. }, .. }
    | Command::Apply { target: Target { stack, .. }, .. }
    | Command::Delete(Target { stack, .. })) = &command;
    let stack = Stack::find(context, stack).await?;
    let plans = stack.route().push("plans");
    match command {
        Command::List { .. } => {
            context.out.list(&COLUMNS, &stack.read::<Vec<Value>>(plans, "plans").await?)
        }
        Command::Show { target, review, diff } => {
            let saved = stack.api.get(plans.push(&target.name)).await?;
            if saved["stale"] == true {
                output::warning("the stack has changed since, so this plan cannot be applied");
            }
            if diff {
                let base = history::revision(&stack, &plain(&saved["revision"])).await?;
                return history::compare(&base, &saved, context);
            }
            review.show(&Plan::read(&mut saved.clone())?, Some(&saved), context)
        }
        Command::Apply { target, yes, waiting } => {
            let (waits, route) = (waiting.decide(context)?, plans.push(&target.name));
            let mut saved = stack.api.get(route.clone()).await?;
            if !yes && saved["stale"] != true {
                Plan::read(&mut saved)?.confirm().await?;
            }
            let body = json!({"saved_at": saved["saved_at"]});
            follow::update(&stack, stack.api.post(route.push("apply"), &body), waits, context).await
        }
        Command::Delete(target) => stack.api.delete(plans.push(&target.name)).await.map(drop),
    }
}
