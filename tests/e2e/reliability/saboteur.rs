//! Watches a host's calls to the cloud from inside it, and can cut its power between them.

use cresset_contract::{Call, Request};
use cresset_engine::{Interference, Observer};
use cresset_store::{MemoryDisk, Unsynced};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Notes the moments around a host's calls to the cloud, and cuts the power at one of them.
///
/// They are both sides of each write, and the near side of each read. A read changes nothing, so
/// its far side is the next moment or the next write to the store.
pub struct Saboteur {
    disk: MemoryDisk,
    state: Mutex<Moments>,
    has_moved: Notify,
}

#[derive(Default)]
struct Moments {
    passed: Vec<String>,
    writes: Vec<Write>,
    fatal: Option<usize>,
    /// The moment at which the disk fills up.
    full: Option<usize>,
}

/// A request that changes the cloud.
pub struct Write {
    /// The type that sent it.
    pub type_name: String,
    pub request: Request,
}

impl Saboteur {
    pub fn new(disk: MemoryDisk) -> Self {
        Self { disk, state: Mutex::default(), has_moved: Notify::new() }
    }

    pub fn moments(&self) -> Vec<String> {
        self.state.lock().passed.clone()
    }

    /// The writes since this was last asked.
    pub fn take_writes(&self) -> Vec<Write> {
        std::mem::take(&mut self.state.lock().writes)
    }

    /// Waits until so many moments have passed since the host first started.
    pub async fn reach(&self, moments: usize) {
        while self.state.lock().passed.len() < moments {
            self.has_moved.notified().await;
        }
    }

    /// Takes back a crash that has not struck yet.
    pub fn spare(&self) {
        self.state.lock().fatal = None;
    }

    pub fn fill_disk_at(&self, nth: usize) {
        self.state.lock().full = Some(nth);
    }

    pub fn crash_at(&self, nth: usize) {
        let mut state = self.state.lock();
        state.fatal = Some(state.passed.len() + nth);
    }

    fn pass(&self, moment: String) -> Interference {
        let mut state = self.state.lock();
        state.passed.push(moment);
        self.has_moved.notify_one();
        if state.full == Some(state.passed.len()) {
            self.disk.fill_up();
        }
        if state.fatal != Some(state.passed.len()) {
            return Interference::None;
        }
        self.disk.crash(Unsynced::Lost);
        Interference::Crash
    }
}

impl Observer for Saboteur {
    fn call(&self, _: &str, call: &Call) -> Interference {
        self.pass(match call {
            Call::Send(read) if !read.method.mutates() => format!("before GET {}", read.path),
            Call::Find { kind, .. }
            | Call::FindMarked { kind, .. }
            | Call::ListAll { kind, .. } => {
                format!("before a search for a {kind}")
            }
            Call::Wait { .. } => "before a wait".to_owned(),
            _ => return Interference::None,
        })
    }

    fn sending(&self, _: &str, request: &Request) -> Interference {
        self.pass(format!("before {} {}", request.method, request.path))
    }

    fn sent(&self, type_name: &str, request: &Request) -> Interference {
        let write = Write { type_name: type_name.to_owned(), request: request.clone() };
        self.state.lock().writes.push(write);
        self.pass(format!("after {} {}", request.method, request.path))
    }
}
