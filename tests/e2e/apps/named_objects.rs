//! A third party's object that is made by a PUT to its name, and deleted by that name,
//! is never deleted by another incarnation or another resource that had the same name.

use reqwest::Method;
use serde_json::{Value, json};

use super::fleet::{AT_THE_GATE, BROKEN, ROLLED_BACK, around};
use crate::harness::{Reply, Site};
use crate::sandbox::puppet::{asking, install, plugin};

/// The same Swift container, from plugins that state claims or none, and that record
/// its name as the physical id before they make it or after.
const TYPES: [&str; 4] = ["Test::Early", "Test::Late", "Test::ClaimsEarly", "Test::ClaimsLate"];

fn site() -> Site {
    let of = |name: &str| {
        let mut of = asking(name, &["object-store PUT,DELETE /{ref}"]);
        let text = json!({"type": "string"});
        of["properties"] = json!({"name": text, "class": text, "typo": {"type": "boolean"}});
        of["exports"] = json!(Vec::from_iter(name.contains("Claims").then_some("claims")));
        of
    };
    let types = TYPES.map(of).to_vec();
    let site = Site::new();
    install(&site, &plugin("boxes", "1.0.0", types)).ok();
    site
}

/// Any change replaces it. With the class `typo`, its create fails before the PUT.
fn container(type_name: &str, name: &str, class: &str) -> Value {
    let send = |method| json!(["cloud.send", "object-store", method, "/${properties/name}"]);
    let set_id = json!(["context.set-physical-id", "${properties/name}"]);
    let script = json!({
        "create": [
            ["if", type_name.ends_with("Early"), set_id],
            ["if", "${properties/typo}", ["fail", "no such class"]],
            send("PUT"),
            set_id,
        ],
        "delete": [
            ["let", "claims", ["context.fact", "claims"]],
            ["if", "${claims/yielded/0}", null, send("DELETE")],
        ],
        "claims": [["return", [{"key": "boxes:${properties/name}", "value": "", "whole": true}]]],
    });
    let properties = json!({"name": name, "class": class, "typo": class == "typo", "script": script.to_string()});
    json!({"type": type_name, "properties": properties})
}

fn template(type_name: &str, class: &str) -> String {
    around(&container(type_name, "box", class)).to_string()
}

fn renamed(type_name: &str, class: &str) -> String {
    template(type_name, class).replace("\"fleet\"", "\"renamed\"")
}

fn exists(site: &Site, name: &str) -> bool {
    site.cloud().exists("object-store", &format!("/{name}"))
}

/// The template of an update, its arguments, and what it fails with.
type Update = (String, &'static str, Option<&'static str>);

const NO_ROLLBACK: &str = "--rollback disabled";
const ROLLBACK: &str = "--rollback enabled";
const TYPO: Option<&str> = Some("no such class");

/// Runs updates for each type, on a stack whose container a user has marked. The mark
/// would not outlive a delete of the container.
fn keeps_the_container(updates: impl Fn(&str) -> Vec<Update>) {
    const MARK: &str = "X-Container-Meta-Mark";
    let site = site();
    for type_name in TYPES {
        let stack = site.stack("s");
        let request = |method| site.cloud().request(method, "object-store", "/box");
        stack.create(&template(type_name, "cold")).ok();
        Reply::of(request(Method::PUT).header(MARK, "kept")).ok();
        for (number, (template, args, failure)) in updates(type_name).into_iter().enumerate() {
            let outcome = stack.update_with(&template, args);
            let progress = match failure {
                Some(message) => outcome.fails(message).stderr,
                None => outcome.ok().stderr,
            };
            let is_kept = Reply::of(request(Method::HEAD)).headers.contains_key(MARK);
            assert!(is_kept, "{type_name}, update {number}:\n{progress}");
            assert!(!progress.contains("ROLLBACK_FAILED"), "{progress}");
        }
        stack.delete().ok();
        assert!(!exists(&site, "box"), "{type_name}");
    }
}

#[test]
fn a_predecessor_does_not_delete_it() {
    keeps_the_container(|of| vec![(template(of, "warm"), "", None)]);
}

#[test]
fn a_failed_successor_does_not_delete_it_when_the_typo_is_corrected_or_taken_back() {
    keeps_the_container(|of| {
        let typo = (template(of, "typo"), "", TYPO);
        vec![typo.clone(), (template(of, "cold"), "", None), typo, (template(of, "warm"), "", None)]
    });
}

#[test]
fn a_rollback_does_not_delete_it() {
    keeps_the_container(|of| {
        vec![
            (template(of, "typo"), ROLLBACK, TYPO),
            (template(of, "warm"), ROLLED_BACK, Some(AT_THE_GATE)),
        ]
    });
}

#[test]
fn a_renamed_resource_keeps_it() {
    keeps_the_container(|of| {
        vec![(renamed(of, "cold"), "", None), (template(of, "warm"), "", None)]
    });
}

#[test]
fn a_rename_that_is_rolled_back_keeps_it() {
    keeps_the_container(|of| {
        vec![
            (renamed(of, "cold"), ROLLED_BACK, Some(AT_THE_GATE)),
            (renamed(of, "typo"), ROLLBACK, TYPO),
        ]
    });
}

#[test]
fn a_rename_that_is_retried_keeps_it() {
    keeps_the_container(|of| {
        vec![
            (renamed(of, "typo"), NO_ROLLBACK, TYPO),
            (renamed(of, "warm"), BROKEN, Some(AT_THE_GATE)),
            (renamed(of, "typo"), NO_ROLLBACK, TYPO),
            (renamed(of, "cold"), "", None),
        ]
    });
}

#[test]
fn a_move_into_a_group_keeps_it() {
    keeps_the_container(|of| {
        let properties = json!({"resource_def": container(of, "box", "cold")});
        let group = json!({"type": "OS::Heat::ResourceGroup", "properties": properties});
        vec![(around(&group).to_string(), "", None), (template(of, "cold"), "", None)]
    });
}

#[test]
fn one_with_another_name_is_deleted() {
    let site = site();
    for of in TYPES {
        let stack = site.stack("s");
        stack.create(&template(of, "cold")).ok();
        stack.update(&around(&container(of, "crate", "cold")).to_string()).ok();
        assert_eq!([exists(&site, "box"), exists(&site, "crate")], [false, true], "{of}");
        stack.delete().ok();
    }
}
