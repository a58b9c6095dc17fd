//! A stack at rest has one trust, and a deleted one has none, whatever happens on the way.

use cresset_sim::{ADMIN, DEMO, Effect, Fault, SERVICE};
use reqwest::Method;
use serde_json::json;

use super::people::{BOB, Keystone, holding, scaling_volumes};
use super::{PAIR, Remote, WAITING, body};
use crate::harness::{Site, wait_until};

fn has_sent(site: &Site, method: &str) -> bool {
    site.sim().requests().iter().any(|it| it.method == method && it.path.contains("/trusts"))
}

#[test]
fn users_who_take_turns_leave_one_trust() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    keystone.add(&BOB);
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    let bobs = stack.by(&server.client(&BOB));
    for turn in [&bobs, &stack, &bobs, &bobs, &stack] {
        turn.update_to(PAIR, "UPDATE_COMPLETE");
        assert_eq!(keystone.trusts().len(), 1);
    }

    let of_the_template = keystone.trusts();
    bobs.act("suspend").ok();
    bobs.reaches("SUSPEND_COMPLETE");
    assert_eq!(keystone.trusts(), of_the_template);
    bobs.remove();
    assert_eq!(keystone.trusts(), [""; 0]);
}

#[test]
fn updates_that_overtake_one_another_share_a_trust_for_each_user_and_revoke_none_in_use() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    keystone.add(&BOB);
    let stack = Remote::begin(&server.client(&DEMO), &body("web", WAITING));
    let (guest, bobs) = (stack.guest(), stack.by(&server.client(&BOB)));
    for turn in [&bobs, &stack, &bobs, &stack, &bobs] {
        turn.patch("", &json!({})).ok();
        assert_eq!(keystone.trusts().len(), 2);
    }
    guest.post("", &json!({"status": "SUCCESS"})).ok();
    stack.reaches("UPDATE_COMPLETE");
    assert_eq!(keystone.trusts().len(), 1);
}

#[test]
fn users_who_update_at_once_all_succeed() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    keystone.add(&BOB);
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    std::thread::scope(|scope| {
        for account in [&DEMO, &BOB, &DEMO, &BOB] {
            let own = stack.by(&server.client(account));
            scope.spawn(move || (0..10).for_each(|_| drop(own.patch("", &json!({})).ok())));
        }
    });
    stack.reaches("UPDATE_COMPLETE");
    wait_until("one trust to be left", || keystone.trusts().len() == 1);
}

#[test]
fn an_order_that_is_refused_or_does_nothing_leaves_no_trust() {
    let site = Site::new();
    site.configure("[engine.quotas]\nstacks = 1");
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    keystone.add(&BOB);
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    stack.act("suspend").ok();
    stack.reaches("SUSPEND_COMPLETE");
    let (before, bob) = (keystone.trusts(), server.client(&BOB));

    stack.by(&bob).act("suspend").ok();
    assert_eq!(stack.by(&bob).act("cancel_update").status, 400);
    assert_eq!(bob.post("/stacks", &body("over", PAIR)).status, 400);
    assert_eq!(keystone.trusts(), before);
}

#[test]
fn a_revocation_that_fails_is_made_up_for_after_a_restart() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    keystone.disturb("DELETE", Effect::Status { status: 500, retry_after: None });
    stack.remove();
    assert_eq!(keystone.trusts().len(), 1);

    let _server = server.crash_and_restart();
    site.sim().clear_faults().unwrap();
    wait_until("the trust to go", || keystone.trusts().is_empty());
}

#[test]
fn a_crash_between_a_delete_and_its_revocation_leaves_no_trust() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    keystone.disturb("DELETE", Effect::Hang);
    stack.http.delete("").ok();
    wait_until("the revocation to be sent", || has_sent(&site, "DELETE"));
    site.sim().clear_faults().unwrap();
    let _server = server.crash_and_restart();
    wait_until("the trust to go", || keystone.trusts().is_empty());
}

#[test]
fn a_crash_while_a_trust_is_being_made_leaves_none_and_spares_those_of_others() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let client = server.client(&DEMO);
    Remote::create(&client, &body("other", PAIR));
    let before = keystone.trusts();
    keystone.disturb("POST", Effect::HangAfter);
    let request = client.request(Method::POST, "/stacks").json(&body("web", PAIR));
    let sending = std::thread::spawn(|| request.send().map(drop));
    wait_until("the trust to be made", || keystone.trusts().len() == 2);

    let _server = server.crash_and_restart();
    sending.join().unwrap().unwrap_err();
    wait_until("the trust to go", || keystone.trusts() == before);
}

#[test]
fn a_trust_whose_answer_is_lost_is_found_and_used() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    for effect in [Effect::LostReply, Effect::StatusAfter { status: 500 }] {
        site.sim().clear_faults().unwrap();
        keystone.disturb("POST", effect);
        let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
        assert!(!stack.reasons("CREATE_IN_PROGRESS").contains("no trust"));
        assert_eq!(keystone.trusts().len(), 1);
        stack.remove();
        assert_eq!(keystone.trusts(), [""; 0]);
    }
}

#[test]
fn a_trust_that_is_made_late_is_revoked() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let late = Fault::new(Effect::Late { delay_ms: 3_000 }).method("POST").path("/trusts$");
    site.sim().inject(late).unwrap();
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    wait_until("the trust to come and go", || {
        has_sent(&site, "DELETE") && keystone.trusts().len() == 1
    });
    stack.remove();
    wait_until("the stack's own to go", || keystone.trusts().is_empty());
}

#[test]
fn a_trust_that_a_lost_role_has_broken_is_replaced_and_revoked() {
    let site = Site::new();
    let keystone = Keystone::of(&site);
    // The service account cannot then delete other users' trusts by its own right.
    keystone.assign(Method::DELETE, &SERVICE, "admin");
    keystone.assign(Method::PUT, &DEMO, "admin");
    let server = site.serve();
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    let broken = keystone.trusts();

    keystone.assign(Method::DELETE, &DEMO, "admin");
    stack.by(&server.client(&DEMO)).update_to(&scaling_volumes(), "UPDATE_COMPLETE");
    assert_eq!(keystone.trusts().len(), 1);
    assert_ne!(keystone.trusts(), broken);
}

#[test]
fn a_trust_that_its_user_has_deleted_is_replaced() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    keystone.delete_trust(&keystone.trusts()[0]);
    stack.update_to(&holding(&json!({"type": "OS::Neutron::Net"})), "UPDATE_COMPLETE");
    stack.by(&server.client(&ADMIN)).remove();
    assert_eq!(keystone.trusts(), [""; 0]);
}

#[test]
fn a_stack_that_is_deleted_while_the_server_is_down_loses_its_trust_at_the_next_start() {
    let site = Site::new();
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    Remote::create(&server.client(&DEMO), &body("web", PAIR));
    server.stop().ok();
    site.stack("web").delete().ok();
    let _server = site.serve();
    wait_until("the trust to go", || keystone.trusts().is_empty());
}

#[test]
fn a_service_account_that_could_use_no_trust_is_refused_at_the_start() {
    let site = Site::new();
    let credential = Keystone::of(&site).credential(&SERVICE, json!({}));
    let variables = [
        ("OS_AUTH_TYPE", "v3applicationcredential"),
        ("OS_APPLICATION_CREDENTIAL_ID", credential["id"].as_str().unwrap()),
        ("OS_APPLICATION_CREDENTIAL_SECRET", credential["secret"].as_str().unwrap()),
    ];
    site.run_with(&variables, "serve --listen 127.0.0.1:0")
        .fails("give it a password, or set identity.trusts = false");
}

#[test]
fn a_stack_gets_its_trust_after_an_outage_and_is_refused_if_that_lasts() {
    let site = Site::new();
    site.configure("[engine]\noutage_patience_ms = 1000");
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let down = Effect::Status { status: 503, retry_after: None };
    let client = server.client(&DEMO);
    let fault = Fault::new(down).method("POST").path("/trusts$");
    site.sim().inject(fault.clone().always()).unwrap();
    assert_eq!(client.post("/stacks", &body("web", PAIR)).status, 502);
    assert_eq!(client.get("/stacks").ok()["stacks"], json!([]));

    site.sim().clear_faults().unwrap();
    site.sim().inject(fault).unwrap();
    Remote::create(&client, &body("web", PAIR));
    assert_eq!(keystone.trusts().len(), 1);
}
