//! `cresset state`, and stores that cannot be used.

use std::fs;

use cresset_store::{Batch, Config, Store};
use serde_json::json;

use super::{VALUES, hold, release};
use crate::harness::Site;

#[test]
fn a_backup_taken_in_the_middle_of_a_create_is_restored_and_carried_on() {
    let site = Site::new();
    let stack = site.stack("s");
    let create = hold(&stack);
    let records = site.run("state backup state.bak -f json").json()["records"].take();
    site.run("state restore state.bak").fails("in use");
    create.kill();
    site.run("state restore state.bak").fails("holds data");

    fs::write(site.home().join("store/data/db"), "").unwrap();
    site.run("stack list").fails("the store is damaged");
    site.run("state restore state.bak").fails("aside first");
    fs::remove_dir_all(site.home().join("store")).unwrap();
    assert_eq!(site.run("state restore state.bak -f json").json()["records"], records);
    release(&stack);
    stack.run("wait", "").ok();
    assert_eq!(stack.output("word"), "one");
}

#[test]
fn keys_rotate_under_a_running_server() {
    let site = Site::new();
    site.run("state verify").fails("there is no store");
    let (_server, stack) = (site.serve(), site.stack("s"));
    stack.create(VALUES).ok();
    let old = site.run("state backup old.bak -f json").json()["current_key"].take();
    let rotated = site.run("state rotate-key -f json").json();
    assert_ne!(rotated["current_key"], old);
    assert_eq!(rotated["keys"][rotated["current_key"].as_str().unwrap()], rotated["records"]);
    assert_eq!(stack.output("word"), "one");
    assert_eq!(site.run("state verify old.bak -f json").json()["current_key"], old);
    site.run("state backup home/store.key").fails("it is the key file");
}

#[test]
fn a_missing_key_or_a_newer_store_stops_every_command() {
    let site = Site::new();
    site.stack("s").create(VALUES).ok();
    fs::rename(site.home().join("store.key"), site.path("key")).unwrap();
    site.run("stack list").fails("store.key: it is missing");
    fs::rename(site.path("key"), site.home().join("store.key")).unwrap();
    site.write("home/store/format", "99");
    site.run("stack create t -t s.yaml").fails("format 99");
}

#[test]
fn a_store_is_compacted_under_a_running_server_and_without_one() {
    let site = Site::new();
    let (server, stack) = (site.serve(), site.stack("s"));
    stack.create(VALUES).ok();
    let records = || site.run("state verify -f json").json()["records"].take();
    let report = site.run("state compact -f json").json();
    assert!(report["bytes_after"].as_u64().unwrap() < 3_000_000, "{report}");
    assert_eq!(report["components_removed"], 0);
    assert_eq!(stack.output("word"), "one");

    server.stop().ok();
    let before = records();
    site.run("state compact").ok();
    assert_eq!(records(), before);
    stack.delete().ok();
}

#[test]
fn verify_names_each_record_that_the_product_could_not_read() {
    let site = Site::new();
    site.stack("s").create(VALUES).ok();
    let keys = ["inbox/r/0", "plugin/installed/x", "stack/x"];
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (store, mut batch) =
            (Store::open(&Config::default(), &site.home()).await.unwrap(), Batch::new());
        keys.iter().for_each(|key| batch.put(*key, &json!(["hunter2"])));
        store.submit(batch);
        store.close().await;
    });
    site.run("state backup state.bak").ok();
    for command in ["state verify -f json", "state verify state.bak -f json"] {
        let report = site.run(command).fails("3 of ").json();
        let problems = report["problems"].to_string();
        assert!(keys.iter().all(|key| problems.contains(key)), "{problems}");
        assert!(!problems.contains("hunter2"), "{problems}");
    }
}
