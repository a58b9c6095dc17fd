//! The subcommands. Each module has clap arguments and a `run`.

use anyhow::Result;
use clap::Subcommand;

use crate::context::Context;

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let _ = context;
        match self {}
    }

    /// A server's logs follow its configuration.
    pub fn sets_up_logging(&self) -> bool {
        false
    }
}
