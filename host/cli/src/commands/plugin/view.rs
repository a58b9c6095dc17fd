//! Plugins as people read them.

use anyhow::Result;
use cresset_contract::{Properties, TypeManifest};
use cresset_sandbox::{BrokenStack, Listed, Report, Right};
use serde_json::{Value, json};

use crate::context::Context;
use crate::output::{plain, safe};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Rights,
    Schemas,
}

/// Lines of a plugin's text. Each is made safe, so that none can pass for another.
#[derive(Default)]
struct Page(String);

impl Page {
    fn line(&mut self, indent: usize, text: &str) {
        self.0 += format!("{:indent$}{}", "", safe(text)).trim_end();
        self.0.push('\n');
    }
}

pub fn render(report: &Report, detail: Detail) -> String {
    let mut page = Page::default();
    page.line(0, &format!("{} {}", report.name, report.version));
    page.line(2, &format!("digest  {}", report.digest));
    let signer = report.signer.map_or("none: it is not signed".to_owned(), |key| key.to_string());
    page.line(2, &format!("signer  {signer}"));
    for of in &report.types {
        page.line(0, "");
        page.line(0, &of.manifest.name);
        if !of.manifest.aliases.is_empty() {
            page.line(2, &format!("Also named: {}", of.manifest.aliases.join(", ")));
        }
        if detail == Detail::Schemas {
            schemas(&mut page, &of.manifest);
        }
        page.line(
            2,
            if of.rights.is_empty() {
                "It may reach nothing but its own record."
            } else {
                "It may:"
            },
        );
        of.rights.iter().for_each(|one| right(&mut page, one));
    }
    upgrade(&mut page, report);
    page.line(0, "");
    page.line(0, &summary(report));
    page.0
}

/// What the version changes for those who use an earlier one.
fn upgrade(page: &mut Page, report: &Report) {
    if let Some(earlier) = report.compared_with.as_ref().filter(|_| !report.changes.is_empty()) {
        page.line(0, "");
        page.line(0, &format!("Since {earlier}:"));
    }
    for change in &report.changes {
        page.line(2, &format!("- {}{}", if change.breaks { "BREAKING " } else { "" }, change.text));
    }
    if !report.broken_stacks.is_empty() {
        page.line(0, "");
        page.line(0, "These stacks keep their version. To be updated, each needs another template, or a pin:");
    }
    for BrokenStack { project, stack, cause } in &report.broken_stacks {
        page.line(2, &format!("- {stack}, of project {project}: {cause}"));
    }
}

fn right(page: &mut Page, right: &Right) {
    let marks = [(right.new, "NEW "), (right.withheld, "WITHHELD BY POLICY ")];
    let marks: String = marks.into_iter().filter(|(is, _)| *is).map(|(_, mark)| mark).collect();
    page.line(4, &format!("- {marks}{}", right.text));
    right.dangers.iter().for_each(|danger| page.line(6, &format!("DANGEROUS: {danger}")));
}

fn summary(report: &Report) -> String {
    let count = |is: fn(&Right) -> bool| report.rights().filter(|right| is(right)).count();
    let (all, dangerous) = (count(|_| true), count(|right| !right.dangers.is_empty()));
    let new = report.compared_with.iter();
    let new: String = new.map(|old| format!(" New since {old}: {}.", count(|it| it.new))).collect();
    format!("Rights: {all}. Dangerous: {dangerous}.{new}")
}

fn schemas(page: &mut Page, of: &TypeManifest) {
    page.line(2, &format!("Description: {}", first_line(&of.description)));
    if !of.properties.is_empty() || of.open_properties {
        page.line(
            2,
            if of.open_properties { "Properties, and any others:" } else { "Properties:" },
        );
        properties(page, &of.properties, 4);
    }
    if !of.attributes.is_empty() {
        page.line(2, "Attributes:");
    }
    for (name, attribute) in &of.attributes {
        let traits = [(attribute.live, "live".into()), (attribute.sensitive, "sensitive".into())];
        page.line(4, &entry(name, json!(attribute.value_type), traits, &attribute.description));
    }
    let optional = of.exports.iter().map(|export| format!(", {}", plain(&json!(export))));
    page.line(2, &format!("Exports: create, delete{}", optional.collect::<String>()));
}

fn properties(page: &mut Page, all: &Properties, indent: usize) {
    for (name, property) in all {
        let traits = [
            (property.required, "required".into()),
            (property.default.is_some(), format!("default {}", json!(property.default))),
            (property.update_allowed, "updates in place".into()),
            (property.immutable, "immutable".into()),
            (property.sensitive, "sensitive".into()),
        ];
        let rules = property.constraints.iter().map(|it| (true, json!(it.rule).to_string()));
        let traits = traits.into_iter().chain(rules);
        page.line(indent, &entry(name, json!(property.value_type), traits, &property.description));
        let inner = std::iter::successors(Some(property), |outer| outer.items.as_deref());
        inner.flat_map(|part| &part.properties).for_each(|keys| properties(page, keys, indent + 2));
    }
}

fn entry(
    name: &str,
    value_type: Value,
    traits: impl IntoIterator<Item = (bool, String)>,
    description: &str,
) -> String {
    let held = traits.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text);
    let traits: Vec<_> = std::iter::once(plain(&value_type)).chain(held).collect();
    format!("{name} ({})  {}", traits.join(", "), first_line(description))
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

pub fn list(plugins: &[Listed], context: &Context) -> Result<()> {
    let row = |plugin: &Listed| {
        let mut row = json!(plugin);
        row["status"] = json!(match plugin {
            Listed { revoked: true, .. } => "revoked",
            Listed { current: true, .. } => "current",
            _ => "older",
        });
        if plugin.pinned && context.out.is_for_people() {
            row["status"] = json!("current, pinned");
        }
        row["source"] = json!(source(plugin));
        if context.out.is_for_people() {
            row["types"] = json!(plugin.types.join("\n"));
        }
        row
    };
    let columns = [
        ("Name", "name"),
        ("Version", "version"),
        ("Status", "status"),
        ("Source", "source"),
        ("Types", "types"),
    ];
    context.out.list(&columns, &plugins.iter().map(row).collect::<Vec<_>>())
}

fn source(plugin: &Listed) -> String {
    let source = match (&plugin.publisher, &plugin.signer) {
        _ if plugin.builtin => "built in".to_owned(),
        (Some(publisher), _) => publisher.clone(),
        (None, Some(key)) => key.to_string(),
        (None, None) => "unsigned".to_owned(),
    };
    if plugin.project.is_some() { source + " (private)" } else { source }
}
