//! `stack protect`.

use cresset_sim::{DEMO, READER};
use serde_json::json;

use super::{begin, edit, failing_after, resources};
use crate::harness::{Site, wait_until};
use crate::updates::story::template;

const FLEET: &str = "
parameters: {image: {type: string, default: cirros}}
resources:
  vm:
    type: OS::Nova::Server
    properties: {image: {get_param: image}, flavor: m1.tiny, networks: [network: private]}
  fleet:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 0, max_size: 2, desired_capacity: 1, resource: {type: store.yaml}}
  shrink:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: fleet}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1
  db: {type: store.yaml}
outputs: {size: {value: {get_attr: [fleet, current_size]}}}";

mod any_cloud {
    use super::*;

    #[test]
    fn what_is_protected_survives_every_way_to_its_end() {
        let site = Site::any_cloud();
        let (empty, server, stack) = (site.inventory(), site.serve(), site.stack("guarded"));
        site.write("store.yaml", template(super::super::STORE));
        stack.create(&template("")).ok();
        stack.update(&template(FLEET)).ok();
        stack.run("snapshot create", "--name then").ok();
        let (before, events) = (site.inventory(), || stack.events().len());

        stack.run("protect", "db/data vm").ok();
        let (seen, edited) = (events(), |from, to| template(&FLEET.replace(from, to)));
        for refused in [
            stack.update(&edited("  db: {type: store.yaml}", "")),
            stack.update(&edited("  db: {", "  renamed: {")),
            stack.update(&edited("db: {type: store.yaml}", "db: {type: OS::Heat::None}")),
            stack.run("update", "--existing --parameter image=fedora"),
            stack.run("rollback", "--to 1 --yes"),
            stack.run("snapshot restore", "then --yes"),
            stack.run("abandon", "--yes"),
            stack.delete(),
        ] {
            refused.fails("protected");
        }
        let path = format!("/stacks/guarded/{}", stack.show()["id"].as_str().unwrap());
        let client = server.client(&DEMO);
        let bare = json!({"template": template("")});
        for reply in [client.delete(&path), client.put(&path, &bare)] {
            assert_eq!((reply.status, &reply.json["error"]["type"]), (409, &json!("Protected")));
        }
        assert_eq!((events(), stack.status()), (seen, "SNAPSHOT_COMPLETE".to_owned()));

        stack.run("protect", "fleet").ok();
        stack.run("resource signal", "shrink").fails("is protected");
        assert_eq!((stack.output("size"), site.inventory()), (json!(1), before));

        stack.run("unprotect", "fleet vm db/data").ok();
        stack.run("snapshot delete", "then --yes").ok();
        stack.run("resource signal", "shrink").ok();
        assert_eq!(stack.output("size"), 0);
        stack.delete().ok();
        assert_eq!(site.inventory(), empty);
    }
}

#[test]
fn protection_follows_a_move_and_allows_an_update_in_place() {
    let story = begin(&["n: {type: store.yaml}"]);
    story.stack().run("protect", "n").ok();
    let named = "a: {type: OS::Cinder::Volume, properties: {size: 1, name: kept}}";
    edit(&story, &[named], "--move n/data=a").ok();
    let listed = story.stack().run("protect", "--list -f value -c resource").ok().stdout;
    assert_eq!((listed.as_str(), &story.volume("a")["name"]), ("a\n", &json!("kept")));
    edit(&story, &["b: VOLUME"], "").fails("a is protected, and this would delete it");
    let retained = "a: {type: OS::Cinder::Volume, deletion_policy: Retain, properties: {size: 1}}";
    edit(&story, &[retained], "").ok();
    edit(&story, &["b: VOLUME"], "").fails("this would let go of it");
}

#[test]
fn a_protected_stack_can_still_roll_back_and_replace_what_is_gone() {
    let story = begin(&["a: VOLUME"]);
    story.stack().run("protect", "").ok();
    let failing = ["a: VOLUME", "b: VOLUME", &failing_after("b")];
    edit(&story, &failing, "--rollback enabled").fails("ROLLBACK_COMPLETE");
    assert_eq!(story.ids("volumes"), [story.id("a")]);

    story.site.cloud().delete("block-storage", &format!("/volumes/{}", story.id("a")));
    wait_until("it was gone", || story.ids("volumes").is_empty());
    story.update("--converge").ok();
    assert_eq!(story.ids("volumes"), [story.id("a")]);
    story.stack().run("unprotect", "a").fails("protected as a part of stack s");
    story.stack().run("protect", "nothing").fails("(nothing) could not be found");
    story.stack().delete().fails("stack s is protected");
}

#[test]
fn protection_that_comes_during_an_update_stops_it_before_its_commit() {
    let story = begin(&["a: VOLUME"]);
    let (id, stack) = (story.id("a"), story.stack());
    let next = template(&resources(&["net: {type: OS::Neutron::Net}"]));
    story.site.write("pause.yaml", "resource_registry: {resources: {net: {hooks: pre-create}}}");
    let mut update = stack.start_with("update", &next, "-e pause.yaml --rollback enabled");
    update.until_printed("paused until");
    stack.run("protect", "a").ok();
    stack.run("hook clear", "net").ok();
    update.wait().fails("a is protected");
    assert_eq!((stack.status(), story.id("a")), ("ROLLBACK_COMPLETE".to_owned(), id));
}

#[test]
fn only_a_member_lifts_protection_and_the_event_names_them() {
    let story = begin(&["a: VOLUME"]);
    let server = story.site.serve();
    server.run(&DEMO, "stack protect s a").ok();
    server.run(&READER, "stack unprotect s a").fails("member");
    let events = server.run(&READER, "stack event list s -f json").json();
    let last = events.as_array().unwrap().last().unwrap();
    assert_eq!(
        (&last["resource_status_reason"], &last["user_name"]),
        (&json!("Protected a"), &json!("demo"))
    );
}

#[test]
fn a_subnet_does_not_go_with_a_network_that_is_dropped() {
    let subnet = |network: &str| {
        format!(
            "sub: {{type: OS::Neutron::Subnet, properties: {{network: {network}, cidr: 10.7.0.0/24}}}}"
        )
    };
    let story = begin(&[
        "net: {type: OS::Neutron::Net, properties: {name: n}}",
        &subnet("{get_resource: net}"),
    ]);
    let alone = subnet(&story.id("net"));
    story.assert_no_writes(|| {
        edit(&story, &[&alone], "--rollback enabled").fails("it cannot outlive net");
        story.stack().run("protect", "sub").ok();
        edit(&story, &[&alone], "").fails("Nothing was changed: sub is protected");
    });
}

#[test]
fn a_protected_group_whose_size_cannot_be_told_refuses_the_update_first() {
    let lines = |size: usize| {
        let properties = "count: {get_attr: [size, output]}, resource_def: VOLUME";
        [
            format!("size: {{type: OS::Heat::TestResource, properties: {{value: '{size}'}}}}"),
            format!("g: {{type: OS::Heat::ResourceGroup, properties: {{{properties}}}}}"),
        ]
    };
    let story = begin(&lines(2).each_ref().map(String::as_str));
    story.stack().run("protect", "g/1").ok();
    edit(&story, &lines(1).each_ref().map(String::as_str), "").fails("Nothing was changed: g/1");
}
