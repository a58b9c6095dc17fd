//! The examples in `templates/`. No boot script is run: the tests send the guests' signals.

use serde_json::Value;

use crate::harness::{Http, Site, Terminal, repository, wait_until};

fn example(name: &str) -> String {
    repository("templates").join(name).to_str().unwrap().to_owned()
}

#[test]
fn each_is_valid_without_a_warning() {
    let site = Site::without_credentials();
    for name in
        ["web-server.yaml", "scaling-group.yaml", "three-tier/stack.yaml", "production/stack.yaml"]
    {
        site.run(["validate", "--strict", "-t", &example(name)]).ok();
    }
}

#[test]
fn getting_started_goes_as_its_page_says() {
    let site = Site::without_credentials();
    let mut terminal = Terminal::new(&site, &[]);
    let page = std::fs::read_to_string(repository("docs/getting-started.md")).unwrap();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("console", commands) => terminal.replay(commands),
            ("diff", diff) => terminal.patch("first.yaml", diff),
            ("yaml", text) => drop(site.write("first.yaml", text)),
            (language, _) => assert_eq!(language, "sh"),
        }
    }
    assert_eq!(site.run("stack list -f json").json(), Value::Array(Vec::new()));
}

mod any_cloud {
    use super::*;

    #[test]
    fn the_three_tiers_come_up_in_order_and_the_middle_one_grows() {
        let site = Site::any_cloud();
        let (before, stack) = (site.inventory(), site.stack("tiers"));
        let servers = || {
            site.inventory().added_since(&before).iter().filter(|kind| **kind == "servers").count()
        };
        let template = example("three-tier/stack.yaml");
        let mut create = stack.start("create", ["-t", &template, "--listen", "127.0.0.1:0"]);
        create.until_printed("database_wait]: CREATE_IN_PROGRESS");
        assert_eq!(servers(), 1);
        stack.run("resource signal", "database_ready").ok();
        create.wait().ok();
        assert_eq!(servers(), 4);

        let url = stack.output("url");
        stack.run("update", "--existing --parameter app_servers=3 --listen 127.0.0.1:0").ok();
        assert_eq!(stack.output("app_addresses").as_array().unwrap().len(), 3);
        assert_eq!((servers(), stack.output("url")), (5, url));
        stack.delete().ok();
        assert_eq!(site.inventory(), before);
    }
}

#[test]
fn the_scaling_group_follows_its_signed_urls() {
    let site = Site::new();
    let (before, server, stack) = (site.inventory(), site.serve(), site.stack("workers"));
    stack.run("create", ["-t", &example("scaling-group.yaml"), "--parameter", "cooldown=0"]).ok();
    let first = stack.output("servers")[0].take();
    for (url, size) in [("grow_url", 2), ("shrink_url", 1)] {
        Http::new(stack.output(url).as_str().unwrap(), None).post("", &Value::Null).ok();
        wait_until("the group's new size", || stack.output("size") == size);
        let scaled = format!("to {size}");
        wait_until("the end of the scaling", || {
            stack.run("event list", "").ok().stdout.contains(&scaled)
        });
    }
    assert_ne!(stack.output("servers")[0], first, "the oldest leaves first");
    let url = stack.output("grow_url");
    server.stop().ok();
    assert_eq!(stack.output("grow_url"), url, "a command that does not listen shows it too");
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_first_validate_finds_what_a_later_one_does() {
    let site = Site::without_credentials();
    let subnet = "{type: OS::Neutron::Subnet, properties: {network: n, cidr: 10.0.0.0/24, subnetpool: p, prefixlen: 8}}";
    site.write("t.yaml", format!("heat_template_version: wallaby\nresources: {{a: {subnet}}}"));
    let validate = || {
        let mut command = site.command("validate -t t.yaml");
        crate::harness::Process::start(command.env("CRESSET_CACHE", site.path("code"))).wait()
    };
    let [first, second] = [validate(), validate()].map(|it| it.fails("prefixlen").stderr);
    assert_eq!(first, second);
    assert!(std::fs::read_dir(site.path("code")).unwrap().count() > 0, "no plugin has run");
}
