//! Crash: what must follow a step still does after a kill in the middle of it.

use serde_json::Value;

use super::signals::SCALING;
use super::story::Story;
use crate::harness::Http;

fn metadata(story: &Story, resource: &str) -> Value {
    story.stack().run("resource metadata", [resource, "-f", "json"]).json()
}

#[test]
fn a_guest_gets_the_new_metadata_after_a_kill_during_a_resize() {
    let story = Story::begin(
        "
parameters:
  size: {type: string, default: m1.tiny}
  word: {type: string, default: one}
resources:
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: {get_param: size}
      networks: [network: private]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
    metadata: {word: {get_param: word}}
",
    );
    let url = metadata(&story, "vm")["os-collect-config"]["request"]["metadata_url"].take();
    let change = "--existing --parameter size=m1.medium;word=two";
    story.hold_at("/servers/.*/action$", "update", change).kill();
    story.stack().run("wait", "").ok();
    assert_eq!(Http::new(url.as_str().unwrap(), None).get("").ok()["word"], "two");
}

#[test]
fn metadata_follows_a_group_after_a_kill_while_it_grows() {
    let story = Story::begin(SCALING);
    story.hold_at("/servers$", "resource signal", "grow").kill();
    story.stack().run("wait", "").ok();
    assert_eq!(story.ids("servers").len(), 2);
    assert_eq!(metadata(&story, "balancer")["members"], 2);
}
