//! `OS::Heat::Stack`, with a second host as the orchestration service of another region or cloud.

use cresset_sim::{DEMO, Effect, Fault};
use serde_json::{Value, json};

use crate::harness::{Server, Site, wait_until};

const INNER: &str = "
heat_template_version: wallaby
parameters: {size: {type: number}}
resources:
  disk: {type: OS::Cinder::Volume, properties: {size: {get_param: size}}}
outputs:
  disk: {value: {get_resource: disk}}
  note: {value: {get_file: note.txt}}
";

fn outer(site: &Site, inner: &str, size: u32, context: &Value) -> Value {
    site.write("inner.yaml", inner);
    let properties = json!({"template": {"get_file": "inner.yaml"}, "parameters": {"size": size}, "context": context});
    json!({
        "heat_template_version": "wallaby",
        "resources": {"far": {"type": "OS::Heat::Stack", "properties": properties}},
        "outputs": {"all": {"value": {"get_attr": ["far", "outputs"]}}},
    })
}

/// Another cloud with its own host, and a template for a stack on it whose login is in our Barbican.
fn abroad<'a>(
    home: &'a Site,
    far: &'a Site,
) -> (Server<'a>, String, impl Fn(&str, u32) -> String + use<'a>) {
    let server = far.serve();
    far.sim().set_endpoint("orchestration", &format!("{}/v1/{{project_id}}", server.url));
    let variables = far.credentials(&DEMO);
    let variable = |name: &str| variables.iter().find(|(key, _)| key == name).unwrap().1.clone();
    let auth = json!({
        "auth_url": variable("OS_AUTH_URL"),
        "username": variable("OS_USERNAME"),
        "password": variable("OS_PASSWORD"),
        "project_name": variable("OS_PROJECT_NAME"),
        "user_domain_name": "Default",
        "project_domain_name": "Default",
    });
    let payload = json!({"auth_type": "password", "auth": auth}).to_string();
    let secret = json!({"payload": payload, "payload_content_type": "text/plain"});
    let context = json!({"credential_secret_id": home.cloud().post("key-manager", "/secrets", &secret)["secret_ref"]});
    home.write("note.txt", "from home");
    let allowed = format!("cloud.remote_clouds = [{:?}]", variable("OS_AUTH_URL"));
    (server, allowed, move |inner: &str, size| outer(home, inner, size, &context).to_string())
}

#[test]
fn a_cloud_that_the_operator_has_not_listed_is_sent_nothing() {
    let (home, far) = (Site::new(), Site::new());
    let (_server, _, template) = abroad(&home, &far);
    far.sim().clear_requests();
    home.stack("s").create(&template(INNER, 1)).fails("cloud.remote_clouds");
    assert!(far.sim().requests().is_empty());
}

#[test]
fn a_stack_on_another_cloud_follows_the_whole_life_of_ours() {
    let (home, far) = (Site::new(), Site::new());
    let (server, allowed, template) = abroad(&home, &far);
    home.configure(&allowed);
    let (here, there, stack) = (home.inventory(), far.inventory(), home.stack("s"));
    stack
        .create(&template("heat_template_version: wallaby\nresources: {a: {type: No::Such}}", 1))
        .fails("No::Such");
    stack.create(&template(INNER, 1)).ok();
    let outputs = stack.output("all");
    assert_eq!((&outputs["note"], home.inventory()), (&json!("from home"), here));
    let disk = format!("/volumes/{}", outputs["disk"].as_str().unwrap());

    stack.update(&template(INNER, 2)).ok();
    assert_eq!(far.cloud().get("block-storage", &disk)["volume"]["size"], 2);
    home.write("note.txt", "second thoughts");
    stack.update(&template(INNER, 2)).ok();
    assert_eq!(stack.output("all")["note"], "second thoughts");

    home.write(
        "s.yaml",
        template(&INNER.replace("{size: {get_param", "{image: cirros, size: {get_param"), 2),
    );
    let plan = home.run("stack update s -t s.yaml --dry-run").ok().stdout;
    assert!(plan.contains("replaces or deletes disk") && plan.contains("DATA IS LOST"), "{plan}");

    let status =
        || server.client(&DEMO).get("/stacks").ok().pointer("/stacks/0/stack_status").cloned();
    for (verb, reached) in [("suspend", "SUSPEND_COMPLETE"), ("resume", "RESUME_COMPLETE")] {
        stack.run(verb, "").ok();
        assert_eq!(status().unwrap(), reached);
    }
    stack.run("check", "").ok();
    let snapshot = stack.run("snapshot create", "-f json").json()["id"].take();
    assert!(far.inventory().added_since(&there).contains(&"backups"));
    stack.run("snapshot restore", [snapshot.as_str().unwrap(), "--yes"]).ok();
    stack.delete().ok();
    assert_eq!((status(), far.inventory()), (None, there));
}

#[test]
fn a_kill_in_the_middle_of_its_create_makes_no_second_stack() {
    let (home, far) = (Site::new(), Site::new());
    let (server, allowed, template) = abroad(&home, &far);
    home.configure(&allowed);
    let (there, stack) = (far.inventory(), home.stack("s"));
    far.sim()
        .inject(Fault::new(Effect::Delay { delay_ms: 2_000 }).method("POST").path("/volumes$"))
        .unwrap();
    let stacks = || server.client(&DEMO).get("/stacks").ok()["stacks"].as_array().unwrap().len();
    let create = stack.start_with("create", &template(INNER, 1), "");
    wait_until("the remote stack", || stacks() == 1);
    create.kill();
    stack.run("wait", "").ok();
    assert_eq!((stacks(), far.inventory().added_since(&there)), (1, vec!["volumes"]));
    stack.delete().ok();
    assert_eq!((stacks(), far.inventory()), (0, there));
}

#[test]
fn another_region_is_reached_with_the_users_own_token() {
    let (site, desk) = (Site::new(), Site::without_credentials());
    let server = site.serve();
    site.sim()
        .set_endpoint("orchestration@RegionTwo", &format!("{}/v1/{{project_id}}", server.url));
    let mut login = site.credentials(&DEMO);
    login.push(("OS_REGION_NAME".to_owned(), cresset_sim::REGION.to_owned()));
    let stacks = || server.client(&DEMO).get("/stacks").ok()["stacks"].as_array().unwrap().len();
    desk.write("note.txt", "");
    let write = |region| {
        desk.write("s.yaml", outer(&desk, INNER, 1, &json!({"region_name": region})).to_string())
    };
    write("RegionThree");
    desk.run_with(&login, "stack create s -t s.yaml").fails("RegionThree");
    write("RegionTwo");
    desk.run_with(&login, "stack create s -t s.yaml").ok();
    assert_eq!(stacks(), 1);

    // At home it is a nested stack, and the one over there goes.
    write(cresset_sim::REGION);
    desk.run_with(&login, "stack update s -t s.yaml --yes").ok();
    assert_eq!(stacks(), 0);
}
