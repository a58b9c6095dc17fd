//! Changing a live stack: saved plans, protection, moves, imports and history. See
//! `docs/changing-a-stack.md`.

mod causes;
mod generate;
mod history;
mod imports;
mod moves;
mod protection;
mod readers;
mod saved_plans;

use serde_json::{Value, json};

use crate::harness::{Outcome, Site, wait_until};
use crate::updates::story::{Story, template};

const VOLUME: &str = "{type: OS::Cinder::Volume, properties: {size: 1}}";

/// A nested template's sections, with a volume called `data`.
const STORE: &str = "
resources: {data: {type: OS::Cinder::Volume, properties: {size: 1}}}
outputs: {id: {value: {get_resource: data}}}";

/// A `resources` section with these lines, in which `VOLUME` stands for one.
fn resources(lines: &[&str]) -> String {
    format!("resources:\n  {}\n", lines.join("\n  ")).replace("VOLUME", VOLUME)
}

/// A resource that fails once another has been dealt with.
fn failing_after(name: &str) -> String {
    format!("bad: {{type: OS::Heat::TestResource, depends_on: {name}, properties: {{fail: true}}}}")
}

#[track_caller]
fn begin(lines: &[&str]) -> Story {
    Story::with_files(&[("store.yaml", STORE)]).create(&resources(lines), "")
}

#[track_caller]
fn edit(story: &Story, lines: &[&str], args: &str) -> Outcome {
    story.stack().update_with(&template(&resources(lines)), args)
}

fn volume_by_hand(site: &Site, name: &str) -> String {
    let body = json!({"volume": {"size": 1, "name": name}});
    by_hand(site, "block-storage", &body, "available")
}

pub fn server_by_hand(site: &Site, name: &str, network: &Value) -> String {
    let named = |service, kind: &str, name: &str| {
        let all = site.cloud().get(service, &format!("/{kind}"));
        all[kind].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["id"].clone()
    };
    let private = json!({"uuid": named("network", "networks", "private")});
    let server = json!({
        "name": name,
        "imageRef": named("image", "images", "cirros"),
        "flavorRef": named("compute", "flavors", "m1.tiny"),
        "networks": [if network.is_null() { &private } else { network }],
    });
    by_hand(site, "compute", &json!({"server": server}), "ACTIVE")
}

/// Makes the object in a body's one envelope, and waits for its status, if it is given one.
fn by_hand(site: &Site, service: &str, body: &Value, status: &str) -> String {
    let kind = body.as_object().unwrap().keys().next().unwrap();
    let path = format!("/{}s", kind.replace('_', "-"));
    let id = site.cloud().post(service, &path, body)[kind]["id"].as_str().unwrap().to_owned();
    let has_it = || site.cloud().get(service, &format!("{path}/{id}"))[kind]["status"] == status;
    wait_until(status, || status.is_empty() || has_it());
    id
}
