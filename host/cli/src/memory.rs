//! The process's allocator. With glibc's, the records of a large stack take over twice their size.

use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const INTERVAL: Duration = Duration::from_secs(1);

/// Hands freed memory back to the system, for ever. The allocator does so by itself only while it
/// is in use, so a server would keep its peak when the work has ended.
pub async fn give_back() {
    loop {
        tokio::time::sleep(INTERVAL).await;
        mimalloc::collect(false);
    }
}
