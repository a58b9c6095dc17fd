//! The built-in types pass `plugin test`, each with the fixture beside its source.

use std::sync::Mutex;

use cresset_builtin::Component;

use crate::harness::{Site, builtin_fixture};

/// A contract test spends most of its time waiting, so several run at once.
const AT_ONCE: usize = 6;

/// Nothing can be made of a type whose API no cloud has. `templates::schemas` tests those.
fn is_bygone(builtin: &Component) -> bool {
    let manifest: serde_json::Value = serde_json::from_str(builtin.manifest).unwrap();
    manifest["types"][0]["support"]["status"] == "UNSUPPORTED"
}

fn failure(builtin: &Component, flags: &[&str]) -> Option<String> {
    let site = Site::without_credentials();
    let fixture = builtin_fixture(builtin.name, "");
    site.write("plugin.wasm", builtin.unpack().unwrap());
    let outcome =
        site.run([&["plugin", "test", "--fixture", fixture.to_str().unwrap()], flags].concat());
    let failed = outcome.stdout.lines().filter(|line| line.starts_with("FAILED"));
    let failed = failed.collect::<Vec<_>>().join("\n");
    (outcome.status != Some(0)).then(|| format!("{}:\n{failed}\n{}", builtin.name, outcome.stderr))
}

fn test_all(flags: &[&str], is_wanted: impl Fn(&str) -> bool) {
    // The largest take longest, so they start first.
    let mut waiting: Vec<_> =
        cresset_builtin::components().iter().filter(|it| is_wanted(it.name)).collect();
    waiting.retain(|builtin| !is_bygone(builtin));
    waiting.sort_by_key(|builtin| builtin.manifest.len());
    let waiting = Mutex::new(waiting);
    let work = || {
        let next = || waiting.lock().unwrap().pop();
        std::iter::from_fn(next).filter_map(|builtin| failure(builtin, flags)).collect::<Vec<_>>()
    };
    let failures: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..AT_ONCE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_passes_without_the_crashes() {
    test_all(&["--quick"], |_| true);
}

/// `CRASH_TEST` names the plugins to test, if not all.
#[test]
#[ignore = "takes minutes: cargo test -p cresset --test e2e plugins::builtins -- --ignored"]
fn each_passes_with_a_crash_at_every_call() {
    let named = std::env::var("CRASH_TEST").ok();
    test_all(&[], |name| named.as_ref().is_none_or(|all| all.split(' ').any(|it| it == name)));
}

#[test]
fn each_manifest_is_sound() {
    for component in cresset_builtin::components() {
        let manifest = cresset_pack::file::parse_manifest(component.manifest.as_bytes()).unwrap();
        cresset_sandbox::check_manifest(&manifest).unwrap();
    }
}
