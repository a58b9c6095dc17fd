//! A service that is down for a while, and a proxy that answers in its place.

use cresset_sim::{Effect, Fault};

use super::disturbance::status;
use crate::harness::Site;

const MACHINE: &str = "
heat_template_version: wallaby
resources:
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [network: private]}
";

#[test]
fn a_proxys_404_makes_no_delete_forget_an_object() {
    let site = Site::new();
    site.configure("[cloud]\nretries = 0");
    let (before, stack) = (site.inventory(), site.stack("s"));
    stack.create(MACHINE).ok();
    site.sim().inject(Fault::new(Effect::NoBackEnd).path("/(servers|volumes)").always()).unwrap();
    let mut delete = stack.start("delete", "--yes");
    delete.until_printed("a proxy answered 404: 404 page not found");

    site.sim().clear_faults().unwrap();
    delete.wait().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn an_outage_that_outlasts_the_hosts_patience_fails_the_resource_with_its_cause() {
    let site = Site::new();
    site.configure("[engine]\noutage_patience_ms = 0\n[cloud]\nretries = 0");
    site.sim()
        .inject(Fault::new(Effect::NoBackEnd).method("POST").path("/volumes").always())
        .unwrap();
    site.stack("s").create(MACHINE).fails("cannot reach block-storage for POST /volumes");
}

#[test]
fn a_proxys_404_makes_no_converge_replace_a_volume() {
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(MACHINE).ok();
    let before = site.inventory();
    site.sim().inject(Fault::new(Effect::NoBackEnd).path("/volumes/").times(3)).unwrap();
    stack.run("update", "--existing --converge").ok();
    assert_eq!((site.sim().faults().unwrap(), site.inventory()), (vec![], before));
}

#[test]
fn an_operation_outlasts_an_outage_and_says_what_it_waits_for() {
    for effect in [status(503), Effect::NoBackEnd] {
        let site = Site::new();
        site.configure("[cloud]\nretries = 0");
        let (before, stack) = (site.inventory(), site.stack("s"));
        site.sim().inject(Fault::new(effect).path("/volumes").always()).unwrap();
        let mut create = stack.start_with("create", MACHINE, "");
        create.until_printed("waiting for a service to come back");
        site.sim().clear_faults().unwrap();
        create.wait().ok();
        assert_eq!(site.inventory().added_since(&before), ["ports", "servers", "volumes"]);
    }
}

#[test]
fn swifts_rate_limit_is_waited_out() {
    let site = Site::new();
    site.sim().inject(Fault::new(status(498)).method("PUT").times(2)).unwrap();
    let template = "heat_template_version: wallaby\nresources: {box: {type: OS::Swift::Container}}";
    site.stack("s").create(template).ok();
    assert_eq!(site.sim().faults().unwrap(), []);
}

#[test]
fn an_outage_before_the_operation_begins_is_waited_out() {
    let site = Site::new();
    site.configure("[cloud]\nretries = 0");
    site.sim().inject(Fault::new(status(503)).path("/(flavors|images)").times(4)).unwrap();
    site.stack("s").create(MACHINE).ok();
    assert_eq!(site.sim().faults().unwrap(), []);
}

#[test]
fn a_service_that_takes_no_writes_for_a_while_is_waited_for() {
    let site = Site::new();
    site.sim().inject(Fault::new(status(503)).method("POST").path("/volumes$").always()).unwrap();
    let mut create = site.stack("s").start_with("create", MACHINE, "");
    create.until_printed("block-storage answers 503");
    site.sim().clear_faults().unwrap();
    create.wait().ok();
    assert_eq!(site.sim().inventory().unwrap().count("volumes"), 1);
}

#[test]
fn a_pause_that_a_service_asks_for_is_explained() {
    let site = Site::new();
    let throttled = Effect::Status { status: 429, retry_after: Some(6) };
    site.sim().inject(Fault::new(throttled).method("POST").path("/volumes$")).unwrap();
    let told = site.stack("s").create(MACHINE).ok().stderr;
    assert!(told.contains("waiting for block-storage, which is slow or has asked"), "{told}");
}
