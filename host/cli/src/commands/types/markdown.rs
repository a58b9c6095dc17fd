//! Types' reference as Markdown. The pages in `docs/types` are made by this.

use std::sync::Arc;

use cresset_contract::TypeManifest;
use cresset_template::reference::{Item, notes, one_line, sections, summary};

const INTRODUCTION: &str = "# Resource types

This page is the output of `cresset type list [FILTER] --all --markdown`, which reads the types' manifests.
`cresset type show TYPE` prints one type's part. Every type also has the attribute `show`.

| Type | What it makes |
|---|---|
";

pub fn manual(types: &[Arc<TypeManifest>]) -> String {
    let row = |each: &Arc<TypeManifest>| {
        let anchor: String = each.name.to_lowercase().matches(char::is_alphanumeric).collect();
        format!("| [{}](#{anchor}) | {} |\n", code(&each.name), cell(&summary(each)))
    };
    let sections = types.iter().map(|each| format!("\n{}", section(each)));
    INTRODUCTION.to_owned() + &types.iter().map(row).chain(sections).collect::<String>()
}

pub fn section(manifest: &TypeManifest) -> String {
    let mut blocks = vec![format!("## {}", prose(&manifest.name))];
    blocks.extend(manifest.description.split("\n\n").map(prose));
    blocks.push(prose(&notes(manifest).join(" ")));
    for (heading, items) in sections(manifest) {
        let rows: Vec<_> = items.iter().map(row).collect();
        blocks.push(format!(
            "| {heading} | Type | Description | Notes |\n|---|---|---|---|\n{}",
            rows.join("\n")
        ));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn row(item: &Item) -> String {
    let facts = item.facts.join("; ").replace('\\', "\\\\").replace('*', "\\*").replace('[', "\\[");
    format!(
        "| {} | {} | {} | {} |",
        code(&item.path.join(".")),
        item.value_type,
        cell(&item.description),
        cell(&facts)
    )
}

fn code(text: &str) -> String {
    format!("`{}`", cell(&text.replace('`', "'")))
}

fn cell(text: &str) -> String {
    prose(text).replace('|', "\\|")
}

/// A description's code spans stay as they are. Outside them, nothing may open an HTML tag.
fn prose(text: &str) -> String {
    let text = one_line(text);
    let parts: Vec<_> = text.split('`').collect();
    let is_code = |index: usize| index % 2 == 1 && index + 1 < parts.len();
    let escaped = |(index, part): (usize, &&str)| {
        if is_code(index) { part.to_string() } else { part.replace('<', "&lt;") }
    };
    parts.iter().enumerate().map(escaped).collect::<Vec<_>>().join("`")
}
