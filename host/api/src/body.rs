//! Request bodies, read within limits and refused in Heat's error shape.

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request};
use bytes::Bytes;
use cresset_engine::step_aside;
use cresset_text::json::Shape;
use http_body_util::BodyExt as _;
use hyper::body::Body as _;
use serde::de::DeserializeOwned;

use crate::app::App;
use crate::budget::Budget;
use crate::error::ApiError;
use crate::listen::BodyTimeout;

const SIGNAL_DEPTH: usize = 64;

/// The levels of a body around a template or a parameter's value.
const WRAPPING: usize = 3;

/// While a request is handled, there are about so many copies of its texts.
const TEXT_COPIES: usize = 5;

/// And each of its values takes so many bytes, in all of its copies.
const NODE_BYTES: usize = 240;

const PARSED_IN_PLACE: usize = 64 << 10;

/// Reads a whole body. One that announces more than `limit` bytes is refused unread.
pub(crate) async fn read(body: Body, limit: usize) -> Result<Bytes, ApiError> {
    read_paying(body, limit, |_| Ok(())).await
}

/// The same, with a call of `pay` for each piece before it is kept.
async fn read_paying(
    mut body: Body,
    limit: usize,
    pay: impl Fn(usize) -> Result<(), ApiError>,
) -> Result<Bytes, ApiError> {
    if body.size_hint().lower() > limit as u64 {
        return Err(ApiError::too_large(limit));
    }
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.map_err(unreadable)?.into_data() else { continue };
        if bytes.len() + data.len() > limit {
            return Err(ApiError::too_large(limit));
        }
        pay(data.len())?;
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

fn check_depth(shape: &Shape, most: usize, limit: &str) -> Result<(), ApiError> {
    if shape.depth <= most {
        return Ok(());
    }
    let message = format!("The request's body nests more than {most} levels deep{limit}.");
    Err(ApiError::refused("RequestLimitExceeded", message))
}

/// A signal is stored inside other values, and handed to plugins inside yet others.
pub(crate) fn parse_signal(bytes: &[u8]) -> Result<serde_json::Value, ApiError> {
    check_depth(&Shape::of(bytes), SIGNAL_DEPTH, ", which is the limit for a signal")?;
    parse(bytes)
}

/// The body of a signal: any JSON.
pub(crate) async fn signal(app: &App, body: Body) -> Result<serde_json::Value, ApiError> {
    parse_signal(&read(body, app.config().guests.max_signal_bytes).await?)
}

/// A JSON body.
pub(crate) struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let (mut parts, body) = request.into_parts();
        let budget = Budget::from_request_parts(&mut parts, app).await?;
        let limit = app.config().server.max_body_bytes;
        let bytes = read_paying(body, limit, |bytes| budget.hold(bytes * TEXT_COPIES)).await?;
        if bytes.len() > PARSED_IN_PLACE {
            step_aside().await;
        }
        let shape = Shape::of(&bytes);
        check_depth(&shape, budget.limits().depth() + WRAPPING, " (max_depth)")?;
        budget.hold((shape.values + shape.keys).saturating_mul(NODE_BYTES))?;
        parse(&bytes).map(Self)
    }
}
