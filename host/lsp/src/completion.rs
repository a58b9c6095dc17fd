//! What could be written at the cursor. The word there is exchanged for a marker, and the marker's
//! place in the tree tells.

use std::ops::Range;
use std::sync::Arc;

use cresset_contract::{Properties, Property, Rule, SupportStatus, ValueType};
use cresset_template::reference::{Item, summary};
use cresset_template::{
    CONSTRAINT_KINDS, Environment, Node, Version, names_template, own_constraints, parse_value,
};
use lsp_types::{
    CompletionItem, CompletionItemKind as Kind, CompletionTextEdit, Documentation,
    InsertTextFormat, Position, TextEdit,
};
use serde_json::Value;

use crate::document::{Document, Purpose, Section};
use crate::hover;
use crate::lines::Lines;
use crate::meaning::providers;
use crate::scope::{Provider, Scope, Types, sibling};
use crate::slot::{Slot, Word, word_at};
use crate::workspace::Workspace;

const MARKER: &str = "cursor_stands_here";

/// The most names of one folder that are offered.
const MOST_FILES: usize = 500;

/// Something that could be written.
struct Offer {
    label: String,
    kind: Kind,
    detail: Option<String>,
    documentation: Option<String>,
    /// Lower ones come first.
    rank: u8,
    /// It is a text, and needs quotes if it could be read as anything else.
    is_text: bool,
}

impl Offer {
    fn new(label: &str, kind: Kind) -> Self {
        Self {
            label: label.to_owned(),
            kind,
            detail: None,
            documentation: None,
            rank: 1,
            is_text: true,
        }
    }

    fn of_item(item: &Item, kind: Kind) -> Self {
        let (detail, documentation) = (Some(item.value_type.clone()), Some(hover::of_item(item)));
        Self { detail, documentation, ..Self::new(&item.path.join("."), kind) }
    }
}

fn plain<'a>(labels: impl IntoIterator<Item = &'a str>, kind: Kind) -> Vec<Offer> {
    labels.into_iter().map(|label| Offer::new(label, kind)).collect()
}

/// `has_snippets` says that the editor can place the cursor inside what it inserts.
pub fn complete(
    (workspace, types): (&Workspace, &Types),
    document: &Document,
    position: Position,
    has_snippets: bool,
) -> Option<Vec<CompletionItem>> {
    let (lines, line) = (Lines::new(document.text.clone()), position.line as usize);
    let (span, cursor) = (lines.span(line), lines.offset(position));
    let typed = word_around(&lines.text, span.clone(), cursor)?;
    let (before, after) = (&lines.text[span.start..typed.start], &lines.text[typed.end..span.end]);
    let is_alone = before.trim().is_empty() && after.trim().is_empty();
    let mut text = lines.text.clone();
    text.replace_range(typed.clone(), &format!("{MARKER}{}", if is_alone { ":" } else { "" }));
    let marked =
        Arc::new(Document::new(document.path.clone(), &text, Some(line), &workspace.limits));
    let scope = Scope::new(workspace, types, &marked);
    let top = match (Slot::top(&marked), document.purpose()) {
        (Slot::Free, Purpose::Environment) => Slot::Environment,
        (Slot::Free, _) if marked.root().entries().len() == 1 => Slot::Template,
        (top, _) => top,
    };
    let offset = marked.tree().lines.offset(lines.position(typed.start));
    let word = word_at(&scope, top, offset + 1).filter(|word| word.text == MARKER)?;

    let is_quoted = before.ends_with(['"', '\'']);
    let item = |offer: Offer, is_key: bool| {
        let is_bare = is_quoted
            || !offer.is_text
            || parse_value("", &offer.label, &workspace.limits).is_ok_and(|it| it == *offer.label);
        let mut text =
            if is_bare { offer.label.clone() } else { Value::from(&*offer.label).to_string() };
        let is_call = !is_key && offer.kind == Kind::FUNCTION;
        if is_call {
            text = if has_snippets { format!("{{{text}: $0\\}}") } else { format!("{{{text}: }}") };
        } else if is_key && !is_quoted && !after.trim_start().starts_with(':') {
            text += ": ";
        }
        CompletionItem {
            sort_text: Some(format!("{}{}", offer.rank, offer.label)),
            filter_text: Some(offer.label.clone()),
            label: offer.label,
            kind: Some(offer.kind),
            detail: offer.detail,
            documentation: offer
                .documentation
                .map(|it| Documentation::MarkupContent(hover::markdown(it))),
            insert_text_format: (is_call && has_snippets).then_some(InsertTextFormat::SNIPPET),
            text_edit: Some(CompletionTextEdit::Edit(TextEdit::new(
                lines.range(typed.clone()),
                text,
            ))),
            ..CompletionItem::default()
        }
    };
    // After a dash, a word may become either.
    let may_be_key = word.map.is_some() || (word.is_item && before.trim_end().ends_with('-'));
    let mut items = Vec::new();
    if may_be_key {
        items.extend(keys(&word, &scope).into_iter().map(|offer| item(offer, true)));
    }
    if word.map.is_none() {
        let mut offers = values(&word.slot, &scope, &lines.text[typed.start..cursor]);
        if !may_be_key && !is_quoted && matches!(word.slot, Slot::Value(_)) {
            offers.extend(functions(&word.slot, &scope));
        }
        items.extend(offers.into_iter().map(|offer| item(offer, false)));
    }
    Some(items)
}

/// The word that the cursor is in, or the empty one there. None just after a key's colon.
fn word_around(text: &str, line: Range<usize>, cursor: usize) -> Option<Range<usize>> {
    let is_part = |it: char| it.is_alphanumeric() || "_-./:".contains(it);
    let start = line.start + text[line.start..cursor].trim_end_matches(is_part).len();
    let rest = &text[cursor..line.end];
    let rest = &rest[..rest.len() - rest.trim_start_matches(is_part).len()];
    let is_after_key = text[start..cursor].ends_with(':') && !text[start..cursor].ends_with("::");
    (!is_after_key).then(|| start..cursor + rest.trim_end_matches(':').len())
}

fn keys(word: &Word<'_>, scope: &Scope<'_>) -> Vec<Offer> {
    let version = scope.version;
    let mut offers = match &word.slot {
        Slot::Template if Version::of(scope.document.root()).is_none() => {
            plain([Version::Wallaby.key(), Version::AwsCfn.key()], Kind::KEYWORD)
        }
        Slot::Template => plain(
            version.sections().into_iter().filter(|it| !it.ends_with("ersion")),
            Kind::KEYWORD,
        ),
        Slot::Parameter => plain(version.parameter_keys(), Kind::KEYWORD),
        Slot::Constraints => {
            plain(CONSTRAINT_KINDS.into_iter().chain(["description"]), Kind::KEYWORD)
        }
        Slot::ParameterGroups => plain(["label", "description", "parameters"], Kind::KEYWORD),
        Slot::Resource(Some(_)) => plain(version.resource_keys(), Kind::KEYWORD),
        Slot::Resource(None) => plain(["type", "properties", "metadata"], Kind::KEYWORD),
        Slot::Output => plain(version.output_keys(), Kind::KEYWORD),
        Slot::Parameters(nested) => declared(nested, Section::Parameter),
        Slot::Environment => plain(Environment::SECTIONS, Kind::KEYWORD),
        Slot::Values { with_nested } => {
            scope.templates(*with_nested).flat_map(|it| declared(it, Section::Parameter)).collect()
        }
        Slot::PerResource => {
            scope.templates(false).flat_map(|it| declared(it, Section::Resource)).collect()
        }
        Slot::Registry => type_names(scope),
        slot => slot
            .fields()
            .map(|fields| properties(fields, matches!(slot, Slot::Fields(_))))
            .unwrap_or_default(),
    };
    let present = word.map.map(Node::entries).unwrap_or_default();
    offers.retain(|offer| !present.iter().any(|entry| *entry.key == *offer.label));
    let is_of_values = !matches!(word.slot, Slot::Fields(_) | Slot::Parameters(_));
    if present.len() <= 1 && word.slot.takes_functions() && is_of_values {
        offers.extend(functions(&word.slot, scope));
    }
    offers.sort_by(|one, other| (one.rank, &one.label).cmp(&(other.rank, &other.label)));
    offers.dedup_by(|one, other| one.label == other.label);
    offers
}

fn properties(fields: &Properties, are_own: bool) -> Vec<Offer> {
    let offered = fields
        .iter()
        .filter(|(_, it)| !it.unimplemented && it.support.status != SupportStatus::Hidden);
    let offer = |(name, property): (&String, &Property)| Offer {
        rank: u8::from(!property.required),
        ..Offer::of_item(&Item::of_property(vec![name.clone()], property, are_own), Kind::PROPERTY)
    };
    offered.map(offer).collect()
}

fn functions(slot: &Slot<'_>, scope: &Scope<'_>) -> Vec<Offer> {
    let all = scope.version.functions(matches!(slot, Slot::Condition)).into_iter();
    all.map(|it| Offer {
        detail: Some(it.description.to_owned()),
        rank: 2,
        ..Offer::new(it.name, Kind::FUNCTION)
    })
    .collect()
}

fn declared(document: &Document, section: Section) -> Vec<Offer> {
    let offer = |entry: &cresset_template::Entry| Offer {
        detail: document.field(entry, |words| words.type_name).map(str::to_owned),
        documentation: Some(hover::of_declaration(document, section, entry)),
        ..Offer::new(&entry.key, Kind::VARIABLE)
    };
    document.declarations(section).iter().filter(|entry| &*entry.key != MARKER).map(offer).collect()
}

/// `typed` is the part of the word before the cursor.
fn values(slot: &Slot<'_>, scope: &Scope<'_>, typed: &str) -> Vec<Offer> {
    let (own, version) = (scope.document, scope.version);
    let pseudo = || {
        plain(version.pseudo_parameters(), Kind::CONSTANT)
            .into_iter()
            .map(|it| Offer { rank: 2, ..it })
    };
    match slot {
        Slot::Version(key) => {
            let all = Version::ALL.into_iter().filter(|it| it.key() == &**key);
            let names = all.flat_map(|it| it.alias().into_iter().chain([it.date()]));
            names
                .map(|name| Offer { is_text: false, ..Offer::new(name, Kind::ENUM_MEMBER) })
                .collect()
        }
        Slot::ParameterType => plain(version.parameter_types(), Kind::ENUM_MEMBER),
        Slot::DeletionPolicy => plain(["Delete", "Retain", "Snapshot"], Kind::ENUM_MEMBER),
        Slot::CustomConstraint => {
            let kinds = scope.types.iter().flat_map(|it| it.capabilities.objects.values());
            let mut names = Vec::from_iter(
                kinds.filter_map(|kind| Some(kind.constraint.as_ref()?.name.as_str())),
            );
            names.extend(own_constraints().map(|(name, _)| name));
            names.sort_unstable();
            names.dedup();
            plain(names, Kind::ENUM_MEMBER)
        }
        Slot::TypeName(_) => {
            type_names(scope).into_iter().chain(files(scope, typed, names_template)).collect()
        }
        Slot::File => files(scope, typed, |_| true),
        Slot::Name(Section::Parameter) => {
            declared(own, Section::Parameter).into_iter().chain(pseudo()).collect()
        }
        Slot::Name(section) => declared(own, *section),
        Slot::Ref => [Section::Parameter, Section::Resource]
            .into_iter()
            .flat_map(|it| declared(own, it))
            .chain(pseudo())
            .collect(),
        Slot::Attribute { resource, is_first } => {
            let (own, members) = providers(scope, resource);
            own.filter(|_| *is_first).into_iter().chain(members).flat_map(attributes).collect()
        }
        Slot::Value(Some(property)) => allowed_values(property),
        _ => Vec::new(),
    }
}

fn type_names(scope: &Scope<'_>) -> Vec<Offer> {
    let installed =
        scope.types.iter().filter(|it| it.support.status != SupportStatus::Hidden).map(|it| {
            Offer {
                detail: Some(summary(it)),
                documentation: Some(hover::of_type(it)),
                ..Offer::new(&it.name, Kind::CLASS)
            }
        });
    let registries =
        scope.environments().iter().filter_map(|it| it.root().get("resource_registry"));
    let mapped = registries
        .flat_map(Node::entries)
        .filter(|it| it.key.contains("::") && !it.key.ends_with('*'));
    let mapped = mapped.filter(|entry| !scope.types.iter().any(|it| *it.name == *entry.key));
    let mapped = mapped.map(|it| Offer {
        detail: it.value.text().map(str::to_owned),
        ..Offer::new(&it.key, Kind::CLASS)
    });
    mapped.chain(installed).collect()
}

fn files(scope: &Scope<'_>, typed: &str, fits: fn(&str) -> bool) -> Vec<Offer> {
    let folder = &typed[..typed.rfind('/').map_or(0, |at| at + 1)];
    let inside = sibling(&scope.document.path, &format!("{folder}-"));
    let listed = inside.and_then(|it| it.parent()?.read_dir().ok()).into_iter().flatten().flatten();
    let offer = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'))?;
        match entry.path().is_dir() {
            true => Some(Offer::new(&format!("{folder}{name}/"), Kind::FOLDER)),
            false if entry.path() == scope.document.path => None,
            false => fits(&name).then(|| Offer::new(&format!("{folder}{name}"), Kind::FILE)),
        }
    };
    listed.filter_map(offer).take(MOST_FILES).collect()
}

fn attributes(provider: Provider<'_>) -> Vec<Offer> {
    match provider {
        Provider::Template(nested) => declared(&nested, Section::Output),
        Provider::Plugin(manifest) => {
            let offered = manifest
                .attributes
                .iter()
                .filter(|(_, it)| it.support.status != SupportStatus::Hidden);
            offered
                .map(|(name, it)| Offer::of_item(&Item::of_attribute(name, it), Kind::FIELD))
                .collect()
        }
    }
}

fn allowed_values(property: &Property) -> Vec<Offer> {
    let booleans = [Value::Bool(true), Value::Bool(false)];
    let listed = property.constraints.iter().find_map(|constraint| match &constraint.rule {
        Rule::AllowedValues(values) => Some(&values[..]),
        _ => None,
    });
    let values = listed.or((property.value_type == ValueType::Boolean).then_some(&booleans));
    let offer = |value: &Value| match value {
        Value::String(text) => Offer::new(text, Kind::ENUM_MEMBER),
        other => Offer { is_text: false, ..Offer::new(&other.to_string(), Kind::ENUM_MEMBER) },
    };
    values.unwrap_or_default().iter().map(offer).collect()
}
