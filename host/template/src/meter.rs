//! Counts the steps of all the parsing and evaluation that is done for one request or operation.
//!
//! A step is about the work of copying one small value. Evaluation never waits, so the count
//! belongs to the thread for as long as [`Meter::run`] lasts, and code at any depth can add to it.
//! Once the steps have run out, the rest of the work is cut short and its result is thrown away.
//! So nothing that is computed from then on may be kept in a cache.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::Diagnostic;

/// Reading or copying so many bytes is one step.
pub(crate) const BYTES_PER_STEP: usize = 64;

/// Parsing so many bytes is one step.
pub(crate) const PARSED_PER_STEP: usize = 2;

/// The steps of one piece of work.
#[derive(Clone, Copy)]
struct Count {
    spent: u64,
    most: u64,
}

thread_local! {
    static COUNT: Cell<Option<Count>> = const { Cell::new(None) };
    /// Set from another thread, once nobody waits for the work any more.
    static UNWANTED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Puts back the count of the work around, also after a panic.
struct Outer(Option<Count>);

impl Drop for Outer {
    fn drop(&mut self) {
        COUNT.set(self.0);
        UNWANTED.set(None);
    }
}

/// A budget of steps.
#[derive(Debug)]
pub struct Meter {
    limit: AtomicU64,
    spent: AtomicU64,
}

impl Meter {
    /// A budget of which nothing is spent.
    pub fn new(limit: u64) -> Self {
        Self { limit: limit.into(), spent: 0.into() }
    }

    /// Forgets what has been spent.
    pub fn restart(&self, limit: u64) {
        self.limit.store(limit, Relaxed);
        self.spent.store(0, Relaxed);
    }

    /// Runs work within what is left of the budget.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Result<T, Diagnostic> {
        let (value, spent) = counted(self.left(), work);
        self.spent.fetch_add(spent, Relaxed);
        value.ok_or_else(|| {
            let limit = self.limit.load(Relaxed);
            let message = format!("the templates take more than the limit of {limit} steps");
            Diagnostic::over_limit(message, "max_steps")
        })
    }

    /// The same, but the steps run out at once when `unwanted` is set.
    pub fn run_unless<T>(
        &self,
        unwanted: Arc<AtomicBool>,
        work: impl FnOnce() -> T,
    ) -> Result<T, Diagnostic> {
        UNWANTED.set(Some(unwanted));
        self.run(work)
    }

    /// Runs work, if it takes at most so many steps. Otherwise nothing is spent.
    pub fn run_within<T>(&self, most: u64, work: impl FnOnce() -> T) -> Option<T> {
        let (value, spent) = counted(self.left().min(most), work);
        value.inspect(|_| {
            self.spent.fetch_add(spent, Relaxed);
        })
    }

    /// Whether no step is left.
    pub fn is_spent(&self) -> bool {
        self.left() == 0
    }

    fn left(&self) -> u64 {
        self.limit.load(Relaxed).saturating_sub(self.spent.load(Relaxed))
    }
}

fn counted<T>(most: u64, work: impl FnOnce() -> T) -> (Option<T>, u64) {
    let _outer = Outer(COUNT.replace(Some(Count { spent: 0, most })));
    let value = work();
    let spent = COUNT.get().map_or(0, |count| count.spent);
    ((spent <= most).then_some(value), spent.min(most))
}

/// Pays for work before it is done. With no meter running, all work is free.
pub(crate) fn spend(steps: usize) -> Result<(), Diagnostic> {
    let Some(Count { spent, most }) = COUNT.get() else { return Ok(()) };
    let is_unwanted = UNWANTED.with_borrow(|it| it.as_ref().is_some_and(|it| it.load(Relaxed)));
    let spent = if is_unwanted { u64::MAX } else { spent.saturating_add(steps as u64) };
    COUNT.set(Some(Count { spent, most }));
    if spent > most {
        return Err(Diagnostic::over_limit("the steps have run out".to_owned(), "max_steps"));
    }
    Ok(())
}

/// Whether the work under way has been cut short.
pub(crate) fn has_run_out() -> bool {
    COUNT.get().is_some_and(|count| count.spent > count.most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_covers_the_sum_of_all_runs() {
        let meter = Meter::new(10);
        assert!(meter.run(|| spend(6)).is_ok());
        let error = meter.run(|| spend(6).is_ok()).unwrap_err();
        assert!(error.to_string().contains("max_steps"), "{error}");
        assert!(spend(usize::MAX).is_ok());
    }

    #[test]
    fn work_that_nobody_waits_for_is_cut_short() {
        let (meter, unwanted) = (Meter::new(10), Arc::new(AtomicBool::new(false)));
        let result = meter.run_unless(unwanted.clone(), || {
            assert!(spend(1).is_ok());
            unwanted.store(true, Relaxed);
            assert!(spend(1).is_err());
        });
        assert!(result.is_err());
    }

    #[test]
    fn a_trial_that_takes_too_long_costs_nothing() {
        let meter = Meter::new(10);
        assert!(meter.run_within(5, || spend(6)).is_none());
        assert!(meter.run(|| spend(10)).is_ok());
    }
}
