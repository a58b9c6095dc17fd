//! What each release stored, and plugins that were built against it, still work.
//!
//! `freeze` writes a release's folder once. Its key guards nothing but these fixtures.

mod troubled;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{Site, repository};
use crate::sandbox::puppet;

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let entries = Vec::from_iter(entries);
    assert!(!entries.is_empty(), "{} is empty", folder.display());
    entries
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// For each release, a site whose directory is a copy of that release's folder.
fn releases() -> impl Iterator<Item = Site> {
    entries(&repository("tests/e2e/compatibility/releases")).into_iter().map(|release| {
        let site = Site::without_credentials();
        copy(&release, &site.path(""));
        site
    })
}

/// Asserts that `now` says all that `then` said. Objects may have gained fields.
#[track_caller]
fn assert_keeps(then: &Value, now: &Value, place: &str) {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            for (key, value) in then {
                assert!(now.contains_key(key), "{place}/{key} is gone");
                assert_keeps(value, &now[key], &format!("{place}/{key}"));
            }
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            for (index, (then, now)) in then.iter().zip(now).enumerate() {
                assert_keeps(then, now, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(then, now, "{place}"),
    }
}

fn volumes(site: &Site) -> Vec<Value> {
    let inventory = site.run("sim inventory -f json").json();
    inventory["volumes"].as_array().cloned().unwrap_or_default()
}

/// Reads the finished stack, resumes the interrupted one, and takes both to their end.
fn assert_state_is_whole(site: &Site) {
    site.run("state verify").ok();
    let (finished, interrupted) = (site.stack("finished"), site.stack("interrupted"));
    for file in entries(&site.path("answers")) {
        let command = file.file_stem().unwrap().to_str().unwrap().replace('-', " ");
        let then = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        assert_keeps(&then, &finished.run(&command, "-f json").json(), &command);
    }

    assert_eq!(interrupted.status(), "CREATE_IN_PROGRESS");
    let ids = || Vec::from_iter(volumes(site).iter().map(|volume| volume["id"].clone()));
    let before = ids();
    assert_eq!(before.len(), 2);
    interrupted.run("wait", "").ok();
    assert!(before.contains(&interrupted.output("volume")));

    let secret = finished.output("secret");
    finished.run("update", "--existing --parameter size=2").ok();
    assert_eq!(finished.output("secret"), secret);
    assert_eq!(finished.output("members")[1], json!(["member-1", "hush"]));
    assert_eq!(ids(), before);

    site.run("stack delete finished interrupted --yes").ok();
    assert_eq!(ids(), [Value::Null; 0]);
}

#[test]
fn a_store_of_each_release_opens_and_carries_on() {
    releases().for_each(|site| assert_state_is_whole(&site));
}

#[test]
fn a_backup_of_each_release_is_restored_and_carries_on() {
    for site in releases() {
        fs::remove_dir_all(site.home().join("store")).unwrap();
        site.run("state restore state.bak").ok();
        assert_state_is_whole(&site);
    }
}

#[test]
fn a_plugin_signed_with_each_release_installs_and_passes_its_tests() {
    for site in releases() {
        fs::remove_dir_all(site.home()).unwrap();
        site.run("plugin test acme-disk.wasm --fixture fixture.yaml").ok();
        site.run("plugin trust acme.pub").ok();
        site.run("plugin install acme-disk.wasm --yes").ok();
        site.run("--simulate stack create demo -t stack.yaml").ok();
        assert_eq!(site.stack("demo").output("zone"), "nova");
    }
}

#[test]
fn a_component_with_every_import_and_export_of_each_release_runs() {
    let returning = |export: &str, value: &str| {
        let script = json!({export: [["return", {"out": value}]]});
        puppet::template("Test::Puppet", &script)
    };
    for site in releases() {
        site.run("plugin install puppet.wasm --dev --yes").ok();
        let stack = site.stack("s");
        stack.create(&returning("create", "made")).ok();
        assert_eq!(stack.output("out"), "made");
        stack.update(&returning("update", "changed")).ok();
        assert_eq!(stack.output("out"), "changed");
        for verb in ["check", "suspend", "resume", "snapshot create"] {
            stack.run(verb, "").ok();
        }
        stack.delete().ok();
    }
}

#[test]
fn a_compaction_keeps_what_the_resources_of_each_release_need_and_no_more() {
    for site in releases() {
        let stored = || site.run("state verify -f json").json()["bytes"].as_u64().unwrap();
        let compact = || site.run("state compact -f json").json()["components_removed"].take();
        let before = stored();
        compact();
        assert!(stored() < before / 2);
        assert_state_is_whole(&site);
        assert!(compact().as_u64().unwrap() > 0);
        assert_eq!(compact(), 0);
    }
}
