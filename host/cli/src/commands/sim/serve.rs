//! `cresset sim serve`

use std::net::SocketAddr;

use anyhow::Result;
use cresset_sim::{DEMO, Sim};
use url::Url;

use crate::context::Context;
use crate::output::{self, shell_word};

#[derive(clap::Args)]
pub struct Args {
    /// A loopback address; port 0 takes a free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:5000")]
    listen: SocketAddr,
    /// Serve a fresh cloud that is kept nowhere, in place of this home's
    #[arg(long)]
    in_memory: bool,
    /// Put the orchestrator at this root URL in the catalog, such as http://127.0.0.1:8004
    #[arg(long, value_name = "URL")]
    orchestration: Option<Url>,
    #[command(flatten)]
    traits: super::Traits,
}

/// Serves until a signal ends the command.
pub async fn run(args: Args, context: &Context) -> Result<()> {
    let sim = if args.in_memory { Sim::in_memory() } else { super::open(context)? };
    sim.configure(|settings| args.traits.apply(settings))?;
    if let Some(url) = &args.orchestration {
        let root = url.as_str().trim_end_matches('/');
        sim.set_endpoint("orchestration", &format!("{root}/v1/{{project_id}}"));
        sim.set_endpoint("cloudformation", &format!("{root}/v1"));
    }
    let running = sim.serve(args.listen).await?;
    let exports = running
        .env(&DEMO)
        .into_iter()
        .map(|(name, value)| format!("export {name}={}\n", shell_word(&value)));
    output::print(exports.collect::<String>())?;
    output::note(format_args!("The simulated cloud is listening on {}", running.url()));
    std::future::pending().await
}
