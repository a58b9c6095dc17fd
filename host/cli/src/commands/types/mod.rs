//! `cresset type`: the reference documentation of resource types, from their manifests.

mod markdown;
mod text;

use std::sync::Arc;

use anyhow::Result;
use clap::Subcommand;
use cresset_contract::{SupportStatus, TypeManifest};
use cresset_sandbox::Registry;
use cresset_template::{Catalog, Diagnostic, Diagnostics, RETIRED_TYPES, reference};
use serde_json::json;

use crate::client::Route;
use crate::context::Context;
use crate::output;

#[derive(Subcommand)]
pub enum Command {
    /// List the resource types
    List {
        /// Only those whose names hold this text, in any case
        filter: Option<String>,
        /// Also those that are kept only for old templates
        #[arg(long)]
        all: bool,
        /// Print their whole reference as Markdown
        #[arg(long)]
        markdown: bool,
    },
    /// Show a type's properties and attributes
    Show {
        /// The type, such as OS::Nova::Server
        name: String,
        /// Print Markdown
        #[arg(long)]
        markdown: bool,
    },
    /// Print a JSON Schema of templates with these types, for an editor
    Schema,
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    let mut types = installed(context).await?;
    match command {
        Command::List { filter, all, markdown } => {
            let filter = filter.unwrap_or_default().to_lowercase();
            types.retain(|each| each.name.to_lowercase().contains(&filter));
            types.retain(|each| all || each.support.status != SupportStatus::Hidden);
            if markdown {
                output::print_data(&markdown::manual(&types))
            } else {
                list(&types, context)
            }
        }
        Command::Schema => output::print_data(&format!("{:#}\n", cresset_lsp::json_schema(&types))),
        Command::Show { name, markdown } => match find(&types, &name)? {
            found if markdown => output::print_data(&markdown::section(&found)),
            found if context.out.is_for_people() => output::print(text::page(&found)),
            found => context.out.record(&serde_json::to_value(found)?),
        },
    }
}

/// The types of the server, or of the local state, or else the built-in ones.
async fn installed(context: &Context) -> Result<Vec<Arc<TypeManifest>>> {
    if context.endpoint()?.is_none() && !context.has_local_state() {
        return Ok(Registry::builtin_only(context.sandbox()?).catalog("").manifests());
    }
    let mut answer = context.api().await?.get(Route::new("manifests").without_cloud()).await?;
    Ok(serde_json::from_value(answer["manifests"].take())?)
}

fn list(types: &[Arc<TypeManifest>], context: &Context) -> Result<()> {
    let row = |each: &Arc<TypeManifest>| json!({"resource_type": each.name, "status": each.support.status, "description": reference::summary(each)});
    let columns = [("Resource Type", "resource_type"), ("Description", "description")];
    context.out.list(&columns, &Vec::from_iter(types.iter().map(row)))
}

fn find(types: &Vec<Arc<TypeManifest>>, name: &str) -> Result<Arc<TypeManifest>, Diagnostics> {
    types.lookup(name).ok_or_else(|| {
        if RETIRED_TYPES.contains(&name) {
            return Diagnostic::error(format!(
                "{name} is retired: templates may name it, and it creates nothing"
            ))
            .into();
        }
        let ending = format!("::{}", name.to_lowercase());
        let error = Diagnostic::error(format!("unknown resource type {name:?}"));
        match types.iter().find(|each| each.name.to_lowercase().ends_with(&ending)) {
            Some(meant) => error.with_help(format!("did you mean {:?}?", meant.name)),
            None => error
                .with_help("see `cresset type list`")
                .suggesting(name, types.iter().map(|each| &each.name)),
        }
        .into()
    })
}
