//! Ports.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ipam::{self, FixedIp};
use super::resource::{Common, Resource, disallowed, visible};
use super::{FloatingIp, Network, SecurityGroup, bad_request, conflict};
use crate::state::{Db, Record, key};
use crate::wire::schema::{
    CIDR, Field, IP, MANY, Shape, TEXT, TEXT_OR_NULL, UUID, WORD, optional, required,
};
use crate::wire::{Caller, Fields, Refusal};

pub(super) const ROUTER_INTERFACE: &str = "network:router_interface";
pub(super) const ROUTER_GATEWAY: &str = "network:router_gateway";
pub(super) const FLOATING_IP: &str = "network:floatingip";

pub(super) const FIXED_IPS: Shape =
    Shape::List(&Shape::Object(&[optional("subnet_id", UUID), optional("ip_address", IP)]), 1000);
const MAC: Shape = Shape::Matching(is_mac, "a valid MAC address");
const PAIR: Shape = Shape::Object(&[
    required("ip_address", Shape::Either(&IP, &CIDR)),
    optional("mac_address", MAC),
]);
const DHCP_OPTION: Shape = Shape::Object(&[
    required("opt_name", WORD),
    required("opt_value", TEXT_OR_NULL),
    optional("ip_version", Shape::Int(4, 6)),
]);
const VNIC_TYPES: &[&str] = &[
    "normal",
    "direct",
    "macvtap",
    "baremetal",
    "direct-physical",
    "virtio-forwarder",
    "smart-nic",
    "vdpa",
    "remote-managed",
];

fn is_mac(text: &str) -> bool {
    text.split(':').count() == 6
        && text.split(':').all(|byte| byte.len() == 2 && hex::decode(byte).is_ok())
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Port {
    pub qos_policy: Option<String>,
    pub common: Common,
    pub network_id: String,
    pub mac_address: String,
    pub fixed_ips: Vec<FixedIp>,
    pub admin_state_up: bool,
    pub device_id: String,
    pub device_owner: String,
    pub port_security_enabled: bool,
    pub security_groups: Vec<String>,
    pub address_pairs: Vec<Value>,
    pub dhcp_options: Vec<Value>,
    pub vnic_type: String,
    pub host: String,
    /// Whether Nova has plugged it in.
    pub bound: bool,
}

impl Record for Port {
    const TABLE: &'static str = "ports";

    fn id(&self) -> &str {
        &self.common.id
    }

    fn keys(&self) -> Vec<String> {
        let addresses = self.fixed_ips.iter().flat_map(|FixedIp { subnet_id, ip_address }| {
            [key("subnet", subnet_id), key("address", format!("{subnet_id}/{ip_address}"))]
        });
        let routed = self
            .fixed_ips
            .iter()
            .filter(|_| self.is_router_interface())
            .map(|ip| key("routes", &ip.subnet_id));
        let groups = self.security_groups.iter().map(|group| key("security_groups", group));
        let plain = [
            key("network_id", &self.network_id),
            key("device_id", &self.device_id),
            key("mac_address", &self.mac_address),
        ];
        self.common.keys(plain.into_iter().chain(addresses).chain(routed).chain(groups))
    }
}

impl Port {
    fn new(db: &Db, common: Common, network: &str) -> Self {
        let mac_address = loop {
            let [a, b, c]: [u8; 3] = rand::random();
            let mac = format!("fa:16:3e:{a:02x}:{b:02x}:{c:02x}");
            if db.count::<Self>("mac_address", &mac) == 0 {
                break mac;
            }
        };
        Self {
            common,
            network_id: network.into(),
            mac_address,
            admin_state_up: true,
            vnic_type: "normal".into(),
            ..Self::default()
        }
    }

    /// Makes a port for a router, a floating IP or a load balancer, which policy does not apply to.
    pub(crate) fn internal(
        db: &mut Db,
        project: &str,
        network: &str,
        (device_owner, device_id): (&str, &str),
        addresses: Option<&[Value]>,
    ) -> Result<Arc<Self>, Refusal> {
        let mut port = Self::new(db, Common::new(db, project), network);
        (port.device_owner, port.device_id) = (device_owner.into(), device_id.into());
        ipam::assign(db, &mut port, addresses)?;
        Ok(port.save(db))
    }

    pub fn is_router_interface(&self) -> bool {
        self.device_owner == ROUTER_INTERFACE
    }

    pub fn status(&self) -> &'static str {
        if self.bound && self.admin_state_up { "ACTIVE" } else { "DOWN" }
    }

    /// Removes it whatever uses it, as Nova and the router code may.
    pub fn discard(&self, db: &mut Db) {
        for mut floating_ip in
            db.find::<FloatingIp>("port_id", self.id()).into_iter().map(Arc::unwrap_or_clone)
        {
            floating_ip.association = None;
            floating_ip.save(db);
        }
        db.remove::<Self>(self.id());
    }

    /// Some attributes are for the network's owner alone.
    fn check_policy(
        caller: &Caller,
        network: &Network,
        body: &Value,
        verb: &str,
    ) -> Result<(), Refusal> {
        let used = [
            ("mac_address", body.given("mac_address").is_some()),
            ("port_security_enabled", body.given("port_security_enabled").is_some()),
            ("allowed_address_pairs", !body.items("allowed_address_pairs").is_empty()),
            ("device_owner", body.string("device_owner").starts_with("network:")),
            (
                "fixed_ips",
                body.items("fixed_ips")
                    .iter()
                    .any(|ip| !network.shared || ip.given("ip_address").is_some()),
            ),
        ];
        match used
            .into_iter()
            .find(|(_, is_used)| *is_used && !caller.owns(&network.common.project))
        {
            Some((attribute, _)) => Err(disallowed::<Self>(verb, Some(attribute))),
            None => Ok(()),
        }
    }

    fn assign(&mut self, db: &Db, caller: &Caller, body: &Value) -> Result<(), Refusal> {
        if let Some(id) = body.get("qos_policy_id") {
            self.qos_policy = crate::plain::neutron::named(db, caller, "qos_policies", id)?;
        }
        body.assign("admin_state_up", &mut self.admin_state_up);
        body.assign("device_id", &mut self.device_id);
        body.assign("device_owner", &mut self.device_owner);
        body.assign("port_security_enabled", &mut self.port_security_enabled);
        body.assign("security_groups", &mut self.security_groups);
        body.assign("allowed_address_pairs", &mut self.address_pairs);
        body.assign("binding:vnic_type", &mut self.vnic_type);
        body.assign("binding:host_id", &mut self.host);
        if let Some(mac) = body.text("mac_address").map(str::to_lowercase) {
            if db
                .find::<Self>("mac_address", &mac)
                .iter()
                .any(|other| other.network_id == self.network_id && other.id() != self.id())
            {
                return Err(conflict(
                    "MacAddressInUse",
                    format!("The mac address {mac} is in use on network {}.", self.network_id),
                ));
            }
            self.mac_address = mac;
        }
        for pair in self.address_pairs.iter_mut().filter(|pair| pair.given("mac_address").is_none())
        {
            pair["mac_address"] = self.mac_address.as_str().into();
        }
        for option in body.items("extra_dhcp_opts") {
            let mut entry = json!({"ip_version": 4});
            entry.merge(option.clone());
            self.dhcp_options.retain(|old| {
                (&old["opt_name"], &old["ip_version"]) != (&entry["opt_name"], &entry["ip_version"])
            });
            self.dhcp_options.extend(entry.given("opt_value").is_some().then_some(entry));
        }
        self.security_groups.sort();
        self.security_groups.dedup();
        self.security_groups
            .iter()
            .try_for_each(|id| visible::<SecurityGroup>(db, caller, id).map(drop))?;
        self.check_security(body)
    }

    /// A new list of addresses must name each one that a floating IP leads to. An entry with
    /// only its subnet will not do, though it would keep the address.
    fn check_floating_ips(&self, db: &Db, wanted: &[Value]) -> Result<(), Refusal> {
        let bound = db.find::<FloatingIp>("port_id", self.id());
        let mut targets = bound.iter().filter_map(|it| it.association.as_ref());
        match targets.find(|to| !wanted.iter().any(|ip| ip.read("ip_address") == Some(to.address)))
        {
            Some(to) => Err(bad_request(
                "port",
                format!(
                    "The fixed_ips of port {} must keep {}, which has a floating IP",
                    self.id(),
                    to.address
                ),
            )),
            None => Ok(()),
        }
    }

    fn check_security(&self, body: &Value) -> Result<(), Refusal> {
        if self.port_security_enabled {
            Ok(())
        } else if !self.address_pairs.is_empty() {
            Err(conflict(
                "AddressPairAndPortSecurityRequired",
                "Port Security must be enabled in order to have allowed address pairs on a port.",
            ))
        } else if !body.items("security_groups").is_empty() {
            let message = "Port security must be enabled and port must have an IP address in order to use security groups.";
            Err(Refusal::bad_request(message).kind("PortSecurityAndIPRequiredForSecurityGroups"))
        } else if !self.security_groups.is_empty() {
            Err(conflict(
                "PortSecurityPortHasSecurityGroup",
                "Port has security group associated. Cannot disable port security until it is removed.",
            ))
        } else {
            Ok(())
        }
    }
}

impl Resource for Port {
    const WRAPPER: &'static str = "port";
    const NOUN: &'static str = "Port";
    const FIELDS: &'static [Field] = &[
        optional("name", TEXT),
        required("network_id", UUID).fixed(),
        optional("admin_state_up", Shape::Flag),
        optional("mac_address", MAC),
        optional("fixed_ips", FIXED_IPS),
        optional("device_id", TEXT),
        optional("device_owner", TEXT),
        optional("qos_policy_id", crate::wire::schema::UUID_OR_NULL),
        optional("port_security_enabled", Shape::Flag),
        optional("security_groups", Shape::Nullable(&Shape::List(&UUID, MANY))),
        optional("allowed_address_pairs", Shape::Nullable(&Shape::List(&PAIR, 10))),
        optional("extra_dhcp_opts", Shape::Nullable(&Shape::List(&DHCP_OPTION, 1000))),
        optional("binding:vnic_type", Shape::Choice(VNIC_TYPES)),
        optional("binding:host_id", TEXT).admin(),
        // Neutron accepts these for a new port, and does not keep them.
        optional("tags", Shape::List(&WORD, MANY)).fixed(),
    ];
    const FILTERS: &'static str = "name network_id status admin_state_up mac_address fixed_ips device_id device_owner \
        security_groups port_security_enabled binding:vnic_type binding:host_id";
    const INDEXED: &'static [&'static str] =
        &["device_id", "mac_address", "description", "tags", "name", "network_id"];

    fn common(&self) -> &Common {
        &self.common
    }

    fn common_mut(&mut self) -> &mut Common {
        &mut self.common
    }

    fn details(&self, _: &Db, caller: &Caller) -> Value {
        let mut view = json!({
            "name": self.common.name,
            "network_id": self.network_id,
            "mac_address": self.mac_address,
            "admin_state_up": self.admin_state_up,
            "status": self.status(),
            "qos_policy_id": self.qos_policy,
            "device_id": self.device_id,
            "device_owner": self.device_owner,
            "fixed_ips": self.fixed_ips,
            "allowed_address_pairs": self.address_pairs,
            "extra_dhcp_opts": self.dhcp_options,
            "security_groups": self.security_groups,
            "binding:vnic_type": self.vnic_type,
            "port_security_enabled": self.port_security_enabled,
        });
        if caller.is_admin() {
            view["binding:host_id"] = self.host.as_str().into();
        }
        view
    }

    fn create(db: &mut Db, caller: &Caller, common: Common, body: &Value) -> Result<Self, Refusal> {
        let network = visible::<Network>(db, caller, &body.string("network_id"))?;
        if !network.is_usable_by(caller) {
            return Err(disallowed::<Self>("create", None));
        }
        Self::check_policy(caller, &network, body, "create")?;
        let mut port = Self::new(db, common, network.id());
        port.port_security_enabled =
            network.port_security_enabled && !body.string("device_owner").starts_with("network:");
        port.assign(db, caller, body)?;
        if port.port_security_enabled && body.get("security_groups").is_none() {
            port.security_groups = vec![SecurityGroup::default_of(db, &port.common.project)];
        }
        let wanted = body.given("fixed_ips").map(|_| body.items("fixed_ips"));
        ipam::assign(db, &mut port, wanted)?;
        Ok(port)
    }

    fn update(&mut self, db: &mut Db, caller: &Caller, body: &Value) -> Result<(), Refusal> {
        Self::check_policy(caller, &db.copy(&self.network_id).unwrap_or_default(), body, "update")?;
        if body.given("mac_address").is_some() && !caller.has_role("manager") {
            return Err(disallowed::<Self>("update", Some("mac_address")));
        }
        self.assign(db, caller, body)?;
        if body.given("fixed_ips").is_some() {
            self.check_floating_ips(db, body.items("fixed_ips"))?;
            ipam::assign(db, self, Some(body.items("fixed_ips")))?;
        }
        Ok(())
    }

    fn delete(&self, db: &mut Db, caller: &Caller) -> Result<(), Refusal> {
        let owner = self.device_owner.as_str();
        if owner.starts_with("compute:") && !caller.is_admin() {
            return Err(disallowed::<Self>("delete", None));
        }
        let has_device = db.get::<super::Router>(&self.device_id).is_some()
            || db.get::<FloatingIp>(&self.device_id).is_some();
        if has_device && [ROUTER_INTERFACE, ROUTER_GATEWAY, FLOATING_IP].contains(&owner) {
            let message = format!(
                "Port {} cannot be deleted directly via the port API: has device owner {owner}.",
                self.id()
            );
            return Err(conflict("ServicePortInUse", message));
        }
        self.discard(db);
        Ok(())
    }
}
