//! What a guest is given: its user data, and the transport for its deployments.

use cresset_sim::DEMO;
use reqwest::Method;
use serde_json::{Value, json};

use super::{lone, user_data, writes};
use crate::harness::{Http, Site, Stack, wait_for, wait_until};

fn with_transport(transport: &str, more: Value) -> String {
    let mut changes =
        json!({"user_data_format": "SOFTWARE_CONFIG", "software_config_transport": transport});
    changes.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    lone(changes) + "outputs:\n  settings: {value: {get_attr: [web, os_collect_config]}}\n"
}

/// Deploys a config to the stack's `web`, as a user of the API can.
fn deploy(client: &Http, stack: &Stack, text: &str) {
    let config = client
        .post("/software_configs", &json!({"name": text, "group": "script", "config": text}))
        .ok();
    let deployment = json!({
        "server_id": stack.physical_id("web"),
        "config_id": config["software_config"]["id"],
        "action": "CREATE",
        "status": "IN_PROGRESS",
    });
    client.post("/software_deployments", &deployment).ok();
}

fn temp_url(stack: &Stack) -> String {
    stack.output("settings")["request"]["metadata_url"].as_str().unwrap().to_owned()
}

fn fetch(url: &str) -> Value {
    Http::new("", None).get(url).ok()
}

#[test]
fn a_server_that_deploys_nothing_needs_no_listening_address() {
    let site = Site::new();
    let (plain, wrapped) = (site.stack("plain"), site.stack("wrapped"));
    plain.create(&lone(json!({"user_data": "#!/bin/sh\necho hello"}))).ok();
    assert!(
        user_data(&site, &plain).contains("filename=\"cfn-userdata\"\n\n#!/bin/sh\necho hello\n")
    );
    wrapped.create(&with_transport("POLL_SERVER_CFN", json!({}))).ok();
    assert_eq!(wrapped.output("settings"), json!({"collectors": ["ec2", "local"]}));
    site.stack("polling").create(&with_transport("POLL_SERVER_HEAT", json!({}))).fails("listen");
}

#[test]
fn a_deployment_reaches_the_temporary_url_which_opens_nothing_else() {
    let site = Site::new();
    let (server, stack) = (site.serve(), site.stack("web"));
    let before = site.sim().inventory().unwrap();
    stack.create(&with_transport("POLL_TEMP_URL", json!({}))).ok();
    let url = temp_url(&stack);
    assert!(user_data(&site, &stack).contains(&url));
    assert_eq!(fetch(&url)["deployments"], json!([]));

    deploy(&server.client(&DEMO), &stack, "install");
    wait_until("the deployment is in Swift", || {
        fetch(&url)["deployments"][0]["config"] == "install"
    });
    assert_eq!(Http::new("", None).put(&url, &json!({})).status, 401);
    stack.delete().ok();
    assert_eq!(site.sim().inventory().unwrap(), before);
}

#[test]
fn a_guest_is_told_of_each_new_transport_over_the_ones_before() {
    let site = Site::new();
    let (server, stack) = (site.serve(), site.stack("web"));
    let before = site.sim().inventory().unwrap();
    stack.create(&with_transport("POLL_TEMP_URL", json!({}))).ok();
    let (id, url) = (stack.physical_id("web"), temp_url(&stack));
    let told = || fetch(&url)["os-collect-config"].take();

    stack.update(&with_transport("ZAQAR_MESSAGE", json!({}))).ok();
    assert_eq!(told()["collectors"], json!(["ec2", "zaqar", "local"]));
    assert_eq!(told()["request"], json!({"metadata_url": null}));
    let messages =
        format!("/queues/{}/messages?pop=1", told()["zaqar"]["queue_id"].as_str().unwrap());
    let pop = || {
        let request = site.cloud().request(Method::DELETE, "messaging", &messages);
        let reply = crate::harness::Reply::of(request.header("Client-ID", &id)).ok();
        Some(reply["messages"][0]["body"].clone()).filter(|body| !body.is_null())
    };
    deploy(&server.client(&DEMO), &stack, "install");
    let guest = messaging_as_guest(&told()["zaqar"]);
    wait_for("the guest pops the deployment", || {
        let request = guest.request(Method::DELETE, &format!("/v2{messages}"));
        let reply = crate::harness::Reply::of(request.header("Client-ID", &id)).ok();
        (reply["messages"][0]["body"]["deployments"][0]["config"] == "install").then_some(())
    });

    for (transport, collector, field) in
        [("POLL_SERVER_HEAT", "heat", "password"), ("POLL_SERVER_CFN", "cfn", "secret_access_key")]
    {
        stack.update(&with_transport(transport, json!({}))).ok();
        assert_eq!(told()["collectors"], json!(["ec2", collector, "local"]));
        assert!(told()[collector][field].is_string());
        assert_eq!(pop().unwrap()["os-collect-config"], told());
    }
    assert_eq!(stack.physical_id("web"), id);
    stack.delete().ok();
    assert_eq!(site.sim().inventory().unwrap(), before);
}

#[test]
fn a_named_swift_object_passes_to_the_replacement() {
    let site = Site::new();
    let (before, stack) = (site.sim().inventory().unwrap(), site.stack("web"));
    let version = |script: &str| {
        let place = json!({"container": "my box", "object": "servers/wéb"});
        with_transport(
            "POLL_TEMP_URL",
            json!({"deployment_swift_data": place, "user_data": script}),
        )
    };
    stack.create(&version("one")).ok();
    stack.update(&version("two")).ok();
    assert_eq!(fetch(&temp_url(&stack))["deployments"], json!([]));
    stack.delete().ok();
    assert_eq!(site.sim().inventory().unwrap(), before);
}

#[test]
fn the_templates_own_metadata_reaches_the_guest_beside_the_settings() {
    let site = Site::new();
    let stack = site.stack("web");
    let version = |interval: u32| {
        let metadata =
            format!("{{metadata: {{os-collect-config: {{polling_interval: {interval}}}}}, type");
        with_transport("POLL_TEMP_URL", json!({})).replace("{type", &metadata)
    };
    stack.create(&version(30)).ok();
    let url = temp_url(&stack);
    assert_eq!(fetch(&url)["os-collect-config"]["polling_interval"], 30);
    site.sim().clear_requests();
    stack.update(&version(60)).ok();
    assert_eq!(fetch(&url)["os-collect-config"]["polling_interval"], 60);
    assert!(writes(&site).iter().all(|write| write.starts_with("PUT /object-store/")));
}

/// Logs in as os-collect-config does, and finds the queues' service in the catalog.
fn messaging_as_guest(settings: &Value) -> Http {
    let user = json!({"id": settings["user_id"], "password": settings["password"]});
    let auth = json!({"auth": {"identity": {"methods": ["password"], "password": {"user": user}}}});
    let reply = Http::new(settings["auth_url"].as_str().unwrap(), None).post("/auth/tokens", &auth);
    let token = reply.header("x-subject-token").to_owned();
    let body = reply.ok();
    let mut catalog = body["token"]["catalog"].as_array().unwrap().iter();
    let service = catalog.find(|service| service["type"] == "messaging").unwrap();
    Http::new(service["endpoints"][0]["url"].as_str().unwrap(), Some(&token))
}
