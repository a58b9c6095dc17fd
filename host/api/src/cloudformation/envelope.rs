//! The bodies of the CloudFormation-style API: XML, or JSON where it is asked for.

use std::fmt::Write as _;

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use serde_json::{Value, json};

use crate::error::ApiError;
use crate::query::Query;

/// A refusal, with one of AWS's error codes.
#[derive(Debug)]
pub(super) struct AwsError {
    status: StatusCode,
    code: &'static str,
    message: String,
}

impl AwsError {
    pub fn invalid(code: &'static str, message: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, code, message: message.into() }
    }

    /// What an answer of the REST API comes to, by its status and its type.
    pub fn of_refusal(status: StatusCode, kind: &str, message: String) -> Self {
        let (status, code) = match (status, kind) {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
                (StatusCode::FORBIDDEN, "AccessDenied")
            }
            (_, "StackExists") => (StatusCode::BAD_REQUEST, "AlreadyExists"),
            (_, "ActionInProgress") => (StatusCode::BAD_REQUEST, "InvalidAction"),
            (StatusCode::BAD_REQUEST, "RequestLimitExceeded") => (status, "RequestLimitExceeded"),
            (StatusCode::NOT_FOUND, _) => (StatusCode::BAD_REQUEST, "InvalidParameterValue"),
            (StatusCode::TOO_MANY_REQUESTS, _) => (status, "Throttling"),
            (StatusCode::SERVICE_UNAVAILABLE, _) => (status, "ServiceUnavailable"),
            _ if status.is_server_error() => (status, "InternalFailure"),
            _ => (status, "InvalidParameterValue"),
        };
        Self { status, code, message }
    }

    /// The same for a key that is unknown, a wrong signature and another's resource.
    pub fn denied() -> Self {
        let message = "The credentials do not open this resource.".to_owned();
        Self { status: StatusCode::FORBIDDEN, code: "AccessDenied", message }
    }
}

impl From<ApiError> for AwsError {
    fn from(error: ApiError) -> Self {
        match error.status() {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Self::denied(),
            status => Self::of_refusal(status, "", error.to_string()),
        }
    }
}

impl From<cresset_engine::Error> for AwsError {
    fn from(error: cresset_engine::Error) -> Self {
        match error {
            // The signature has been proved by now, so the cause may be told.
            cresset_engine::Error::Lapsed(message) => Self { message, ..Self::denied() },
            error => ApiError::from(error).into(),
        }
    }
}

impl IntoResponse for AwsError {
    fn into_response(self) -> Response {
        let party = if self.status.is_server_error() { "Server" } else { "Sender" };
        let error = json!({"Type": party, "Code": self.code, "Message": self.message});
        (self.status, xml(&json!({"ErrorResponse": {"Error": error}}))).into_response()
    }
}

/// An answer in the form that a call's parameters ask for.
pub(super) fn answer(document: Value, parameters: &Query) -> Response {
    match parameters.get("ContentType") {
        Some("JSON") => axum::Json(document).into_response(),
        _ => xml(&document),
    }
}

/// An answer whose elements are the keys of nested objects.
fn xml(document: &Value) -> Response {
    let mut text = String::new();
    write_content(document, &mut text);
    ([(header::CONTENT_TYPE, "application/xml")], text).into_response()
}

/// Whatever has a shape of the user's becomes JSON text, so the names and the depth of the
/// elements are those of our own envelopes.
fn write_content(value: &Value, out: &mut String) {
    match value {
        Value::Object(fields) => {
            for (name, value) in fields {
                let _ = write!(out, "<{name}>");
                match name.as_str() {
                    "Metadata" | "TemplateBody" => write_text(&value.to_string(), out),
                    "OutputValue" | "ParameterValue" | "DefaultValue"
                        if value.is_object() || value.is_array() =>
                    {
                        write_text(&value.to_string(), out)
                    }
                    _ => write_content(value, out),
                }
                let _ = write!(out, "</{name}>");
            }
        }
        Value::Array(items) => items.iter().for_each(|item| {
            out.push_str("<member>");
            write_content(item, out);
            out.push_str("</member>");
        }),
        Value::Null => {}
        Value::String(text) => write_text(text, out),
        other => write_text(&other.to_string(), out),
    }
}

fn write_text(text: &str, out: &mut String) {
    for character in text.chars() {
        let code = u32::from(character);
        let _ = match character {
            '\t' | '\n' => write!(out, "{character}"),
            // XML cannot hold these at all. JSON's escape keeps their meaning in `Metadata`.
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => write!(out, "\\u{code:04x}"),
            '&' | '<' | '>' | '\x7f'.. => write!(out, "&#{code};"),
            _ => write!(out, "{character}"),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_text() {
        let mut out = String::new();
        write_content(&json!({"A": {"Name": "<b>é\u{1}", "Metadata": {"</A>": 1}}}), &mut out);
        let name = r"<Name>&#60;b&#62;&#233;\u0001</Name>";
        assert_eq!(out, format!(r#"<A>{name}<Metadata>{{"&#60;/A&#62;":1}}</Metadata></A>"#));
    }
}
