//! Puts a marker in an object's fields, keeps it there, and hides it from users.

use serde_json::{Value, json};

use super::Fields;
use crate::ValueExt;
use crate::cloud::{self, Kind, Marker, is_marker};
use crate::writer::is_same;

/// The key of a [`Marker::Entry`].
const ENTRY: &str = "cresset";

impl Kind {
    /// Whether a marker takes the whole of a field while an object is being made.
    pub(super) const fn has_marker_in(&self, field: &str) -> bool {
        matches!(self.marker, Some(Marker::Text(own) | Marker::ShortText(own)) if is_same(own, field))
    }
}

/// Gives the marker, and the field that it has displaced, if that is to be set afterwards.
pub(super) fn put(kind: &Kind, key: &str, fields: &mut Fields) -> (String, Option<Value>) {
    let is_short = matches!(kind.marker, Some(Marker::ShortText(_)));
    let marker = if is_short { cloud::short_marker(key) } else { cloud::marker(key) };
    let mut displaced = None;
    match kind.marker {
        Some(Marker::Text(field) | Marker::ShortText(field)) => {
            displaced = fields.take(field).filter(|it| !it.is_null()).map(|it| json!({field: it}));
            fields.set(field, &*marker);
        }
        Some(Marker::Tag(field)) => add_tags(fields, field, [json!(marker)]),
        Some(Marker::Entry(field)) => add_entry(fields, field, json!(marker)),
        None => {}
    }
    (marker, displaced)
}

/// Adds to the changed fields the markers that the object has in them. Other resources may have
/// left theirs among its tags.
pub(super) fn keep(kind: &Kind, fields: &mut Fields, body: &Value) {
    for field in tag_fields(kind).filter(|field| body.get(field).is_some()) {
        let markers = body.items(field).iter().filter(|tag| is_marker(tag.text("")));
        if fields.get(field).is_some() {
            add_tags(fields, field, markers.cloned());
        }
    }
    if let Some(Marker::Entry(field)) = kind.marker
        && let Some(marker) = body[field].get(ENTRY).filter(|_| fields.get(field).is_some())
    {
        add_entry(fields, field, marker.clone());
    }
}

/// Takes the markers out of a body, and out of the objects that it lists.
pub(super) fn hide(kind: &Kind, body: &mut Value) {
    hide_own(kind, body);
    let lists = body.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
    lists.filter_map(Value::as_array_mut).flatten().for_each(|item| hide_own(kind, item));
}

fn hide_own(kind: &Kind, object: &mut Value) {
    match kind.marker {
        Some(Marker::Text(field) | Marker::ShortText(field)) => {
            let text = object.text(field);
            let (rest, last) = text.rsplit_once(' ').unwrap_or(("", text));
            if is_marker(last) {
                object[field] = json!(rest);
            }
        }
        Some(Marker::Entry(field)) => {
            object.get_mut(field).and_then(Value::as_object_mut).map(|it| it.shift_remove(ENTRY));
        }
        Some(Marker::Tag(_)) | None => {}
    }
    for field in tag_fields(kind) {
        if let Some(Value::Array(tags)) = object.get_mut(field) {
            tags.retain(|tag| !is_marker(tag.text("")));
        }
    }
}

fn tag_fields(kind: &Kind) -> impl Iterator<Item = &'static str> {
    match kind.marker {
        Some(Marker::Tag(field)) => Some(field),
        _ => (!kind.tags_path.is_empty()).then_some("tags"),
    }
    .into_iter()
}

fn add_tags(fields: &mut Fields, field: &str, more: impl IntoIterator<Item = Value>) {
    let given = fields.take(field).unwrap_or_default();
    fields.set(field, Value::from_iter(given.items("").iter().cloned().chain(more)));
}

fn add_entry(fields: &mut Fields, field: &str, marker: Value) {
    let mut entries = fields.take(field).filter(Value::is_object).unwrap_or_else(|| json!({}));
    entries[ENTRY] = marker;
    fields.set(field, entries);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_marker_shows_in_a_body_or_in_what_it_lists() {
        let marker = format!("cresset-{}-{}", "a".repeat(32), "b".repeat(12));
        let kind = Kind::service("s").marker(Marker::Text("note")).tags_path("/tags");
        let rule = json!({"note": format!("for web {marker}")});
        let short = format!("cr{}", "1".repeat(22));
        let mut body = json!({"note": short, "tags": ["crab", marker], "rules": [rule]});
        hide(&kind, &mut body);
        assert_eq!(body, json!({"note": "", "tags": ["crab"], "rules": [{"note": "for web"}]}));
    }
}
