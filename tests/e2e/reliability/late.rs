//! Requests that land long after their answers were given up on, under the default settings.

use cresset_sim::{DEMO, Effect, Fault, Logged};
use serde_json::json;

use crate::harness::{Site, wait_until};

const VOLUME: &str = "
heat_template_version: wallaby
resources:
  data: {type: OS::Cinder::Volume, properties: {size: 1, name: data}}
";

const PORT: &str = "
heat_template_version: wallaby
parameters:
  name: {type: string, default: one}
resources:
  nic: {type: OS::Neutron::Port, properties: {network: private, name: {get_param: name}}}
";

/// Later than the host looks for a request before it has it sent again.
const LATE: Effect = Effect::Late { delay_ms: 6_000 };

fn on_create(effect: Effect) -> Fault {
    Fault::new(effect).method("POST").path("/volumes$")
}

fn volumes(site: &Site) -> usize {
    site.sim().inventory().unwrap().count("volumes")
}

fn await_landing(site: &Site) {
    let has_landed = |request: &Logged| request.status.is_some();
    wait_until("the late request", || site.sim().requests().iter().all(has_landed));
}

fn count_of(site: &Site, method: &str) -> usize {
    site.sim().requests().iter().filter(|it| it.is_write() && it.method == method).count()
}

#[test]
fn the_command_stays_for_a_twin_and_reports_it() {
    let site = Site::new();
    let stack = site.stack("s");
    site.sim().inject(on_create(LATE)).unwrap();
    let told = stack.create(VOLUME).ok().stderr;
    assert!(told.contains("POST /volumes got no answer from block-storage"), "{told}");
    assert!(told.contains("a twin from a request that landed late"), "{told}");
    assert_eq!((count_of(&site, "POST"), volumes(&site)), (2, 1));
}

#[test]
fn a_delete_does_not_end_before_a_late_create_has_landed() {
    let site = Site::new();
    let server = site.serve();
    site.sim().inject(on_create(LATE)).unwrap();
    let client = server.client(&DEMO);
    let created = client.post("/stacks", &json!({"stack_name": "s", "template": VOLUME})).ok();
    let path = format!("/stacks/s/{}", created["stack"]["id"].as_str().unwrap());
    let has = |status: &str| client.get(&path).ok()["stack"]["stack_status"] == status;
    wait_until("the create", || has("CREATE_COMPLETE"));
    client.delete(&path).ok();
    wait_until("the delete", || has("DELETE_COMPLETE"));
    await_landing(&site);
    assert_eq!(volumes(&site), 0);
}

#[test]
fn a_twin_that_lands_while_no_host_runs_goes_with_the_next_operation() {
    let site = Site::new();
    let stack = site.stack("s");
    site.sim().inject(on_create(LATE)).unwrap();
    let mut create = stack.start_with("create", VOLUME, "");
    create.until_printed("Stack CREATE completed");
    create.kill();
    await_landing(&site);
    let doubts = stack.run("resource settle", "-f json").json();
    assert_eq!(doubts[0]["request"], "block-storage POST /volumes");
    stack.run("check", "").ok();
    assert_eq!(volumes(&site), 1);
    assert!(
        site.cloud().exists("block-storage", &format!("/volumes/{}", stack.physical_id("data")))
    );
}

#[test]
fn a_copy_that_carries_the_marker_is_no_twin() {
    let site = Site::new();
    let stack = site.stack("s");
    site.sim().inject(on_create(Effect::Dropped)).unwrap();
    let mut create = stack.start_with("create", VOLUME, "");
    create.until_printed("Stack CREATE completed");
    create.kill();
    // Cinder gives a restored volume all the metadata of its source.
    let own = site.cloud().get("block-storage", &format!("/volumes/{}", stack.physical_id("data")));
    let copy = json!({"size": 1, "name": "restored", "metadata": own["volume"]["metadata"]});
    site.cloud().post("block-storage", "/volumes", &json!({"volume": copy}));

    site.sim().clear_requests();
    let mut wait = stack.start("wait", "");
    wait.until_printed("may land until");
    assert_eq!((count_of(&site, "DELETE"), volumes(&site)), (0, 2));
}

#[test]
fn a_late_write_cannot_undo_the_next_update() {
    let site = Site::new();
    site.configure("[engine]\ndoubt_grace_ms = 12000");
    let stack = site.stack("s");
    stack.create(PORT).ok();
    site.sim().inject(Fault::new(LATE).method("PUT").path("/ports/")).unwrap();
    stack.run("update", "--existing --parameter name=two").ok();
    stack.run("update", "--existing --parameter name=three").ok();
    await_landing(&site);
    let port = site.cloud().get("network", &format!("/ports/{}", stack.physical_id("nic")));
    assert_eq!(port["port"]["name"], "three");
}

#[test]
fn nothing_waits_for_a_lost_request_that_has_been_found() {
    let site = Site::new();
    // An hour is longer than any test may take.
    site.configure("[engine]\ndoubt_grace_ms = 3600000");
    let stack = site.stack("s");
    let lose_next = || {
        site.sim()
            .inject(Fault::new(Effect::LostReply).method("POST|PUT|DELETE").path("/ports"))
            .unwrap()
    };
    lose_next();
    let told = stack.create(PORT).ok().stderr;
    assert!(!told.contains("may still land"), "{told}");
    for name in ["two", "three"] {
        lose_next();
        stack.run("update", format!("--existing --parameter name={name}")).ok();
    }
    lose_next();
    stack.delete().ok();
    assert_eq!(site.sim().faults().unwrap(), []);
}
