//! Refusals and failures, in the body that Heat's clients parse.

use schemars::JsonSchema;
use serde::Serialize;
use std::fmt::Display;
use std::time::Duration;

use axum::Json;
use axum::response::{IntoResponse, Response};
use cresset_template::{Diagnostic, Diagnostics, ErrorKind, InHeat};
use http::{HeaderName, HeaderValue, StatusCode, header};
use serde_json::json;

/// A handler's answer, or its refusal.
pub(crate) type Reply<T = Json<serde_json::Value>> = Result<T, ApiError>;

/// The same, for an answer in JSON.
pub(crate) type Answer<T> = Reply<Json<T>>;

/// The body of every refusal.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ErrorBody {
    code: u16,
    title: &'static str,
    explanation: String,
    error: ErrorDetails,
}

#[derive(Serialize, JsonSchema)]
struct ErrorDetails {
    /// The name of the exception that Heat would raise.
    #[serde(rename = "type")]
    kind: String,
    message: String,
    traceback: (),
    /// What is wrong with a template, if that is the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    diagnostics: Option<Vec<Diagnostic>>,
}

/// Why a request was not carried out.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .0.message)]
pub(crate) struct ApiError(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    status: StatusCode,
    /// The name of the exception that Heat would raise.
    kind: String,
    message: String,
    diagnostics: Vec<Diagnostic>,
    header: Option<(HeaderName, String)>,
    cause: Option<Cause>,
}

/// What really lay behind a 500. It travels beside the answer, not in it.
#[derive(Debug, Clone)]
struct Cause(String);

/// Puts the cause into a 500, for someone who owns the host anyway.
pub(crate) async fn reveal_cause(response: Response) -> Response {
    match response.extensions().get::<Cause>() {
        Some(Cause(cause)) => ApiError::http(response.status(), cause).into_response(),
        None => response,
    }
}

impl ApiError {
    pub fn new(status: StatusCode, kind: &str, message: impl Into<String>) -> Self {
        let (kind, message) = (kind.to_owned(), message.into());
        Self(Box::new(Details {
            status,
            kind,
            message,
            diagnostics: Vec::new(),
            header: None,
            cause: None,
        }))
    }

    /// An error whose type is just its status, such as `HTTPNotFound`.
    pub fn http(status: StatusCode, message: impl Into<String>) -> Self {
        Self::new(status, &format!("HTTP{}", title(status).replace(' ', "")), message)
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::http(StatusCode::BAD_REQUEST, message)
    }

    /// A 400 with one of Heat's own types.
    pub fn refused(kind: &str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, kind, message)
    }

    pub fn not_supported(feature: &str) -> Self {
        Self::refused("NotSupported", format!("{feature} is not supported."))
    }

    /// A template or an environment that cannot be read at all.
    pub fn malformed(what: &str, diagnostics: Diagnostics) -> Self {
        let mut error = Self::from(diagnostics);
        if error.0.diagnostics.iter().all(|found| found.kind == ErrorKind::default()) {
            error.0.kind = "HTTPBadRequest".to_owned();
            error.0.message = format!("{what} not in valid format: {}", error.0.message);
        }
        error
    }

    pub fn unauthorized() -> Self {
        Self::http(StatusCode::UNAUTHORIZED, "The request needs valid credentials.")
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Forbidden", message)
    }

    /// The refusal of anything but a guest's own resource.
    pub fn out_of_bounds() -> Self {
        Self::forbidden("A guest's credentials open only its own resource's signal and metadata.")
    }

    pub fn no_such_route() -> Self {
        Self::http(StatusCode::NOT_FOUND, "The API has no such path.")
    }

    pub fn not_found(entity: &str, name: &str) -> Self {
        let message = format!("The {entity} ({name}) could not be found.");
        Self::new(StatusCode::NOT_FOUND, "EntityNotFound", message)
    }

    pub fn conflict(kind: &str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, kind, message)
    }

    pub fn too_large(limit: usize) -> Self {
        let message =
            format!("The request's body exceeds the maximum allowed size ({limit} bytes).");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "RequestLimitExceeded", message)
    }

    pub fn too_many_requests(wait: Duration) -> Self {
        let seconds = wait.as_secs() + 1;
        let message = format!("Too many requests. Try again in {seconds} s.");
        Self::http(StatusCode::TOO_MANY_REQUESTS, message)
            .with_header(header::RETRY_AFTER, seconds.to_string())
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::http(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    /// The refusal of a change while Heat and this host may both hold what it is for.
    pub fn moving(message: impl Into<String>) -> Self {
        Self::unavailable(message).with_header(header::RETRY_AFTER, "30".to_owned())
    }

    pub fn shutting_down() -> Self {
        Self::unavailable("The host is shutting down.")
    }

    /// A fault of the host's. The cause goes to the log, and not to the client.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "a request failed");
        let message = "The server failed. Its log has the cause, under this request's id.";
        let mut error = Self::http(StatusCode::INTERNAL_SERVER_ERROR, message);
        error.0.cause = Some(Cause(cause.to_string()));
        error
    }

    pub fn with_header(mut self, name: HeaderName, value: String) -> Self {
        self.0.header = Some((name, value));
        self
    }

    /// The findings about a template, if that is what it reports.
    pub fn into_diagnostics(self) -> Reply<Vec<Diagnostic>> {
        if self.0.diagnostics.is_empty() { Err(self) } else { Ok(self.0.diagnostics) }
    }

    /// Gives an error of one type the other type that Heat has for it on this route.
    pub fn retyped(mut self, from: &str, to: &str) -> Self {
        if self.0.kind == from {
            to.clone_into(&mut self.0.kind);
        }
        self
    }

    pub fn status(&self) -> StatusCode {
        self.0.status
    }
}

fn title(status: StatusCode) -> &'static str {
    status.canonical_reason().unwrap_or("Error")
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Details { status, kind, message, diagnostics, header, cause } = *self.0;
        let diagnostics = Some(diagnostics).filter(|all| !all.is_empty());
        let error = ErrorDetails { kind, message: message.clone(), traceback: (), diagnostics };
        let body =
            ErrorBody { code: status.as_u16(), title: title(status), explanation: message, error };
        let mut response = (status, Json(body)).into_response();
        if let Some((name, value)) = header
            && let Ok(value) = HeaderValue::try_from(value)
        {
            response.headers_mut().insert(name, value);
        }
        if let Some(cause) = cause {
            response.extensions_mut().insert(cause);
        }
        response
    }
}

impl From<cresset_store::Error> for ApiError {
    fn from(error: cresset_store::Error) -> Self {
        Self::internal(error)
    }
}

impl From<cresset_cloud::Error> for ApiError {
    fn from(error: cresset_cloud::Error) -> Self {
        use cresset_cloud::Error as Cloud;
        match error {
            Cloud::Config(message) => Self::bad_request(message),
            Cloud::Refused(message) => Self::http(StatusCode::UNAUTHORIZED, message),
            Cloud::Unreachable(message) | Cloud::Protocol(message) => {
                Self::http(StatusCode::BAD_GATEWAY, message)
            }
        }
    }
}

impl From<Diagnostics> for ApiError {
    fn from(Diagnostics(diagnostics): Diagnostics) -> Self {
        let errors = || diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        let kind = json!(errors().next().map(|error| error.kind).unwrap_or_default());
        let message = (errors().next().and_then(as_quoted))
            .unwrap_or_else(|| errors().map(in_heats_form).collect::<Vec<_>>().join("\n"));
        // Heat's engine catches that one, and raises the general one.
        let mut error = Self::refused(kind.as_str().unwrap_or_default(), message)
            .retyped("InvalidTemplateSection", "StackValidationFailed");
        if errors().next().is_some_and(|first| first.kind == ErrorKind::Forbidden) {
            error.0.status = StatusCode::FORBIDDEN;
        }
        error.0.diagnostics = diagnostics;
        error
    }
}

/// Clients look for the way that Heat introduces an error in a property, empty fields and all.
fn in_heats_form(error: &Diagnostic) -> String {
    let Some(path) = &error.path else { return error.to_string() };
    let help = error.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
    let place = error.location.as_ref().map(|at| format!(" ({}:{})", at.file, at.line));
    let InHeat { holders, cause, .. } = error.in_heat.as_deref().cloned().unwrap_or_default();
    let (path, message) = match (cause, path.split_once(".properties.")) {
        (Some(cause), Some((resource, property))) if !holders.is_empty() => {
            (resource, format!("{cause}, in the property {property}"))
        }
        // The path names the resource already.
        _ => (path.as_str(), without_resource(error).to_owned()),
    };
    format!("Property error: : {holders}{path}: : {message}{help}{}", place.unwrap_or_default())
}

impl From<cresset_engine::Error> for ApiError {
    fn from(error: cresset_engine::Error) -> Self {
        use cresset_engine::{Entity, Error as Engine};
        let (status, kind) = match error {
            Engine::Invalid(diagnostics) => return Diagnostics(diagnostics).into(),
            Engine::Store(_) | Engine::Internal(_) => return Self::internal(error),
            Engine::ShuttingDown => return Self::shutting_down(),
            Engine::Moving(_) => return Self::moving(error.to_string()),
            Engine::BadRequest(_) => (StatusCode::BAD_REQUEST, "Invalid"),
            Engine::NotSupported(_) => (StatusCode::BAD_REQUEST, "NotSupported"),
            Engine::ImmutableParameters(_) => {
                (StatusCode::BAD_REQUEST, "ImmutableParameterModified")
            }
            Engine::OverLimit(_) => (StatusCode::BAD_REQUEST, "RequestLimitExceeded"),
            Engine::Elsewhere(_) => (StatusCode::FORBIDDEN, "InvalidTenant"),
            Engine::Lapsed(_) | Engine::Forbidden(_) => (StatusCode::FORBIDDEN, "Forbidden"),
            Engine::Outdated(_) => (StatusCode::CONFLICT, "ConcurrentTransaction"),
            Engine::Protected(_) => (StatusCode::CONFLICT, "Protected"),
            Engine::NotFound { entity: Entity::Stack, .. } => {
                (StatusCode::NOT_FOUND, "EntityNotFound")
            }
            Engine::NotFound { entity: Entity::Resource, .. } => {
                (StatusCode::NOT_FOUND, "ResourceNotFound")
            }
            Engine::NotFound { .. } => (StatusCode::NOT_FOUND, "NotFound"),
            Engine::StackExists(_) => (StatusCode::CONFLICT, "StackExists"),
            Engine::InProgress { .. } => (StatusCode::CONFLICT, "ActionInProgress"),
            Engine::Cloud(_) => (StatusCode::BAD_GATEWAY, "HTTPBadGateway"),
        };
        Self::new(status, kind, error.to_string())
    }
}

/// An error in a template that Heat would have had another Heat check. Clients compare the whole
/// of what that one says of an unknown section.
fn as_quoted(error: &Diagnostic) -> Option<String> {
    let sentence = error.in_heat.as_ref()?.quoted_in.as_deref()?;
    if sentence.is_empty() {
        return Some(without_resource(error).to_owned());
    }
    let section =
        error.message.rsplit_once("unknown section ").map(|(_, name)| name.trim_matches('"'));
    let words = match section.filter(|_| error.kind == ErrorKind::InvalidTemplateSection) {
        Some(section) => format!("The template section is invalid: {section}"),
        None => in_heats_form(error),
    };
    Some(sentence.replacen("{}", &words, 1))
}

fn without_resource(error: &Diagnostic) -> &str {
    let named = error.message.strip_prefix("resource \"").and_then(|rest| rest.split_once("\": "));
    named.map_or(&error.message, |(_, rest)| rest)
}
