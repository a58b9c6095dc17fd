//! Stacks that a release left failed, marked or interrupted go on as the laws of change say.
//! `freeze-troubled` writes a release's folder once.

use serde_json::Value;

use super::{copy, entries};
use crate::harness::{Site, repository};

/// The ids of the servers that a stack has made, oldest first.
fn servers(site: &Site, stack: &str) -> Vec<Value> {
    let inventory = site.run("sim inventory -f json").json();
    let all = inventory["servers"].as_array().cloned().unwrap_or_default();
    all.into_iter().filter(|it| it["name"] == stack).map(|it| it["id"].clone()).collect()
}

#[test]
fn stacks_that_each_release_left_in_trouble_keep_their_servers() {
    for release in entries(&repository("tests/e2e/compatibility/troubled")) {
        let site = Site::without_credentials();
        copy(&release, &site.path(""));
        site.run("state restore state.bak").ok();
        let original = |name: &str| {
            let events = site.stack(name).run("event list", "-f json").json();
            let is_it = |it: &&Value| {
                it["resource_name"] == "server" && it["resource_status"] == "CREATE_COMPLETE"
            };
            events.as_array().unwrap().iter().find(is_it).unwrap()["physical_resource_id"].clone()
        };

        site.stack("updating").run("wait", "").ok();
        assert!(site.stack("updating").output("flavor").to_string().contains("m1.small"));
        site.stack("rolling-back").run("wait", "").fails("ROLLBACK_COMPLETE");
        let edit = "--existing --yes --parameter script=one --parameter flavor=m1.small";
        site.stack("replaced").run("update", edit).ok();
        site.stack("checked").run("update", "--existing").ok();
        for name in ["updating", "rolling-back", "replaced", "checked"] {
            assert_eq!(servers(&site, name), [original(name)], "{name}");
            assert_eq!(site.stack(name).output("port_holder"), original(name), "{name}");
        }

        let marked = site.stack("marked");
        marked.run("update", "--existing --yes").ok();
        assert_ne!(marked.output("server"), original("marked"));
        assert_eq!(servers(&site, "marked"), [marked.output("port_holder")]);

        site.run("stack delete updating rolling-back replaced checked marked --yes").ok();
        assert_eq!(
            site.run("sim inventory -f json").json()["servers"]
                .as_array()
                .map(Vec::len)
                .unwrap_or(0),
            0
        );
    }
}
