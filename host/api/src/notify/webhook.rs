//! Posts each notification to the operator's URL.

use cresset_cloud::{Client, Secret};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use url::Url;

use super::{Message, Receiver};
use crate::config::NotificationConfig;
use crate::guest_keys::hmac;

pub(super) struct Webhook<'a> {
    url: Url,
    secret: Option<&'a Secret>,
    client: &'a Client,
}

impl<'a> Webhook<'a> {
    pub fn of(config: &'a NotificationConfig, client: &'a Client) -> Option<Self> {
        let url = config.webhook.as_ref()?.expose().parse().ok()?;
        Some(Self { url, secret: config.webhook_secret.as_ref(), client })
    }
}

impl Receiver for Webhook<'_> {
    const AT_ONCE: usize = 1;

    async fn take(&mut self, messages: &[Message]) -> Result<usize, String> {
        let Some(Message { body, .. }) = messages.first() else { return Ok(0) };
        let text = body.to_string();
        let client = self.client.bare(&self.url).map_err(|error| error.to_string())?;
        let mut request = client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        if let Some(secret) = self.secret {
            let signature = hex::encode(hmac(secret.expose().as_bytes(), &text));
            request = request.header("x-cresset-signature", format!("sha256={signature}"));
        }
        let answer = request.body(text).send().await.map_err(cresset_cloud::cause_of)?;
        match answer.status() {
            status if status.is_success() => Ok(1),
            // It would never be taken, and would hold up every project's.
            StatusCode::PAYLOAD_TOO_LARGE => {
                let stack_id = body["payload"]["stack_identity"].as_str();
                tracing::warn!(
                    stack_id,
                    "dropped a notification that is too large for the webhook"
                );
                Ok(1)
            }
            status => Err(format!("it answered {status}")),
        }
    }
}
