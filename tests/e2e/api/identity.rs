//! Tokens, and work that outlives them.

use cresset_sim::{DEMO, SERVICE};
use serde_json::json;

use super::{PAIR, Remote, WAITING, body};
use crate::harness::{Http, Site, wait_until};

/// [`WAITING`], and after it something that needs the cloud.
fn then_a_volume() -> String {
    WAITING.replace(
        "outputs:",
        "  disk: {type: OS::Cinder::Volume, depends_on: wait, properties: {size: 1}}\noutputs:",
    )
}

fn calls(site: &Site, method: &str, path: &str) -> usize {
    site.sim()
        .requests()
        .iter()
        .filter(|each| each.method == method && each.path.contains(path))
        .count()
}

#[test]
fn a_create_outlives_the_two_second_token_that_began_it() {
    let site = Site::new();
    let server = site.serve();
    let lasting = server.client(&DEMO);
    // This compiles the plugins, so that the short token is not spent on that.
    lasting.post("/stacks/preview", &body("web", &then_a_volume())).ok();
    site.sim().configure(|settings| settings.token_lifetime_ms = 2000).unwrap();
    let brief = server.client(&DEMO);
    let mut stack = Remote::begin(&brief, &body("web", &then_a_volume()));
    stack.http.token = lasting.token;

    let guest = stack.guest();
    // Twice, so that the tokens which the server got at the start have ended too.
    for client in [brief, server.client(&DEMO)] {
        wait_until("a token to expire", || client.get("/stacks").status == 401);
    }
    guest.post("", &json!({"status": "SUCCESS"})).ok();
    stack.reaches("CREATE_COMPLETE");
}

#[test]
fn a_restarted_server_carries_on_through_a_trust_and_gives_it_up_with_the_stack() {
    let site = Site::new();
    let before = site.inventory();
    let server = site.serve();
    let stack = Remote::begin(&server.client(&DEMO), &body("web", &then_a_volume()));
    let guest = stack.guest();

    let _server = server.crash_and_restart();
    guest.post("", &json!({"status": "SUCCESS"})).ok();
    stack.reaches("CREATE_COMPLETE");
    assert_eq!(site.inventory().added_since(&before), ["volumes"]);

    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
    wait_until("the trust to be deleted", || calls(&site, "DELETE", "/trusts/") == 1);
    assert_eq!(calls(&site, "POST", "/trusts"), 1);
}

#[test]
fn keystone_is_asked_about_a_token_once() {
    let site = Site::new();
    site.configure("[identity]\ntoken_cache_seconds = 3600");
    let server = site.serve();
    let client = server.client(&DEMO);
    for _ in 0..5 {
        client.get("/stacks").ok();
    }
    assert_eq!(calls(&site, "GET", "/auth/tokens"), 1);
}

#[test]
fn a_missing_token_is_answered_with_where_to_get_one() {
    let site = Site::new();
    let server = site.serve();
    let reply = Http::new(&server.client(&SERVICE).base, None).get("/stacks");
    assert_eq!(reply.status, 401);
    assert!(reply.header("www-authenticate").ends_with("/identity/v3\""), "{:?}", reply.headers);
}

#[test]
fn without_trusts_work_runs_on_the_users_token() {
    let site = Site::new();
    site.configure("[identity]\ntrusts = false");
    let server = site.serve();
    Remote::create(&server.client(&DEMO), &body("web", PAIR));
    assert_eq!(calls(&site, "POST", "/trusts"), 0);
}

#[test]
fn without_trusts_a_restarted_server_carries_on_with_the_users_token() {
    let site = Site::new();
    site.configure("[identity]\ntrusts = false");
    let server = site.serve();
    let stack = Remote::begin(&server.client(&DEMO), &body("web", &then_a_volume()));
    let guest = stack.guest();
    let _server = server.crash_and_restart();

    guest.post("", &json!({"status": "SUCCESS"})).ok();
    stack.reaches("CREATE_COMPLETE");
}
