//! Project chores: `cargo xtask --help`.

mod deb;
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
    /// Make the Debian package for this machine
    Deb(deb::Options),
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Plugins(options) => plugins::run(&options),
        Chore::Dist => dist::run(),
        Chore::Deb(options) => deb::run(options),
    }
}
