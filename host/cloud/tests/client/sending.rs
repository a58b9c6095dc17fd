//! Addresses, headers, retries, and what counts as in doubt.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cresset_cloud::{Client, Fence, NamedEndpoint, Options, Secret, ServiceConfig, error_message};
use cresset_contract::{Fault, Method, Request, Response};
use futures::future::join_all;
use proptest::prelude::*;
use serde_json::json;

use crate::mock::{Cloud, Reply, closed_port, quick, reply, reply_with};

fn servers(method: Method) -> Request {
    Request::new("compute", method, "/servers")
}

fn garbled() -> Reply {
    Reply::Raw("HTTP/1.1 200 X\r\ncontent-type: application/json\r\n\r\n{\"a\": <html>".into())
}

#[tokio::test]
async fn each_service_gets_its_version_root_and_only_its_own_microversion() {
    let cloud = Cloud::start(|_| reply(200, json!({}))).await;
    let session = cloud.session().await;
    let calls = [
        ("compute", Some("2.79")),
        ("block-storage", Some("3.42")),
        ("network", None),
        ("image", None),
    ];
    for (service, version) in calls {
        let mut request = Request::new(service, Method::Get, "/a%20b");
        request.microversion = version.map(String::from);
        request.query = vec![("name".into(), "x&y=z #".into())];
        session.send(&request).await.unwrap();
    }
    let roots = ["/nova/v2.1", "/cinder/v3/p1", "/neutron/v2.0", "/glance/v2"];
    assert_eq!(cloud.paths(), roots.map(|root| format!("{root}/a%20b")));
    let seen = cloud.seen();
    assert_eq!(seen[0].query["name"], "x&y=z #");
    assert_eq!(seen[0].headers["openstack-api-version"], "compute 2.79");
    assert_eq!(seen[1].headers["openstack-api-version"], "volume 3.42");
    assert!(!seen[2].headers.contains_key("openstack-api-version"));

    let fault = session.send(&Request::new("dns", Method::Get, "/zones")).await.unwrap_err();
    assert_eq!(fault.code, Fault::UNAVAILABLE);
}

#[tokio::test]
async fn a_mutation_with_no_sure_answer_is_in_doubt_and_is_sent_once() {
    let losses: [fn() -> Reply; 11] = [
        garbled,
        || reply(524, json!({})),
        || reply(500, json!({})),
        || reply(502, json!({})),
        || reply_with(503, &[("retry-after", "0")], json!({})),
        || reply(504, json!({})),
        || Reply::Raw(String::new()),
        || Reply::Raw("not HTTP\r\n\r\n".into()),
        || Reply::Raw("HTTP/1.1 202 X\r\ncontent-length: 50\r\n\r\n{\"ser".into()),
        || reply(202, json!("x".repeat(9000))),
        || Reply::Hang,
    ];
    let request_timeout = Duration::from_secs(2);
    let options = Options { request_timeout, max_response_bytes: 8000, ..quick() };
    for loss in losses {
        let cloud = Cloud::start(move |_| loss()).await;
        let session = cloud.session_with(options.clone()).await;
        let fault = session.send(&servers(Method::Post)).await.unwrap_err();
        assert_eq!((&fault.code[..], cloud.seen().len()), (Fault::IN_DOUBT, 1), "{fault}");
    }
}

#[tokio::test]
async fn a_mutation_that_never_left_is_not_in_doubt() {
    let cloud = Cloud::start(|_| reply(200, json!({}))).await;
    let (_socket, url) = closed_port();
    let mut config = cloud.config();
    let elsewhere = ServiceConfig { endpoint_override: Some(url), ..Default::default() };
    config.services.insert("compute".into(), elsewhere);
    let session = Client::new(quick()).connect(&config).await.unwrap();
    assert_eq!(session.send(&servers(Method::Post)).await.unwrap_err().code, Fault::UNREACHABLE);
}

#[tokio::test]
async fn a_mutation_stays_behind_a_fence_that_closes_on_its_way() {
    // It is asked before each try, and again as the body is written.
    for (open_for, whole_requests) in [(0, 0), (1, 0), (2, 1), (3, 1)] {
        let cloud = Cloud::start(|_| reply(429, json!({}))).await;
        let asked = AtomicUsize::new(0);
        let fence: Fence = Arc::new(move || asked.fetch_add(1, Ordering::SeqCst) < open_for);
        let request = Request { body: b"{}".to_vec(), ..servers(Method::Post) };
        cloud.session().await.send_fenced(&request, &fence).await.result.unwrap_err();
        assert_eq!(cloud.seen().len(), whole_requests);
    }
}

#[tokio::test]
async fn a_refusal_is_certain_even_if_its_text_is_too_long() {
    let cloud = Cloud::start(|_| reply(400, json!("x".repeat(1 << 20)))).await;
    let session = cloud.session_with(Options { max_response_bytes: 8000, ..quick() }).await;
    let response = session.send(&servers(Method::Post)).await.unwrap();
    assert!(response.status == 400 && response.body.len() <= 8000);
}

#[tokio::test]
async fn reads_are_retried_a_bounded_number_of_times() {
    let mut replies =
        vec![reply(200, json!({})), garbled(), Reply::Raw(String::new()), reply(503, json!({}))];
    let cloud = Cloud::start(move |_| replies.pop().unwrap_or(reply(500, json!({})))).await;
    let session = cloud.session().await;
    assert_eq!(session.send(&servers(Method::Get)).await.unwrap().status, 200);
    assert_eq!(session.send(&servers(Method::Get)).await.unwrap().status, 500);
    assert_eq!(cloud.seen().len(), 4 + 6);
}

#[tokio::test]
async fn a_throttled_mutation_returns_no_sooner_than_it_was_told() {
    let mut replies = vec![reply_with(429, &[("retry-after", "1")], json!({}))];
    let cloud = Cloud::start(move |_| replies.pop().unwrap_or(reply(202, json!({})))).await;
    let (session, began) = (cloud.session().await, Instant::now());
    assert_eq!(session.send(&servers(Method::Post)).await.unwrap().status, 202);
    assert!(began.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_quota_or_an_endless_pause_is_not_waited_for() {
    for (status, after) in [(413, "0"), (429, "86400"), (429, "Fri, 01 Jan 2100 00:00:00 GMT")] {
        let cloud =
            Cloud::start(move |_| reply_with(status, &[("retry-after", after)], json!({}))).await;
        let response = cloud.session().await.send(&servers(Method::Post)).await.unwrap();
        assert_eq!((response.status, cloud.seen().len()), (status, 1));
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let other = Cloud::start(|_| reply(200, json!({}))).await;
    let target = format!("{}/elsewhere", other.url);
    let cloud = Cloud::start(move |_| reply_with(307, &[("location", &target)], json!({}))).await;
    assert_eq!(cloud.session().await.send(&servers(Method::Get)).await.unwrap().status, 307);
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn a_path_or_header_that_would_change_the_target_is_refused() {
    let cloud = Cloud::start(|_| reply(200, json!({}))).await;
    let session = cloud.session().await;
    let paths = ["servers", "/../v3", "/a/%2e%2E/b", "/a?b=c", "/a#b", "/a\\b", "/.\t./v3"];
    let headers = [("Host", "x"), ("X-Auth-Token", "x"), ("a b", "c"), ("a", "b\r\nc: d")];
    let bad_paths = paths.map(|path| Request::new("compute", Method::Get, path));
    let bad_headers = headers.map(|(name, value)| Request {
        headers: vec![(name.into(), value.into())],
        ..servers(Method::Get)
    });
    for request in bad_paths.iter().chain(&bad_headers) {
        assert_eq!(session.send(request).await.unwrap_err().code, Fault::INVALID, "{request:?}");
    }
    assert!(cloud.seen().is_empty());
}

/// Repeats each header of the request in the answer's body, and sets credentials of its own.
async fn echo() -> Cloud {
    let headers = [("set-cookie", "a=b"), ("x-subject-token", "new"), ("x-kept", "yes")];
    Cloud::start(move |seen| reply_with(200, &headers, json!(seen.headers))).await
}

#[tokio::test]
async fn no_credential_comes_back_in_an_answer() {
    let cloud = echo().await;
    let response = cloud.session().await.send(&servers(Method::Get)).await.unwrap();
    let names: Vec<_> = response.headers.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(names, ["x-kept", "connection", "content-length"]);
    assert_eq!(response.json().unwrap()["x-auth-token"], "**************");
}

#[tokio::test]
async fn a_named_endpoint_gets_its_secret_and_not_the_token() {
    let (cloud, dns) = (echo().await, echo().await);
    let url = format!("{}/api/", dns.url).parse().unwrap();
    let open =
        NamedEndpoint { secret: Some(Secret::new("Bearer 12345678")), ..NamedEndpoint::new(url) };
    let closed = NamedEndpoint { projects: Some(vec!["p2".into()]), ..open.clone() };
    let endpoints = [("acme".into(), open), ("theirs".into(), closed)].into();
    let session = cloud.session_with(Options { endpoints, ..quick() }).await;

    let response = session.send(&Request::new("acme", Method::Get, "/zones")).await.unwrap();
    let seen = &dns.seen()[0];
    assert_eq!(
        (&seen.path[..], &seen.headers["authorization"][..]),
        ("/api/zones", "Bearer 12345678")
    );
    assert!(!seen.headers.contains_key("x-auth-token"));
    assert_eq!(response.json().unwrap()["authorization"], "Bearer ********");
    let fault = session.send(&Request::new("theirs", Method::Get, "/zones")).await.unwrap_err();
    assert_eq!(fault.code, Fault::UNAVAILABLE);
}

#[tokio::test]
async fn a_service_never_has_more_requests_than_its_limit() {
    let slow = || Reply::After(Duration::from_millis(5), reply(200, json!({})).into());
    let cloud = Cloud::start(move |_| slow()).await;
    let service_concurrency = [("compute".into(), 3)].into();
    let session = cloud.session_with(Options { service_concurrency, ..quick() }).await;
    let request = servers(Method::Get);
    join_all((0..30).map(|_| session.send(&request))).await;
    assert_eq!(cloud.seen().len(), 30);
    assert!(cloud.state.lock().most_in_flight <= 3);
}

#[tokio::test]
async fn a_projects_slots_are_counted_by_service_until_it_gives_up() {
    let cloud = Cloud::start(|_| Reply::Hang).await;
    let (session, request) = (cloud.session().await, servers(Method::Get));
    let mut calls = Box::pin(join_all((0..30).map(|_| session.send(&request))));
    assert!(futures::poll!(&mut calls).is_pending());
    assert_eq!(session.client().slots_held_by("p1"), [("compute".to_owned(), 12)].into());
    assert!(session.client().slots_held_by("p2").is_empty());
    drop(calls);
    assert!(session.client().slots_held_by("p1").is_empty());
}

fn message(body: impl Into<Vec<u8>>) -> String {
    error_message(&Response { status: 409, headers: Vec::new(), body: body.into() })
}

#[test]
fn each_shape_of_error_gives_the_services_words() {
    for body in [
        r#"{"conflictingRequest": {"code": 409, "message": "It is \"busy\""}}"#,
        r#"{"NeutronError": {"type": "InUse", "message": "It is \"busy\"", "detail": ""}}"#,
        r#"{"message": "It is &quot;busy&quot;<br /><br />\n\n", "title": "Conflict"}"#,
        r#"{"error": {"title": "Conflict", "message": "It is \"busy\""}}"#,
        r#"{"errors": [{"detail": "It is \"busy\""}]}"#,
        "<html><body>It is\u{1b}\n\"busy\"</body></html>",
    ] {
        assert_eq!(message(body), "It is \"busy\"");
    }
    assert_eq!(message(""), "HTTP 409 Conflict");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        cases: 64,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_error_becomes_one_short_line(text in "(</|<br>|&amp;|[\u{0}-\u{2ff}]){0,900}") {
        let line = message(text);
        prop_assert!((1..=603).contains(&line.chars().count()));
        prop_assert!(!line.contains(char::is_control));
    }
}
