//! `cresset sim`: the simulated cloud in this home.

mod alarm;
mod fault;
mod serve;

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use cresset_sim::{Addition, Settings, Sim};
use serde_json::json;

use crate::context::Context;
use crate::{cloud, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve it to other programs, and print the variables that they log in with
    Serve(serve::Args),
    /// List everything in it
    Inventory,
    /// Add something for templates to refer to, unless it is there already
    Add { kind: Kind, name: String },
    /// Change its pace, age or storage, and show the settings
    Configure(Traits),
    /// Set off one of its alarms, and call the alarm's URLs as Aodh would
    Alarm(alarm::Args),
    /// Make chosen requests to it fail
    #[command(subcommand)]
    Fault(fault::Command),
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Image,
    Flavor,
    Keypair,
    Network,
    ExternalNetwork,
}

#[derive(clap::Args)]
struct Traits {
    /// How long an attachment, a resize or a deletion takes
    #[arg(long, value_name = "MS")]
    transition_ms: Option<u64>,
    /// How long a server builds
    #[arg(long, value_name = "MS")]
    build_ms: Option<u64>,
    /// A wait before each request is handled
    #[arg(long, value_name = "MS")]
    latency_ms: Option<u64>,
    /// How long a new token is good for
    #[arg(long, value_name = "MS")]
    token_lifetime_ms: Option<u64>,
    /// The most items on one page of a list
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    page_size: Option<u16>,
    /// Have no microversion that is newer than this release of OpenStack
    #[arg(long)]
    release: Option<Release>,
    /// Keep images and objects as Ceph does
    #[arg(long, value_name = "BOOL")]
    ceph: Option<bool>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Release {
    Pike,
    Yoga,
    Latest,
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    match args.command {
        Command::Serve(args) => serve::run(args, context).await,
        Command::Inventory => inventory(context),
        Command::Add { kind, name } => {
            let id = open(context)?.add(kind.into(), &name)?;
            context.out.record(&json!({"id": id, "name": name}))
        }
        Command::Configure(traits) => {
            let sim = open(context)?;
            sim.configure(|settings| traits.apply(settings))?;
            context.out.record(&json!(sim.settings()?))
        }
        Command::Alarm(args) => alarm::run(args, &open(context)?, context).await,
        Command::Fault(command) => fault::run(command, context),
    }
}

fn open(context: &Context) -> Result<Sim> {
    Ok(Sim::open(cloud::simulator_folder(&context.home()?))?)
}

/// JSON and YAML keep the objects under their kinds. The other forms have a row for each.
fn inventory(context: &Context) -> Result<()> {
    let inventory = open(context)?.inventory()?;
    if matches!(context.out.format, output::Format::Json | output::Format::Yaml) {
        return context.out.document(&inventory);
    }
    let rows = inventory.0.iter().flat_map(|(kind, items)| {
        items.iter().map(move |item| {
            let mut row = json!(item);
            row["kind"] = kind.as_str().into();
            row
        })
    });
    let columns = [
        ("Kind", "kind"),
        ("ID", "id"),
        ("Name", "name"),
        ("Project", "project"),
        ("Status", "status"),
    ];
    context.out.list(&columns, &Vec::from_iter(rows))
}

impl From<Kind> for Addition {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Image => Self::Image,
            Kind::Flavor => Self::Flavor,
            Kind::Keypair => Self::Keypair,
            Kind::Network => Self::Network,
            Kind::ExternalNetwork => Self::ExternalNetwork,
        }
    }
}

impl From<Release> for cresset_sim::Release {
    fn from(release: Release) -> Self {
        match release {
            Release::Pike => Self::Pike,
            Release::Yoga => Self::Yoga,
            Release::Latest => Self::Latest,
        }
    }
}

impl Traits {
    fn apply(&self, settings: &mut Settings) {
        *settings = Settings {
            transition_ms: self.transition_ms.unwrap_or(settings.transition_ms),
            build_ms: self.build_ms.or(settings.build_ms),
            latency_ms: self.latency_ms.unwrap_or(settings.latency_ms),
            token_lifetime_ms: self.token_lifetime_ms.unwrap_or(settings.token_lifetime_ms),
            page_size: self.page_size.map_or(settings.page_size, usize::from),
            release: self.release.map_or(settings.release, From::from),
            ceph: self.ceph.unwrap_or(settings.ceph),
        };
    }
}
