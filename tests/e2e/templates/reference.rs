//! `cresset type`, and the pages that are generated with it.

use crate::harness::{Site, assert_file_holds, repository};

#[test]
fn each_service_has_a_page_that_is_what_the_manifests_say() {
    let site = Site::without_credentials();
    let index = std::fs::read_to_string(repository("docs/resource-types.md")).unwrap();
    let names = site.run("type list --all -f value -c resource_type").ok().stdout;
    let parts = |name: &'_ str| {
        name.split_inclusive("::").take(if name.starts_with("OS::") { 2 } else { 1 }).collect()
    };
    for prefix in std::collections::BTreeSet::<String>::from_iter(names.lines().map(parts)) {
        let file = format!(
            "types/{}.md",
            prefix.trim_start_matches("OS::").trim_end_matches(':').to_lowercase()
        );
        let page = site.run(format!("type list {prefix} --all --markdown")).ok().stdout;
        assert_file_holds(&repository("docs").join(&file), &page);
        assert!(index.contains(&file), "the index lacks {file}");
    }
}

#[test]
fn a_type_is_shown_with_its_properties_and_a_slip_gets_a_suggestion() {
    let site = Site::without_credentials();
    let page = site.run("type show OS::Cinder::Volume").ok().stdout;
    assert!(page.contains("size") && page.contains("attachments"), "{page}");
    site.run("type show OS::Cinder::Volum").fails(r#"did you mean "OS::Cinder::Volume""#);
}

#[test]
fn a_type_is_in_a_scenario_from_heat_unless_the_reference_names_it() {
    let mut texts = std::fs::read_to_string(repository("docs/resource-types.md")).unwrap();
    for entry in std::fs::read_dir(repository("tests/openstack/scenarios")).unwrap() {
        let path = entry.unwrap().path();
        if path.with_extension("expected.json").exists() {
            texts += &std::fs::read_to_string(path).unwrap();
        }
    }
    let named = Vec::from_iter(texts.split(|it: char| !it.is_alphanumeric() && it != ':'));
    let list = "type list -f value -c resource_type";
    let names = Site::without_credentials().run(list).ok().stdout;
    let lacks_proof = |name: &&str| !named.contains(name) && !name.contains("::Firewall");
    assert_eq!(Vec::from_iter(names.lines().filter(lacks_proof)), [""; 0]);
}
