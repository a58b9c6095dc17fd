//! Lays out what a create or an update would do.

use anyhow::{Result, bail};
use console::Style;
use cresset_contract::Change;
use cresset_engine::{Planned, Step};

use crate::output::{diff, safe};

pub struct Plan(pub Vec<Planned>);

/// The kinds of step, in the order of the summary: the mark, the words beside a resource, and those in the summary.
const KINDS: [(Step, &str, &str, &str); 8] = [
    (Step::Create, "+", "create", "to create"),
    (Step::Change(Change::InPlace), "~", "update in place", "to update in place"),
    (Step::Change(Change::Destructive), "!", "update destructively", "to update destructively"),
    (Step::Change(Change::Replace), "+/-", "replace", "to replace"),
    (
        Step::Change(Change::ReplaceDeleteFirst),
        "-/+",
        "delete, then create again",
        "to delete and create again",
    ),
    (Step::Delete, "-", "delete", "to delete"),
    (Step::Retain, "/", "forget, and keep in the cloud", "to forget"),
    (Step::Change(Change::Refuse), "x", "refused", "refused"),
];

fn colour(step: Step) -> Style {
    match step {
        Step::Create => Style::new().green(),
        Step::Change(Change::InPlace) | Step::Retain => Style::new().yellow(),
        _ => Style::new().red(),
    }
}

fn name(planned: &Planned) -> String {
    Vec::from_iter(planned.resource.path.iter().chain([&planned.resource.name]).map(String::as_str))
        .join(".")
}

impl Plan {
    /// Every resource at any depth, each before those that it holds.
    fn all(&self) -> Vec<&Planned> {
        let (mut all, mut rest) = (Vec::new(), Vec::from_iter(self.0.iter().rev()));
        while let Some(planned) = rest.pop() {
            all.push(planned);
            rest.extend(planned.children.iter().rev());
        }
        all
    }

    /// The resources whose disks or volumes would be lost, if there are any.
    pub fn losses(&self) -> Option<String> {
        const NAMED: usize = 5;
        let is_cause = |planned: &&Planned| {
            planned.loses_data && !planned.children.iter().any(|child| child.loses_data)
        };
        let names = Vec::from_iter(self.all().into_iter().filter(is_cause).map(name));
        match names.split_at_checked(NAMED) {
            Some((first, rest @ [_, ..])) => {
                Some(format!("{} and {} more", first.join(", "), rest.len()))
            }
            _ => Some(names.join(", ")).filter(|_| !names.is_empty()),
        }
    }

    /// Fails if the update would.
    pub fn check(&self) -> Result<()> {
        match self.all().into_iter().rfind(|planned| planned.step == Step::Change(Change::Refuse)) {
            Some(refused) => {
                bail!("the update would fail: the change to {} is refused", name(refused))
            }
            None => Ok(()),
        }
    }

    pub fn render(&self) -> String {
        let all = self.all();
        let count = |step| all.iter().filter(|planned| planned.step == step).count();
        let counts = KINDS.iter().map(|(step, .., words)| (count(*step), *words));
        let mut summary = Vec::from_iter(
            counts.filter(|(count, _)| *count > 0).map(|(n, words)| format!("{n} {words}")),
        );
        if summary.is_empty() {
            return "No changes.\n".to_owned();
        }
        let unchanged = count(Step::Change(Change::Unchanged));
        summary.extend((unchanged > 0).then(|| format!("{unchanged} unchanged")));
        let entries: String = all.iter().filter_map(|planned| entry(planned)).collect();
        format!("{entries}Plan: {}.\n", summary.join(", "))
    }
}

/// None for a resource that is left alone.
fn entry(planned: &Planned) -> Option<String> {
    let (_, mark, words, _) = KINDS.iter().find(|(step, ..)| *step == planned.step)?;
    let heading = format!("{mark} {} ({}): {words}", name(planned), planned.resource.type_name);
    let mut text = colour(planned.step).bold().apply_to(safe(&heading)).to_string();
    if planned.loses_data {
        text += &Style::new().red().bold().apply_to(", DATA IS LOST").to_string();
    }
    text.push('\n');
    text.extend(planned.reason.iter().map(|reason| format!("    {}\n", safe(reason))));
    if !planned.follows.is_empty() {
        text += &format!("    follows {}\n", safe(&planned.follows.join(", ")));
    }
    let is_forced = !matches!(planned.step, Step::Create | Step::Change(Change::InPlace));
    for difference in &planned.differences {
        let is_cause = is_forced && planned.property.as_ref() == Some(&difference.property);
        let change = diff::Change {
            name: &difference.property,
            old: (planned.step != Step::Create).then_some(&difference.old),
            new: &difference.new,
            is_partly_unknown: difference.unknown,
        };
        text += &change.render(match (is_cause, difference.unknown) {
            (false, _) => "",
            (true, false) => "  (the cause)",
            (true, true) => "  (the cause, if it turns out to differ)",
        });
    }
    text.push('\n');
    Some(text)
}
