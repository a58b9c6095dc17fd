//! CloudFormation's types that are made of other services' objects.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::{Site, Stack};
use crate::services::template;

fn fleet(flavor: &str, size: u32) -> Value {
    let listeners = json!([{"LoadBalancerPort": 80, "InstancePort": 8080, "Protocol": "HTTP"}]);
    let group = json!({
        "LaunchConfigurationName": {"get_resource": "launch"},
        "LoadBalancerNames": [{"get_resource": "front"}],
        "AvailabilityZones": ["nova"],
        "MinSize": 1,
        "MaxSize": 3,
        "DesiredCapacity": size,
    });
    let more = json!({"AutoScalingGroupName": {"get_resource": "group"}, "AdjustmentType": "ChangeInCapacity", "ScalingAdjustment": 1});
    json!({
        "front": {"type": "AWS::ElasticLoadBalancing::LoadBalancer", "properties": {"AvailabilityZones": ["nova"], "Listeners": listeners}},
        "launch": {"type": "AWS::AutoScaling::LaunchConfiguration", "properties": {"ImageId": "cirros", "InstanceType": flavor}},
        "group": {
            "type": "AWS::AutoScaling::AutoScalingGroup",
            "properties": group,
            "update_policy": {"AutoScalingRollingUpdate": {"MinInstancesInService": 1, "MaxBatchSize": 1}},
        },
        "more": {"type": "AWS::AutoScaling::ScalingPolicy", "properties": more},
    })
}

/// The physical ids of the resources of a type, at any depth.
fn ids(stack: &Stack, of: &str) -> Vec<String> {
    let all = stack.run("resource list", "--nested-depth 3 -f json").json();
    let wanted = all.as_array().unwrap().iter().filter(|it| it["resource_type"] == of);
    wanted.map(|it| it["physical_resource_id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_load_balancer_serves_exactly_the_instances_of_its_group() {
    let site = Site::any_cloud();
    let (before, stack, cloud) = (site.inventory(), site.stack("site"), site.cloud());
    let serves = |count: usize| {
        let address = |id: &String| {
            let ports = cloud.get("network", &format!("/ports?device_id={id}"));
            ports["ports"][0]["fixed_ips"][0]["ip_address"].to_string()
        };
        let running = BTreeSet::from_iter(ids(&stack, "AWS::EC2::Instance").iter().map(address));
        let path = format!("/lbaas/pools/{}/members", ids(&stack, "OS::Octavia::Pool")[0]);
        let members = cloud.get("load-balancer", &path)["members"].take();
        let served = members.as_array().unwrap().iter().map(|it| it["address"].to_string());
        assert_eq!((running.len(), &running), (count, &served.collect()));
    };
    stack.create(&template(&fleet("m1.tiny", 1))).ok();
    serves(1);
    stack.run("resource signal", "more").ok();
    serves(2);

    let mut resources = fleet("m1.tiny", 2);
    resources["launch"]["properties"]["UserData"] = "a change that replaces them".into();
    let old = ids(&stack, "AWS::EC2::Instance");
    stack.update(&template(&resources)).ok();
    assert!(ids(&stack, "AWS::EC2::Instance").iter().all(|id| !old.contains(id)));
    serves(2);

    resources["group"]["properties"]["DesiredCapacity"] = 1.into();
    stack.update(&template(&resources)).ok();
    serves(1);

    // Its load balancer is renamed, in vain and then for good, and it leaves one that stays.
    let instance = ids(&stack, "AWS::EC2::Instance");
    let mut renamed: Value = resources.to_string().replace("front", "door").parse().unwrap();
    let moved = template(&renamed);
    renamed["fails"] = json!({"type": "OS::Heat::TestResource", "depends_on": "group", "properties": {"fail": true}});
    stack.update_with(&template(&renamed), "--enable-rollback").fails("ROLLBACK_COMPLETE");
    serves(1);
    stack.update(&moved).ok();
    serves(1);
    let mut alone = resources.clone();
    alone["group"]["properties"]["LoadBalancerNames"] = json!([]);
    stack.update(&template(&resources)).ok();
    stack.update(&template(&alone)).ok();
    assert_eq!(
        (ids(&stack, "OS::Octavia::PoolMember"), ids(&stack, "AWS::EC2::Instance")),
        (vec![], instance)
    );

    stack.update(&template(&resources)).ok();
    stack.update(&template(&json!({"front": resources["front"]}))).ok();
    serves(0);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_database_keeps_its_server_and_its_password_to_itself() {
    let site = Site::any_cloud();
    let (stack, cloud) = (site.stack("blog"), site.cloud());
    let with = |name: &str, size: u32| {
        let properties = json!({"DBInstanceClass": "db.m1.small", "AllocatedStorage": size, "Engine": "MySQL", "DBName": name, "MasterUsername": "writer", "MasterUserPassword": "open-sesame!"});
        template(&json!({"db": {"type": "AWS::RDS::DBInstance", "properties": properties}}))
    };
    let made = stack.create(&with("posts", 1)).ok();
    let server = ids(&stack, "OS::Trove::Instance").remove(0);
    let read = |below: &str| cloud.get("database", &format!("/instances/{server}{below}"));
    assert_eq!(
        stack.resource("db")["attributes"]["Endpoint.Address"],
        read("")["instance"]["ip"][0]
    );
    assert_eq!(read("/users")["users"][0]["databases"], json!([{"name": "posts"}]));

    let plan = stack.update_with(&with("pages", 1), "--dry-run").ok().stdout;
    assert!(plan.contains("DATA IS LOST"), "{plan}");
    stack.update(&with("posts", 2)).ok();
    assert_eq!(read("")["instance"]["volume"]["size"], 2);
    stack.update(&with("posts", 1)).fails("cannot shrink");

    let events = stack.run("event list", "--nested-depth 2").ok().stdout;
    assert!(!format!("{plan}{events}{}{}", made.stdout, made.stderr).contains("open-sesame!"));
    stack.delete().ok();
    assert!(!cloud.exists("database", &format!("/instances/{server}")));
}

#[test]
fn an_adopted_vpc_takes_its_router_along() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("cloud"));
    let mut resources = json!({"vpc": {"type": "AWS::EC2::VPC"}});
    stack.create(&template(&resources)).ok();
    let network = stack.physical_id("vpc");
    stack.run("abandon", "--yes --output-file export.json").ok();

    // As Heat leaves it.
    let routers = site.cloud().get("network", &format!("/routers?description={network}"));
    let router = format!("/routers/{}", routers["routers"][0]["id"].as_str().unwrap());
    site.cloud().put("network", &router, &json!({"router": {"description": ""}}));
    stack.run("adopt", "--adopt-file export.json").ok();

    let subnet = json!({"VpcId": {"get_resource": "vpc"}, "CidrBlock": "10.20.1.0/24"});
    resources["subnet"] = json!({"type": "AWS::EC2::Subnet", "properties": subnet});
    stack.update(&template(&resources)).ok();
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_route_table_leads_outside_while_a_gateway_is_attached() {
    let site = Site::any_cloud();
    let (before, stack, vpc) =
        (site.inventory(), site.stack("cloud"), json!({"get_resource": "vpc"}));
    let mut resources = json!({
        "vpc": {"type": "AWS::EC2::VPC"},
        "table": {"type": "AWS::EC2::RouteTable", "properties": {"VpcId": vpc}},
        "gateway": {"type": "AWS::EC2::InternetGateway"},
    });
    let detached = template(&resources);
    let attachment = json!({"VpcId": vpc, "InternetGatewayId": {"get_resource": "gateway"}});
    resources["attached"] =
        json!({"type": "AWS::EC2::VPCGatewayAttachment", "properties": attachment});
    let leads_outside = || {
        let router =
            site.cloud().get("network", &format!("/routers/{}", stack.physical_id("table")));
        router["router"]["external_gateway_info"].is_object()
    };
    stack.create(&template(&resources)).ok();
    assert!(leads_outside());
    stack.update(&detached).ok();
    assert!(!leads_outside());
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}
