//! A resource group's removal policies, through failures and later updates.

use serde_json::json;

use super::fleet::{self, AT_THE_GATE, BROKEN, ROLLED_BACK, around, servers};
use crate::harness::Site;

fn template(count: u8, mode: &str, removed: &[&str]) -> String {
    let mut member = fleet::server("boot");
    member["properties"]["name"] = "n%index%".into();
    let properties = json!({
        "count": count,
        "resource_def": member,
        "removal_policies": [{"resource_list": removed}],
        "removal_policies_mode": mode,
    });
    let mut template =
        around(&json!({"type": "OS::Heat::ResourceGroup", "properties": properties}));
    template["outputs"] = json!({"refs": {"value": {"get_attr": ["fleet", "refs"]}}});
    template.to_string()
}

#[test]
fn a_removal_is_undone_by_a_rollback_or_by_the_next_update() {
    let site = Site::new();
    let (stack, whole) = (site.stack("s"), template(2, "append", &[]));
    stack.create(&whole).ok();
    let (before, refs) = (site.inventory(), stack.output("refs"));
    let without_first = template(2, "append", &[refs[0].as_str().unwrap()]);

    stack.update_with(&without_first, ROLLED_BACK).fails(AT_THE_GATE);
    assert_eq!((site.inventory(), stack.output("refs")), (before, refs.clone()));

    stack.update_with(&without_first, BROKEN).fails(AT_THE_GATE);
    stack.update(&whole).ok();
    assert_eq!(servers(&site, "name"), ["n0", "n1"]);
    assert_eq!(stack.output("refs"), refs);
}

#[test]
fn a_retried_removal_keeps_the_successor_that_was_made() {
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(&template(2, "append", &[])).ok();
    let without_first = template(2, "append", &[stack.output("refs")[0].as_str().unwrap()]);
    stack.update_with(&without_first, BROKEN).fails(AT_THE_GATE);
    let made = servers(&site, "id");
    stack.update(&without_first).ok();
    assert_eq!(servers(&site, "name"), ["n1", "n2"]);
    assert_eq!(fleet::survivors(&site, &made), 2);
}

#[test]
fn a_member_removed_by_reference_stays_removed_while_the_policy_lists_it() {
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(&template(2, "update", &[])).ok();
    let without_first = template(2, "update", &[stack.output("refs")[0].as_str().unwrap()]);
    stack.update(&without_first).ok();
    let after = site.inventory();
    stack.update(&without_first).ok();
    assert_eq!(site.inventory(), after);

    stack.update(&template(2, "update", &[])).ok();
    assert_eq!(servers(&site, "name"), ["n0", "n1"]);
}

#[test]
fn a_group_that_grows_skips_a_listed_name_as_a_new_group_does() {
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(&template(1, "append", &[])).ok();
    stack.update(&template(3, "append", &["2", "3"])).ok();
    assert_eq!(servers(&site, "name"), ["n0", "n1", "n4"]);
}
