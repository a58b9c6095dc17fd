//! `cresset migrate`: moves projects from a running Heat, and hands them back.
//!
//! The command keeps no state. How far each project and stack has come is in the host's store, and
//! what Heat still holds is asked of Heat, so it can be killed at any point and run again.

mod assess;
mod export;
mod findings;
mod heat;
mod host;
mod identity;
mod original;
mod run;
mod undo;

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use clap::Subcommand;
use cresset_cloud::Client;
use futures::{StreamExt as _, stream};
use serde_json::{Value, json};
use url::Url;

use self::heat::Heat;
use self::host::Host;
use self::identity::Identity;
use crate::context::Context;
use crate::exit::{self, Reported, Usage};
use crate::output;

/// How many stacks are worked on at a time. Heat pauses for each one that it lets go of.
const STACKS_AT_ONCE: usize = 8;

#[derive(Subcommand)]
pub enum Command {
    /// Say of each stack whether it can move, and why not. Nothing is changed
    Assess(Args),
    /// Move each project whose stacks can all move. If it is interrupted, run it again
    Run(Args),
    /// Hand projects back to Heat, which gives their stacks new ids
    Undo(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// The address of Heat's own API, such as http://controller:8004
    #[arg(long, value_name = "URL")]
    heat: Url,
    /// A project's id; repeat for more [default: each project that has anything in Heat]
    #[arg(long = "project", value_name = "ID")]
    projects: Vec<String>,
    /// The Keystone domain for the users that stand in for the stacks' owners
    #[arg(long, value_name = "ID", default_value = "default")]
    stand_in_domain: String,
}

/// The three parties to the move of one project.
struct Move<'a> {
    project: &'a str,
    heat: &'a Heat,
    host: Host<'a>,
    identity: Identity<'a>,
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    let (Command::Assess(args) | Command::Run(args) | Command::Undo(args)) = &command;
    if matches!(command, Command::Undo(_)) && args.projects.is_empty() {
        bail!(Usage("name each project to hand back with --project ID".into()));
    }
    let cloud = context.real_cloud("migrate")?;
    let admin = Client::default().connect(&cloud).await?;
    // To anyone else, Heat would show one project's stacks as if they were all.
    ensure!(admin.identity().is_admin(), "migrate needs the credentials of an admin");
    let (heat, api) = (&Heat::connect(&args.heat, &admin).await?, context.api().await?);
    let mut projects = BTreeSet::from_iter(args.projects.iter().cloned());
    for project in &projects {
        identity::check_project(&admin, project).await?;
    }
    if projects.is_empty() {
        projects = heat.projects().await?;
        projects.extend(host::unfinished(api).await?);
    }

    let (mut rows, mut has_failed) = (Vec::new(), false);
    for project in &projects {
        let identity = Identity::new((&admin, &cloud), project, &args.stand_in_domain);
        let job = Move { project, heat, host: Host { api, project }, identity };
        let (outcome, done) = match command {
            Command::Assess(_) => {
                rows.extend(assess::rows(&job).await?);
                continue;
            }
            Command::Run(_) => (run::take(&job).await, "moved"),
            Command::Undo(_) => (undo::hand_back(&job).await, "handed back"),
        };
        if let Err(error) = &outcome {
            output::error(format_args!("project {project}: {}", exit::describe(error)));
            has_failed = true;
        }
        let result = if outcome.is_ok() { done.to_owned() } else { format!("not {done}") };
        rows.push(json!({"project_id": project, "result": result, "stacks": outcome.ok()}));
    }
    match command {
        Command::Assess(_) => assess::print(&rows, context)?,
        _ => print(&rows, context)?,
    }
    if has_failed { Err(Reported.into()) } else { Ok(()) }
}

fn print(rows: &[Value], context: &Context) -> Result<()> {
    if rows.is_empty() {
        output::note("Heat has nothing left to move.");
    }
    context.out.list(&[("PROJECT", "project_id"), ("RESULT", "result"), ("STACKS", "stacks")], rows)
}

impl Move<'_> {
    /// Does a step for each of some named stacks, and says so as each ends. All are tried, since
    /// one that is cut short leaves more to find out than one that fails.
    async fn for_each<T>(
        &self,
        stacks: impl IntoIterator<Item = (String, T)>,
        done: &str,
        step: impl AsyncFn(T) -> Result<()>,
    ) -> Result<()> {
        let stacks = Vec::from_iter(stacks);
        let (total, mut count, mut failures) = (stacks.len(), 0, Vec::new());
        let step = &step;
        let steps = stream::iter(stacks).map(|(name, it)| async move { (name, step(it).await) });
        let mut steps = steps.buffer_unordered(STACKS_AT_ONCE);
        while let Some((name, outcome)) = steps.next().await {
            count += 1;
            let word = if outcome.is_ok() { done } else { "failed" };
            output::note(format_args!("{} [{count}/{total}] {name}: {word}", self.project));
            failures.extend(outcome.err().map(|it| format!("\n  {name}: {}", exit::describe(&it))));
        }
        ensure!(
            failures.is_empty(),
            "{} of {total} stacks failed:{}",
            failures.len(),
            failures.concat()
        );
        Ok(())
    }
}

/// A field that should be a text.
fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}

/// A field that should be a list.
fn items<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().map_or(&[], Vec::as_slice)
}
