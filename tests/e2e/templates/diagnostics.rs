//! Each bad template in `ui/` lies beside exactly what `cresset validate` says of it. With
//! `BLESS=1` the test rewrites those files.

use serde_json::json;

use crate::harness::{Process, Site, assert_file_holds, repository};

#[test]
fn each_mistake_is_reported_in_its_place() {
    let (site, folder) = (Site::without_credentials(), repository("tests/e2e/templates/ui"));
    let entries = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let is_template = |path: &std::path::PathBuf| {
        path.extension().is_some_and(|ending| ending == "yaml" || ending == "json")
    };
    let templates: Vec<_> = entries.filter(is_template).collect();
    assert!(templates.len() >= 10);
    for template in templates {
        let mut command = site.command("validate --strict -t");
        command.arg(template.file_name().unwrap()).current_dir(&folder);
        let said = Process::start(&mut command).wait().exits(1).stderr;
        assert_file_holds(&template.with_extension("stderr"), &said);
    }
}

#[test]
fn editors_get_places_as_json_and_a_warning_alone_is_no_failure() {
    let site = Site::without_credentials();
    site.write("t.yaml", "heat_template_version: wallaby\nparameters:\n  idle: {type: string}\n");
    let report = site.run("validate -t t.yaml -f json").json();
    let [warning] = report["diagnostics"].as_array().unwrap().as_slice() else {
        panic!("{report}")
    };
    let at = &warning["location"];
    assert_eq!((&report["valid"], &warning["severity"]), (&json!(true), &json!("warning")));
    assert_eq!([&at["file"], &at["line"], &at["column"]], [&json!("t.yaml"), &json!(3), &json!(3)]);
    assert!(!site.home().exists(), "validation keeps no state");
}

#[test]
fn a_retired_type_is_accepted_with_a_warning_and_creates_nothing() {
    const RETIRED: &str = "
heat_template_version: wallaby
resources:
  restart: {type: OS::Heat::HARestarter, properties: {InstanceId: anything}}
";
    let site = Site::new();
    site.write("t.yaml", RETIRED);
    assert!(site.run("validate -t t.yaml").ok().stderr.contains("creates nothing"));
    let before = site.inventory();
    site.stack("old").create(RETIRED).ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn an_error_that_comes_only_from_an_empty_default_is_a_warning() {
    let site = Site::without_credentials();
    let template = "
heat_template_version: wallaby
parameters: {net: {type: string, default: ''}}
resources: {port: {type: OS::Neutron::Port, properties: {network: {get_param: net}}}}";
    site.write("open.yaml", template);
    assert!(site.run("validate -t open.yaml").ok().stderr.contains("whose default is empty"));
    site.write("wrong.yaml", template.replace("{network:", "{colour: red, network:"));
    site.run("validate -t wrong.yaml").fails("colour");
}
