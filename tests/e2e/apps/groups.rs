//! Stack actions, plans and failures reach through groups and nested templates.

use serde_json::{Value, json};

use super::fleet::{servers, widest};
use crate::harness::Site;

const FLEET: &str = "
heat_template_version: wallaby
parameters:
  count: {type: number, default: 3}
  script: {type: string, default: one}
resources:
  fleet:
    type: OS::Heat::ResourceGroup
    update_policy: {batch_create: {max_batch_size: 2}, rolling_update: {max_batch_size: 1}}
    properties:
      count: {get_param: count}
      resource_def: {type: member.yaml, properties: {name: web-%index%, script: {get_param: script}}}
outputs:
  ids: {value: {get_attr: [fleet, id]}}
";
const MEMBER: &str = "
heat_template_version: wallaby
parameters: {name: {type: string}, script: {type: string}}
resources:
  server:
    type: OS::Nova::Server
    properties: {name: {get_param: name}, user_data: {get_param: script}, image: cirros, flavor: m1.tiny}
outputs:
  id: {value: {get_resource: server}}
";

fn site() -> Site {
    let site = Site::new();
    site.write("member.yaml", MEMBER);
    site
}

#[test]
fn members_are_made_in_batches_and_replaced_one_at_a_time() {
    let site = site();
    site.sim().configure(|it| it.build_ms = Some(300)).unwrap();
    let (before, stack) = (site.inventory(), site.stack("s"));
    assert!(widest(&stack.create(FLEET).ok().stderr) <= 2);
    let first = servers(&site, "id");

    assert_eq!(widest(&stack.update_with(FLEET, "--parameter script=two").ok().stderr), 1);
    assert_eq!(servers(&site, "name"), ["web-0", "web-1", "web-2"]);
    assert!(servers(&site, "id").iter().all(|id| !first.contains(id)));
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_plan_and_each_action_reach_the_members() {
    let site = site();
    let (before, stack) = (site.inventory(), site.stack("s"));
    stack.create(FLEET).ok();
    let plan = stack.update_with(FLEET, "--dry-run --parameter count=2;script=two").ok().stdout;
    for step in ["+/- fleet.0.server", "- fleet.2", "user_data"] {
        assert!(plan.contains(step), "{step} is not in:\n{plan}");
    }

    stack.run("suspend", "").ok();
    assert_eq!(servers(&site, "status"), ["SUSPENDED"; 3]);
    stack.run("resume", "").ok();
    assert_eq!(servers(&site, "status"), ["ACTIVE"; 3]);
    stack.run("snapshot create", "").ok();
    assert!(site.inventory().added_since(&before).starts_with(&["images"; 3]));

    let ids = stack.output("ids");
    site.cloud().delete("compute", &format!("/servers/{}", ids[1].as_str().unwrap()));
    stack.run("check", "").fails("resources.fleet.resources.1.resources.server");
    stack.update(FLEET).ok();
    let mended = stack.output("ids");
    assert!(mended[0] == ids[0] && mended[1] != ids[1] && mended[2] == ids[2], "{mended}");
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_failure_deep_inside_is_reported_with_its_path() {
    let failing = json!({"type": "OS::Heat::TestResource", "properties": {"fail": true}});
    let group = |member: Value| json!({"type": "OS::Heat::ResourceGroup", "properties": {"resource_def": member}});
    let template =
        json!({"heat_template_version": "wallaby", "resources": {"outer": group(group(failing))}});
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(&template.to_string()).fails("resources.outer.resources.0.resources.0");
    let failed = stack.run("failures list", "-f value -c resource_name").ok().stdout;
    assert_eq!(failed, "outer\n0\n0\n");
}

#[test]
fn a_cloudformation_stack_takes_its_template_from_a_file_beside_its_parent() {
    let site = Site::new();
    site.write(
        "inner.template",
        r#"{"HeatTemplateFormatVersion": "2012-12-12",
            "Parameters": {"Word": {"Type": "String"}}, "Outputs": {"Echo": {"Value": {"Ref": "Word"}}}}"#,
    );
    let stack = site.stack("s");
    stack
        .create(
            "heat_template_version: wallaby
resources:
  inner:
    type: AWS::CloudFormation::Stack
    properties: {TemplateURL: inner.template, Parameters: {Word: hello}}
outputs: {echo: {value: {get_attr: [inner, Outputs.Echo]}}}",
        )
        .ok();
    assert_eq!(stack.output("echo"), "hello");
}
