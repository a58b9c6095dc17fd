//! Questions, which are asked whenever standard input is a terminal.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use anyhow::{Result, bail};

use crate::output;

/// Whether somebody is there to answer a question.
pub fn is_possible() -> bool {
    io::stdin().is_terminal()
}

/// Fails unless the answer is yes.
pub async fn confirm(question: &str) -> Result<()> {
    let question = format!("{} [y/N] ", output::safe(question));
    if io::stderr().is_terminal() {
        output::eprint(question);
    } else {
        // Standard error may lead to the screen or only to a log, so both get the question.
        output::eprint(format!("{question}\n"));
        // The answer is read all the same: whoever cannot see the question does not say yes.
        let _ = write_to_terminal(&question);
    }
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??;
    match answer.map(|answer| answer.trim().to_lowercase()).as_deref() {
        Some("y" | "yes") => Ok(()),
        _ => bail!("not confirmed, so nothing was changed"),
    }
}

/// Fails unless somebody agrees to the loss that a sentence describes. With nobody to ask, it fails.
pub async fn confirm_loss(loss: &str) -> Result<()> {
    if !is_possible() {
        bail!("nothing was changed. {loss} To go ahead with no terminal, pass --yes.");
    }
    confirm(&format!("{loss} Go ahead?")).await
}

/// Reads the cloud's password without showing it. None if nobody gives one.
pub fn password() -> Option<String> {
    let answer = is_possible().then(|| rpassword::prompt_password("Password: "))?;
    answer.ok().filter(|password| !password.is_empty())
}

/// Standard input is usually open for writing too, but not after `</dev/tty`.
fn write_to_terminal(text: &str) -> io::Result<()> {
    let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    input
        .write_all(text.as_bytes())
        .or_else(|_| File::options().write(true).open("/dev/tty")?.write_all(text.as_bytes()))
}
