//! `stack resource signal` does the work that its signal causes, and waits for no other.

use super::story::{Story, template};

pub const SCALING: &str = "
resources:
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 5
      resource:
        type: OS::Nova::Server
        properties: {image: cirros, flavor: m1.tiny, networks: [network: private]}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  balancer:
    type: OS::Heat::None
    metadata: {members: {get_attr: [pool, current_size]}}
";

const LISTEN: &str = "--listen 127.0.0.1:0";

#[test]
fn a_group_has_grown_when_the_command_ends_even_after_a_check() {
    let story = Story::begin(SCALING);
    story.stack().run("check", "").ok();
    let progress = story.stack().run("resource signal", "grow").ok().stderr;
    assert_eq!(story.ids("servers").len(), 2);
    assert!(progress.contains("CREATE_COMPLETE"), "{progress}");
    assert_eq!(story.stack().run("resource metadata", "balancer -f json").json()["members"], 2);
}

#[test]
fn a_group_in_a_nested_stack_has_grown_when_the_command_ends() {
    let parent = "resources: {tier: {type: tier.yaml}}";
    let story = Story::with_files(&[("tier.yaml", SCALING)]).create(parent, "");
    story.site.stack(&story.id("tier")).run("resource signal", "grow").ok();
    assert_eq!(story.ids("servers").len(), 2);
}

#[test]
fn the_command_fails_if_the_new_member_does() {
    let story = Story::begin(SCALING);
    story.fail_next_boot();
    story.stack().run("resource signal", "grow").fails("error: the signal failed at pool");
}

const TWO_SIGNALS: &str = "
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  ready:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, count: 2, timeout: 3600}
";

#[test]
fn the_command_does_not_wait_for_an_operation_that_needs_another_signal() {
    let story = Story::with_files(&[]);
    let mut create = story.stack().start_with("create", &template(TWO_SIGNALS), LISTEN);
    create.until_printed("ready]: CREATE_IN_PROGRESS");
    story.stack().run("resource signal", "handle").ok();
    assert_eq!(story.stack().status(), "CREATE_IN_PROGRESS");
    story.stack().run("resource signal", "handle").ok();
    create.wait().ok();
}

#[test]
fn the_command_reports_a_bad_signal_to_an_operation_that_another_is_running() {
    let story = Story::with_files(&[]);
    let mut create = story.stack().start_with("create", &template(TWO_SIGNALS), LISTEN);
    create.until_printed("ready]: CREATE_IN_PROGRESS");
    let sent = story.stack().run("resource signal", r#"handle --data {"status":"PERHAPS"}"#);
    sent.fails("error: the signal failed at handle");
}

#[test]
fn a_signal_to_an_interrupted_operation_is_kept_and_says_how_to_carry_on() {
    let story = Story::with_files(&[]);
    let mut create = story.stack().start_with("create", &template(TWO_SIGNALS), LISTEN);
    create.until_printed("ready]: CREATE_IN_PROGRESS");
    create.kill();
    let said = story.stack().run("resource signal", "handle").ok().stderr;
    assert!(said.contains("To carry on: cresset stack wait s"), "{said}");
    story.stack().run("resource signal", "handle").ok();
    story.stack().run("wait", LISTEN).ok();
}

#[test]
fn clearing_a_hook_of_an_interrupted_operation_says_how_to_carry_on() {
    let story = Story::with_files(&[]);
    let sections = "resources: {first: {type: OS::Heat::None}, last: {type: OS::Heat::None}}";
    let hooks = "--pre-create first --pre-create last";
    let mut create = story.stack().start_with("create", &template(sections), hooks);
    create.until("both hooks", |create| create.printed().matches("paused until").count() == 2);
    create.kill();
    let said = story.stack().run("hook clear", "first").ok().stderr;
    assert!(said.contains("To carry on: cresset stack wait s"), "{said}");
    story.stack().run("hook clear", "last").ok();
    story.stack().run("wait", "").ok();
}

#[test]
fn a_signal_lets_a_delete_that_waits_for_a_deployment_end() {
    let sections = "
resources:
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_SERVER_HEAT
  script: {type: OS::Heat::SoftwareConfig, properties: {group: script, config: leave-cluster}}
  farewell:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: vm}
      config: {get_resource: script}
      actions: [DELETE]
      signal_transport: HEAT_SIGNAL
";
    let story = Story::with_files(&[]).create(sections, LISTEN);
    let mut delete = story.stack().start("delete", format!("--yes {LISTEN}"));
    delete.until_printed("DELETE_IN_PROGRESS");
    delete.until("the guest had its deployment", |_| {
        story.stack().run("resource metadata", "vm -f json").stdout.contains("leave-cluster")
    });
    story.stack().run("resource signal", r#"farewell --data {"deploy_status_code":0}"#).ok();
    delete.wait().ok();
    assert_eq!(story.ids("servers"), [""; 0]);
}

#[test]
fn a_desired_capacity_of_0_empties_a_group_only_in_the_update_that_sets_it() {
    let sized = |size| {
        SCALING.replace("min_size: 1", &format!("min_size: 0\n      desired_capacity: {size}"))
    };
    let story = Story::begin(&sized(2));
    story.edit(&sized(0)).ok();
    assert_eq!(story.ids("servers").len(), 0);
    story.stack().run("resource signal", "grow").ok();
    story.assert_no_writes(|| drop(story.update("").ok()));
    assert_eq!(story.ids("servers").len(), 1);
}
