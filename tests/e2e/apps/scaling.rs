//! Which members a scaling group makes, keeps and drops.

use serde_json::{Value, json};

use super::fleet::{
    self, AT_THE_GATE, BROKEN, ROLLED_BACK, around, servers, steps, survivors, switch,
};
use crate::harness::{Site, Stack};

fn template(member: &Value, desired: Option<u8>) -> String {
    let properties =
        json!({"min_size": 1, "max_size": 5, "desired_capacity": desired, "resource": member});
    let mut template =
        around(&json!({"type": "OS::Heat::AutoScalingGroup", "properties": properties}));
    template["resources"]["grow"] = json!({
        "type": "OS::Heat::ScalingPolicy",
        "properties": {
            "auto_scaling_group_id": {"get_resource": "fleet"},
            "adjustment_type": "change_in_capacity",
            "scaling_adjustment": 1,
        },
    });
    template["outputs"] = json!({"members": {"value": {"get_attr": ["fleet", "refs_map"]}}});
    template.to_string()
}

fn sized(size: u8) -> String {
    template(&fleet::server("boot"), Some(size))
}

/// The members' paths, sorted.
fn members(stack: &Stack<'_>) -> Vec<String> {
    let members = stack.output("members");
    let mut paths: Vec<_> =
        members.as_object().unwrap().keys().map(|name| format!("fleet.{name}")).collect();
    paths.sort();
    paths
}

/// The members that a plan marks so.
fn marked(plan: &str, wanted: &str) -> Vec<String> {
    let steps = steps(plan).into_iter();
    let chosen = steps.filter(|(path, mark)| path.starts_with("fleet.") && *mark == wanted);
    chosen.map(|(path, _)| path.to_owned()).collect()
}

fn grow(stack: &Stack<'_>) {
    stack.run("resource signal", "grow").ok();
}

#[test]
fn a_plan_names_the_very_members_that_are_made_and_deleted() {
    let site = Site::new();
    let stack = site.stack("s");
    let plan = stack.create_with(&sized(2), "--dry-run").ok().stdout;
    stack.create(&sized(2)).ok();
    assert_eq!(marked(&plan, "+"), members(&stack), "{plan}");

    let mut deleted = Vec::new();
    for size in [1, 3] {
        let before = members(&stack);
        let plan = stack.update_with(&sized(size), "--dry-run").ok().stdout;
        stack.update(&sized(size)).ok();
        let after = members(&stack);
        let only_in = |these: &[String], others: &[String]| -> Vec<String> {
            these.iter().filter(|name| !others.contains(name)).cloned().collect()
        };
        assert_eq!(marked(&plan, "+"), only_in(&after, &before), "{plan}");
        assert_eq!(marked(&plan, "-"), only_in(&before, &after), "{plan}");
        deleted.extend(marked(&plan, "-"));
    }
    assert!(deleted.len() == 1 && !members(&stack).contains(&deleted[0]));
}

#[test]
fn a_change_of_size_that_fails_costs_no_member() {
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(&sized(2)).ok();
    let before = (servers(&site, "id"), members(&stack));
    for size in [1, 4] {
        stack.update_with(&sized(size), ROLLED_BACK).fails(AT_THE_GATE);
        assert_eq!((servers(&site, "id"), members(&stack)), before, "{size}");
        stack.update_with(&sized(size), BROKEN).fails(AT_THE_GATE);
        stack.update(&sized(2)).ok();
        assert_eq!((servers(&site, "id"), members(&stack)), before, "{size}");
    }

    stack.update_with(&sized(3), BROKEN).fails(AT_THE_GATE);
    let made = servers(&site, "id");
    stack.update(&sized(3)).ok();
    assert_eq!(servers(&site, "id"), made);
}

#[test]
fn a_rollback_of_a_rolling_update_also_undoes_its_change_of_size() {
    let site = Site::new();
    let stack = site.stack("s");
    let named = |name: &str, size| {
        let mut member = fleet::server("boot");
        member["properties"]["name"] = name.into();
        template(&member, Some(size))
    };
    stack.create(&named("one", 2)).ok();
    let before = servers(&site, "id");
    for size in [1, 3] {
        stack.update_with(&named("two", size), ROLLED_BACK).fails(AT_THE_GATE);
        assert_eq!(servers(&site, "id"), before, "{size}");
        assert_eq!(servers(&site, "name"), ["one", "one"]);
    }
}

#[test]
fn a_failed_check_drops_no_member_and_stops_no_scaling() {
    let site = Site::new();
    let (stack, template) = (site.stack("s"), template(&fleet::server("boot"), None));
    stack.create(&template).ok();
    grow(&stack);
    let before = servers(&site, "id");
    let false_alarm = || {
        switch(&site, &before[0], false);
        stack.run("check", "").exits(1);
        switch(&site, &before[0], true);
    };
    false_alarm();
    stack.update(&template).ok();
    assert_eq!((before.len(), &servers(&site, "id")), (2, &before));

    false_alarm();
    grow(&stack);
    assert_eq!((servers(&site, "id").len(), survivors(&site, &before)), (3, 2));
}

#[test]
fn a_member_that_a_signal_failed_to_make_is_dropped_by_the_next_update() {
    let site = Site::new();
    let (stack, template) = (site.stack("s"), template(&fleet::server("boot"), None));
    stack.create(&template).ok();
    let before = servers(&site, "id");
    site.sim().inject(fleet::failed_boot().always()).unwrap();
    let _ = stack.run("resource signal", "grow");
    assert!(stack.events().contains(&"fleet SIGNAL_FAILED".to_owned()));
    stack.update(&template).ok();
    assert_eq!(servers(&site, "id"), before);
}

#[test]
fn a_member_whose_replacement_failed_still_counts() {
    let site = Site::new();
    let (stack, booting) = (site.stack("s"), |script| template(&fleet::server(script), None));
    stack.create(&booting("one")).ok();
    grow(&stack);
    let before = servers(&site, "id");
    let fail_to_roll = || {
        site.sim().inject(fleet::failed_boot()).unwrap();
        stack.update(&booting("two")).fails("no valid host");
    };
    fail_to_roll();
    stack.update(&booting("one")).ok();
    assert_eq!((before.len(), &servers(&site, "id")), (2, &before));

    fail_to_roll();
    stack.update(&booting("two")).ok();
    assert_eq!((servers(&site, "id").len(), survivors(&site, &before)), (2, 0));
}

#[test]
fn a_signal_after_a_failed_update_leaves_the_members_as_they_are() {
    let site = Site::new();
    let write_member = |script| {
        let resources = json!({"server": fleet::server(script)});
        let member = json!({"heat_template_version": "wallaby", "resources": resources});
        site.write("member.yaml", member.to_string());
    };
    let mut gate_first: Value = template(&json!({"type": "member.yaml"}), None).parse().unwrap();
    gate_first["resources"]["gate"]["depends_on"] = json!([]);
    gate_first["resources"]["fleet"]["depends_on"] = "gate".into();
    let stack = site.stack("s");
    write_member("one");
    stack.create(&gate_first.to_string()).ok();
    let before = servers(&site, "id");
    write_member("two");
    stack.update_with(&gate_first.to_string(), BROKEN).fails(AT_THE_GATE);
    grow(&stack);
    assert_eq!((servers(&site, "id").len(), survivors(&site, &before)), (2, 1));
}
