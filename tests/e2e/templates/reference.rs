//! `cresset type`, and the page that is generated with it.

use crate::harness::{Site, assert_file_holds, repository};

#[test]
fn the_reference_page_is_what_the_manifests_say() {
    let page = Site::without_credentials().run("type list --all --markdown").ok().stdout;
    assert_file_holds(&repository("docs/resource-types.md"), &page);
}

#[test]
fn a_type_is_shown_with_its_properties_and_a_slip_gets_a_suggestion() {
    let site = Site::without_credentials();
    let page = site.run("type show OS::Cinder::Volume").ok().stdout;
    assert!(page.contains("size") && page.contains("attachments"), "{page}");
    site.run("type show OS::Cinder::Volum").fails(r#"did you mean "OS::Cinder::Volume""#);
}
