//! Requests to a server, with a Keystone token.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};
use cresset_cloud::{Client, CloudConfig, Session};
use http::{HeaderValue, Method, StatusCode, header};
use url::Url;

use super::{Request, Response};
use crate::output;

/// A validation or a preview of a large stack asks the cloud many things.
const TIMEOUT: Duration = Duration::from_secs(600);
/// How long a server that has answered before may be away, as it is during a restart.
const PATIENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_secs(1);

pub struct Remote {
    /// The server's root, with no slash at its end.
    root: String,
    session: Session,
    http: reqwest::Client,
    has_answered: AtomicBool,
}

/// The catalog's form of the endpoint, which ends in `/v1/PROJECT`, is as good as the root.
fn root_of(endpoint: &Url) -> String {
    let segments = Vec::from_iter(endpoint.path().split('/').filter(|segment| !segment.is_empty()));
    let ([root @ .., "v1"] | [root @ .., "v1", _] | root) = segments.as_slice();
    root.iter()
        .fold(endpoint.origin().ascii_serialization(), |url, segment| format!("{url}/{segment}"))
}

impl Remote {
    pub async fn connect(endpoint: &Url, cloud: &CloudConfig) -> Result<Self> {
        Self::new(endpoint, Client::default().connect(cloud).await?)
    }

    pub fn new(endpoint: &Url, session: Session) -> Result<Self> {
        Ok(Self {
            root: root_of(endpoint),
            http: session.http_client(endpoint)?,
            session,
            has_answered: false.into(),
        })
    }

    pub(super) async fn exchange(&self, request: Request) -> Result<Response> {
        let (started, mut has_warned) = (Instant::now(), false);
        loop {
            let mut token = HeaderValue::try_from(self.session.token().await?)
                .context("the token is malformed")?;
            token.set_sensitive(true);
            let outcome = self.attempt(&request, token).await;
            let Some(pause) = self
                .pause_after(&request, &outcome)
                .filter(|pause| started.elapsed() + *pause < PATIENCE)
            else {
                self.has_answered.store(outcome.is_ok(), Ordering::Relaxed);
                return outcome.map_err(|error| {
                    let error = anyhow::Error::new(error);
                    anyhow!("no answer from the server at {}: {}", self.root, error.root_cause())
                });
            };
            if !std::mem::replace(&mut has_warned, true) {
                output::note(format_args!(
                    "The server at {} is busy or away; trying again.",
                    self.root
                ));
            }
            tokio::time::sleep(pause).await;
        }
    }

    async fn attempt(&self, request: &Request, token: HeaderValue) -> reqwest::Result<Response> {
        let sending =
            self.http.request(request.method().clone(), format!("{}{}", self.root, request.uri()));
        let sending = sending.headers(request.headers().clone()).header("x-auth-token", token);
        let answer = sending.body(request.body().clone()).timeout(TIMEOUT).send().await?;
        let mut response = Response::default();
        (*response.status_mut(), *response.headers_mut()) =
            (answer.status(), answer.headers().clone());
        *response.body_mut() = answer.bytes().await?;
        Ok(response)
    }

    /// How long to wait before another attempt, if one is both safe and promising.
    fn pause_after(
        &self,
        request: &Request,
        outcome: &reqwest::Result<Response>,
    ) -> Option<Duration> {
        let is_read = request.method() == Method::GET;
        let is_away = match outcome {
            Ok(response) if response.status() == StatusCode::TOO_MANY_REQUESTS => {
                let seconds = response
                    .headers()
                    .get(header::RETRY_AFTER)
                    .and_then(|v| v.to_str().ok()?.parse().ok());
                return Some(seconds.map_or(PAUSE, Duration::from_secs).clamp(PAUSE, PATIENCE));
            }
            Ok(response) => is_read && matches!(response.status().as_u16(), 502..=504),
            Err(error) => is_read || error.is_connect(),
        };
        (is_away && self.has_answered.load(Ordering::Relaxed)).then_some(PAUSE)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_endpoint_may_end_in_the_version_and_project() {
        for tail in ["", "/", "/v1", "/v1/", "/v1/abc"] {
            let endpoint = format!("https://example.org:8004/heat{tail}").parse().unwrap();
            assert_eq!(super::root_of(&endpoint), "https://example.org:8004/heat");
        }
    }
}
