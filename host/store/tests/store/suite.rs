//! What every back end must do.

use std::collections::BTreeMap;
use std::fs;

use cresset_store::{Batch, Error, MAX_KEY_BYTES, Scan, restore, verify_backup};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::{Place, everything, get, is_text, noise, put, put_new};

macro_rules! on_both_back_ends {
    ($($name:ident,)*) => {
        mod embedded {
            $(#[tokio::test]
            async fn $name() {
                super::$name(crate::Place::embedded()).await;
            })*
        }
        mod postgres {
            $(#[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn $name() {
                super::$name(crate::Place::postgres()).await;
            })*
        }
    };
}

on_both_back_ends! {
    pipelined_batches_and_scans_agree_with_a_map,
    a_conflict_writes_nothing_and_spares_its_neighbours,
    what_was_submitted_survives_a_close,
    sizes_add_up_to_what_is_stored,
    a_long_scan_is_one_instant,
    a_lease_has_one_holder_until_it_is_dropped,
    a_failed_batch_ends_its_lease_alone,
    a_notification_follows_the_writes_before_it,
    a_value_of_the_wrong_type_is_not_quoted,
    a_missing_or_wrong_key_is_an_error,
    rotation_changes_the_key_under_running_writes,
    a_backup_is_one_instant_and_restores_anywhere,
    a_bad_backup_restores_nothing,
    a_repetitive_value_takes_little_space,
    a_compaction_changes_no_record,
    a_record_that_does_not_decode_is_reported_and_still_restored,
}

/// Short keys from few characters, so that they often collide and are prefixes of each other.
fn random_key(random: &mut StdRng) -> String {
    (0..random.random_range(1..4))
        .map(|_| ['\0', '/', 'a', 'é', char::MAX][random.random_range(0..5)])
        .collect()
}

async fn pipelined_batches_and_scans_agree_with_a_map(place: Place) {
    let (store, mut model, random) =
        (place.open().await, BTreeMap::new(), &mut StdRng::seed_from_u64(1));
    for step in 0..2000 {
        let (mut batch, mut next) = (Batch::new(), model.clone());
        for _ in 0..random.random_range(0..4) {
            let key = random_key(random);
            match random.random_range(0..12) {
                0 => {
                    next.retain(|other: &String, _| !other.starts_with(&key));
                    batch.delete_prefix(key);
                }
                1..3 => {
                    next.remove(&key);
                    batch.delete(key);
                }
                _ => batch.put(&key, next.entry(key.clone()).insert_entry(step.to_string()).get()),
            }
        }
        let required = random.random_bool(0.2).then(|| random_key(random));
        required.iter().for_each(|key| batch.require_absent(key));
        if required.is_none_or(|key| !model.contains_key(&key)) {
            model = next;
        }
        store.submit(batch);
        if random.random_bool(0.1) {
            let (prefix, after, before) =
                (&random_key(random), &random_key(random), &random_key(random));
            let between =
                model.keys().filter(|key| *key > after && *key < before).rev().take(3).cloned();
            let scan = Scan::prefix("").after(after).before(before).reverse().limit(3);
            assert_eq!(store.keys(scan).await.unwrap(), Vec::from_iter(between), "step {step}");
            let prefixed = model.clone().into_iter().filter(|(key, _)| key.starts_with(prefix));
            assert_eq!(
                store.scan(Scan::prefix(prefix)).await.unwrap(),
                Vec::from_iter(prefixed),
                "step {step}"
            );
        }
    }
    assert_eq!(everything(&store).await, Vec::from_iter(model));
}

async fn a_conflict_writes_nothing_and_spares_its_neighbours(place: Place) {
    let store = place.open().await;
    let mut loser = put_new("name", "second");
    loser.put("other", "second");
    let receipts = [put_new("name", "first"), loser, put("later", "third")]
        .map(|batch| store.submit(batch).durable());
    assert_eq!(futures::future::join_all(receipts).await, [Ok(()), Err(Error::Conflict), Ok(())]);
    assert_eq!(store.keys(Scan::prefix("")).await.unwrap(), ["later", "name"]);
    assert_eq!(get(&store, "name").await.unwrap(), "first");
}

async fn what_was_submitted_survives_a_close(place: Place) {
    let (store, large) = (place.open().await, noise(&mut StdRng::seed_from_u64(3), 600_000));
    let longest_key: String =
        (0..MAX_KEY_BYTES / 8).map(|_| format!("{:08x}", rand::random::<u32>())).collect();
    store.submit(put(&longest_key, &large));
    store.close().await;
    assert_eq!(store.submit(put("late", "")).durable().await, Err(Error::Closed));
    assert_eq!(everything(&place.open().await).await, [(longest_key, large)]);
}

async fn a_long_scan_is_one_instant(place: Place) {
    const KEYS: usize = 5000;
    let (store, key) = (place.open().await, |number| format!("key/{number:04}"));
    let set = |numbers: &mut dyn Iterator<Item = usize>, round: usize| {
        let mut batch = Batch::new();
        numbers.for_each(|number| batch.put(key(number), &round));
        store.submit(batch).applied()
    };
    set(&mut (0..KEYS), 0).await.unwrap();
    let last = store.keys(Scan::prefix("key/").reverse().limit(KEYS - 1)).await.unwrap();
    assert_eq!(last, Vec::from_iter((1..KEYS).rev().map(key)));
    let writing = async {
        for round in 1.. {
            set(&mut [0, KEYS - 1].into_iter(), round).await.unwrap();
        }
    };
    let reading = async {
        for _ in 0..10 {
            let all = store.scan::<usize>(Scan::prefix("key/")).await.unwrap();
            assert_eq!((all.len(), all[0].1), (KEYS, all[KEYS - 1].1));
        }
    };
    tokio::select! { () = writing => {}, () = reading => {} }
}

async fn sizes_add_up_to_what_is_stored(place: Place) {
    let (store, random) = (place.open().await, &mut StdRng::seed_from_u64(2));
    let size = async |scan| store.size(scan).await.unwrap();
    assert_eq!(size(Scan::prefix("")).await, 0);
    let mut batch = put("a/short", "four");
    batch.delete("gone");
    assert_eq!(batch.bytes(), 7 + 6);
    batch.put("z/long", &noise(random, 30_000));
    assert_eq!(batch.bytes(), 7 + 6 + 6 + 30_002);
    store.submit(batch);

    let (short, long) = (size(Scan::prefix("a/")).await, size(Scan::prefix("z/")).await);
    assert!((13..100).contains(&short) && (15_000..30_100).contains(&long), "{short}, {long}");
    assert_eq!(store.verify(is_text).await.unwrap().bytes, short + long);
    assert_eq!(size(Scan::prefix("").limit(2)).await, short + long);
    assert_eq!(size(Scan::prefix("").reverse().limit(1)).await, long);
}

async fn a_lease_has_one_holder_until_it_is_dropped(place: Place) {
    let store = place.open().await;
    let first = store.lease("stack").await.unwrap();
    assert_eq!(store.lease("stack").await.unwrap_err(), Error::Held { name: "stack".into() });
    first.submit(put("key", "first"));
    drop(first);
    let second = store.lease("stack").await.unwrap();
    assert_eq!(get(&store, "key").await.unwrap(), "first");
    assert!(second.is_held());
    assert_eq!(Vec::from_iter(store.leases("st").await.unwrap()), ["stack"]);
    assert!(store.leases("other").await.unwrap().is_empty());
    store.close().await;
    second.lost().await;
    assert!(!second.is_held());
}

async fn a_failed_batch_ends_its_lease_alone(place: Place) {
    let store = place.open().await;
    let (lease, other) = (store.lease("a").await.unwrap(), store.lease("b").await.unwrap());
    lease.submit(put("taken", ""));
    assert_eq!(lease.submit(put_new("taken", "")).applied().await, Err(Error::Conflict));
    assert!(lease.is_held());
    lease.submit(put(&"k".repeat(MAX_KEY_BYTES + 1), ""));
    assert!(matches!(
        lease.submit(put("built on it", "")).durable().await,
        Err(Error::Record { .. })
    ));
    lease.lost().await;
    other.submit(put("unrelated", "")).durable().await.unwrap();
    assert_eq!(store.keys(Scan::prefix("")).await.unwrap(), ["taken", "unrelated"]);
}

async fn a_notification_follows_the_writes_before_it(place: Place) {
    let store = place.open().await;
    let (mut heard, mut other) = (store.subscribe("topic"), store.subscribe("other"));
    let too_long_to_relay = "x".repeat(10_000);
    store.submit(put("key", "value"));
    store.notify("topic", &too_long_to_relay);
    assert_eq!(heard.recv().await.unwrap(), too_long_to_relay);
    assert_eq!(get(&store, "key").await.unwrap(), "value");
    assert!(other.try_recv().is_err());
}

async fn a_value_of_the_wrong_type_is_not_quoted(place: Place) {
    let store = place.open().await;
    store.submit(put("key", "hunter2"));
    let message = store.get::<u32>("key").await.unwrap_err().to_string();
    assert!(message.contains("\"key\"") && !message.contains("hunter2"), "{message}");
}

async fn a_missing_or_wrong_key_is_an_error(place: Place) {
    let store = place.open().await;
    store.submit(put("key", "value"));
    store.close().await;
    let (file, keys) =
        (place.path("store.key"), fs::read_to_string(place.path("store.key")).unwrap());
    let (id, secret) = keys.lines().last().unwrap().split_once(' ').unwrap();

    fs::remove_file(&file).unwrap();
    assert!(place.refusal().await.contains("it is missing"));
    assert!(!file.exists(), "no new key may take its place");
    fs::write(&file, format!("00000000 {secret}")).unwrap();
    assert!(place.refusal().await.contains(&format!("lacks the key {id}")));
    fs::write(&file, format!("{id} {}", "0".repeat(64))).unwrap();
    assert!(place.refusal().await.contains("is not the one that encrypted"));
    fs::write(&file, "nonsense").unwrap();
    assert!(place.refusal().await.contains("line 1 is not a key"));

    fs::write(&file, &keys).unwrap();
    assert_eq!(get(&place.open().await, "key").await.unwrap(), "value");
}

async fn rotation_changes_the_key_under_running_writes(place: Place) {
    let store = place.open().await;
    let key = |number: usize| format!("key/{number:04}");
    (0..600).for_each(|number| drop(store.submit(put(&key(number), "old"))));
    let prepared = store.add_key().await.unwrap();
    assert_ne!(store.verify(is_text).await.unwrap().current_key, prepared);
    let overwriting = async {
        for number in (0..600).step_by(10) {
            store.submit(put(&key(number), "new")).applied().await.unwrap();
        }
    };
    let (report, ()) = tokio::join!(store.rotate_key(), overwriting);
    assert_eq!(report.unwrap().keys, [(prepared, 600)].into());
    let second = store.rotate_key().await.unwrap().current_key;
    assert_ne!(second, prepared);
    store.close().await;

    let keys = fs::read_to_string(place.path("store.key")).unwrap();
    fs::write(place.path("store.key"), keys.lines().last().unwrap()).unwrap();
    let expected = (0..600)
        .map(|number| (key(number), if number % 10 == 0 { "new" } else { "old" }.to_owned()));
    assert_eq!(everything(&place.open().await).await, Vec::from_iter(expected));
}

/// Goes from the embedded store to the one under test, and back.
async fn a_backup_is_one_instant_and_restores_anywhere(place: Place) {
    let source = Place::embedded();
    let (store, backup) = (source.open().await, source.path("backup"));
    let set_all = |round: usize| {
        let mut batch = Batch::new();
        (0..300).for_each(|number| batch.put(format!("key/{number}"), &format!("secret {round}")));
        store.submit(batch).applied()
    };
    set_all(0).await.unwrap();
    let writing = async {
        for round in 1..5 {
            set_all(round).await.unwrap();
        }
    };
    tokio::join!(writing, store.back_up(&backup)).1.unwrap();
    fs::copy(source.path("store.key"), place.path("store.key")).unwrap();

    assert_eq!(restore(&place.config, place.home(), &backup).await.unwrap().records, 300);
    let restored = place.open().await;
    let records = everything(&restored).await;
    assert!(records.len() == 300 && records.iter().all(|(_, value)| *value == records[0].1));
    restored.back_up(&place.path("again")).await.unwrap();
    assert_eq!(fs::read(place.path("again")).unwrap(), fs::read(&backup).unwrap());
    restored.close().await;

    let refusal = restore(&place.config, place.home(), &backup).await.unwrap_err().to_string();
    assert!(refusal.contains("the store holds data"), "{refusal}");
}

async fn a_bad_backup_restores_nothing(place: Place) {
    let source = Place::embedded();
    let (store, backup) = (source.open().await, source.path("backup"));
    store.submit(put("a", "1"));
    store.submit(put("b", "2"));
    store.back_up(&backup).await.unwrap();
    let refusal =
        async || restore(&place.config, place.home(), &backup).await.unwrap_err().to_string();
    assert!(refusal().await.contains("it is missing"));
    fs::copy(source.path("store.key"), place.path("store.key")).unwrap();
    assert_eq!(
        verify_backup(&place.config, place.home(), &backup, is_text).await.unwrap().records,
        2
    );

    let text = fs::read_to_string(&backup).unwrap();
    let without_line = |gone: usize| {
        text.split_inclusive('\n')
            .enumerate()
            .filter(|(at, _)| *at != gone)
            .map(|(_, line)| line)
            .collect::<String>()
    };
    let cases = [
        (without_line(0), "is not a Cresset backup"),
        (without_line(1), "checksum does not match"),
        (without_line(4), "cut short at line 5"),
        (format!("{{\"cresset_backup\":99}}\n{}", without_line(0)), "has format 99"),
    ];
    for (altered, message) in cases {
        fs::write(&backup, altered).unwrap();
        assert!(refusal().await.contains(message), "{message}");
    }
    assert_eq!(everything(&place.open().await).await, []);
}

async fn a_repetitive_value_takes_little_space(place: Place) {
    let (store, script) = (place.open().await, "echo again\n".repeat(100_000));
    store.submit(put("script", &script));
    assert!(store.size(Scan::prefix("")).await.unwrap() < 2000);
    assert_eq!(get(&store, "script").await.unwrap(), script);
}

async fn a_compaction_changes_no_record(place: Place) {
    let (store, random) = (place.open().await, &mut StdRng::seed_from_u64(4));
    for number in 0..200 {
        store.submit(put(&format!("key/{number:03}"), &noise(random, number * 100)));
    }
    store.delete_gradually(Scan::prefix("key/1")).await.unwrap();
    let (before, lease) = (everything(&store).await, store.lease("stack").await.unwrap());
    store.compact().await.unwrap();
    assert_eq!(everything(&store).await, before);
    lease.submit(put("later", "")).durable().await.unwrap();
}

async fn a_record_that_does_not_decode_is_reported_and_still_restored(place: Place) {
    let source = Place::embedded();
    let (store, backup, mut batch) = (source.open().await, source.path("backup"), put("text", ""));
    batch.put("number", &7);
    store.submit(batch);
    store.back_up(&backup).await.unwrap();
    fs::copy(source.path("store.key"), place.path("store.key")).unwrap();
    let of_backup = verify_backup(&place.config, place.home(), &backup, is_text).await.unwrap();

    restore(&place.config, place.home(), &backup).await.unwrap();
    let restored = place.open().await;
    let error = restored.get::<String>("number").await.unwrap_err();
    assert!(matches!(error, Error::Record { .. }) && restored.check_health().await.is_ok());
    for report in [of_backup, restored.verify(is_text).await.unwrap()] {
        assert_eq!((report.records, report.problems), (2, vec![error.to_string()]));
    }
}
