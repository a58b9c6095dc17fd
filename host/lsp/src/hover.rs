//! What is said of a word, in Markdown.

use cresset_contract::TypeManifest;
use cresset_template::reference::{Item, notes, one_line};
use cresset_template::{Entry, Node};
use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind};

use crate::document::{Document, Purpose, Section};
use crate::meaning::Meaning;
use crate::scope::Scope;
use crate::slot::{Slot, word_at};

pub fn hover(scope: &Scope<'_>, offset: usize) -> Option<Hover> {
    let word = word_at(scope, Slot::top(scope.document), offset)?;
    let text = match word.meaning(scope)? {
        Meaning::Symbols(symbols) => {
            let symbol = symbols.first()?;
            of_declaration(&symbol.document, symbol.section, symbol.declaration()?)
        }
        Meaning::File(path) => of_template(scope.workspace.document(&path)?.as_ref())?,
        Meaning::Type(manifest) => of_type(manifest),
        Meaning::Property(property, is_own) => {
            of_item(&Item::of_property(vec![word.text.to_owned()], property, is_own))
        }
        Meaning::Attribute(attribute) => of_item(&Item::of_attribute(word.text, attribute)),
        Meaning::Function(description) => card(word.text, "function", [description.to_owned()]),
    };
    Some(Hover {
        contents: HoverContents::Markup(markdown(text)),
        range: Some(scope.document.range(word.span)),
    })
}

pub fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

/// The texts are a plugin's or a user's, so none may become a link, an image or a tag.
fn card(name: &str, kind: &str, paragraphs: impl IntoIterator<Item = String>) -> String {
    let inert = |text: &str| {
        one_line(text)
            .replace('\\', "\\\\")
            .replace('<', "\\<")
            .replace('[', "\\[")
            .replace('*', "\\*")
    };
    let rest = paragraphs
        .into_iter()
        .filter(|it| !it.trim().is_empty())
        .map(|it| format!("\n\n{}", inert(&it)));
    format!("**{}** ({}){}", inert(name), inert(kind), String::from_iter(rest))
}

pub fn of_item(Item { path, value_type, facts, description }: &Item) -> String {
    card(&path.join("."), value_type, [description.clone(), facts.join("; ")])
}

pub fn of_type(manifest: &TypeManifest) -> String {
    let required =
        manifest.properties.iter().filter(|(_, it)| it.required).map(|(name, _)| name.as_str());
    let rest = [notes(manifest).join(" "), listed("Requires", required)];
    card(&manifest.name, "type", manifest.description.split("\n\n").map(str::to_owned).chain(rest))
}

fn listed<'a>(label: &str, names: impl Iterator<Item = &'a str>) -> String {
    let names = Vec::from_iter(names).join(", ");
    if names.is_empty() { names } else { format!("{label}: {names}.") }
}

fn of_template(document: &Document) -> Option<String> {
    let names = |section| document.declarations(section).iter().map(|entry| &*entry.key);
    let description =
        document.root().get(document.version().words().description).and_then(Node::text);
    let paragraphs = [
        description.unwrap_or_default().to_owned(),
        listed("Parameters", names(Section::Parameter)),
        listed("Outputs", names(Section::Output)),
    ];
    let name = document.path.file_name()?.to_string_lossy();
    (document.purpose() == Purpose::Template).then(|| card(&name, "template", paragraphs))
}

pub fn of_declaration(document: &Document, section: Section, entry: &Entry) -> String {
    let kind = match document.field(entry, |words| words.type_name) {
        Some(type_name) => format!("{}, {type_name}", section.noun()),
        None => section.noun(),
    };
    let is_hidden = ["hidden", "NoEcho"]
        .iter()
        .any(|key| entry.value.get(key).is_some_and(|it| !it.is_blank()));
    let default = entry
        .value
        .given(document.version().words().default)
        .filter(|_| section == Section::Parameter);
    let default = match default {
        _ if is_hidden => "Hidden.".to_owned(),
        Some(default) => format!("Default: {:.200}", default.to_value().to_string()),
        None => String::new(),
    };
    let description = document.field(entry, |words| words.description).unwrap_or_default();
    card(&entry.key, &kind, [description.to_owned(), default])
}
