//! The types that touch no cloud.

use crate::harness::Site;

const RANDOM: &str = "
heat_template_version: wallaby
parameters:
  salt: {type: string, default: one}
resources:
  pin: {type: OS::Heat::RandomString, properties: {sequence: digits, length: 40, salt: {get_param: salt}}}
outputs:
  pin: {value: {get_attr: [pin, value]}}
  reference: {value: {get_resource: pin}}
";

#[test]
fn a_random_string_changes_only_with_its_properties() {
    let site = Site::new();
    let stack = site.stack("pin");
    stack.create(RANDOM).ok();
    let first = stack.output("pin");
    let text = first.as_str().unwrap();
    assert!(text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_digit()), "{text}");
    assert_eq!(stack.output("reference"), first);
    assert!(!stack.run("event list", "-f json").ok().stdout.contains(text));

    stack.update(&RANDOM.replace("sequence: digits", "character_classes: [class: digits]")).ok();
    assert_eq!(stack.output("pin"), first);
    stack.run("abandon", "--yes --output-file export.json").ok();
    stack.run("adopt", "--adopt-file export.json").ok();
    assert_eq!(stack.output("pin"), first);

    stack.update_with(RANDOM, "--parameter salt=two").ok();
    assert_ne!(stack.output("pin"), first);
}

#[test]
fn a_test_resource_is_updated_replaced_or_failed_as_told() {
    let template = |properties: &str| {
        format!(
            "heat_template_version: wallaby
resources: {{it: {{type: OS::Heat::TestResource, properties: {{{properties}}}}}}}
outputs: {{output: {{value: {{get_attr: [it, output]}}}}}}"
        )
    };
    let site = Site::new();
    let stack = site.stack("test");
    stack.create(&template("value: a")).ok();
    let first = stack.physical_id("it");

    stack.update(&template("value: b, attr_wait_secs: 0.01")).ok();
    assert_eq!((stack.physical_id("it"), stack.output("output")), (first.clone(), "b".into()));
    stack.update(&template("value: c, update_replace: true")).ok();
    assert_ne!(stack.physical_id("it"), first);
    stack.update(&template("value: d, fail: true")).fails("Test Resource failed it");
    stack.delete().ok();
}
