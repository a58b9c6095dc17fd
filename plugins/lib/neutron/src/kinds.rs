//! Neutron's collections.

use cresset_sdk::prelude::*;

/// The catalog type.
pub const SERVICE: &str = "network";

/// What they share. Every object has a description that lists can filter on, and old releases
/// cannot make an object with its tags. So the marker goes there.
pub const NEUTRON: Kind = Kind::service(SERVICE)
    .vendor("Neutron")
    .enveloped()
    .name_filter("name")
    .marker(Marker::Text("description"))
    .marker_query(&[("description", "{marker}")])
    .tags_path("/tags")
    .pending(&["BUILD"])
    .failed(&["ERROR"])
    .degraded(&["DEGRADED"])
    .deleted_at_once()
    .unordered(&["tags", "security_groups"])
    .varying(&["name", "mtu", "port_security_enabled", "gateway_ip"])
    .usual(&[("description", "\"\""), ("routes", "[]")]);

/// Networks.
pub const NETWORK: Kind =
    NEUTRON.kind("network", "/networks").constraint(Constraint::new("neutron.network"));
/// Subnets.
pub const SUBNET: Kind =
    NEUTRON.kind("subnet", "/subnets").constraint(Constraint::new("neutron.subnet"));
/// Ports. Each belongs to its device.
pub const PORT: Kind = NEUTRON
    .kind("port", "/ports")
    .belongs_to(&["/device_id"])
    .constraint(Constraint::new("neutron.port"));
/// Routers.
pub const ROUTER: Kind = NEUTRON
    .kind("router", "/routers")
    .extension("router")
    .constraint(Constraint::new("neutron.router"));
/// Floating IPs. Each belongs to its port, and its address serves as its name.
pub const FLOATING_IP: Kind = NEUTRON
    .kind("floatingip", "/floatingips")
    .extension("router")
    .name_field("floating_ip_address")
    .name_filter("floating_ip_address")
    .belongs_to(&["/port_id"]);
/// Security groups.
pub const SECURITY_GROUP: Kind = NEUTRON
    .kind("security_group", "/security-groups")
    .list_key("security_groups")
    .extension("security-group")
    .constraint(Constraint::new("neutron.security_group"));
/// The rules of security groups. Each belongs to its group.
pub const RULE: Kind = NEUTRON
    .kind("security_group_rule", "/security-group-rules")
    .list_key("security_group_rules")
    .extension("security-group")
    .belongs_to(&["/security_group_id"]);
