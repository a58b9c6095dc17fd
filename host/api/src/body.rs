//! Request bodies and path segments, read within limits and refused in Heat's error shape.

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use bytes::Bytes;
use http::request::Parts;
use http_body_util::BodyExt as _;
use hyper::body::Body as _;
use serde::de::DeserializeOwned;

use crate::app::App;
use crate::error::ApiError;
use crate::listen::BodyTimeout;

/// Reads a whole body. One that announces more than `limit` bytes is refused unread.
pub(crate) async fn read(mut body: Body, limit: usize) -> Result<Bytes, ApiError> {
    if body.size_hint().lower() > limit as u64 {
        return Err(ApiError::too_large(limit));
    }
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.map_err(unreadable)?.into_data() else { continue };
        if bytes.len() + data.len() > limit {
            return Err(ApiError::too_large(limit));
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into())
}

fn unreadable(error: axum::Error) -> ApiError {
    let error: &(dyn std::error::Error + 'static) = &error;
    let mut causes = std::iter::successors(Some(error), |error| error.source());
    if causes.any(|cause| cause.is::<BodyTimeout>()) {
        ApiError::http(http::StatusCode::REQUEST_TIMEOUT, "The request's body came too slowly.")
    } else {
        ApiError::bad_request(format!("The request's body could not be read: {error}"))
    }
}

/// Parses a JSON body whatever its `Content-Type`, which `cfn-signal` leaves out.
/// An empty body counts as null.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ApiError> {
    let text = if bytes.trim_ascii().is_empty() { b"null" } else { bytes };
    serde_json::from_slice(text)
        .map_err(|error| ApiError::bad_request(format!("The request's body is not valid: {error}")))
}

/// The body of a signal: any JSON.
pub(crate) async fn signal(app: &App, body: Body) -> Result<serde_json::Value, ApiError> {
    parse(&read(body, app.config().guests.max_signal_bytes).await?)
}

/// A JSON body.
pub(crate) struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let bytes = read(request.into_body(), app.config().server.max_body_bytes).await?;
        parse(&bytes).map(Self)
    }
}

/// The named segments of the route's path, decoded.
pub(crate) struct Segments<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Segments<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        match Path::from_request_parts(parts, state).await {
            Ok(Path(segments)) => Ok(Self(segments)),
            Err(rejection) => Err(ApiError::bad_request(rejection.body_text())),
        }
    }
}
