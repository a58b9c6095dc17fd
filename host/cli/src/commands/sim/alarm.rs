//! `cresset sim alarm`: what Aodh's evaluator and notifier would do.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use cresset_sim::{Notification, Sim};
use serde_json::json;

use crate::context::Context;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// Its id, or a part of its name such as the resource's name
    alarm: String,
    /// The state to put it in
    #[arg(long, default_value = "alarm", value_parser = ["alarm", "ok", "insufficient data"])]
    state: String,
}

pub async fn run(args: Args, sim: &Sim, context: &Context) -> Result<()> {
    let notifications = sim.set_off(&args.alarm, &args.state)?;
    for notification in &notifications {
        send(notification).await?;
    }
    context.out.record(&json!({"state": args.state, "notified": notifications.len()}))
}

/// Messages name only the host, as the rest of such a URL is a credential.
async fn send(Notification { url, token, body }: &Notification) -> Result<()> {
    let url = reqwest::Url::parse(url).context("an action of the alarm is no URL")?;
    let origin = url.origin().ascii_serialization();
    let client = cresset_cloud::Client::new(cresset_cloud::Options::default()).bare(&url)?;
    let mut request = client.post(url).timeout(TIMEOUT).header("content-type", "application/json");
    if let Some(token) = token {
        request = request.header("x-auth-token", token);
    }
    let answer = request.body(body.to_string()).send().await.map_err(reqwest::Error::without_url);
    let hint = "is `cresset serve`, or a command with --listen, running there?";
    let status = answer.with_context(|| format!("cannot reach {origin}; {hint}"))?.status();
    ensure!(status.is_success(), "{origin} answered {status}");
    Ok(())
}
