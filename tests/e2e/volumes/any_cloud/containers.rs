//! Swift containers, whose objects outlast every edit but that of the name.

use reqwest::Method;

use crate::harness::{Site, Stack};
use crate::servers::story::{drift, failing};
use crate::servers::template;

fn container(resource: &str, properties: &str) -> String {
    let properties = format!("{{PurgeOnDelete: true, {properties}}}");
    format!("{resource}: {{type: OS::Swift::Container, properties: {properties}}}\n")
}

/// Creates the stack, puts an object in its container `old`, and gives the object's path.
fn filled(site: &Site, stack: &Stack, resources: &str) -> String {
    stack.create(&template(resources)).ok();
    let path = format!("/{}/report", stack.physical_id("old"));
    let put = site.cloud().request(Method::PUT, "object-store", &path).body("figures");
    assert!(put.send().unwrap().status().is_success());
    path
}

fn header(site: &Site, container: &str, name: &str) -> Option<String> {
    let head = site.cloud().request(Method::HEAD, "object-store", &format!("/{container}"));
    head.send().unwrap().headers().get(name).map(|value| value.to_str().unwrap().to_owned())
}

#[test]
fn a_named_container_keeps_its_objects_under_another_resource_name() {
    let site = Site::any_cloud();
    let stack = site.stack("renamed-box");
    let version = |resource, tier| {
        container(resource, &format!("name: {}, X-Container-Meta: {{tier: {tier}}}", stack.name))
    };
    let object = filled(&site, &stack, &version("old", "gold"));
    let state = || {
        let tier = header(&site, &stack.name, "X-Container-Meta-Tier");
        (site.cloud().exists("object-store", &object), tier.unwrap())
    };
    stack.update_with(&failing(&version("new", "tin")), "--enable-rollback").fails("smoke");
    assert_eq!(state(), (true, "gold".to_owned()));
    stack.update(&template(&version("new", "tin"))).ok();
    assert_eq!(state(), (true, "tin".to_owned()));
    stack.delete().ok();
    assert!(!site.cloud().exists("object-store", &format!("/{}", stack.name)));
}

#[test]
fn a_container_with_a_generated_name_changes_in_place() {
    let site = Site::any_cloud();
    let stack = site.stack("opened-box");
    let object = filled(&site, &stack, &container("old", ""));
    stack.update(&template(&container("old", "X-Container-Read: '.r:*'"))).ok();
    assert!(site.cloud().exists("object-store", &object));
    assert_eq!(header(&site, &stack.physical_id("old"), "X-Container-Read").unwrap(), ".r:*");
    stack.delete().ok();
}

#[test]
fn access_and_metadata_that_were_added_by_hand_are_taken_away() {
    let site = Site::any_cloud();
    let stack = site.stack("meddled-box");
    let object = filled(&site, &stack, &container("old", "X-Container-Meta: {Cost-Centre: 7}"));
    assert_eq!(drift(&stack), [""; 0]);
    let name = stack.physical_id("old");
    let added = ["X-Container-Meta-Extra", "X-Container-Read"];
    let post = site.cloud().request(Method::POST, "object-store", &format!("/{name}"));
    let post = added.iter().fold(post, |post, header| post.header(*header, ".r:*"));
    assert!(post.send().unwrap().status().is_success());

    assert_eq!(drift(&stack), ["X-Container-Meta", "X-Container-Read"]);
    stack.run("update", "--existing --converge").ok();
    assert_eq!(added.map(|it| header(&site, &name, it)), [None, None]);
    assert!(site.cloud().exists("object-store", &object));
    stack.delete().ok();
}

#[test]
fn a_purge_deletes_objects_whatever_their_names() {
    let site = Site::any_cloud();
    let stack = site.stack("purged-box");
    filled(&site, &stack, &container("old", ""));
    let (path, long) = (format!("/{}", stack.physical_id("old")), "é".repeat(512));
    let names = [
        "folder/",
        "/",
        "/var/log/a",
        "a//b",
        "report%20final.pdf",
        "dir\\file",
        "./a/../b",
        "two\nlines",
        "a;b?c#d",
        "action",
        &long,
    ];
    for name in names {
        let encoded: String = name.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let put = site.cloud().request(Method::PUT, "object-store", &format!("{path}/{encoded}"));
        assert_eq!(put.body("x").send().unwrap().status(), 201, "{name}");
    }
    stack.delete().ok();
    assert!(!site.cloud().exists("object-store", &path));
}
