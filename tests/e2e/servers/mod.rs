//! Servers, EC2 instances, key pairs and server groups.

mod any_cloud;
mod faults;
mod groups;
mod health;
mod interruptions;
mod key_owners;
mod microversions;
mod new_volumes;
mod plans;
mod previews;
mod refusals;
pub mod story;
mod transports;

use cresset_sim::ADMIN;
use serde_json::{Value, json};

use crate::harness::{Site, Stack};

/// A template of these resources, which are YAML at the left margin.
pub fn template(resources: &str) -> String {
    let indented: String = resources.lines().map(|line| format!("  {line}\n")).collect();
    format!("heat_template_version: wallaby\nresources:\n{indented}")
}

/// The resource `web`: a small server on `private`, with these properties laid over.
fn web(changes: Value) -> String {
    let mut properties =
        json!({"flavor": "m1.tiny", "image": "cirros", "networks": [{"network": "private"}]});
    properties.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    format!("web: {{type: OS::Nova::Server, properties: {properties}}}\n")
}

/// A template of nothing but [`web`].
fn lone(changes: Value) -> String {
    template(&web(changes))
}

/// A resource that fails, or not, after `web` is done.
fn smoke_test(fail: bool) -> String {
    format!(
        "smoke: {{type: OS::Heat::TestResource, depends_on: web, properties: {{fail: {fail}}}}}\n"
    )
}

/// Nova's view of the stack's `web`.
fn server(site: &Site, stack: &Stack) -> Value {
    let path = format!("/servers/{}", stack.physical_id("web"));
    site.cloud().get("compute", &path)["server"].take()
}

fn ports(site: &Site, server: &str) -> Vec<Value> {
    let ports = site.cloud().get("network", &format!("/ports?device_id={server}"));
    let mut ports = ports["ports"].as_array().unwrap().clone();
    ports.sort_by_key(|port| port["id"].to_string());
    ports
}

fn port_ids(site: &Site, server: &str) -> Vec<String> {
    ports(site, server).iter().map(|port| port["id"].as_str().unwrap().to_owned()).collect()
}

fn id_of(site: &Site, service: &str, collection: &str, name: &str) -> String {
    let listed = site.cloud().get(service, &format!("/{collection}?name={name}"));
    listed[collection][0]["id"].as_str().unwrap().to_owned()
}

/// The user data of the stack's `web`, which only an administrator is shown.
fn user_data(site: &Site, stack: &Stack) -> String {
    use base64::prelude::{BASE64_STANDARD, Engine as _};
    let path = format!("/servers/{}", stack.physical_id("web"));
    let body = site.cloud_as(&ADMIN).get("compute", &path);
    let encoded = body["server"]["OS-EXT-SRV-ATTR:user_data"].as_str().unwrap();
    String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

/// The writes that the simulator has been sent since its log was cleared, as `METHOD PATH`.
fn writes(site: &Site) -> Vec<String> {
    let writes = site.sim().requests().into_iter().filter(|request| request.is_write());
    writes.map(|request| format!("{} {}", request.method, request.path)).collect()
}
