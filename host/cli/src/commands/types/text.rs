//! A type's reference, for a terminal.

use crate::output::safe;
use console::{measure_text_width, style};
use cresset_contract::TypeManifest;
use cresset_template::reference::{notes, sections};

const WIDTH: usize = 96;

pub fn page(manifest: &TypeManifest) -> String {
    let mut page = format!("{}\n", style(safe(&manifest.name)).bold());
    let notes = notes(manifest).join(" ");
    for paragraph in
        manifest.description.split("\n\n").chain([notes.as_str()]).filter(|text| !text.is_empty())
    {
        page += &format!("\n{}", wrap(paragraph, 2));
    }
    for (heading, items) in sections(manifest) {
        page += &format!("\n{}\n", style(heading).bold());
        for item in items {
            let indent = 4 * item.path.len() - 2;
            let name = safe(item.path.last().map_or("", String::as_str));
            page += &format!(
                "{:indent$}{}  {}\n",
                "",
                style(name).cyan().bold(),
                style(&item.value_type).green()
            );
            page += &wrap(&item.description, indent + 4);
            for line in wrap(&item.facts.join("; "), indent + 4).lines() {
                page += &format!("{}\n", style(line).dim());
            }
        }
    }
    page
}

/// Whole lines, indented. Empty text gives none.
fn wrap(text: &str, indent: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace().map(safe) {
        match lines.last_mut() {
            Some(line) if measure_text_width(line) + measure_text_width(&word) < WIDTH => {
                *line += &format!(" {word}")
            }
            _ => lines.push(format!("{:indent$}{word}", "")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
