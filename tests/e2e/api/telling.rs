//! What a server tells its operator of operations: in its log, its metrics, notifications and traces.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use cresset_sim::{DEMO, Effect, Fault};
use serde_json::{Value, json};

use super::{PAIR, Remote, body, heat, hot};
use crate::harness::{Service, Site, repository, wait_until};

const SECRET: &str = "correct-horse-battery";

/// A network, and then a failure. Both have a hidden value.
fn failing() -> Value {
    let secret = json!({"get_param": "secret"});
    let mut template = hot(json!({
        "net": {"type": "OS::Neutron::Net", "properties": {"name": secret}},
        "bad": heat("TestResource", json!({"fail": true, "value": secret})),
    }));
    template["resources"]["bad"]["depends_on"] = "net".into();
    template["parameters"] = json!({"secret": {"type": "string", "hidden": true}});
    json!({"stack_name": "shop", "template": template, "parameters": {"secret": SECRET}})
}

#[test]
fn a_failed_stack_leaves_log_lines_and_metrics() {
    let site = Site::new();
    site.configure(
        "engine.doubt_grace_ms = 0\nlog.json = true\nnotifications.webhook = 'http://127.0.0.1:1/'",
    );
    site.sim().inject(Fault::new(Effect::LostReply).method("POST").path("/networks$")).unwrap();
    let server = site.serve();
    let stack = Remote::begin(&server.client(&DEMO), &failing());
    stack.reaches("CREATE_FAILED");

    let (metrics, project) = (server.anonymous().get("/metrics").text, &site.cloud().project_id);
    for line in [
        r#"cresset_operations_total{action="create",result="failed"} 1"#,
        r#"cresset_operation_duration_seconds_count{action="create"} 1"#,
        &format!(r#"cresset_project_operations_total{{project="{project}",result="failed"}} 1"#),
        r#"cresset_actions_total{plugin="neutron-net",result="complete"} 1"#,
        r#"cresset_cloud_requests_total{service="network",method="POST",status="none"} 1"#,
        r#"cresset_doubts_total{service="network"} 1"#,
        "cresset_store_up 1",
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line}\n{metrics}");
    }
    let alerts = std::fs::read_to_string(repository("docs/deploy/alerts.yaml")).unwrap();
    for name in regex::Regex::new(r"cresset_\w+").unwrap().find_iter(&alerts) {
        assert!(
            metrics.lines().any(|it| it.split(['{', ' ']).next() == Some(name.as_str())),
            "{name:?}"
        );
    }

    let log = server.stop().ok().stderr;
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let lines = Vec::from_iter(lines.filter(|line| line["target"] == "cresset::operation"));
    let [began, ended] = &lines[..] else { panic!("{log}") };
    assert_eq!([&began["status"], &ended["status"]], ["CREATE_IN_PROGRESS", "CREATE_FAILED"]);
    assert_eq!(
        [&ended["stack_id"], &ended["project"], &ended["user"]],
        [&*stack.id, project, "demo"]
    );
    assert!(ended["reason"].as_str().unwrap().contains("resources.bad") && !log.contains(SECRET));
}

#[test]
fn a_webhook_hears_of_each_start_and_end_in_order_through_an_outage_and_a_crash() {
    let (site, is_up) = (Site::new(), Arc::new(AtomicBool::new(false)));
    let answers = is_up.clone();
    let hook = Service::start(move |_| (if answers.load(SeqCst) { 204 } else { 503 }, Value::Null));
    site.configure(&format!(
        "[notifications]\nwebhook = '{}/hook'\nwebhook_secret = 'key'",
        hook.url
    ));
    let server = site.serve();
    let stack = Remote::begin(&server.client(&DEMO), &failing());
    stack.reaches("CREATE_FAILED");
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
    let mut seen = Vec::new();
    wait_until("a delivery was tried", || {
        seen = hook.take_seen();
        !seen.is_empty()
    });
    let server = server.crash_and_restart();
    is_up.store(true, SeqCst);
    wait_until("the last was delivered", || {
        seen.extend(hook.take_seen());
        seen.iter().any(|it| it.body.contains("delete.end"))
    });
    server.stop().ok();

    let mut told =
        Vec::from_iter(seen.iter().map(|it| serde_json::from_str::<Value>(&it.body).unwrap()));
    told.dedup();
    let kinds = ["create.start", "create.error", "delete.start", "delete.end"];
    assert_eq!(
        super::column(&told.clone().into(), "event_type"),
        kinds.map(|it| format!("orchestration.stack.{it}"))
    );
    let (error, payload) = (&told[1], &told[1]["payload"]);
    assert_eq!(
        [&error["priority"], &payload["stack_identity"], &payload["username"]],
        ["ERROR", &*stack.id, "demo"]
    );
    let signed = site.write("signed", &seen[0].body);
    let mut openssl = std::process::Command::new("openssl");
    let digest = openssl
        .args(["dgst", "-sha256", "-hmac", "key", "-r"])
        .arg(signed)
        .output()
        .unwrap()
        .stdout;
    assert_eq!(
        seen[0].header("x-cresset-signature").as_bytes(),
        [b"sha256=", &digest[..64]].concat()
    );
    assert!(seen.iter().all(|it| !it.body.contains(SECRET)));
}

#[test]
fn a_server_with_no_receiver_stores_no_notification() {
    let (site, hook) = (Site::new(), Service::start(|_| (204, Value::Null)));
    let server = site.serve();
    Remote::create(&server.client(&DEMO), &body("unheard", PAIR));
    server.stop().ok();
    site.configure(&format!("notifications.webhook = '{}'", hook.url));
    let server = site.serve();
    Remote::create(&server.client(&DEMO), &body("heard", PAIR));
    let mut seen = Vec::new();
    wait_until("one was delivered", || {
        seen.extend(hook.take_seen());
        !seen.is_empty()
    });
    assert!(seen[0].body.contains(r#""stack_name":"heard""#), "{}", seen[0].body);
}

/// The values of the length-delimited fields of a number in a Protocol Buffers message.
fn fields(mut message: &[u8], number: u64) -> Vec<&[u8]> {
    let varint = |bytes: &mut &[u8]| {
        let digits =
            bytes.split_off(..=bytes.iter().position(|byte| *byte < 0x80).unwrap()).unwrap();
        digits.iter().rfold(0, |all, byte| all << 7 | u64::from(byte & 0x7f))
    };
    let mut found = Vec::new();
    while !message.is_empty() {
        let tag = varint(&mut message);
        let length = match tag & 7 {
            0 => {
                varint(&mut message);
                0
            }
            1 => 8,
            2 => varint(&mut message),
            _ => 4,
        };
        let value = message.split_off(..length as usize).unwrap();
        found.extend((tag == (number << 3 | 2)).then_some(value));
    }
    found
}

#[test]
fn a_trace_leads_from_an_operation_through_a_group_to_each_cloud_call() {
    let (site, collector) = (Site::new(), Service::start(|_| (200, Value::Null)));
    site.configure(&format!("log.traces = '{}'", collector.url));
    let (server, mut request) = (site.serve(), failing());
    let net = &mut request["template"]["resources"]["net"];
    *net = super::group_of(1, net.take());
    Remote::begin(&server.client(&DEMO), &request).reaches("CREATE_FAILED");
    server.stop().ok();

    let seen = collector.take_seen();
    assert!(seen.iter().all(|it| it.line == "POST /v1/traces" && !it.body.contains(SECRET)));
    // An export holds resources, those hold scopes, and those hold spans.
    let scopes = seen.iter().flat_map(|it| fields(&it.bytes, 1)).flat_map(|it| fields(it, 2));
    let spans = Vec::from_iter(scopes.flat_map(|it| fields(it, 2)));
    let (id, parent, name) = (2, 4, 5);
    let call = spans.iter().find(|span| fields(span, name) == [b"POST network"]);
    let above = |span: &&&[u8]| spans.iter().find(|it| fields(it, id) == fields(span, parent));
    let names = std::iter::successors(call, above)
        .map(|span| String::from_utf8_lossy(fields(span, name)[0]));
    assert_eq!(
        Vec::from_iter(names),
        ["POST network", "resource", "stack create", "resource", "stack create"]
    );
}

#[test]
fn a_projects_notifications_are_small_count_against_it_and_cannot_block_the_webhook() {
    let (site, is_up) = (Site::new(), Arc::new(AtomicBool::new(false)));
    let answers = is_up.clone();
    let hook = Service::start(move |seen| match answers.load(SeqCst) {
        true => (if seen.body.len() > 1_500 { 413 } else { 204 }, Value::Null),
        false => (503, Value::Null),
    });
    site.configure(&format!("notifications.webhook = '{}'", hook.url));
    let server = site.serve();
    let client = server.client(&DEMO);
    let template =
        json!({"heat_template_version": "wallaby", "description": super::noise(1, 100_000)});
    Remote::create(&client, &json!({"stack_name": "long", "template": template}));
    Remote::create(&client, &body("short", PAIR));
    let stored = || client.get("/quota").ok()["quota"]["used"]["stored_bytes"].as_u64().unwrap();
    let (waiting, mut seen) = (stored(), Vec::new());
    is_up.store(true, SeqCst);
    wait_until("the last was delivered", || {
        seen.extend(hook.take_seen());
        seen.iter().any(|it| it.body.contains("create.end") && it.body.contains("short"))
    });
    assert!(seen.iter().all(|it| it.body.len() < 3_000) && stored() + 2_000 < waiting);
}

#[test]
fn a_groups_scaling_is_told_with_its_adjustment_and_sizes() {
    let (site, hook) = (Site::new(), Service::start(|_| (204, Value::Null)));
    site.configure(&format!("notifications.webhook = '{}/hook'", hook.url));
    let server = site.serve();
    let policy = json!({
        "auto_scaling_group_id": {"get_resource": "group"}, "adjustment_type": "change_in_capacity", "scaling_adjustment": 2,
    });
    let group = json!({"min_size": 1, "max_size": 3, "resource": heat("None", json!({}))});
    let template = hot(
        json!({"group": heat("AutoScalingGroup", group), "grow": heat("ScalingPolicy", policy)}),
    );
    let stack = Remote::create(&server.client(&DEMO), &body("shop", &template.to_string()));
    stack.http.post("/resources/grow/signal", &json!({})).ok();

    let mut told = Vec::new();
    wait_until("the end was told", || {
        let seen = hook.take_seen().into_iter().filter(|it| it.body.contains(".autoscaling."));
        told.extend(seen.map(|it| serde_json::from_str::<Value>(&it.body).unwrap()));
        told.len() == 2
    });
    for (notice, (phase, size)) in told.iter().zip([("start", 1), ("end", 3)]) {
        let payload = &notice["payload"];
        assert_eq!(notice["event_type"], format!("orchestration.autoscaling.{phase}"));
        assert_eq!(
            [&payload["stack_name"], &payload["adjustment_type"]],
            ["shop", "change_in_capacity"]
        );
        assert_eq!(
            (payload["adjustment"].as_f64(), &payload["capacity"]),
            (Some(2.0), &json!(size))
        );
    }
}
