//! Counts what the stories of a run really put to the test.

use std::collections::BTreeMap;
use std::fmt;

use super::edit::Edit;
use super::law::Law;
use super::play::Coverage;
use super::story::Failure;
use super::types::TYPES;

#[derive(Default)]
pub struct Tally {
    pub lawful: usize,
    pub discarded: usize,
    /// The seeds of the stories that broke each rule.
    pub violations: BTreeMap<(Law, &'static str), Vec<u64>>,
    laws: BTreeMap<Law, usize>,
    edits: BTreeMap<Edit, usize>,
    failures: BTreeMap<&'static str, usize>,
    types: BTreeMap<String, usize>,
}

impl Tally {
    pub fn add(&mut self, coverage: Coverage) {
        fn count<T: Ord>(counts: &mut BTreeMap<T, usize>, keys: impl IntoIterator<Item = T>) {
            keys.into_iter().for_each(|key| *counts.entry(key).or_default() += 1);
        }
        self.lawful += 1;
        count(&mut self.laws, coverage.laws);
        count(&mut self.edits, coverage.edits);
        count(&mut self.failures, coverage.failures);
        count(&mut self.types, coverage.types);
    }

    pub fn broken(&self) -> usize {
        self.violations.values().map(Vec::len).sum()
    }

    pub fn untried_laws(&self) -> Vec<Law> {
        Law::ALL.into_iter().filter(|law| !self.laws.contains_key(law)).collect()
    }

    pub fn untried_edits(&self) -> Vec<Edit> {
        Edit::ALL.into_iter().filter(|edit| !self.edits.contains_key(edit)).collect()
    }
}

fn line<T: Ord + fmt::Debug>(
    all: impl IntoIterator<Item = T>,
    counts: &BTreeMap<T, usize>,
) -> String {
    let entry = |key: T| format!("{key:?} {}", counts.get(&key).unwrap_or(&0)).replace('"', "");
    Vec::from_iter(all.into_iter().map(entry)).join(", ")
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "laws: {}", line(Law::ALL, &self.laws))?;
        writeln!(f, "edits: {}", line(Edit::ALL, &self.edits))?;
        writeln!(f, "failures: {}", line(Failure::KINDS, &self.failures))?;
        writeln!(f, "types acted on: {}", line(TYPES.keys().cloned(), &self.types))?;
        for ((law, rule), seeds) in &self.violations {
            writeln!(
                f,
                "{law:?}: {rule}: {} stories, such as {:?}",
                seeds.len(),
                &seeds[..seeds.len().min(12)]
            )?;
        }
        let (lawful, broken, discarded) = (self.lawful, self.broken(), self.discarded);
        write!(
            f,
            "{lawful} stories kept the laws, {broken} broke one, and {discarded} more were discarded"
        )
    }
}
