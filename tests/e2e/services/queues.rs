//! A load balancer takes one change at a time.

use serde_json::json;

use super::template;
use crate::harness::Site;

#[test]
fn a_hundred_members_take_turns_and_none_is_refused() {
    let site = Site::new();
    site.sim().configure(|settings| settings.transition_ms = 10).unwrap();
    let (before, stack) = (site.inventory(), site.stack("front"));
    let member = json!({"pool": {"get_resource": "pool"}, "address": "192.0.2.1%index%", "protocol_port": 80});
    let member = json!({"type": "OS::Octavia::PoolMember", "properties": member});
    let balancer = json!({"get_resource": "balancer"});
    let mut resources = json!({
        "balancer": {"type": "OS::Octavia::LoadBalancer", "properties": {"vip_subnet": "private-subnet"}},
        "pool": {
            "type": "OS::Octavia::Pool",
            "properties": {"loadbalancer": balancer, "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"},
        },
        "members": {"type": "OS::Heat::ResourceGroup", "properties": {"count": 100, "resource_def": member}},
    });
    // These go for the same lock, by other ways.
    for port in 1..=5 {
        let listener = json!({"loadbalancer": balancer, "protocol": "TCP", "protocol_port": port});
        resources[format!("port{port}")] =
            json!({"type": "OS::Octavia::Listener", "properties": listener});
    }
    stack.create(&template(&resources)).ok();
    let members = format!("/lbaas/pools/{}/members", stack.physical_id("pool"));
    assert_eq!(
        site.cloud().get("load-balancer", &members)["members"].as_array().unwrap().len(),
        100
    );
    stack.delete().ok();

    let mut requests = site.sim().requests();
    requests.retain(|request| request.path.contains("/lbaas/"));
    let writes = requests.iter().filter(|request| request.is_write()).count();
    assert_eq!(writes, 2 * 107, "each is sent once");
    assert!(requests.len() < 12 * writes, "{} requests", requests.len());
    assert_eq!(site.inventory(), before);
}
