//! A story: a stack is created from one design, and things are then done to it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::design::{Design, Id, Nest};
use super::edit::{Edit, STOCK};
use super::render::{ALL, render};

/// What the designs of a story are called, in turn.
const EDITIONS: [&str; 5] = ["A", "B", "C", "D", "E"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Story {
    pub seed: u64,
    pub first: Design,
    pub acts: Vec<Act>,
    /// Nests that each design is put inside, innermost first. The fresh create that the story is
    /// compared with has none of them.
    pub wrappers: Vec<Nest>,
    /// What follows the acts, if they leave the stack as its last design has it.
    #[serde(default)]
    pub sequel: Option<Sequel>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    Update(Box<Update>),
    /// One of a part's changes by hand is made, and the stack is checked.
    ByHand {
        part: Id,
        name: String,
        is_undone: bool,
    },
    MarkUnhealthy {
        part: Id,
    },
    /// The stack is checked with nothing changed by hand.
    Check,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub design: Design,
    /// How the design came about.
    pub edits: Vec<Edit>,
    pub rollback: bool,
    pub converge: bool,
    pub failure: Option<Failure>,
    pub kill: Option<Kill>,
    /// Its plan is saved, and then applied.
    #[serde(default)]
    pub is_saved: bool,
    /// This part is protected for as long as the update can do with that.
    #[serde(default)]
    pub protected: Option<Id>,
}

/// A change of names or of ownership, and the way back from it. The seed chooses what it is done to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sequel {
    pub is_import: bool,
    /// A resource fails, and the update is rolled back.
    pub fails: bool,
    pub kill: Option<Kill>,
}

/// Each number counts from 1, and from the start of the update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    /// This part of the design fails.
    Resource(Id),
    /// The cloud refuses this write.
    Refusal(u64),
    /// The work that this POST starts ends in an error.
    EndsInError(u64),
    /// The user cancels at this moment among the host's calls to the cloud.
    Cancel(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kill {
    /// At this moment among the host's calls to the cloud.
    AtCall(u64),
    /// In place of this write to the store.
    AtWrite { nth: u64, keeps_unsynced: bool },
}

impl Failure {
    pub const KINDS: [&str; 4] = ["failing resource", "refusal", "ends in error", "cancel"];

    pub fn kind(self) -> &'static str {
        let [resource, refusal, error, cancel] = Self::KINDS;
        match self {
            Self::Resource(_) => resource,
            Self::Refusal(_) => refusal,
            Self::EndsInError(_) => error,
            Self::Cancel(_) => cancel,
        }
    }
}

/// The name of the design of a story's create, which is number 0, or of one of its updates.
pub fn edition(number: usize) -> &'static str {
    EDITIONS[number]
}

impl Story {
    pub fn updates(&self) -> impl Iterator<Item = &Update> {
        self.acts.iter().filter_map(|act| match act {
            Act::Update(update) => Some(&**update),
            _ => None,
        })
    }

    pub fn updates_mut(&mut self) -> impl Iterator<Item = &mut Update> {
        updates_mut(&mut self.acts)
    }

    pub fn designs(&self) -> impl Iterator<Item = &Design> {
        [&self.first].into_iter().chain(self.updates().map(|update| &update.design))
    }

    pub fn designs_mut(&mut self) -> impl Iterator<Item = &mut Design> {
        let later = updates_mut(&mut self.acts).map(|update| &mut update.design);
        [&mut self.first].into_iter().chain(later)
    }

    pub fn wrap(&self, design: &Design) -> Design {
        self.wrappers.iter().fold(design.clone(), Design::inside)
    }

    /// How many names the wrappers put before each resource's path.
    pub fn depth(&self) -> usize {
        self.wrappers.iter().map(|nest| 1 + usize::from(nest.is_group())).sum()
    }

    /// Writes a design's templates, without the output that only gathers attributes.
    fn write(&self, f: &mut fmt::Formatter<'_>, design: &Design) -> fmt::Result {
        let stock = STOCK.iter().map(|name| ((*name).to_owned(), format!("ID-OF-{name}")));
        let submission = render(&self.wrap(design), "", &stock.collect());
        let root = (&submission.template_name, &submission.template);
        for (name, text) in [root].into_iter().chain(&submission.files) {
            writeln!(f, "  {name}")?;
            let template: Value = serde_norway::from_str(text).unwrap_or_default();
            for section in ["resources", "outputs"] {
                let entries = template[section].as_object().into_iter().flatten();
                for (key, entry) in entries.filter(|(key, _)| ![ALL, "edition"].contains(&&key[..]))
                {
                    writeln!(f, "    {key}: {entry}")?;
                }
            }
        }
        Ok(())
    }
}

fn updates_mut(acts: &mut [Act]) -> impl Iterator<Item = &mut Update> {
    acts.iter_mut().filter_map(|act| match act {
        Act::Update(update) => Some(&mut **update),
        _ => None,
    })
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "create {}", edition(0))?;
        self.write(f, &self.first)?;
        let (mut number, mut last) = (0, &self.first);
        for act in &self.acts {
            match act {
                Act::Update(update) => {
                    number += 1;
                    write!(f, "update to {}", edition(number))?;
                    let flags = [(update.rollback, "rollback"), (update.converge, "converge")];
                    flags
                        .iter()
                        .filter(|it| it.0)
                        .try_for_each(|it| write!(f, ", with {}", it.1))?;
                    update.failure.iter().try_for_each(|it| write!(f, ", failing by {it:?}"))?;
                    update.is_saved.then_some(()).iter().try_for_each(|()| write!(f, ", saved"))?;
                    update
                        .protected
                        .iter()
                        .try_for_each(|id| write!(f, ", protecting part {id}"))?;
                    update.kill.iter().try_for_each(|it| write!(f, ", killed {it:?}"))?;
                    match self.designs().take(number).position(|it| *it == update.design) {
                        Some(same) => writeln!(f, ", which is like {}", edition(same))?,
                        None => writeln!(f).and_then(|()| self.write(f, &update.design))?,
                    }
                    last = &update.design;
                }
                Act::ByHand { part, name, is_undone } => {
                    let then = if *is_undone { ", then take that back" } else { "" };
                    writeln!(f, "by hand, {}: {name}; check{then}", last.address(*part))?;
                }
                Act::Check => writeln!(f, "check")?,
                Act::MarkUnhealthy { part } => {
                    writeln!(f, "mark {} unhealthy", last.address(*part))?
                }
            }
        }
        self.sequel.iter().try_for_each(|sequel| writeln!(f, "then {sequel:?}"))
    }
}
