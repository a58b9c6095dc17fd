//! The client of Cresset's HTTP API. Commands cannot tell whether it is served by this process, by
//! another on this machine, or by a remote server.

mod local;
mod remote;
mod route;

use anyhow::{Context as _, Result};
use bytes::Bytes;
use cresset_template::Diagnostic;
pub use http::Method;
use http::{StatusCode, header};
use serde::Serialize;
use serde_json::Value;

pub use self::local::Local;
pub use self::remote::Remote;
pub use self::route::{ESCAPED, Route};

type Request = http::Request<Bytes>;
type Response = http::Response<Bytes>;

pub enum Body {
    Empty,
    Json(Value),
    Bytes(Vec<u8>),
}

/// An answer with an error status.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub status: StatusCode,
    /// The error's type. A proxy's error has none.
    kind: Option<String>,
    pub message: String,
    /// What is wrong with a template, if that is the cause.
    pub diagnostics: Vec<Diagnostic>,
}

impl Refusal {
    fn of(response: &Response) -> Self {
        let status = response.status();
        let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let message = body["error"]["message"].as_str().or(body["explanation"].as_str());
        Self {
            status,
            kind: body["error"]["type"].as_str().map(str::to_owned),
            message: message.map_or_else(|| format!("the server answered {status}"), str::to_owned),
            diagnostics: serde_json::from_value(body["error"]["diagnostics"].clone())
                .unwrap_or_default(),
        }
    }

    /// Whether an error is a refusal with this status.
    pub fn is(error: &anyhow::Error, status: StatusCode) -> bool {
        error.downcast_ref::<Self>().is_some_and(|refusal| refusal.status == status)
    }

    /// The same, if it is the API's own, and not that of a proxy before it.
    pub fn is_own(error: &anyhow::Error, status: StatusCode) -> bool {
        error.downcast_ref::<Self>().is_some_and(|it| it.status == status && it.kind.is_some())
    }

    pub fn is_of_type(error: &anyhow::Error, kind: &str) -> bool {
        error.downcast_ref::<Self>().is_some_and(|it| it.kind.as_deref() == Some(kind))
    }
}

pub enum Api {
    Local(Box<Local>),
    Remote(Box<Remote>),
}

impl Api {
    pub async fn get(&self, route: Route) -> Result<Value> {
        self.send(Method::GET, route, Body::Empty).await
    }

    pub async fn delete(&self, route: Route) -> Result<Value> {
        self.send(Method::DELETE, route, Body::Empty).await
    }

    pub async fn post(&self, route: Route, body: &impl Serialize) -> Result<Value> {
        self.send(Method::POST, route, Body::Json(serde_json::to_value(body)?)).await
    }

    pub async fn put(&self, route: Route, body: &impl Serialize) -> Result<Value> {
        self.send(Method::PUT, route, Body::Json(serde_json::to_value(body)?)).await
    }

    /// The answer's JSON, or null if it has no body. An error status is a [`Refusal`].
    pub async fn send(&self, method: Method, route: Route, body: Body) -> Result<Value> {
        let response = self.exchange(method, route, body).await?;
        match response.body() {
            _ if !response.status().is_success() => Err(Refusal::of(&response).into()),
            body if body.is_empty() => Ok(Value::Null),
            body => serde_json::from_slice(body).context("the server's answer is not JSON"),
        }
    }

    /// Where a look-up redirects to, or None if it is answered in place.
    pub async fn locate(&self, route: Route) -> Result<Option<String>> {
        let response = self.exchange(Method::GET, route, Body::Empty).await?;
        match response.headers().get(header::LOCATION) {
            _ if response.status().is_success() => Ok(None),
            Some(location) if response.status().is_redirection() => {
                Ok(Some(location.to_str()?.to_owned()))
            }
            _ => Err(Refusal::of(&response).into()),
        }
    }

    async fn exchange(&self, method: Method, route: Route, body: Body) -> Result<Response> {
        let request = http::Request::builder()
            .method(method)
            .uri(route.path_and_query()?)
            .header(header::ACCEPT, "application/json")
            // The same however often the request is sent, so that the engine starts its work only once.
            .header(cresset_api::REQUEST_HEADER, uuid::Uuid::new_v4().to_string());
        let request = match body {
            Body::Empty => request.body(Bytes::new()),
            Body::Json(json) => request
                .header(header::CONTENT_TYPE, "application/json")
                .body(json.to_string().into()),
            Body::Bytes(bytes) => {
                request.header(header::CONTENT_TYPE, "application/octet-stream").body(bytes.into())
            }
        }?;
        self.pass(request, route.needs_cloud).await
    }

    /// Sends a request as it is, but for the user's credentials.
    pub async fn pass(&self, request: Request, needs_cloud: bool) -> Result<Response> {
        match self {
            Self::Local(local) => local.exchange(request, needs_cloud).await,
            Self::Remote(remote) => remote.exchange(request).await,
        }
    }

    /// Whether this process is the only one that can be working on the stacks.
    pub async fn is_alone(&self) -> bool {
        match self {
            Self::Local(local) => local.is_alone().await,
            Self::Remote(_) => false,
        }
    }

    /// Whether the engine that answers runs in this process, and so stops with this command.
    pub async fn is_in_process(&self) -> bool {
        match self {
            Self::Local(local) => local.is_in_process().await,
            Self::Remote(_) => false,
        }
    }

    /// Stops the engine, if it runs in this process, and lets another command take over.
    pub async fn shut_down(&self) {
        if let Self::Local(local) = self {
            local.shut_down().await;
        }
    }
}
