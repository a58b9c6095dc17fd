//! What there is to say about a type, apart from how it is laid out.

use cresset_contract::{
    Attribute, Export, Properties, Property, Rule, Support, SupportStatus, TypeManifest, ValueType,
};

use crate::describe_bounds as bounds;

/// A property or an attribute.
pub struct Item {
    /// The names down to it. `[]` ends that of a list whose items hold the next.
    pub path: Vec<String>,
    /// Such as `list of string`.
    pub value_type: String,
    /// Short facts, such as `required`.
    pub facts: Vec<String>,
    /// What it is for.
    pub description: String,
}

impl Item {
    /// `with_updates` adds what a change of it does.
    pub fn of_property(path: Vec<String>, property: &Property, with_updates: bool) -> Self {
        let value_type = match &property.items {
            Some(item) => format!("list of {}", type_name(item.value_type)),
            None => type_name(property.value_type).to_owned(),
        };
        let (facts, description) = (facts(property, with_updates), property.description.clone());
        Self { path, value_type, facts, description }
    }

    /// The attribute of this name.
    pub fn of_attribute(name: &str, attribute: &Attribute) -> Self {
        let facts =
            [attribute.sensitive.then(|| "sensitive".to_owned()), support(&attribute.support)];
        Self {
            path: vec![name.to_owned()],
            value_type: type_name(attribute.value_type).to_owned(),
            facts: facts.into_iter().flatten().collect(),
            description: attribute.description.clone(),
        }
    }
}

/// The first sentence of a type's description.
pub fn summary(manifest: &TypeManifest) -> String {
    let paragraph = one_line(manifest.description.split("\n\n").next().unwrap_or_default());
    paragraph.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
}

/// A text with each run of spaces and line breaks made one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Sentences about the type as a whole.
pub fn notes(manifest: &TypeManifest) -> Vec<String> {
    let abilities = [
        (Export::Observe, "check"),
        (Export::Suspend, "suspend and resume"),
        (Export::Snapshot, "snapshot"),
        (Export::ImportExisting, "adopt"),
        (Export::Signal, "signal"),
    ];
    let abilities: Vec<_> = abilities
        .into_iter()
        .filter(|(export, _)| manifest.has(*export))
        .map(|(_, name)| name)
        .collect();
    let notes = [
        support(&manifest.support)
            .map(|status| format!("Status: {}.", status.trim_end_matches('.'))),
        (!manifest.aliases.is_empty())
            .then(|| format!("Also named {}.", manifest.aliases.join(", "))),
        (!abilities.is_empty()).then(|| format!("Actions: {}.", abilities.join(", "))),
        manifest.for_admins.then(|| "For administrators.".to_owned()),
        manifest.snapshot_policy.then(|| "Takes the Snapshot deletion policy.".to_owned()),
        manifest.holds_data.then(|| "Replacing or deleting it loses data.".to_owned()),
        manifest.open_properties.then(|| "Accepts properties beyond those listed.".to_owned()),
        manifest.open_attributes.then(|| "Answers for attributes beyond those listed.".to_owned()),
    ];
    notes.into_iter().flatten().collect()
}

/// The headed lists of a type's reference. Empty ones are left out.
pub fn sections(manifest: &TypeManifest) -> Vec<(&'static str, Vec<Item>)> {
    let (mut properties, mut policy) = (Vec::new(), Vec::new());
    add_properties(&manifest.properties, &[], true, &mut properties);
    add_properties(&manifest.update_policy, &[], false, &mut policy);
    let attributes = manifest.attributes.iter().map(|(name, it)| Item::of_attribute(name, it));
    let all = [
        ("Properties", properties),
        ("Update policy", policy),
        ("Attributes", attributes.collect()),
    ];
    all.into_iter().filter(|(_, items)| !items.is_empty()).collect()
}

fn add_properties(
    schema: &Properties,
    parents: &[String],
    with_updates: bool,
    items: &mut Vec<Item>,
) {
    for (name, property) in schema {
        let mut path = [parents, std::slice::from_ref(name)].concat();
        items.push(Item::of_property(path.clone(), property, with_updates));
        if let Some(last) = path.last_mut().filter(|_| property.items.is_some()) {
            last.push_str("[]");
        }
        if let Some(inner) = &property.items.as_deref().unwrap_or(property).properties {
            add_properties(inner, &path, false, items);
        }
    }
}

fn facts(property: &Property, with_updates: bool) -> Vec<String> {
    if property.unimplemented {
        return vec!["not implemented".to_owned()];
    }
    let mut facts = Vec::from_iter(property.required.then(|| "required".to_owned()));
    facts.extend(property.default.as_ref().map(|default| format!("default {default}")));
    facts.extend(property.constraints.iter().map(|constraint| rule(&constraint.rule)));
    let of_items = property.items.iter().flat_map(|item| &item.constraints);
    facts.extend(of_items.map(|constraint| format!("each {}", rule(&constraint.rule))));
    facts.extend(property.sensitive.then(|| "sensitive".to_owned()));
    let on_update = match (property.immutable, property.update_allowed) {
        (true, _) => "cannot be changed",
        (_, true) => "updates in place",
        _ => "a change replaces",
    };
    facts.extend(with_updates.then(|| on_update.to_owned()));
    facts.extend(support(&property.support));
    facts
}

fn rule(rule: &Rule) -> String {
    match rule {
        Rule::Range { min, max } => bounds(min.as_ref(), max.as_ref()),
        Rule::Length { min, max } => format!("length {}", bounds(*min, *max)),
        Rule::Modulo { step, offset } => format!("{offset} more than a multiple of {step}"),
        Rule::AllowedValues(values) => {
            format!("one of {}", Vec::from_iter(values.iter().map(ToString::to_string)).join(", "))
        }
        Rule::AllowedPattern(pattern) => format!("matches {pattern}"),
        Rule::CustomConstraint(name) => format!("a valid {name}"),
    }
}

fn support(support: &Support) -> Option<String> {
    let status = match support.status {
        SupportStatus::Supported => return None,
        SupportStatus::Deprecated | SupportStatus::Hidden => "deprecated",
        SupportStatus::Unsupported => "unsupported",
    };
    Some(
        support
            .message
            .as_ref()
            .map_or_else(|| status.to_owned(), |why| format!("{status}: {}", one_line(why))),
    )
}

fn type_name(value_type: ValueType) -> &'static str {
    match value_type {
        ValueType::String => "string",
        ValueType::Integer => "integer",
        ValueType::Number => "number",
        ValueType::Boolean => "boolean",
        ValueType::List => "list",
        ValueType::Map => "map",
        ValueType::Any => "any",
    }
}
