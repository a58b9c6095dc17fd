//! The life of `templates/production`.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde_json::Value;

use super::world;
use crate::harness::{Cloud, Site, repository, wait_until};

const FAILING_LAST: &str = "
  last: {type: OS::Heat::TestResource, depends_on: web, properties: {fail: true}}
outputs:";

fn texts(list: &Value, field: &str) -> BTreeSet<String> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|it| it.pointer(field).unwrap().as_str().unwrap().to_owned())
        .collect()
}

fn members(cloud: &Cloud, pool: &str) -> BTreeSet<String> {
    texts(
        &cloud.get("load-balancer", &format!("/lbaas/pools/{pool}/members"))["members"],
        "/address",
    )
}

/// The addresses of the servers that are up.
fn running(cloud: &Cloud) -> BTreeSet<String> {
    let servers = cloud.get("compute", "/servers/detail");
    let up = servers["servers"].as_array().unwrap().iter().filter(|it| it["status"] == "ACTIVE");
    let networks = up.flat_map(|server| server["addresses"].as_object().unwrap().values());
    networks.flat_map(|addresses| texts(addresses, "/addr")).collect()
}

/// The fewest members that the pool has during some work. Each must lead to a server that is up.
fn fewest_members(cloud: &Cloud, pool: &str, work: impl FnOnce() + Send) -> usize {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut fewest = usize::MAX;
            while !is_done.load(Relaxed) {
                let (before, members, after) =
                    (running(cloud), members(cloud, pool), running(cloud));
                assert!(members.is_subset(&(&before | &after)), "{members:?} has a dead server");
                fewest = fewest.min(members.len());
                std::thread::sleep(Duration::from_millis(20));
            }
            fewest
        });
        let worked = scope.spawn(work).join();
        is_done.store(true, Relaxed);
        worked.unwrap();
        watcher.join().unwrap()
    })
}

#[test]
fn it_is_made_scaled_rolled_rolled_back_and_deleted() {
    let site = Site::any_cloud();
    if !site.is_lab() {
        site.sim().configure(|settings| settings.transition_ms = 100).unwrap();
    }
    let text =
        |name| std::fs::read_to_string(repository("templates/production").join(name)).unwrap();
    site.write("web.yaml", text("web.yaml"));
    // With no time to boot there is no cooldown, so an alarm that repeated itself would fill the group.
    let template =
        text("stack.yaml").replace("metric: cpu", "metric: cpu\n        repeat_actions: false");
    let (before, _server, cloud) = (site.inventory(), site.serve(), site.cloud());
    let (stack, certificate) = (site.stack("site"), world::certificate(&site));
    let parameters =
        format!("domain=shop.example.;period=60;boot_time=0;certificate={certificate}");
    let parameters = parameters.split(';').flat_map(|it| ["--parameter".to_owned(), it.to_owned()]);
    stack.create_with(&template, Vec::from_iter(parameters)).ok();

    let (pool, zone) = (stack.physical_id("pool"), stack.physical_id("zone"));
    let address = stack.output("address").as_str().unwrap().parse().unwrap();
    assert!(world::resolves(&site, &zone, "www.shop.example.", address));
    assert_eq!(members(cloud, &pool).len(), 2);

    world::under_load(&site, &stack, || {
        wait_until("the end of the scaling", || {
            stack.run("event list", "").ok().stdout.contains("to 3")
        });
    });
    wait_until("a third member", || members(cloud, &pool).len() == 3);
    assert!(members(cloud, &pool).is_subset(&running(cloud)));

    let servers = || texts(&stack.output("servers"), "");
    let (first, pages) = (servers(), stack.physical_id("pages"));
    let roll = "--existing --parameter image=cirros --parameter share_size=11";
    assert!(fewest_members(cloud, &pool, || drop(stack.run("update", roll).ok())) >= 2);
    assert!(servers().is_disjoint(&first) && servers().len() == 3);

    let failing = template.replacen("\noutputs:", FAILING_LAST, 1);
    let fail = || {
        drop(
            stack
                .update_with(&failing, "--existing --rollback --parameter flavor=m1.tiny")
                .exits(1),
        )
    };
    assert!(fewest_members(cloud, &pool, fail) >= 2);
    assert_eq!(stack.status(), "ROLLBACK_COMPLETE");
    let flavor = |id| {
        cloud.get("compute", &format!("/servers/{id}"))["server"]["flavor"]["original_name"].take()
    };
    assert_eq!(Vec::from_iter(servers().iter().map(flavor)), ["m1.small"; 3]);
    assert_eq!((members(cloud, &pool).len(), stack.physical_id("pages")), (3, pages));
    assert_eq!(stack.run("check", "-f json").json(), Value::Array(Vec::new()));

    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}
