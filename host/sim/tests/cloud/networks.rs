use std::collections::BTreeSet;

use cresset_sim::{ADMIN, DEMO};
use serde_json::{Value, json};

use crate::client::{Cloud, NETWORKS};

const SUBNETS: &str = "/network/v2.0/subnets";
const PORTS: &str = "/network/v2.0/ports";

#[test]
fn a_subnet_gives_out_each_address_once_and_takes_freed_ones_back() {
    let cloud = Cloud::new();
    let network = cloud.make(NETWORKS, json!({}));
    cloud.make(SUBNETS, json!({"network_id": network, "ip_version": 4, "cidr": "10.9.0.0/29"}));
    let request = json!({"port": {"network_id": network}});
    let ports = [(); 5].map(|()| cloud.ok("POST", PORTS, request.clone())["port"].take());
    let address = |port: &Value| port["fixed_ips"][0]["ip_address"].as_str().unwrap().to_owned();
    assert_eq!(
        BTreeSet::from_iter(ports.iter().map(address)),
        (2..=6).map(|n| format!("10.9.0.{n}")).collect()
    );
    assert_eq!(
        cloud.send("POST", PORTS, request.clone()).1["NeutronError"]["type"],
        "IpAddressGenerationFailure"
    );

    cloud.status("DELETE", &format!("{PORTS}/{}", ports[1]["id"].as_str().unwrap()));
    assert_eq!(address(&cloud.ok("POST", PORTS, request)["port"]), address(&ports[1]));
}

#[test]
fn a_slaac_address_follows_from_the_mac_address() {
    let cloud = Cloud::new();
    let network = cloud.make(NETWORKS, json!({}));
    cloud.make(SUBNETS, json!({"network_id": network, "ip_version": 6, "cidr": "fd00::/64", "ipv6_address_mode": "slaac"}));
    let port = cloud.ok(
        "POST",
        PORTS,
        json!({"port": {"network_id": network, "mac_address": "fa:16:3e:01:02:03"}}),
    );
    assert_eq!(port["port"]["fixed_ips"][0]["ip_address"], "fd00::f816:3eff:fe01:203");
}

#[test]
fn a_member_cannot_delete_a_port_that_a_server_uses() {
    let cloud = Cloud::new();
    let port = cloud.make(PORTS, json!({"network_id": cloud.id_of("networks", "private")}));
    let (server, path) =
        (cloud.boot(json!({"networks": [{"port": port}]})), format!("{PORTS}/{port}"));
    assert_eq!(cloud.status("DELETE", &path), 403);
    cloud.status("DELETE", &server);
    assert_eq!(cloud.status("DELETE", &path), 204);
}

#[test]
fn a_network_is_allocated_once_there_is_a_default_external_one() {
    let demo = Cloud::new();
    let path = format!("/network/v2.0/auto-allocated-topology/{}", DEMO.project_id());
    assert_eq!(demo.status("GET", &path), 409);
    let public = format!("{NETWORKS}/{}", demo.id_of("networks", "public"));
    Cloud::on(&demo.sim, &ADMIN).ok("PUT", &public, json!({"network": {"is_default": true}}));

    let before = demo.sim.inventory().unwrap();
    assert_eq!(demo.get(&path), demo.get(&path));
    assert_eq!(demo.count("routers"), before.count("routers") + 1);
    assert_eq!(demo.status("DELETE", &path), 204);
    assert_eq!(demo.sim.inventory().unwrap(), before);
}
