//! Plan: data is threatened only where it would be lost, and with "may" where that cannot be known.

use super::story::{Story, template};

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

#[test]
fn a_loss_is_certain_only_if_no_unknown_value_could_avert_it() {
    let story = Story::begin(PAIR);
    let plan = story.set("script=two --dry-run").ok().stdout;
    assert!(plan.contains("db (OS::Nova::Server): replace, DATA IS LOST\n"), "{plan}");
    assert!(plan.contains("web (OS::Nova::Server): may be replaced, data may be lost\n"), "{plan}");
    assert!(plan.ends_with("Plan: 1 to replace, 1 that may be replaced.\n"), "{plan}");
    // The originals stay until the whole update has succeeded.
    assert!(!plan.contains(IRREVERSIBLE), "{plan}");

    let plan = story.set("script=two --dry-run -f json").json();
    assert_eq!([&plan[0]["uncertain"], &plan[1]["uncertain"]], [false, true]);
}

const IRREVERSIBLE: &str = "    a rollback does not undo this\n";

#[test]
fn growing_a_nested_volume_is_marked_as_irreversible_once() {
    let disk = "
parameters:
  gb: {type: number}
resources:
  data: {type: OS::Cinder::Volume, properties: {size: {get_param: gb}}}
";
    let parent = "
parameters:
  gb: {type: number, default: 1}
resources:
  store: {type: disk.yaml, properties: {gb: {get_param: gb}}}
";
    let story = Story::with_files(&[("disk.yaml", disk)]).create(parent, "");
    let plan = story.set("gb=2 --dry-run").ok().stdout;
    assert!(plan.contains(&format!("    size: 1 -> 2\n{IRREVERSIBLE}")), "{plan}");
    assert_eq!(plan.matches(IRREVERSIBLE).count(), 1, "{plan}");

    let store = &story.set("gb=2 --dry-run -f json").json()[0];
    assert_eq!([&store["irreversible"], &store["children"][0]["irreversible"]], [true, true]);
    assert_eq!(store["loses_data"], false);
}

#[test]
fn dropping_a_volume_that_a_check_has_found_gone_threatens_nothing() {
    let story =
        Story::begin("resources: {data: {type: OS::Cinder::Volume, properties: {size: 1}}}");
    let loses_data = || {
        let plan = story.stack().update_with(&template("resources: {}"), "--dry-run -f json");
        plan.json()[0]["loses_data"].take()
    };
    assert_eq!(loses_data(), true);
    story.site.cloud().delete("block-storage", &format!("/volumes/{}", story.id("data")));
    story.stack().run("check", "").fails("CHECK_FAILED");
    assert_eq!(loses_data(), false);
}

#[test]
fn a_value_that_changes_is_known_to_the_plan_and_stays_hidden_if_it_is() {
    let story = Story::begin(
        "
parameters:
  other: {type: string, default: one}
  token: {type: string, default: old-secret, hidden: true}
resources:
  settings:
    type: OS::Heat::Value
    properties: {value: {script: fixed, other: {get_param: other}, token: {get_param: token}}}
  copy: {type: OS::Heat::Value, properties: {value: {get_attr: [settings, value, token]}}}
  vm:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [network: private]
      user_data: {get_attr: [settings, value, script]}
",
    );
    let plan = story.set("other=two;token=new-secret --dry-run").ok().stdout;
    assert!(plan.ends_with("Plan: 2 to update in place, 1 unchanged.\n"), "{plan}");
    assert!(!plan.contains("-secret"), "{plan}");
}

#[test]
fn a_volume_that_becomes_external_is_not_threatened() {
    let story =
        Story::begin("resources: {data: {type: OS::Cinder::Volume, properties: {size: 1}}}");
    let id = story.id("data");
    let sections = format!("resources: {{lent: {{type: OS::Cinder::Volume, external_id: {id}}}}}");
    let plan = story.stack().update_with(&template(&sections), "--dry-run").ok().stdout;
    assert!(!plan.contains("LOST") && plan.contains("lent takes over its object"), "{plan}");
    story.edit(&sections).ok();
    assert_eq!(story.ids("volumes"), [id]);
}

#[test]
fn a_holder_that_is_replaced_shows_the_members_that_go() {
    const DATA: &str = "resources: {data: {type: OS::Cinder::Volume, properties: {size: 1}}}";
    let story =
        Story::with_files(&[("data.yaml", DATA)]).create("resources: {it: {type: data.yaml}}", "");
    let group = "resources: {it: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: OS::Heat::None}}}}";
    let plan = story.stack().update_with(&template(group), "--dry-run").ok().stdout;
    assert!(plan.lines().any(|line| line.contains("- it.data") && line.contains("LOST")), "{plan}");
}

#[test]
fn a_plan_names_the_retained_object_that_is_in_the_way() {
    let story = Story::begin(
        "
parameters: {script: {type: string, default: one}}
resources:
  root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  vm:
    type: OS::Nova::Server
    deletion_policy: Retain
    properties:
      flavor: m1.tiny
      networks: [network: private]
      user_data: {get_param: script}
      block_device_mapping_v2: [volume_id: {get_resource: root}]
",
    );
    let plan = story.set("script=two --dry-run").ok().stdout;
    assert!(plan.contains("the retained object of vm holds what it needs"), "{plan}");
}

#[test]
fn an_empty_scaling_group_of_an_unknown_type_is_refused() {
    let group = |max: u8| {
        let properties = format!("{{min_size: 0, max_size: {max}, resource: {{type: No::Such}}}}");
        format!("resources: {{g: {{type: OS::Heat::AutoScalingGroup, properties: {properties}}}}}")
    };
    let story = Story::begin(&group(0));
    story.edit(&group(2)).fails("No::Such");
    assert_eq!(story.stack().status(), "CREATE_COMPLETE");
}

#[test]
fn a_key_pairs_name_that_passes_to_another_resource_threatens_no_server() {
    let sections = |name: &str, key: &str| {
        let key = format!("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA{key}");
        format!(
            "
resources:
  {name}: {{type: OS::Nova::KeyPair, properties: {{name: team, public_key: {key}}}}}
  vm:
    type: OS::Nova::Server
    properties: {{image: cirros, flavor: m1.tiny, key_name: {{get_resource: {name}}}}}
"
        )
    };
    let story = Story::begin(&sections("old", &("EBAQ".repeat(10) + "EB")));
    let renamed = "  old: {type: OS::Nova::KeyPair, properties: {name: crew}}";
    let edited = template(&(sections("new", &("ICAg".repeat(10) + "IC")) + renamed));
    let plan = story.stack().update_with(&edited, "--dry-run").ok().stdout;
    assert!(!plan.contains("vm ("), "{plan}");
}

#[test]
fn a_plan_shows_who_makes_way_for_an_original_that_comes_back_under_another_name() {
    let site = crate::harness::Site::new();
    let stack = site.stack("s");
    let with = |interface: &str, router: &str, fails: bool| {
        format!(
            "heat_template_version: wallaby
resources:
  net: {{type: OS::Neutron::Net}}
  subnet: {{type: OS::Neutron::Subnet, properties: {{network: {{get_resource: net}}, cidr: 10.9.0.0/24}}}}
  one: &router {{type: OS::Neutron::Router, properties: {{external_gateway_info: {{network: public}}}}}}
  two: *router
  {interface}:
    type: OS::Neutron::RouterInterface
    properties: {{router: {{get_resource: {router}}}, subnet: {{get_resource: subnet}}}}
  port: {{type: OS::Neutron::Port, depends_on: {interface}, properties: {{network: {{get_resource: net}}}}}}
  address: {{type: OS::Neutron::FloatingIP, properties: {{floating_network: public}}}}
  binding:
    type: OS::Neutron::FloatingIPAssociation
    properties: {{floatingip_id: {{get_resource: address}}, port_id: {{get_resource: port}}}}
  last: {{type: OS::Heat::TestResource, depends_on: binding, properties: {{fail: {fails}}}}}"
        )
    };
    stack.create(&with("uplink", "one", false)).ok();
    stack.update(&with("uplink", "two", true)).exits(1);
    let plan = stack.update_with(&with("renamed", "one", false), "--dry-run").ok().stdout;
    assert!(plan.contains("~ binding"), "{plan}");
}
