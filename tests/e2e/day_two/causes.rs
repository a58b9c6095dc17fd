//! Finding the cause of a failure, and the flags of `openstack stack` that help with it.

use cresset_sim::{ADMIN, ALT, DEMO};
use serde_json::{Value, json};

use super::{begin, resources};
use crate::harness::wait_until;
use crate::updates::story::{Story, template};

#[test]
fn a_failed_deployment_is_listed_with_its_output() {
    let deployment = "
resources:
  setup:
    type: OS::Heat::SoftwareDeployment
    properties: {server: some-server, signal_transport: HEAT_SIGNAL}";
    let story = Story::with_files(&[("inner.yaml", deployment)]);
    let (_server, stack) = (story.site.serve(), story.stack());
    let mut create =
        stack.start_with("create", &template("resources: {app: {type: inner.yaml}}"), "");
    create.until_printed("setup]: CREATE_IN_PROGRESS");
    let rows = || stack.run("resource list", "-n 1 --filter name=setup -f json").json();
    wait_until("the deployment", || rows()[0]["physical_resource_id"] != "");
    let log: String = (1..=30).map(|line| format!("step {line}\n")).collect();
    let report =
        json!({"deploy_stdout": log, "deploy_stderr": "no\u{1b}[2J", "deploy_status_code": 7});
    story.site.write("report.json", report.to_string());
    let inner = story.site.stack(rows()[0]["stack_name"].as_str().unwrap());
    inner.run("resource signal", "setup --data-file report.json").ok();
    create.wait().exits(1);

    let short = stack.run("failures list", "").ok().stdout;
    assert!(short.contains("    step 21\n") && !short.contains("step 20\n"), "{short}");
    assert!(short.contains(r"no\u{1b}[2J") && short.contains("20 lines before"), "{short}");
    assert!(stack.run("failures list", "--long").ok().stdout.contains("    step 1\n"));
    assert_eq!(stack.run("failures list", "-f json").json()[1]["deploy_status_code"], 7);
}

#[test]
fn a_graph_opens_nested_stacks_to_a_depth_in_a_stack_and_in_a_template() {
    let outer = resources(&[
        "store: {type: store.yaml}",
        "last: {type: OS::Heat::None, depends_on: store}",
    ]);
    let story = Story::with_files(&[("store.yaml", super::STORE), ("outer.yaml", &outer)]);
    let story = story.create("resources: {app: {type: outer.yaml}}", "");
    for subject in ["s", "-t s.yaml"] {
        let edges = |depth| {
            let graph = story
                .site
                .run(format!("stack graph {subject} --nested-depth {depth} -f json"))
                .json();
            let nodes = graph["nodes"].as_array().unwrap().iter();
            Value::from_iter(
                nodes.map(|it| (it["name"].as_str().unwrap(), it["depends_on"].clone())),
            )
        };
        assert_eq!(edges(0), json!({"app": []}));
        assert_eq!(
            edges(1),
            json!({"app": ["app/last"], "app/last": ["app/store"], "app/store": []})
        );
        assert_eq!(edges(2)["app/store"], json!(["app/store/data"]));
    }
    assert!(
        story.stack().run("resource list", "-n 2 -f dot").ok().stdout.contains("app/store/data")
    );
}

#[test]
fn lists_are_sorted_and_printed_as_openstack_users_ask() {
    let story = begin(&["a: VOLUME", r#""b,\"c": VOLUME"#]);
    let run = |verb, flags| story.stack().run(verb, flags).ok().stdout;
    let sorted = "-f csv -c Resource --sort-column Resource --sort-descending";
    assert_eq!(run("resource list", sorted), "\"Resource\"\n\"b,\"\"c\"\n\"a\"\n");
    assert_eq!(run("show", "-f shell --variable stack_name --prefix my_"), "my_stack_name=\"s\"\n");
    assert_eq!(run("show", "-f json --noindent").lines().count(), 1);
    assert!(run("resource list", "--max-width 70").lines().all(|line| line.len() <= 70));
    assert!(run("output list", "--print-empty").starts_with("Output"));
    assert!(run("event list", "-f log").contains("[a]: CREATE_COMPLETE"));
    story.stack().run("resource list", "-f shell").exits(2);

    let server = story.site.serve();
    let list = |account, project| {
        server.run(account, &format!("stack list -f value -c stack_name --project {project}"))
    };
    assert_eq!(list(&DEMO, "demo").ok().stdout, "s\n");
    assert_eq!(list(&ADMIN, "demo --project-domain Default").ok().stdout, "s\n");
    assert_eq!(list(&ADMIN, "alt").ok().stdout, "");
    list(&ALT, "demo").fails("only an admin");
}
