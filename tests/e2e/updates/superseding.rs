//! An update that overtakes another: what the earlier one still wanted is not done, at any depth.

use cresset_sim::{Effect, Fault};

use super::story::Story;

const PARENT: &str = "
parameters: {image: {type: string, default: cirros}}
resources:
  tier: {type: tier.yaml, properties: {image: {get_param: image}}}
";

const TIER: &str = "
parameters: {image: {type: string}}
resources:
  net: {type: OS::Neutron::Net, properties: {name: {get_param: image}}}
  vm:
    type: OS::Nova::Server
    depends_on: net
    properties: {image: {get_param: image}, flavor: m1.tiny, networks: [network: private]}
";

#[test]
fn a_change_that_is_taken_back_in_time_never_reaches_a_nested_server() {
    let story = Story::with_files(&[("tier.yaml", TIER)]).create(PARENT, "");
    story.inject(Fault::new(Effect::HangAfter).method("PUT").path("/networks/"));
    let mut first = story.stack().start("update", "--existing --parameter image=fedora --yes");
    first.until("the network's update", |_| story.site.sim().faults().unwrap().is_empty());
    first.kill();
    let writes = story.writes_of(|| drop(story.set("image=cirros").ok()));
    assert!(writes.iter().all(|write| write.contains("/networks/")), "{writes:?}");
}
