//! For a resource that is no object, but some entries in objects that others own, such as a router's
//! routes. It takes away only the entries that it has added, been handed, or
//! shares with a resource that has.

use cresset_sdk::prelude::*;

/// Private data: each entry that it holds, by its key.
const HELD: &str = "held";

/// One entry. Its properties are what must be remembered to take it away.
pub trait Entry: Property + Sized {
    /// Names it by ids, as a [`Claim`] does.
    fn key(&self) -> String;
    /// What it makes of the thing that the key names, if another entry could make something else of it.
    fn value(&self) -> &str {
        ""
    }
    /// The ids of the objects that cannot be deleted while it is there.
    fn supports(&self) -> Vec<&str>;
    /// Whether the cloud has it.
    fn is_there(&self) -> Result<bool>;
    /// Adds it.
    fn add(&self) -> Result<()>;
    /// Takes it away, if it is there.
    fn remove(&self) -> Result<()>;
}

/// The claims on some entries.
pub fn claims<T: Entry>(entries: &[T]) -> Vec<Claim> {
    let claim = |entry: &T| {
        entry.supports().into_iter().fold(Claim::new(entry.key(), entry.value()), Claim::on)
    };
    entries.iter().map(claim).collect()
}

/// The entries that it holds.
pub fn held<T: Entry>() -> Result<Vec<T>> {
    context::data::<Object>(HELD)?.values().map(T::from_value).collect()
}

/// Counts these entries as its own.
pub fn adopt<T: Entry>(entries: &[T]) -> Result<()> {
    let mut all: Object = context::data(HELD)?;
    all.extend(entries.iter().map(|entry| (entry.key(), entry.to_value())));
    context::set_data(HELD, all)
}

/// Adds the entries that are missing, and then takes its others away.
pub fn settle<T: Entry>(wanted: &[T]) -> Result<()> {
    let (inherited, own) = (claims::inherited(), context::data::<Object>(HELD)?);
    for entry in wanted {
        let is_missing = !entry.is_there()?;
        let key = entry.key();
        if is_missing
            || inherited.contains(&key)
            || (own.get(&key).is_none() && claims::is_shared(&key))
        {
            adopt(std::slice::from_ref(entry))?;
        }
        if is_missing {
            entry.add()?;
        }
    }
    let keys = Vec::from_iter(wanted.iter().map(Entry::key));
    release::<T>(|key| !keys.contains(key))
}

/// Takes away those of its entries whose keys pass a test, unless they are another's by now, or another's too.
pub fn release<T: Entry>(is_due: impl Fn(&String) -> bool) -> Result<()> {
    let (yielded, at_stake) = (claims::yielded(), claims::at_stake());
    let (due, kept): (Object, Object) =
        context::data::<Object>(HELD)?.into_iter().partition(|(key, _)| is_due(key));
    let is_needed =
        |key: &String| !at_stake.contains(key) && (yielded.contains(key) || claims::is_shared(key));
    for (_, entry) in due.iter().filter(|(key, _)| !is_needed(key)) {
        T::from_value(entry)?.remove()?;
    }
    context::set_data(HELD, kept)
}

/// The places in the list of those that the cloud has.
pub fn present<T: Entry>(wanted: &[T]) -> Result<Vec<usize>> {
    let look = |(at, entry): (usize, &T)| {
        entry.is_there().map(|is_there| is_there.then_some(at)).transpose()
    };
    wanted.iter().enumerate().filter_map(look).collect()
}
