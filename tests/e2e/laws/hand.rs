//! Changes a resource's object behind Cresset's back.

use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};
use serde_json::Value;

use super::types::HandRequest;
use super::venue::{Stage, request};
use super::view::{Resource, View};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([a-zA-Z_.-]+)\}").unwrap());

/// Says whether the cloud accepted the request. It may not, as when the object is in use.
pub async fn meddle(
    stage: &Stage,
    view: &View,
    resource: &Resource,
    how: &HandRequest,
) -> Result<bool> {
    let id = resource.id().unwrap_or_default();
    let meaning = |name: &str| match name.split_once('.') {
        _ if name == "id" => Some(id),
        Some((kind, field)) => {
            let mut objects = view.objects.iter();
            objects.find(|it| it.kind == kind && it.body[field] == id).map(|it| it.id.as_str())
        }
        None => (resource.view.properties.get(name).and_then(Value::as_str)).or(stage
            .venue
            .stock
            .get(name)
            .map(String::as_str)),
    };
    let fill = |text: &str| {
        let value = |found: &Captures<'_>| meaning(&found[1]).unwrap_or("none").to_owned();
        PLACEHOLDER.replace_all(text, value).into_owned()
    };
    let body = serde_json::from_str(&fill(&how.body.to_string()))?;
    let mut request = request(&how.service, how.method, &fill(&how.path), &body);
    request.headers = how.headers.clone().into_iter().collect();
    Ok(stage.host().caller.session.send(&request).await?.is_success())
}
