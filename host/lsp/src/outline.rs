//! A file's sections, and what each declares.

use cresset_template::Entry;
use lsp_types::{DocumentSymbol, Range, SymbolKind};

use crate::document::{Document, Purpose, Section};

pub fn outline(document: &Document) -> Vec<DocumentSymbol> {
    let section = |section: &Entry| {
        let declares =
            Section::ALL.into_iter().find(|it| it.key(document.version().words()) == &*section.key);
        let kind = match declares {
            Some(Section::Resource) => SymbolKind::OBJECT,
            Some(Section::Condition) => SymbolKind::BOOLEAN,
            Some(Section::Output) => SymbolKind::PROPERTY,
            Some(Section::Parameter) | None => SymbolKind::VARIABLE,
        };
        let children =
            section.value.entries().iter().map(|entry| symbol(document, entry, kind, Vec::new()));
        symbol(document, section, SymbolKind::NAMESPACE, children.collect())
    };
    let sections = document.root().entries().iter().filter(|it| it.value.map().is_some());
    sections.filter(|_| document.purpose() != Purpose::Other).map(section).collect()
}

fn symbol(
    document: &Document,
    entry: &Entry,
    kind: SymbolKind,
    children: Vec<DocumentSymbol>,
) -> DocumentSymbol {
    let (name, value) = (document.range(entry.span), document.range(entry.value.span));
    #[allow(deprecated, reason = "the protocol's type still has the field")]
    DocumentSymbol {
        // Editors refuse a whole outline for one blank name.
        name: if entry.key.trim().is_empty() {
            format!("{:?}", entry.key)
        } else {
            entry.key.to_string()
        },
        detail: document.field(entry, |words| words.type_name).map(str::to_owned),
        kind,
        tags: None,
        deprecated: None,
        range: Range::new(name.start, name.end.max(value.end)),
        selection_range: name,
        children: Some(children),
    }
}
