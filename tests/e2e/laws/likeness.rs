//! Says whether two stacks are alike. Each fresh id, generated name and allocated address is
//! replaced by words for the thing that has it, so one that is stale or points elsewhere shows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::design::{ANY_MEMBER, Design};
use super::render::{ALL, NESTED};
use super::venue::Venue;
use super::view::{Resource, View, is_within};
use crate::reliability::census::CloudObject;

/// Fields that hold times or counts, that the cloud draws at random, or that repeat others.
const NOISE: &[&str] = &[
    "links",
    "created",
    "updated",
    "created_at",
    "updated_at",
    "creation_time",
    "attached_at",
    "OS-SRV-USG:launched_at",
    "revision_number",
    "serial",
    "provider:segmentation_id",
    "normalized_cidr",
    "standard_attr_id",
    // Nova names each disk's device, and takes no wish.
    "device",
    // Neutron's copy of some of a port's fields.
    "port_details",
    "project_id",
    "tenant_id",
];

/// Lists whose order means something, and that the cloud keeps in order.
const ORDERED: &[&str] = &["dns_nameservers"];

/// The input that tells a guest whether its deployment is being created or updated.
const ACTION_INPUT: &str = "deploy_action";

const SHOWN_DIFFERENCES: usize = 6;

/// What may differ from run to run, most specific first.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        // A server's own port has a generated name, or none if Nova made it.
        r"(?<marker>[ -]?cresset-[0-9a-f]{32}-[0-9a-f]{12}|-cr[0-9a-f]{22}\b|^[0-9A-Za-z_-]+-port-[0-9]{1,3}$)",
        r"(?<id>[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})",
        // The root stack's name stands where a nested one's generated name would.
        r"(?<name>\bst(ack)?-[0-9A-Za-z_.-]*-[0-9a-f]{12}|\bstack\b)",
        r"(?<secret>[0-9a-f]{32,})",
        r"(?<origin>127\.0\.0\.1:[0-9]+)",
        r"(?<time>temp_url_expires=[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+Z?)",
        r"(?<address>[0-9]+(\.[0-9]+){3}|[0-9a-f]{2}(:[0-9a-f]{2}){5}|fd[0-9a-f]{2}:[0-9a-f:]+)",
    ];
    Regex::new(&kinds.join("|")).unwrap()
});

/// What is so of each resource or object, by its address or by words for it.
#[derive(Default)]
pub struct Likeness(BTreeMap<(String, String), Vec<String>>);

/// Words for each value that differs from run to run.
struct Glossary(HashMap<String, String>);

impl Likeness {
    /// An address that the design states is not allocated, and is compared as it is.
    pub fn of(view: &View, design: &Design, venue: &Venue) -> Self {
        let outputs = attributes(view);
        let glossary = Glossary::of(view, &outputs, design, venue);
        let mut likeness = Self::default();
        let mut note = |subject: &str, aspect: &str, value: &Value| {
            let value = glossary.translate(value, aspect);
            let whole = [(String::new(), value.clone())].into_iter().collect();
            for (field, value) in value.as_object().unwrap_or(&whole) {
                let key = (subject.to_owned(), format!("{aspect} {field}"));
                let values = likeness.0.entry(key).or_default();
                match value.as_array().filter(|_| !ORDERED.contains(&field.as_str())) {
                    Some(items) => values.extend(items.iter().map(Value::to_string)),
                    None => values.push(value.to_string()),
                }
            }
        };
        for resource in &view.resources {
            let is_member = resource.address.ends_with(ANY_MEMBER);
            let facts = json!({
                "state": resource.view.status.state.as_str(),
                "required_by": if is_member { &[][..] } else { &resource.view.required_by },
            });
            note(&resource.address, "resource", &facts);
            if !resource.of_type().is_some_and(|of| of.notes.keeps_signals) {
                note(&resource.address, "metadata", &json!(resource.metadata));
            }
            // A nest's properties hold its members', and are masked as a whole.
            if resource.view.child.is_none() {
                note(&resource.address, "property", &json!(resource.view.properties));
            }
        }
        outputs.iter().for_each(|(address, value)| note(address, "attribute", value));
        for object in view.objects.iter().filter(|it| !is_former_channel(view, it)) {
            note(&glossary.0[&object.id], object.kind, &object.body);
        }
        let (edition, parameter) = (&view.outputs.get("edition"), &view.parameters.get("edition"));
        let tags = &view.stack.settings.tags;
        note("the stack", "its", &json!({"output": edition, "parameter": parameter, "tags": tags}));
        likeness.0.values_mut().for_each(|values| values.sort());
        likeness
    }

    /// The values under a key that another lacks.
    fn beyond(&self, other: &Self, key: &(String, String)) -> String {
        let mut values = self.0.get(key).cloned().unwrap_or_default();
        for shared in other.0.get(key).into_iter().flatten() {
            if let Some(position) = values.iter().position(|value| value == shared) {
                values.remove(position);
            }
        }
        if values.is_empty() { "nothing".to_owned() } else { values.join(" and ") }
    }

    /// How it differs from a model, apart from the resources at some addresses.
    pub fn differences(&self, model: &Self, except: &BTreeSet<String>) -> Option<String> {
        let mut keys: BTreeSet<_> = self.0.keys().chain(model.0.keys()).collect();
        keys.retain(|key| self.0.get(*key) != model.0.get(*key));
        keys.retain(|(subject, _)| !except.iter().any(|address| is_within(subject, address)));
        let has = |one: &Self, subject: &str| one.0.keys().any(|(other, _)| other == subject);
        let mut lines = Vec::new();
        for key @ (subject, aspect) in keys {
            let [is, should] =
                [(self, model), (model, self)].map(|(one, other)| one.beyond(other, key));
            let [is, should] = from_first_difference([&is, &should]);
            lines.push(match (has(self, subject), has(model, subject)) {
                (true, false) => format!("{subject}: should not be there"),
                (false, true) => format!("{subject}: is missing"),
                _ => format!("{subject}: {aspect} has {is} in place of {should}"),
            });
        }
        lines.dedup();
        lines.truncate(SHOWN_DIFFERENCES);
        (!lines.is_empty()).then(|| lines.join("\n    "))
    }
}

/// Whether an object is a container that a guest has been told to stop polling, and is up to date.
/// It must stay so, since a guest that was stopped or rebuilt learns of the change only there.
/// One that is out of date, or whose server has gone, is a difference like any other.
fn is_former_channel(view: &View, object: &CloudObject) -> bool {
    let Some([only]) = object.body["objects"].as_array().map(Vec::as_slice) else { return false };
    let is_published = |it: &Resource| only["contents"].as_object() == Some(&it.metadata);
    view.resources.iter().any(is_published) && !only["contents"].to_string().contains(&object.id)
}

/// The parts of two long texts that show how they differ.
fn from_first_difference(texts: [&str; 2]) -> [String; 2] {
    const BEFORE: usize = 80;
    const SHOWN: usize = 400;
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    texts.map(|text| text.chars().skip(shared.saturating_sub(BEFORE)).take(SHOWN).collect())
}

/// The attributes that the root's output has gathered, by their resources' addresses.
fn attributes(view: &View) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    let mut pending = vec![(Vec::new(), view.outputs.get(ALL).cloned().unwrap_or_default())];
    while let Some((path, value)) = pending.pop() {
        let below = |name: &str| [&path[..], &[name.to_owned()]].concat();
        let address =
            |path: Vec<String>| path.get(view.addresses.depth()..).unwrap_or_default().join("/");
        // A CloudFormation stack gives its outputs as text.
        match value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value) {
            Value::Array(members) => {
                pending.extend(members.into_iter().map(|it| (below(ANY_MEMBER), it)))
            }
            Value::Object(entries) => {
                for (key, value) in entries {
                    match key.strip_prefix(NESTED) {
                        Some(nest) => pending.push((below(nest), value)),
                        None => found.push((address(below(&key)), value)),
                    }
                }
            }
            other => found.push((address(path), other)),
        }
    }
    found
}

impl Glossary {
    fn of(view: &View, attributes: &[(String, Value)], design: &Design, venue: &Venue) -> Self {
        // A flavor's id is too short to be told from other numbers.
        let seeded = venue.seeded.iter().filter(|(id, _)| id.len() > 8);
        let mut words: HashMap<_, _> = seeded.map(|(id, it)| (id.clone(), it.clone())).collect();
        for resource in &view.resources {
            // A scaling group makes up its members' names, and a deployment tells its guest its own.
            if resource.address.ends_with(ANY_MEMBER) && resource.view.name.parse::<u32>().is_err()
            {
                words.insert(
                    resource.view.name.clone(),
                    format!("the name of {}", resource.address),
                );
            }
            // An association or an attachment may go by the id of another resource's object.
            let owns = |id: &str| {
                let makes = resource.of_type().map(|of| &of.manifest.capabilities.objects);
                makes.is_some() && !json!(resource.view.properties).to_string().contains(id)
                    || !words.contains_key(id) && view.object(id).is_some_and(|it| it["name"] == id)
            };
            if let Some(id) = resource.id().filter(|id| owns(id)) {
                words.entry(id.to_owned()).or_insert_with(|| resource.address.clone());
            }
        }
        for (address, shown) in attributes {
            let of = view.at(address).next().and_then(|resource| resource.of_type());
            for name in of.into_iter().flat_map(|of| &of.notes.fresh) {
                // A group shows only the reference of a member that has no file.
                let value = shown[name].as_str().or(shown.as_str()).filter(|text| !text.is_empty());
                words.extend(value.map(|text| (text.to_owned(), format!("{name} of {address}"))));
            }
        }
        let mut glossary = Self(words);
        glossary.name_other_objects(view);
        glossary.name_addresses(view, &json!(design).to_string());
        glossary
    }

    /// An object that is no resource, such as a server's own port, goes by its owner.
    fn name_other_objects(&mut self, view: &View) {
        let others = view.objects.iter().filter(|object| !self.0.contains_key(&object.id));
        let named = others.map(|object| {
            let word = |pointer: &str| self.0.get(object.body.pointer(pointer)?.as_str()?).cloned();
            let owners = ["/device_id", "/attachments/0/server_id", "/network_id"].map(word);
            let path = owners.into_iter().flatten().chain([format!("one of the {}", object.kind)]);
            (object.id.clone(), Vec::from_iter(path).join("/"))
        });
        let named = Vec::from_iter(named);
        self.0.extend(named);
    }

    fn name_addresses(&mut self, view: &View, stated: &str) {
        for object in &view.objects {
            let fixed = object.body["fixed_ips"].as_array().into_iter().flatten();
            let own = [&object.body["floating_ip_address"], &object.body["mac_address"]];
            let gateway = object.body["external_gateway_info"]["external_fixed_ips"].as_array();
            let fixed = fixed.chain(gateway.into_iter().flatten()).map(|it| &it["ip_address"]);
            for address in fixed.chain(own).filter_map(Value::as_str) {
                let is_gateway = view.objects.iter().any(|it| it.body["gateway_ip"] == address);
                if !is_gateway && !stated.contains(&format!("{address}\"")) {
                    let words = format!("an address of {}", self.0[&object.id]);
                    self.0.insert(address.to_owned(), words);
                }
            }
        }
    }

    fn translate(&self, value: &Value, field: &str) -> Value {
        match value {
            // Cinder cannot forget the flag once it has been set.
            Value::String(text) if field == "readonly" && text == "False" => Value::Null,
            Value::String(text) => match serde_json::from_str(text) {
                Ok(inner @ Value::Object(_)) => self.translate(&inner, field),
                _ => self.text(text).into(),
            },
            Value::Array(items) => {
                let items = items.iter().filter(|item| item["name"] != ACTION_INPUT);
                let items = items.filter(|item| !is_novas_copy_of_a_binding(item));
                let items = items.map(|item| self.translate(item, ""));
                // A marker leaves an empty tag.
                let mut items: Vec<_> = items.filter(|item| item != "").collect();
                if !ORDERED.contains(&field) {
                    items.sort_by_cached_key(Value::to_string);
                }
                items.into()
            }
            Value::Object(fields) => {
                let fields = fields.iter().filter(|(key, _)| !NOISE.contains(&key.as_str()));
                let fields =
                    fields.map(|(key, value)| (self.text(key), self.translate(value, key)));
                let mut fields: Vec<_> = fields.filter(|(_, value)| !is_blank(value)).collect();
                fields.sort_by(|one, other| one.0.cmp(&other.0));
                fields.into_iter().collect()
            }
            other => other.clone(),
        }
    }

    fn text(&self, text: &str) -> String {
        if let Some(words) = self.0.get(text).filter(|_| !is_generated_name(text)) {
            return format!("<{words}>");
        }
        let words = |found: &Captures<'_>| match self.0.get(&found[0]) {
            _ if found.name("marker").is_some() => String::new(),
            _ if found.name("name").is_some() => "<a generated name>".to_owned(),
            Some(words) => format!("<{words}>"),
            None if found.name("address").is_some() => found[0].to_owned(),
            None => "<fresh>".to_owned(),
        };
        TOKEN.replace_all(text, words).into_owned()
    }
}

/// Nova lists a server's floating IPs from a cache, which a real one renews when it sees fit.
/// Neutron's own account of them is compared, and so are the attributes, which name the port.
fn is_novas_copy_of_a_binding(address: &Value) -> bool {
    address["OS-EXT-IPS:type"] == "floating" && address.get("port").is_none()
}

fn is_generated_name(text: &str) -> bool {
    TOKEN.captures(text).is_some_and(|found| found.name("name").is_some())
}

/// Services say "none" in several ways, and keep the way in which it was last said to them.
fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(serde_json::Map::is_empty)
}
