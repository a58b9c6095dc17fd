//! The commands that only show stacks: list, show, outputs, and the stored documents.

use anyhow::{Result, bail};
use cresset_api::wire::parse_status;
use cresset_engine::Status;
use serde_json::Value;

use super::target::field;
use super::{Stack, follow, pair};
use crate::client::Route;
use crate::context::Context;
use crate::output;

#[derive(clap::Args)]
pub struct ListArgs {
    /// Include deleted stacks
    #[arg(long)]
    deleted: bool,
    /// Include nested stacks
    #[arg(long)]
    nested: bool,
    /// Include stacks that have a tag which the server hides
    #[arg(long)]
    hidden: bool,
    /// Include other projects' stacks. For an admin only
    #[arg(long)]
    all_projects: bool,
    /// Only the stacks of this project, by name or id. Another than one's own is for an admin only
    #[arg(long, value_name = "PROJECT")]
    project: Option<String>,
    /// The domain of that project, by name or id
    #[arg(long, value_name = "DOMAIN", requires = "project")]
    project_domain: Option<String>,
    /// Only stacks with this `name`, `status`, `action` or `id`
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    property: Vec<(String, String)>,
    /// Only stacks with these tags
    #[arg(long, value_name = "TAG,...")]
    tags: Option<String>,
    /// Match `any` of the tags, `not` all of them, or `not-any` of them [default: all]
    #[arg(long, value_name = "MODE", requires = "tags", value_parser = ["any", "not", "not-any"])]
    tag_mode: Option<String>,
    /// At most this many
    #[arg(long, value_name = "COUNT")]
    limit: Option<u32>,
    /// Only those after the stack with this id
    #[arg(long, value_name = "ID")]
    marker: Option<String>,
    /// Order by stack_name, stack_status, creation_time or updated_time
    #[arg(long, value_name = "KEY[:asc|desc]", value_parser = sort)]
    sort: Option<Sort>,
    /// Fewer columns
    #[arg(long, conflicts_with = "long")]
    short: bool,
    /// More columns
    #[arg(long)]
    long: bool,
}

#[derive(Clone)]
pub struct Sort {
    key: String,
    direction: String,
}

impl Sort {
    pub fn apply(&self, route: Route) -> Route {
        route.query("sort_keys", &self.key).query("sort_dir", &self.direction)
    }
}

/// Parses `KEY[:DIRECTION]`, for clap.
pub fn sort(text: &str) -> Result<Sort, &'static str> {
    match text.split_once(':').unwrap_or((text, "asc")) {
        (key, direction @ ("asc" | "desc")) => {
            Ok(Sort { key: key.to_lowercase().replace(' ', "_"), direction: direction.to_owned() })
        }
        _ => Err("the direction must be asc or desc"),
    }
}

impl ListArgs {
    fn route(&self) -> Route {
        let flags = [
            ("show_deleted", self.deleted),
            ("show_nested", self.nested),
            ("show_hidden", self.hidden),
            ("global_tenant", self.all_projects),
        ];
        let route = flags.iter().fold(Route::new("stacks"), |route, (key, on)| {
            route.query_each(key, on.then_some(true))
        });
        let route = self.property.iter().fold(route, |route, (key, value)| route.query(key, value));
        let route = route.query_each("project", &self.project);
        let route = route.query_each("project_domain", &self.project_domain);
        let tags_key = match self.tag_mode.as_deref() {
            Some("any") => "tags_any",
            Some("not") => "not_tags",
            Some("not-any") => "not_tags_any",
            _ => "tags",
        };
        let route = route.query_each(tags_key, &self.tags).query_each("limit", self.limit);
        self.sort
            .iter()
            .fold(route.query_each("marker", &self.marker), |route, sort| sort.apply(route))
    }

    fn columns(&self) -> Vec<output::Column<'static>> {
        let columns = [
            ("ID", "id", true),
            ("Stack Name", "stack_name", true),
            ("Project", "project", self.all_projects),
            ("Stack Status", "stack_status", true),
            ("Creation Time", "creation_time", !self.short),
            ("Updated Time", "updated_time", !self.short),
            ("Deletion Time", "deletion_time", self.deleted),
            ("Parent", "parent", self.nested),
            ("Stack Owner", "stack_owner", self.long),
            ("Tags", "tags", self.long),
        ];
        columns
            .into_iter()
            .filter(|(.., shown)| *shown)
            .map(|(heading, key, _)| (heading, key))
            .collect()
    }
}

/// Says how to carry on with the stacks that are in progress while nothing works on them.
pub async fn mention_interrupted(stacks: &[Value], context: &Context) -> Result<()> {
    let is_busy = |stack: &&Value| {
        stack["stack_status"].as_str().and_then(parse_status).is_some_and(Status::is_in_progress)
    };
    for stack in stacks.iter().filter(is_busy).filter(|stack| stack["parent"].is_null()) {
        let (api, name) = (context.api().await?, output::plain(&stack["stack_name"]));
        let stack = Stack { api, name, id: output::plain(&stack["id"]) };
        if api.is_alone().await && !stack.glance().await?.running {
            follow::say_interrupted(&stack);
        }
    }
    Ok(())
}

pub async fn list(args: ListArgs, context: &Context) -> Result<()> {
    let stacks: Vec<Value> = field(&mut context.api().await?.get(args.route()).await?, "stacks")?;
    context.out.list(&args.columns(), &stacks)?;
    mention_interrupted(&stacks, context).await
}

#[derive(clap::Args)]
pub struct ShowArgs {
    /// The stack's name or id
    stack: String,
    /// Leave out the outputs
    #[arg(long)]
    no_resolve_outputs: bool,
}

pub async fn show(args: ShowArgs, context: &Context) -> Result<()> {
    let shown = Stack::find(context, &args.stack).await?.show(!args.no_resolve_outputs).await?;
    context.out.record(&shown)?;
    mention_interrupted(&[shown], context).await
}

/// Prints a stack's `template`, `environment` or `files`.
pub async fn document(name: &str, which: &str, context: &Context) -> Result<()> {
    let stack = Stack::find(context, name).await?;
    context.out.document(&stack.api.get(stack.route().push(which)).await?)
}

#[derive(clap::Subcommand)]
pub enum OutputCommand {
    /// List the outputs' names and descriptions
    List {
        /// The stack's name or id
        stack: String,
    },
    /// Show an output. With `-f value`, only its value
    Show {
        /// The stack's name or id
        stack: String,
        /// The output's name
        #[arg(required_unless_present = "all")]
        output: Option<String>,
        /// Show all the outputs
        #[arg(long, conflicts_with = "output")]
        all: bool,
    },
}

pub async fn output(command: OutputCommand, context: &Context) -> Result<()> {
    let (OutputCommand::List { stack } | OutputCommand::Show { stack, .. }) = &command;
    let stack = Stack::find(context, stack).await?;
    let route = stack.route().push("outputs");
    match command {
        OutputCommand::List { .. } => {
            let outputs: Vec<Value> = stack.read(route, "outputs").await?;
            context.out.list(&[("Output", "output_key"), ("Description", "description")], &outputs)
        }
        OutputCommand::Show { output: None, .. } => {
            let outputs: Option<Vec<Value>> = field(&mut stack.show(true).await?, "outputs")?;
            let outputs = outputs.unwrap_or_default();
            let printed =
                context.out.list(&[("Output", "output_key"), ("Value", "output_value")], &outputs);
            outputs.iter().try_for_each(has_value).and(printed)
        }
        OutputCommand::Show { output: Some(name), .. } => {
            let shown: Value = stack.read(route.push(name), "output").await?;
            has_value(&shown)?;
            context.out.record_of(&shown, "output_value")
        }
    }
}

fn has_value(shown: &Value) -> Result<()> {
    match shown["output_error"].as_str() {
        Some(error) => bail!("the output {} has no value: {error}", shown["output_key"]),
        None => Ok(()),
    }
}
