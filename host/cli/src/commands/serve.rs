//! `cresset serve`: Heat's API, for every project of one cloud.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use cresset_api::{ApiServer, Config, LogConfig};
use cresset_sim::DEMO;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::prelude::*;

use crate::cloud::{self, Cloud, Simulator};
use crate::context::Context;
use crate::local::{Holder, Setup};
use crate::traces::Traces;
use crate::{audit, memory, output};

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on [default: server.listen in the configuration, or 127.0.0.1:8004]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    let mut config = context.config()?;
    config.server.listen = args.listen.unwrap_or(config.server.listen);
    let traces = config.log.traces.as_ref().map(Traces::to).transpose()?;
    start_log(&config.log, &context.home_path()?, traces.as_ref())?;
    let Cloud { config: account, simulator, .. } = context.cloud().await?;
    if simulator.is_some() {
        require_loopback(&config)?;
    }

    let setup = Setup { service: Some(account), ..context.setup(config)? };
    let mut stop = Stop::listen()?;
    if simulator.is_some() {
        cloud::announce_simulator(&setup.config);
    }
    let holder = tokio::select! {
        holder = Holder::for_server(setup) => holder?,
        () = stop.next() => return Ok(()),
    };
    let started = start(holder.api(), simulator.as_deref()).await;
    if started.is_ok() {
        tokio::spawn(memory::give_back());
        stop.next().await;
        tracing::info!("shutting down");
    }
    let shut_down = async {
        holder.shut_down().await;
        if let Some(traces) = traces {
            traces.close().await;
        }
    };
    tokio::select! {
        () = shut_down => started,
        () = stop.next() => anyhow::bail!("stopped at once; the next start carries on from the journal"),
    }
}

async fn start(api: &ApiServer, simulator: Option<&Simulator>) -> Result<()> {
    let url = api.url_of(api.serve().await?);
    if let Some(Simulator { sim, running }) = simulator {
        sim.set_endpoint("orchestration", &format!("{url}/v1/{{project_id}}"));
        sim.set_endpoint("cloudformation", &format!("{url}/v1"));
        output::note(format_args!("The console is at {url}/console/"));
        output::note("To use `openstack stack` with it, set:");
        for (name, value) in running.env(&DEMO) {
            output::print(format!("export {name}={value}\n"))?;
        }
    }
    tracing::info!(url, version = env!("CARGO_PKG_VERSION"), "listening");
    Ok(())
}

/// The simulator's passwords are no secret, so anyone who could connect would be an admin.
fn require_loopback(config: &Config) -> Result<()> {
    for address in [Some(config.server.listen), config.guests.listen].into_iter().flatten() {
        ensure!(
            address.ip().is_loopback(),
            "the simulated cloud is served on loopback only, not on {address}; to serve a real \
             cloud, give a service account with --os-cloud, OS_CLOUD or OS_*"
        );
    }
    Ok(())
}

fn start_log(config: &LogConfig, home: &Path, traces: Option<&Traces>) -> Result<()> {
    let filter = std::env::var("CRESSET_LOG").unwrap_or_else(|_| config.filter.clone());
    let filter = EnvFilter::try_new(&filter)
        .with_context(|| format!("the log filter {filter:?} is not valid"))?;
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let log =
        log.log_internal_errors(false).with_ansi(console::colors_enabled_stderr() && !config.json);
    let log = match config.json {
        true => log.json().flatten_event(true).with_span_list(false).boxed(),
        false => log.boxed(),
    };
    let log = log.with_filter(crate::log::discreet(filter));
    tracing_subscriber::registry()
        .with(log)
        .with(audit::layer(home))
        .with(traces.map(Traces::layer))
        .init();
    Ok(())
}

/// The signals that end a server.
pub(super) struct Stop {
    terminate: Signal,
    interrupt: Signal,
}

impl Stop {
    pub fn listen() -> Result<Self> {
        // A write past a limit on the size of files then fails as on a full disk, and ends nothing.
        drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}
