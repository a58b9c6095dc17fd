//! Ends a command in good order when the user, or the system, asks it to stop.

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::context::Context;
use crate::exit::Interrupted;
use crate::output;

struct Signals([Signal; 2]);

impl Signals {
    /// SIGHUP is left alone, so that `nohup` works. The work survives it as it survives a kill.
    fn new() -> Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) -> Interrupted {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => Interrupted(2),
            _ = terminate.recv() => Interrupted(15),
        }
    }
}

/// Runs a command until it ends or a signal comes, and then stops the engine. A second signal does
/// not wait for that, which loses nothing either.
pub async fn guard(context: &Context, command: impl Future<Output = Result<()>>) -> Result<()> {
    let mut signals = Signals::new()?;
    let outcome = tokio::select! {
        outcome = command => outcome,
        interrupted = signals.next() => {
            context.parting_words().into_iter().for_each(output::note);
            Err(interrupted.into())
        }
    };
    tokio::select! {
        () = context.shut_down() => {}
        _ = signals.next() => {}
    }
    outcome
}
