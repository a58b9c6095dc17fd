//! Work is done once, and what is no longer needed is not kept. These count, and time nothing.

use cresset_sim::DEMO;
use serde_json::{Value, json};

use super::{Remote, column, group_of, heat, hot, noise};
use crate::harness::{Http, Site, wait_until};

fn stored(client: &Http) -> u64 {
    client.get("/quota").ok()["quota"]["used"]["stored_bytes"].as_u64().unwrap()
}

/// Its history holds the sources of the last two revisions, and no others.
fn with_least_history() -> Site {
    let site = Site::new();
    site.configure("[engine]\nhistory_bytes = 0");
    site
}

#[test]
fn a_snapshot_keeps_its_own_files_and_no_others() {
    let site = with_least_history();
    let server = site.serve();
    let client = server.client(&DEMO);
    let mut template = hot(json!({"it": heat("Value", json!({"value": {"get_file": "version"}}))}));
    template["outputs"] = json!({"version": {"value": {"get_attr": ["it", "value"]}}});
    let request = |version: u64| {
        let files = json!({"version": version.to_string(), "library": noise(version, 100_000)});
        json!({"stack_name": "s", "template": template, "files": files})
    };
    let stack = Remote::create(&client, &request(0));
    let snapshot = stack.http.post("/snapshots", &json!({})).ok()["id"].take();
    stack.reaches("SNAPSHOT_COMPLETE");
    for version in 1..10 {
        stack.http.put("", &request(version)).ok();
        stack.reaches("UPDATE_COMPLETE");
    }
    assert!(stored(&client) < 500_000, "{}", stored(&client));
    stack.http.post(&format!("/snapshots/{}/restore", snapshot.as_str().unwrap()), &json!({})).ok();
    stack.reaches("RESTORE_COMPLETE");
    assert_eq!(stack.output("version"), "0");
}

#[test]
fn a_resource_forgets_its_oldest_secrets() {
    let site = with_least_history();
    let server = site.serve();
    let client = server.client(&DEMO);
    let mut template =
        hot(json!({"it": heat("TestResource", json!({"value": {"get_param": "p"}}))}));
    template["parameters"] = json!({"p": {"type": "string", "hidden": true, "default": "first"}});
    let stack = Remote::create(&client, &json!({"stack_name": "s", "template": template}));
    let rotate = |seeds: std::ops::Range<u64>| {
        for seed in seeds {
            stack.patch("", &json!({"parameters": {"p": noise(seed, 6_000)}})).ok();
            stack.reaches("UPDATE_COMPLETE");
        }
        stored(&client)
    };
    let (earlier, later) = (rotate(0..18), rotate(18..24));
    // Each update leaves its events.
    assert!(later < earlier + 6 * 2_500, "{earlier} bytes, and then {later}");
}

#[test]
fn the_members_of_a_large_group_share_a_long_text() {
    let site = Site::new();
    site.configure("[engine.limits]\nmax_template_bytes = 100_000");
    let server = site.serve();
    let text = noise(0, 10_000);
    let value = json!({"same": text, "own": format!("{text} %index%"), "short": "%index%"});
    let mut template = hot(json!({"g": group_of(40, heat("Value", json!({"value": value})))}));
    template["outputs"] = json!({"one": {"value": {"get_attr": ["g", "resource.17.value"]}}});
    let request = json!({"stack_name": "s", "template": template});
    let stack = Remote::create(&server.client(&DEMO), &request);
    assert_eq!(
        stack.output("one"),
        json!({"same": text, "own": format!("{text} 17"), "short": "17"})
    );

    // In a small group the texts are written out, and that is no change to the members that stay.
    template["resources"]["g"]["properties"]["count"] = json!(2);
    template["outputs"] = json!({});
    stack.http.put("", &json!({"template": template})).ok();
    stack.reaches("UPDATE_COMPLETE");
    let members = stack.child("g").get("/resources").ok();
    assert_eq!(column(&members["resources"], "resource_status"), ["CREATE_COMPLETE"; 2]);
}

#[test]
fn a_large_group_is_made_and_renewed_one_member_at_a_time() {
    let site = Site::new();
    let server = site.serve();
    let request = |value: &str| {
        let member = heat("TestResource", json!({"value": value, "update_replace": true}));
        let mut group = group_of(20, member);
        group["update_policy"] = json!({"batch_create": {}, "rolling_update": {}});
        json!({"stack_name": "s", "template": hot(json!({"g": group}))})
    };
    let stack = Remote::create(&server.client(&DEMO), &request("old"));
    stack.http.put("", &request("new")).ok();
    stack.reaches("UPDATE_COMPLETE");

    let events = stack.child("g").get("/events?sort_dir=asc").ok()["events"].take();
    let steps =
        column(&events, "resource_name").into_iter().zip(column(&events, "resource_status"));
    let is_an_end = |(name, status): &(&str, &str)| name.len() <= 2 && status.ends_with("COMPLETE");
    let ends =
        Vec::from_iter(steps.filter(is_an_end).map(|(name, status)| format!("{name} {status}")));
    let made = (0..20).map(|name| format!("{name} CREATE_COMPLETE"));
    let renewed = (0..20)
        .rev()
        .flat_map(|name| ["CREATE", "DELETE"].map(|it| format!("{name} {it}_COMPLETE")));
    assert_eq!(ends, Vec::from_iter(made.chain(renewed)));
}

#[test]
fn a_large_stack_that_is_kept_in_memory_shows_each_change() {
    let site = Site::new();
    let server = site.serve();
    let request = |user: &str| {
        let handles = (0..160).map(|it| (format!("h{it}"), heat("WaitConditionHandle", json!({}))));
        let mut resources = Value::from_iter(handles);
        resources[user]["depends_on"] = json!("h0");
        json!({"stack_name": "s", "template": hot(resources)})
    };
    let stack = Remote::create(&server.client(&DEMO), &request("h1"));
    let required_by = || stack.http.get("/resources/h0").ok()["resource"]["required_by"].take();
    let signals = || {
        let metadata = stack.http.get("/resources/h0/metadata").ok()["metadata"].take();
        metadata.as_object().unwrap().len()
    };
    assert_eq!((required_by(), signals()), (json!(["h1"]), 0));
    for count in 1..4 {
        stack.http.post("/resources/h0/signal", &json!({"id": count.to_string()})).ok();
        stack.reaches("CREATE_COMPLETE");
        assert_eq!(signals(), count);
    }
    stack.http.put("", &request("h2")).ok();
    stack.reaches("UPDATE_COMPLETE");
    assert_eq!(required_by(), json!(["h2"]));

    let _server = server.crash_and_restart();
    assert_eq!((required_by(), signals()), (json!(["h2"]), 3));
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
    assert_eq!(stack.http.get("/resources").ok()["resources"], json!([]));
}

#[test]
fn a_long_text_is_stored_once_and_for_as_long_as_a_resource_has_it() {
    let site = with_least_history();
    let server = site.serve();
    let client = server.client(&DEMO);
    let request = |seeds: &[u64]| {
        let value = |seed| json!({"value": ["short", {"long": {"get_file": format!("f{seed}")}}]});
        let resources =
            (0..).zip(seeds).map(|(n, seed)| (format!("r{n}"), heat("Value", value(seed))));
        let mut template = hot(resources.collect());
        template["outputs"] = json!({"last": {"value": {"get_attr": ["r19", "value", 1, "long"]}}});
        let files = seeds.iter().map(|seed| (format!("f{seed}"), noise(*seed, 30_000)));
        json!({"stack_name": "s", "template": template, "files": Value::from_iter(files)})
    };
    let stack = Remote::create(&client, &request(&[1; 20]));
    assert!(stored(&client) < 150_000, "{}", stored(&client));

    // The text's users are counted afresh after a restart.
    let mut server = server;
    for (first, last) in [(2, 1), (3, 3), (4, 4), (5, 5)] {
        server = server.crash_and_restart();
        stack.http.put("", &request(&[&[first; 19][..], &[last]].concat())).ok();
        stack.reaches("UPDATE_COMPLETE");
        server = server.crash_and_restart();
        assert_eq!(stack.output("last"), noise(last, 30_000));
    }
    let client = server.client(&DEMO);
    assert!(stored(&client) < 260_000, "{}", stored(&client));
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
    server.stop().ok();
    site.run("state verify").ok();
}

#[test]
fn a_wait_for_many_signals_reads_them_only_now_and_then() {
    const COUNT: usize = 200;
    let site = Site::new();
    // Reading all the signals after each would take twenty times this.
    site.configure("[policy.limits]\njournal_bytes = 1_500_000");
    let server = site.serve();
    let wait = json!({"handle": {"get_resource": "handle"}, "count": COUNT, "timeout": 600});
    let resources = json!({"handle": heat("WaitConditionHandle", json!({})), "wait": heat("WaitCondition", wait)});
    let request = json!({"stack_name": "s", "template": hot(resources)});
    let stack = Remote::begin(&server.client(&DEMO), &request);
    stack.resource_at("wait", "CREATE_IN_PROGRESS");
    let signal = |body: &Value| drop(stack.http.post("/resources/handle/signal", body).ok());
    let signals = || stack.http.get("/resources/handle/metadata").ok()["metadata"].take();
    for number in 1..COUNT {
        signal(&json!({"data": noise(number as u64, 300)}));
    }
    signal(&json!({"id": "7", "data": "again"}));
    wait_until("the signals to be handled", || signals()["7"]["data"] == "again");
    assert_eq!(stack.show()["stack_status"], "CREATE_IN_PROGRESS");

    signal(&json!({}));
    stack.reaches("CREATE_COMPLETE");
    let ids = Vec::from_iter(signals().as_object().unwrap().keys().cloned());
    assert_eq!(ids, Vec::from_iter((1..=COUNT).map(|number| number.to_string())));
}

#[test]
fn configs_are_listed_newest_first_a_page_at_a_time() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let make = |name: &str| {
        let made = client.post("/software_configs", &json!({"name": name})).ok();
        made["software_config"]["id"].as_str().unwrap().to_owned()
    };
    let names = |query: &str| {
        let page = client.get(&format!("/software_configs?{query}")).ok();
        column(&page["software_configs"], "name").concat()
    };
    let [_, b, _, d, _] = ["a", "b", "c", "d", "e"].map(make);
    assert_eq!([names("limit=2"), names(&format!("limit=2&marker={d}"))], ["ed", "cb"]);
    client.delete(&format!("/software_configs/{b}")).ok();
    assert_eq!([names(""), names(&format!("marker={d}"))], ["edca", "ca"]);
}
