//! The embedded store's files.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cresset_store::{Error, Store};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::{Place, everything, get, noise, put};

fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                [(path.clone(), fs::read(path).unwrap())].into()
            }
        })
        .collect()
}

/// A closed store with twenty records, each from a sync of its own. One is longer than a page of sled's.
async fn used_place() -> Place {
    let place = Place::embedded();
    let store = place.open().await;
    for number in 0..20 {
        let length = if number == 19 { 240_000 } else { 80 };
        let value = noise(&mut StdRng::seed_from_u64(number), length) + "hunter2";
        store.submit(put(&format!("key/{number}"), &value)).durable().await.unwrap();
    }
    store.close().await;
    place
}

#[tokio::test]
async fn a_second_opener_is_locked_out_until_the_first_closes() {
    let place = Place::embedded();
    let first = Store::open_dir(place.home()).unwrap();
    assert_eq!(Store::open_dir(place.home()).unwrap_err(), Error::Locked);
    first.submit(put("key", "value"));
    first.close().await;
    assert_eq!(get(&Store::open_dir(place.home()).unwrap(), "key").await.unwrap(), "value");
}

#[tokio::test]
async fn the_files_are_private_and_hold_no_value_in_the_clear() {
    let place = used_place().await;
    let mode = |name| fs::metadata(place.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("store"), mode("store.key")), (0o700, 0o600));
    for (path, bytes) in files(place.home()) {
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"), "{path:?}");
    }
}

#[tokio::test]
async fn long_values_stay_out_of_blob_files() {
    assert!(files(&used_place().await.path("store/data/blobs")).is_empty());
}

#[tokio::test]
async fn a_newer_store_is_refused_untouched() {
    let place = used_place().await;
    fs::write(place.path("store/format"), "99\n").unwrap();
    let before = files(place.home());
    let newer = Error::NewerFormat { found: 99, supported: cresset_store::FORMAT };
    assert_eq!(place.try_open().await.unwrap_err(), newer);
    assert!(files(place.home()) == before);
}

#[tokio::test]
async fn a_damaged_store_is_never_taken_for_a_smaller_one() {
    type Damage = fn(&Path);
    let damages: [(&str, Damage); 5] = [
        ("no data", |data| fs::remove_dir_all(data).unwrap()),
        ("an empty log", |data| fs::write(data.join("db"), "").unwrap()),
        ("a log of noise", |data| fs::write(data.join("db"), vec![0x5a; 600_000]).unwrap()),
        ("a log cut short", |data| {
            fs::write(data.join("db"), &fs::read(data.join("db")).unwrap()[..2000]).unwrap()
        }),
        ("a changed byte", |data| {
            let mut log = fs::read(data.join("db")).unwrap();
            log[1500] ^= 0xff;
            fs::write(data.join("db"), log).unwrap();
        }),
    ];
    for (name, damage) in damages {
        let place = used_place().await;
        damage(&place.path("store/data"));
        for attempt in 0..2 {
            match place.try_open().await {
                Err(error) => assert!(
                    matches!(error, Error::Damaged(_)),
                    "{name}, attempt {attempt}: {error}"
                ),
                Ok(store) => {
                    panic!("{name}, attempt {attempt}: {} records", everything(&store).await.len())
                }
            }
        }
    }
}

#[tokio::test]
async fn a_store_opens_after_a_kill_in_the_middle_of_opening_it() {
    let place = used_place().await;
    fs::write(place.path("store/data/snap.00000000000FFFFF.generating"), "").unwrap();
    assert_eq!(everything(&place.open().await).await.len(), 20);
}
