//! A plain HTTP client. It follows no redirect and takes any status, so that tests see what was sent.

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value;

/// Sends requests under one base URL, with a token if it has one.
#[derive(Clone)]
pub struct Http {
    client: Client,
    pub base: String,
    pub token: Option<String>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Reply {
    pub fn of(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().unwrap();
        Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// Asserts a 2xx status, and gives the body.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text);
        self.json
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

impl Http {
    pub fn new(base: &str, token: Option<&str>) -> Self {
        // An error means that another test has installed it.
        #[allow(deprecated, reason = "it is the provider that the product uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .tls_certs_only([]);
        let client = builder.timeout(super::PATIENCE).pool_max_idle_per_host(0).build().unwrap();
        Self {
            client,
            base: base.trim_end_matches('/').to_owned(),
            token: token.map(str::to_owned),
        }
    }

    /// A request to shape further, and to send with [`Reply::of`]. `path` may be a whole URL.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url =
            if path.starts_with("http") { path.to_owned() } else { format!("{}{path}", self.base) };
        self.token.iter().fold(self.client.request(method, url), |request, token| {
            request.header("X-Auth-Token", token)
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::GET, path))
    }

    pub fn delete(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::DELETE, path))
    }

    pub fn post(&self, path: &str, body: &Value) -> Reply {
        Reply::of(self.request(Method::POST, path).json(body))
    }

    pub fn put(&self, path: &str, body: &Value) -> Reply {
        Reply::of(self.request(Method::PUT, path).json(body))
    }
}
