//! The command line as a client of a server.

use super::{VALUES, release};
use crate::harness::Site;

#[test]
fn a_server_is_driven_and_followed_through_its_restart() {
    let site = Site::new();
    let (server, stack) = (site.serve(), site.stack("s"));
    let remote = format!("--endpoint {} --home {}", server.url, site.path("unused").display());
    let begun =
        stack.create_with(VALUES, format!("{remote} --pre-create second --no-wait -f json")).json();
    assert_eq!(begun["stack_status"], "CREATE_IN_PROGRESS");

    let mut waiting = stack.start("wait", format!("{remote} -f json"));
    waiting.until_printed("paused until Hook");
    let _server = server.crash_and_restart();
    release(&stack);
    assert_eq!(waiting.wait().json()["outputs"][0]["output_value"], "one");

    stack.run("update", format!("{remote} --existing --parameter word=two")).ok();
    assert_eq!(stack.run("output show", format!("word -f value {remote}")).ok().stdout, "two\n");
    stack.run("delete", &remote).ok();
    assert!(!site.path("unused").exists());
}
