//! Retry: after a failure with no rollback, the objects from before it still count.

use super::story::{Story, template};

/// A server whose replacement has failed to boot, and the id of the original.
fn after_a_failed_replacement() -> (Story, String) {
    let story = Story::begin(
        "
parameters:
  script: {type: string, default: one}
  size: {type: string, default: m1.tiny}
resources:
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: {get_param: size}
      networks: [network: private]
      user_data: {get_param: script}
",
    );
    let original = story.id("vm");
    story.fail_next_boot();
    story.set("script=two").fails("UPDATE_FAILED");
    (story, original)
}

#[test]
fn taking_the_change_back_keeps_the_original() {
    let (story, original) = after_a_failed_replacement();
    story.set("script=one").ok();
    assert_eq!(story.ids("servers"), [original]);
}

#[test]
fn taking_the_change_back_beside_another_edit_keeps_the_original() {
    let (story, original) = after_a_failed_replacement();
    story.set("script=one;size=m1.small").ok();
    assert_eq!(story.ids("servers"), [original]);
    assert_eq!(story.server("vm")["flavor"]["original_name"], "m1.small");
}

#[test]
fn a_change_of_type_that_was_never_reached_can_be_taken_back() {
    let text = template(
        "
parameters:
  broken: {type: boolean, default: false}
resources:
  first: {type: OS::Heat::TestResource, properties: {fail: {get_param: broken}}}
  nic:
    type: Site::Port
    depends_on: first
    properties: {network: private, fixed_ips: [ip_address: 10.0.0.70]}
outputs:
  ip: {value: {get_attr: [nic, fixed_ips, 0, ip_address]}}
",
    );
    let story = Story::with_files(&[]);
    story.site.write("on.yaml", "resource_registry: {'Site::Port': 'OS::Neutron::Port'}");
    story.site.write("off.yaml", "resource_registry: {'Site::Port': 'OS::Heat::None'}");
    story.stack().create_with(&text, "-e on.yaml").ok();
    let before = story.site.inventory();

    story.stack().update_with(&text, "-e off.yaml --parameter broken=true").fails("UPDATE_FAILED");
    assert_eq!(story.output("ip"), "10.0.0.70");
    story.stack().update_with(&text, "-e on.yaml").ok();
    assert_eq!(story.site.inventory(), before);
}

#[test]
fn the_original_is_not_lost_by_abandoning_the_stack() {
    let (story, original) = after_a_failed_replacement();
    story.stack().run("abandon", "").fails("older incarnation of vm");
    story.set("script=one").ok();
    assert_eq!(story.ids("servers"), [original]);
}
