//! Turns a "did you mean" into an edit, which travels with its diagnostic.

use std::collections::HashMap;

use cresset_template::{Node, Span};
use lsp_types::{CodeAction, CodeActionKind, CodeActionParams, Range, TextEdit, WorkspaceEdit};
use serde_json::Value;

use crate::document::Document;

/// The most that the engine takes for a slip.
const FARTHEST: usize = 3;

/// The edit that puts a word in place of the one most like it, in what a diagnostic points at.
pub fn edit(document: &Document, at: Range, meant: &str) -> Option<Value> {
    let lines = &document.tree().lines;
    let mut words = Vec::new();
    words_at(document.root(), lines.offset(at.start), false, &mut words);
    let distance = |text: &str| strsim::osa_distance(&text.to_lowercase(), &meant.to_lowercase());
    let slips = words.into_iter().filter(|(text, _)| *text != meant && distance(text) <= FARTHEST);
    let (text, span) = slips.min_by_key(|(text, _)| distance(text))?;
    let start = span.range().start + lines.text.get(span.range())?.rfind(text)?;
    serde_json::to_value(TextEdit::new(lines.range(start..start + text.len()), meant.to_owned()))
        .ok()
}

/// The keys and texts of the entry or the value that starts at an offset.
fn words_at<'a>(node: &'a Node, offset: usize, is_inside: bool, words: &mut Vec<(&'a str, Span)>) {
    let is_inside = is_inside || node.span.range().start == offset;
    if !is_inside && !node.span.range().contains(&offset) {
        return;
    }
    words.extend(node.text().map(|text| (text, node.span)));
    for entry in node.entries() {
        let is_inside = is_inside || entry.span.range().contains(&offset);
        words.extend(is_inside.then_some((&*entry.key, entry.span)));
        words_at(&entry.value, offset, is_inside, words);
    }
    node.list()
        .unwrap_or_default()
        .iter()
        .for_each(|item| words_at(item, offset, is_inside, words));
}

pub fn actions(asked: CodeActionParams) -> Vec<CodeAction> {
    let action = |diagnostic: lsp_types::Diagnostic| {
        let edit: TextEdit = serde_json::from_value(diagnostic.data.clone()?).ok()?;
        Some(CodeAction {
            title: format!("Change to {}", edit.new_text),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![diagnostic]),
            edit: Some(WorkspaceEdit::new(HashMap::from([(
                asked.text_document.uri.clone(),
                vec![edit],
            )]))),
            is_preferred: Some(true),
            ..CodeAction::default()
        })
    };
    asked.context.diagnostics.iter().cloned().filter_map(action).collect()
}
