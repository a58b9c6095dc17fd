use std::fs;
use std::io::Write;

use cresset_sim::{Addition, DEMO, Error, Sim};
use serde_json::json;

use crate::client::{Cloud, NETWORKS, RUNTIME};

#[test]
fn a_reopened_cloud_has_its_objects_tokens_and_unfinished_work() {
    let dir = tempfile::tempdir().unwrap();
    let first = Cloud::on(&Sim::open(&dir).unwrap(), &DEMO);
    first.sim.configure(|settings| settings.transition_ms = 0).unwrap();
    let server = first.boot(json!({}));
    let (identity, token) = (first.sim.identity().to_owned(), first.token.clone());
    drop(first);

    let mut second = Cloud::on(&Sim::open(&dir).unwrap(), &DEMO);
    second.token = token;
    assert_eq!(second.sim.identity(), identity);
    assert_eq!(second.get(&server)["server"]["status"], "ACTIVE");
    assert_ne!(Sim::in_memory().identity(), identity);
}

#[test]
fn holders_of_one_directory_lose_nothing_while_the_log_is_compacted() {
    let dir = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for holder in 0..3 {
            let dir = &dir;
            scope.spawn(move || {
                let sim = Sim::open(dir).unwrap();
                for round in 0..300 {
                    sim.configure(|settings| settings.latency_ms += 1).unwrap();
                    sim.add(Addition::Flavor, &format!("{holder}-{}", round / 30)).unwrap();
                }
            });
        }
    });
    let sim = Sim::open(&dir).unwrap();
    assert_eq!(sim.settings().unwrap().latency_ms, 900);
    assert_eq!(sim.inventory().unwrap().count("flavors"), 5 + 30);
    assert!(fs::read_to_string(dir.path().join("cloud.log")).unwrap().lines().count() < 500);
}

#[test]
fn a_line_that_a_kill_cut_short_is_dropped() {
    let dir = tempfile::tempdir().unwrap();
    let before = Sim::open(&dir).unwrap().inventory().unwrap();
    let mut log = fs::OpenOptions::new().append(true).open(dir.path().join("cloud.log")).unwrap();
    log.write_all(br#"[["images","half"#).unwrap();

    let sim = Sim::open(&dir).unwrap();
    assert_eq!(sim.inventory().unwrap(), before);
    sim.add(Addition::Image, "next").unwrap();
    assert_eq!(Sim::open(&dir).unwrap().inventory().unwrap().count("images"), 3);
}

#[test]
fn a_damaged_log_is_reported_and_left_as_it_is() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("cloud.log");
    Sim::open(&dir).unwrap();
    for damaged in
        [fs::read_to_string(&path).unwrap() + "nonsense\n", "another program's file".into()]
    {
        fs::write(&path, &damaged).unwrap();
        assert!(matches!(Sim::open(&dir), Err(Error::Damaged { .. })));
        assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
    }
}

#[test]
fn a_refused_request_changes_nothing() {
    let cloud = Cloud::new();
    let before = cloud.sim.inventory().unwrap();
    let (status, _) =
        cloud.send("POST", NETWORKS, json!({"networks": [{"name": "good"}, {"mtu": 9000}]}));
    assert_eq!(status, 400);
    assert_eq!(cloud.sim.inventory().unwrap(), before);
}

#[test]
fn adding_a_name_twice_gives_one_object() {
    let sim = Sim::in_memory();
    for kind in [Addition::Image, Addition::Flavor, Addition::Keypair, Addition::Network] {
        let id = sim.add(kind, "extra").unwrap();
        let once = sim.inventory().unwrap();
        assert_eq!(sim.add(kind, "extra").unwrap(), id);
        assert_eq!(sim.inventory().unwrap(), once);
        assert!(sim.add(kind, " ").is_err());
    }
}

#[test]
fn it_listens_on_loopback_only() {
    let refusal =
        RUNTIME.block_on(Sim::in_memory().serve("0.0.0.0:0".parse().unwrap())).unwrap_err();
    assert!(refusal.to_string().contains("loopback only"), "{refusal}");
}
