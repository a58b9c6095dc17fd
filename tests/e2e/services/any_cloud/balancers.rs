//! Changes to the parts of a load balancer that depend on each other.

use serde_json::{Value, json};

use crate::harness::Site;
use crate::services::template;

fn listening(protocol: &str) -> Value {
    let listener = json!({"loadbalancer": {"get_resource": "balancer"}, "protocol": protocol, "protocol_port": 80});
    json!({
        "balancer": {"type": "OS::Octavia::LoadBalancer", "properties": {"vip_subnet": "private-subnet"}},
        "listener": {"type": "OS::Octavia::Listener", "properties": listener},
    })
}

#[test]
fn policies_keep_the_order_of_their_numbers() {
    let site = Site::any_cloud();
    let (stack, cloud) = (site.stack("front"), site.cloud());
    let with = |policies: &[(&str, u32)]| {
        let mut resources = listening("HTTP");
        for (name, position) in policies {
            let properties = json!({"listener": {"get_resource": "listener"}, "action": "REJECT", "name": name, "position": position});
            resources[name] = json!({"type": "OS::Octavia::L7Policy", "properties": properties});
        }
        template(&resources)
    };
    let order = || {
        let path = format!("/lbaas/l7policies?listener_id={}", stack.physical_id("listener"));
        let mut all = cloud.get("load-balancer", &path)["l7policies"].as_array().unwrap().clone();
        all.sort_by_key(|policy| policy["position"].as_u64());
        String::from_iter(all.iter().map(|policy| policy["name"].as_str().unwrap()))
    };
    stack.create(&with(&[("c", 3), ("a", 1), ("b", 2)])).ok();
    assert_eq!(order(), "abc");
    stack.update(&with(&[("n", 1), ("b", 2), ("k", 3), ("c", 4)])).ok();
    assert_eq!(order(), "nbkc");
    stack.update(&with(&[("n", 30), ("b", 20), ("d", 15), ("c", 10)])).ok();
    assert_eq!(order(), "cdbn");

    let moved = json!({"l7policy": {"position": 1}});
    cloud.put("load-balancer", &format!("/lbaas/l7policies/{}", stack.physical_id("n")), &moved);
    crate::harness::wait_until("the move", || order() == "ncdb");
    assert!(stack.start("check", "-f json").wait().stdout.contains("position"));
    stack.run("update", "--existing --converge").ok();
    assert_eq!(order(), "cdbn");
}

#[test]
fn a_pool_keeps_its_listener_however_that_is_said_and_a_listener_changes_its_protocol() {
    let site = Site::any_cloud();
    let (stack, cloud) = (site.stack("front"), site.cloud());
    let with = |protocol: &str, pool_names_listener: bool| {
        let (mut resources, mut pool) =
            (listening(protocol), json!({"protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}));
        if pool_names_listener {
            pool["listener"] = json!({"get_resource": "listener"});
        } else {
            pool["loadbalancer"] = json!({"get_resource": "balancer"});
            resources["listener"]["properties"]["default_pool"] = json!({"get_resource": "pool"});
        }
        resources["pool"] = json!({"type": "OS::Octavia::Pool", "properties": pool});
        template(&resources)
    };
    let listener = || format!("/lbaas/listeners/{}", stack.physical_id("listener"));
    let served = || cloud.get("load-balancer", &listener())["listener"]["default_pool_id"].take();
    stack.create(&with("HTTP", true)).ok();
    let pool = stack.physical_id("pool");
    for pool_names_listener in [false, true] {
        stack.update(&with("HTTP", pool_names_listener)).ok();
        assert_eq!(served(), pool);
    }
    cloud.put("load-balancer", &listener(), &json!({"listener": {"default_pool_id": null}}));
    crate::harness::wait_until("the change", || served().is_null());
    stack.run("update", "--existing --converge").ok();
    assert_eq!(served(), pool);

    stack.update(&with("TCP", true)).ok();
    assert_eq!(served(), stack.physical_id("pool"));
}
