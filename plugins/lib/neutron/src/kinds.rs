//! Neutron's collections.

use cresset_sdk::prelude::*;

/// The catalog type.
pub const SERVICE: &str = "network";

/// Every Neutron object has a description that lists can filter on, and old
/// releases cannot make an object with its tags. So the marker goes there.
const fn kind(name: &'static str, path: &'static str, list_key: &'static str) -> Kind {
    Kind::new(name, SERVICE, path)
        .envelope(name)
        .list_key(list_key)
        .name_filter("name")
        .marker_query(&[("description", "{marker}")])
        .deleted_at_once()
}

/// Networks.
pub const NETWORK: Kind = kind("network", "/networks", "networks");
/// Subnets.
pub const SUBNET: Kind = kind("subnet", "/subnets", "subnets");
/// Ports. Each belongs to its device.
pub const PORT: Kind = kind("port", "/ports", "ports").belongs_to(&["/device_id"]);
/// Routers.
pub const ROUTER: Kind = kind("router", "/routers", "routers");
/// Floating IPs. Each belongs to its port, and its address serves as its name.
pub const FLOATING_IP: Kind = kind("floatingip", "/floatingips", "floatingips")
    .name_field("floating_ip_address")
    .name_filter("floating_ip_address")
    .belongs_to(&["/port_id"]);
/// Security groups.
pub const SECURITY_GROUP: Kind = kind("security_group", "/security-groups", "security_groups");
/// The rules of security groups. Each belongs to its group.
pub const RULE: Kind = kind("security_group_rule", "/security-group-rules", "security_group_rules")
    .belongs_to(&["/security_group_id"]);
/// Pools of address ranges.
pub const SUBNET_POOL: Kind = kind("subnetpool", "/subnetpools", "subnetpools");
/// The segments of routed networks.
pub const SEGMENT: Kind = kind("segment", "/segments", "segments");
/// QoS policies.
pub const QOS_POLICY: Kind = kind("qos_policy", "/qos/policies", "policies").envelope("policy");
