//! What the simulated disk keeps and loses. The engine's crash sweeps rest on it.

use cresset_store::{Batch, Error, MemoryDisk, Scan, Unsynced};

use crate::put;

async fn keys_after_restart(disk: &MemoryDisk) -> Vec<String> {
    disk.open().keys(Scan::prefix("")).await.unwrap()
}

#[tokio::test]
async fn a_crash_keeps_what_was_durable_and_a_prefix_of_the_rest() {
    for (unsynced, expected) in
        [(Unsynced::Lost, &["1", "2"][..]), (Unsynced::Kept, &["1", "2", "3"])]
    {
        let disk = MemoryDisk::new();
        let (store, crashed) = (disk.open(), disk.crashed());
        let lease = store.lease("stack").await.unwrap();
        disk.crash_at_write(4, unsynced);
        lease.submit(put("1", ""));
        lease.submit(put("2", ""));
        store.submit(Batch::new()).durable().await.unwrap();
        lease.submit(put("3", ""));
        lease.submit(put("4", ""));
        assert!(lease.submit(put("5", "")).durable().await.is_err());
        tokio::join!(crashed, lease.lost());
        assert!(store.get::<String>("1").await.is_err());
        assert_eq!(keys_after_restart(&disk).await, expected);
    }
}

#[tokio::test]
async fn a_disk_that_ignores_syncs_loses_durable_writes() {
    let disk = MemoryDisk::new();
    disk.ignore_syncs();
    disk.open().submit(put("1", "")).durable().await.unwrap();
    disk.crash(Unsynced::Lost);
    assert!(keys_after_restart(&disk).await.is_empty());
}

#[tokio::test]
async fn one_failed_write_fails_all_later_ones() {
    let disk = MemoryDisk::new();
    let store = disk.open();
    let lease = store.lease("stack").await.unwrap();
    store.submit(put("1", "")).durable().await.unwrap();
    disk.fill_up();
    let error = store.submit(put("2", "")).applied().await.unwrap_err();
    assert!(matches!(&error, Error::Failed(cause) if cause.contains("No space left")));
    disk.make_room();
    assert_eq!(store.submit(put("3", "")).applied().await, Err(error.clone()));
    assert_eq!(store.submit(Batch::new()).durable().await, Err(error.clone()));
    assert_eq!((store.failure(), lease.is_held()), (Some(error), false));
    assert_eq!(keys_after_restart(&disk).await, ["1"]);
}
