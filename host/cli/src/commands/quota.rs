//! `cresset quota`: what projects use, and what they may use.

use anyhow::{Context as _, Result, bail};
use clap::Subcommand;
use serde_json::{Map, Value, json};

use crate::client::{Body, Method, Route};
use crate::context::Context;

#[derive(Subcommand)]
pub enum Command {
    /// Show a project's quotas, and how much of each it uses
    Show {
        /// Another project's id (for admins)
        #[arg(long, value_name = "ID")]
        project: Option<String>,
    },
    /// List what each project uses (for admins)
    List,
    /// Set a project's quotas (for admins)
    Set {
        /// Such as stacks=50, stored_bytes=2GiB, or memory_bytes=default
        #[arg(required = true, value_name = "QUOTA=VALUE", value_parser = setting)]
        quotas: Vec<(String, Value)>,
        /// The project's id, if it is not your own
        #[arg(long, value_name = "ID")]
        project: Option<String>,
    },
}

pub async fn run(command: Command, context: &Context) -> Result<()> {
    let api = context.api().await?;
    let of = |project: &str| Route::new("quotas").push(project);
    let answer = match command {
        Command::List => return list(&api.get(Route::new("quotas")).await?["quotas"], context),
        Command::Show { project: None } => api.get(Route::new("quota")).await?,
        Command::Show { project: Some(project) } => api.get(of(&project)).await?,
        Command::Set { quotas, project } => {
            let body = Body::Json(Map::from_iter(quotas).into());
            api.send(Method::PATCH, of(project.as_deref().unwrap_or("-")), body).await?
        }
    };
    show(&answer["quota"], context)
}

fn show(usage: &Value, context: &Context) -> Result<()> {
    let row = |(name, limit): (&String, &Value)| {
        let is_own = usage["overridden"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let set_for = if is_own { "this project" } else { "all projects" };
        json!({"quota": name, "used": usage["used"][name], "limit": limit, "set_for": set_for})
    };
    let rows = Vec::from_iter(usage["quotas"].as_object().into_iter().flatten().map(row));
    let columns =
        [("QUOTA", "quota"), ("USED", "used"), ("LIMIT", "limit"), ("SET FOR", "set_for")];
    context.out.list(&columns, &rows)
}

fn list(usages: &Value, context: &Context) -> Result<()> {
    let row = |usage: &Value| {
        let mut row = Map::from_iter([("project_id".to_owned(), usage["project_id"].clone())]);
        row.extend(usage["used"].as_object().cloned().unwrap_or_default());
        Value::from(row)
    };
    let rows = Vec::from_iter(usages.as_array().into_iter().flatten().map(row));
    let columns = [
        ("PROJECT", "project_id"),
        ("STACKS", "stacks"),
        ("RESOURCES", "resources"),
        ("STORED BYTES", "stored_bytes"),
        ("MEMORY BYTES", "memory_bytes"),
    ];
    context.out.list(&columns, &rows)
}

fn setting(text: &str) -> Result<(String, Value)> {
    let (name, value) = text.split_once('=').context("write it as QUOTA=VALUE")?;
    if value == "default" {
        return Ok((name.to_owned(), Value::Null));
    }
    let digits = value.find(|c: char| !c.is_ascii_digit()).unwrap_or(value.len());
    let unit: u64 = match value[digits..].trim() {
        "" => 1,
        "KiB" => 1 << 10,
        "MiB" => 1 << 20,
        "GiB" => 1 << 30,
        "TiB" => 1 << 40,
        _ => bail!("give a whole number, which may end in KiB, MiB, GiB or TiB, or `default`"),
    };
    let number = value[..digits].parse::<u64>().ok().and_then(|number| number.checked_mul(unit));
    Ok((name.to_owned(), number.context("the number is missing or too large")?.into()))
}
