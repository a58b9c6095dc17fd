//! Calls the REST API within this process, so that roles, queues and budgets hold for both APIs alike.

use axum::Router;
use axum::body::Body;
use axum::response::Response;
use cresset_engine::Charge;
use http::header::{CONTENT_LENGTH, LOCATION, TRANSFER_ENCODING};
use http::request::Parts;
use http::{Extensions, HeaderMap, HeaderValue, Method, Request, StatusCode};
use http_body_util::BodyExt as _;
use serde_json::Value;
use tower::ServiceExt as _;

use super::envelope::AwsError;
use crate::error::ApiError;
use crate::links::segment;
use crate::listen::{Peer, Seat};
use crate::origin::LoggedAs;

/// An answer's bytes come to about so many as values, in their new shapes, and as XML.
const GROWTH: usize = 12;

/// A client with one user's token.
pub(super) struct Rest {
    router: Router,
    headers: HeaderMap,
    extensions: Extensions,
    /// For all the answers so far.
    charge: Charge,
}

impl Rest {
    /// Its requests come from where `head` has come from.
    pub fn new(
        router: Router,
        head: &Parts,
        token: &str,
        charge: Charge,
    ) -> Result<Self, ApiError> {
        let (mut headers, mut extensions) = (head.headers.clone(), Extensions::new());
        headers.insert(
            "x-auth-token",
            HeaderValue::from_str(token).map_err(|_| ApiError::unauthorized())?,
        );
        headers.remove(CONTENT_LENGTH);
        headers.remove(TRANSFER_ENCODING);
        head.extensions.get::<Peer>().cloned().map(|it| extensions.insert(it));
        head.extensions.get::<Seat>().cloned().map(|it| extensions.insert(it));
        head.extensions.get::<LoggedAs>().cloned().map(|it| extensions.insert(it));
        Ok(Self { router, headers, extensions, charge })
    }

    async fn exchange(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Response, ApiError> {
        let body = if body.is_null() { Body::empty() } else { body.to_string().into() };
        let request = Request::builder().method(method).uri(format!("/v1/-{path}")).body(body);
        let mut request = request.map_err(|_| ApiError::bad_request("A name is too long."))?;
        (*request.headers_mut(), *request.extensions_mut()) =
            (self.headers.clone(), self.extensions.clone());
        let Ok(response) = self.router.clone().oneshot(request).await;
        Ok(response)
    }

    async fn read(&mut self, response: Response) -> Result<Value, AwsError> {
        let (status, body) = (response.status(), response.into_body().collect().await);
        let bytes = body.map_err(ApiError::internal)?.to_bytes();
        self.charge.grow(bytes.len().saturating_mul(GROWTH))?;
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if status.is_success() {
            return Ok(body);
        }
        let [kind, message] =
            ["type", "message"].map(|key| body["error"][key].as_str().unwrap_or_default());
        Err(AwsError::of_refusal(status, kind, message.to_owned()))
    }

    /// The body of a success. `path` starts below the project.
    pub async fn send(
        &mut self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Value, AwsError> {
        let response = self.exchange(method, path, body).await?;
        self.read(response).await
    }

    pub async fn get(&mut self, path: &str) -> Result<Value, AwsError> {
        self.send(Method::GET, path, &Value::Null).await
    }

    /// The URL of the stack with a name, an id or an ARN.
    pub async fn find(&mut self, stack: &str) -> Result<String, AwsError> {
        // A name such as `detail` is a route of its own, but not with more after it.
        let path = format!("/stacks/{}/template", segment(stack));
        let response = self.exchange(Method::GET, &path, &Value::Null).await?;
        let url = response
            .headers()
            .get(LOCATION)
            .and_then(|it| it.to_str().ok()?.strip_suffix("/template"));
        match url.filter(|_| response.status() == StatusCode::FOUND).map(str::to_owned) {
            Some(url) => Ok(url),
            None => Err(self.read(response).await.err().unwrap_or_else(AwsError::denied)),
        }
    }

    /// An answer that counts against the project until it has been sent.
    pub fn charge_for(self, response: Response) -> Response {
        let charge = self.charge;
        response.map(|body| {
            Body::new(body.map_frame(move |frame| {
                let _held = &charge;
                frame
            }))
        })
    }
}
