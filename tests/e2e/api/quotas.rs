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
