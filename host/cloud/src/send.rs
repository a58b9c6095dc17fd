//! Sends a request to a service: finds the address, adds the credential, waits
//! its turn, and tries again where that is safe.

use std::time::Duration;

use cresset_contract::{Fault, Method, Request, Response};
use percent_encoding::percent_decode_str;
use reqwest::header::HeaderMap;
use tokio::time::Instant;
use tracing::field::Empty;
use tracing::{Instrument as _, Span};
use url::Url;

use crate::fence::FENCED;
use crate::headers::{self, AUTH_TOKEN};
use crate::origin::{has_no_back_end, is_false_absence, is_the_services, request_id};
use crate::retry::{Retries, is_outage, retry_after};
use crate::transport::{Failure, Outgoing};
use crate::{Auth, Credential, Fence, NamedEndpoint, Secret, Session, error_message, services};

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
    /// The one that leaves.
    request: &'a Request,
    /// It may change something, whatever its method.
    mutates: bool,
    named: Option<(&'a NamedEndpoint, &'a Credential)>,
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
        if let Some(user) =
            self.0.in_person.as_ref().filter(|_| services::takes_trusts(&request.service))
        {
            let sent = user.send_itself(request, fence).await;
            // Their token may have ended. Most changes need no trust, and still work with ours.
            let has_ended = sent
                .result
                .as_ref()
                .map_or_else(|fault| !fault.is(Fault::IN_DOUBT), |it| it.status == 401);
            if !has_ended {
                return sent;
            }
        }
        self.send_itself(request, fence).await
    }

    async fn send_itself(&self, request: &Request, fence: &Fence) -> Sent {
        let exchange = async {
            let url = address(self.root(&request.service)?, request.as_sent())?;
            self.exchange(&url, request, Retries::new(self.client().options()), Some(fence)).await
        };
        match exchange.await {
            Ok(outcome) => {
                let may_land = may_land(&outcome);
                let is_unavailable = !may_land && outcome.as_ref().is_ok_and(|it| it.status == 503);
                let result = conclude(request, outcome);
                if result.as_ref().is_err_and(|fault| fault.is(Fault::IN_DOUBT)) {
                    self.client().0.meters.note_doubt(self.label(&request.service));
                }
                Sent { may_land, is_unavailable, result }
            }
            Err(fault) => Sent { result: Err(fault), may_land: false, is_unavailable: false },
        }
    }

    pub(crate) async fn send_with(
        &self,
        request: &Request,
        retries: Retries,
    ) -> Result<Response, Fault> {
        let url = address(self.root(&request.service)?, request.as_sent())?;
        self.send_to(&url, request, retries).await
    }

    pub(crate) fn root(&self, service: &str) -> Result<Url, Fault> {
        self.endpoint(service)?.ok_or_else(|| {
            let region = &self.identity().region;
            let interface = self.0.keystone.config.interface.as_deref().unwrap_or("public");
            let place = format!("region {region:?}, interface {interface:?}");
            let mut message = format!("the cloud has no {service:?} service ({place})");
            if !services::is_openstack(service) {
                message += ", and the operator has named no such endpoint for this project";
            }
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
        retries: Retries,
        fence: Option<&Fence>,
    ) -> Result<Result<Response, Failure>, Fault> {
        let credential = match self.named_endpoint(&request.service) {
            Some(endpoint) => self.credential_at(&request.service, endpoint).await?,
            None => Credential::default(),
        };
        self.exchange_as(credential, (url, request), retries, fence).await
    }

    /// Sends a request to a named endpoint with a credential that the project does not have yet.
    /// None stands for the operator's.
    pub async fn send_as(
        &self,
        credential: Option<&Credential>,
        request: &Request,
    ) -> Result<Response, Fault> {
        let url = address(self.root(&request.service)?, request.as_sent())?;
        let credential = match (credential, self.named_endpoint(&request.service)) {
            (None, Some(endpoint)) => endpoint.operators_credential().await?,
            _ => credential.cloned().unwrap_or_default(),
        };
        let retries = Retries::new(self.client().options());
        conclude(request, self.exchange_as(credential, (&url, request), retries, None).await?)
    }

    async fn exchange_as(
        &self,
        credential: Credential,
        (url, request): (&Url, &Request),
        mut retries: Retries,
        fence: Option<&Fence>,
    ) -> Result<Result<Response, Failure>, Fault> {
        let endpoint = self.named_endpoint(&request.service);
        let tls = endpoint.map_or(&self.0.keystone.config.tls, |endpoint| &endpoint.tls);
        let prepared = Prepared {
            request: request.as_sent(),
            mutates: request.method.mutates(),
            named: endpoint.map(|endpoint| (endpoint, &credential)),
            url,
            headers: headers::of_request(request.as_sent())?,
            pool: self.client().0.transport.pool(url, tls, credential.certificate.as_ref())?,
            fence,
        };
        let (mut renewals, mut refused) = (0, Vec::new());
        loop {
            let (outcome, sent) = self.attempt(&prepared, &refused).await?;
            if matches!(outcome, Ok(Response { status: 401, .. }))
                && renewals < MAX_RENEWALS
                && self.can_renew(endpoint, &sent).await?
            {
                (renewals, refused) = (renewals + 1, sent);
                continue;
            }
            match (retries.pause_after(&outcome, !prepared.mutates), &request.wired) {
                (Some(pause), _) => tokio::time::sleep(pause).await,
                (None, Some(wired)) => return Ok(outcome.map(|response| wired.read(response))),
                (None, None) => return Ok(outcome),
            }
        }
    }

    /// Whether another try would have another token than the one that has been refused.
    async fn can_renew(
        &self,
        endpoint: Option<&NamedEndpoint>,
        sent: &[Secret],
    ) -> Result<bool, Fault> {
        Ok(match (endpoint, sent) {
            (Some(endpoint), _) => endpoint.auth == Some(Auth::Oauth2),
            (None, [token]) => self.0.renewal.replace(token).await?,
            (None, _) => false,
        })
    }

    /// Also gives the secrets that it has sent.
    async fn attempt(
        &self,
        prepared: &Prepared<'_>,
        refused: &[Secret],
    ) -> Result<(Result<Response, Failure>, Vec<Secret>), Fault> {
        let service = services::canonical(&prepared.request.service);
        let paused_until = self.0.pauses.lock().get(service).copied();
        if let Some(end) = paused_until {
            tokio::time::sleep_until(end).await;
        }
        let slots = self.client().slots(service, prepared.url);
        slots.run(&self.identity().project_id, self.attempt_in_slot(prepared, refused)).await
    }

    async fn attempt_in_slot(
        &self,
        prepared: &Prepared<'_>,
        refused: &[Secret],
    ) -> Result<(Result<Response, Failure>, Vec<Secret>), Fault> {
        let Prepared { request, url, pool, fence, .. } = prepared;
        let (client, service) = (self.client(), services::canonical(&request.service));
        let (method, timeout) = (request.method, client.options().request_timeout);
        let (headers, body) = (prepared.headers.clone(), &request.body);
        let mut outgoing = Outgoing { method, url, headers, body, timeout, fence: *fence };
        // Only now, or a token could expire in the queue.
        let (header, secrets) = match prepared.named {
            Some(named) => (&*named.0.header, client.sign(named, &mut outgoing, refused).await?),
            None => {
                let token = self.0.renewal.current().await?;
                headers::add_secret(&mut outgoing.headers, AUTH_TOKEN, &token)?;
                (AUTH_TOKEN, vec![token])
            }
        };
        // An answer's copy of it is masked, so the object could not be told from another.
        if prepared.named.is_some() && prepared.mutates && headers::holds_secret(request, &secrets)
        {
            let message = format!(
                "a request to {service} may not hold that endpoint's own secret; choose another name, or another secret"
            );
            return Err(Fault::new(Fault::INVALID, message));
        }
        if fence.is_some_and(|is_open| !is_open()) {
            return Err(Fault::new(Fault::FAILED, FENCED));
        }

        let began = Instant::now();
        let span = span_of(self.label(service), method);
        let mut outcome =
            client.0.transport.exchange(pool, outgoing).instrument(span.clone()).await;
        self.report(request, &outcome, began.elapsed(), span);
        if outcome.as_ref().is_ok_and(|response| is_garbled(service, response)) {
            outcome = Err(Failure::Lost("its answer is not the JSON that it claims to be".into()));
        }
        let is_openstack = !self.is_named_endpoint(&request.service);
        match &mut outcome {
            Ok(response)
                if is_false_absence(response, is_openstack)
                    || (prepared.mutates && has_no_back_end(response)) =>
            {
                headers::scrub(response, header, &secrets);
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
            headers::scrub(response, header, &secrets);
            if let Some(pause) = retry_after(response) {
                let end = Instant::now() + pause.min(client.options().max_throttle);
                self.0.pauses.lock().insert(service.to_owned(), end);
            }
        }
        Ok((outcome, secrets))
    }

    /// A service's name, if it is one of a bounded set. A template can name a cloud with any others.
    fn label<'a>(&self, service: &'a str) -> &'a str {
        let is_known = services::is_openstack(service) || self.is_named_endpoint(service);
        if is_known { services::canonical(service) } else { "other" }
    }

    /// Any part of an address can be a hidden value, and an answer can quote it. So neither is
    /// logged or traced, and the service's id for the request leads to the rest.
    fn report(
        &self,
        request: &Request,
        outcome: &Result<Response, Failure>,
        elapsed: Duration,
        span: Span,
    ) {
        let answer = outcome.as_ref().ok();
        let (status, request_id) = (answer.map(|it| it.status), answer.and_then(request_id));
        let meters = &self.client().0.meters;
        meters.note_request(self.label(&request.service), request.method, status, elapsed);
        span.record("http.response.status_code", status.map(i64::from));
        span.record("request_id", request_id);
        span.record("otel.status_code", status.is_none_or(|it| it >= 500).then_some("error"));
        tracing::debug!(
            project = self.identity().project_id,
            service = request.service,
            method = %request.method,
            status,
            request_id,
            failure = outcome.as_ref().err().map(ToString::to_string),
            ?elapsed,
            "cloud request"
        );
    }
}

fn span_of(service: &str, method: Method) -> Span {
    tracing::info_span!(
        target: crate::SPANS,
        "cloud request",
        otel.name = format!("{method} {service}"),
        otel.kind = "client",
        otel.status_code = Empty,
        http.response.status_code = Empty,
        request_id = Empty,
    )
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
