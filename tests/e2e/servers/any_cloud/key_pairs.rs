//! Key pairs, whose names have one holder.

use serde_json::{Value, json};

use crate::harness::{Site, Stack};
use crate::servers::story::failing;
use crate::servers::template;

fn pair(stack: &Stack, resource: &str, properties: &str) -> String {
    let properties = format!("{{name: {}, {properties}}}", stack.name);
    format!("{resource}: {{type: OS::Nova::KeyPair, properties: {properties}}}\n")
}

fn public_key(site: &Site, stack: &Stack) -> Value {
    let path = format!("/os-keypairs/{}", stack.name);
    site.cloud().get("compute", &path)["keypair"]["public_key"].take()
}

#[test]
fn a_generated_pair_survives_a_rename_and_a_respelling() {
    let site = Site::any_cloud();
    let stack = site.stack("renamed-key");
    let telling = |resources: &str, name: &str| {
        let output = json!({"private": {"value": {"get_attr": [name, "private_key"]}}});
        format!("{}outputs: {output}", template(resources))
    };
    stack.create(&telling(&pair(&stack, "old", "save_private_key: true"), "old")).ok();
    let (made, private_key) = (public_key(&site, &stack), stack.output("private"));
    assert!(private_key.as_str().unwrap().contains("PRIVATE KEY"));

    let renamed = pair(&stack, "new", "save_private_key: true, type: ssh, public_key: ''");
    stack.update_with(&failing(&renamed), "--enable-rollback").fails("smoke");
    assert_eq!(public_key(&site, &stack), made);
    stack.update(&telling(&renamed, "new")).ok();
    assert_eq!(public_key(&site, &stack), made);
    assert_eq!(stack.output("private"), private_key);
    stack.delete().ok();
    assert!(!site.cloud().exists("compute", &format!("/os-keypairs/{}", stack.name)));
}

#[test]
fn a_rollback_puts_back_a_generated_pair_that_another_key_had_replaced() {
    let site = Site::any_cloud();
    let stack = site.stack("rotated-key");
    stack.create(&template(&pair(&stack, "key", "save_private_key: true"))).ok();
    let made = public_key(&site, &stack);
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIO0pMSfleFRx/KkC0vCmpiH+51ehsAizohduE0f4t6tu";
    let imported = pair(&stack, "key", &format!("public_key: {key}"));
    stack.update_with(&failing(&imported), "--enable-rollback").fails("smoke");
    assert_eq!(public_key(&site, &stack), made);
    assert_eq!(stack.run("check", "-f json").json(), json!([]));
    stack.delete().ok();
}

#[test]
fn a_pair_that_is_marked_unhealthy_is_generated_anew() {
    let site = Site::any_cloud();
    let stack = site.stack("leaked-key");
    let resources = pair(&stack, "key", "save_private_key: true");
    stack.create(&template(&resources)).ok();
    let made = public_key(&site, &stack);
    stack.run("resource mark-unhealthy", "key").ok();
    stack.update(&template(&resources)).ok();
    assert_ne!(public_key(&site, &stack), made);
    assert_eq!(stack.run("check", "-f json").json(), json!([]));
    stack.delete().ok();
}
