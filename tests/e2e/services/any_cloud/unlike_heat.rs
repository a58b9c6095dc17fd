//! What Heat fails at, or does otherwise, so that no scenario can be recorded.

use serde_json::{Value, json};

use crate::harness::Site;
use crate::services::template;

#[test]
fn a_share_changes_its_size_and_its_clients_and_keeps_its_files() {
    let site = Site::any_cloud();
    let (before, stack, cloud) = (site.inventory(), site.stack("files"), site.cloud());
    let share = |size: u32, clients: &[(&str, &str)]| {
        let rule = |(to, level): &(&str, &str)| json!({"access_type": "ip", "access_to": to, "access_level": level});
        let rules = Value::from_iter(clients.iter().map(rule));
        let properties = json!({"share_protocol": "NFS", "size": size, "access_rules": rules});
        template(&json!({"share": {"type": "OS::Manila::Share", "properties": properties}}))
    };
    stack.create(&share(1, &[("10.0.0.0/24", "rw"), ("10.0.1.7", "rw")])).ok();
    let id = stack.physical_id("share");
    for (size, client) in [(3, ("10.0.1.7", "ro")), (2, ("10.0.2.0/24", "rw"))] {
        stack.update(&share(size, &[client])).ok();
        assert_eq!(
            cloud.get("shared-file-system", &format!("/shares/{id}"))["share"]["size"],
            size
        );
        let rules = cloud.get("shared-file-system", &format!("/share-access-rules?share_id={id}"));
        let [rule] = &rules["access_list"].as_array().unwrap()[..] else { panic!("{rules}") };
        assert_eq!(json!([rule["access_to"], rule["access_level"]]), json!(client));
    }
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_quota_gives_back_what_the_project_had() {
    let site = Site::any_cloud();
    let as_admin = [("OS_USERNAME", "admin"), ("OS_PROJECT_NAME", "admin")];
    let path = format!("/lbaas/quotas/{}", site.cloud().project_id);
    let limits = || {
        let quota = site.cloud().get("load-balancer", &path)["quota"].take();
        json!([quota["pool"], quota["member"]])
    };
    let apply = |verb: &str, name: &str, limits: Value| {
        let mut quota = json!({"type": "OS::Octavia::Quota", "properties": limits});
        quota["properties"]["project"] = site.cloud().project_id.clone().into();
        site.write("quota.yaml", template(&json!({"quota": quota})));
        site.run_with(&as_admin, format!("stack {verb} {name} -t quota.yaml")).ok();
    };
    let before = limits();
    apply("create", "usual", json!({"pool": 7}));
    apply("create", "sale", json!({"pool": 20, "member": 200}));
    assert_eq!(limits(), json!([20, 200]));
    apply("update", "sale", json!({"member": 300}));
    assert_eq!(limits(), json!([7, 300]));
    site.run_with(&as_admin, "stack delete sale usual --yes").ok();
    assert_eq!(limits(), before);
}

#[test]
fn an_ordered_key_is_encrypted_with_its_pass_phrase_and_goes_with_its_order() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("keys"));
    let order = json!({"type": "asymmetric", "algorithm": "rsa", "bit_length": 2048, "pass_phrase": "open sesame"});
    stack
        .create(&template(&json!({"pair": {"type": "OS::Barbican::Order", "properties": order}})))
        .ok();
    let made = site.inventory().added_since(&before);
    assert_eq!(
        made,
        ["orders", "secret_containers", "secrets", "secrets", "secrets"],
        "the third is the phrase"
    );
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}
