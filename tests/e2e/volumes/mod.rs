//! Volumes, their attachments, and Swift containers.

mod any_cloud;
mod faults;
mod health;
mod held;

use serde_json::Value;

use crate::harness::Site;

/// A server with a volume attached.
const ATTACHED: &str = "
heat_template_version: wallaby
parameters:
  size: {type: number, default: 2}
  read_only: {type: boolean, default: false}
  user_data: {type: string, default: first}
resources:
  db:
    type: OS::Nova::Server
    properties:
      {flavor: m1.tiny, image: cirros, networks: [network: private], user_data: {get_param: user_data}}
  data:
    type: OS::Cinder::Volume
    properties: {size: {get_param: size}, read_only: {get_param: read_only}, metadata: {tier: gold}}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: db}, volume_id: {get_resource: data}}
";

/// A template with one `OS::Cinder::Volume`, named `data`, that has these keys besides its type.
/// The output `all` has its attributes.
fn lone(keys: &str) -> String {
    format!(
        "heat_template_version: wallaby
resources: {{data: {{type: OS::Cinder::Volume, {keys}}}}}
outputs: {{all: {{value: {{get_attr: [data]}}}}}}"
    )
}

fn volume(site: &Site, id: &str) -> Value {
    site.cloud().get("block-storage", &format!("/volumes/{id}"))["volume"].take()
}

/// The ids of the servers that a volume is attached to.
fn servers(site: &Site, id: &str) -> Vec<Value> {
    let body = volume(site, id);
    body["attachments"].as_array().unwrap().iter().map(|it| it["server_id"].clone()).collect()
}

/// The ids of a volume's backups.
fn backups(site: &Site, id: &str) -> Vec<String> {
    let all = site.cloud().get("block-storage", "/backups/detail");
    let own = all["backups"].as_array().unwrap().iter().filter(|it| it["volume_id"] == id);
    own.map(|it| it["id"].as_str().unwrap().to_owned()).collect()
}
