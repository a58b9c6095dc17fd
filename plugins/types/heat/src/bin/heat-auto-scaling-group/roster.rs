//! Chooses the members that a scaling group of some size has.

use std::collections::BTreeSet;

use cresset_sdk::prelude::*;
use group::{Members, Slot, State};

/// The private data that counts the names given out so far.
const NAMES_GIVEN: &str = "names_given";

/// The private data that lists the members that are joining, until they all have.
const JOINING: &str = "joining";

/// What the name of a member starts with if it only serves during a rolling update.
const SPARE: &str = "spare-";

/// The names for members that only serve during a rolling update.
pub fn spare_names() -> impl Iterator<Item = String> {
    (1u64..).map(|number| format!("{SPARE}{number}"))
}

/// These without the spares that a failed rolling update has left.
fn regular(slots: &[Slot]) -> impl Iterator<Item = &Slot> {
    slots.iter().filter(|slot| !slot.name.starts_with(SPARE))
}

/// The members that were to join, and could not be made. The state alone does not tell:
/// a member whose replacement has failed looks the same, and its original still runs.
fn never_joined(members: &Members) -> Result<BTreeSet<String>> {
    let joining = BTreeSet::from_iter(context::data::<Vec<String>>(JOINING)?);
    let unmade = members.listed.iter().filter(|slot| slot.state <= State::Unmade);
    Ok(unmade.map(|slot| slot.name.clone()).filter(|name| joining.contains(name)).collect())
}

/// The size that a group has. A member that failed after it had joined still counts.
pub fn size(members: &Members) -> Result<usize> {
    Ok(regular(&members.listed).count().saturating_sub(never_joined(members)?.len()))
}

/// The names of the members that could stay.
pub fn candidates(members: &Members) -> Vec<String> {
    regular(&members.listed).chain(regular(&members.dropped)).map(|it| it.name.clone()).collect()
}

/// Who stays, leaves and joins.
pub struct Roster {
    /// The members that exist and stay: the failed ones, then from the oldest.
    pub staying: Vec<String>,
    /// The members that leave.
    pub leaving: BTreeSet<String>,
    /// The members to be made.
    pub joining: Vec<String>,
    never_joined: BTreeSet<String>,
    names_given: u64,
}

impl Roster {
    /// For a group that has these members and is to have `size`. Failed members leave
    /// first. Then come the `outdated` ones that a rolling update would reach last, and
    /// then the oldest.
    pub fn of(members: &Members, size: usize, outdated: &BTreeSet<String>) -> Result<Self> {
        let name = |slot: &Slot| slot.name.clone();
        let listed = || regular(&members.listed);
        let (mut failed, serving): (Vec<_>, Vec<_>) =
            listed().partition(|slot| slot.state != State::InService);
        let never_joined = never_joined(members)?;
        failed.sort_by_key(|slot| !never_joined.contains(&slot.name));
        let (stale, current): (Vec<_>, Vec<_>) =
            serving.into_iter().partition(|slot| outdated.contains(&slot.name));
        let in_order = failed.into_iter().chain(stale.into_iter().rev()).chain(current);
        let leaving: BTreeSet<_> =
            in_order.take(listed().count().saturating_sub(size)).map(name).collect();
        let mut staying: Vec<_> = listed().map(name).filter(|it| !leaving.contains(it)).collect();
        let returning = regular(&members.dropped).filter(|slot| slot.state == State::InService);
        staying.extend(returning.take(size - staying.len()).map(name));

        let taken: BTreeSet<_> = staying.iter().collect();
        let mut names_given = context::data::<Option<u64>>(NAMES_GIVEN)?.unwrap_or(0);
        let (seed, mut joining) = (seed(), Vec::new());
        while staying.len() + joining.len() < size {
            names_given += 1;
            joining.extend(Some(nth_name(&seed, names_given)).filter(|it| !taken.contains(it)));
        }
        Ok(Self { staying, leaving, joining, never_joined, names_given })
    }

    /// The members that the group ends up with.
    pub fn names(&self) -> Vec<String> {
        [&self.staying[..], &self.joining].concat()
    }

    /// Runs `apply`, which brings these members about, and keeps the records of who joins.
    pub fn carry_out(&self, apply: impl FnOnce() -> Result<()>) -> Result<()> {
        context::set_data(NAMES_GIVEN, self.names_given)?;
        let joining = self.never_joined.iter().chain(&self.joining);
        context::set_data(JOINING, joining.cloned().collect::<Value>())?;
        apply()?;
        context::set_data(JOINING, Value::Null)
    }
}

/// What tells this group's names from another's. It holds no id, since the preview of
/// a new group has other ids than the update that follows it.
fn seed() -> String {
    let path = context::stack_path();
    let resources = path.items("").iter().map(|step| step.text("/1"));
    [path.text("/0/0")].into_iter().chain(resources).collect::<Vec<_>>().join("/")
}

/// A name in Heat's form: 12 letters and digits, starting with a letter.
fn nth_name(seed: &str, number: u64) -> String {
    const SYMBOLS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    let mix = |state: u64, input: u64| {
        let product = (state ^ input).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ (product >> 29)
    };
    let bits = seed.bytes().map(u64::from).chain([number, 0, 0]).fold(1, mix);
    let symbol = |position: u64| {
        let mask = if position == 0 { 15 } else { 31 };
        char::from(SYMBOLS[(bits >> (5 * position) & mask) as usize])
    };
    (0..12).map(symbol).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_differ_by_group_and_by_number() {
        let of = |seed| (0..1000).map(move |number| nth_name(seed, number));
        let names: BTreeSet<_> = of("s/web").chain(of("s/wec")).collect();
        assert_eq!(names.len(), 2000);
        assert!(names.iter().all(|it| it.len() == 12 && it.starts_with(char::is_alphabetic)));
    }
}
