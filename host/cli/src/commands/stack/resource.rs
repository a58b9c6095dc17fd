//! `stack resource`.

use anyhow::Result;
use serde_json::{Value, json};

use super::target::link;
use super::{Stack, drift, follow, pair, signal};
use crate::client::{Body, Method};
use crate::commands::graph;
use crate::context::Context;
use crate::output::{self, Column, Format};

#[derive(clap::Args)]
pub struct Target {
    /// The stack's name or id
    stack: String,
    /// The resource's name
    resource: String,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a stack's resources
    List {
        /// The stack's name or id
        stack: String,
        /// Include nested stacks, to this depth
        #[arg(short, long, value_name = "DEPTH")]
        nested_depth: Option<u32>,
        /// Only those with this `name`, `type`, `status`, `action` or `physical_resource_id`
        #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
        filter: Vec<(String, String)>,
        /// Also show the reason for each status
        #[arg(long)]
        long: bool,
    },
    /// Show a resource, with its attributes
    Show {
        #[command(flatten)]
        target: Target,
        /// Also fetch this attribute
        #[arg(long, value_name = "ATTRIBUTE")]
        with_attr: Vec<String>,
    },
    /// Print a resource's metadata
    Metadata(Target),
    /// Send a resource a signal, and wait for the work that it causes
    Signal(signal::Args),
    /// Have the next update replace a resource
    MarkUnhealthy(MarkArgs),
    /// `mark unhealthy`, as `openstack stack` spells it
    #[command(subcommand, hide = true)]
    Mark(Mark),
    /// List the requests whose outcome is unknown, or say that a resource's are dealt with
    Settle {
        /// The stack's name or id
        stack: String,
        /// The resource whose requests you have dealt with. Without one, they are only listed
        resource: Option<String>,
        /// Only the request with this id
        #[arg(long, requires = "resource")]
        id: Option<String>,
    },
}

#[derive(clap::Subcommand)]
pub enum Mark {
    /// Have the next update replace a resource
    Unhealthy(MarkArgs),
}

#[derive(clap::Args)]
pub struct MarkArgs {
    #[command(flatten)]
    target: Target,
    /// Shown as the reason for its status
    reason: Option<String>,
    /// Take the mark back
    #[arg(long)]
    reset: bool,
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::List { stack, nested_depth, .. } if context.out.format == Format::Dot => {
            graph::print_dot(&stack, nested_depth.unwrap_or(0), context).await
        }
        Command::List { stack, nested_depth, filter, long } => {
            let resources = list(&stack, nested_depth.unwrap_or(0), &filter, context).await?;
            let mut columns = COLUMNS.to_vec();
            columns.extend(nested_depth.map(|_| ("Stack Name", "stack_name")));
            columns.extend(long.then_some(("Reason", "resource_status_reason")));
            context.out.list(&columns, &resources)
        }
        Command::Show { target, with_attr } => {
            let stack = Stack::find(context, &target.stack).await?;
            let route = stack.resource(&target.resource).query_each("with_attr", with_attr);
            context.out.record(&stack.read(route, "resource").await?)
        }
        Command::Metadata(target) => {
            let stack = Stack::find(context, &target.stack).await?;
            let metadata: Value =
                stack.read(stack.resource(&target.resource).push("metadata"), "metadata").await?;
            context.out.document(&metadata)
        }
        Command::Signal(args) => signal::run(args, context).await,
        Command::MarkUnhealthy(args) | Command::Mark(Mark::Unhealthy(args)) => {
            mark(args, context).await
        }
        Command::Settle { stack, resource, id } => {
            let stack = Stack::find(context, &stack).await?;
            if let Some(resource) = resource {
                stack
                    .api
                    .post(stack.resource(&resource).push("settle"), &json!({"id": id}))
                    .await?;
                follow::mention_unfinished(&stack).await?;
            }
            context.out.list(&drift::DOUBT_COLUMNS, &drift::doubts(&stack).await?)
        }
    }
}

const COLUMNS: [Column<'_>; 5] = [
    ("Resource", "resource_name"),
    ("Physical ID", "physical_resource_id"),
    ("Type", "resource_type"),
    ("Status", "resource_status"),
    ("Updated Time", "updated_time"),
];

/// The resources, each with the name of the stack that it is in.
pub async fn list(
    name: &str,
    depth: u32,
    filter: &[(String, String)],
    context: &Context,
) -> Result<Vec<Value>> {
    let stack = Stack::find(context, name).await?;
    let route = stack.route().push("resources").query("nested_depth", depth);
    let route = filter.iter().fold(route, |route, (key, value)| route.query(key, value));
    let mut resources: Vec<Value> = stack.read(route, "resources").await?;
    for resource in &mut resources {
        if let Some(url) = link(resource, "stack") {
            resource["stack_name"] = Stack::at(stack.api, url)?.name.into();
        }
    }
    Ok(resources)
}

async fn mark(MarkArgs { target, reason, reset }: MarkArgs, context: &Context) -> Result<()> {
    let stack = Stack::find(context, &target.stack).await?;
    let mut body = json!({"mark_unhealthy": !reset});
    if let Some(reason) = reason {
        body["resource_status_reason"] = reason.into();
    }
    stack.api.send(Method::PATCH, stack.resource(&target.resource), Body::Json(body)).await?;
    if !reset {
        let name = output::shell_word(&stack.name);
        output::note(format_args!("Marked. To replace it: cresset stack update {name} --existing"));
    }
    follow::mention_unfinished(&stack).await
}
