//! `stack failures list`.

use anyhow::Result;
use console::style;
use cresset_engine::State;
use http::StatusCode;
use serde_json::Value;

use super::resource;
use super::target::ALL_DEPTHS;
use crate::client::{Refusal, Route};
use crate::context::Context;
use crate::output::{self, Column, plain, safe};

/// How much of a deployment's output is shown without `--long`.
const LAST_LINES: usize = 10;

const OUTPUTS: [&str; 3] = ["deploy_stdout", "deploy_stderr", "deploy_status_code"];

const COLUMNS: [Column<'_>; 4] = [
    ("Stack Name", "stack_name"),
    ("Resource", "resource_name"),
    ("Status", "resource_status"),
    ("Reason", "resource_status_reason"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print them, with the end of each failed deployment's output
    List {
        /// The stack's name or id
        stack: String,
        /// Print the whole of that output
        #[arg(long)]
        long: bool,
    },
}

pub async fn run(Command::List { stack, long }: Command, context: &Context) -> Result<()> {
    let filter = [("status".to_owned(), State::Failed.as_str().to_owned())];
    let mut failed = resource::list(&stack, ALL_DEPTHS, &filter, context).await?;
    for resource in &mut failed {
        let outputs = deployment(&plain(&resource["physical_resource_id"]), context).await?;
        for key in OUTPUTS.into_iter().filter(|key| !outputs[key].is_null()) {
            resource[key] = outputs[key].clone();
        }
    }
    context.out.list(&COLUMNS, &failed)?;
    if !context.out.is_for_people() {
        return Ok(());
    }
    let texts = failed.iter().flat_map(|it| OUTPUTS.map(|key| quoted(it, key, long)));
    output::print(texts.flatten().collect::<String>())
}

/// The outputs of the deployment with an id, or null if there is none.
async fn deployment(id: &str, context: &Context) -> Result<Value> {
    if uuid::Uuid::try_parse(id).is_err() {
        return Ok(Value::Null);
    }
    match context.api().await?.get(Route::new("software_deployments").push(id)).await {
        Err(error) if Refusal::is(&error, StatusCode::NOT_FOUND) => Ok(Value::Null),
        answer => Ok(answer?["software_deployment"]["output_values"].clone()),
    }
}

fn quoted(resource: &Value, key: &str, is_whole: bool) -> Option<String> {
    let text = Some(plain(&resource[key])).filter(|text| !text.trim().is_empty())?;
    let [stack, name] = ["stack_name", "resource_name"].map(|key| plain(&resource[key]));
    let skipped = if is_whole { 0 } else { text.lines().count().saturating_sub(LAST_LINES) };
    let mut all = format!("\n{}\n", style(safe(&format!("{key} of {name} in {stack}:"))).bold());
    if skipped > 0 {
        all += &format!("    ({skipped} lines before these: see --long)\n");
    }
    all.extend(text.lines().skip(skipped).map(|it| format!("    {}\n", output::safe_lines(it))));
    Some(all)
}
