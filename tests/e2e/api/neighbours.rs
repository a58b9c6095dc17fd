//! One project's connections, bad tokens and slow calls, and what another project notices of them.
//! Every time-out is set beyond the tests' patience, so that none can end a hold-up.

use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpStream;

use cresset_sim::{ALT, DEMO, Effect, Fault};
use serde_json::{Map, json};

use super::{Remote, WAITING, body, refused};
use crate::harness::{Http, PATIENCE, Server, Site, wait_until};

const CONNECTIONS: usize = 12;

fn patient_site(settings: &str) -> Site {
    let site = Site::new();
    site.configure(&format!(
        "[cloud]\nrequest_timeout = 86400\n\
         [server]\nclient_timeout_seconds = 86400\nbody_timeout_seconds = 86400\n{settings}"
    ));
    site
}

/// The head of a request for a client's base URL and a path below it.
fn head(server: &Server, client: &Http, method: &str, path: &str, length: usize) -> String {
    let (base, token) = (&client.base[server.url.len()..], client.token.as_ref().unwrap());
    let fields = format!("Host: h\r\nX-Auth-Token: {token}\r\nContent-Length: {length}");
    format!("{method} {base}{path} HTTP/1.1\r\n{fields}\r\n\r\n")
}

fn open(server: &Server, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

fn next_line(stream: &TcpStream) -> String {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line
}

fn token_checks(site: &Site) -> usize {
    let requests = site.sim().requests();
    requests.iter().filter(|it| it.method == "GET" && it.path.ends_with("/auth/tokens")).count()
}

fn networks(name: &str, count: usize) -> String {
    let network = json!({"type": "OS::Neutron::Net", "properties": {"name": name}});
    let resources = Map::from_iter((0..count).map(|n| (format!("n{n}"), network.clone())));
    json!({"heat_template_version": "wallaby", "resources": resources}).to_string()
}

#[test]
fn no_kind_of_held_connection_shuts_another_project_out() {
    let site = patient_site(&format!("max_connections = {CONNECTIONS}\nrequests_at_once = 1"));
    let server = site.serve();
    let (greedy, other) = (server.client(&DEMO), server.client(&ALT));
    let stack = Remote::begin(&greedy, &body("web", WAITING));
    let guest = stack.guest();
    let guest = Http::new(guest.base.trim_end_matches("/signal"), guest.token.as_deref());
    // A new token's check can be slow on a busy machine, and is a stranger's until it ends.
    other.get("/stacks").ok();

    for sent in [
        String::new(),
        "GET /v1/".to_owned(),
        head(&server, &guest, "GET", "/metadata", 0),
        head(&server, &guest, "POST", "/signal", 9) + "{",
        head(&server, &stack.http, "GET", "/watch?after=end&wait=50", 0),
        head(&server, &greedy, "POST", "/stacks", 9) + "{",
    ] {
        let _held = Vec::from_iter((0..2 * CONNECTIONS).map(|_| open(&server, &sent)));
        // With so few connections, even the newest can be closed before a busy host has read it.
        wait_until(&format!("an answer beside {sent:?}"), || {
            let request = other.request(reqwest::Method::GET, "/stacks");
            request.send().is_ok_and(|answer| answer.status() == 200)
        });
    }
}

#[test]
fn a_project_with_too_many_open_requests_is_refused_but_not_its_guests_or_another() {
    let site = patient_site("requests_at_once = 1\nmax_open_requests = 1");
    let server = site.serve();
    let greedy = server.client(&DEMO);
    let guest = Remote::begin(&greedy, &body("web", WAITING)).guest();

    let unfinished = head(&server, &greedy, "POST", "/stacks", 9);
    let held = open(&server, &unfinished.replace("Host:", "Expect: 100-continue\r\nHost:"));
    assert!(next_line(&held).starts_with("HTTP/1.1 100"));
    let message = refused(greedy.get("/stacks"), 429, "HTTPTooManyRequests");
    assert!(message.contains("server.max_open_requests"), "{message}");
    guest.post("", &json!({"status": "SUCCESS"})).ok();
    server.client(&ALT).get("/stacks").ok();

    drop(held);
    wait_until("the project to be served again", || greedy.get("/stacks").status == 200);
}

#[test]
fn every_one_of_many_watches_hears_of_the_end() {
    let site = patient_site("");
    let server = site.serve();
    let stack = Remote::begin(&server.client(&DEMO), &body("web", WAITING));
    let guest = stack.guest();
    std::thread::scope(|scope| {
        for _ in 0..40 {
            let watch = || stack.http.get("/watch?after=999999&wait=50").ok();
            scope.spawn(move || wait_until("the end", || watch()["finished"] == true));
        }
        guest.post("", &json!({"status": "SUCCESS"})).ok();
    });
}

#[test]
fn a_repeated_bad_token_is_rarely_checked_and_locks_out_no_one() {
    let site = Site::new();
    let server = site.serve();
    let bad = Http::new(&server.client(&DEMO).base, Some("expired"));
    for _ in 0..700 {
        assert_eq!(bad.get("/stacks").status, 401);
    }
    assert!(token_checks(&site) < 350);
    server.client(&ALT).get("/stacks").ok();
}

#[test]
fn a_flood_of_different_bad_tokens_takes_few_slots_at_keystone_and_locks_out_no_one() {
    let site = Site::new();
    let server = site.serve();
    let base = server.client(&DEMO).base;
    let mut bad = Http::new(&base, None);
    let flood = Vec::from_iter((0..600).map(|number| {
        bad.token = Some(format!("bad{number}"));
        open(&server, &head(&server, &bad, "GET", "/stacks", 0))
    }));
    for _ in 0..5 {
        server.client(&ALT).get("/stacks").ok();
    }
    assert!(next_line(&flood[0]).starts_with("HTTP/1.1 401"));
    assert!(site.sim().traffic().peak_concurrency["identity"] <= 16);
}

#[test]
fn only_proved_requests_count_against_a_guest_and_its_project() {
    let site = Site::new();
    site.configure("[guests]\nproject_requests_per_second = 1\nproject_request_burst = 3");
    let server = site.serve();
    let [guest, other] =
        [DEMO, ALT].map(|it| Remote::begin(&server.client(&it), &body("web", WAITING)).guest());
    let metadata = guest.base.replace("/signal", "/metadata");

    let forged = Http::new(&metadata, Some(&format!("{}x", guest.token.as_ref().unwrap())));
    for _ in 0..50 {
        assert_eq!(forged.get("").status, 401);
    }
    guest.get(&metadata).ok();
    assert!((0..1000).any(|_| guest.get(&metadata).status == 429));
    other.post("", &json!({"status": "SUCCESS"})).ok();
    server.client(&DEMO).get("/stacks").ok();
}

#[test]
fn a_projects_stuck_calls_leave_slots_for_another() {
    let site = patient_site("");
    let server = site.serve();
    site.sim().inject(Fault::new(Effect::Hang).method("POST").body("stuck").always()).unwrap();
    let creates = || {
        let requests = site.sim().requests();
        requests.iter().filter(|it| it.method == "POST" && it.path.ends_with("/networks")).count()
    };
    Remote::begin(&server.client(&DEMO), &body("many", &networks("stuck", 24)));
    wait_until("its calls to stick", || creates() >= 12);

    Remote::create(&server.client(&ALT), &body("few", &networks("quick", 5)));
    assert_eq!(creates(), 12 + 5);
}

#[test]
fn a_project_is_served_even_when_stuck_calls_hold_every_slot() {
    let site = Site::new();
    site.configure("[cloud]\nrequest_timeout = 86400\nmax_concurrent_requests = 1");
    let server = site.serve();
    site.sim().inject(Fault::new(Effect::Hang).method("POST").body("stuck").always()).unwrap();
    Remote::begin(&server.client(&DEMO), &body("one", &networks("stuck", 1)));
    wait_until("its call to stick", || {
        site.sim().requests().iter().any(|it| it.method == "POST" && it.path.ends_with("/networks"))
    });
    Remote::create(&server.client(&ALT), &body("few", &networks("quick", 5)));
}

#[test]
fn a_projects_stuck_call_to_keystone_holds_up_no_other() {
    let site = patient_site("");
    let server = site.serve();
    let trust = Fault::new(Effect::Hang).method("POST").path("/trusts$").body(DEMO.project_id());
    site.sim().inject(trust.always()).unwrap();
    let greedy = server.client(&DEMO);
    for number in 0..16 {
        let create = body(&format!("web{number}"), WAITING);
        let stuck = greedy.request(reqwest::Method::POST, "/stacks").json(&create);
        // It ends in an error when the server does.
        std::thread::spawn(|| stuck.send());
    }
    wait_until("its calls to stick", || {
        site.sim().requests().iter().filter(|it| it.path.ends_with("/trusts")).count() >= 12
    });
    Remote::create(&server.client(&ALT), &body("few", &networks("quick", 1)));
}

#[test]
fn no_project_waits_for_anothers_look_at_what_a_service_offers() {
    let site = patient_site("");
    let server = site.serve();
    site.sim().inject(Fault::new(Effect::Hang).path("/extensions$")).unwrap();
    // Only a property that needs an extension makes the plugin look.
    let group = json!({"type": "OS::Neutron::SecurityGroup", "properties": {"stateful": false}});
    let template = json!({"heat_template_version": "wallaby", "resources": {"group": group}});
    let create = body("web", &template.to_string());
    let stuck = server.client(&DEMO).request(reqwest::Method::POST, "/stacks").json(&create);
    // It ends in an error when the server does.
    std::thread::spawn(|| stuck.send());
    wait_until("its look to stick", || {
        site.sim().requests().iter().any(|it| it.path.ends_with("/extensions"))
    });
    Remote::create(&server.client(&ALT), &create);
}
