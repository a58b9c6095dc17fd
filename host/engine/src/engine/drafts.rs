//! Names the resources of a generated template, and has them refer to each other.

use std::collections::{HashMap, HashSet};

use cresset_contract::Object;
use serde_json::{Value, json};

use crate::text::strings;

/// One resource, whose properties still hold the ids of the others.
pub(super) struct Draft {
    pub name: String,
    pub type_name: String,
    /// As the user gave it.
    pub id: String,
    /// What `get_resource` will give. None for a tie between objects, which may have the id of one.
    pub reference: Option<String>,
    pub properties: Object,
    pub required: Vec<String>,
}

/// A name that is not taken, after an object's own or else its type's.
pub(super) fn name_for(label: &str, type_name: &str, taken: &mut HashSet<String>) -> String {
    let plain = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Vec::from_iter(words).join("_").to_lowercase()
    };
    let kind = plain(type_name.rsplit("::").next().unwrap_or(type_name));
    let base = Some(plain(label)).filter(|it| !it.is_empty()).unwrap_or_else(|| kind.clone());
    let with_kind = (base != kind).then(|| format!("{base}_{kind}"));
    let numbered = (2..).map(|number| format!("{base}_{number}"));
    let mut candidates = [base.clone()].into_iter().chain(with_kind).chain(numbered);
    candidates.find(|name| taken.insert(name.clone())).unwrap_or_default()
}

/// The template's resources. An optional property that would close a circle is left out, as a
/// port's device is when its server names the port.
pub(super) fn link(mut drafts: Vec<Draft>) -> Object {
    let targets: HashMap<String, usize> = drafts
        .iter()
        .enumerate()
        .filter_map(|(at, it)| Some((it.reference.clone()?, at)))
        .collect();
    let names = Vec::from_iter(drafts.iter().map(|it| it.name.clone()));
    let mut all = Vec::new();
    for (at, draft) in drafts.iter().enumerate() {
        let rank = |name, value: &Value| (!draft.required.contains(name), value.is_string());
        all.extend(draft.properties.iter().map(|(name, it)| (rank(name, it), at, name.clone())));
    }
    all.sort();
    let mut needs = vec![HashSet::new(); drafts.len()];
    for ((is_optional, _), at, name) in all {
        let properties = &mut drafts[at].properties;
        let Some(value) = properties.get_mut(&name) else { continue };
        let target = |text: &str| targets.get(text).copied().filter(|other| *other != at);
        let wanted = Vec::from_iter(strings([&*value]).filter_map(target));
        if !reaches(&needs, &wanted, at) {
            needs[at].extend(wanted);
            refer(value, &|text| target(text).map(|other| &*names[other]));
        } else if is_optional {
            properties.shift_remove(&name);
        }
    }
    let entry = |it: Draft| (it.name, json!({"type": it.type_name, "properties": it.properties}));
    drafts.into_iter().map(entry).collect()
}

fn reaches(needs: &[HashSet<usize>], from: &[usize], goal: usize) -> bool {
    let (mut pending, mut seen) = (from.to_vec(), HashSet::new());
    while let Some(at) = pending.pop() {
        if seen.insert(at) {
            pending.extend(&needs[at]);
        }
    }
    seen.contains(&goal)
}

fn refer<'a>(value: &mut Value, name_of: &impl Fn(&str) -> Option<&'a str>) {
    // A plugin's answer was parsed within a depth limit, which bounds the recursion.
    match value {
        Value::String(text) => {
            name_of(text).into_iter().for_each(|name| *value = json!({"get_resource": name}));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| refer(item, name_of)),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(|field| refer(field, name_of));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_become_references_and_no_circle_is_closed() {
        let draft = |name: &str, properties: Value| Draft {
            name: name.to_owned(),
            type_name: "T".to_owned(),
            id: String::new(),
            reference: Some(format!("{name}-id")),
            properties: properties.as_object().unwrap().clone(),
            required: Vec::new(),
        };
        let port = draft("port", json!({"device": "vm-id", "network": "other-id"}));
        let server = draft("vm", json!({"networks": [{"port": "port-id"}], "name": "vm-id"}));
        let linked = link(vec![port, server]);
        assert_eq!(linked["port"]["properties"], json!({"network": "other-id"}));
        let expected = json!({"networks": [{"port": {"get_resource": "port"}}], "name": "vm-id"});
        assert_eq!(linked["vm"]["properties"], expected);
    }

    #[test]
    fn names_are_plain_and_never_repeat() {
        let mut taken = HashSet::new();
        let names =
            ["Web 1", "web-1", "web/1", "", "?"].map(|it| name_for(it, "OS::A::Net", &mut taken));
        assert_eq!(names, ["web_1", "web_1_net", "web_1_2", "net", "net_2"]);
    }
}
