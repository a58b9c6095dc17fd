//! A server whose disk fills up. A limit on the size of its files stands in for the disk.

use cresset_sim::DEMO;
use rustix::process::{Resource, Rlimit, getrlimit, prlimit};
use serde_json::json;

use super::people::Keystone;
use super::{PAIR, Remote, WAITING, body, column};
use crate::harness::{Server, Site, wait_until};

/// None lifts the limit.
fn limit_files(server: &Server, bytes: Option<u64>) {
    let own = getrlimit(Resource::Fsize);
    let limit = Rlimit { current: bytes.or(own.current), ..own };
    prlimit(Some(server.process.pid()), Resource::Fsize, limit).unwrap();
}

#[test]
fn a_server_is_not_ready_on_a_full_disk_and_carries_on_once_there_is_room() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let (client, ready) = (server.client(&DEMO), || server.anonymous().get("/readyz").status);
    let finished = Remote::create(&client, &body("finished", PAIR));
    let waiting = Remote::begin(&client, &body("waiting", WAITING));
    let guest = waiting.guest();
    waiting.resource_at("wait", "CREATE_IN_PROGRESS");

    for round in ["first", "second"] {
        limit_files(&server, Some(0));
        // So many that the plugins which check them try to enter the sandbox's pool meanwhile.
        for n in 0..10 {
            let template = PAIR.replace("default: one", &format!("default: {round}-{n}"));
            let refusal = client.post("/stacks", &body("refused", &template));
            assert!(refusal.status >= 500, "{}", refusal.text);
        }
        assert_eq!(ready(), 503);
        assert_eq!(server.anonymous().get("/healthz").status, 200);

        limit_files(&server, None);
        wait_until("the server to be ready", || ready() == 200);
        Remote::create(&client, &body(round, PAIR));
    }
    wait_until("the signal to be taken", || guest.post("", &json!({"data": "up"})).status == 200);
    wait_until("the stack to go on", || waiting.show()["stack_status"] == "CREATE_COMPLETE");
    assert_eq!(keystone.trusts().len(), 4);

    let server = server.crash_and_restart();
    let stacks = server.client(&DEMO).get("/stacks").ok();
    let mut names = column(&stacks["stacks"], "stack_name");
    names.sort_unstable();
    assert_eq!(names, ["finished", "first", "second", "waiting"]);
    assert_eq!(finished.output("said"), "one");
    site.run("state verify").ok();
}
