//! What a project may store, and how operators see and set its quotas.

use cresset_sim::{ADMIN, ALT, DEMO, READER};
use reqwest::Method;
use serde_json::{Value, json};

use super::{PAIR, Remote, body, column, heat, hot, noise, refused};
use crate::harness::{Http, Reply, Site};

const STORED: &str = "[engine.quotas]\nstored_bytes = 1_000_000";

fn holding(name: &str, text: String) -> Value {
    let template = hot(json!({"it": heat("None", json!({"text": {"get_file": "text"}}))}));
    json!({"stack_name": name, "template": template, "files": {"text": text}})
}

#[track_caller]
fn full(reply: Reply) {
    let message = refused(reply, 400, "RequestLimitExceeded");
    assert!(message.contains("stored_bytes"), "{message}");
}

fn set(admin: &Http, project: &str, quotas: Value) -> Reply {
    Reply::of(admin.request(Method::PATCH, &format!("/quotas/{project}")).json(&quotas))
}

#[test]
fn configs_and_stacks_share_a_projects_room_in_the_store() {
    let site = Site::new();
    site.configure(STORED);
    let server = site.serve();
    let client = server.client(&DEMO);
    let add = |seed| client.post("/software_configs", &json!({"config": noise(seed, 200_000)}));
    let made = Vec::from_iter((0..20).map(add).take_while(|reply| reply.status == 200));
    assert!((4..=6).contains(&made.len()), "{}", made.len());
    full(add(99));
    full(client.post("/stacks", &holding("s", noise(0, 150_000))));
    assert_eq!(client.get("/stacks").ok()["stacks"], json!([]));
    Remote::create(&server.client(&ALT), &holding("s", noise(0, 150_000)));

    for reply in &made[..3] {
        let id = reply.json["software_config"]["id"].as_str().unwrap();
        client.delete(&format!("/software_configs/{id}")).ok();
    }
    let listed = client.get("/software_configs").ok();
    assert_eq!(column(&listed["software_configs"], "id").len(), made.len() - 3);
    Remote::create(&client, &holding("s", noise(0, 150_000)));
}

#[test]
fn deleted_stacks_give_way_when_their_room_is_needed() {
    let site = Site::new();
    site.configure(STORED);
    let server = site.serve();
    for seed in 0..8 {
        let stack = Remote::create(&server.client(&DEMO), &holding("s", noise(seed, 250_000)));
        stack.http.delete("").ok();
        stack.reaches("DELETE_COMPLETE");
    }
}

#[test]
fn a_project_that_is_over_its_quota_can_still_delete() {
    let site = Site::new();
    let server = site.serve();
    let (client, project) = (server.client(&DEMO), site.cloud_as(&DEMO).project_id);
    let stack = Remote::create(&client, &holding("s", noise(0, 100_000)));
    set(&server.client(&ADMIN), &project, json!({"stored_bytes": 1000})).ok();
    full(stack.patch("", &json!({})));
    full(stack.http.post("/snapshots", &json!({})));
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
}

#[test]
fn an_admin_sets_one_projects_quotas_and_its_users_see_them() {
    let site = Site::new();
    let server = site.serve();
    let (admin, project) = (server.client(&ADMIN), site.cloud_as(&DEMO).project_id);
    Remote::create(&server.client(&DEMO), &body("a", PAIR));
    set(&admin, &project, json!({"stacks": 1})).ok();
    for wrong in [json!({"stack": 1}), json!({"stacks": -1}), json!({"stack": null})] {
        assert!(refused(set(&admin, &project, wrong), 400, "Invalid").contains("\"stack"));
    }

    let server = server.crash_and_restart();
    refused(server.client(&DEMO).post("/stacks", &body("b", PAIR)), 400, "RequestLimitExceeded");
    for name in ["a", "b"] {
        Remote::create(&server.client(&ALT), &body(name, PAIR));
    }
    let own = server.client(&READER).get("/quota").ok()["quota"].take();
    assert_eq!((&own["quotas"]["stacks"], &own["overridden"]), (&json!(1), &json!(["stacks"])));
    assert_eq!((&own["used"]["stacks"], &own["used"]["resources"]), (&json!(1), &json!(2)));
    assert!(own["used"]["stored_bytes"].as_u64() > Some(1000), "{own}");
    let all = admin.get("/quotas").ok();
    let other = site.cloud_as(&ALT).project_id;
    assert!(
        [&project, &other]
            .iter()
            .all(|id| column(&all["quotas"], "project_id").contains(&id.as_str()))
    );
    let gauge = format!("cresset_project_stored_bytes{{project=\"{project}\"}} ");
    assert!(server.anonymous().get("/metrics").text.contains(&gauge));

    set(&admin, &project, json!({"stacks": null})).ok();
    Remote::create(&server.client(&DEMO), &body("b", PAIR));
}

#[test]
fn the_command_line_shows_and_sets_quotas() {
    let site = Site::new();
    site.run("quota set stacks=0 memory_bytes=2GiB").ok();
    site.stack("s").create(PAIR).fails("a project may have 0 stacks");
    assert!(site.run("quota set stacks=many").exits(2).stderr.contains("give a whole number"));
    site.run("quota set stacks=default").ok();
    site.stack("s").create(PAIR).ok();
    let rows = site.run("quota show -f json").json();
    let row =
        |name: &str| rows.as_array().unwrap().iter().find(|row| row["quota"] == name).unwrap();
    assert_eq!((&row("stacks")["used"], &row("stacks")["limit"]), (&json!(1), &Value::Null));
    assert_eq!(row("memory_bytes")["limit"], 2u64 << 30);
    assert_eq!(site.run("quota list -f json").json()[0]["resources"], 2);
}

#[test]
fn a_count_that_no_request_shows_is_held_to_the_quota_and_counted() {
    let site = Site::new();
    site.configure("[engine.quotas]\nresources = 12");
    let server = site.serve();
    let client = server.client(&DEMO);
    let used = || client.get("/quota").ok()["quota"]["used"]["resources"].take();
    let member = heat("None", json!({}));
    let group = json!({"min_size": 1, "max_size": 50, "resource": member});
    let policy = json!({
        "auto_scaling_group_id": {"get_resource": "g"},
        "adjustment_type": "change_in_capacity",
        "scaling_adjustment": 5,
    });
    let resources =
        json!({"g": heat("AutoScalingGroup", group), "p": heat("ScalingPolicy", policy)});
    let scaled =
        Remote::create(&client, &json!({"stack_name": "scaled", "template": hot(resources)}));
    for _ in 0..2 {
        scaled.http.post("/resources/p/signal", &json!({})).ok();
        scaled.reaches("CREATE_COMPLETE");
        assert_eq!(used(), 8);
    }
    assert!(scaled.http.get("/events?nested_depth=2").text.contains("may have 12 resources"));

    let group = json!({"count": {"get_attr": ["n", "value"]}, "resource_def": member});
    let resources =
        json!({"n": heat("Value", json!({"value": 3})), "g": heat("ResourceGroup", group)});
    let late = Remote::begin(&client, &json!({"stack_name": "late", "template": hot(resources)}));
    let reason = late.reaches("CREATE_FAILED")["stack_status_reason"].to_string();
    assert!(reason.contains("may have 12 resources"), "{reason}");
    assert_eq!(used(), 10);
}

#[test]
fn quotas_are_set_only_for_a_project_and_can_always_be_raised() {
    let site = Site::new();
    let server = site.serve();
    let admin = server.client(&ADMIN);
    assert!(
        refused(set(&admin, "demo", json!({"stacks": 1})), 400, "HTTPBadRequest")
            .contains("No project")
    );
    set(&admin, "-", json!({"memory_bytes": 0})).ok();
    set(&admin, "-", json!({"memory_bytes": null})).ok();
    Remote::create(&admin, &body("s", PAIR));
}

#[test]
fn a_config_or_a_signal_that_has_no_room_is_refused_at_once() {
    let site = Site::new();
    site.configure("[engine]\nmax_config_bytes = 1_000\n[policy.limits]\ndata_bytes = 50_000");
    let server = site.serve();
    let client = server.client(&DEMO);
    let large = client.post("/software_configs", &json!({"config": noise(0, 2_000)}));
    assert!(refused(large, 400, "RequestLimitExceeded").contains("max_config_bytes"));

    let template = hot(json!({"h": heat("WaitConditionHandle", json!({}))}));
    let stack = Remote::create(&client, &json!({"stack_name": "s", "template": template}));
    stack.http.post("/resources/h/signal", &json!({"id": "$serde_json::private::RawValue"})).ok();
    let signal =
        |seed| stack.http.post("/resources/h/signal", &json!({"data": noise(seed, 9_000)}));
    let taken = (0..10).map(signal).filter(|reply| reply.status == 200).count();
    stack.reaches("CREATE_COMPLETE");
    stack.http.put("", &json!({"template": template})).ok();
    stack.reaches("UPDATE_COMPLETE");
    let kept = stack.http.get("/resources/h/metadata").ok()["metadata"].as_object().unwrap().len();
    assert!(taken == kept && (1..=5).contains(&kept), "{taken} taken, {kept} kept");
}
