//! The steps of a resource's life.

use cresset_contract::{Export, TypeManifest};

use crate::fixture::Case;

/// One action, in the order in which they are taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Create,
    /// Counted from 1.
    Update(usize),
    /// By its index.
    Signal(usize),
    Suspend,
    Resume,
    Snapshot,
    Restore,
    DeleteSnapshot,
    Delete,
}

impl Step {
    /// Those that the case gives, and those that the type has exports for.
    pub fn all(case: &Case, of: &TypeManifest) -> Vec<Self> {
        let mut steps = vec![Self::Create];
        steps.extend((1..=case.updates.len()).map(Self::Update));
        steps.extend((0..case.signals.len()).map(Self::Signal));
        if of.has(Export::Suspend) {
            steps.extend([Self::Suspend, Self::Resume]);
        }
        if of.has(Export::Snapshot) {
            steps.push(Self::Snapshot);
            steps.extend((of.has(Export::Restore) && !case.skip_restore).then_some(Self::Restore));
            steps.push(Self::DeleteSnapshot);
        }
        steps.push(Self::Delete);
        steps
    }

    /// How many of the case's updates a create or an update has applied.
    pub fn updates(self) -> usize {
        if let Self::Update(number) = self { number } else { 0 }
    }

    pub fn name(self) -> String {
        match self {
            Self::Update(number) => format!("update {number}"),
            Self::Signal(index) => format!("signal {}", index + 1),
            Self::DeleteSnapshot => "delete snapshot".to_owned(),
            other => format!("{other:?}").to_lowercase(),
        }
    }
}

/// Whether a run must take a step in order to disturb the `struck` ones and end with nothing.
pub fn is_needed(step: Step, struck: &[Step]) -> bool {
    let within = |first, last| struck.iter().any(|it| (first..=last).contains(it));
    match step {
        Step::Create | Step::Delete => true,
        Step::Update(_) | Step::Signal(_) => within(step, Step::Delete),
        Step::Suspend | Step::Resume => within(Step::Suspend, Step::Resume),
        Step::Snapshot | Step::DeleteSnapshot => within(Step::Snapshot, Step::DeleteSnapshot),
        Step::Restore => within(Step::Restore, Step::DeleteSnapshot),
    }
}
