//! The embedded store gives space back, and loses nothing in doing so.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use cresset_store::{Batch, Config, Scan, Store};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::{Place, everything, get, noise, put};

const MB: u64 = 1_000_000;

/// Files come and go while it counts.
fn bytes_in(dir: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => bytes_in(&entry.path()),
        found => found.map_or(0, |file| file.len()),
    };
    fs::read_dir(dir).into_iter().flatten().flatten().map(size).sum()
}

/// A store with one record, which has just deleted over 5 MB of others.
async fn wasteful(place: &Place) -> Store {
    let (store, random) = (place.open().await, &mut StdRng::seed_from_u64(5));
    store.submit(put("kept", "value"));
    for number in 0..80 {
        store
            .submit(put(&format!("gone/{number}"), &noise(random, 100_000)))
            .applied()
            .await
            .unwrap();
    }
    store.sync().await.unwrap();
    assert!(bytes_in(place.home()) > 5 * MB);
    store.delete_gradually(Scan::prefix("gone/")).await.unwrap();
    store
}

#[tokio::test]
async fn a_compaction_gives_back_the_space_of_what_was_deleted() {
    let place = Place::embedded();
    let store = wasteful(&place).await;
    assert!(store.compact().await.unwrap().bytes_after < 2 * MB);
    assert!(bytes_in(place.home()) < 2 * MB);
    assert_eq!(everything(&store).await, [("kept".into(), "value".into())]);
}

#[tokio::test]
async fn many_small_records_are_packed_closely() {
    let place = Place::embedded();
    let (store, random) = (place.open().await, &mut StdRng::seed_from_u64(7));
    for number in 0..40_000 {
        store.submit(put(&format!("event/{number:032}"), &noise(random, 200)));
    }
    let live = store.size(Scan::prefix("")).await.unwrap();
    let taken = store.compact().await.unwrap().bytes_after;
    assert!(taken < 3 * live, "{taken} bytes for {live}");
}

#[tokio::test]
async fn an_idle_store_gives_space_back_unasked() {
    let place = Place::embedded();
    let store = wasteful(&place).await;
    for _ in 0..6000 {
        if bytes_in(place.home()) < 4 * MB {
            return assert_eq!(get(&store, "kept").await.unwrap(), "value");
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it still takes {} bytes", bytes_in(place.home()));
}

/// The records that a step of an endless story changes. Each step is one batch.
fn step(number: u64) -> Vec<(String, Option<String>)> {
    let random = &mut StdRng::seed_from_u64(number);
    let mut changes = vec![("step".to_owned(), Some(number.to_string()))];
    for _ in 0..4 {
        let (key, length) =
            (random.random_range(0..300), [20, 300, 9000][random.random_range(0..3)]);
        changes
            .push((format!("key/{key}"), random.random_bool(0.8).then(|| noise(random, length))));
    }
    changes
}

async fn last_step(store: &Store) -> u64 {
    get(store, "step").await.map_or(0, |number| number.parse().unwrap())
}

/// Takes steps beside one compaction after another, and prints each step once it is durable.
async fn work_until_killed(home: &Path) {
    let store = Store::open(&Config::default(), home).await.unwrap();
    let writing = async {
        for number in last_step(&store).await + 1..1_000_000 {
            let mut batch = Batch::new();
            for (key, value) in step(number) {
                match value {
                    Some(value) => batch.put(key, &value),
                    None => batch.delete(key),
                }
            }
            store.submit(batch).durable().await.unwrap();
            println!("\n{number}");
        }
    };
    let compacting = async {
        loop {
            store.compact().await.unwrap();
        }
    };
    tokio::select! {
        () = writing => {}
        () = compacting => {}
    }
}

/// Which of `data`, `data.new` and `data.old` exist.
fn folders(place: &Place) -> [bool; 3] {
    ["data", "data.new", "data.old"].map(|name| place.path("store").join(name).exists())
}

/// The test runs itself in a second process, to kill that.
#[tokio::test]
async fn a_kill_at_any_point_of_a_compaction_loses_no_durable_write() {
    const HOME: &str = "CRESSET_TEST_VICTIM_HOME";
    const NAME: &str = "compaction::a_kill_at_any_point_of_a_compaction_loses_no_durable_write";
    if let Some(home) = std::env::var_os(HOME) {
        return work_until_killed(Path::new(&home)).await;
    }
    let (place, random) = (Place::embedded(), &mut StdRng::seed_from_u64(6));
    let (mut model, mut steps, mut interrupted) = (BTreeMap::new(), 0, 0);
    for round in 0..60 {
        let mut victim = Command::new(std::env::current_exe().unwrap());
        victim
            .args(["--exact", NAME, "--nocapture"])
            .env(HOME, place.home())
            .stdout(Stdio::piped());
        let mut victim = victim.spawn().unwrap();
        let lines = BufReader::new(victim.stdout.take().unwrap()).lines().map(Result::unwrap);
        let reader =
            std::thread::spawn(|| lines.filter_map(|line| line.parse::<u64>().ok()).last());

        // The folders change at each step of a compaction, however fast the machine is.
        let mut seen = folders(&place);
        for _ in 0..round % 6 {
            while folders(&place) == seen {
                assert!(victim.try_wait().unwrap().is_none(), "round {round}: it ended by itself");
                std::thread::sleep(Duration::from_micros(50));
            }
            seen = folders(&place);
        }
        std::thread::sleep(Duration::from_micros((1 << random.random_range(0..16)) - 1));
        victim.kill().unwrap();
        victim.wait().unwrap();
        interrupted += u32::from(matches!(folders(&place), [_, true, _] | [_, _, true]));

        let (durable, store) = (reader.join().unwrap().unwrap_or(steps), place.open().await);
        let found = last_step(&store).await;
        assert!(found >= durable, "round {round}: step {durable} was durable, but {found} is left");
        for (key, value) in (steps + 1..=found).flat_map(step) {
            match value {
                Some(value) => model.insert(key, value),
                None => model.remove(&key),
            };
        }
        assert!(everything(&store).await == Vec::from_iter(model.clone()), "round {round}");
        store.close().await;
        assert_eq!(folders(&place), [true, false, false]);
        steps = found;
    }
    assert!(interrupted >= 10 && steps > 0, "{interrupted} compactions cut off, in {steps} steps");
}

/// A kill seldom falls between two renames, so here the folders are laid out as it would leave them.
#[tokio::test]
async fn a_switch_that_was_cut_off_goes_back_to_the_original() {
    for copy in ["data.new", "data"] {
        let place = Place::embedded();
        let store = place.open().await;
        store.submit(put("key", "value"));
        store.close().await;
        let dir = place.path("store");
        fs::rename(dir.join("data"), dir.join("data.old")).unwrap();
        fs::create_dir(dir.join(copy)).unwrap();
        fs::write(dir.join(copy).join("db"), "not to be trusted").unwrap();

        assert_eq!(get(&place.open().await, "key").await.unwrap(), "value");
        assert_eq!(folders(&place), [true, false, false]);
    }
}
