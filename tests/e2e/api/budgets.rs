//! Past a budget of memory or steps, the answer names the limit and nothing is stored.

use cresset_sim::{ALT, DEMO, READER};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use super::{PAIR, Remote, WAITING, body, group_of, heat, hot, refused};
use crate::harness::{Http, Reply, Site, wait_until};

const MEMORY: &str = "[engine.quotas]\nmemory_bytes = 8_000_000";

/// A short expression that gives so many thousand bytes.
fn kilobytes(count: usize) -> Value {
    json!({"str_replace": {"template": "z".repeat(count), "params": {"z": "a".repeat(1000)}}})
}

/// A request for a group whose members each compute so many thousand bytes.
fn computing(members: usize, each: usize) -> Value {
    let member = hot(json!({"n": heat("Value", json!({"value": kilobytes(each)}))}));
    let template = hot(json!({"g": group_of(members, json!({"type": "m.yaml"}))}));
    json!({"stack_name": "s", "template": template, "files": {"m.yaml": member.to_string()}})
}

#[track_caller]
fn over(reply: Reply, limit: &str) {
    let message = refused(reply, 400, "RequestLimitExceeded");
    assert!(message.contains(limit), "{message}");
}

fn memory_used(client: &Http) -> u64 {
    client.get("/quota").ok()["quota"]["used"]["memory_bytes"].as_u64().unwrap()
}

#[test]
fn members_that_together_need_too_much_memory_are_refused_at_every_way_in() {
    let site = Site::new();
    site.configure(MEMORY);
    let server = site.serve();
    let (client, large) = (server.client(&DEMO), computing(100, 100));
    for route in ["/stacks", "/stacks/preview", "/plan"] {
        over(client.post(route, &large), "memory_bytes");
    }
    assert!(client.post("/validate", &large).text.contains("memory_bytes"));
    assert!(client.post("/diagnose", &large).text.contains("memory_bytes"));
    assert_eq!(client.get("/stacks?show_deleted=true").ok()["stacks"], json!([]));

    let stack = Remote::create(&client, &computing(5, 100));
    for route in ["", "/preview", "/plan"] {
        over(stack.http.put(route, &large), "memory_bytes");
    }
    stack.reaches("CREATE_COMPLETE");
    wait_until("all memory to be given back", || memory_used(&client) == 0);
}

#[test]
fn a_body_counts_for_the_values_that_it_would_become() {
    let site = Site::new();
    site.configure(MEMORY);
    let server = site.serve();
    let template =
        json!({"heat_template_version": "wallaby", "parameters": {"p": {"type": "json"}}});
    let request =
        |p: Value| json!({"stack_name": "s", "template": template, "parameters": {"p": p}});
    let reader = server.client(&READER);
    reader.post("/stacks/preview", &request(json!(["0".repeat(200_000)]))).ok();
    over(reader.post("/stacks/preview", &request(json!(vec![0; 100_000]))), "memory_bytes");
    let config = json!({"config": vec![0; 100_000]});
    over(server.client(&DEMO).post("/software_configs", &config), "memory_bytes");
}

#[test]
fn values_that_only_the_operation_can_know_fail_it_by_the_limits_name() {
    let site = Site::new();
    site.configure(MEMORY);
    let server = site.serve();
    let mut resources = json!({"source": heat("Value", json!({"value": kilobytes(200)}))});
    for number in 0..60 {
        let copy = json!({"value": {"get_attr": ["source", "value"]}});
        resources[format!("copy{number}")] = heat("Value", copy);
    }
    let client = server.client(&DEMO);
    let stack = Remote::begin(&client, &json!({"stack_name": "s", "template": hot(resources)}));
    let reason = stack.reaches("CREATE_FAILED")["stack_status_reason"].take();
    assert!(reason.as_str().unwrap().contains("memory_bytes"), "{reason}");
    Remote::create(&server.client(&ALT), &body("other", PAIR));
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
}

#[test]
fn a_stored_operation_that_breaks_the_budget_fails_and_its_stack_can_be_deleted() {
    let site = Site::new();
    let server = site.serve();
    let mut request = computing(12, 50);
    request["template"]["resources"]["last"] =
        json!({"type": "OS::Heat::Value", "properties": {"value": 1}, "depends_on": "g"});
    request["environment"] =
        json!({"resource_registry": {"resources": {"last": {"hooks": "pre-create"}}}});
    let stack = Remote::begin(&server.client(&DEMO), &request);
    stack.resource_at("g", "CREATE_COMPLETE");
    wait_until("the hook", || stack.http.get("/events").text.contains("pre-create"));

    site.configure("[engine.quotas]\nmemory_bytes = 1_000_000");
    let _server = server.crash_and_restart();
    stack.http.post("/resources/last/signal", &json!({"unset_hook": "pre-create"})).ok();
    let reason = stack.reaches("CREATE_FAILED")["stack_status_reason"].take();
    assert!(reason.as_str().unwrap().contains("memory_bytes"), "{reason}");
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
}

#[test]
fn a_value_that_could_not_be_stored_is_refused_or_fails_its_resource() {
    let site = Site::new();
    let server = site.serve();
    let (client, key) = (server.client(&DEMO), "$serde_json::private::RawValue");
    let request = |value: Value| {
        let v = heat("Value", json!({"value": value}));
        let resources = json!({"a": heat("RandomString", json!({})), "v": v});
        json!({"stack_name": "s", "template": hot(resources).to_string()})
    };
    let reply = client.post("/stacks", &request(json!({"first": 1, key: "1"})));
    assert!(refused(reply, 400, "StackValidationFailed").contains(key));

    let late = json!({"map_replace": [{"k": {"get_attr": ["a", "value"]}}, {"keys": {"k": key}}]});
    let stack = Remote::begin(&client, &request(late));
    let reason = stack.reaches("CREATE_FAILED")["stack_status_reason"].take();
    assert!(reason.as_str().unwrap().contains(key), "{reason}");
}

#[test]
fn outputs_count_together_and_each_can_still_be_read() {
    let site = Site::new();
    site.configure(MEMORY);
    let server = site.serve();
    let mut template = hot(json!({}));
    for number in 0..40 {
        template["outputs"][format!("o{number}")] = json!({"value": kilobytes(200)});
    }
    let request = json!({"stack_name": "s", "template": template});
    let stack = Remote::begin(&server.client(&DEMO), &request);
    over(stack.http.get(""), "memory_bytes");
    stack.http.get("?resolve_outputs=false").ok();
    assert_eq!(stack.output("o7").as_str().unwrap().len(), 200_000);
}

#[test]
fn steps_are_counted_over_all_resources_and_nested_stacks() {
    let site = Site::new();
    site.configure("[engine.limits]\nmax_steps = 50_000");
    let server = site.serve();
    let client = server.client(&DEMO);
    over(client.post("/stacks", &computing(100, 50)), "max_steps");
    Remote::create(&client, &computing(3, 50));
}

#[test]
fn a_pattern_that_looks_ahead_is_decided_on_a_long_value() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let ask = |pattern: &str, value: String| {
        let declared = json!({"type": "string", "constraints": [{"allowed_pattern": pattern}]});
        let template = json!({"heat_template_version": "wallaby", "parameters": {"p": declared}});
        let request = json!({"stack_name": "s", "template": template, "parameters": {"p": value}});
        client.post("/stacks/preview", &request)
    };
    let password = "(?=.*[A-Z])(?=.*[0-9]).{8,}";
    ask(password, "a".repeat(200_000) + "A1").ok();
    refused(ask(password, "a".repeat(200_000)), 400, "StackValidationFailed");
    over(ask("((?=.*x).)*", "a".repeat(200_000) + "x"), "max_pattern_steps");
}

fn any_value(random: &mut StdRng, depth: usize) -> Value {
    const TEXTS: [&str; 6] = ["", "\0", "\"\\", "é\u{10ffff}", "\u{2028}\r\n", "{\"a\": ["];
    let text = |random: &mut StdRng| TEXTS[random.random_range(0..TEXTS.len())];
    match (depth, random.random_range(0..6)) {
        (0, 0) => json!(random.random::<bool>()),
        (0, 1) => json!(random.random::<i64>()),
        (0, 2) => json!(random.random::<u64>()),
        (0, 3) => json!(random.random::<f64>() * 10f64.powi(random.random_range(-300..300))),
        (0, _) => json!(text(random)),
        (_, 0..3) => json!([any_value(random, 0), any_value(random, depth - 1)]),
        _ => json!({text(random): any_value(random, depth - 1)}),
    }
}

#[test]
fn whatever_is_accepted_is_read_back_equal() {
    let site = Site::new();
    let server = site.serve();
    let (client, random) = (server.client(&DEMO), &mut StdRng::seed_from_u64(16));
    let mut template = hot(json!({"handle": heat("WaitConditionHandle", json!({}))}));
    template["parameters"] = json!({"p": {"type": "json", "default": {}}});
    template["resources"]["kept"] = heat("Value", json!({"value": {"get_param": "p"}}));
    template["outputs"] = json!({"kept": {"value": {"get_attr": ["kept", "value"]}}});
    let stack = Remote::create(&client, &json!({"stack_name": "s", "template": template}));
    let guest = stack.guest();
    let (mut accepted, mut refusals) = (0, 0);
    let mut is_accepted = |reply: Reply| {
        assert!(matches!(reply.status, 200..300 | 400), "{}", reply.text);
        *if reply.status == 400 { &mut refusals } else { &mut accepted } += 1;
        (reply.status != 400).then_some(reply.json)
    };
    for depth in [1, 2, 5, 30, 62, 63, 64, 90, 96, 97, 98, 99, 100, 101, 102, 120, 126] {
        let value = any_value(random, depth);
        if let Some(made) = is_accepted(client.post("/software_configs", &json!({"config": value})))
        {
            let path =
                format!("/software_configs/{}", made["software_config"]["id"].as_str().unwrap());
            assert_eq!(client.get(&path).ok()["software_config"]["config"], value);
        }
        let id = format!("signal {depth}");
        if is_accepted(guest.post("", &json!({"id": id, "data": value}))).is_some() {
            stack.http.get("/watch").ok();
            let kept = || stack.http.get("/resources/handle/metadata").ok()["metadata"][&id].take();
            wait_until("the signal to be handled", || !kept().is_null());
            assert_eq!(kept()["data"], value);
        }
        if is_accepted(stack.patch("", &json!({"parameters": {"p": value}}))).is_some() {
            stack.reaches("UPDATE_COMPLETE");
            assert_eq!(stack.output("kept"), value);
        }
    }
    assert!(accepted > 20 && refusals > 10, "{accepted} accepted, {refusals} refused");
    server.stop().ok();
    site.run("state verify").ok();
}

#[test]
fn a_signal_that_is_too_deep_is_refused_and_the_next_is_handled() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::begin(&server.client(&DEMO), &body("s", WAITING));
    let deep = (0..126).fold(json!(0), |inner, _| json!([inner]));
    over(stack.guest().post("", &json!({"data": deep})), "64 levels");
    stack.guest().post("", &json!({"data": "fine"})).ok();
    stack.reaches("CREATE_COMPLETE");
}

/// A few thousand bytes that may ask for gigabytes, in some mix of the ways to multiply.
fn multiplying(random: &mut StdRng) -> Value {
    let mut value = kilobytes(random.random_range(1..200));
    for _ in 0..random.random_range(0..3) {
        let times = random.random_range(1..12);
        value = match random.random_range(0..3) {
            0 => json!({"str_replace": {"template": "y".repeat(times), "params": {"y": value}}}),
            1 => {
                json!({"list_join": ["", {"repeat": {"for_each": {"<x>": vec!["x"; times]}, "template": value}}]})
            }
            _ => json!({"list_join": [value, vec!["x"; times]]}),
        };
    }
    let mut resource = heat("Value", json!({"value": value}));
    let mut files = json!({});
    for level in 0..random.random_range(1..4) {
        let count = random.random_range(1..20);
        if random.random_bool(0.5) {
            let name = format!("level{level}.yaml");
            files[&name] = hot(json!({"it": resource})).to_string().into();
            resource = json!({"type": name});
        }
        resource = group_of(count, resource);
    }
    json!({"template": hot(json!({"it": resource})), "files": files})
}

#[cfg(target_os = "linux")]
#[test]
fn no_small_template_takes_memory_far_past_the_budget() {
    let site = Site::new();
    site.configure(&format!("{MEMORY}\n[engine.limits]\nmax_value_bytes = 2_000_000"));
    let server = site.serve();
    let (client, random) = (server.client(&DEMO), &mut StdRng::seed_from_u64(16));
    let peak = || {
        let status = std::fs::read_to_string(format!(
            "/proc/{}/status",
            server.process.pid().as_raw_nonzero()
        ));
        let line =
            status.unwrap().lines().find(|line| line.starts_with("VmHWM")).map(str::to_owned);
        line.unwrap().split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10
    };
    Remote::create(&client, &computing(2, 1));
    let (before, mut refusals) = (peak(), 0);
    for number in 0..12 {
        let mut request = multiplying(random);
        request["stack_name"] = json!(format!("s{number}"));
        let reply = client.post("/stacks", &request);
        if reply.status == 400 {
            refusals += 1;
            continue;
        }
        let stack = Http::new(reply.header("location"), client.token.as_deref());
        wait_until("the stack to come to rest", || stack.get("/watch").ok()["finished"] == true);
    }
    assert!((3..12).contains(&refusals), "{refusals}");
    // Plugins' instances, the store's cache and the allocator take some too.
    assert!(peak() - before < 300 << 20, "the peak grew by {} bytes", peak() - before);
}

#[test]
fn a_group_that_repeats_a_long_text_is_refused_for_its_size_and_not_its_time() {
    let site = Site::new();
    site.configure(&format!("{MEMORY}\n[policy.limits]\ncpu_milliseconds = 10_000"));
    let server = site.serve();
    let group = group_of(20_000, heat("Value", json!({"value": kilobytes(1_000)})));
    let request = json!({"stack_name": "s", "template": hot(json!({"g": group}))});
    over(server.client(&DEMO).post("/stacks", &request), "memory_bytes");
}

#[test]
fn the_attributes_of_a_groups_members_are_gathered_only_up_to_a_limit() {
    let site = Site::new();
    site.configure("[policy.limits]\ncall_bytes = 300_000");
    let server = site.serve();
    let mut template =
        hot(json!({"g": group_of(40, heat("Value", json!({"value": kilobytes(10)})))}));
    template["outputs"] = json!({"all": {"value": {"get_attr": ["g", "value"]}}});
    let stack =
        Remote::create(&server.client(&DEMO), &json!({"stack_name": "s", "template": template}));
    let output = stack.http.get("/outputs/all").ok()["output"]["output_error"].to_string();
    assert!(output.contains("members' attributes (call_bytes)"), "{output}");
}
