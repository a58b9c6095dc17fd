//! Return: an update that is rolled back leaves the stack as it was, with the same objects.

use serde_json::json;

use super::story::Story;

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
