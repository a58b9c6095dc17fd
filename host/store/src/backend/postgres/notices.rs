//! Carries notifications between hosts, on one channel of LISTEN and NOTIFY.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use crate::group::{Group, Request};
use crate::topics::Topics;

/// PostgreSQL refuses a longer payload, and with it the whole commit.
const MAX_BYTES: usize = 7999;

#[derive(Clone)]
pub(super) struct Listener {
    /// Tells this host's own notifications, which the writer has already delivered, from the others'.
    host: u64,
    topics: Arc<Topics>,
}

impl Listener {
    pub(super) const LISTEN: &str = "LISTEN cresset";
    pub(super) const NOTIFY: &str = "SELECT pg_notify('cresset', notice) FROM unnest($1) AS notice";

    pub(super) fn new(topics: Arc<Topics>) -> Self {
        Self { host: rand::random(), topics }
    }

    /// What to send for a group.
    pub(super) fn notices(&self, group: &Group<'_>) -> Vec<String> {
        let distinct =
            BTreeSet::from_iter(group.requests.iter().filter_map(|request| match request {
                Request::Notify { topic, payload } => Some((topic, payload)),
                _ => None,
            }));
        let notices = distinct
            .into_iter()
            .map(|(topic, payload)| json!([self.host, topic, payload]).to_string());
        notices.filter(|notice| notice.len() <= MAX_BYTES).collect()
    }

    pub(super) fn hear(&self, notice: &str) {
        if let Ok((host, topic, payload)) = serde_json::from_str::<(u64, String, String)>(notice)
            && host != self.host
        {
            self.topics.publish(&topic, &payload);
        }
    }
}
