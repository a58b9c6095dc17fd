//! The main job: a template becomes servers, volumes and addresses, whatever happens on the way.

mod commands;
mod errors;
mod fallback;
mod postgres;
mod remote;
mod settings;
mod sharing;
mod state;
mod terminal;

use cresset_sim::{Effect, Fault};

use crate::harness::{Process, Site, Stack, repository};

const BLOG: &str = include_str!("blog.template");
const BLOG_PARAMETERS: &str = "--parameter InstanceType=m1.small;KeyName=key";
const BLOG_OBJECTS: [&str; 5] = ["floatingips", "ports", "security_groups", "servers", "volumes"];

/// Two values, the second made of the first. It needs nothing from the cloud.
const VALUES: &str = "
heat_template_version: 2021-04-16
parameters:
  word: {type: string, default: one}
resources:
  first: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
  second: {type: OS::Heat::Value, properties: {value: [{get_attr: [first, value]}]}}
outputs:
  word: {description: What was given, value: {get_attr: [second, value, 0]}}
";

const VOLUME: &str = "
heat_template_version: 2021-04-16
resources:
  disk: {type: OS::Cinder::Volume, properties: {size: 1, name: notes}}
";

const EMPTY: &str = "heat_template_version: 2021-04-16";

/// Starts a create of [`VALUES`] that stays in progress until [`release`].
#[track_caller]
fn hold(stack: &Stack<'_>) -> Process {
    let mut create = stack.start_with("create", VALUES, "--pre-create second");
    create.until_printed("paused until Hook");
    create
}

#[track_caller]
fn release(stack: &Stack<'_>) {
    stack.run("hook clear", "second").ok();
}

/// Checks the cloud against what [`BLOG`] asks for.
#[track_caller]
fn assert_blog_is_up(site: &Site, stack: &Stack<'_>) {
    let server =
        &site.cloud().get("compute", &format!("/servers/{}", stack.physical_id("Blog")))["server"];
    assert_eq!((&server["status"], &server["key_name"]), (&"ACTIVE".into(), &"key".into()));
    assert_eq!(server["flavor"]["original_name"], "m1.small");
    let volume = &site
        .cloud()
        .get("block-storage", &format!("/volumes/{}", stack.physical_id("Posts")))["volume"];
    assert_eq!(volume["attachments"][0]["server_id"], server["id"]);
    let address = &site
        .cloud()
        .get("network", &format!("/floatingips/{}", stack.physical_id("Address")))["floatingip"];
    let port = &site
        .cloud()
        .get("network", &format!("/ports/{}", address["port_id"].as_str().unwrap()))["port"];
    assert_eq!(port["device_id"], server["id"]);
    assert_eq!(
        stack.output("URL"),
        format!("http://{}/blog", address["floating_ip_address"].as_str().unwrap())
    );
}

#[test]
fn the_example_works_with_no_credentials_and_no_parameters() {
    let site = Site::simulated();
    let (template, before) =
        (repository("templates/web-server.yaml"), site.run("sim inventory -f json").json());
    let created = site.run(["stack", "create", "web", "-t", template.to_str().unwrap()]).ok();
    assert_eq!(created.stderr.matches("simulated cloud").count(), 1, "{}", created.stderr);
    let url = site.stack("web").output("url");
    assert!(
        url.as_str().unwrap().starts_with("http://172.24.")
            && created.stdout.contains(url.as_str().unwrap())
    );
    assert_ne!(site.run("sim inventory -f json").json(), before);
    site.run("stack delete web").ok();
    assert_eq!(site.run("sim inventory -f json").json(), before);
}

#[test]
fn a_kill_between_a_request_and_its_answer_leaves_no_duplicate() {
    for (path, kind) in
        [("/servers$", "servers"), ("/volumes$", "volumes"), ("/floatingips$", "floatingips")]
    {
        let site = Site::without_grace();
        let (stack, before) = (site.stack("blog"), site.inventory());
        site.sim()
            .inject(Fault::new(Effect::HangAfter).method("POST").path(path).times(1))
            .unwrap();
        let mut create = stack.start_with("create", BLOG, BLOG_PARAMETERS);
        create.until("the cloud had made it", |_| {
            site.inventory().added_since(&before).contains(&kind)
        });
        create.kill();

        assert!(
            site.run("stack list").ok().stderr.contains("To carry on: cresset stack wait blog")
        );
        assert_eq!(stack.run("wait", "-f json").json()["stack_status"], "CREATE_COMPLETE");
        assert_eq!(site.inventory().added_since(&before), BLOG_OBJECTS);
        assert_blog_is_up(&site, &stack);
        assert_eq!(
            stack.events().iter().filter(|event| *event == "Blog CREATE_IN_PROGRESS").count(),
            1
        );
        stack.delete().ok();
        assert_eq!(site.inventory(), before);
    }
}

mod any_cloud {
    use super::*;

    #[test]
    fn the_ec2_types_make_a_server_with_a_volume_and_an_address() {
        let site = Site::any_cloud();
        let (stack, before) = (site.stack("blog"), site.inventory());
        let created = stack.create_with(BLOG, format!("{BLOG_PARAMETERS} -f json")).ok();
        assert_eq!(created.json()["stack_status"], "CREATE_COMPLETE");
        assert!(!(created.stdout + &created.stderr).contains("correct-horse"));
        assert_blog_is_up(&site, &stack);
        stack.delete().ok();
        assert_eq!(site.inventory(), before);
    }

    #[test]
    fn a_killed_create_and_a_killed_delete_are_finished_by_wait() {
        let site = Site::any_cloud();
        let (stack, before) = (site.stack("blog"), site.inventory());
        let mut create = stack.start_with("create", BLOG, BLOG_PARAMETERS);
        create.until("there was a server", |_| {
            site.inventory().added_since(&before).contains(&"servers")
        });
        create.kill();
        let id = stack.run("wait", "-f json").json()["id"].take();
        assert_eq!(site.inventory().added_since(&before), BLOG_OBJECTS);
        assert_blog_is_up(&site, &stack);

        let mut delete = stack.start("delete", "--yes");
        delete.until_printed("DELETE_IN_PROGRESS");
        delete.kill();
        assert_eq!(
            site.run(["stack", "wait", id.as_str().unwrap(), "-f", "json"]).json()["stack_status"],
            "DELETE_COMPLETE"
        );
        assert_eq!(site.inventory(), before);
    }

    #[test]
    fn the_example_serves_its_address_from_its_server() {
        let site = Site::any_cloud();
        let (stack, before) = (site.stack("web"), site.inventory());
        stack.create(include_str!("../../../templates/web-server.yaml")).ok();
        let address = &site
            .cloud()
            .get("network", &format!("/floatingips/{}", stack.physical_id("address")))["floatingip"];
        assert_eq!(
            stack.output("url"),
            format!("http://{}/", address["floating_ip_address"].as_str().unwrap())
        );
        let port = site
            .cloud()
            .get("network", &format!("/ports/{}", address["port_id"].as_str().unwrap()));
        assert_eq!(port["port"]["device_id"], stack.output("server_id"));
        assert_eq!(stack.run("update", "--existing --dry-run").ok().stdout, "No changes.\n");
        stack.delete().ok();
        assert_eq!(site.inventory(), before);
    }
}
