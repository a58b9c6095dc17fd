//! Where alarms are sent, and what they do when their stack has no trust.

use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpListener;

use cresset_sim::{DEMO, Effect, Fault, READER};
use serde_json::json;

use super::people::{Keystone, member_only, scaling_volumes};
use super::{PAIR, Remote, WAITING, body};
use crate::harness::{Http, Site};

#[test]
fn without_a_trust_alarms_work_while_the_token_lasts_and_are_then_refused() {
    let site = Site::new();
    site.configure("[identity]\ntoken_cache_seconds = 0");
    let (server, keystone, before) = (site.serve(), Keystone::of(&site), site.inventory());
    let job = keystone.application(&server, &DEMO, member_only());
    let stack = Remote::create(&job, &body("web", &scaling_volumes())).by(&server.client(&DEMO));
    assert!(stack.reasons("CREATE_IN_PROGRESS").contains("The stack has no trust"));
    let volumes_at = |status| {
        stack.reaches(status);
        site.inventory().added_since(&before).len()
    };
    stack.alarm().ok();
    assert_eq!(volumes_at("CREATE_COMPLETE"), 1);
    let server = server.crash_and_restart();
    stack.alarm().ok();
    assert_eq!(volumes_at("CREATE_COMPLETE"), 2);

    keystone.end_token(&job);
    let reader = stack.by(&server.client(&READER));
    for reply in [stack.alarm(), reader.http.post("/resources/grow/signal", &json!({}))] {
        assert_eq!(reply.status, 403);
        assert!(reply.text.contains("token has ended"), "{}", reply.text);
    }
    assert!(stack.reasons("SIGNAL_FAILED").contains("The signal was refused"));
    for checker in [&reader, &stack] {
        checker.act("check").ok();
        assert_eq!(volumes_at("CHECK_COMPLETE"), 2);
    }

    stack.http.post("/resources/grow/signal", &json!({})).ok();
    assert_eq!(volumes_at("CHECK_COMPLETE"), 3);
    stack.update_to(&scaling_volumes(), "UPDATE_COMPLETE");
    stack.alarm().ok();
    assert_eq!(volumes_at("UPDATE_COMPLETE"), 4);
}

#[test]
fn a_readers_check_leaves_the_projects_alarms_working() {
    for trusts in [true, false] {
        let site = Site::new();
        site.configure(&format!("[identity]\ntrusts = {trusts}"));
        let (server, before) = (site.serve(), site.inventory());
        let (member, reader) = (server.client(&DEMO), server.client(&READER));
        let stack = Remote::create(&member, &body("web", &scaling_volumes()));
        for checked in
            [Remote::create(&member, &body("other", PAIR)).by(&reader), stack.by(&reader)]
        {
            checked.act("check").ok();
            checked.reaches("CHECK_COMPLETE");
        }
        stack.alarm().ok();
        stack.by(&reader).http.post("/resources/grow/signal", &json!({})).ok();
        stack.reaches("CHECK_COMPLETE");
        assert_eq!(site.inventory().added_since(&before), ["volumes"; 2]);
    }
}

#[test]
fn a_readers_local_check_leaves_the_alarms_of_local_stacks_working() {
    let site = Site::new();
    site.configure("[identity]\ntrusts = false");
    let (server, before) = (site.serve(), site.inventory());
    site.stack("web").create(&scaling_volumes()).ok();
    site.run_with(&site.credentials(&READER), "stack check web").ok();
    let client = server.client(&DEMO);
    let url = client.get("/stacks/web").header("location").to_owned();
    let stack = Remote { http: Http::new(&url, None), id: String::new() }.by(&client);
    stack.alarm().ok();
    stack.reaches("CHECK_COMPLETE");
    assert_eq!(site.inventory().added_since(&before), ["volumes"]);
}

#[test]
fn an_alarm_during_an_outage_of_keystone_is_told_to_come_again() {
    let site = Site::new();
    let (server, before) = (site.serve(), site.inventory());
    let stack = Remote::create(&server.client(&DEMO), &body("web", &scaling_volumes()));
    let _server = server.crash_and_restart();
    let outage = Fault::new(Effect::Status { status: 503, retry_after: None });
    site.sim().inject(outage.method("POST").path("/auth/tokens").always()).unwrap();
    assert_eq!(stack.alarm().status, 502);
    site.sim().clear_faults().unwrap();
    stack.alarm().ok();
    stack.reaches("CREATE_COMPLETE");
    assert_eq!(site.inventory().added_since(&before), ["volumes"]);
}

#[test]
fn a_guests_report_is_kept_and_said_to_be_while_its_stack_waits_for_a_member() {
    let site = Site::new();
    site.configure("[identity]\ntrusts = false");
    let (server, keystone) = (site.serve(), Keystone::of(&site));
    let client = server.client(&DEMO);
    let stack = Remote::begin(&client, &body("web", WAITING)).by(&server.client(&DEMO));
    let guest = stack.guest();
    keystone.end_token(&client);
    let server = server.crash_and_restart();

    guest.post("", &json!({"status": "SUCCESS"})).ok();
    assert!(stack.reasons("SIGNAL_IN_PROGRESS").contains("kept until the stack is carried on"));
    assert!(stack.reasons("CREATE_IN_PROGRESS").contains("until a member carries it on"));
    assert_eq!(stack.by(&server.client(&READER)).act("check").status, 403);
    assert_eq!(stack.show()["stack_status"], "CREATE_IN_PROGRESS");
    stack.http.post("/carry_on", &json!({})).ok();
    stack.reaches("CREATE_COMPLETE");
}

/// Lists a listener in the catalog that answers `/healthz` with one status and all else with another,
/// and gives its root.
fn list_in_catalog(site: &Site, [health, other]: [u16; 2]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let root = format!("http://{}/heat-api", listener.local_addr().unwrap());
    site.sim().set_endpoint("orchestration", &format!("{root}/v1/{{project_id}}"));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = String::from_iter(lines.take_while(|line| !line.is_empty()));
            let status = if head.contains("/healthz ") { health } else { other };
            let _ = write!(
                stream,
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"
            );
        }
    });
    root
}

#[test]
fn guests_are_sent_to_the_proxy_in_the_catalog_but_not_to_heat() {
    // A proxy with nothing behind it, one that hides the probes of another host of ours, and Heat.
    for (status, is_heat) in [([503, 503], false), ([403, 300], false), ([404, 300], true)] {
        let site = Site::new();
        let listed = list_in_catalog(&site, status);
        let server = site.serve();
        let guest = Remote::begin(&server.client(&DEMO), &body("web", WAITING)).guest();
        let root = if is_heat { &server.url } else { &listed };
        assert!(guest.base.starts_with(&format!("{root}/v1/")), "{}", guest.base);
    }
}
