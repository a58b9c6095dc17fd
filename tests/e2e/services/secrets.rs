//! Barbican's secrets: where a payload may show, and whose a secret is when names repeat.

use cresset_sim::{Effect, Fault};
use serde_json::{Value, json};

use super::template;
use crate::harness::Site;

const PAYLOAD: &str = "swordfish-0f7c";

fn secret(payload: &str) -> Value {
    json!({"type": "OS::Barbican::Secret", "properties": {"name": "database", "payload": payload}})
}

#[test]
fn a_payload_shows_nowhere_but_in_the_template_that_spells_it_out() {
    let site = Site::new();
    let read = json!({"get_attr": ["secret", "decrypted_payload"]});
    let resources = |payload: &str| {
        let user = json!({"type": "OS::Heat::None", "properties": {"password": read}});
        template(&json!({"secret": secret(payload), "user": user}))
    };
    site.write("one.yaml", resources(PAYLOAD));
    site.write("two.yaml", resources(&format!("{PAYLOAD}-2")));
    let commands = [
        "validate -t one.yaml",
        "stack create s -t one.yaml --dry-run -f json",
        "stack create s -t one.yaml",
        "stack update s -t two.yaml --dry-run",
        "stack update s -t two.yaml --dry-run -f json",
        "stack update s -t two.yaml --yes",
        "stack check s -f json",
        "stack show s -f json",
        "stack resource show s secret -f json",
        "stack resource show s user -f json",
        "stack resource list s -f json",
        "stack event list s -f json",
    ];
    for command in commands {
        let shown = site.run_with(&[("CRESSET_LOG", "debug")], command).ok();
        let shown = shown.stdout + &shown.stderr;
        assert!(!shown.contains(PAYLOAD), "{command}: {shown}");
    }
}

#[test]
fn a_lost_create_takes_no_secret_of_the_same_name_that_was_there_before() {
    for effect in [Effect::LostReply, Effect::Dropped] {
        let site = Site::without_grace();
        let fields =
            json!({"name": "database", "payload": "by hand", "payload_content_type": "text/plain"});
        site.cloud().post("key-manager", "/secrets", &fields);
        let (before, stack) = (site.inventory(), site.stack("s"));
        site.sim().inject(Fault::new(effect).method("POST").path("/secrets$").nth(2)).unwrap();
        let read = |name| json!({"value": {"get_attr": [name, "decrypted_payload"]}});
        let document = json!({
            "heat_template_version": "wallaby",
            "resources": {"a": secret("one"), "b": secret("two"), "c": secret("three")},
            "outputs": {"a": read("a"), "b": read("b"), "c": read("c")},
        });
        stack.create(&document.to_string()).ok();
        assert_eq!(site.inventory().added_since(&before).len(), 3);
        assert_eq!(["a", "b", "c"].map(|name| stack.output(name)), ["one", "two", "three"]);
        stack.delete().ok();
        assert_eq!(site.inventory(), before);
    }
}

#[test]
fn the_same_in_other_words_destroys_no_key_and_a_lost_key_fails_the_check() {
    let site = Site::new();
    let stack = site.stack("s");
    let order = json!({"type": "key", "algorithm": "aes", "bit_length": 256});
    let mut resources = json!({"secret": secret("one"), "order": {"type": "OS::Barbican::Order", "properties": order}});
    stack.create(&template(&resources)).ok();
    let before = site.inventory();
    resources["secret"] = secret("one\n");
    resources["order"]["properties"]["payload_content_type"] = "application/octet-stream".into();
    stack.update(&template(&resources)).ok();
    assert_eq!(site.inventory(), before);

    let key = stack.resource("order")["attributes"]["secret_ref"].take();
    site.cloud().delete(
        "key-manager",
        &format!("/secrets/{}", key.as_str().unwrap().rsplit('/').next().unwrap()),
    );
    stack.run("check", "").fails("a key that it has made is gone");
}
