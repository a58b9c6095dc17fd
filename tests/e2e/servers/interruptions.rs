//! Operations that are overtaken or cancelled while Nova is at work.

use serde_json::json;

use super::{lone, port_ids, server, template, web};
use crate::harness::{Process, Site, Stack};

/// Starts an operation, and returns once its new server is building, which takes `build_ms`.
fn while_building(
    site: &Site,
    stack: &Stack,
    verb: &str,
    template: &str,
    build_ms: u64,
) -> Process {
    site.sim().configure(|settings| settings.build_ms = Some(build_ms)).unwrap();
    site.sim().clear_requests();
    let mut process = stack.start_with(verb, template, "");
    process.until("the boot", |_| {
        let requests = site.sim().requests();
        requests
            .iter()
            .any(|it| it.is_write() && it.path.ends_with("/servers") && it.status.is_some())
    });
    site.sim().configure(|settings| settings.build_ms = None).unwrap();
    process
}

const FOR_EVER: u64 = 3_600_000;

#[test]
fn an_update_overtakes_a_create_and_keeps_the_server_that_was_building() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("web"));
    let create = while_building(&site, &stack, "create", &lone(json!({})), 2_000);
    stack.update(&lone(json!({"name": "second"}))).ok();
    drop(create.wait());
    assert_eq!(server(&site, &stack)["name"], "second");
    assert_eq!(site.inventory().added_since(&before), ["ports", "servers"]);
    let boots = site
        .sim()
        .requests()
        .into_iter()
        .filter(|it| it.is_write() && it.path.ends_with("/servers"));
    assert_eq!(boots.count(), 1);
}

#[test]
fn a_cancelled_replacement_is_deleted_and_the_original_has_its_port_again() {
    let site = Site::new();
    let stack = site.stack("web");
    let version = |script: &str| {
        let web =
            web(json!({"networks": [{"port": {"get_resource": "port"}}], "user_data": script}));
        template(&(web + "port: {type: OS::Neutron::Port, properties: {network: private}}"))
    };
    stack.create(&version("one")).ok();
    let (made, id) = (site.inventory(), stack.physical_id("web"));
    let update = while_building(&site, &stack, "update", &version("two"), FOR_EVER);
    stack.run("cancel", "").ok();
    update.wait().fails("ROLLBACK_COMPLETE");
    assert_eq!((stack.physical_id("web"), site.inventory()), (id.clone(), made));
    assert_eq!(port_ids(&site, &id), [stack.physical_id("port")]);
}

#[test]
fn a_delete_does_not_wait_for_a_server_that_never_finishes_building() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("web"));
    let on_subnet = lone(json!({"networks": [{"subnet": "private-subnet"}]}));
    let create = while_building(&site, &stack, "create", &on_subnet, FOR_EVER);
    stack.delete().ok();
    create.wait().exits(1);
    assert_eq!(site.inventory(), before);
}
