//! A bounded cache of what Keystone has said of a secret.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sha2::{Digest as _, Sha256};
use tokio::sync::OnceCell;

/// How long to keep a session that renews its own token. It bounds how stale its catalog gets.
pub(super) const SESSION_LIFE: Duration = Duration::from_secs(600);

/// How many such sessions to keep. Each holds a catalog, and work under way holds its own.
pub(super) const KEPT_SESSIONS: usize = 256;

/// Values by a hash of their secret, each until its end. A failure is not kept.
pub(super) struct Memo<T> {
    capacity: usize,
    entries: Mutex<HashMap<[u8; 32], Entry<T>>>,
}

type Entry<T> = Arc<OnceCell<(T, Instant)>>;

impl<T: Clone> Memo<T> {
    /// When it is full, the value that is nearest its end makes room.
    pub fn new(capacity: usize) -> Self {
        Self { capacity, entries: Mutex::default() }
    }

    /// The remembered value, or else the one that `ask` gives along with how long it holds.
    /// Requests that come together ask once.
    pub async fn get_or_ask<E>(
        &self,
        secret: &[u8],
        ask: impl Future<Output = Result<(T, Duration), E>>,
    ) -> Result<T, E> {
        let asked = Instant::now();
        let entry = self.entry(Sha256::digest(secret).into(), asked);
        let ask = async { ask.await.map(|(value, life)| (value, asked + life)) };
        Ok(entry.get_or_try_init(|| ask).await?.0.clone())
    }

    /// Makes the next request ask again.
    pub fn forget(&self, secret: &[u8]) {
        self.entries.lock().remove(&<[u8; 32]>::from(Sha256::digest(secret)));
    }

    fn entry(&self, key: [u8; 32], now: Instant) -> Entry<T> {
        let is_useful = |entry: &Entry<T>| match entry.get() {
            Some((_, end)) => *end > now,
            None => Arc::strong_count(entry) > 1,
        };
        let mut entries = self.entries.lock();
        if let Some(entry) = entries.get(&key).filter(|entry| is_useful(entry)) {
            return entry.clone();
        }
        // A miss costs a call to Keystone, beside which this sweep is nothing.
        entries.retain(|_, entry| is_useful(entry));
        if entries.len() >= self.capacity {
            let ends = entries.iter().filter_map(|(key, entry)| Some((entry.get()?.1, *key)));
            if let Some((_, nearest)) = ends.min() {
                entries.remove(&nearest);
            }
        }
        let entry = Entry::default();
        entries.insert(key, entry.clone());
        entry
    }
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use super::*;

    #[tokio::test]
    async fn only_a_live_success_is_remembered() {
        let memo = Memo::new(1);
        let ask = |answer: Result<(u8, u64), ()>| {
            memo.get_or_ask(b"token", ready(answer.map(|(n, life)| (n, Duration::from_secs(life)))))
        };
        assert_eq!(ask(Err(())).await, Err(()));
        assert_eq!(ask(Ok((1, 0))).await, Ok(1));
        assert_eq!(ask(Ok((2, 3600))).await, Ok(2));
        assert_eq!(ask(Ok((3, 3600))).await, Ok(2));
    }

    #[tokio::test]
    async fn a_full_memo_drops_the_value_nearest_its_end() {
        let memo = Memo::new(2);
        let ask = |secret: &'static [u8], value: u8, life| {
            memo.get_or_ask(secret, ready(Ok::<_, ()>((value, Duration::from_secs(life)))))
        };
        for (secret, life) in [(b"a", 7200), (b"b", 3600), (b"c", 7200)] {
            ask(secret, 1, life).await.unwrap();
        }
        assert_eq!([ask(b"a", 2, 0).await, ask(b"c", 2, 0).await], [Ok(1), Ok(1)]);
        assert_eq!(ask(b"b", 2, 0).await, Ok(2));
    }
}
