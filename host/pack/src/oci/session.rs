//! Requests to one repository, with Basic or Bearer authentication when it is asked for.

use std::time::Duration;

use reqwest::header::{CONTENT_LENGTH, HeaderName, LOCATION, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, redirect};
use serde_json::Value;
use url::{Host, Url};

use super::{Access, DOCUMENT_BYTES, Error, Reference};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REDIRECTS: usize = 10;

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
        let (registry, repository) = reference.location();
        let base = |scheme| {
            Url::parse(&format!("{scheme}://{registry}/v2/{repository}/"))
                .map_err(|_| Error::Reference(reference.to_string()))
        };
        let is_local = is_loopback(&base("http")?);
        let is_plain = access.plain_http || is_local;

        // It fails only if the process has chosen a provider already.
        #[allow(deprecated, reason = "it is the provider that the rest of the host uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut client = Client::builder().https_only(!is_plain).redirect(redirect::Policy::none());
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
        let attempt = |session: &Self, url: &Url| {
            let mut request = session.client.request(method.clone(), url.clone());
            if method != Method::GET {
                request = request.header(CONTENT_LENGTH, body.len()).body(body.to_vec());
            }
            session.prove(request.header(&header.0, header.1), url)
        };
        let mut response = follow(url.clone(), |url| attempt(self, url)).await?;
        if response.status() == StatusCode::UNAUTHORIZED && self.is_registry(response.url()) {
            self.proof = self.meet(&response).await?;
            response = follow(url, |url| attempt(self, url)).await?;
        }
        successful(response).await
    }

    fn is_registry(&self, url: &Url) -> bool {
        url.origin() == self.base.origin()
    }

    /// A registry may send uploads and downloads elsewhere, and that place gets no credentials.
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
        let service = realm.origin();
        let ask = |url: &Url| {
            let request = self.client.get(url.clone());
            if url.origin() == service { self.with_password(request) } else { request }
        };
        let answer = follow(realm, ask).await?;
        let answer = json(successful(answer).await?).await;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        Ok(Proof::Token(token.ok_or(Error::Answer("its token service gave no token"))?.to_owned()))
    }
}

/// Sends a request, and follows redirects with a new one for each address. `reqwest` would give the
/// first request's credentials to another host as soon as that redirected to itself.
async fn follow(mut url: Url, request: impl Fn(&Url) -> RequestBuilder) -> Result<Response, Error> {
    for _ in 0..=MAX_REDIRECTS {
        let response = request(&url).send().await.map_err(unreachable)?;
        if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
            return Ok(response);
        }
        url = location(&response).ok_or(Error::Answer("its redirect leads nowhere"))?;
    }
    Err(Error::Answer("it redirects without end"))
}

/// The address in an answer's `Location`.
pub fn location(response: &Response) -> Option<Url> {
    response.url().join(response.headers().get(LOCATION)?.to_str().ok()?).ok()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn docker_hub_is_reached_at_the_host_of_its_api() {
        let cases = [
            ("docker.io/acme/dns", "registry-1.docker.io", "acme/dns"),
            ("index.docker.io/acme/dns:1", "registry-1.docker.io", "acme/dns"),
            ("Docker.IO/dns", "registry-1.docker.io", "library/dns"),
            ("docker.io.example/dns", "docker.io.example", "dns"),
        ];
        for (reference, host, repository) in cases {
            let session = Session::new(&reference.parse().unwrap(), &Access::default(), "pull");
            let Session { base, scope, .. } = session.unwrap();
            assert_eq!(base.as_str(), format!("https://{host}/v2/{repository}/"));
            assert_eq!(scope, format!("repository:{repository}:pull"));
        }
    }
}
