//! `plugin test`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use cresset_plugin_test::{Check, Fixture, Subject, Verdict};
use cresset_sandbox::{Options, Policy};
use serde_json::json;

use super::source;
use crate::context::Context;
use crate::exit::Usage;
use crate::output::{note, print, safe};

#[derive(clap::Args)]
pub struct Test {
    /// The plugin's file [default: the one .wasm file in this folder]
    file: Option<PathBuf>,
    /// The properties to test it with, and any mock services [default: fixture.yaml beside the plugin]
    #[arg(long, value_name = "FILE")]
    fixture: Option<PathBuf>,
    /// Make real objects on the cloud that --os-cloud, OS_CLOUD or OS_* names, not on a simulator
    #[arg(long)]
    real_cloud: bool,
    /// Make real objects at this endpoint of the configuration, in place of its mock. Repeatable
    #[arg(long, value_name = "NAME")]
    real_service: Vec<String>,
    /// Also test the upgrade from this file of the previous version
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Leave out the crashes, which take most of the time
    #[arg(long)]
    quick: bool,
}

pub async fn run(args: Test, context: &Context) -> Result<()> {
    let file = args.file.map_or_else(only_plugin_here, Ok)?;
    let fixture = args.fixture.unwrap_or_else(|| file.with_file_name("fixture.yaml"));
    let fixture: Fixture = source::read_yaml(&fixture)?;
    let cloud = match args.real_cloud {
        true => Some((context.real_cloud("--real-cloud")?, context.config()?.cloud)),
        false => None,
    };
    // The test is of all that the plugin asks for, whatever this host's policy withholds.
    let sandbox = Options { policy: Policy::default(), ..context.sandbox()? };
    let mut services = BTreeMap::new();
    for name in &args.real_service {
        let missing = || format!("the configuration has no [cloud.endpoints.{name}]");
        services.insert(
            name.clone(),
            context.config()?.cloud.endpoints.remove(name).with_context(missing)?,
        );
    }
    note(match (args.real_cloud, args.real_service.join(", ").as_str()) {
        (true, _) => "Testing on the real cloud.".to_owned(),
        (false, "") => "Testing on a simulated cloud.".to_owned(),
        (false, names) => format!("Testing on the real {names}, beside a simulated cloud."),
    });

    let (plugin, previous) =
        (source::read(&file)?, args.from.as_deref().map(source::read).transpose()?);
    let subject =
        Subject { plugin, previous, fixture, sandbox, cloud, services, quick: args.quick };
    let mut show = |check: &Check| {
        if context.out.is_for_people() {
            // Whether or not anyone reads, the test goes on to delete what it has made.
            let _ = print(format!("{}\n", safe(&check.to_string())));
        }
    };
    let checks = cresset_plugin_test::run(subject, &mut show).await?;
    if !context.out.is_for_people() {
        let columns =
            [("Verdict", "verdict"), ("Case", "case"), ("Check", "name"), ("Detail", "detail")];
        context.out.list(&columns, &checks.iter().map(|check| json!(check)).collect::<Vec<_>>())?;
    }
    match checks.iter().filter(|check| check.verdict == Verdict::Failed).count() {
        0 => Ok(()),
        failed => bail!("{failed} of {} checks failed", checks.len()),
    }
}

fn only_plugin_here() -> Result<PathBuf> {
    let files = std::fs::read_dir(".")?.flatten().map(|entry| PathBuf::from(entry.file_name()));
    let is_plugin = |path: &Path| path.extension().is_some_and(|extension| extension == "wasm");
    match <[PathBuf; 1]>::try_from(files.filter(|path| is_plugin(path)).collect::<Vec<_>>()) {
        Ok([only]) => Ok(only),
        Err(none) if none.is_empty() => {
            bail!("no plugin is here; run `cresset plugin build` first")
        }
        Err(_) => Err(Usage("several .wasm files are here; name the plugin to test".into()).into()),
    }
}
