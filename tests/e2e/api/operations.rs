//! Running a server: its limits, its health, its log and its end.

use std::io::{Read as _, Write as _};
use std::net::TcpStream;

use cresset_sim::DEMO;
use reqwest::Method;
use serde_json::{Value, json};

use super::{PAIR, Remote, WAITING, body, refused};
use crate::harness::{Reply, Server, Site, wait_until};

/// Sends some bytes and no more, and gives all that comes back until the server hangs up.
fn stall(server: &Server, sent: &str) -> String {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(crate::harness::PATIENCE)).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn slow_clients_and_large_bodies_are_cut_off() {
    let site = Site::new();
    site.configure(
        "[server]\nclient_timeout_seconds = 1\nbody_timeout_seconds = 1\nmax_body_bytes = 1000",
    );
    let server = site.serve();
    let token = server.client(&DEMO).token.unwrap();
    let head = |framing: &str| {
        format!(
            "POST /v1/-/stacks HTTP/1.1\r\nHost: h\r\nX-Auth-Token: {token}\r\n{framing}\r\n\r\n"
        )
    };

    assert!(!stall(&server, "GET /healthz HTTP/1.1\r\n").contains("200"));
    assert!(stall(&server, &(head("Content-Length: 100") + "{")).starts_with("HTTP/1.1 408"));
    assert!(stall(&server, &head("Content-Length: 1001")).starts_with("HTTP/1.1 413"));
    let chunked = format!("{}3e9\r\n{}", head("Transfer-Encoding: chunked"), " ".repeat(1001));
    assert!(stall(&server, &chunked).starts_with("HTTP/1.1 413"));
}

#[test]
fn requests_are_counted_and_logged_under_their_ids() {
    let site = Site::new();
    site.configure("[log]\njson = true");
    let server = site.serve();
    let reply = server.client(&DEMO).get("/stacks/missing");
    for probe in ["/healthz", "/readyz"] {
        assert_eq!(server.anonymous().get(probe).status, 200);
    }
    let metrics = server.anonymous().get("/metrics").text;
    let counted = r#"cresset_http_requests_total{method="GET",route="/v1/{project}/stacks/{stack}",status="404"} 1"#;
    assert!(metrics.contains(counted) && metrics.contains("cresset_active_stacks 0"), "{metrics}");

    let log = server.stop().ok().stderr;
    let line =
        log.lines().find(|line| line.contains(reply.header("x-openstack-request-id"))).unwrap();
    let line: Value = serde_json::from_str(line).unwrap();
    assert_eq!((&line["status"], &line["span"]["user"]), (&json!(404), &json!("demo")));
}

#[test]
fn links_and_access_to_metrics_follow_a_trusted_proxy() {
    let site = Site::new();
    site.configure("[server]\ntrusted_proxies = ['127.0.0.1']");
    let server = site.serve();
    let proxied = |path| {
        let forwarded = "for=192.0.2.7;proto=https;host=cloud.example";
        Reply::of(server.anonymous().request(Method::GET, path).header("Forwarded", forwarded))
    };
    assert_eq!(proxied("/").json["versions"][0]["links"][0]["href"], "https://cloud.example/v1/");
    refused(proxied("/metrics"), 403, "Forbidden");
}

#[test]
fn a_server_stops_in_mid_operation_and_the_next_one_finishes_it() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::begin(&server.client(&DEMO), &body("web", WAITING));
    let (guest, old) = (stack.guest(), server.url.clone());
    server.stop().ok();

    let server = site.serve();
    guest.post(&guest.base.replace(&old, &server.url), &Value::Null).ok();
    let url = stack.http.base.replace(&old, &server.url);
    wait_until("the create to end", || {
        stack.http.get(&url).ok()["stack"]["stack_status"] == "CREATE_COMPLETE"
    });
}

#[test]
fn deleted_stacks_are_pruned_and_live_ones_kept() {
    let site = Site::new();
    let server = site.serve();
    let [gone, _] =
        ["gone", "kept"].map(|name| Remote::create(&server.client(&DEMO), &body(name, PAIR)));
    gone.http.delete("").ok();
    gone.reaches("DELETE_COMPLETE");
    server.stop().ok();

    site.configure("[stacks]\nkeep_deleted_days = 0");
    let server = site.serve();
    let client = server.client(&DEMO);
    wait_until("the pruning", || client.get(&format!("/stacks/{}", gone.id)).status == 404);
    assert_eq!(client.get("/stacks/kept").status, 302);
}

#[test]
fn old_events_are_pruned_by_operations_and_by_requests_to_resources() {
    let site = Site::new();
    site.configure("[engine]\nkept_events = 3");
    let server = site.serve();
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    let kept = || stack.http.get("/events").ok()["events"].as_array().unwrap().len();
    assert_eq!(kept(), 6);
    stack.patch("", &json!({})).ok();
    stack.reaches("UPDATE_COMPLETE");
    assert_eq!(kept(), 3 + 2);
    for _ in 0..5 {
        stack.patch("/resources/first", &json!({"mark_unhealthy": true})).ok();
    }
    assert_eq!(kept(), 3 + 1);
}

#[test]
fn the_simulated_cloud_is_served_on_loopback_only() {
    let site = Site::simulated();
    site.run("serve --listen 0.0.0.0:0").fails("loopback");

    let mut server = site.start("serve --listen 127.0.0.1:0");
    server.until_printed("export OS_PASSWORD=");
    server.until_printed("listening");
    let printed = server.printed();
    let settings = printed.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('='));
    let settings: Vec<_> =
        settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let user = crate::harness::Cloud::sign_in(&settings);
    assert_eq!(user.get("orchestration", "/stacks"), json!({"stacks": []}));
}

#[test]
fn a_bad_configuration_stops_the_start() {
    let site = Site::new();
    site.configure("[server]\nlisen = 1");
    site.run("serve --listen 127.0.0.1:0").fails("config.toml:2: unknown field `lisen`");
    site.configure("[server.tls]\ncertificate = 'missing.pem'\nkey = 'missing.key'");
    site.run("serve --listen 127.0.0.1:0").fails("missing.pem");
}

#[test]
fn with_a_certificate_the_api_is_served_over_tls() {
    let site = Site::new();
    let certs = crate::harness::repository("host/cloud/tests/client/certs");
    let (certificate, key) = (certs.join("localhost.pem"), certs.join("localhost.key"));
    site.configure(&format!("[server.tls]\ncertificate = {certificate:?}\nkey = {key:?}"));
    let server = site.serve();
    // This also installs the process's TLS provider.
    assert!(server.anonymous().request(Method::GET, "/").send().is_err());

    let authority = reqwest::Certificate::from_pem(&std::fs::read(certs.join("ca.pem")).unwrap());
    let client = reqwest::blocking::Client::builder().no_proxy().tls_certs_only(authority);
    let url = server.url.replace("http:", "https:");
    let versions = Reply::of(client.build().unwrap().get(&url)).json;
    assert_eq!(versions["versions"][0]["links"][0]["href"], format!("{url}/v1/"));
}
