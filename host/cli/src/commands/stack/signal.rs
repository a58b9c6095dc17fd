//! `stack resource signal`: sends a signal, and follows the work that it causes.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use cresset_api::wire::{Watch, WatchEvent};
use cresset_engine::Action;

use super::follow::{self, Waiting};
use super::{Stack, transfer};
use crate::client::{Body, Method};
use crate::context::Context;
use crate::exit::Usage;

#[derive(clap::Args)]
pub struct Args {
    /// The stack's name or id
    stack: String,
    /// The resource's name
    resource: String,
    /// The signal's body
    #[arg(long, value_name = "JSON", conflicts_with = "data_file")]
    data: Option<String>,
    /// A file that holds the body
    #[arg(long, value_name = "FILE")]
    data_file: Option<PathBuf>,
    #[command(flatten)]
    waiting: Waiting,
}

impl Args {
    fn body(&self) -> Result<Body> {
        Ok(match (&self.data, &self.data_file) {
            (Some(text), _) => {
                let json = serde_json::from_str(text);
                Body::Json(json.map_err(|error| Usage(format!("--data is not JSON: {error}")))?)
            }
            (_, Some(path)) => {
                let text = transfer::read_text(path)?;
                Body::Json(serde_json::from_str(&text).map_err(|error| {
                    let cause = cresset_text::with_cause(&error, &text, error.line());
                    anyhow!("{} is not JSON: {cause}", path.display())
                })?)
            }
            _ => Body::Empty,
        })
    }
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    let (waits, body) = (args.waiting.decide(context)?, args.body()?);
    let stack = Stack::find(context, &args.stack).await?;
    // Only the root's status tells whether an operation is under way.
    let root = stack.root().await?;
    let before = root.glance().await?;
    stack.api.send(Method::POST, stack.resource(&args.resource).push("signal"), body).await?;
    if !waits {
        return Ok(());
    }

    let is_in_process = stack.api.is_in_process().await;
    // A signal may be passed on, as a policy's is to its group. So its work is all that is done for
    // signals from now on, except by other resources that had some to handle already.
    let is_ours = |path: &Vec<String>| {
        path.last() == Some(&args.resource) || !before.signalled.contains(path)
    };
    let mut failure = None::<WatchEvent>;
    let inspect = |now: &Watch| {
        let mut failures =
            now.events.iter().filter(|it| it.resource_status == Action::Signal.failed());
        failure = failure.take().or(failures.find(|event| is_ours(&event.path)).cloned());
        // An operation, or scaling that another process began, may be waiting for further signals
        // from this very user, so neither is followed to its end.
        let is_all_ours =
            !now.stack_status.is_in_progress() && (before.finished || is_in_process && now.running);
        if is_all_ours || now.signalled.iter().any(is_ours) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let last = follow::show_news(&root, Some(before.cursor), context, inspect).await?;
    if !last.finished {
        follow::mention_unfinished(&root).await?;
    }
    if let Some(WatchEvent { path, resource_status_reason: reason, .. }) = failure {
        bail!("the signal failed at {}: {reason}", path.join("."));
    }
    Ok(())
}
