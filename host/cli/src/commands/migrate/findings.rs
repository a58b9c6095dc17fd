//! What an export of Heat's shows about the stack's move.

use serde_json::Value;

use super::export::{self, Entry};
use super::text;

/// How many characters Heat adds to the end of a name that it generates.
const GENERATED_SUFFIX: usize = 12;

#[derive(Default)]
pub(super) struct Findings {
    /// Why the stack cannot move.
    pub obstacles: Vec<String>,
    /// What will differ once it has.
    pub notes: Vec<String>,
}

/// Whether a guest logs in to Keystone for its deployments, so that its project must stay.
pub(super) fn has_log_ins(export: &Value) -> bool {
    export::entries(export).iter().any(|it| it.collector("heat").is_some())
}

impl Findings {
    pub fn of(export: &Value) -> Self {
        let (mut found, entries) = (Self::default(), export::entries(export));
        let unsettled = |it: &Value| {
            let is_settled =
                it["status"] == "COMPLETE" && !["INIT", "DELETE"].contains(&text(it, "action"));
            (!is_settled && it["status"].is_string())
                .then(|| format!("{}_{}", text(it, "action"), text(it, "status")))
        };
        if let Some(status) = unsettled(export) {
            found
                .obstacles
                .push(format!("It is {status}: have it complete in Heat, or delete it."));
        } else if let Some((path, status)) =
            entries.iter().find_map(|it| Some((&it.path, unsettled(it.value)?)))
        {
            found
                .obstacles
                .push(format!("{path} is {status}: update the stack in Heat, or delete it."));
        }
        let hooks = export::texts(&export["environment"]["resource_registry"]["resources"]);
        if hooks.contains("pre-delete") || hooks.contains("post-delete") {
            let why =
                "Heat would stop at its delete hooks while it lets go: update it without them.";
            found.obstacles.push(why.to_owned());
        }
        entries.iter().for_each(|entry| found.add_guest(entry));

        if entries.iter().any(|it| it.data("user_id").is_some()) {
            found.notes.push(
                "Until a member updates it, its alarms and guests act as a user that stands in for \
                 its owner: Heat deletes its trust, and only the owner could make another."
                    .to_owned(),
            );
        }
        if has_log_ins(export) {
            found.notes.push(
                "Heat will keep an empty DELETE_FAILED record of it, since the Keystone project \
                 that its servers log in to must stay."
                    .to_owned(),
            );
        }
        found
    }

    /// Fails with the obstacles, if there are any.
    pub fn check(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.obstacles.is_empty(), "{}", self.obstacles.join(" "));
        Ok(())
    }

    fn add_guest(&mut self, entry: &Entry<'_>) {
        let (path, remedy) = (&entry.path, "update it in Heat to POLL_SERVER_CFN first");
        if entry.collector("zaqar").is_some() {
            let place = "a queue of a project that Heat deletes";
            self.obstacles.push(format!("{path} takes its deployments from {place}: {remedy}."));
        } else if entry
            .collector("request")
            .is_some_and(|it| is_heats_container(text(it, "metadata_url"), entry.name))
        {
            let place = "a Swift container that Heat named";
            self.obstacles.push(format!("{path} takes its deployments from {place}: {remedy}."));
        }
        // A deployment's guest is given new directions with each run.
        let is_handle = text(entry.value, "type").ends_with("Handle");
        let ways = ["token", "password", "swift_signal_url", "endpoint", "zaqar_signal_queue_id"];
        if is_handle && ways.iter().any(|key| entry.data(key).is_some()) {
            self.notes.push(format!(
                "{path} gets a new token or address. The one from Heat takes no more signals."
            ));
        }
    }
}

/// Whether a temporary URL's container has the name that Heat generates for a resource.
fn is_heats_container(url: &str, resource: &str) -> bool {
    let is_generated = |segment: &str| {
        segment.rsplit_once('-').is_some_and(|(head, suffix)| {
            suffix.len() == GENERATED_SUFFIX && head.ends_with(&format!("-{resource}"))
        })
    };
    let path = url.split('?').next().unwrap_or_default();
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().split('/').any(is_generated)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn obstacles(member: &Value) -> Vec<String> {
        let group = json!({"action": "CREATE", "status": "COMPLETE", "resources": {"db": member}});
        let stack =
            json!({"action": "UPDATE", "status": "COMPLETE", "resources": {"group": group}});
        Findings::of(&stack).obstacles
    }

    #[test]
    fn a_resource_that_is_not_complete_is_named_at_any_level() {
        assert!(obstacles(&json!({"action": "SUSPEND", "status": "COMPLETE"})).is_empty());
        for (action, status) in
            [("CHECK", "FAILED"), ("INIT", "COMPLETE"), ("UPDATE", "IN_PROGRESS")]
        {
            let found = obstacles(&json!({"action": action, "status": status}));
            assert!(found[0].starts_with(&format!("group/db is {action}_{status}")), "{found:?}");
        }
    }

    #[test]
    fn a_guest_that_would_get_no_more_deployments_holds_its_stack_back() {
        let url =
            |container| json!({"metadata_url": format!("http://s/v1/AUTH_p/{container}/o?sig=1")});
        for (settings, is_held) in [
            (json!({"zaqar": {"queue_id": "q"}}), true),
            (json!({"zaqar": {"queue_id": null}, "cfn": {"path": "db.Metadata"}}), false),
            (json!({"request": url("shop-db-a2b3c4d5e6f7")}), true),
            (json!({"request": url("deployments")}), false),
        ] {
            let found = obstacles(&json!({"metadata": {"os-collect-config": settings}}));
            assert_eq!(!found.is_empty(), is_held, "{settings}");
        }
    }
}
