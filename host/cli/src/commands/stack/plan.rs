//! Lays out what a create or an update would do.

use anyhow::{Result, bail};
use console::Style;
use cresset_contract::Change;
use cresset_engine::{Planned, Step};

use crate::output::{self, diff, safe};

pub struct Plan(pub Vec<Planned>);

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
        Step::Change(Change::InPlace) | Step::Retain => Style::new().yellow(),
        _ => Style::new().red(),
    }
}

fn name(planned: &Planned) -> String {
    Vec::from_iter(planned.resource.path.iter().chain([&planned.resource.name]).map(String::as_str))
        .join(".")
}

/// The first few names, if there are any.
fn list(resources: &[&Planned]) -> Option<String> {
    const NAMED: usize = 5;
    let names = Vec::from_iter(resources.iter().take(NAMED).copied().map(name)).join(", ");
    match resources.len() {
        0 => None,
        1..=NAMED => Some(names),
        count => Some(format!("{names} and {} more", count - NAMED)),
    }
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

    /// A sentence that names the resources whose disks or volumes are at stake, if there are any.
    pub fn losses(&self) -> Option<String> {
        let is_cause = |planned: &&Planned| {
            planned.loses_data && !planned.children.iter().any(|child| child.loses_data)
        };
        let (possible, certain): (Vec<_>, Vec<_>) =
            self.all().into_iter().filter(is_cause).partition(|planned| planned.uncertain);
        let clauses = [("destroys", certain), ("may destroy", possible)]
            .map(|(verb, resources)| Some(format!("{verb} the data of {}", list(&resources)?)));
        let clauses = Vec::from_iter(clauses.into_iter().flatten());
        (!clauses.is_empty()).then(|| format!("This update {}.", clauses.join(", and ")))
    }

    /// Fails if the update is certain to.
    pub fn check(&self) -> Result<()> {
        let is_refused = |it: &&Planned| it.step == Step::Change(Change::Refuse) && !it.uncertain;
        match self.all().into_iter().rfind(is_refused) {
            Some(refused) => {
                bail!("the update would fail: the change to {} is refused", name(refused))
            }
            None => Ok(()),
        }
    }

    /// The same, if it could first do something that a rollback would not undo.
    pub fn check_before_harm(&self) -> Result<()> {
        let can_harm = self.all().iter().any(|planned| planned.irreversible);
        if can_harm { self.check().inspect_err(|_| output::eprint(self.render())) } else { Ok(()) }
    }

    pub fn render(&self) -> String {
        let all = self.all();
        let count = |step, uncertain| {
            all.iter().filter(|it| it.step == step && it.uncertain == uncertain).count()
        };
        let counts = KINDS.iter().flat_map(|kind| {
            [
                (count(kind.step, false), kind.counted.to_owned()),
                (count(kind.step, true), format!("that may be {}", kind.done)),
            ]
        });
        let mut summary = Vec::from_iter(
            counts.filter(|(count, _)| *count > 0).map(|(n, words)| format!("{n} {words}")),
        );
        if summary.is_empty() {
            return "No changes.\n".to_owned();
        }
        let unchanged = all.iter().filter(|it| it.step == Step::Change(Change::Unchanged)).count();
        summary.extend((unchanged > 0).then(|| format!("{unchanged} unchanged")));
        let entries: String = all.iter().filter_map(|planned| entry(planned)).collect();
        format!("{entries}Plan: {}.\n", summary.join(", "))
    }
}

/// None for a resource that is left alone.
fn entry(planned: &Planned) -> Option<String> {
    let Kind { mark, words, done, .. } = KINDS.iter().find(|kind| kind.step == planned.step)?;
    let (words, loss) = match planned.uncertain {
        true => (format!("may be {done}"), ", data may be lost"),
        false => ((*words).to_owned(), ", DATA IS LOST"),
    };
    let heading = format!("{mark} {} ({}): {words}", name(planned), planned.resource.type_name);
    let mut text = colour(planned.step).bold().apply_to(safe(&heading)).to_string();
    if planned.loses_data {
        text += &Style::new().red().bold().apply_to(loss).to_string();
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
    // A holder is irreversible whenever a member is, and the member says so itself.
    if planned.irreversible && !planned.children.iter().any(|child| child.irreversible) {
        text += &format!("    {}\n", Style::new().bold().apply_to("a rollback does not undo this"));
    }
    text.push('\n');
    Some(text)
}
