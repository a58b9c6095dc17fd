//! Sends a request to a service: finds the address, adds the credential, waits
//! its turn, and tries again where that is safe.

use std::time::Duration;

use cresset_contract::{Fault, Request, Response};
use percent_encoding::percent_decode_str;
use reqwest::header::HeaderMap;
use tokio::time::Instant;
use url::Url;

use crate::fence::FENCED;
use crate::headers::{self, AUTH_TOKEN, Credential};
use crate::origin::{has_no_back_end, is_false_absence, is_the_services, request_id};
use crate::retry::{Retries, is_outage, retry_after};
use crate::transport::{Failure, Outgoing};
use crate::{Error, Fence, Session, error_message, services};

/// More than one, because a very short token can end on its way to the service.
const MAX_RENEWALS: u32 = 2;

/// What became of a request that changes the cloud.
#[derive(Debug)]
pub struct Sent {
    /// Its answer, or why there is none.
    pub result: Result<Response, Fault>,
    /// It is in doubt, and the service may still be at work on it.
    pub may_land: bool,
    /// The service itself has said that it cannot take the request now.
    pub is_unavailable: bool,
}

/// A request that is ready to go, but for its credential.
struct Prepared<'a> {
    request: &'a Request,
    url: &'a Url,
    headers: HeaderMap,
    pool: reqwest::Client,
    fence: Option<&'a Fence>,
}

impl Session {
    /// Sends a request, and gives the answer whatever its status.
    ///
    /// A mutating request that may have taken effect with no answer to prove it
    /// is the fault `in-doubt`. After any other fault it has had no effect.
    /// It is repeated only if it never left, or was refused with 401 or 429.
    pub async fn send(&self, request: &Request) -> Result<Response, Fault> {
        self.send_with(request, Retries::new(self.client().options())).await
    }

    /// Like [`send`](Self::send), but nothing leaves once `fence` says no, however
    /// long the request has queued, been throttled or been paused with its process.
    pub async fn send_fenced(&self, request: &Request, fence: &Fence) -> Sent {
        let exchange = async {
            let url = address(self.root(&request.service)?, request)?;
            self.exchange(&url, request, Retries::new(self.client().options()), Some(fence)).await
        };
        match exchange.await {
            Ok(outcome) => {
                let may_land = may_land(&outcome);
                let is_unavailable = !may_land && outcome.as_ref().is_ok_and(|it| it.status == 503);
                Sent { may_land, is_unavailable, result: conclude(request, outcome) }
            }
            Err(fault) => Sent { result: Err(fault), may_land: false, is_unavailable: false },
        }
    }

    pub(crate) async fn send_with(
        &self,
        request: &Request,
        retries: Retries,
    ) -> Result<Response, Fault> {
        let url = address(self.root(&request.service)?, request)?;
        self.send_to(&url, request, retries).await
    }

    pub(crate) fn root(&self, service: &str) -> Result<Url, Fault> {
        self.endpoint(service)?.ok_or_else(|| {
            let region = &self.identity().region;
            let interface = self.0.keystone.config.interface.as_deref().unwrap_or("public");
            let message = format!(
                "the cloud has no {service:?} service (region {region:?}, interface {interface:?})"
            );
            Fault::new(Fault::UNAVAILABLE, message)
        })
    }

    pub(crate) async fn send_to(
        &self,
        url: &Url,
        request: &Request,
        retries: Retries,
    ) -> Result<Response, Fault> {
        conclude(request, self.exchange(url, request, retries, None).await?)
    }

    /// Gives the outcome of the last try.
    async fn exchange(
        &self,
        url: &Url,
        request: &Request,
        mut retries: Retries,
        fence: Option<&Fence>,
    ) -> Result<Result<Response, Failure>, Fault> {
        let named = self.named_endpoint(&request.service);
        let tls = named.map_or(&self.0.keystone.config.tls, |named| &named.tls);
        let pool = self.client().0.transport.pool(url, tls)?;
        let headers = headers::of_request(request)?;
        let prepared = Prepared { request, url, headers, pool, fence };
        let mut renewals = 0;
        loop {
            let (outcome, credential) = self.attempt(&prepared).await?;
            if let (Ok(Response { status: 401, .. }), Some(sent)) = (&outcome, &credential)
                && named.is_none()
                && renewals < MAX_RENEWALS
                && self.0.renewal.replace(&sent.secret).await?
            {
                renewals += 1;
                continue;
            }
            match retries.pause_after(&outcome, !request.method.mutates()) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Ok(outcome),
            }
        }
    }

    async fn attempt(
        &self,
        prepared: &Prepared<'_>,
    ) -> Result<(Result<Response, Failure>, Option<Credential>), Fault> {
        let service = services::canonical(&prepared.request.service);
        let paused_until = self.0.pauses.lock().get(service).copied();
        if let Some(end) = paused_until {
            tokio::time::sleep_until(end).await;
        }
        let slots = self.client().slots(service, prepared.url);
        slots.run(&self.identity().project_id, self.attempt_in_slot(prepared)).await
    }

    async fn attempt_in_slot(
        &self,
        prepared: &Prepared<'_>,
    ) -> Result<(Result<Response, Failure>, Option<Credential>), Fault> {
        let Prepared { request, url, pool, fence, .. } = prepared;
        let (client, service) = (self.client(), services::canonical(&request.service));
        // Only now, or a token could expire in the queue.
        let credential = self.credential(&request.service).await?;
        let mut headers = prepared.headers.clone();
        if let Some(Credential { header, secret }) = &credential {
            headers::add_secret(&mut headers, header, secret)?;
        }

        if fence.is_some_and(|is_open| !is_open()) {
            return Err(Fault::new(Fault::FAILED, FENCED));
        }

        let (method, timeout) = (request.method, client.options().request_timeout);
        let outgoing =
            Outgoing { method, url, headers, body: &request.body, timeout, fence: *fence };
        let began = Instant::now();
        let mut outcome = client.0.transport.exchange(pool, outgoing).await;
        self.log(request, &outcome, began.elapsed());
        if outcome.as_ref().is_ok_and(|response| is_garbled(service, response)) {
            outcome = Err(Failure::Lost("its answer is not the JSON that it claims to be".into()));
        }
        let is_openstack = !self.is_named_endpoint(&request.service);
        match &mut outcome {
            Ok(response)
                if is_false_absence(response, is_openstack)
                    || (method.mutates() && has_no_back_end(response)) =>
            {
                headers::scrub(response, credential.as_ref());
                let (status, words) = (response.status, error_message(response));
                outcome = Err(Failure::NotSent(format!("a proxy answered {status}: {words}")));
            }
            // That is Swift's word for too many requests.
            Ok(response) if response.status == 498 && service == "object-store" => {
                response.status = 429;
            }
            _ => {}
        }
        if let Ok(response) = &mut outcome {
            headers::scrub(response, credential.as_ref());
            if let Some(pause) = retry_after(response) {
                let end = Instant::now() + pause.min(client.options().max_throttle);
                self.0.pauses.lock().insert(service.to_owned(), end);
            }
        }
        Ok((outcome, credential))
    }

    /// Any part of an address can be a hidden value, and an answer can quote it. So neither is
    /// logged, and the service's id for the request leads to the rest.
    fn log(&self, request: &Request, outcome: &Result<Response, Failure>, elapsed: Duration) {
        tracing::debug!(
            project = self.identity().project_id,
            service = request.service,
            method = %request.method,
            status = outcome.as_ref().ok().map(|response| response.status),
            request_id = outcome.as_ref().ok().and_then(request_id),
            failure = outcome.as_ref().err().map(ToString::to_string),
            ?elapsed,
            "cloud request"
        );
    }

    async fn credential(&self, service: &str) -> Result<Option<Credential>, Error> {
        let (header, secret) = match self.named_endpoint(service) {
            Some(named) => (named.header.as_str(), named.current_secret().await?),
            None => (AUTH_TOKEN, Some(self.0.renewal.current().await?)),
        };
        Ok(secret.map(|secret| Credential { header: header.to_owned(), secret }))
    }
}

/// The URL of a request, which cannot lie outside the service's root.
fn address(mut url: Url, request: &Request) -> Result<Url, Fault> {
    let path = &request.path;
    let climbs = |segment| matches!(&*percent_decode_str(segment).decode_utf8_lossy(), "." | "..");
    if !(path.is_empty() || path.starts_with('/'))
        || path.contains(|c: char| c.is_control() || matches!(c, '?' | '#' | '\\'))
        || path.split('/').any(climbs)
    {
        return Err(Fault::new(Fault::INVALID, format!("{path:?} is not a plain absolute path")));
    }
    url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
    if !request.query.is_empty() {
        url.query_pairs_mut().extend_pairs(&request.query);
    }
    Ok(url)
}

/// Whether a success was damaged on its way, so that it proves nothing. An object
/// store gives back whatever was put in it, under any type.
fn is_garbled(service: &str, response: &Response) -> bool {
    let content_type = headers::header(response, "content-type").unwrap_or_default();
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    response.is_success()
        && service != "object-store"
        && media_type.eq_ignore_ascii_case("application/json")
        && !response.body.trim_ascii().is_empty()
        && serde_json::from_slice::<serde::de::IgnoredAny>(&response.body).is_err()
}

/// A gateway that gives up leaves the service at work. Some say 503 then, as Envoy does when a
/// connection breaks. Only a service's own 500 or 503 says that it is done with the request.
fn may_land(outcome: &Result<Response, Failure>) -> bool {
    match outcome {
        Ok(response) if matches!(response.status, 500 | 503) => !is_the_services(response),
        Ok(response) => is_outage(response.status),
        Err(failure) => matches!(failure, Failure::Lost(_)),
    }
}

fn conclude(request: &Request, outcome: Result<Response, Failure>) -> Result<Response, Fault> {
    let Request { service, method, path, .. } = request;
    let doubt = |cause: String| {
        let message = format!("{method} {path} may or may not have reached {service}: {cause}");
        Fault::new(Fault::IN_DOUBT, message)
    };
    match outcome {
        Ok(response) if method.mutates() && is_outage(response.status) => {
            Err(doubt(format!("it answered {}: {}", response.status, error_message(&response))))
        }
        Ok(response) => Ok(response),
        Err(failure @ (Failure::Lost(_) | Failure::TooLarge(_))) if method.mutates() => {
            Err(doubt(failure.to_string()))
        }
        Err(failure @ Failure::TooLarge(_)) => {
            Err(Fault::new(Fault::FAILED, format!("{method} {path} on {service}: {failure}")))
        }
        Err(failure) => {
            let message = format!("cannot reach {service} for {method} {path}: {failure}");
            Err(Fault::new(Fault::UNREACHABLE, message))
        }
    }
}
