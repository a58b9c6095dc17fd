//! The simulator stands in for missing credentials only when no real cloud can be meant.

use std::fs;

use cresset_sim::DEMO;

use super::VALUES;
use super::terminal::on_terminal;
use crate::harness::{Outcome, Process, Site};

const CREATE: &str = "stack create s -t t.yaml";

fn new_user() -> Site {
    let site = Site::without_credentials();
    site.write("t.yaml", VALUES);
    site
}

#[track_caller]
fn assert_refused(outcome: Outcome, cause: &str) {
    let said = outcome.fails(cause).stderr;
    assert!(said.contains("--os-cloud") && said.contains("--simulate"), "{said}");
}

#[test]
fn a_job_with_no_credentials_is_refused_until_it_asks_for_the_simulator() {
    let site = new_user();
    // A refusal must leave nothing that lets the job's next run through.
    for command in [CREATE, CREATE, "stack list", "serve --listen 127.0.0.1:0", CREATE] {
        assert_refused(site.run(command), "no credentials are set");
    }
    site.run(format!("{CREATE} --simulate")).ok();
    assert_eq!(site.stack("s").status(), "CREATE_COMPLETE");
}

#[test]
fn a_person_or_a_home_with_a_simulated_cloud_gets_the_simulator() {
    assert!(on_terminal(&new_user(), CREATE, "").ok().stderr.contains("simulated cloud"));
    let site = new_user();
    site.run("sim inventory").ok();
    assert!(site.run(CREATE).ok().stderr.contains("simulated cloud"));
    site.start("serve --listen 127.0.0.1:0").until_printed("export OS_PASSWORD=");
}

#[test]
fn any_sign_of_settings_rules_the_fallback_out() {
    let site = new_user();
    site.run("sim inventory").ok();
    let variables = [
        ("OS_CLOUD", ""),
        ("OS_PASSWORD", ""),
        ("OS_REGION_NAME", "north"),
        ("OS_CLIENT_CONFIG_FILE", "absent.yaml"),
    ];
    for variable in variables {
        assert_refused(site.run_with(&[variable], CREATE), variable.0);
        site.run_with(&[variable], "--simulate stack list").ok();
    }
    assert_refused(site.run_with(&[("OS_USERNAME", "ada")], CREATE), "OS_AUTH_URL");
    assert_refused(site.run(["stack", "list", "--os-cloud", ""]), "--os-cloud is empty");
    for name in ["clouds.yaml", "clouds.json", ".config/openstack/clouds.yml"] {
        let file = site.write(name, "{}");
        assert_refused(site.run(CREATE), name);
        assert_refused(on_terminal(&site, CREATE, ""), name);
        site.run("--simulate stack list").ok();
        fs::remove_file(file).unwrap();
    }
    assert_eq!(site.run("stack list").ok().stdout, "");
}

#[test]
fn a_real_clouds_stack_rules_the_fallback_out_while_it_lives() {
    let (site, real) = (new_user(), Site::new());
    let credentials = real.credentials(&DEMO);
    site.run("--simulate stack create toy -t t.yaml").ok();
    site.run_with(&credentials, "stack create shop -t t.yaml").ok();
    for command in [CREATE, "serve --listen 127.0.0.1:0"] {
        assert_refused(site.run(command), "holds stacks of the cloud http://127.0.0.1");
    }
    assert_refused(on_terminal(&site, CREATE, ""), "holds stacks");

    let mut server = Process::start(&mut site.command("--simulate serve --listen 127.0.0.1:0"));
    server.until_printed("listening");
    assert_refused(site.run(CREATE), "holds stacks");
    server.kill();

    site.run_with(&credentials, "stack delete shop").ok();
    site.run(CREATE).ok();
}

#[test]
fn the_flag_wins_over_variables_and_clashes_with_other_flags() {
    let site = Site::new();
    site.write("t.yaml", VALUES);
    site.run(format!("--simulate {CREATE}")).ok();
    assert!(site.sim().requests().is_empty());
    site.run("--simulate stack list --os-cloud work").exits(2);
    site.run("--simulate stack list --endpoint http://127.0.0.1:1").exits(2);
}
