//! `plugin log`.

use anyhow::{Context as _, Result};
use cresset_engine::PluginLog;
use serde_json::json;

use crate::client::Route;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Log {
    /// Only this plugin's lines
    plugin: Option<String>,
    /// Another project's, as an admin
    #[arg(long, value_name = "ID")]
    project: Option<String>,
}

pub async fn run(args: &Log, context: &Context) -> Result<()> {
    let filters = [("plugin", &args.plugin), ("project", &args.project)];
    let filters = filters.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let route = filters.fold(Route::new("plugin_logs"), |route, (name, it)| route.query(name, it));
    let logs = context.api().await?.get(route).await?["logs"].take();
    let logs: Vec<PluginLog> =
        serde_json::from_value(logs).context("the server's answer is malformed")?;
    let rows = logs.iter().flat_map(
        |PluginLog { time, plugin, version, stack, resource, lines, .. }| {
            lines.iter().map(move |line| {
                json!({
                    "time": time, "plugin": plugin, "version": version, "stack": stack,
                    "resource": resource, "level": line.level, "text": line.text,
                })
            })
        },
    );
    let columns = [
        ("Time", "time"),
        ("Plugin", "plugin"),
        ("Stack", "stack"),
        ("Resource", "resource"),
        ("Level", "level"),
        ("Text", "text"),
    ];
    context.out.list(&columns, &Vec::from_iter(rows))
}
