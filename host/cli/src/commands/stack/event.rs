//! `stack event`.

use anyhow::Result;
use serde_json::{Value, json};

use super::progress::{full_name, log_line};
use super::read::{Sort, sort};
use super::{Stack, pair};
use crate::context::Context;
use crate::output::{self, Column, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a stack's events, oldest first
    List(ListArgs),
    /// Show one event
    Show {
        /// The stack's name or id
        stack: String,
        /// The resource's name, or the stack's for its own events
        resource: String,
        /// The event's id
        event: String,
    },
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// The stack's name or id
    stack: String,
    /// Only those of this resource
    #[arg(long, value_name = "NAME")]
    resource: Option<String>,
    /// Only those with this `resource_status`, `resource_action`, `resource_name` or `resource_type`
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    filter: Vec<(String, String)>,
    /// At most this many
    #[arg(long, value_name = "COUNT")]
    limit: Option<u32>,
    /// Only those after the event with this id
    #[arg(long, value_name = "ID")]
    marker: Option<String>,
    /// Include nested stacks, to this depth
    #[arg(short, long, value_name = "DEPTH")]
    nested_depth: Option<u32>,
    /// Order by event_time or resource_type
    #[arg(long, value_name = "KEY[:asc|desc]", value_parser = sort, default_value = "event_time:asc")]
    sort: Sort,
    /// Print the latest operation's events, at any depth, as they happen and until it ends
    #[arg(long, conflicts_with_all = ["resource", "filter", "limit", "marker", "sort"])]
    follow: bool,
}

const COLUMNS: [Column<'_>; 5] = [
    ("Time", "event_time"),
    ("Resource", "resource_name"),
    ("Status", "resource_status"),
    ("ID", "id"),
    ("Reason", "resource_status_reason"),
];

pub async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::List(args) => list(args, context).await,
        Command::Show { stack, resource, event } => {
            let stack = Stack::find(context, &stack).await?;
            context.out.record(
                &stack.read(stack.resource(&resource).push("events").push(event), "event").await?,
            )
        }
    }
}

async fn list(args: ListArgs, context: &Context) -> Result<()> {
    let stack = Stack::find(context, &args.stack).await?;
    if args.follow {
        return follow(&stack, context).await;
    }
    let route =
        args.resource.map_or_else(|| stack.route(), |name| stack.resource(&name)).push("events");
    let route = args
        .filter
        .iter()
        .fold(args.sort.apply(route), |route, (key, value)| route.query(key, value));
    let route = route.query_each("limit", args.limit).query_each("marker", args.marker);
    let events: Vec<Value> =
        stack.read(route.query_each("nested_depth", args.nested_depth), "events").await?;
    if context.out.format != Format::Log {
        return context.out.list(&COLUMNS, &events);
    }
    let line = |event: &Value| {
        let keys = ["event_time", "resource_name", "resource_status", "resource_status_reason"];
        let [time, name, status, reason] = keys.map(|key| output::plain(&event[key]));
        log_line(&time, &name, &status, &reason)
    };
    output::print(events.iter().map(line).collect::<String>())
}

/// With `-f json`, each event is an object on a line of its own.
async fn follow(stack: &Stack<'_>, context: &Context) -> Result<()> {
    super::read::mention_interrupted(&[stack.show(false).await?], context).await?;
    let mut cursor = None;
    loop {
        let watch = stack.watch(cursor, 5).await?;
        let lines = watch.events.iter().map(|event| match context.out.format {
            Format::Json => output::safe_json(&json!(event).to_string()) + "\n",
            _ => {
                let name = full_name(&stack.name, &event.path);
                log_line(
                    &event.event_time,
                    &name,
                    &event.resource_status.to_string(),
                    &event.resource_status_reason,
                )
            }
        });
        output::print(lines.collect::<String>())?;
        if watch.finished && !watch.more {
            return Ok(());
        }
        cursor = Some(watch.cursor);
    }
}
