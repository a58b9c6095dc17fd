//! How a command ends: one message at most, and an exit status.
//!
//! Any error is a failure, with status 1, except for the types here.

/// Wrong usage that clap cannot see. Status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// A failure that the command has already explained. Status 1, and nothing more is printed.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
pub struct Reported;

/// Whoever read the output has seen enough. Status 0.
#[derive(Debug, thiserror::Error)]
#[error("the output was closed")]
pub struct OutputClosed;

/// What `--detailed-exitcode` has found. The status is its value, and nothing more is printed.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum Found {
    #[error("there are changes")]
    Changes = 3,
    #[error("data is lost")]
    Loss = 4,
}

/// Stopped by the signal with this number. The status is 128 plus that, as shells have it.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted(pub u8);

/// The error and its causes, less those that an outer message already quotes.
pub fn describe(error: &anyhow::Error) -> String {
    error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |text, cause| {
        if text.contains(&cause) { text } else { format!("{text}: {cause}") }
    })
}
