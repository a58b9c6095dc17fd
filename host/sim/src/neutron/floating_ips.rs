//! Floating IPs.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ports::FLOATING_IP;
use super::resource::{Common, Resource, visible};
use super::{FixedIp, Network, Port, Router, Subnet, bad_request, conflict};
use crate::state::{Db, Record, key};
use crate::wire::schema::{Field, IP, Shape, UUID, UUID_OR_NULL, optional, required};
use crate::wire::{Caller, Fields, Refusal};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FloatingIp {
    pub common: Common,
    pub network_id: String,
    pub address: IpAddr,
    pub association: Option<Association>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Association {
    pub port: String,
    pub address: IpAddr,
    pub router: String,
}

impl Record for FloatingIp {
    const TABLE: &'static str = "floating IPs";

    fn id(&self) -> &str {
        &self.common.id
    }

    fn keys(&self) -> Vec<String> {
        let association = self
            .association
            .iter()
            .flat_map(|to| [key("port_id", &to.port), key("router_id", &to.router)]);
        self.common.keys(association.chain([key("floating_ip_address", self.address)]))
    }
}

impl FloatingIp {
    fn associate(&mut self, db: &Db, port: &Port, wanted: Option<IpAddr>) -> Result<(), Refusal> {
        let fixed = fixed_ip(port, wanted)?;
        let is_rival = |other: &Self| {
            other.id() != self.id()
                && other.network_id == self.network_id
                && other.association.as_ref().is_some_and(|to| to.address == fixed.ip_address)
        };
        if db.find::<Self>("port_id", port.id()).iter().any(|other| is_rival(other)) {
            let (address, port) = (self.address, port.id());
            let message = format!(
                "Cannot associate floating IP {address} with port {port}, as its fixed IP already has a floating IP."
            );
            return Err(conflict("FloatingIPPortAlreadyAssociated", message));
        }
        let interfaces = db.find::<Port>("routes", &fixed.subnet_id);
        let mut routers =
            interfaces.iter().filter_map(|interface| db.get::<Router>(&interface.device_id));
        let router = routers.find(|router| {
            router.gateway(db).is_some_and(|gateway| gateway.network_id == self.network_id)
        });
        let router = router.ok_or_else(|| {
            let unreachable = format!(
                "External network {} is not reachable from subnet {}",
                self.network_id, fixed.subnet_id
            );
            Refusal::not_found(format!(
                "{unreachable}. Therefore, cannot associate Port {} with a Floating IP.",
                port.id()
            ))
            .kind("ExternalGatewayForFloatingIPNotFound")
        })?;
        self.association = Some(Association {
            port: port.id().into(),
            address: fixed.ip_address,
            router: router.id().into(),
        });
        Ok(())
    }
}

fn fixed_ip(port: &Port, wanted: Option<IpAddr>) -> Result<&FixedIp, Refusal> {
    let fits = |ip: &&FixedIp| {
        ip.ip_address.is_ipv4() && wanted.is_none_or(|wanted| wanted == ip.ip_address)
    };
    match port.fixed_ips.iter().filter(fits).collect::<Vec<_>>().as_slice() {
        [only] => Ok(only),
        [] => Err(bad_request(
            "floatingip",
            format!("Port {} does not have such a fixed IPv4 address", port.id()),
        )),
        _ => Err(bad_request(
            "floatingip",
            format!("Port {} has multiple fixed IPv4 addresses. Must provide one", port.id()),
        )),
    }
}

impl Resource for FloatingIp {
    const WRAPPER: &'static str = "floatingip";
    const NOUN: &'static str = "Floating IP";
    const FIELDS: &'static [Field] = &[
        required("floating_network_id", UUID).fixed(),
        optional("subnet_id", UUID_OR_NULL).fixed(),
        optional("floating_ip_address", Shape::Nullable(&IP)).fixed().admin(),
        optional("port_id", UUID_OR_NULL),
        optional("fixed_ip_address", Shape::Nullable(&IP)),
    ];
    const FILTERS: &'static str =
        "floating_network_id floating_ip_address port_id fixed_ip_address router_id status";
    const INDEXED: &'static [&'static str] = &["floating_ip_address", "port_id"];

    fn common(&self) -> &Common {
        &self.common
    }

    fn common_mut(&mut self) -> &mut Common {
        &mut self.common
    }

    fn details(&self, db: &Db, _: &Caller) -> Value {
        let to = self.association.as_ref();
        let port_details = to.and_then(|to| db.get::<Port>(&to.port)).map(|port| {
            json!({
                "name": port.common.name,
                "network_id": port.network_id,
                "mac_address": port.mac_address,
                "admin_state_up": port.admin_state_up,
                "status": port.status(),
                "device_id": port.device_id,
                "device_owner": port.device_owner,
            })
        });
        json!({
            "floating_ip_address": self.address,
            "floating_network_id": self.network_id,
            "router_id": to.map(|to| &to.router),
            "port_id": to.map(|to| &to.port),
            "fixed_ip_address": to.map(|to| to.address),
            // As on a cloud with no L3 agent, so that no client comes to wait for ACTIVE.
            "status": "DOWN",
            "qos_policy_id": null,
            "port_details": port_details,
        })
    }

    fn create(db: &mut Db, caller: &Caller, common: Common, body: &Value) -> Result<Self, Refusal> {
        let network = visible::<Network>(db, caller, &body.string("floating_network_id"))?;
        let unfit =
            |problem| bad_request("floatingip", format!("Network {} {problem}", network.id()));
        if !network.external {
            return Err(unfit("is not a valid external network"));
        }
        if !db.find::<Subnet>("network_id", network.id()).iter().any(|subnet| subnet.is_v4()) {
            return Err(unfit("does not contain any IPv4 subnet"));
        }
        let request =
            [json!({"subnet_id": body["subnet_id"], "ip_address": body["floating_ip_address"]})];
        let is_chosen = body.given("subnet_id").or(body.given("floating_ip_address")).is_some();
        let port = Port::internal(
            db,
            "",
            network.id(),
            (FLOATING_IP, &common.id),
            is_chosen.then_some(&request),
        )?;
        let address = fixed_ip(&port, None)?.ip_address;
        let mut floating_ip =
            Self { common, network_id: network.id().into(), address, association: None };
        floating_ip.update(db, caller, body)?;
        Ok(floating_ip)
    }

    fn update(&mut self, db: &mut Db, caller: &Caller, body: &Value) -> Result<(), Refusal> {
        match (body.text("port_id"), body.read("fixed_ip_address")) {
            (Some(port), wanted) => self.associate(db, &*visible(db, caller, port)?, wanted)?,
            (None, Some(_)) => {
                return Err(bad_request(
                    "floatingip",
                    "fixed_ip_address cannot be specified without a port_id",
                ));
            }
            (None, None) if body.get("port_id").is_some() || *body == json!({}) => {
                self.association = None
            }
            (None, None) => {}
        }
        Ok(())
    }

    fn delete(&self, db: &mut Db, _: &Caller) -> Result<(), Refusal> {
        db.remove_all::<Port>("device_id", self.id());
        db.remove::<Self>(self.id());
        Ok(())
    }
}
