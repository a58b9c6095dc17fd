//! What the end-to-end tests share. A test starts with a [`Site`]:
//!
//! ```ignore
//! let site = Site::new();
//! let before = site.inventory();
//! let stack = site.stack("web");
//! stack.create(TEMPLATE).ok();
//! let server = site.cloud().get("compute", &format!("/servers/{}", stack.physical_id("server")));
//! assert_eq!(server["server"]["status"], "ACTIVE");
//! stack.delete().ok();
//! assert_eq!(site.inventory(), before);
//! ```

mod cloud;
mod http;
mod process;
mod server;
mod service;
mod site;
mod stack;
mod terminal;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use cloud::Cloud;
pub use http::{Http, Reply};
pub use process::{Outcome, Process};
pub use server::{Server, free_address};
pub use service::{Seen, Service};
pub use site::Site;
pub use stack::Stack;
pub use terminal::Terminal;

/// How long anything may take before a test gives up on it. It only ends a hang: no test measures time.
pub const PATIENCE: Duration = Duration::from_secs(600);

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Waits until `check` gives something. `what` completes "gave up waiting for".
#[track_caller]
pub fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(500)),
        );
    }
}

/// Waits until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Asserts that a committed file holds this text. With `BLESS` set, it writes the file instead.
#[track_caller]
pub fn assert_file_holds(path: &Path, text: &str) {
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, text).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap_or_default();
    assert!(committed == text, "{} differs; BLESS=1 would write:\n{text}", path.display());
}

/// The fixture of a built-in plugin, or with `.stories` what the generator of updates knows of it.
pub fn builtin_fixture(plugin: &str, kind: &str) -> PathBuf {
    let service = plugin.split('-').next().unwrap();
    repository(&format!("plugins/types/{service}/fixtures/{plugin}{kind}.yaml"))
}
