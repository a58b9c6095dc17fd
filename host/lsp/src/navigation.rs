//! Definitions, references and renaming, across files.

use std::collections::HashMap;
use std::sync::Arc;

use cresset_template::parse_value;
use lsp_types::{Location, Range, TextEdit, Url, WorkspaceEdit};

use crate::document::Document;
use crate::meaning::{Meaning, Symbol};
use crate::scope::Scope;
use crate::slot::{Slot, walk, word_at};
use crate::workspace::name_of;

/// One place that names a symbol.
struct Mention {
    document: Arc<Document>,
    range: Range,
    is_declaration: bool,
    /// It names another template's symbol too.
    is_shared: bool,
}

fn location(document: &Document, range: Range) -> Option<Location> {
    Some(Location::new(Url::from_file_path(&document.path).ok()?, range))
}

pub fn definition(scope: &Scope<'_>, offset: usize) -> Vec<Location> {
    let declared = |symbol: &Symbol| {
        location(&symbol.document, symbol.document.range(symbol.declaration()?.span))
    };
    match word_at(scope, Slot::top(scope.document), offset).and_then(|word| word.meaning(scope)) {
        Some(Meaning::Symbols(symbols)) => symbols.iter().filter_map(declared).collect(),
        Some(Meaning::File(path)) if path.is_file() => Vec::from_iter(
            Url::from_file_path(path).map(|uri| Location::new(uri, Range::default())),
        ),
        _ => Vec::new(),
    }
}

/// The symbol that is named at an offset, and where its name stands there.
pub fn symbol_at(scope: &Scope<'_>, offset: usize) -> Option<(Symbol, Range)> {
    let word = word_at(scope, Slot::top(scope.document), offset)?;
    let Meaning::Symbols(symbols) = word.meaning(scope)? else { return None };
    let symbol = symbols.into_iter().next()?;
    let range = scope.document.tree().lines.range(word.place_of(&symbol.name, scope.document)?);
    Some((symbol, range))
}

/// The files that may name a symbol.
fn files_around(scope: &Scope<'_>, symbol: &Symbol) -> Vec<Arc<Document>> {
    let mut files =
        scope.workspace.search(&scope.document.path, |text| text.contains(&symbol.name));
    if !files.iter().any(|it| it.path == symbol.document.path) {
        files.push(symbol.document.clone());
    }
    files
}

fn mentions(scope: &Scope<'_>, symbol: &Symbol, files: &[Arc<Document>]) -> Vec<Mention> {
    let mut found = Vec::new();
    for document in files {
        let (scope, first) = (Scope::new(scope.workspace, scope.types, document), found.len());
        walk(&scope, Slot::top(document), &|_| true, &mut |word| {
            if word.text.contains(&symbol.name)
                && let Some(Meaning::Symbols(symbols)) = word.meaning(&scope)
                && symbols.contains(symbol)
                && let Some(place) = word.place_of(&symbol.name, document)
            {
                found.push(Mention {
                    document: document.clone(),
                    range: document.tree().lines.range(place),
                    is_declaration: matches!(word.slot, Slot::Declarations(_)),
                    is_shared: symbols.len() > 1,
                });
            }
        });
        found[first..].sort_by_key(|it| it.range.start);
    }
    // What has an anchor is met again at each of its aliases.
    found.dedup_by(|one, other| {
        one.range == other.range && one.document.path == other.document.path
    });
    found
}

pub fn references(scope: &Scope<'_>, offset: usize, with_declaration: bool) -> Vec<Location> {
    let Some((symbol, _)) = symbol_at(scope, offset) else { return Vec::new() };
    let all = mentions(scope, &symbol, &files_around(scope, &symbol));
    let wanted = all.iter().filter(|it| with_declaration || !it.is_declaration);
    wanted.filter_map(|it| location(&it.document, it.range)).collect()
}

/// The edits that rename a symbol. It is refused where they could miss a place, or break another.
pub fn rename(scope: &Scope<'_>, symbol: &Symbol, name: &str) -> Result<WorkspaceEdit, String> {
    let is_plain = name.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it))
        && parse_value("", name, &scope.workspace.limits).is_ok_and(|read| read == name);
    if !is_plain {
        return Err(format!("{name:?} would need quotes. Use letters, digits, _ and -."));
    }
    let noun = symbol.section.noun();
    if name != symbol.name && symbol.document.declaration(symbol.section, name).is_some() {
        return Err(format!("There is a {noun} named {name} already."));
    }
    let files = files_around(scope, symbol);
    let own_name = name_of(&symbol.document.path);
    let may_hide_one = |it: &&Arc<Document>| {
        !it.tree().errors.is_empty()
            && (it.path == symbol.document.path || it.text.contains(own_name))
    };
    if let Some(broken) = files.iter().find(may_hide_one) {
        return Err(format!("Mend the syntax of {} first.", name_of(&broken.path)));
    }
    let mut changes = HashMap::<_, Vec<_>>::new();
    for Mention { document, range, is_shared, .. } in mentions(scope, symbol, &files) {
        if is_shared {
            let (file, line) = (name_of(&document.path), range.start.line + 1);
            return Err(format!("{file}:{line} names this {noun} of other templates too."));
        }
        if let Some(Location { uri, range }) = location(&document, range) {
            changes.entry(uri).or_default().push(TextEdit::new(range, name.to_owned()));
        }
    }
    Ok(WorkspaceEdit::new(changes))
}
