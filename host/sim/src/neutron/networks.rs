//! Networks.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::resource::{Common, Resource};
use super::{Port, Subnet, conflict, invalid};
use crate::state::{Db, Record, key};
use crate::wire::schema::{COUNT, Field, MANY, Shape, TEXT, TEXT_OR_NULL, UUID_OR_NULL, optional};
use crate::wire::{Caller, Fields, Refusal};

/// No agent serves a zone, so no hint can be met.
pub(super) const ZONE_HINTS: Field =
    optional("availability_zone_hints", Shape::List(&TEXT, MANY)).fixed();

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Network {
    pub common: Common,
    pub admin_state_up: bool,
    pub shared: bool,
    pub external: bool,
    pub is_default: bool,
    pub port_security_enabled: bool,
    pub mtu: u32,
    pub network_type: Option<String>,
    pub physical_network: Option<String>,
    pub segmentation_id: Option<u32>,
    pub qos_policy: Option<String>,
}

impl Record for Network {
    const TABLE: &'static str = "networks";

    fn id(&self) -> &str {
        &self.common.id
    }

    fn keys(&self) -> Vec<String> {
        self.common.keys(self.is_public().then(|| key("project", "*")))
    }
}

impl Network {
    /// Whether the caller may put ports on it.
    pub fn is_usable_by(&self, caller: &Caller) -> bool {
        self.shared || caller.owns(&self.common.project)
    }

    /// A tunnel's header takes 50 bytes.
    fn max_mtu(&self) -> u32 {
        if matches!(self.network_type.as_deref(), Some("flat" | "vlan")) { 1500 } else { 1450 }
    }
}

pub(super) fn check_zone_hints(body: &Value) -> Result<(), Refusal> {
    match body.items(ZONE_HINTS.name).first().and_then(Value::as_str) {
        Some(zone) => {
            Err(Refusal::missing("AvailabilityZone", zone).kind("AvailabilityZoneNotFound"))
        }
        None => Ok(()),
    }
}

impl Resource for Network {
    const WRAPPER: &'static str = "network";
    const NOUN: &'static str = "Network";
    const FIELDS: &'static [Field] = &[
        optional("name", TEXT),
        optional("admin_state_up", Shape::Flag),
        optional("shared", Shape::Flag).admin(),
        optional("router:external", Shape::Flag).admin(),
        optional("is_default", Shape::Flag).admin(),
        optional("port_security_enabled", Shape::Flag),
        optional("mtu", COUNT),
        optional("provider:network_type", TEXT).admin().fixed(),
        optional("provider:physical_network", TEXT_OR_NULL).admin().fixed(),
        optional("provider:segmentation_id", Shape::Nullable(&COUNT)).admin(),
        optional("qos_policy_id", UUID_OR_NULL),
        ZONE_HINTS,
    ];
    const FILTERS: &'static str = "name status admin_state_up shared router:external is_default mtu \
        port_security_enabled provider:network_type provider:physical_network provider:segmentation_id qos_policy_id";

    fn common(&self) -> &Common {
        &self.common
    }

    fn common_mut(&mut self) -> &mut Common {
        &mut self.common
    }

    fn is_public(&self) -> bool {
        self.shared || self.external
    }

    fn details(&self, db: &Db, caller: &Caller) -> Value {
        let subnets: Vec<_> = db
            .find::<Subnet>("network_id", self.id())
            .iter()
            .map(|one| one.id().to_owned())
            .collect();
        let mut view = json!({
            "name": self.common.name,
            "status": "ACTIVE",
            "admin_state_up": self.admin_state_up,
            "mtu": self.mtu,
            "subnets": subnets,
            "shared": self.shared,
            "router:external": self.external,
            "is_default": self.is_default,
            "port_security_enabled": self.port_security_enabled,
            "availability_zone_hints": [],
            "availability_zones": [],
            "qos_policy_id": self.qos_policy,
            "l2_adjacency": db.find::<Subnet>("network_id", self.id()).iter().all(|it| it.segment.is_none()),
            "ipv4_address_scope": null,
            "ipv6_address_scope": null,
        });
        if caller.is_admin() {
            view["provider:network_type"] = self.network_type.as_deref().unwrap_or("vxlan").into();
            view["provider:physical_network"] = json!(self.physical_network);
            view["provider:segmentation_id"] = json!(self.segmentation_id);
        }
        view
    }

    fn create(db: &mut Db, caller: &Caller, common: Common, body: &Value) -> Result<Self, Refusal> {
        check_zone_hints(body)?;
        let mut network = Self {
            common,
            admin_state_up: true,
            port_security_enabled: true,
            network_type: body.read("provider:network_type"),
            physical_network: body.read("provider:physical_network"),
            segmentation_id: body.read("provider:segmentation_id"),
            ..Self::default()
        };
        network.update(db, caller, body)?;
        Ok(network)
    }

    fn update(&mut self, db: &mut Db, caller: &Caller, body: &Value) -> Result<(), Refusal> {
        if let Some(id) = body.get("qos_policy_id") {
            self.qos_policy = crate::plain::neutron::named(db, caller, "qos_policies", id)?;
        }
        body.assign("provider:segmentation_id", &mut self.segmentation_id);
        let is_twin = |other: std::sync::Arc<Self>| {
            other.id() != self.id()
                && (&other.network_type, &other.physical_network, other.segmentation_id)
                    == (&self.network_type, &self.physical_network, self.segmentation_id)
        };
        if self.physical_network.is_some() && db.all::<Self>().any(is_twin) {
            return Err(conflict(
                "VlanIdInUse",
                "Unable to create the network. The physical network or its VLAN is in use.",
            ));
        }
        body.assign("admin_state_up", &mut self.admin_state_up);
        body.assign("shared", &mut self.shared);
        body.assign("router:external", &mut self.external);
        body.assign("is_default", &mut self.is_default);
        body.assign("port_security_enabled", &mut self.port_security_enabled);
        body.assign("mtu", &mut self.mtu);
        match self.mtu {
            0 => self.mtu = self.max_mtu(),
            mtu if mtu > self.max_mtu() => {
                return Err(invalid(format!(
                    "Requested MTU is too big, maximum is {}",
                    self.max_mtu()
                )));
            }
            _ => {}
        }
        for subnet in db.find::<Subnet>("network_id", self.id()) {
            db.edit(subnet.id(), |subnet: &mut Subnet| {
                (subnet.shared, subnet.external) = (self.shared, self.external)
            });
        }
        Ok(())
    }

    fn delete(&self, db: &mut Db, caller: &Caller) -> Result<(), Refusal> {
        if let Some(port) = db.first::<Port>("network_id", self.id()) {
            let (id, port) = (self.id(), port.id());
            let reason = format!(
                "There are one or more ports still in use on the network, id for these ports is: {port}"
            );
            return Err(conflict(
                "NetworkInUse",
                format!("Unable to complete operation on network {id}. {reason}."),
            ));
        }
        for subnet in db.find::<Subnet>("network_id", self.id()) {
            subnet.delete(db, caller)?;
        }
        db.remove::<Self>(self.id());
        Ok(())
    }
}
