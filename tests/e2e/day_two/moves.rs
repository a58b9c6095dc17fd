//! `--move`.

use serde_json::Value;

use super::{begin, edit, failing_after, resources};
use crate::harness::{Http, wait_until};
use crate::updates::story::{Story, template};

const SERVER: &str = "vm: {type: OS::Nova::Server, properties: \
                      {image: cirros, flavor: m1.tiny, networks: [network: private]}}";

fn attached(volume: &str) -> String {
    format!(
        "tie: {{type: OS::Cinder::VolumeAttachment, properties: \
         {{instance_uuid: {{get_resource: vm}}, volume_id: {volume}}}}}"
    )
}

#[test]
fn a_volume_goes_through_names_templates_and_groups_with_no_write() {
    let story = begin(&["a: VOLUME", SERVER, &attached("{get_resource: a}")]);
    let (id, before) = (story.id("a"), story.site.inventory());
    let group =
        "g: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: store.yaml}}}";
    for (line, reference, flag) in [
        ("b: VOLUME", "{get_resource: b}", "a=b"),
        ("b: {type: store.yaml}", "{get_attr: [b, id]}", "b=b/data"),
        ("c: {type: store.yaml}", "{get_attr: [c, id]}", "b=c"),
        (group, "{get_attr: [g, resource.0.id]}", "c=g/0"),
        ("g: VOLUME", "{get_resource: g}", "g/0/data=g"),
    ] {
        let lines = [line, SERVER, &attached(reference)];
        let plan = edit(&story, &lines, &format!("--move {flag} --dry-run")).ok().stdout;
        assert!(plan.contains("1 to move") && !plan.contains("lost"), "{plan}");
        assert!(!plan.contains("LOST") && !plan.contains("replace"), "{plan}");
        story.assert_no_writes(|| drop(edit(&story, &lines, &format!("--move {flag}")).ok()));
        assert_eq!(edit(&story, &lines, "--dry-run").ok().stdout, "No changes.\n", "{flag}");
    }
    assert_eq!((story.id("g"), story.site.inventory()), (id.clone(), before));
    assert_eq!(story.stack().run("check", "-f json").json(), Value::Array(Vec::new()));

    story.assert_no_writes(|| drop(story.stack().run("rollback", "--to 1").ok()));
    assert_eq!(story.id("a"), id);
    story.stack().delete().ok();
    assert_eq!(story.ids("volumes"), [""; 0]);
}

#[test]
fn two_resources_swap_names_and_a_new_one_takes_a_name_that_is_left() {
    let story = begin(&["a: VOLUME", "b: VOLUME"]);
    let [a, b] = ["a", "b"].map(|name| story.id(name));
    story.assert_no_writes(|| drop(story.update("--move a=b --move b=a").ok()));
    assert_eq!([story.id("b"), story.id("a")], [&*a, &*b]);

    edit(&story, &["a: VOLUME", "b: VOLUME", "c: VOLUME"], "--move a=c").ok();
    assert_eq!([story.id("b"), story.id("c")], [a, b]);
    assert_eq!(story.ids("volumes").len(), 3);
}

#[test]
fn a_move_that_cannot_be_made_is_refused_with_its_cause() {
    let story = begin(&["a: VOLUME", "b: VOLUME"]);
    let lines = ["b: VOLUME", "c: VOLUME", "net: {type: OS::Neutron::Net}"];
    story.assert_no_writes(|| {
        for (flags, cause) in [
            ("x=c", "the stack has no resource x"),
            ("a=x", "the new template has no resource x"),
            ("a=c/x", "the new template has no resource c/x"),
            ("a=b", "b exists"),
            ("a=net", "net is of another type"),
            ("a=c --move b=c", "the same start or the same end"),
            ("a=", "1 to 1024 bytes"),
        ] {
            edit(&story, &lines, &format!("--move {flags}")).fails(cause);
        }
        edit(&story, &lines, "--move a=c --move a=b").exits(2);
    });
    assert_eq!(story.stack().status(), "CREATE_COMPLETE");
}

#[test]
fn a_plan_suggests_the_move_of_a_holder_and_not_of_each_member() {
    let story = begin(&["a: VOLUME", "old: {type: store.yaml}"]);
    let bigger = "c: {type: OS::Cinder::Volume, properties: {size: 2}}";
    let plan = edit(&story, &[bigger, "new: {type: store.yaml}"], "--dry-run").ok().stdout;
    assert_eq!(
        Vec::from_iter(plan.lines().filter(|it| it.contains("--move"))),
        ["    --move old=new"]
    );
}

#[test]
fn a_rollback_moves_back_and_after_a_failure_either_name_keeps_the_object() {
    let story = begin(&["a: VOLUME"]);
    let (id, failing) = (story.id("a"), ["n: {type: store.yaml}", &failing_after("n")]);
    story.assert_no_writes(|| {
        edit(&story, &failing, "--move a=n/data --rollback enabled").fails("ROLLBACK_COMPLETE");
        assert_eq!(story.id("a"), id);

        edit(&story, &failing, "--move a=n/data --rollback disabled").fails("UPDATE_FAILED");
        edit(&story, &["a: VOLUME"], "").ok();
        assert_eq!(story.id("a"), id);

        edit(&story, &failing, "--move a=n/data").fails("UPDATE_FAILED");
        edit(&story, &failing, "--move a=n/data").fails("UPDATE_FAILED");
        story.stack().run("rollback", "").ok();
        assert_eq!(story.id("a"), id);

        edit(&story, &failing, "--move a=n/data").fails("UPDATE_FAILED");
        edit(&story, &["n: {type: store.yaml}"], "").ok();
    });
    assert_eq!((story.id("data"), story.ids("volumes")), (id.clone(), vec![id]));
}

#[test]
fn a_move_that_a_kill_interrupts_is_carried_on() {
    let story = begin(&["a: VOLUME"]);
    let id = story.id("a");
    let later = "n: {type: store.yaml, depends_on: net}";
    story.site.write("s.yaml", template(&resources(&["net: {type: OS::Neutron::Net}", later])));
    story.hold_at("/networks$", "update", "-t s.yaml --move a=n/data").kill();
    story.stack().run("wait", "").ok();
    assert_eq!((story.id("data"), story.ids("volumes")), (id.clone(), vec![id]));
}

#[test]
fn a_restore_moves_back_what_has_moved_since_its_snapshot() {
    let story = begin(&["a: VOLUME"]);
    let id = story.id("a");
    story.stack().run("snapshot create", "--name then").ok();
    edit(&story, &["n: {type: store.yaml}"], "--move a=n/data").ok();
    let writes = story.writes_of(|| drop(story.stack().run("snapshot restore", "then --yes").ok()));
    assert!(writes.iter().any(|write| write.ends_with("/restore")), "{writes:?}");
    assert_eq!((story.id("a"), story.ids("volumes")), (id.clone(), vec![id]));
}

#[test]
fn a_signed_url_still_works_once_its_resource_has_moved() {
    let scaling = |group: &str, policy: &str| {
        format!(
            "resources:
  {group}:
    type: OS::Heat::AutoScalingGroup
    properties: {{min_size: 1, max_size: 3, resource: {{type: OS::Heat::RandomString}}}}
  {policy}:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {{get_resource: {group}}}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
outputs:
  url: {{value: {{get_attr: [{policy}, alarm_url]}}}}
  size: {{value: {{get_attr: [{group}, current_size]}}}}"
        )
    };
    let story = Story::with_files(&[("inner.yaml", &scaling("pool", "up"))]);
    let _server = story.site.serve();
    let stack = story.stack();
    stack.create(&template(&scaling("fleet", "grow"))).ok();
    let url = stack.output("url");
    let outer = "
resources: {app: {type: inner.yaml}}
outputs: {url: {value: {get_attr: [app, url]}}, size: {value: {get_attr: [app, size]}}}";
    stack.update_with(&template(outer), "--move fleet=app/pool --move grow=app/up").ok();
    assert_eq!(stack.output("url"), url);
    Http::new(url.as_str().unwrap(), None).post("", &Value::Null).ok();
    wait_until("the group grew", || stack.output("size") == 2);
}

#[test]
fn after_a_failed_swap_a_new_template_must_say_which_name_is_meant() {
    let story = begin(&["a: VOLUME", "b: VOLUME"]);
    let (a, swap) = (story.id("a"), "--move a=b --move b=a");
    let failing = ["a: VOLUME", "b: VOLUME", &failing_after("[a, b]")];
    edit(&story, &failing, swap).fails("UPDATE_FAILED");
    edit(&story, &["b: VOLUME", "a: VOLUME"], "").fails("--move a=b goes on with that");
    edit(&story, &["a: VOLUME", "b: VOLUME"], "").ok();
    assert_eq!(story.id("a"), a);

    edit(&story, &failing, swap).fails("UPDATE_FAILED");
    edit(&story, &["b: VOLUME", "a: VOLUME"], swap).ok();
    assert_eq!(story.id("b"), a);
    story.stack().run("rollback", "--to 4").fails("no way back to it");
}

#[test]
fn any_member_can_leave_a_scaling_group_and_come_back() {
    let fleet = |size: usize| {
        let properties =
            format!("min_size: 0, max_size: 5, desired_capacity: {size}, resource: VOLUME");
        format!("g: {{type: OS::Heat::AutoScalingGroup, properties: {{{properties}}}}}")
    };
    let story = begin(&[&fleet(3)]);
    let members = || {
        story.stack().run("resource list", "-n 1 -f value -c resource_name -c physical_resource_id --sort-column resource_name").ok().stdout
    };
    let before = members();
    for name in before.lines().filter_map(|line| line.split(' ').next()).filter(|name| *name != "g")
    {
        let (lines, flag) = ([&fleet(2), "pet: VOLUME"], format!("--move g/{name}=pet"));
        story.assert_no_writes(|| {
            edit(&story, &lines, &format!("{flag} --dry-run --detailed-exitcode")).exits(3);
            edit(&story, &lines, &flag).ok();
            story.stack().run("rollback", "").ok();
        });
        assert_eq!(members(), before);
    }
}

#[test]
fn a_child_stays_when_another_resource_takes_over_its_parent() {
    let lines = |first: &str, second: &str| {
        let balancer =
            "{type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet}}";
        let listener = |name: &str, on: &str| {
            let properties =
                format!("loadbalancer: {{get_resource: {on}}}, protocol: HTTP, protocol_port: 80");
            format!("{name}: {{type: OS::Octavia::Listener, properties: {{{properties}}}}}")
        };
        let properties = format!("listener: {{get_resource: {first}}}, action: REJECT");
        [
            format!("a: {balancer}"),
            format!("b: {balancer}"),
            listener(first, "a"),
            listener(second, "b"),
            format!("policy: {{type: OS::Octavia::L7Policy, properties: {{{properties}}}}}"),
        ]
    };
    let story = begin(&lines("one", "two").each_ref().map(String::as_str));
    let (listener, policy) = (story.id("one"), story.id("policy"));
    let swapped = lines("three", "one");
    let swapped = swapped.each_ref().map(String::as_str);
    let plan = edit(&story, &swapped, "--dry-run").ok().stdout;
    assert!(plan.contains("it takes over the object of one") && !plan.contains("refuse"), "{plan}");
    edit(&story, &swapped, "").ok();
    assert_eq!((story.id("three"), story.id("policy")), (listener, policy));
}
