//! Each failure gives one clear error, and the right exit status.

use std::net::TcpListener;
use std::process::Stdio;

use cresset_sim::{ALT, DEMO, Effect, Fault};

use super::{BLOG, VALUES, VOLUME};
use crate::harness::{Outcome, Site};

#[track_caller]
fn assert_one_error(outcome: Outcome, words: &str) -> String {
    let stderr = outcome.fails(words).stderr;
    assert_eq!(
        stderr.lines().filter(|line| line.to_lowercase().starts_with("error")).count(),
        1,
        "{stderr}"
    );
    stderr
}

mod any_cloud {
    use super::*;

    #[test]
    fn a_missing_image_is_named_and_nothing_is_made() {
        let site = Site::any_cloud();
        let (stack, before) = (site.stack("blog"), site.inventory());
        assert_one_error(
            stack.create_with(BLOG, "--parameter KeyName=key;System=retired"),
            "no-such-image",
        );
        assert_eq!(site.inventory(), before);
        assert_eq!(site.run("stack list").ok().stdout, "");
    }

    #[test]
    fn a_wrong_password_is_reported_and_not_shown() {
        let site = Site::any_cloud();
        site.write("t.yaml", VALUES);
        let stderr = assert_one_error(
            site.run_with(&[("OS_PASSWORD", "hunter2")], "stack create s -t t.yaml"),
            "password",
        );
        assert!(!stderr.contains("hunter2") && stderr.lines().count() == 1, "{stderr}");
    }
}

#[test]
fn an_unreachable_cloud_is_named() {
    let site = Site::new();
    site.write("t.yaml", VALUES);
    // The port is ours for as long as the socket lives, and refuses connections since nothing listens.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    let outcome = site
        .run_with(&[("OS_AUTH_URL", format!("http://{address}/v3"))], "stack create s -t t.yaml");
    assert_eq!(assert_one_error(outcome, &address).lines().count(), 1);
    assert_one_error(site.run(format!("stack list --endpoint http://{address}")), &address);
}

#[test]
fn a_dependency_cycle_names_its_resources() {
    let template = "
heat_template_version: 2021-04-16
resources:
  hen: {type: OS::Heat::None, depends_on: egg}
  egg: {type: OS::Heat::None, depends_on: hen}
";
    let stderr = assert_one_error(Site::new().stack("farm").create(template), "farm.yaml:");
    assert!(stderr.contains("hen") && stderr.contains("egg"), "{stderr}");
}

#[test]
fn a_failed_resource_gives_the_cloud_s_reason() {
    let site = Site::new();
    let stack = site.stack("notes");
    site.sim()
        .inject(
            Fault::new(Effect::Status { status: 403, retry_after: None })
                .method("POST")
                .path("/volumes$"),
        )
        .unwrap();
    let failed = stack.create_with(VOLUME, "-f json");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&failed.stdout).unwrap()["stack_status"],
        "CREATE_FAILED"
    );
    assert_one_error(failed, "error: stack notes is CREATE_FAILED: ");
    assert!(stack.run("failures list", "").ok().stdout.contains("disk"));
    assert_one_error(stack.run("wait", ""), "resources.disk");
}

#[test]
fn a_stack_refuses_another_cloud_or_project() {
    let (site, elsewhere) = (Site::new(), Site::new());
    let stack = site.stack("notes");
    stack.create(VOLUME).ok();
    for credentials in [elsewhere.credentials(&DEMO), site.credentials(&ALT)] {
        assert_one_error(
            site.run_with(&credentials, "stack delete notes"),
            &site.cloud().project_id,
        );
    }
    assert!(!elsewhere.sim().requests().iter().any(|request| request.method == "DELETE"));
    assert_eq!(stack.status(), "CREATE_COMPLETE");
}

#[test]
fn wrong_usage_is_status_2_and_refusals_are_status_1() {
    let site = Site::new();
    site.stack("s").create(VALUES).ok();
    let usages = [
        "stack create t",
        "stack update s",
        "stack create t -t s.yaml --no-wait",
        "stack create t -t s.yaml --timeout 0",
        "stack list -c nonsense",
        "stack list --endpoint nonsense",
        "stack resource show s ..",
        "stack resource signal s first --data {",
    ];
    for usage in usages {
        assert!(site.run(usage).exits(2).stderr.starts_with("error"), "{usage}");
    }
    assert_one_error(site.run("stack create s -t s.yaml"), "already exists");
    assert_one_error(site.run("stack create t -t absent.yaml"), "absent.yaml");
    assert_one_error(site.run("stack show a/b?c"), "(a/b?c) could not be found");
    assert_one_error(site.run("stack output show s absent"), "absent");
    assert_one_error(site.run("stack hook clear s first"), "is paused");
    assert_one_error(site.run("stack delete absent s"), "(absent) could not be found");
    assert_eq!(site.run("stack list").ok().stdout, "");
}

#[test]
fn a_bad_configuration_or_a_taken_port_is_named() {
    let site = Site::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    assert_one_error(
        site.run(format!("stack list --listen {address}")),
        &format!("cannot listen on {address}"),
    );
    site.configure("[store]\nkey = 1");
    assert_one_error(site.run("stack list"), "config.toml:2");
}

#[test]
fn closed_pipes_stop_the_output_and_not_the_work() {
    let site = Site::new();
    site.write("t.yaml", VALUES);
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let status = site
        .command("stack create s -t t.yaml")
        .stdout(closed())
        .stderr(closed())
        .status()
        .unwrap();
    assert!(status.success());
    let shown = site.command("stack show s").stdout(closed()).output().unwrap();
    assert!(shown.status.success() && shown.stderr.is_empty());
    assert_eq!(
        site.command("stack abandon s").stdout(closed()).output().unwrap().status.code(),
        Some(1)
    );
    assert_eq!(site.stack("s").status(), "CREATE_COMPLETE");
}
