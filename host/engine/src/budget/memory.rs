//! Counts the memory that a project's work holds.
//!
//! Whoever keeps a value across a wait holds a [`Charge`] for it, by an estimate of its size.
//! Charges are put on a [`Tab`], and the tabs that are in use count against the project's [`Pool`].
//! What one computation needs only while it runs is bounded by the limits on templates, and a
//! project has few large ones at a time.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::{Error, Result};

/// One project's memory.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Level>);

#[derive(Default)]
struct Level {
    limit: u64,
    used: u64,
    /// One tab is overdrawn.
    is_lent: bool,
}

impl Pool {
    pub fn set_limit(&self, bytes: u64) {
        self.0.lock().limit = bytes;
    }

    pub fn used(&self) -> u64 {
        self.0.lock().used
    }
}

impl Level {
    fn refusal(&self) -> Error {
        Error::OverLimit(format!(
            "this needs more memory than the project may use at one time (memory_bytes = {}): \
             make it smaller, or try again when the project's other work has ended",
            self.limit
        ))
    }
}

/// The charges for one root stack's records, or for a project's passing work.
///
/// A stack that is stored must always open, or it could not be deleted. So one tab at a time may
/// be overdrawn: it then leaves the pool to the project's other work, and can be of any size.
pub(crate) struct Tab {
    pool: Arc<Pool>,
    /// It is locked before the pool.
    balance: Mutex<Balance>,
}

#[derive(Default)]
struct Balance {
    bytes: u64,
    users: usize,
    is_overdrawn: bool,
}

impl Balance {
    /// How much of it counts against the pool.
    fn pooled(&self) -> u64 {
        if self.users > 0 && !self.is_overdrawn { self.bytes } else { 0 }
    }
}

/// What to do with a charge for which the pool has no room.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfFull {
    Refuse,
    Overdraw,
    Exceed,
}

impl Tab {
    /// A tab that counts only while it [is in use](Self::enter).
    pub fn new(pool: &Arc<Pool>) -> Arc<Self> {
        Arc::new(Self { pool: pool.clone(), balance: Mutex::default() })
    }

    /// A tab that always counts.
    pub fn open(pool: &Arc<Pool>) -> Arc<Self> {
        let tab = Self::new(pool);
        tab.balance.lock().users = 1;
        tab
    }

    pub fn enter(self: &Arc<Self>) -> Result<TabUse> {
        self.change(IfFull::Overdraw, |balance| balance.users += 1)?;
        Ok(TabUse(self.clone()))
    }

    pub fn no_charge(self: &Arc<Self>) -> Charge {
        Charge { tab: self.clone(), bytes: 0 }
    }

    pub fn bytes(&self) -> u64 {
        self.balance.lock().bytes
    }

    /// Refuses to let a stack grow that is too large already.
    pub fn check(&self) -> Result<()> {
        let (balance, level) = (self.balance.lock(), self.pool.0.lock());
        if balance.bytes > level.limit { Err(level.refusal()) } else { Ok(()) }
    }

    fn change(&self, if_full: IfFull, change: impl FnOnce(&mut Balance)) -> Result<()> {
        let (balance, level) = (&mut *self.balance.lock(), &mut *self.pool.0.lock());
        let mut new = Balance { ..*balance };
        change(&mut new);
        let others = level.used - balance.pooled();
        if new.pooled() > balance.pooled() && others + new.pooled() > level.limit {
            match if_full {
                IfFull::Exceed => {}
                IfFull::Overdraw if !level.is_lent => new.is_overdrawn = true,
                IfFull::Overdraw | IfFull::Refuse => return Err(level.refusal()),
            }
        }
        new.is_overdrawn &= new.users > 0;
        if new.is_overdrawn != balance.is_overdrawn {
            level.is_lent = new.is_overdrawn;
        }
        level.used = others + new.pooled();
        *balance = new;
        Ok(())
    }
}

/// Has a tab count until it is dropped.
pub(crate) struct TabUse(pub Arc<Tab>);

impl Drop for TabUse {
    fn drop(&mut self) {
        self.0.change(IfFull::Exceed, |balance| balance.users -= 1).ok();
    }
}

/// Bytes that count against a project until it is dropped.
pub struct Charge {
    tab: Arc<Tab>,
    bytes: u64,
}

impl Charge {
    /// Adds to it, unless the project has no room.
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        self.set(IfFull::Refuse, self.bytes.saturating_add(bytes as u64))
    }

    /// Sets it for something that must be held, whether the project has room or not.
    pub fn resize(&mut self, bytes: usize) {
        self.set(IfFull::Exceed, bytes as u64).ok();
    }

    /// Sets it for something that has been read from the store, which may overdraw its tab.
    pub(crate) fn resize_for_stored(&mut self, bytes: usize) -> Result<()> {
        self.set(IfFull::Overdraw, bytes as u64)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes as usize
    }

    pub(crate) fn is_on(&self, tab: &Arc<Tab>) -> bool {
        Arc::ptr_eq(&self.tab, tab)
    }

    fn set(&mut self, if_full: IfFull, bytes: u64) -> Result<()> {
        if bytes != self.bytes {
            let old = self.bytes;
            self.tab.change(if_full, |balance| balance.bytes = balance.bytes - old + bytes)?;
            self.bytes = bytes;
        }
        Ok(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pool() -> Arc<Pool> {
        let pool = Arc::<Pool>::default();
        pool.set_limit(100);
        pool
    }

    #[test]
    fn the_limit_covers_the_sum_and_a_refusal_costs_nothing() {
        let pool = pool();
        let [mut first, mut second] = [(); 2].map(|()| Tab::open(&pool).no_charge());
        first.grow(60).unwrap();
        assert!(second.grow(60).unwrap_err().to_string().contains("memory_bytes = 100"));
        assert_eq!(pool.used(), 60);
        drop(first);
        second.grow(100).unwrap();
    }

    #[test]
    fn one_stored_stack_at_a_time_opens_whatever_its_size() {
        let pool = pool();
        let [first, second] = [(); 2].map(|()| Tab::new(&pool).enter().unwrap());
        let (mut large, mut other) = (first.0.no_charge(), second.0.no_charge());
        large.resize_for_stored(500).unwrap();
        assert_eq!(pool.used(), 0);
        assert!(first.0.check().is_err());
        assert!(other.resize_for_stored(500).is_err());
        other.resize_for_stored(100).unwrap();
        drop(first);
        other.resize_for_stored(500).unwrap();
    }

    #[test]
    fn a_tab_counts_only_while_it_is_in_use() {
        let pool = pool();
        let tab = Tab::new(&pool);
        let (using, mut charge) = (tab.enter().unwrap(), tab.no_charge());
        charge.grow(70).unwrap();
        drop(using);
        assert_eq!((pool.used(), tab.bytes()), (0, 70));
        let _using = tab.enter().unwrap();
        assert_eq!(pool.used(), 70);
    }
}
