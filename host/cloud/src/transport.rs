//! One HTTP exchange, and the one place that tells a request that never left
//! from one whose answer was lost.

use std::collections::HashMap;
use std::time::Duration;

use cresset_contract::{Method, Response};
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use url::{Host, Url};

use crate::fence::FencedBody;
use crate::{Error, Fence, Options, Secret, Tls, tls};

/// Below the keep-alive time of the usual WSGI servers (gunicorn's is 2 s). A
/// request sent on a connection that the server is closing would be in doubt.
const IDLE_CONNECTION: Duration = Duration::from_millis(1500);

/// Each certificate that a project has set has a pool of its own.
const MOST_POOLS: usize = 256;

/// Why an exchange gave no answer.
#[derive(Debug)]
pub enum Failure {
    /// It did not reach the service.
    NotSent(String),
    /// The service may have acted on it.
    Lost(String),
    /// The service accepted it, and its answer is larger than this many bytes.
    TooLarge(usize),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotSent(cause) | Self::Lost(cause) => f.write_str(cause),
            Self::TooLarge(limit) => write!(f, "the answer is larger than {limit} bytes"),
        }
    }
}

/// A request with its address and credentials.
pub struct Outgoing<'a> {
    pub method: Method,
    pub url: &'a Url,
    pub headers: HeaderMap,
    pub body: &'a [u8],
    pub timeout: Duration,
    pub fence: Option<&'a Fence>,
}

#[derive(PartialEq, Eq, Hash)]
struct PoolKey {
    /// None for plain HTTP, which need not load the system's certificates.
    tls: Option<Tls>,
    certificate: Option<Secret>,
    loopback: bool,
}

/// Connection pools, made when first needed.
pub struct Transport {
    pools: Mutex<HashMap<PoolKey, reqwest::Client>>,
    connect_timeout: Duration,
    max_response_bytes: usize,
}

impl Transport {
    pub fn new(options: &Options) -> Self {
        // It fails only if the process has chosen a provider already.
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange, and builds fast")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Self {
            pools: Mutex::default(),
            // Connecting must time out first, or the request would count as lost.
            connect_timeout: options.connect_timeout.min(options.request_timeout / 2),
            max_response_bytes: options.max_response_bytes,
        }
    }

    /// The pool for an endpoint. It follows no redirect and repeats no request. `certificate` is
    /// a client's, as PEM with its key, in place of the one that `tls` names.
    pub fn pool(
        &self,
        url: &Url,
        tls: &Tls,
        certificate: Option<&Secret>,
    ) -> Result<reqwest::Client, Error> {
        let tls = (url.scheme() == "https").then(|| tls.clone());
        let key = PoolKey { tls, certificate: certificate.cloned(), loopback: is_loopback(url) };
        let mut pools = self.pools.lock();
        if let Some(pool) = pools.get(&key) {
            return Ok(pool.clone());
        }
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("cresset/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(self.connect_timeout)
            .pool_idle_timeout(IDLE_CONNECTION);
        if key.loopback {
            builder = builder.no_proxy();
        }
        builder = match &key.tls {
            Some(settings) => tls::secure(builder, settings, certificate)?,
            None => builder.tls_certs_only([]),
        };
        let unusable = |error| Error::Config(format!("cannot set up TLS: {}", root_cause(&error)));
        let pool = builder.build().map_err(unusable)?;
        if pools.len() >= MOST_POOLS {
            let is_a_projects = |tls: &Tls| tls.authorities.is_some();
            pools.retain(|key, _| key.certificate.is_none() && !key.tls.iter().any(is_a_projects));
        }
        pools.insert(key, pool.clone());
        Ok(pool)
    }

    /// Sends a request once. The answer has all its headers, credentials too.
    pub async fn exchange(
        &self,
        pool: &reqwest::Client,
        outgoing: Outgoing<'_>,
    ) -> Result<Response, Failure> {
        let mut request = pool
            .request(wire_method(outgoing.method), outgoing.url.clone())
            .headers(outgoing.headers)
            .timeout(outgoing.timeout);
        if !outgoing.body.is_empty() {
            let bytes = bytes::Bytes::copy_from_slice(outgoing.body);
            request = request.body(match outgoing.fence.cloned() {
                Some(fence) => reqwest::Body::wrap(FencedBody { bytes: Some(bytes), fence }),
                None => bytes.into(),
            });
        } else if matches!(outgoing.method, Method::Post | Method::Put | Method::Patch) {
            request = request.header(reqwest::header::CONTENT_LENGTH, 0);
        }
        let mut answer = request.send().await.map_err(classify)?;
        let headers = answer.headers().iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        let status = answer.status().as_u16();
        let mut response = Response { status, headers: headers.collect(), body: Vec::new() };
        match self.read_body(&mut answer, &mut response.body).await {
            // A refusal is certain from its status, however little of its text arrives.
            Err(failure) if response.is_success() => Err(failure),
            _ => Ok(response),
        }
    }

    async fn read_body(
        &self,
        answer: &mut reqwest::Response,
        body: &mut Vec<u8>,
    ) -> Result<(), Failure> {
        while let Some(chunk) = answer.chunk().await.map_err(classify)? {
            if body.len() + chunk.len() > self.max_response_bytes {
                return Err(Failure::TooLarge(self.max_response_bytes));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(())
    }
}

fn classify(error: reqwest::Error) -> Failure {
    if error.is_connect() || error.is_builder() {
        Failure::NotSent(cause_of(error))
    } else {
        Failure::Lost(cause_of(error))
    }
}

/// Why a request failed, in words that are fit for a log. Its address can hold a hidden value.
pub fn cause_of(error: reqwest::Error) -> String {
    if error.is_timeout() { "timed out".to_owned() } else { root_cause(&error.without_url()) }
}

fn root_cause(error: &reqwest::Error) -> String {
    let mut cause: &dyn std::error::Error = error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    cause.to_string()
}

fn wire_method(method: Method) -> reqwest::Method {
    match method {
        Method::Get => reqwest::Method::GET,
        Method::Head => reqwest::Method::HEAD,
        Method::Post => reqwest::Method::POST,
        Method::Put => reqwest::Method::PUT,
        Method::Patch => reqwest::Method::PATCH,
        Method::Delete => reqwest::Method::DELETE,
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
