//! Nesting: the laws hold for the members of a group.

use std::collections::BTreeSet;

use serde_json::json;

use super::story::{Story, template};

const FLEET: &str = "
parameters:
  drop: {type: comma_delimited_list, default: ''}
  mode: {type: string, default: append}
resources:
  fleet:
    type: OS::Heat::ResourceGroup
    properties:
      count: 3
      removal_policies: [resource_list: {get_param: drop}]
      removal_policies_mode: {get_param: mode}
      resource_def:
        type: OS::Nova::Server
        properties: {name: n%index%, image: cirros, flavor: m1.tiny, networks: [network: private]}
outputs:
  names: {value: {get_attr: [fleet, name]}}
";

#[test]
fn only_the_member_that_was_deleted_by_hand_is_made_again() {
    let story = Story::begin(FLEET);
    let others = [story.id("1"), story.id("2")];
    story.site.cloud().delete("compute", &format!("/servers/{}", story.id("0")));
    story.stack().run("check", "").fails("CHECK_FAILED");
    story.update("").ok();
    assert_eq!([story.id("1"), story.id("2")], others);
    assert_eq!(story.ids("servers").len(), 3);
}

#[test]
fn a_member_is_removed_by_its_id_and_its_name_is_freed_later() {
    let story = Story::begin(FLEET);
    story.set(&format!("drop={}", story.id("1"))).ok();
    assert_eq!(story.output("names"), json!(["n0", "n2", "n3"]));
    story.set("drop=;mode=update").ok();
    assert_eq!(story.output("names"), json!(["n0", "n1", "n2"]));
}

#[test]
fn a_removed_member_returns_if_its_successor_fails_to_boot() {
    let story = Story::begin(FLEET);
    let before = story.site.inventory();
    story.fail_next_boot();
    story.set_and_roll_back("drop=0");
    assert_eq!(story.site.inventory(), before);
    assert_eq!(story.output("names"), json!(["n0", "n1", "n2"]));
}

const ROLLING: &str = "
resources:
  fleet:
    type: OS::Heat::ResourceGroup
    update_policy: {rolling_update: {max_batch_size: 1, min_in_service: 2}}
    properties:
      count: 3
      resource_def: {type: node.yaml, properties: {role: web}}
";

const NODE: &str = "
parameters:
  role: {type: string}
resources:
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      metadata: {role: {get_param: role}}
";

/// Rolls the members on to a template in `file` that has one more required parameter.
#[track_caller]
fn assert_members_gain_a_parameter(file: &str) {
    let story = Story::with_files(&[("node.yaml", NODE)]).create(ROLLING, "");
    let before = story.site.inventory();
    let node = NODE
        .replace("parameters:", "parameters:\n  site: {type: string}")
        .replace("metadata: {", "metadata: {site: {get_param: site}, ");
    story.site.write(file, template(&node));
    story.edit(&ROLLING.replace("node.yaml", file).replace("web", "web, site: north")).ok();

    assert_eq!(story.site.inventory(), before);
    let listed = story.site.cloud().get("compute", "/servers/detail");
    let sites = listed["servers"].as_array().unwrap().iter().map(|it| &it["metadata"]["site"]);
    assert_eq!(Vec::from_iter(sites), ["north"; 3]);
}

#[test]
fn a_rolling_update_adds_a_parameter_to_the_members_template() {
    assert_members_gain_a_parameter("node.yaml");
}

#[test]
fn a_rolling_update_adds_a_parameter_and_renames_the_members_template() {
    assert_members_gain_a_parameter("member.yaml");
}

#[test]
fn the_plan_of_a_converge_shows_the_spare_of_its_rolling_update() {
    let sections = ROLLING.replace("count: 3", "count: 1");
    let story = Story::with_files(&[("node.yaml", NODE)]).create(&sections, "");
    let path = format!("/servers/{}/metadata", story.id("vm"));
    story.site.cloud().put("compute", &path, &json!({"metadata": {"role": "db"}}));
    let plan = story.update("--converge --dry-run").ok().stdout;
    assert!(plan.contains("it stands in while others are updated"), "{plan}");
}

#[test]
fn a_restore_brings_back_a_member_that_was_removed_since() {
    let story = Story::begin(FLEET);
    story.stack().run("snapshot create", "--name before").ok();
    story.set("drop=0").ok();
    story.stack().run("snapshot restore", "before").ok();
    assert_eq!(story.output("names"), json!(["n0", "n1", "n2"]));
    assert_eq!(story.ids("servers").len(), 3);
}

#[test]
fn a_restore_gives_a_scaling_group_the_members_of_the_snapshot() {
    let story = Story::begin(
        "
resources:
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      desired_capacity: 1
      resource: {type: OS::Cinder::Volume, properties: {size: 1}}
  up:
    type: OS::Heat::ScalingPolicy
    properties: &policy
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: exact_capacity
      scaling_adjustment: 3
  down: {type: OS::Heat::ScalingPolicy, properties: {<<: *policy, scaling_adjustment: 1}}
outputs:
  members: {value: {get_attr: [pool, refs_map]}}
",
    );
    let names =
        || BTreeSet::from_iter(story.output("members").as_object().unwrap().keys().cloned());
    story.stack().run("resource signal", "up").ok();
    story.stack().run("snapshot create", "--name full").ok();
    let (saved, volumes) = (names(), story.ids("volumes"));
    story.stack().run("snapshot restore", "full").ok();
    assert_eq!(story.ids("volumes"), volumes);

    story.stack().run("resource signal", "down").ok();
    let writes = story.writes_of(|| drop(story.stack().run("snapshot restore", "full").ok()));
    assert_eq!((names(), saved.len()), (saved, 3));
    assert_eq!(writes.iter().filter(|it| it.ends_with("/restore")).count(), 3, "{writes:?}");
}

#[test]
fn a_batch_leaves_a_volume_until_the_attachment_that_an_earlier_try_dropped_has_gone() {
    const VM: &str = "
resources:
  vm: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny}}
";
    const DATA: &str = "  data: {type: OS::Cinder::Volume, properties: {size: 1}}\n";
    const MOUNT: &str = "  mount:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: vm}, volume_id: {get_resource: data}}
";
    const SMOKE: &str = "  smoke: {type: OS::Heat::TestResource, properties: {fail: true}}\n";
    const GROUP: &str = "
resources:
  g: {type: OS::Heat::AutoScalingGroup, properties: {min_size: 1, max_size: 1, resource: {type: m.yaml}}}
";
    let story = Story::with_files(&[("m.yaml", &[VM, DATA, MOUNT].concat())]).create(GROUP, "");
    story.site.write("m.yaml", template(&[VM, DATA, SMOKE].concat()));
    story.edit(GROUP).fails("UPDATE_FAILED");
    story.site.write("m.yaml", template(VM));
    story.edit(GROUP).ok();
    assert_eq!(story.ids("volumes"), [""; 0]);
}
