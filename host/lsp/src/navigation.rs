//! Definitions and references, across files.

use std::collections::HashSet;
use std::sync::Arc;

use lsp_types::{Location, Range, Url};

use crate::document::Document;
use crate::meaning::{Meaning, Symbol};
use crate::scope::Scope;
use crate::slot::{Slot, Word, walk, word_at};

/// One place that names a symbol.
pub struct Mention {
    pub document: Arc<Document>,
    pub range: Range,
    is_declaration: bool,
    /// It names another template's symbol too, or an alias makes it stand for something else.
    pub is_shared: bool,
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
pub fn files_around(scope: &Scope<'_>, symbol: &Symbol) -> Vec<Arc<Document>> {
    let mut files =
        scope.workspace.search(&scope.document.path, |text| text.contains(&symbol.name));
    if !files.iter().any(|it| it.path == symbol.document.path) {
        files.push(symbol.document.clone());
    }
    files
}

pub fn mentions(scope: &Scope<'_>, symbol: &Symbol, files: &[Arc<Document>]) -> Vec<Mention> {
    let mut found = Vec::new();
    for document in files {
        let first = found.len();
        for scope in Scope::new(scope.workspace, scope.types, document).variants() {
            found.extend(mentions_in(&scope, symbol));
        }
        found[first..].sort_by_key(|it| (it.range.start, !it.is_shared));
    }
    // What has an anchor is met again at each of its aliases.
    found.dedup_by(|one, other| {
        one.range == other.range && one.document.path == other.document.path
    });
    found
}

fn mentions_in(scope: &Scope<'_>, symbol: &Symbol) -> Vec<Mention> {
    let (document, mut words) = (scope.document, Vec::new());
    walk(scope, Slot::top(document), &|_| true, &mut |word| {
        if word.text.contains(&symbol.name) {
            let named = match word.meaning(scope) {
                Some(Meaning::Symbols(symbols)) if symbols.contains(symbol) => symbols.len(),
                _ => 0,
            };
            words.push((word, named));
        }
    });
    let is_linked = |word: &Word<'_>| {
        document
            .tree()
            .lines
            .text
            .get(word.span.range())
            .is_some_and(|it| it.starts_with(['&', '*']))
    };
    // A map with an anchor is met again at each alias, with the same spans.
    let others = words.iter().filter(|(_, named)| *named == 0).map(|(word, _)| word);
    let places = HashSet::<_>::from_iter(others.clone().map(|word| word.span.range()));
    let linked = HashSet::<_>::from_iter(others.filter(|it| is_linked(it)).map(|word| word.text));
    let mention = |(word, named): &(Word<'_>, usize)| {
        let is_shared = *named > 1
            || places.contains(&word.span.range())
            || (is_linked(word) && linked.contains(word.text));
        let place =
            word.place_of(&symbol.name, document).or(is_shared.then(|| word.span.range()))?;
        let (document, is_declaration) =
            (document.clone(), matches!(word.slot, Slot::Declarations(_)));
        Some(Mention {
            range: document.tree().lines.range(place),
            document,
            is_declaration,
            is_shared,
        })
    };
    words.iter().filter(|(_, named)| *named > 0).filter_map(mention).collect()
}

pub fn references(scope: &Scope<'_>, offset: usize, with_declaration: bool) -> Vec<Location> {
    let Some((symbol, _)) = symbol_at(scope, offset) else { return Vec::new() };
    let all = mentions(scope, &symbol, &files_around(scope, &symbol));
    let wanted = all.iter().filter(|it| with_declaration || !it.is_declaration);
    wanted.filter_map(|it| location(&it.document, it.range)).collect()
}
