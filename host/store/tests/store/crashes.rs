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
async fn a_full_disk_ends_leases_and_fails_writes_until_there_is_room() {
    let disk = MemoryDisk::new();
    let store = disk.open();
    let lease = store.lease("stack").await.unwrap();
    store.submit(put("durable", "")).durable().await.unwrap();
    let unsynced = store.submit(put("unsynced", ""));
    store.submit(Batch::new()).applied().await.unwrap();

    disk.fill_up();
    let error = store.submit(put("refused", "")).applied().await.unwrap_err();
    assert!(matches!(&error, Error::Failed(cause) if cause.contains("No space left")));
    assert_eq!(store.submit(Batch::new()).durable().await, Err(error.clone()));
    assert_eq!(store.lease("other").await.unwrap_err(), error);
    assert_eq!((store.check_health().await, lease.is_held()), (Err(error.clone()), false));
    assert!(store.get::<String>("durable").await.unwrap().is_some());

    disk.make_room();
    let other = store.lease("other").await.unwrap();
    other.submit(put("later", "")).durable().await.unwrap();
    assert_eq!((store.check_health().await, store.recoveries()), (Ok(()), 1));
    assert_eq!(unsynced.durable().await, Err(error));
    lease.submit(put("built on what is lost", "")).durable().await.unwrap_err();
    store.sync().await.unwrap();
    disk.crash(Unsynced::Lost);
    assert_eq!(keys_after_restart(&disk).await, ["durable", "later"]);
}
