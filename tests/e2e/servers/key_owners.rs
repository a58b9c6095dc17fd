//! A key pair belongs to a user, while its stack belongs to the whole project.

use reqwest::Method;
use serde_json::json;

use super::template;
use crate::api::people::{BOB, Keystone};
use crate::harness::Site;

const KEY: &str = "key: {type: OS::Nova::KeyPair, properties: {name: deploy}}";
const PATH: &str = "/os-keypairs/deploy";

#[test]
fn another_member_neither_deletes_a_key_of_their_own_nor_orphans_the_makers() {
    let site = Site::new();
    let keystone = Keystone::of(&site);
    keystone.add(&BOB);
    let bob = site.cloud_as(&BOB);
    bob.post("compute", "/os-keypairs", &json!({"keypair": {"name": "deploy"}}));
    let keys = || [site.cloud(), &bob].map(|user| user.get("compute", PATH));
    site.stack("s").create(&template(KEY)).ok();
    let before = keys();

    let as_bob = |command| site.run_with(&site.credentials(&BOB), command);
    as_bob("stack update s --existing --converge --yes").ok();
    as_bob("stack delete s --yes").fails("only that user or an administrator can delete it");
    assert_eq!(keys(), before);

    keystone.assign(Method::PUT, &BOB, "admin");
    as_bob("stack delete s --yes").ok();
    assert!(!site.cloud().exists("compute", PATH));
    assert_eq!(bob.get("compute", PATH), before[1]);
}

#[test]
fn a_key_that_has_taken_the_name_outlives_the_stack() {
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(&template(KEY)).ok();
    site.cloud().delete("compute", PATH);
    site.cloud().post("compute", "/os-keypairs", &json!({"keypair": {"name": "deploy"}}));
    stack.delete().ok();
    assert!(site.cloud().exists("compute", PATH));
}
