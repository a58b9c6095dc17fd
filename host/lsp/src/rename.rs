//! Renames a symbol in every file that names it.

use std::collections::HashMap;
use std::sync::Arc;

use cresset_template::parse_value;
use lsp_types::{DiagnosticSeverity, TextEdit, Url, WorkspaceEdit};

use crate::diagnostics::{Checker, report};
use crate::document::Document;
use crate::meaning::Symbol;
use crate::navigation::{Mention, files_around, mentions};
use crate::scope::Scope;
use crate::workspace::{Workspace, name_of};

/// The edits that rename a symbol. It is refused where they could miss a place, or break another.
pub fn rename(
    scope: &Scope<'_>,
    symbol: &Symbol,
    name: &str,
    checker: &dyn Checker,
) -> Result<WorkspaceEdit, String> {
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
    let (mut changes, mut texts) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
    for Mention { document, range, is_shared, .. } in
        mentions(scope, symbol, &files).into_iter().rev()
    {
        if is_shared {
            let (file, line) = (name_of(&document.path), range.start.line + 1);
            return Err(format!("{file}:{line} names this {noun}, and something else too."));
        }
        let lines = &document.tree().lines;
        let text = texts.entry(document.path.clone()).or_insert_with(|| lines.text.clone());
        text.replace_range(lines.offset(range.start)..lines.offset(range.end), name);
        if let Ok(uri) = Url::from_file_path(&document.path) {
            changes.entry(uri).or_default().push(TextEdit::new(range, name.to_owned()));
        }
    }
    changes.values_mut().for_each(|edits| edits.reverse());
    let mut after = scope.workspace.clone();
    for (path, text) in texts {
        let edited = Document::new(path.clone(), &text, None, &after.limits);
        after.open.insert(path, Arc::new(edited));
    }
    files.iter().try_for_each(|file| check_unharmed(file, [scope.workspace, &after], checker))?;
    Ok(WorkspaceEdit::new(changes))
}

/// A name can be used where only the engine knows it for one. The file then has a new error.
fn check_unharmed(
    file: &Document,
    states: [&Workspace; 2],
    checker: &dyn Checker,
) -> Result<(), String> {
    let [before, after] = states.map(|workspace| {
        let document = workspace.document(&file.path);
        let found = document.into_iter().flat_map(|it| report(workspace, &it, checker).found);
        Vec::from_iter(found.filter(|it| it.severity == Some(DiagnosticSeverity::ERROR)))
    });
    let is_new = |line| before.iter().all(|old| old.range.start.line != line);
    match after.iter().find(|it| is_new(it.range.start.line)) {
        None => Ok(()),
        Some(error) => {
            let (file, line) = (name_of(&file.path), error.range.start.line + 1);
            Err(format!("That would break {file}:{line}: {}", error.message))
        }
    }
}
