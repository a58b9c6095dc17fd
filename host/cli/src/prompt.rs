//! Questions, which are asked only on a terminal.

use std::io::IsTerminal;

use anyhow::{Result, bail};

use crate::output;

/// Whether somebody is there to see a question and answer it.
pub fn is_possible() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Fails unless the answer is yes.
pub async fn confirm(question: &str) -> Result<()> {
    output::eprint(format!("{} [y/N] ", output::safe(question)));
    let answer =
        tokio::task::spawn_blocking(|| std::io::stdin().lines().next().transpose()).await??;
    match answer.map(|answer| answer.trim().to_lowercase()).as_deref() {
        Some("y" | "yes") => Ok(()),
        _ => bail!("not confirmed, so nothing was changed"),
    }
}
