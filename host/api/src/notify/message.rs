//! A notice in the form of Heat's notifications, which billing and telemetry read.

use cresset_engine::{Notice, Resizing, State};
use serde_json::{Value, json};

use crate::wire::time;

pub(super) struct Message {
    /// `info` or `error`, which ends its routing key.
    pub level: &'static str,
    pub body: Value,
}

impl Message {
    pub fn of(notice: &Notice, publisher: &str) -> Self {
        let resizing = notice.resizing.as_deref();
        let (level, phase) = match resizing.map_or(notice.status.state, |it| it.state) {
            State::InProgress => ("info", "start"),
            State::Complete => ("info", "end"),
            State::Failed => ("error", "error"),
        };
        let action = notice.status.action.as_str().to_lowercase();
        let (user_id, user_name) = notice.author.as_ref().map(|it| (&it.id, &it.name)).unzip();
        let mut payload = json!({
            "tenant_id": notice.tenant.project_id,
            // Heat has the name here, and the id under the next key.
            "user_id": user_name,
            "user_identity": user_id,
            "username": user_name,
            "stack_identity": notice.stack_id,
            "stack_name": notice.stack_name,
            "state": notice.status.to_string(),
            "state_reason": notice.reason,
            "create_at": time(notice.created_at),
            "updated_at": notice.updated_at.map(time),
            "description": notice.description,
            "tags": notice.tags,
        });
        let mut subject = format!("stack.{action}");
        if let Some(resizing) = resizing {
            "autoscaling".clone_into(&mut subject);
            add_resizing(&mut payload, resizing);
        }
        let body = json!({
            "message_id": notice.id,
            "publisher_id": publisher,
            "event_type": format!("orchestration.{subject}.{phase}"),
            "priority": level.to_uppercase(),
            "timestamp": notice.time.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string(),
            "payload": payload,
            "_unique_id": notice.id.simple().to_string(),
            "_context_request_id": notice.request_id,
            "_context_project_id": notice.tenant.project_id,
            "_context_user_id": user_id,
        });
        Self { level, body }
    }
}

fn add_resizing(payload: &mut Value, Resizing { state, group, size, asked, failure }: &Resizing) {
    let verb = if *state == State::InProgress { "Start" } else { "End" };
    let message = failure.clone().unwrap_or_else(|| format!("{verb} resizing the group {group}"));
    payload["adjustment_type"] = json!(asked.get("adjustment_type"));
    payload["adjustment"] = json!(asked.get("scaling_adjustment"));
    payload["capacity"] = json!(size);
    payload["groupname"] = json!(group);
    payload["message"] = json!(message);
}
