//! A bounded memory of secrets, which costs the same however fast they come.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sha2::{Digest as _, Sha256};

/// Values by a hash of their secret, each until its end or until newer ones crowd it out.
pub(super) struct Recent<T> {
    capacity: usize,
    /// The newer and the older. When the newer is full, it takes the older one's place.
    generations: Mutex<[Generation<T>; 2]>,
}

type Generation<T> = HashMap<[u8; 32], (T, Instant)>;

fn key(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

impl<T: Clone> Recent<T> {
    /// It keeps at least the last `capacity` values, and at most twice as many.
    pub fn new(capacity: usize) -> Self {
        Self { capacity, generations: Mutex::default() }
    }

    pub fn get(&self, secret: &str) -> Option<T> {
        let (key, generations) = (key(secret), self.generations.lock());
        let (value, end) = generations.iter().find_map(|generation| generation.get(&key))?;
        (*end > Instant::now()).then(|| value.clone())
    }

    pub fn put(&self, secret: &str, value: T, life: Duration) {
        let (key, Some(end)) = (key(secret), Instant::now().checked_add(life)) else { return };
        let [newer, older] = &mut *self.generations.lock();
        if newer.len() >= self.capacity {
            *older = std::mem::take(newer);
        }
        newer.insert(key, (value, end));
    }

    pub fn forget(&self, secret: &str) {
        let key = key(secret);
        for generation in self.generations.lock().iter_mut() {
            generation.remove(&key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_when_it_ends_is_forgotten_or_is_crowded_out() {
        let recent = Recent::new(2);
        for (secret, hours) in [("a", 1), ("b", 1), ("c", 1), ("d", 1), ("e", 0), ("f", 1)] {
            recent.put(secret, secret, Duration::from_secs(hours * 3600));
        }
        recent.forget("d");
        let kept = ["a", "b", "c", "d", "e", "f"].into_iter().filter_map(|it| recent.get(it));
        assert_eq!(Vec::from_iter(kept), ["c", "f"]);
    }
}
