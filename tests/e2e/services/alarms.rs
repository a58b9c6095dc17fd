//! Aodh makes a trust of its own for an action, which Keystone allows only to a user's own token.

use cresset_sim::DEMO;

use crate::harness::{Http, Site, wait_until};

const SCALING: &str = "
heat_template_version: wallaby
parameters: {event: {type: string, default: a}}
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 2, resource: {type: OS::Heat::None}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      {auto_scaling_group_id: {get_resource: group}, adjustment_type: exact_capacity, scaling_adjustment: 2}
  busy:
    type: OS::Aodh::EventAlarm
    properties:
      event_type: {get_param: event}
      alarm_actions: [list_join: ['', [trust+, {get_attr: [grow, signal_url]}]]]
outputs:
  size: {value: {get_attr: [group, current_size]}}
";

#[test]
fn an_alarm_with_a_trusted_action_is_made_and_changed_under_a_server() {
    let site = Site::without_grace();
    let (before, server, stack) = (site.inventory(), site.serve(), site.stack("s"));
    site.write("s.yaml", SCALING);
    for command in
        ["create s -t s.yaml", "update s --existing --parameter event=b", "suspend s", "resume s"]
    {
        server.run(&DEMO, &format!("stack {command}")).ok();
    }
    let call = site.sim().set_off("busy", "alarm").unwrap().remove(0);
    Http::new(&call.url, call.token.as_deref()).post("", &call.body).ok();
    wait_until("a second member", || stack.output("size") == 2);
    server.run(&DEMO, "stack delete s --yes").ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn with_nothing_listening_the_message_says_what_to_add() {
    Site::new().stack("s").create(SCALING).fails("--listen");
}
