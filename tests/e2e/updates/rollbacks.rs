//! Return: an update that is rolled back leaves the stack as it was, with the same objects.

use serde_json::json;

use super::story::{Story, template};

const NODE: &str = "
parameters:
  script: {type: string}
resources:
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      user_data: {get_param: script}
";

/// A stack whose `app` is defined so, and a step after it that fails on demand.
fn with_app(definition: &str) -> Story {
    let sections = format!(
        "
parameters:
  script: {{type: string, default: one}}
  broken: {{type: boolean, default: false}}
resources:
  app: {definition}
  smoke_test:
    type: OS::Heat::TestResource
    depends_on: app
    properties: {{fail: {{get_param: broken}}}}
"
    );
    Story::with_files(&[("node.yaml", NODE)]).create(&sections, "")
}

const NESTED: &str = "{type: node.yaml, properties: {script: {get_param: script}}}";

#[track_caller]
fn assert_the_same_objects_return(story: &Story) {
    let before = story.site.inventory();
    story.set_and_roll_back("script=two;broken=true");
    assert_eq!(story.site.inventory(), before);
}

#[test]
fn a_replaced_server_in_a_nested_template_returns() {
    assert_the_same_objects_return(&with_app(NESTED));
}

#[test]
fn the_replaced_servers_of_a_group_return() {
    let properties = format!("{{count: 2, resource_def: {NESTED}}}");
    let group = format!("{{type: OS::Heat::ResourceGroup, properties: {properties}}}");
    assert_the_same_objects_return(&with_app(&group));
}

#[test]
fn a_replaced_server_returns_with_its_volume_which_can_then_be_replaced() {
    let story = Story::begin(
        "
parameters:
  script: {type: string, default: one}
  source: {type: string, default: cirros}
  broken: {type: boolean, default: false}
resources:
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      user_data: {get_param: script}
  data: {type: OS::Cinder::Volume, properties: {size: 1, image: {get_param: source}}}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: vm}
      volume_id: {get_resource: data}
  smoke_test:
    type: OS::Heat::TestResource
    depends_on: [mount]
    properties: {fail: {get_param: broken}}
",
    );
    assert_the_same_objects_return(&story);
    assert_eq!(story.holder_of("data"), story.id("vm"));

    story.set("source=fedora").ok();
    assert_eq!(story.ids("volumes"), [story.id("data")]);
    assert_eq!(story.holder_of("data"), story.id("vm"));
}

#[test]
fn the_old_tags_and_parameters_return() {
    let sections = "
parameters:
  broken: {type: boolean, default: false}
resources:
  smoke_test: {type: OS::Heat::TestResource, properties: {fail: {get_param: broken}}}
";
    let story = Story::with_files(&[]).create(sections, "--tags release-1");
    let before = story.stack().show();
    story.set_and_roll_back("broken=true --tags release-2");
    let after = story.stack().show();
    assert_eq!(after["tags"], json!(["release-1"]));
    assert_eq!(after["parameters"], before["parameters"]);
}

const ONE_VOLUME: &str = "{type: OS::Cinder::Volume, properties: {size: 1}}";

#[test]
fn members_that_signals_have_added_outlive_a_rollback() {
    let sections = format!(
        "
parameters:
  broken: {{type: boolean, default: false}}
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties: {{min_size: 1, max_size: 5, desired_capacity: 1, resource: {ONE_VOLUME}}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {{get_resource: group}}
      adjustment_type: change_in_capacity
      scaling_adjustment: 2
  smoke_test:
    type: OS::Heat::TestResource
    depends_on: group
    properties: {{fail: {{get_param: broken}}}}
"
    );
    let story = Story::begin(&sections);
    story.stack().run("resource signal", "grow").ok();
    let before = story.ids("volumes");
    story.set_and_roll_back("broken=true");
    assert_eq!((before.len(), story.ids("volumes")), (3, before));
}

#[test]
fn an_update_of_a_stack_whose_create_failed_is_not_rolled_back_to_nothing() {
    let sections = format!(
        "
resources:
  data: {ONE_VOLUME}
  smoke_test: {{type: OS::Heat::TestResource, depends_on: data, properties: {{fail: true}}}}
"
    );
    let story = Story::with_files(&[]);
    story.stack().create(&template(&sections)).fails("is CREATE_FAILED");
    let volume = story.id("data");
    story.update("--rollback enabled").fails("is UPDATE_FAILED");
    assert_eq!(story.ids("volumes"), [volume]);
}

#[test]
fn a_nested_clean_up_waits_at_its_hook_and_cannot_be_rolled_back() {
    let story = with_app(NESTED);
    let hooks = "resource_registry: {resources: {app: {vm: {hooks: pre-delete}}}}";
    story.site.write("hooks.yaml", hooks);
    story.update("-e hooks.yaml").ok();
    let original = story.id("vm");
    let mut update = story.stack().start("update", "--existing --yes --parameter script=two");
    update.until_printed("paused until Hook");

    story.stack().run("cancel", "").fails("cannot be rolled back: it has succeeded");
    assert!(story.ids("servers").contains(&original));
    story.stack().run("hook clear", "--pre-delete app/vm").ok();
    update.wait().ok();
    assert_eq!(story.ids("servers"), [story.id("vm")]);
    assert_ne!(story.id("vm"), original);
}
