//! What a port of its own and a server's port have in common.

use cresset_sdk::prelude::*;

use crate::{QOS_POLICY, SECURITY_GROUP, SUBNET};

/// What [`translate`] needs.
pub const TRANSLATE: Capability =
    Capability::all(&[SUBNET.look_up(), QOS_POLICY.look_up(), SECURITY_GROUP.allow_list()]);

/// Settings of a port beyond its network and addresses.
#[derive(Debug, Clone, PartialEq, Properties)]
pub struct Extras {
    /// Whether the port passes traffic.
    #[property(default = true, update_allowed)]
    pub admin_state_up: bool,
    /// Further addresses that the port may send from.
    #[property(update_allowed)]
    pub allowed_address_pairs: Option<Vec<AddressPair>>,
    /// The kind of interface that the port is bound as. All but `normal` need special hardware.
    #[property(rename = "binding:vnic_type", default = "normal", update_allowed)]
    #[property(one_of = [
        "normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder",
        "smart-nic",
    ])]
    pub vnic_type: String,
    /// The MAC address. Default: one that Neutron picks.
    #[property(custom = "mac_addr")]
    pub mac_address: Option<String>,
    /// Give the port no IP address.
    #[property(default = false, update_allowed)]
    pub no_fixed_ips: bool,
    /// Whether security groups and the checks against spoofing apply. Default: as the network.
    #[property(update_allowed)]
    pub port_security_enabled: Option<bool>,
    /// Whether a virtual function's link follows the state of its physical one.
    #[property(update_allowed, needs = "uplink-status-propagation")]
    pub propagate_uplink_status: Option<bool>,
    /// The name or id of a QoS policy.
    #[property(refers = QOS_POLICY, update_allowed, needs = "qos")]
    pub qos_policy: Option<String>,
    /// Further fields for Neutron, sent as they are.
    #[property(default = {}, update_allowed, extra)]
    pub value_specs: Object,
}

/// An address that a port may use.
#[derive(Debug, Clone, PartialEq, Properties)]
pub struct AddressPair {
    /// An IP address, or a range in CIDR form.
    #[property(custom = "ip_or_cidr")]
    pub ip_address: String,
    /// The MAC address that goes with it. Default: the port's own.
    #[property(custom = "mac_addr")]
    pub mac_address: Option<String>,
}

/// Turns [`Extras`], `fixed_ips` and `security_groups` into what Neutron takes.
pub fn translate(fields: &mut Fields) -> Result<()> {
    let addresses = fields.take("fixed_ips").unwrap_or_default();
    if fields.take("no_fixed_ips").is_some_and(|none| none == true) {
        fields.set("fixed_ips", json!([]));
    } else if !addresses.items("").is_empty() {
        fields.set("fixed_ips", fixed_ips(addresses.items(""))?);
    }
    if let Some(groups) = fields.get("security_groups").filter(|groups| groups.is_array()) {
        fields.set("security_groups", security_group_ids(&groups.read::<Vec<String>>("")?)?);
    }
    fields.when_removed("allowed_address_pairs", json!([]));
    fields.omit_if("mac_address", "");
    fields.resolve("qos_policy", &QOS_POLICY, "qos_policy_id")
}

/// A list of `{subnet, ip_address}` as Neutron takes it.
pub fn fixed_ips(written: &[Value]) -> Result<Value> {
    let translate = |address: &Value| {
        let mut fields = Fields::of(address);
        fields.omit_if("ip_address", "");
        fields.resolve("subnet", &SUBNET, "subnet_id")?;
        Ok(Value::from(fields))
    };
    written.iter().map(translate).collect()
}

/// Neutron's list of `{subnet_id, ip_address}` as a template writes it.
pub fn written_fixed_ips(live: &[Value]) -> Value {
    live.iter()
        .map(|ip| json!({"subnet": ip["subnet_id"], "ip_address": ip["ip_address"]}))
        .collect()
}

/// The ids of the project's security groups. It needs the right to list them.
pub fn security_group_ids(names_or_ids: &[String]) -> Result<Vec<String>> {
    names_or_ids.iter().map(|group| crate::own_group(group)).collect()
}
