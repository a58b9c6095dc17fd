//! `stack history` and `stack rollback`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use console::style;
use serde_json::{Value, json};

use super::Stack;
use super::follow::{self, Waiting};
use super::plan::{Plan, Review};
use crate::context::Context;
use crate::output::{self, Column, diff, plain, safe};

#[derive(clap::Args)]
pub struct HistoryArgs {
    /// The stack's name or id
    stack: String,
    /// Show this revision, with its template, parameters and files
    revision: Option<u64>,
    /// Show how the revision, or else the latest, differs from this one
    #[arg(long, value_name = "REVISION")]
    compare: Option<u64>,
}

#[derive(clap::Args)]
pub struct RollbackArgs {
    /// The stack's name or id
    stack: String,
    /// The revision to go back to [default: the last good one before the present template]
    #[arg(long, value_name = "REVISION")]
    to: Option<u64>,
    /// Print the plan, and change nothing
    #[arg(long, group = "planning")]
    dry_run: bool,
    #[command(flatten)]
    review: Review,
    /// Destroy disks and volumes without asking. With no terminal, such a rollback needs this
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    waiting: Waiting,
}

const COLUMNS: [Column<'_>; 5] = [
    ("Revision", "revision"),
    ("Time", "time"),
    ("User", "user_name"),
    ("Status", "status"),
    ("Changes", "changes"),
];

pub async fn revision(stack: &Stack<'_>, number: &str) -> Result<Value> {
    stack.api.get(stack.route().push("revisions").push(number)).await
}

pub async fn history(args: HistoryArgs, context: &Context) -> Result<()> {
    let stack = Stack::find(context, &args.stack).await?;
    let list = || stack.read::<Vec<Value>>(stack.route().push("revisions"), "revisions");
    let number = match (args.revision, args.compare) {
        (None, None) => return context.out.list(&COLUMNS, &list().await?),
        (None, Some(_)) => plain(&list().await?.pop().unwrap_or_default()["revision"]),
        (Some(number), _) => number.to_string(),
    };
    let shown = revision(&stack, &number).await?;
    match args.compare {
        Some(other) => compare(&revision(&stack, &other.to_string()).await?, &shown, context),
        None => context.out.document(&shown),
    }
}

/// The texts of a revision or a saved plan, each under its heading.
fn parts(shown: &Value) -> BTreeMap<(usize, String), String> {
    let sources = &shown["sources"];
    let files = sources["files"].as_object().into_iter().flatten();
    let files = files.map(|(name, text)| ((2, format!("file {name}")), plain(text)));
    let wholes = ["template", "environment"].into_iter().enumerate();
    wholes
        .map(|(at, key)| ((at, key.to_owned()), output::cell(&sources[key])))
        .chain(files)
        .collect()
}

/// Prints how the sources of one revision or saved plan differ from another's.
pub fn compare(old: &Value, new: &Value, context: &Context) -> Result<()> {
    let (old, new) = (parts(old), parts(new));
    let mut changed = BTreeSet::from_iter(old.keys().chain(new.keys()));
    changed.retain(|part| old.get(*part) != new.get(*part));
    if !context.out.is_for_people() {
        let row = |part: &(usize, String)| json!({"part": part.1, "old": old.get(part), "new": new.get(part)});
        let columns = ["part", "old", "new"].map(|key| (key, key));
        return context.out.list(&columns, &Vec::from_iter(changed.into_iter().map(row)));
    } else if changed.is_empty() {
        return output::print("No differences, unless in the values of hidden parameters.\n");
    }
    let show = |part: &(usize, String)| {
        let [old, new] = [&old, &new].map(|all| all.get(part).map_or("", String::as_str));
        format!("{}\n{}", style(safe(&part.1)).bold(), diff::by_line(old, new))
    };
    output::print(Vec::from_iter(changed.into_iter().map(show)).join("\n"))
}

pub async fn roll_back(args: RollbackArgs, context: &Context) -> Result<()> {
    let waits = args.waiting.decide(context)?;
    let stack = Stack::find(context, &args.stack).await?;
    let route = stack.route().push("rollback");
    let mut answer = stack.api.post(route.clone().push("plan"), &json!({"to": args.to})).await?;
    if let Some(number) = answer["revision"].as_u64() {
        output::note(format_args!("Back to revision {number}:"));
    }
    let plan = Plan::read(&mut answer)?;
    if args.dry_run {
        return args.review.show(&plan, None, context);
    } else if !args.yes {
        plan.confirm().await?;
    }
    let body = json!({"to": answer["revision"]});
    follow::update(&stack, stack.api.post(route, &body), waits, context).await
}
