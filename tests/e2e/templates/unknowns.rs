//! Validation with values that are not known yet: it checks all that it can, and no more.

use crate::harness::Site;

const COUNT: &str = "{get_param: count}";

#[test]
fn a_groups_member_is_checked_though_its_size_is_not_known() {
    let groups = [
        format!("ResourceGroup, properties: {{count: {COUNT}, resource_def: MEMBER}}"),
        "ResourceGroup, properties: {removal_policies: [resource_list: {get_param: names}], \
         removal_policies_mode: {get_param: word}, resource_def: MEMBER}"
            .to_owned(),
        format!(
            "AutoScalingGroup, properties: {{min_size: {COUNT}, max_size: {COUNT}, \
             rolling_updates: {{min_in_service: {COUNT}}}, resource: MEMBER}}"
        ),
        format!(
            "AutoScalingGroup, properties: {{min_size: 2, max_size: 5, \
             desired_capacity: {COUNT}, resource: MEMBER}}"
        ),
    ];
    let site = Site::without_credentials();
    site.write(
        "outer.yaml",
        "heat_template_version: wallaby
parameters: {count: {type: number}, names: {type: comma_delimited_list}, word: {type: string}}
resources:
  part:
    type: t.yaml
    properties: {count: {get_param: count}, names: {get_param: names}, word: {get_param: word}}",
    );
    for (group, file) in groups.iter().flat_map(|it| [(it, "t.yaml"), (it, "outer.yaml")]) {
        let validate = |member: &str| {
            let template = format!(
                "heat_template_version: wallaby
parameters: {{count: {{type: number}}, names: {{type: comma_delimited_list}}, word: {{type: string}}}}
resources: {{group: {{type: OS::Heat::{}}}}}",
                group.replace("MEMBER", member)
            );
            site.write("t.yaml", template);
            site.run(["validate", "-t", file])
        };
        validate(&format!("{{type: OS::Cinder::Volume, properties: {{size: {COUNT}}}}}")).ok();
        validate("{type: Acme::Absent}").fails("Acme::Absent");
        validate("{type: OS::Cinder::Volume, properties: {sise: 1}}").fails("sise");
    }
}

#[test]
fn an_external_resource_needs_no_properties_though_its_id_is_not_known() {
    const EXTERNAL: &str = "
heat_template_version: wallaby
parameters: {id: {type: string}}
resources:
  subnet: {type: OS::Neutron::Subnet, external_id: {get_param: id}}
outputs:
  cidr: {value: {get_attr: [subnet, cidr]}}
";
    let site = Site::new();
    site.write("part.yaml", EXTERNAL);
    site.run("validate -t part.yaml").ok();
    site.run("validate -t part.yaml --parameter id=").fails("must be given");

    let stack = site.stack("s");
    let template = "
heat_template_version: wallaby
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  part: {type: part.yaml, properties: {id: {get_resource: subnet}}}
outputs:
  cidr: {value: {get_attr: [part, cidr]}}
";
    stack.create_with(template, "--dry-run").ok();
    stack.create(template).ok();
    assert_eq!(stack.output("cidr"), "10.9.0.0/24");
}
