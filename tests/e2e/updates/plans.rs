//! Plan: data is threatened only where it would be lost, and with "may" where that cannot be known.

use super::story::Story;

const PAIR: &str = "
parameters:
  owner: {type: string, default: alice}
  script: {type: string, default: one}
resources:
  db:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      metadata: {owner: {get_param: owner}}
      user_data: {get_param: script}
  web:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      user_data_format: RAW
      user_data: {get_attr: [db, first_address]}
";

#[test]
fn a_server_is_not_threatened_by_a_change_that_leaves_its_input_alone() {
    let plan = Story::begin(PAIR).set("owner=bob --dry-run").ok().stdout;
    assert!(plan.ends_with("Plan: 1 to update in place, 1 unchanged.\n"), "{plan}");
}
