//! A request to change the cloud whose answer was lost, and what it could still do.
//!
//! A gateway gives up on a request long before the service does. So a doubt is *open* until its
//! request is seen to have landed, or has outlived the longest that a request can live.

use cresset_contract::Method;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::{digest, is_default, millis};

/// How far the cloud's clock may be ahead of the host's.
const CLOCK_SKEW_MS: u64 = 60_000;

/// A mutating request with no recorded answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Doubt {
    /// Its id within the resource.
    pub id: String,
    /// The service that it was for.
    pub service: String,
    /// Its method.
    pub method: Method,
    /// Its path.
    pub path: String,
    /// When it was sent.
    pub sent_at: Timestamp,
    /// The marker that it carried, by which what it made can be found.
    #[serde(default, skip_serializing_if = "is_default")]
    pub marker: Option<String>,
    /// The kind of object that it may have made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: Option<String>,
    /// It may have made an object that deleting the resource would leave behind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_leak: bool,
    /// The plugin has dealt with it, by finding its effect or by sending it again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) settled: bool,
    /// Its answer is known to be lost. Until then it is only on its way.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_lost: bool,
    /// The plugin has sent it again, so its own effect can no longer be told from the copy's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_resent: bool,
    /// The time, in milliseconds, up to which it can land. 0 once it is known that it cannot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) ends_at: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub(crate) contents: Contents,
}

/// What is kept of a request's contents, which may be secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Contents {
    /// Of the whole request.
    pub digest: String,
    /// Digests of the names of the fields that it sets.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: Vec<String>,
    /// A digest of the name that it gives a new object.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// Digests of the ids that it gives, if the new object may say what it was filled from.
    #[serde(skip_serializing_if = "is_default")]
    pub sources: Vec<String>,
    /// The natural key that it gives a new object. Users are not shown it.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<String>,
    /// Digests of the ids of the objects that had that key before, if it repeats.
    #[serde(skip_serializing_if = "is_default")]
    pub earlier: Vec<String>,
    /// That key is the object's id.
    #[serde(skip_serializing_if = "is_default")]
    pub key_is_id: bool,
}

/// A path, as the object that it is about and what follows that.
pub(crate) struct Target<'a> {
    /// Up to the first UUID. With none, it is the whole path.
    object: &'a str,
    /// That UUID.
    pub id: Option<&'a str>,
    is_below: bool,
}

impl<'a> Target<'a> {
    pub fn of(path: &'a str) -> Self {
        let mut end = 0;
        for segment in path.split_inclusive('/') {
            let name = segment.trim_end_matches('/');
            if uuid::Uuid::try_parse(name).is_ok() {
                let (object, rest) = path.split_at(end + name.len());
                return Self { object, id: Some(name), is_below: rest.len() > 1 };
            }
            end += segment.len();
        }
        Self { object: path, id: None, is_below: false }
    }

    /// Whether it is one object, by an id that no other will ever have.
    pub fn is_whole_object(&self) -> bool {
        self.id.is_some() && !self.is_below
    }
}

impl Doubt {
    /// Whether the host can look for what it made.
    pub(crate) fn is_sweepable(&self) -> bool {
        self.marker.is_some() && self.kind.is_some()
    }

    /// Whether something may have come of it that the records do not show.
    pub(crate) fn is_outstanding(&self) -> bool {
        !self.settled || (self.is_sweepable() && self.ends_at != 0)
    }

    /// Whether its request may yet land.
    pub(crate) fn is_open(&self, now: u64) -> bool {
        now < self.ends_at && (!self.settled || self.is_resent || self.is_sweepable())
    }

    /// Whether its request, by landing late, could undo one that is about to be sent.
    pub(crate) fn could_undo(&self, later: &Self) -> bool {
        // A PUT at an id of the plugin's choice overwrites whatever is there by then.
        let is_plain_create = |it: &Self| it.is_sweepable() && it.contents.key.is_none();
        let is_create = is_plain_create(self) || is_plain_create(later);
        if is_create || self.service != later.service || self.contents == later.contents {
            return false;
        }
        let (own, other) = (Target::of(&self.path), Target::of(&later.path));
        let deletes = [self.method, later.method].contains(&Method::Delete);
        if own.id.is_none() || other.id.is_none() {
            // A name can be used again, so its delete may cross a write to anything inside it.
            let holds = |outer: &str, inner: &str| {
                inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
            };
            let is_nested = holds(&self.path, &later.path) || holds(&later.path, &self.path);
            let is_by_name = !own.is_whole_object() && !other.is_whole_object();
            let is_other_key = self.contents.key.as_ref().zip(later.contents.key.as_ref());
            if is_other_key.is_some_and(|(own, other)| own != other) {
                return false;
            }
            return self.path == later.path || (deletes && is_nested && is_by_name);
        }
        let (ours, theirs) = (&self.contents.fields, &later.contents.fields);
        let shares_field =
            ours.is_empty() || theirs.is_empty() || ours.iter().any(|it| theirs.contains(it));
        own.object == other.object
            && own.is_below == other.is_below
            && (own.is_below || (!deletes && shares_field))
    }

    /// Whether an object that carries its marker can be its request's doing. Clouds copy markers
    /// into restores, clones and images, which have their own names and are made later.
    pub(crate) fn could_have_made(&self, object: &Value, lifetime_ms: u64, now: u64) -> bool {
        let latest = self.ends_at.max(millis(self.sent_at).saturating_add(lifetime_ms));
        let is_in_time = now <= latest
            || creation_time(object).is_none_or(|at| at <= latest.saturating_add(CLOCK_SKEW_MS));
        let names = self.contents.name.as_ref().zip(object["name"].as_str());
        is_in_time && names.is_none_or(|(given, name)| *given == digest(name))
    }
}

/// Services write times in UTC, with or without saying so.
fn creation_time(object: &Value) -> Option<u64> {
    let text = object["created_at"].as_str().or(object["created"].as_str())?;
    text.parse().or_else(|_| format!("{text}Z").parse()).ok().map(millis)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `X` and `Y` stand for two ids, and the words after the path are the fields that it sets.
    fn doubt(request: &str) -> Doubt {
        let request = request.replace('X', &"a".repeat(32)).replace('Y', &"b".repeat(32));
        let words = Vec::from_iter(request.split(' '));
        let sent = json!({
            "id": "", "service": "s", "method": words[0], "path": words[1],
            "sent_at": "2030-01-01T00:00:00Z",
            "contents": {"digest": request, "fields": words[2..]},
        });
        serde_json::from_value(sent).unwrap()
    }

    #[test]
    fn a_late_request_can_undo_only_a_write_to_the_same_thing() {
        for (late, next, is_undone) in [
            ("PUT /ports/X name tags", "PUT /ports/X name", true),
            ("PUT /ports/X name", "PUT /ports/X name", false),
            ("PUT /ports/X name", "PUT /ports/X fixed_ips", false),
            ("PUT /ports/X name", "PUT /ports/Y name", false),
            ("PUT /ports/X name", "PUT /ports/X/tags", false),
            ("PUT /ports/X name", "DELETE /ports/X", false),
            ("POST /servers/X/action suspend", "POST /servers/X/action resume", true),
            ("POST /servers/X/action suspend", "DELETE /servers/X", false),
            ("DELETE /servers/X/volumes/Y", "POST /servers/X/volumes", true),
            ("DELETE /keys/team", "POST /keys", true),
            ("DELETE /keys/team", "DELETE /keys/other", false),
            ("PUT /box/file", "DELETE /box", true),
            ("PUT /box", "PUT /box/file", false),
            ("POST /rules", "DELETE /rules/X", false),
        ] {
            assert_eq!(doubt(late).could_undo(&doubt(next)), is_undone, "{late}, then {next}");
        }
    }

    #[test]
    fn a_copy_with_another_name_or_from_a_later_time_is_no_twin() {
        let mut sent = doubt("POST /volumes");
        sent.contents.name = Some(digest("data"));
        let is_twin = |name: &str, at: &str| {
            sent.could_have_made(&json!({"name": name, "created_at": at}), 120_000, u64::MAX)
        };
        assert!(is_twin("data", "2030-01-01T00:01:50.000000"));
        assert!(!is_twin("restored", "2030-01-01T00:01:50Z"));
        assert!(!is_twin("data", "2030-01-01T00:10:00.000000"));
    }
}
