//! Saved plans, and how a plan is shown.

use serde_json::json;

use super::{begin, edit, resources};
use crate::harness::wait_until;
use crate::updates::story::{Story, template};

#[test]
fn a_plan_is_applied_as_it_was_saved_and_only_once() {
    let story = begin(&["a: VOLUME", "b: VOLUME"]);
    let (stack, id) = (story.stack(), story.id("a"));
    story.assert_no_writes(|| {
        let flags = "--move a=n/data --tags new --save-plan p --detailed-exitcode";
        edit(&story, &["n: {type: store.yaml}"], flags).exits(4);
        story.site.write("store.yaml", "not a template any more");
        stack.run("check", "").ok();
        stack.run("plan apply", "p").fails("destroys the data of b");
        stack.run("plan show", "p --detailed-exitcode").exits(4);
    });
    stack.run("plan apply", "p --yes").ok();
    assert_eq!((story.ids("volumes"), &stack.show()["tags"]), (vec![id], &json!(["new"])));
    stack.run("plan apply", "p --yes").fails("Plan p is stale");
    assert_eq!(stack.run("plan list", "-f value -c name -c stale").ok().stdout, "p true\n");
    stack.run("plan delete", "p").ok();
    stack.run("plan show", "p").fails("The Plan (p) could not be found");
    story.update("--save-plan a/b").fails("Invalid plan name");
}

#[test]
fn a_plan_is_refused_if_the_cloud_has_made_it_worse() {
    let story = begin(&["a: VOLUME"]);
    story.update("--converge --save-plan p --detailed-exitcode").ok();
    story.site.cloud().delete("block-storage", &format!("/volumes/{}", story.id("a")));
    wait_until("it was gone", || story.ids("volumes").is_empty());
    story.assert_no_writes(|| {
        drop(story.stack().run("plan apply", "p --yes").fails("do more to a"))
    });
}

#[test]
fn a_plan_that_is_under_way_stops_before_a_replacement_that_it_did_not_show() {
    let story = begin(&["a: VOLUME"]);
    let (stack, id) = (story.stack(), story.id("a"));
    story.update("--pre-update a --save-plan p").ok();
    let mut apply = stack.start("plan apply", "p --yes");
    apply.until_printed("paused until");
    stack.run("resource mark-unhealthy", "a").ok();
    stack.run("hook clear", "a").ok();
    apply.wait().fails("would remove a, which the saved plan does not do");
    assert_eq!(story.ids("volumes"), [id]);
}

#[test]
fn stale_plans_make_room_and_fresh_ones_do_not() {
    let story = Story::begin("");
    let server = story.site.serve();
    let (client, id) = (server.client(&cresset_sim::DEMO), story.stack().show()["id"].take());
    let save = |name: usize| {
        let path = format!("/stacks/s/{}/plans/p{name}", id.as_str().unwrap());
        client.put(&path, &json!({"template": template("")})).status
    };
    assert_eq!(Vec::from_iter((0..33).map(save)), [vec![200; 32], vec![400]].concat());
    story.update("").ok();
    assert_eq!(save(32), 200);
    let names = story.stack().run("plan list", "-f value -c name").ok().stdout;
    assert!(names.starts_with("p1\n") && names.lines().count() == 32, "{names}");
}

#[test]
fn the_exit_status_tells_drift_from_a_cloud_that_cannot_be_read() {
    use cresset_sim::Fault;
    let story = begin(&["a: VOLUME"]);
    let (check, cloud) = (|| story.stack().run("check", "--detailed-exitcode"), story.site.cloud());
    let path = format!("/volumes/{}", story.id("a"));
    check().ok();
    story.inject(Fault::new(crate::reliability::disturbance::status(403)).path(&path).always());
    check().exits(1);
    story.site.sim().clear_faults().unwrap();
    cloud.put("block-storage", &path, &json!({"volume": {"description": "by hand"}}));
    check().exits(3);
    cloud.delete("block-storage", &path);
    wait_until("it was gone", || story.ids("volumes").is_empty());
    check().exits(3);
    story.update("--detailed-exitcode").exits(2);
}

#[test]
fn like_members_are_folded_and_an_unlike_one_is_not() {
    let node = "
parameters: {name: {type: string}, note: {type: string}}
resources:
  disk: {type: OS::Cinder::Volume, properties: {size: 1, name: {get_param: name}}}
  memo: {type: OS::Heat::Value, properties: {value: {get_param: note}}}";
    let group = |count: usize, note: &str| {
        let member = format!("{{type: node.yaml, properties: {{name: 'n%index%', note: {note}}}}}");
        let properties = format!("{{count: {count}, resource_def: {member}}}");
        resources(&[&format!("g: {{type: OS::Heat::ResourceGroup, properties: {properties}}}")])
    };
    let story = Story::with_files(&[("node.yaml", node)]).create(&group(12, "x"), "");
    let plan = |sections: String, flags: &str| {
        story.stack().update_with(&template(&sections), format!("--dry-run {flags}")).ok().stdout
    };
    let changed = plan(group(12, "y"), "");
    assert!(changed.contains("and likewise g.1, g.2") && changed.lines().count() < 25, "{changed}");
    assert_eq!(plan(group(12, "y"), "--unfold").matches(".memo (").count(), 12);
    let grown = plan(group(13, "x"), "");
    assert!(
        grown.contains("like g.0, with 2 resources in it") && !grown.contains("disk"),
        "{grown}"
    );
    assert!(grown.contains("3 to create"), "{grown}");
}

#[test]
fn no_name_or_value_can_break_out_of_a_plan_in_markdown() {
    let story = begin(&["a: VOLUME"]);
    let line = r#""```<b>": {type: OS::Heat::Value, properties: {value: "x\n````\n# y"}}"#;
    let text = edit(&story, &[line], "--dry-run --markdown").ok().stdout;
    let (prose, block) = text.split_once("`````diff\n").expect(&text);
    assert!(prose.starts_with("**Plan: 1 to create, 1 to delete.**") && !prose.contains("<b>"));
    assert_eq!(block.find("`````"), Some(block.len() - 6), "{text}");
}
