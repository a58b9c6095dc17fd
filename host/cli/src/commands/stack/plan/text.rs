//! Lays out a plan, for a terminal or for a review.

use console::{Style, strip_ansi_codes};
use cresset_contract::Change;
use cresset_engine::{Planned, Step};

use super::fold::{Entry, Folded, entries};
use super::{Plan, list, name};
use crate::output::{diff, safe, shell_word};

/// How one kind of step is shown.
struct Kind {
    step: Step,
    mark: &'static str,
    /// Beside a resource.
    words: &'static str,
    /// In the summary, after a number.
    counted: &'static str,
    /// After "may be", in both places, if the step is uncertain.
    done: &'static str,
}

/// In the order of the summary.
const KINDS: [Kind; 8] = [
    Kind { step: Step::Create, mark: "+", words: "create", counted: "to create", done: "created" },
    Kind {
        step: Step::Change(Change::InPlace),
        mark: "~",
        words: "update in place",
        counted: "to update in place",
        done: "updated in place",
    },
    Kind {
        step: Step::Change(Change::Destructive),
        mark: "!",
        words: "update destructively",
        counted: "to update destructively",
        done: "updated destructively",
    },
    Kind {
        step: Step::Change(Change::Replace),
        mark: "+/-",
        words: "replace",
        counted: "to replace",
        done: "replaced",
    },
    Kind {
        step: Step::Change(Change::ReplaceDeleteFirst),
        mark: "-/+",
        words: "delete, then create again",
        counted: "to delete and create again",
        done: "deleted and created again",
    },
    Kind { step: Step::Delete, mark: "-", words: "delete", counted: "to delete", done: "deleted" },
    Kind {
        step: Step::Retain,
        mark: "/",
        words: "forget, and keep in the cloud",
        counted: "to forget",
        done: "forgotten",
    },
    Kind {
        step: Step::Change(Change::Refuse),
        mark: "x",
        words: "refused",
        counted: "refused",
        done: "refused",
    },
];

fn colour(step: Step) -> Style {
    match step {
        Step::Create => Style::new().green(),
        Step::Change(Change::Unchanged) => Style::new().cyan(),
        Step::Change(Change::InPlace) | Step::Retain => Style::new().yellow(),
        _ => Style::new().red(),
    }
}

impl Plan {
    /// With `is_folded`, like members of a group are shown once.
    pub fn render(&self, is_folded: bool) -> String {
        let Some(summary) = self.summary() else { return "No changes.\n".to_owned() };
        format!("{}Plan: {summary}.\n{}", self.steps(is_folded), self.suggestion())
    }

    /// The same for a pull request. All that users have written stands in code blocks.
    pub fn markdown(&self, is_folded: bool) -> String {
        let Some(summary) = self.summary() else { return "**No changes.**\n".to_owned() };
        let mut text = format!("**Plan: {summary}.**\n\n");
        if let Some(losses) = self.losses() {
            text += &format!(
                "> **Data is at stake.**\n\n{}\n",
                fenced("text", &(safe(&losses) + "\n"))
            );
        }
        text += &fenced("diff", &(self.steps(is_folded).trim_end().to_owned() + "\n"));
        match self.suggestion() {
            none if none.is_empty() => text,
            suggestion => format!("{text}\n{}", fenced("text", &suggestion)),
        }
    }

    fn steps(&self, is_folded: bool) -> String {
        let style = colour(Step::Change(Change::InPlace)).bold();
        let others = self
            .others
            .iter()
            .map(|it| format!("{}\n\n", style.apply_to(format!("~ {}", safe(it)))));
        entries(&self.steps, is_folded).iter().filter_map(entry).chain(others).collect()
    }

    /// None if nothing changes.
    fn summary(&self) -> Option<String> {
        let all = self.all();
        let count = |test: &dyn Fn(&Planned) -> bool| all.iter().filter(|it| test(it)).count();
        let mut counts = vec![
            (count(&|it| it.moved_from.is_some()), "to move".to_owned()),
            (count(&|it| it.imports.is_some()), "to import".to_owned()),
        ];
        for Kind { step, counted, done, .. } in &KINDS {
            counts.push((count(&|it| it.step == *step && !it.uncertain), (*counted).to_owned()));
            counts.push((
                count(&|it| it.step == *step && it.uncertain),
                format!("that may be {done}"),
            ));
        }
        counts.push((self.others.len(), "to change beside the resources".to_owned()));
        counts.push((count(&Planned::is_idle), "unchanged".to_owned()));
        let parts = counts.iter().filter(|(n, _)| *n > 0).map(|(n, words)| format!("{n} {words}"));
        self.has_changes().then(|| Vec::from_iter(parts).join(", "))
    }

    /// The flags that would keep what looks merely renamed.
    fn suggestion(&self) -> String {
        let flag = |it: &Planned| {
            let pair = format!("{}={}", it.path(), it.looks_like.as_ref()?);
            Some(format!("    --move {}\n", safe(&shell_word(&pair))))
        };
        match self.all().into_iter().filter_map(flag).collect::<String>() {
            none if none.is_empty() => none,
            flags => {
                format!("Some of this looks like a rename. To keep what exists, add:\n{flags}")
            }
        }
    }
}

/// A code block that no line of its text can end.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{}{fence}\n", strip_ansi_codes(text))
}

/// A step's mark and words. None for a resource that is left alone.
fn deed(planned: &Planned) -> Option<(&'static str, String)> {
    let moved = planned.moved_from.as_ref().map(|from| (">", format!("move from {from}")));
    let arrival = moved.or(planned.imports.as_ref().map(|id| ("<", format!("import {id}"))));
    let Some(kind) = KINDS.iter().find(|kind| kind.step == planned.step) else { return arrival };
    let words = if planned.uncertain { format!("may be {}", kind.done) } else { kind.words.into() };
    Some((kind.mark, arrival.map_or(words.clone(), |(_, first)| format!("{first}; {words}"))))
}

fn entry(Entry { planned, folded }: &Entry<'_>) -> Option<String> {
    let (mark, words) = deed(planned)?;
    let loss = if planned.uncertain { ", data may be lost" } else { ", DATA IS LOST" };
    let heading = format!("{mark} {} ({}): {words}", name(planned), planned.resource.type_name);
    let mut text = colour(planned.step).bold().apply_to(safe(&heading)).to_string();
    if planned.loses_data {
        text += &Style::new().red().bold().apply_to(loss).to_string();
    }
    text.push('\n');
    text.extend(planned.reason.iter().map(|reason| format!("    {}\n", safe(reason))));
    match folded {
        Folded::Likes(others) => {
            text.extend(list(others).map(|names| format!("    and likewise {}\n", safe(&names))));
        }
        Folded::NewLike(model, others) => {
            let (model, count) = (name(model), Planned::flatten(&planned.children).len());
            let noun = if count == 1 { "resource" } else { "resources" };
            text += &format!("    like {}, with {count} {noun} in it\n", safe(&model));
            text.extend(list(others).map(|names| format!("    and likewise {}\n", safe(&names))));
            return Some(text + "\n");
        }
    }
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
    // A holder is irreversible whenever a member is, and the member says so itself.
    if planned.irreversible && !planned.children.iter().any(|child| child.irreversible) {
        text += &format!("    {}\n", Style::new().bold().apply_to("a rollback does not undo this"));
    }
    text.push('\n');
    Some(text)
}
