//! Values and locks by key, which exist only while they are in use.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use cresset_store::{Lease, Store};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

/// Values that exist for as long as anyone uses them, by key.
pub struct Shared<T>(Mutex<HashMap<String, Weak<T>>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Shared<T> {
    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        self.0.lock().get(key)?.upgrade()
    }

    pub fn get_or(&self, key: &str, make: impl FnOnce() -> T) -> Arc<T> {
        let mut values = self.0.lock();
        if let Some(value) = values.get(key).and_then(Weak::upgrade) {
            return value;
        }
        // Clearing out only when the map would grow keeps the cost per key constant.
        if values.len() == values.capacity() {
            values.retain(|_, value| value.strong_count() > 0);
            let live = values.len();
            values.reserve(live);
        }
        let value = Arc::new(make());
        values.insert(key.to_owned(), Arc::downgrade(&value));
        value
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        self.0.lock().values().filter_map(Weak::upgrade).collect()
    }
}

/// A lock for each key.
pub type Locks = Shared<tokio::sync::Mutex<()>>;

/// Holds one of [`Locks`].
pub type Held = OwnedMutexGuard<()>;

impl Locks {
    pub fn lock(&self, key: &str) -> impl Future<Output = Held> + use<> {
        self.get_or(key, Default::default).lock_owned()
    }

    /// Takes a key's lock on this host, and then against all hosts that share the store. So only
    /// the first in this host's queue asks the store.
    pub async fn lock_everywhere(
        &self,
        store: &Store,
        key: &str,
    ) -> Result<HeldEverywhere, cresset_store::Error> {
        let here = self.lock(key).await;
        Ok(HeldEverywhere {
            lease: store.wait_for_lease(&format!("lock/{key}")).await?,
            _here: here,
        })
    }
}

/// Holds one of [`Locks`] against all hosts, until it is dropped or this host is taken for dead.
/// The next holder sees all that this host had submitted to the store by then.
pub struct HeldEverywhere {
    // It comes first so that it is dropped first, and is free for the next in the queue.
    pub lease: Lease,
    _here: Held,
}
