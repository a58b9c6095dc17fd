//! Requests to one repository, with Basic or Bearer authentication when it is asked for.

use std::time::Duration;

use reqwest::header::{CONTENT_LENGTH, HeaderName, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::{Host, Url};

use super::{Access, DOCUMENT_BYTES, Error, Reference};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Session {
    client: Client,
    base: Url,
    scope: String,
    credentials: Option<(String, String)>,
    proof: Proof,
}

enum Proof {
    None,
    Password,
    Token(String),
}

impl Session {
    pub fn new(reference: &Reference, access: &Access, actions: &str) -> Result<Self, Error> {
        let Reference { registry, repository, .. } = reference;
        let base = |scheme| {
            Url::parse(&format!("{scheme}://{registry}/v2/{repository}/"))
                .map_err(|_| Error::Reference(reference.to_string()))
        };
        let is_local = is_loopback(&base("http")?);
        let is_plain = access.plain_http || is_local;

        // It fails only if the process has chosen a provider already.
        #[allow(deprecated, reason = "it is the provider that the rest of the host uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut client = Client::builder().https_only(!is_plain);
        client = client.connect_timeout(CONNECT_TIMEOUT).timeout(REQUEST_TIMEOUT);
        if is_local {
            client = client.no_proxy();
        }
        Ok(Self {
            client: client.build().map_err(unreachable)?,
            base: base(if is_plain { "http" } else { "https" })?,
            scope: format!("repository:{repository}:{actions}"),
            credentials: access.credentials.clone(),
            proof: Proof::None,
        })
    }

    pub fn url(&self, path: &str) -> Result<Url, Error> {
        self.base.join(path).map_err(|_| Error::Reference(path.to_owned()))
    }

    /// Any status but 2xx is an error.
    pub async fn send(
        &mut self,
        method: Method,
        url: Url,
        header: (HeaderName, &str),
        body: &[u8],
    ) -> Result<Response, Error> {
        let attempt = |session: &Self| {
            let mut request = session.client.request(method.clone(), url.clone());
            if method != Method::GET {
                request = request.header(CONTENT_LENGTH, body.len()).body(body.to_vec());
            }
            session.prove(request.header(&header.0, header.1), &url).send()
        };
        let mut response = attempt(self).await.map_err(unreachable)?;
        if response.status() == StatusCode::UNAUTHORIZED && self.is_registry(response.url()) {
            self.proof = self.meet(&response).await?;
            response = attempt(self).await.map_err(unreachable)?;
        }
        successful(response).await
    }

    fn is_registry(&self, url: &Url) -> bool {
        url.origin() == self.base.origin()
    }

    /// A registry may send uploads elsewhere, and that place gets no credentials.
    fn prove(&self, request: RequestBuilder, url: &Url) -> RequestBuilder {
        match &self.proof {
            Proof::Password if self.is_registry(url) => self.with_password(request),
            Proof::Token(token) if self.is_registry(url) => request.bearer_auth(token),
            _ => request,
        }
    }

    fn with_password(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.credentials {
            Some((user, password)) => request.basic_auth(user, Some(password)),
            None => request,
        }
    }

    async fn meet(&self, refusal: &Response) -> Result<Proof, Error> {
        let challenge = refusal.headers().get(WWW_AUTHENTICATE).and_then(|it| it.to_str().ok());
        let (scheme, parameters) = challenge.and_then(|it| it.split_once(' ')).unwrap_or_default();
        if !scheme.eq_ignore_ascii_case("bearer") {
            return Ok(Proof::Password);
        }
        let realm = parameter(parameters, "realm").and_then(|realm| Url::parse(realm).ok());
        let mut realm = realm.ok_or(Error::Answer("its challenge names no token service"))?;
        let service = parameter(parameters, "service").map(|service| ("service", service));
        realm.query_pairs_mut().extend_pairs(service).append_pair("scope", &self.scope);
        let answer =
            self.with_password(self.client.get(realm)).send().await.map_err(unreachable)?;
        let answer = json(successful(answer).await?).await;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        Ok(Proof::Token(token.ok_or(Error::Answer("its token service gave no token"))?.to_owned()))
    }
}

/// A value in `realm="...",service="..."`.
fn parameter<'a>(parameters: &'a str, name: &str) -> Option<&'a str> {
    let pieces: Vec<_> = parameters.split('"').collect();
    let is_named = |key: &str| key.trim_matches([',', ' ', '=']).eq_ignore_ascii_case(name);
    pieces.chunks_exact(2).find(|pair| is_named(pair[0])).map(|pair| pair[1])
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

fn unreachable(error: reqwest::Error) -> Error {
    let first: &dyn std::error::Error = &error;
    let root = std::iter::successors(Some(first), |cause| cause.source()).last();
    Error::Unreachable(root.unwrap_or(first).to_string())
}

async fn successful(response: Response) -> Result<Response, Error> {
    match response.status() {
        status if status.is_success() => Ok(response),
        StatusCode::UNAUTHORIZED => Err(Error::Unauthorized),
        status => {
            let answer = json(response).await;
            let message = answer["errors"][0]["message"].as_str().unwrap_or("no reason given");
            Err(Error::Refused { status, message: message.chars().take(200).collect() })
        }
    }
}

/// Null if the body is not JSON.
async fn json(response: Response) -> Value {
    let bytes = read(response, DOCUMENT_BYTES).await.unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

pub async fn read(mut response: Response, limit: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        if bytes.len() + chunk.len() > limit {
            return Err(Error::Answer("it is too large"));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}
