//! Keystone's token calls: getting one and checking one. They take none of the
//! service's slots, because a request that holds one may be waiting for a new token.

use std::sync::Arc;
use std::time::Duration;

use cresset_contract::{Method, Response};
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Value, json};
use url::Url;

use crate::headers::{self, AUTH_TOKEN, SUBJECT_TOKEN};
use crate::origin::is_false_absence;
use crate::retry::{Retries, is_outage};
use crate::transport::Outgoing;
use crate::{
    Client, CloudConfig, Credentials, Error, Named, Scope, Secret, Token, catalog, error_message,
    services,
};

/// A token takes well under a second, so a silent Keystone is given up on early.
const TIMEOUT: Duration = Duration::from_secs(20);

pub const TOKENS: &str = "auth/tokens";

/// One cloud's Keystone, and the settings for logging in to it.
#[derive(Clone)]
pub struct Keystone {
    pub client: Client,
    pub config: Arc<CloudConfig>,
    /// Ends in `/v3`.
    pub root: Url,
}

impl Keystone {
    pub fn new(client: &Client, config: &CloudConfig) -> Result<Self, Error> {
        let mut url = catalog::http_url(&config.auth_url, "the auth URL")?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/v2.0").to_owned();
        url.set_path(&path);
        url.set_query(None);
        url.set_fragment(None);
        let root = services::versioned_root("identity", url);
        Ok(Self { client: client.clone(), config: Arc::new(config.clone()), root })
    }

    /// Gets a token with the configured credentials.
    pub async fn issue(&self, retries: u32) -> Result<Token, Error> {
        let who = describe(&self.config);
        let refused =
            |why: &str| Error::Refused(format!("Keystone at {} refused {who}: {why}", self.root));
        if let (Credentials::Token(secret), None) = (&self.config.credentials, &self.config.scope) {
            let response = self.check(secret, secret).await?;
            return match response.status {
                401 | 404 => Err(refused("it is wrong or has expired")),
                _ => self.token(secret.clone(), &response),
            };
        }
        let body = login_body(&self.config).to_string();
        let response =
            self.call(Method::Post, TOKENS, headers::json_headers(true), &body, retries).await?;
        match (response.status, headers::header(&response, SUBJECT_TOKEN)) {
            (200..300, Some(secret)) => self.token(Secret::new(secret), &response),
            (401, _) if headers::header(&response, "openstack-auth-receipt").is_some() => {
                Err(refused("it asks for a second factor; use an application credential"))
            }
            (401, _) => Err(refused(refusal_hint(&self.config))),
            (400 | 403, _) => Err(refused(&error_message(&response))),
            (404, _) if response.json().is_some_and(|body| body.get("error").is_some()) => {
                Err(refused(&error_message(&response)))
            }
            _ => Err(self.unexpected(&response)),
        }
    }

    /// Asks about the token `subject`, with the token `caller`.
    pub async fn check(&self, caller: &Secret, subject: &Secret) -> Result<Response, Error> {
        let mut headers = headers::json_headers(false);
        headers::add_secret(&mut headers, AUTH_TOKEN, caller)?;
        headers::add_secret(&mut headers, SUBJECT_TOKEN, subject)?;
        // Without this, Keystone denies that a token with access rules exists.
        headers.insert("openstack-identity-access-rules", HeaderValue::from_static("1"));
        self.call(Method::Get, TOKENS, headers, "", 2).await
    }

    /// The token that an answer describes.
    pub fn token(&self, secret: Secret, response: &Response) -> Result<Token, Error> {
        if !response.is_success() {
            return Err(self.unexpected(response));
        }
        Token::parse(secret, &response.body).map_err(|error| {
            Error::Protocol(format!("Keystone at {} sent a malformed token: {error}", self.root))
        })
    }

    pub async fn call(
        &self,
        method: Method,
        path: &str,
        headers: HeaderMap,
        body: &str,
        retries: u32,
    ) -> Result<Response, Error> {
        let (transport, options) = (&self.client.0.transport, self.client.options());
        let mut url = self.root.clone();
        url.set_path(&format!("{}/{path}", self.root.path()));
        let pool = transport.pool(&url, &self.config.tls, None)?;
        let mut retries = Retries::at_most(retries, options);
        let timeout = TIMEOUT.min(options.request_timeout);
        loop {
            let (headers, body) = (headers.clone(), body.as_bytes());
            let began = tokio::time::Instant::now();
            let outgoing = Outgoing { method, url: &url, headers, body, timeout, fence: None };
            let outcome = transport.exchange(&pool, outgoing).await;
            let timed_out = outcome.is_err() && began.elapsed() >= options.connect_timeout;
            match retries.pause_after(&outcome, true) {
                Some(pause) if !timed_out => tokio::time::sleep(pause).await,
                _ => {
                    return outcome.map_err(|failure| {
                        let root = &self.root;
                        Error::Unreachable(format!("cannot reach Keystone at {root}: {failure}"))
                    });
                }
            }
        }
    }

    fn unexpected(&self, response: &Response) -> Error {
        let (root, status, message) = (&self.root, response.status, error_message(response));
        if is_outage(status) || status == 429 || is_false_absence(response, false) {
            Error::Unreachable(format!("Keystone at {root} answered {status}: {message}"))
        } else if let (300..400, Some(target)) = (status, headers::header(response, "location")) {
            Error::Protocol(format!("{root} redirects to {target:?}; correct the auth URL"))
        } else {
            Error::Protocol(format!(
                "{root} did not answer as Keystone v3 does ({status}: {message}); \
                 check the auth URL"
            ))
        }
    }
}

fn login_body(config: &CloudConfig) -> Value {
    let (method, proof) = match &config.credentials {
        Credentials::Password { user, password } => {
            let mut user = reference(user);
            user["password"] = json!(password);
            ("password", json!({ "user": user }))
        }
        Credentials::Token(secret) => ("token", json!({ "id": secret })),
        Credentials::Application { id, secret } => {
            ("application_credential", json!({ "id": id, "secret": secret }))
        }
        Credentials::NamedApplication { user, name, secret } => {
            let proof = json!({ "name": name, "user": reference(user), "secret": secret });
            ("application_credential", proof)
        }
    };
    let mut auth = json!({ "identity": { "methods": [method], method: proof } });
    match &config.scope {
        Some(Scope::Project(project)) => auth["scope"] = json!({ "project": reference(project) }),
        Some(Scope::Trust(id)) => auth["scope"] = json!({ "OS-TRUST:trust": { "id": id } }),
        None => {}
    }
    json!({ "auth": auth })
}

fn reference(named: &Named) -> Value {
    match named {
        Named::Id(id) => json!({ "id": id }),
        Named::Name { name, domain } => json!({ "name": name, "domain": domain }),
    }
}

fn describe(config: &CloudConfig) -> String {
    let label = |(Named::Id(label) | Named::Name { name: label, .. }): &Named| format!("{label:?}");
    let who = match &config.credentials {
        Credentials::Password { user, .. } => format!("user {}", label(user)),
        Credentials::Token(_) => "the token".to_owned(),
        Credentials::Application { id: name, .. } | Credentials::NamedApplication { name, .. } => {
            format!("application credential {name:?}")
        }
    };
    match &config.scope {
        Some(Scope::Project(project)) => format!("{who} for project {}", label(project)),
        Some(Scope::Trust(_)) => format!("{who} for a trust"),
        None => who,
    }
}

/// Keystone's own 401 is the same sentence whatever the cause.
fn refusal_hint(config: &CloudConfig) -> &'static str {
    match config.credentials {
        Credentials::Password { .. } => {
            "authentication failed; check the password, the user, the project and their domains"
        }
        Credentials::Token(_) => "authentication failed; it is wrong or has expired",
        _ => "authentication failed; check its secret, and that it has not expired",
    }
}
