//! Delivers the engine's notices to the message bus and to a webhook. Each receiver has an outbox
//! of its own, so one that is down holds up nothing else.

mod bus;
mod message;
mod webhook;

use std::convert::Infallible;
use std::time::Duration;

use cresset_engine::Error;

use crate::app::App;
use crate::config::NotificationConfig;
use crate::observe::host_name;
use bus::Bus;
use message::Message;
use webhook::Webhook;

/// How long a receiver may take over one delivery.
const PATIENCE: Duration = Duration::from_secs(20);

/// The pause after a failure. It doubles with each further one.
const PAUSES: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(30));

trait Receiver {
    /// The most messages that it takes at once.
    const AT_ONCE: usize;

    /// Delivers some of the first messages, and says how many the receiver has confirmed.
    async fn take(&mut self, messages: &[Message]) -> Result<usize, String>;
}

/// Runs until the host shuts down.
pub(crate) async fn run(app: App) {
    let config = &app.config().notifications;
    let all = futures::future::join(
        serve(&app, NotificationConfig::BUS, Bus::of(config)),
        serve(&app, NotificationConfig::WEBHOOK, Webhook::of(config, app.cloud())),
    );
    app.connections().closing().run_until_cancelled(all).await;
}

async fn serve(app: &App, name: &str, receiver: Option<impl Receiver>) {
    let Some(mut receiver) = receiver else { return };
    loop {
        let Err(error) = deliver(app, name, &mut receiver).await;
        tracing::warn!(receiver = name, %error, "could not read the notifications");
        tokio::time::sleep(PAUSES.0 * 4).await;
    }
}

/// Goes on for as long as this host has the outbox.
async fn deliver<R: Receiver>(
    app: &App,
    name: &str,
    receiver: &mut R,
) -> Result<Infallible, Error> {
    let publisher = format!("orchestration.{}", host_name());
    let (mut outbox, mut pause) = (app.engine().outbox(name).await?, PAUSES.0);
    loop {
        let notices = outbox.oldest(R::AT_ONCE).await?;
        let messages = Vec::from_iter(notices.iter().map(|it| Message::of(it, &publisher)));
        let taken = tokio::time::timeout(PATIENCE, receiver.take(&messages)).await;
        match taken.unwrap_or_else(|_| Err("it does not answer".to_owned())) {
            Ok(count) => {
                outbox.remove(count).await?;
                pause = PAUSES.0;
            }
            Err(cause) => {
                tracing::warn!(receiver = name, cause, "could not deliver a notification");
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(PAUSES.1);
            }
        }
    }
}
