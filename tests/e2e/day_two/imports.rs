//! `--import`, and `external_id` coming and going.

use serde_json::{Value, json};

use super::{begin, by_hand, edit, failing_after, resources, server_by_hand, volume_by_hand};
use crate::updates::story::{Story, template};

fn server(properties: &str) -> String {
    format!(
        "vm: {{type: OS::Nova::Server, properties: \
         {{flavor: m1.tiny, networks: [network: private], {properties}}}}}"
    )
}

#[test]
fn the_plan_shows_how_an_object_differs_and_the_import_brings_it_in_line() {
    let story = begin(&["a: VOLUME"]);
    let id = server_by_hand(&story.site, "old", &Value::Null);
    let (lines, flag) =
        (["a: VOLUME", &server("image: cirros, name: new")], format!("--import vm={id}"));
    story.assert_no_writes(|| {
        let plan = edit(&story, &lines, &format!("{flag} --dry-run")).ok().stdout;
        assert!(plan.contains(&format!("import {id}; update in place")), "{plan}");
        assert!(plan.contains(r#"name: "old" -> "new""#), "{plan}");
    });
    edit(&story, &lines, &flag).ok();
    assert_eq!((story.id("vm"), &story.server("vm")["name"]), (id, &json!("new")));
    story.assert_no_writes(|| drop(edit(&story, &lines, &flag).ok()));
    story.stack().delete().ok();
    assert_eq!(story.ids("servers"), [""; 0]);
}

#[test]
fn an_import_that_would_replace_rebuild_or_steal_is_refused_first() {
    let story = begin(&["a: VOLUME"]);
    let (vm, disk) =
        (server_by_hand(&story.site, "vm", &Value::Null), volume_by_hand(&story.site, "d"));
    let network = by_hand(&story.site, "network", &json!({"network": {"name": "n"}}), "");
    let subnet = json!({"subnet": {"network_id": network, "cidr": "10.1.0.0/24", "ip_version": 4}});
    let subnet = by_hand(&story.site, "network", &subnet, "");
    let other = story.site.stack("other");
    other.create(&template(&resources(&["v: VOLUME"]))).ok();
    let (theirs, own) = (other.physical_id("v"), story.id("a"));
    let wider = "sub: {type: OS::Neutron::Subnet, properties: {network: n, cidr: 10.1.0.0/16}}";
    story.assert_no_writes(|| {
        for (line, flag, cause) in [
            (&*server("image: fedora, name: vm"), format!("vm={vm}"), "an import never wipes"),
            (wider, format!("sub={subnet}"), "give cidr the value that the object has"),
            ("b: VOLUME", format!("b={theirs}"), "cannot be imported"),
            ("b: VOLUME", format!("b={own}"), "cannot be imported"),
            ("b: VOLUME", format!("b={vm}"), "cannot be imported"),
            ("b: VOLUME", format!("a={disk}"), "it has an object already"),
            ("b: VOLUME", format!("c={disk}"), "has no resource c"),
            ("b: {type: store.yaml}", format!("b={disk}"), "no cloud object"),
        ] {
            edit(&story, &["a: VOLUME", line], &format!("--import {flag}")).fails(cause);
        }
    });
    assert_eq!(story.stack().status(), "CREATE_COMPLETE");
}

#[test]
fn whatever_undoes_an_import_leaves_the_object() {
    let story = Story::with_files(&[("store.yaml", super::STORE)]);
    let id = volume_by_hand(&story.site, "mine");
    let (stack, flag) = (story.stack(), format!("--import n/data={id}"));
    let failing = template(&resources(&["n: {type: store.yaml}", &failing_after("n")]));
    let is_there = || assert_eq!(story.ids("volumes"), [&*id]);

    stack.create_with(&failing, &flag).fails("CREATE_FAILED");
    stack.delete().ok();
    is_there();
    stack.create(&template("")).ok();
    stack.update_with(&failing, format!("{flag} --rollback enabled")).fails("ROLLBACK_COMPLETE");
    is_there();
    stack.update_with(&failing, format!("{flag} --rollback disabled")).fails("UPDATE_FAILED");
    edit(&story, &["n: {type: store.yaml}"], "").ok();
    assert_eq!(story.id("data"), id);
    let plan = stack.run("rollback", "--dry-run --detailed-exitcode").exits(3).stdout;
    assert!(plan.contains("/ n.data (OS::Cinder::Volume): forget"), "{plan}");
    stack.run("rollback", "").ok();
    stack.delete().ok();
    is_there();
}

#[test]
fn adding_external_id_lets_go_and_dropping_it_imports() {
    let story = Story::with_files(&[]);
    let (empty, owned) = (story.site.inventory(), server("image: cirros"));
    let story = story.create(&resources(&[&owned]), "");
    let (id, before) = (story.id("vm"), story.site.inventory());
    let external = format!("vm: {{type: OS::Nova::Server, external_id: {id}}}");
    let plan = edit(&story, &[&external], "--dry-run --detailed-exitcode").exits(3).stdout;
    assert!(plan.contains("forget, and keep in the cloud"), "{plan}");
    story.assert_no_writes(|| drop(edit(&story, &[&external], "").ok()));

    edit(&story, &[&owned, &failing_after("vm")], "--rollback enabled").fails("ROLLBACK_COMPLETE");
    assert!(edit(&story, &[&owned], "--dry-run").ok().stdout.contains("1 to import"));
    edit(&story, &[&owned], "").ok();
    assert_eq!((story.id("vm"), story.site.inventory()), (id, before));
    story.stack().delete().ok();
    assert_eq!(story.site.inventory(), empty);
}

#[test]
fn a_stack_that_has_let_go_of_an_object_leaves_it_when_deleted() {
    let story = begin(&["a: VOLUME"]);
    let id = story.id("a");
    edit(&story, &[&format!("a: {{type: OS::Cinder::Volume, external_id: {id}}}")], "").ok();
    story.stack().delete().ok();
    assert_eq!(story.ids("volumes"), [id]);
}
