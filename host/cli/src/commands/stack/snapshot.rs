//! `stack snapshot`.

use anyhow::{Result, bail};
use cresset_engine::{Action, State};
use http::StatusCode;
use serde_json::{Value, json};

use super::Stack;
use super::follow::{self, Waiting};
use crate::client::{Refusal, Route};
use crate::context::Context;
use crate::output::{self, Column};
use crate::prompt;

#[derive(clap::Args)]
pub struct Target {
    /// The stack's name or id
    stack: String,
    /// The snapshot's name or id
    snapshot: String,
}

#[derive(clap::Args)]
pub struct Change {
    #[command(flatten)]
    target: Target,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    waiting: Waiting,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Save a stack's template, and its disks and volumes
    Create {
        /// The stack's name or id
        stack: String,
        /// A name for the snapshot
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// List a stack's snapshots
    List {
        /// The stack's name or id
        stack: String,
    },
    /// Show a snapshot
    Show(Target),
    /// Bring a stack back to a snapshot
    Restore(Change),
    /// Delete a snapshot, and the images and backups that it made
    Delete(Change),
}

const COLUMNS: [Column<'_>; 5] = [
    ("ID", "id"),
    ("Name", "name"),
    ("Status", "status"),
    ("Creation Time", "creation_time"),
    ("Reason", "status_reason"),
];

fn snapshots(stack: &Stack<'_>) -> Route {
    stack.route().push("snapshots")
}

async fn list(stack: &Stack<'_>) -> Result<Vec<Value>> {
    stack.read(snapshots(stack), "snapshots").await
}

impl Target {
    async fn find<'a>(&self, context: &'a Context) -> Result<(Stack<'a>, Route)> {
        let stack = Stack::find(context, &self.stack).await?;
        let (all, wanted) = (list(&stack).await?, self.snapshot.as_str());
        let id = match Vec::from_iter(all.iter().filter(|snapshot| snapshot["name"] == wanted))
            .as_slice()
        {
            [] => wanted.to_owned(),
            [only] => output::plain(&only["id"]),
            several => bail!("{} snapshots are named {wanted:?}; give an id", several.len()),
        };
        let route = snapshots(&stack).push(id);
        Ok((stack, route))
    }
}

impl Change {
    async fn confirm(&self, question: String) -> Result<()> {
        if self.yes || !prompt::is_possible() { Ok(()) } else { prompt::confirm(&question).await }
    }
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Create { stack, name, waiting } => {
            create(&stack, name, waiting.decide(context)?, context).await
        }
        Command::List { stack } => {
            context.out.list(&COLUMNS, &list(&Stack::find(context, &stack).await?).await?)
        }
        Command::Show(target) => {
            let (stack, route) = target.find(context).await?;
            context.out.record(&stack.read(route, "snapshot").await?)
        }
        Command::Restore(change) => restore(change, context).await,
        Command::Delete(change) => delete(change, context).await,
    }
}

async fn create(stack: &str, name: Option<String>, waits: bool, context: &Context) -> Result<()> {
    let stack = Stack::find(context, stack).await?;
    let cursor = stack.now().await?;
    let begun = stack
        .api
        .post(snapshots(&stack), &name.map_or(json!({}), |name| json!({"name": name})))
        .await?;
    if waits {
        follow::until(&stack, cursor, Action::Snapshot, context).await?;
    }
    let mut snapshot = list(&stack)
        .await?
        .into_iter()
        .find(|snapshot| snapshot["id"] == begun["id"])
        .unwrap_or(begun);
    // `snapshot show` has this: it is the whole stack, secrets included.
    snapshot.as_object_mut().map(|fields| fields.shift_remove("data"));
    context.out.record(&snapshot)
}

async fn restore(change: Change, context: &Context) -> Result<()> {
    let waits = change.waiting.decide(context)?;
    let (stack, route) = change.target.find(context).await?;
    change
        .confirm(format!(
            "Restore stack {}, and lose what has changed since the snapshot?",
            stack.name
        ))
        .await?;
    let cursor = stack.now().await?;
    stack.api.post(route.push("restore"), &json!({})).await?;
    let outcome =
        if waits { follow::until(&stack, cursor, Action::Restore, context).await } else { Ok(()) };
    follow::conclude(&stack, outcome, context).await
}

async fn delete(change: Change, context: &Context) -> Result<()> {
    let waits = change.waiting.decide(context)?;
    let (stack, route) = change.target.find(context).await?;
    change
        .confirm(format!("Delete the snapshot {} of stack {}?", change.target.snapshot, stack.name))
        .await?;
    let cursor = stack.now().await?;
    stack.api.delete(route.clone()).await?;
    if !waits {
        return Ok(());
    }
    loop {
        follow::follow(&stack, Some(cursor), context).await?;
        match stack.read::<Value>(route.clone(), "snapshot").await {
            Err(error) if Refusal::is(&error, StatusCode::NOT_FOUND) => return Ok(()),
            Err(error) => return Err(error),
            Ok(snapshot) if snapshot["status"] != State::InProgress.as_str() => {
                bail!("the snapshot was not deleted: {}", output::plain(&snapshot["status_reason"]))
            }
            Ok(_) => tokio::time::sleep(std::time::Duration::from_millis(200)).await,
        }
    }
}
