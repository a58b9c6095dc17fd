//! The `stack` commands, each through its flags to what it prints.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{EMPTY, VALUES, VOLUME, hold};
use crate::harness::Site;

const SERVER: &str = "
heat_template_version: 2021-04-16
parameters:
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.small}
  script: {type: string, default: one, hidden: true}
resources:
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{network: private}]
      user_data: {get_param: script}
      user_data_format: RAW
  label: {type: OS::Heat::Value, properties: {value: {get_resource: server}}}
";

#[test]
fn stacks_are_listed_filtered_and_shown_in_each_format() {
    let site = Site::new();
    site.stack("detail")
        .create_with(VALUES, "--tags blue,old --timeout 5 --enable-rollback --wait")
        .ok();
    site.stack("b").create_with(EMPTY, "--tags blue").ok();
    let names =
        |flags: &str| site.run(format!("stack list -f value -c stack_name {flags}")).ok().stdout;
    assert_eq!(names("--sort stack_name:asc"), "b\ndetail\n");
    assert_eq!(names("--sort stack_name:desc --limit 1"), "detail\n");
    assert_eq!(names("--tags old"), "detail\n");
    assert_eq!(names("--tags old --tag-mode not"), "b\n");
    assert_eq!(names("--property name=b"), "b\n");
    assert!(site.run("stack list").ok().stdout.starts_with("ID  "));

    let stack = site.stack("detail");
    let settings = stack.run("show", "-f json -c timeout_mins -c disable_rollback -c tags").json();
    assert_eq!(
        settings,
        json!({"timeout_mins": 5, "disable_rollback": false, "tags": ["blue", "old"]})
    );
    assert_eq!(
        stack.run("show", "-f yaml -c stack_status").ok().stdout,
        "stack_status: CREATE_COMPLETE\n"
    );
    assert_eq!(
        stack.run("output list", "").ok().stdout,
        "Output  Description\nword    What was given\n"
    );
    assert_eq!(stack.run("output show", "--all -f value").ok().stdout, "word one\n");
    assert_eq!(
        stack.run("template show", "-f json").json()["parameters"]["word"]["default"],
        "one"
    );

    site.run("stack delete b detail").ok();
    assert_eq!((names(""), names("--deleted").lines().count()), (String::new(), 2));
}

#[test]
fn an_update_with_existing_changes_only_what_is_given() {
    let site = Site::new();
    let stack = site.stack("s");
    stack.create_with(VALUES, "--parameter word=two --tags kept --timeout 7").ok();
    let updated = stack.run("update", "--existing --rollback enabled -f json").json();
    let kept = ["tags", "timeout_mins", "disable_rollback"].map(|key| updated[key].clone());
    assert_eq!(kept, [json!(["kept"]), json!(7), json!(false)]);
    assert_eq!(
        stack.run("environment show", "-f json").json()["parameters"],
        json!({"word": "two"})
    );
    stack.run("update", "--existing --clear-parameter word").ok();
    assert_eq!(stack.output("word"), "one");
}

#[test]
fn a_plan_tells_changes_apart_and_makes_none() {
    let site = Site::new();
    let stack = site.stack("s");
    assert!(stack.create_with(SERVER, "--dry-run").ok().stdout.ends_with("Plan: 2 to create.\n"));
    stack.create(SERVER).ok();
    site.sim().clear_requests();
    let plan = |parameter: &str| {
        stack.run("update", format!("--existing --dry-run --parameter {parameter}")).ok().stdout
    };

    let resize = plan("flavor=m1.large");
    assert!(resize.starts_with("~ server (OS::Nova::Server): update in place\n"), "{resize}");
    assert!(resize.contains("    flavor: \"m1.small\" -> \"m1.large\"\n"), "{resize}");
    let rebuild = plan("image=fedora");
    assert!(
        rebuild.starts_with("! server (OS::Nova::Server): update destructively, DATA IS LOST\n"),
        "{rebuild}"
    );
    assert!(rebuild.contains("image: \"cirros\" -> \"fedora\"  (the cause)"), "{rebuild}");
    let replace = plan("script=hunter2");
    assert!(replace.starts_with("+/- server") && !replace.contains("hunter2"), "{replace}");
    assert!(
        replace.contains("    follows server\n") && replace.contains("-> (known later)"),
        "{replace}"
    );

    assert_eq!(stack.update_with(EMPTY, "--dry-run -f json").json()[0]["step"], "delete");
    assert!(
        site.sim()
            .requests()
            .iter()
            .all(|request| !request.is_write() || request.path.ends_with("/tokens"))
    );
    assert_eq!(stack.status(), "CREATE_COMPLETE");
}

#[test]
fn a_rolled_back_update_fails_with_its_cause() {
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(VALUES).ok();
    let failing = VALUES.replace(
        "outputs:",
        "  bad: {type: OS::Heat::TestResource, properties: {fail: true}}\noutputs:",
    );
    let failed = stack.update_with(&failing, "--rollback --parameter word=two");
    assert!(
        failed
            .fails("is ROLLBACK_COMPLETE after UPDATE_FAILED: ")
            .stderr
            .lines()
            .last()
            .unwrap()
            .contains("bad")
    );
    assert_eq!(stack.output("word"), "one");
    stack.run("wait", "").fails("ROLLBACK_COMPLETE");
}

#[test]
fn check_shows_drift_and_converge_puts_it_back() {
    let site = Site::new();
    let stack = site.stack("notes");
    stack.create(VOLUME).ok();
    assert_eq!(stack.run("check", "").ok().stdout, "Stack notes has not drifted.\n");
    let path = format!("/volumes/{}", stack.physical_id("disk"));
    site.cloud().put("block-storage", &path, &json!({"volume": {"name": "renamed"}}));
    let checked = stack.run("check", "");
    assert!(checked.stdout.contains("    name: \"notes\" -> \"renamed\"\n"), "{checked:?}");
    let drift: Value = serde_json::from_str(&stack.run("check", "-f json").stdout).unwrap();
    assert_eq!(
        drift,
        json!([{"resource": "disk", "property": "name", "expected": "notes", "actual": "renamed"}])
    );
    stack.run("update", "--existing --converge").ok();
    assert_eq!(site.cloud().get("block-storage", &path)["volume"]["name"], "notes");
}

#[test]
fn a_server_is_suspended_resumed_and_replaced_when_unhealthy() {
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(SERVER).ok();
    let first = stack.physical_id("server");
    for (verb, status) in [("suspend", "SUSPENDED"), ("resume", "ACTIVE")] {
        stack.run(verb, "").ok();
        assert_eq!(
            site.cloud().get("compute", &format!("/servers/{first}"))["server"]["status"],
            status
        );
    }
    stack.run("resource mark unhealthy", "server").ok();
    stack.run("resource mark-unhealthy", "server --reset").ok();
    stack.run("resource mark-unhealthy", ["server", "it smokes"]).ok();
    let marked = stack
        .run("resource list", "--filter status=FAILED -f value -c resource_status_reason")
        .ok();
    assert_eq!(marked.stdout, "it smokes\n");
    stack.run("update", "--existing").ok();
    assert_ne!(stack.physical_id("server"), first);
}

#[test]
fn cancel_ends_the_command_that_was_waiting() {
    let site = Site::new();
    let stack = site.stack("s");
    let create = hold(&stack);
    assert_eq!(
        stack.run("cancel", "--no-rollback -f json").json()["stack_status"],
        "CREATE_FAILED"
    );
    create.wait().fails("CREATE_FAILED");

    stack.update(VALUES).ok();
    let mut update = stack.start("update", "--existing --parameter word=two --pre-update second");
    update.until_printed("paused until Hook");
    assert_eq!(stack.run("cancel", "-f json").json()["stack_status"], "ROLLBACK_COMPLETE");
    update.wait().fails("ROLLBACK_COMPLETE");
    assert_eq!(stack.output("word"), "one");
}

#[test]
fn nested_resources_hooks_and_events_are_reached_from_the_root() {
    let site = Site::new();
    let stack = site.stack("s");
    site.write("child.yaml", VALUES);
    let parent =
        format!("{EMPTY}\nresources:\n  child: {{type: child.yaml, metadata: {{colour: red}}}}");
    let mut create = stack.start_with("create", &parent, "--pre-create child/sec*");
    create.until_printed("[s.child.second]");
    assert_eq!(stack.run("hook poll", "-f value").ok().stdout, "child/second pre-create\n");
    stack.run("hook clear", "--pre-update child/*").fails("is paused");
    stack.run("hook clear", "*/s?cond").ok();
    create.wait().ok();

    let mut names = stack
        .run("resource list", "-n 1 -f json -c resource_name")
        .json()
        .as_array()
        .unwrap()
        .clone();
    names.sort_by_key(Value::to_string);
    assert_eq!(names, ["child", "first", "second"].map(|name| json!({"resource_name": name})));
    assert_eq!(stack.run("resource metadata", "child -f json").json(), json!({"colour": "red"}));
    assert!(stack.run("file list", "").ok().stdout.contains("child.yaml"));
    assert!(stack.run("event list", "--nested-depth 1").ok().stdout.contains("first"));
    let last = stack
        .run("event list", "--resource child --sort event_time:desc --limit 1 -f json")
        .json()[0]
        .take();
    let shown =
        stack.run("event show", ["child", last["id"].as_str().unwrap(), "-f", "json"]).json();
    assert_eq!(shown["resource_status"], "CREATE_COMPLETE");
    assert_eq!(stack.run("resource settle", "-f json").json(), json!([]));
}

#[test]
fn an_abandoned_stack_is_adopted_with_the_same_objects() {
    let site = Site::new();
    let (old, new, before) = (site.stack("old"), site.stack("new"), site.inventory());
    old.create(VOLUME).ok();
    let (volume, made) = (old.physical_id("disk"), site.inventory());
    assert_eq!(old.run("export", "").json()["resources"]["disk"]["resource_id"], volume);
    old.run("abandon", "--output-file absent/export.json").fails("was not abandoned");
    old.run("abandon", "--output-file export.json").ok();
    assert_eq!(site.path("export.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    old.run("show", "").fails("could not be found");

    assert_eq!(
        new.run("adopt", "--adopt-file export.json -f json").json()["stack_status"],
        "ADOPT_COMPLETE"
    );
    assert_eq!((new.physical_id("disk"), site.inventory()), (volume, made));
    new.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_snapshot_is_made_restored_and_deleted_by_name() {
    let site = Site::new();
    let stack = site.stack("s");
    stack
        .create(&VALUES.replace(
            "outputs:",
            "  disk: {type: OS::Cinder::Volume, properties: {size: 1}}\noutputs:",
        ))
        .ok();
    let before = site.inventory();
    let snapshot = stack.run("snapshot create", "--name monday -f json").json();
    assert_eq!(snapshot["status"], "COMPLETE");
    assert_ne!(site.inventory(), before);
    assert_eq!(stack.run("snapshot show", "monday -f json").json()["id"], snapshot["id"]);
    stack.run("update", "--existing --parameter word=two").ok();
    stack.run("snapshot restore", "monday --yes").ok();
    assert_eq!(stack.output("word"), "one");
    stack.run("snapshot delete", "monday").ok();
    assert_eq!(stack.run("snapshot list", "-f json").json(), json!([]));
    assert!(!site.inventory().added_since(&before).contains(&"backups"));
}

#[test]
fn a_cancel_without_rollback_waits_for_no_action_and_nor_does_the_next_update() {
    let site = Site::new();
    let inner = |wait: i32| {
        let slow = format!(
            "{{type: OS::Heat::TestResource, properties: {{action_wait_secs: {{create: {wait}}}}}}}"
        );
        site.write(
            "inner.yaml",
            format!("heat_template_version: wallaby\nresources: {{slow: {slow}}}"),
        );
    };
    inner(-1);
    site.write(
        "top.yaml",
        "heat_template_version: wallaby\nresources: {inner: {type: inner.yaml}}",
    );
    let stack = site.stack("s");
    let mut create = stack.start("create", "-t top.yaml");
    create.until_printed("slow");
    stack.run("cancel", "--no-rollback").ok();
    create.wait().fails("CREATE_FAILED");

    inner(0);
    stack.run("update", "-t top.yaml").ok();
}
