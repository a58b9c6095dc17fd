//! What the server's log and the audit log hold of users' hidden values.

use cresset_sim::{DEMO, Effect, Fault};
use reqwest::Method;
use serde_json::json;

use super::{Remote, body};
use crate::harness::{Site, wait_until};

/// The hidden name goes into paths, where its space is escaped, into queries and into bodies.
const NAMED: &str = "
heat_template_version: wallaby
parameters:
  name: {type: string, hidden: true}
resources:
  key: {type: OS::Nova::KeyPair, properties: {name: {get_param: name}}}
  container: {type: OS::Swift::Container, properties: {name: {get_param: name}}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_param: name}, cidr: 10.9.0.0/24}}
";

#[test]
fn a_hidden_value_that_names_cloud_objects_is_not_in_the_most_verbose_log() {
    let site = Site::new();
    site.configure("[log]\nfilter = 'trace'");
    let server = site.serve();
    let client = server.client(&DEMO);
    site.cloud().post("network", "/networks", &json!({"network": {"name": "quiet walrus"}}));
    let outage = Effect::Status { status: 503, retry_after: None };
    site.sim().inject(Fault::new(outage).method("GET").path("walrus")).unwrap();

    let mut request = body("web", NAMED);
    request["parameters"] = json!({"name": "quiet walrus"});
    let stack = Remote::create(&client, &request);
    assert_eq!(stack.http.delete("").status, 204);
    wait_until("the delete to end", || stack.http.get("/watch").ok()["finished"] == true);
    // A guest names its queue, and a careless client sends a value where a name belongs.
    assert_eq!(server.anonymous().get("/messaging/v2/queues/walrus/messages").status, 401);
    let malformed = client.request(Method::POST, "/stacks?tags=walrus").body("\"walrus\"");
    assert_eq!(malformed.send().unwrap().status(), 400);

    let sent = site.sim().requests();
    assert!(sent.iter().any(|it| it.method == "DELETE" && it.path.contains("walrus")));
    let log = server.stop().ok().stderr;
    let audit = std::fs::read_to_string(site.home().join("audit.jsonl")).unwrap();
    assert!(log.contains("cloud request") && audit.contains("/os-keypairs/******"), "{audit}");
    let leaks: Vec<_> =
        log.lines().chain(audit.lines()).filter(|it| it.contains("walrus")).collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
}
