//! Project chores: `cargo xtask --help`.

mod dist;
#[cfg(test)]
mod layers;
mod plugins;
mod sources;
mod stage;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Project chores")]
enum Chore {
    /// Build the committed components from their sources
    Plugins(plugins::Options),
    /// Make the release archive for this machine
    Dist,
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Plugins(options) => plugins::run(&options),
        Chore::Dist => dist::run(),
    }
}
