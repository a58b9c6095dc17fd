//! `stack history` and `stack rollback`.

use cresset_sim::DEMO;
use serde_json::{Value, json};

use super::{begin, edit, failing_after};
use crate::api::people::{BOB, Keystone};
use crate::updates::story::{Story, template};

const WORDS: &str = "
parameters:
  word: {type: string, default: one}
  password: {type: string, hidden: true, default: first-secret}
resources:
  it: {type: OS::Heat::Value, properties: {value: [get_param: word, get_param: password]}}
outputs: {it: {value: {get_attr: [it, value]}}}";

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn each_operation_says_who_asked_for_what_and_how_it_ended() {
    let story = Story::begin(WORDS);
    Keystone::of(&story.site).add(&BOB);
    let (server, stack) = (story.site.serve(), story.stack());
    server.run(&BOB, "stack update s --existing --parameter word=two;password=second-secret").ok();
    let path = format!("/stacks/s/{}/actions", stack.show()["id"].as_str().unwrap());
    let checked = server.client(&DEMO).post(&path, &json!({"check": null}));
    stack.run("wait", "").ok();
    let failing = WORDS.replace("outputs:", &format!("  {}\noutputs:", failing_after("it")));
    stack.update_with(&template(&failing), "--existing --rollback enabled").exits(1);

    let history = stack.run("history", "-f json").json();
    assert_eq!(column(&history, "revision"), json!([1, 2, 3, 4, 5]));
    assert_eq!(column(&history, "user_name"), json!(["demo", "bob", "demo", "demo", "demo"]));
    let statuses = "CREATE_COMPLETE UPDATE_COMPLETE CHECK_COMPLETE UPDATE_FAILED ROLLBACK_COMPLETE";
    assert_eq!(column(&history, "status"), Value::from_iter(statuses.split(' ')));
    assert_eq!(history[1]["changes"], json!(["parameter password", "parameter word"]));
    assert_eq!(history[2]["request_id"], checked.header("x-openstack-request-id"));
    let events = stack.run("event list", "--resource it -f json").json();
    assert_eq!(events[3]["user_id"], history[1]["user_id"]);

    let shown = ["1", "2", "3", "4 --compare 1"].map(|it| stack.run("history", it).ok().stdout);
    assert!(shown[3].contains("+   word: two") && shown[3].contains("fail: true"), "{}", shown[3]);
    assert!(!shown.concat().contains("-secret"), "{shown:?}");
    stack.run("history", "9").fails("The Revision (9) could not be found");
}

#[test]
fn a_rollback_goes_to_the_last_good_revision_or_a_chosen_one() {
    let story = Story::begin(WORDS);
    let stack = story.stack();
    stack.run("rollback", "").fails("no earlier good revision");
    story.set("word=two;password=second-secret --tags b").ok();
    story.set("word=three").ok();
    edit(&story, &["a: VOLUME", &failing_after("a")], "").fails("UPDATE_FAILED");

    stack.run("rollback", "").fails("destroys the data of a");
    stack.run("rollback", "--yes").ok();
    assert_eq!(
        (stack.output("it"), story.ids("volumes").len()),
        (json!(["three", "second-secret"]), 0)
    );
    assert_eq!(stack.show()["tags"], json!(["b"]));
    stack.run("rollback", "--to 1").ok();
    assert_eq!(stack.output("it"), json!(["one", "first-secret"]));
    stack.run("rollback", "").ok();
    assert_eq!(stack.output("it")[0], "three");
}

#[test]
fn history_is_bounded_keeps_the_last_good_revision_and_shares_files() {
    let story = begin(&["n: {type: store.yaml}"]);
    let (server, stack) = (story.site.serve(), story.stack());
    let client = server.client(&DEMO);
    let path = format!("/stacks/s/{}", stack.show()["id"].as_str().unwrap());
    let stored = || client.get("/quota").ok()["quota"]["used"]["stored_bytes"].as_u64().unwrap();
    let big: String = (0..8_000).map(|_| uuid::Uuid::new_v4().to_string()).collect();
    let failing = template(&super::resources(&["n: {type: store.yaml}", &failing_after("n")]));
    let mut sizes = Vec::new();
    for round in 0..36 {
        let files = json!({"big.txt": big, "store.yaml": template(super::STORE)});
        let body = json!({"template": format!("{failing}# {round}"), "files": files});
        client.put(&path, &body).ok();
        while client.get(&format!("{path}/watch?wait=1")).ok()["finished"] != true {}
        sizes.extend((round % 35 == 0).then(stored));
    }
    assert!(sizes[1] < sizes[0] + big.len() as u64, "{sizes:?}");
    let kept = column(&stack.run("history", "-f json").json(), "revision");
    assert_eq!(kept, Value::from_iter([1].into_iter().chain(6..=37)));
    stack.run("history", "2").fails("no longer kept");
    stack.run("rollback", "").ok();
    assert_eq!(stack.run("history", "38 --compare 1 -f json").json(), json!([]));
    server.stop().ok();
    story.site.run("state verify").ok();
}
