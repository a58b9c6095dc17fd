//! Rolling updates: what starts one, what its plan shows, and what a failure leaves.

use serde_json::{Value, json};

use super::fleet::{self, AT_THE_GATE, ROLLED_BACK, around, servers, survivors, widest};
use crate::harness::Site;

fn resource_group(member: &Value, min_in_service: u8) -> Value {
    json!({
        "type": "OS::Heat::ResourceGroup",
        "update_policy": {"rolling_update": {"min_in_service": min_in_service}},
        "properties": {"count": 2, "resource_def": member},
    })
}

fn scaling_group(member: &Value, min_in_service: u8) -> Value {
    let rolling = json!({"min_in_service": min_in_service});
    json!({
        "type": "OS::Heat::AutoScalingGroup",
        "properties": {"min_size": 2, "max_size": 4, "resource": member, "rolling_updates": rolling},
    })
}

/// Each makes a group of two members that changes one at a time.
const GROUPS: [fn(&Value, u8) -> Value; 2] = [resource_group, scaling_group];

/// A member's template, whose server has this user data.
fn member_file(parameter: &str, user_data: &Value) -> String {
    let mut server = fleet::server("");
    server["properties"]["user_data"] = user_data.clone();
    let template = json!({
        "heat_template_version": "wallaby",
        "parameters": {parameter: {"type": "string"}},
        "resources": {"server": server},
    });
    template.to_string()
}

fn slow_site() -> Site {
    let site = Site::new();
    site.sim().configure(|it| it.build_ms = Some(300)).unwrap();
    site
}

#[test]
fn an_edit_of_any_file_that_a_member_uses_goes_one_member_at_a_time() {
    for group in GROUPS {
        let site = slow_site();
        let register = |file: &str| {
            site.write("site.yaml", format!("resource_registry: {{'Site::Node': {file}}}"));
        };
        let stack = site.stack("s");
        let template = |parameter: &str| {
            let member = json!({"type": "Site::Node", "properties": {parameter: "web"}});
            around(&group(&member, 0)).to_string()
        };
        let rolls = |parameter: &str| {
            let before = servers(&site, "id");
            let update = stack.update_with(&template(parameter), "-e site.yaml").ok();
            assert_eq!(widest(&update.stderr), 1, "{}", update.stderr);
            assert_eq!((servers(&site, "id").len(), survivors(&site, &before)), (2, 0));
        };
        register("node.yaml");
        site.write("node.yaml", member_file("role", &"one".into()));
        stack.create_with(&template("role"), "-e site.yaml").ok();

        site.write("boot.sh", "two");
        site.write("node.yaml", member_file("role", &json!({"get_file": "boot.sh"})));
        rolls("role");
        site.write("boot.sh", "three");
        rolls("role");
        register("other.yaml");
        site.write("other.yaml", member_file("role", &"four".into()));
        rolls("role");
        site.write("other.yaml", member_file("duty", &"five".into()));
        rolls("duty");
    }
}

#[test]
fn a_plan_shows_the_spare_and_members_that_change_in_place_are_all_kept() {
    for (group, spare) in GROUPS.into_iter().zip(["fleet.2", "fleet.spare-1"]) {
        let site = Site::new();
        let stack = site.stack("s");
        let template = |release: &str| {
            let mut member = fleet::server("boot");
            member["properties"]["metadata"] = json!({"release": release});
            around(&group(&member, 2)).to_string()
        };
        stack.create(&template("one")).ok();
        let before = servers(&site, "id");
        assert_eq!(stack.update_with(&template("one"), "--dry-run").ok().stdout, "No changes.\n");

        let plan = stack.update_with(&template("two"), "--dry-run").ok().stdout;
        for mark in ["+", "-"] {
            assert!(plan.contains(&format!("\n{mark} {spare} (")), "{plan}");
        }
        assert!(!plan.contains("LOST"), "{plan}");
        let progress = stack.update(&template("two")).ok().stderr;
        assert_eq!(progress.matches("CREATE_COMPLETE").count(), 1, "{progress}");
        assert_eq!(servers(&site, "id"), before);
    }
}

#[test]
fn a_rollback_keeps_every_server_if_no_batch_has_ended() {
    for group in GROUPS {
        let site = Site::new();
        let stack = site.stack("s");
        let template = |script| around(&group(&fleet::server(script), 0)).to_string();
        stack.create(&template("one")).ok();
        let before = site.inventory();
        site.sim().inject(fleet::failed_boot()).unwrap();
        stack.update_with(&template("two"), "--rollback enabled").exits(1);
        assert_eq!(stack.status(), "ROLLBACK_COMPLETE");
        assert_eq!(site.inventory(), before);
    }
}

#[test]
fn a_rollback_after_the_last_batch_rolls_the_members_back() {
    for group in GROUPS {
        let site = Site::new();
        let stack = site.stack("s");
        let template = |name: &str| {
            let mut member = fleet::server("boot");
            member["properties"]["name"] = name.into();
            around(&group(&member, 2)).to_string()
        };
        stack.create(&template("one")).ok();
        let before = site.inventory();
        stack.update_with(&template("two"), ROLLED_BACK).fails(AT_THE_GATE);
        assert_eq!(stack.status(), "ROLLBACK_COMPLETE");
        assert_eq!(servers(&site, "name"), ["one", "one"]);
        assert_eq!(site.inventory(), before);
    }
}

#[test]
fn a_retry_renews_only_the_members_that_had_no_turn() {
    let site = Site::new();
    let stack = site.stack("s");
    let member = "
heat_template_version: wallaby
parameters: {script: {type: string}, index: {type: string}, bad: {type: string}}
resources:
  check:
    type: OS::Heat::TestResource
    properties: {fail: {if: [equals: [get_param: index, get_param: bad], true, false]}}
  server:
    type: OS::Nova::Server
    depends_on: check
    properties: {user_data: {get_param: script}, image: cirros, flavor: m1.tiny}
";
    site.write("member.yaml", member);
    let template = |script: &str, bad: &str| {
        let properties = json!({"script": script, "index": "%index%", "bad": bad});
        let member = json!({"type": "member.yaml", "properties": properties});
        around(&resource_group(&member, 1)).to_string()
    };
    stack.create(&template("one", "none")).ok();
    let first = servers(&site, "id");
    stack.update(&template("two", "0")).fails("resources.fleet.resources.0");
    let second = servers(&site, "id");
    assert_eq!((second.len(), survivors(&site, &first)), (2, 1));

    stack.update(&template("two", "none")).ok();
    assert_eq!((survivors(&site, &first), survivors(&site, &second)), (0, 1));
    assert_eq!(servers(&site, "id").len(), 2);
}

#[test]
fn an_update_that_rolls_no_member_is_no_commit() {
    let mut unrolled = resource_group(&fleet::server("two"), 0);
    unrolled["update_policy"] = json!({"batch_create": {}});
    let mut smaller = resource_group(&fleet::server("one"), 0);
    smaller["properties"]["count"] = 1.into();
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(&around(&resource_group(&fleet::server("one"), 0)).to_string()).ok();
    let before = site.inventory();
    for group in [unrolled, smaller] {
        stack.update_with(&around(&group).to_string(), ROLLED_BACK).fails(AT_THE_GATE);
        assert_eq!(stack.status(), "ROLLBACK_COMPLETE");
        assert_eq!(site.inventory(), before);
    }
}

#[test]
fn a_killed_rollout_goes_on_and_leaves_no_spare() {
    for group in GROUPS {
        let site = slow_site();
        let stack = site.stack("s");
        let template = |script| around(&group(&fleet::server(script), 2)).to_string();
        stack.create(&template("one")).ok();
        let before = servers(&site, "id");
        let mut update = stack.start_with("update", &template("two"), "");
        update.until_printed("CREATE_COMPLETE");
        update.kill();
        stack.run("wait", "").ok();
        assert_eq!((servers(&site, "id").len(), survivors(&site, &before)), (2, 0));
    }
}
