//! The collections that Neutron's extensions add.

use cresset_sdk::prelude::*;

use crate::SERVICE;

const BARE: Kind =
    Kind::service(SERVICE).vendor("Neutron").enveloped().name_filter("name").deleted_at_once();
const DESCRIPTION: Marker = Marker::Text("description");
const BY_DESCRIPTION: &[(&str, &str)] = &[("description", "{marker}")];
const DESCRIBED: Kind = BARE.marker(DESCRIPTION).marker_query(BY_DESCRIPTION);
const NAMED: Kind = BARE.marker(Marker::Text("name")).marker_query(&[("name", "{marker}")]);

/// Sets of pools whose addresses do not overlap.
pub const ADDRESS_SCOPE: Kind = NAMED
    .kind("address_scope", "/address-scopes")
    .list_key("address_scopes")
    .extension("address-scope")
    .constraint(Constraint::new("neutron.address_scope").noun("address scope"));
/// Pools of address ranges.
pub const SUBNET_POOL: Kind = DESCRIBED
    .kind("subnetpool", "/subnetpools")
    .tags_path("/tags")
    .unordered(&["tags", "prefixes"])
    .constraint(Constraint::new("neutron.subnetpool"));
/// The segments of routed networks.
pub const SEGMENT: Kind = DESCRIBED
    .kind("segment", "/segments")
    .extension("segment")
    .constraint(Constraint::new("neutron.segment"));
/// Ports that carry other ports as VLANs.
pub const TRUNK: Kind = DESCRIBED
    .kind("trunk", "/trunks")
    .extension("trunk")
    .unique(&["port_id"])
    .pending(&["BUILD"])
    .failed(&["ERROR"])
    .degraded(&["DEGRADED"]);
/// Other projects' rights to an object.
pub const RBAC_POLICY: Kind = BARE
    .kind("rbac_policy", "/rbac-policies")
    .list_key("rbac_policies")
    .extension("rbac-policies")
    .natural_key(&["object_id", "action", "target_tenant"]);

/// QoS policies.
pub const QOS_POLICY: Kind = BARE
    .kind("qos_policy", "/qos/policies")
    .envelope("policy")
    .extension("qos")
    .marker(DESCRIPTION)
    .marker_query(BY_DESCRIPTION)
    .constraint(Constraint::new("neutron.qos_policy"));

/// Floating IPs, as what forwarded ports are in.
pub const FORWARDER: Kind = BARE
    .kind("floatingip", "/floatingips")
    .name_field("floating_ip_address")
    .name_filter("floating_ip_address");
/// The forwarded ports.
pub const PORT_FORWARDING: Kind = FORWARDER
    .child("port_forwarding", "/port_forwardings")
    .extension("floating-ip-port-forwarding")
    .natural_key(&["protocol", "external_port"]);

/// Counters of a project's routed traffic. They cannot be changed, so no marker could be taken out again.
pub const METERING_LABEL: Kind = BARE
    .kind("metering_label", "/metering/metering-labels")
    .list_key("metering_labels")
    .extension("metering")
    .natural_key(&["name"])
    .key_repeats();
/// What they count.
pub const METERING_RULE: Kind = BARE
    .kind("metering_label_rule", "/metering/metering-label-rules")
    .list_key("metering_label_rules")
    .extension("metering")
    .natural_key(&["metering_label_id", "direction", "remote_ip_prefix"]);

const VPN: Kind = DESCRIBED.extension("vpnaas").failed(&["ERROR"]);
/// How the two ends of a tunnel agree on keys.
pub const IKE_POLICY: Kind = VPN.kind("ikepolicy", "/vpn/ikepolicies");
/// How its traffic is protected.
pub const IPSEC_POLICY: Kind = VPN.kind("ipsecpolicy", "/vpn/ipsecpolicies");
/// A router's end of its tunnels. It is `PENDING_CREATE` until it has one.
pub const VPN_SERVICE: Kind = VPN.kind("vpnservice", "/vpn/vpnservices");
/// Tunnels. One is `DOWN` until the far end is set up.
pub const SITE_CONNECTION: Kind = VPN
    .kind("ipsec_site_connection", "/vpn/ipsec-site-connections")
    .list_key("ipsec_site_connections")
    .pending(&["PENDING_CREATE", "PENDING_UPDATE"]);

const TAAS: Kind = DESCRIBED.extension("taas").failed(&["ERROR"]);
/// Ports that get copies of traffic.
pub const TAP_SERVICE: Kind = TAAS
    .kind("tap_service", "/taas/tap_services")
    .constraint(Constraint::new("neutron.taas.tap_service").noun("tap service"));
/// The ports whose traffic is copied.
pub const TAP_FLOW: Kind = TAAS
    .kind("tap_flow", "/taas/tap_flows")
    .constraint(Constraint::new("neutron.taas.tap_flow").noun("tap flow"));

/// Switches that bridge networks to VLANs outside.
pub const L2_GATEWAY: Kind =
    NAMED.kind("l2_gateway", "/l2-gateways").list_key("l2_gateways").extension("l2-gateway");
/// The networks that they bridge.
pub const L2_CONNECTION: Kind = BARE
    .kind("l2_gateway_connection", "/l2-gateway-connections")
    .list_key("l2_gateway_connections")
    .extension("l2-gateway-connection")
    .natural_key(&["l2_gateway_id", "network_id"]);
