//! Subnets, IPv4 and IPv6.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ipam::{self, Pool};
use super::resource::{Common, Resource, owned};
use super::{Network, Port, bad_request, conflict, invalid};
use crate::state::{Db, Record, key};
use crate::wire::schema::{
    CIDR, COUNT, Field, IP, MANY, Shape, TEXT, UUID, UUID_OR_NULL, optional, required,
};
use crate::wire::{Caller, Fields, Refusal};

const MODE: Shape = Shape::Choice(&["dhcpv6-stateful", "dhcpv6-stateless", "slaac"]);
const POOL: Shape = Shape::Object(&[required("start", IP), required("end", IP)]);
pub(super) const ROUTE: Shape =
    Shape::Object(&[required("destination", CIDR), required("nexthop", IP)]);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Route {
    pub destination: String,
    pub nexthop: IpAddr,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Subnet {
    pub common: Common,
    pub network_id: String,
    #[serde(with = "cidr_text")]
    pub cidr: IpNet,
    pub gateway_ip: Option<IpAddr>,
    pub pools: Vec<Pool>,
    pub enable_dhcp: bool,
    pub dns_nameservers: Vec<IpAddr>,
    pub host_routes: Vec<Route>,
    pub ra_mode: Option<String>,
    pub address_mode: Option<String>,
    pub pool: Option<String>,
    pub segment: Option<String>,
    /// As its network is.
    pub shared: bool,
    pub external: bool,
}

mod cidr_text {
    use ipnet::IpNet;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(cidr: &IpNet, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(cidr)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IpNet, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl Record for Subnet {
    const TABLE: &'static str = "subnets";

    fn id(&self) -> &str {
        &self.common.id
    }

    fn keys(&self) -> Vec<String> {
        let public = self.is_public().then(|| key("project", "*"));
        self.common.keys([key("network_id", &self.network_id)].into_iter().chain(public))
    }
}

impl Subnet {
    pub fn is_v4(&self) -> bool {
        self.cidr.addr().is_ipv4()
    }

    /// Whether a port's address follows from its MAC address.
    pub fn is_automatic(&self) -> bool {
        [&self.ra_mode, &self.address_mode]
            .into_iter()
            .flatten()
            .any(|mode| mode != "dhcpv6-stateful")
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.cidr.contains(&other.cidr) || other.cidr.contains(&self.cidr)
    }

    fn check_modes(&self) -> Result<(), Refusal> {
        let modes: Vec<_> = [&self.ra_mode, &self.address_mode].into_iter().flatten().collect();
        match modes.as_slice() {
            [] => Ok(()),
            _ if self.is_v4() => Err(invalid(
                "ipv6_ra_mode and ipv6_address_mode are not valid when ip_version is 4",
            )),
            _ if !self.enable_dhcp => Err(invalid(
                "ipv6_ra_mode or ipv6_address_mode cannot be set when enable_dhcp is False",
            )),
            [one, other] if one != other => {
                Err(invalid("ipv6_ra_mode and ipv6_address_mode must be the same"))
            }
            _ if self.is_automatic() && self.cidr.prefix_len() != 64 => {
                Err(invalid("EUI-64 addresses need a /64 prefix"))
            }
            _ => Ok(()),
        }
    }

    fn check(&self) -> Result<(), Refusal> {
        self.check_modes()?;
        if self.enable_dhcp && self.cidr.max_prefix_len() - self.cidr.prefix_len() < 2 {
            return Err(invalid(
                "Subnet has a prefix length that is incompatible with DHCP service enabled",
            ));
        }
        if self.dns_nameservers.len() > 5 {
            return Err(Refusal::bad_request("The number of DNS nameservers exceeds the limit 5.")
                .kind("DNSNameServersExhausted"));
        }
        let mut addresses =
            self.gateway_ip.iter().chain(self.host_routes.iter().map(|route| &route.nexthop));
        if let Some(address) = addresses.find(|address| address.is_ipv4() != self.is_v4()) {
            return Err(invalid(format!("'{address}' does not match the ip_version")));
        }
        if self.is_v4()
            && self
                .gateway_ip
                .is_some_and(|ip| self.cidr.contains(&ip) && !ipam::is_host(self.cidr, ip))
        {
            return Err(invalid("Gateway is not valid on subnet"));
        }
        ipam::check_pools(self)
    }

    fn assign(&mut self, body: &Value) {
        body.assign("gateway_ip", &mut self.gateway_ip);
        body.assign("allocation_pools", &mut self.pools);
        body.assign("enable_dhcp", &mut self.enable_dhcp);
        body.assign("dns_nameservers", &mut self.dns_nameservers);
        body.assign("host_routes", &mut self.host_routes);
    }
}

fn requested_cidr(db: &Db, caller: &Caller, body: &Value) -> Result<IpNet, Refusal> {
    if let Some(pool) = body.text("subnetpool_id") {
        return crate::plain::neutron::cut_from_pool(db, caller, pool, body)
            .map_err(|it| it.kind("SubnetPoolNotFound"));
    }
    let cidr = body.text("cidr").and_then(|cidr| cidr.parse::<IpNet>().ok());
    let cidr = cidr.ok_or_else(|| {
        bad_request("subnets", "a subnetpool must be specified in the absence of a cidr")
    })?;
    if body["ip_version"] != if cidr.addr().is_ipv4() { 4 } else { 6 } {
        return Err(invalid(format!(
            "cidr '{cidr}' does not match the ip_version '{}'",
            body["ip_version"]
        )));
    }
    if cidr.prefix_len() == 0 || cidr.addr().is_multicast() || cidr.addr().is_loopback() {
        return Err(invalid(format!("'{cidr}' cannot be a subnet")));
    }
    Ok(cidr.trunc())
}

impl Resource for Subnet {
    const WRAPPER: &'static str = "subnet";
    const NOUN: &'static str = "Subnet";
    const FIELDS: &'static [Field] = &[
        optional("name", TEXT),
        required("network_id", UUID).fixed(),
        required("ip_version", Shape::Int(4, 6)).fixed(),
        optional("cidr", Shape::Nullable(&CIDR)).fixed(),
        optional("subnetpool_id", UUID_OR_NULL).fixed(),
        optional("prefixlen", COUNT).fixed(),
        optional("segment_id", UUID_OR_NULL).admin(),
        optional("gateway_ip", Shape::Nullable(&IP)),
        optional("allocation_pools", Shape::List(&POOL, 1000)),
        optional("enable_dhcp", Shape::Flag),
        optional("dns_nameservers", Shape::Nullable(&Shape::List(&IP, MANY))),
        optional("host_routes", Shape::Nullable(&Shape::List(&ROUTE, 20))),
        optional("ipv6_ra_mode", MODE).fixed(),
        optional("ipv6_address_mode", MODE).fixed(),
    ];
    const FILTERS: &'static str = "name network_id ip_version cidr gateway_ip enable_dhcp subnetpool_id \
        ipv6_ra_mode ipv6_address_mode router:external";
    const INDEXED: &'static [&'static str] = &["network_id"];

    fn common(&self) -> &Common {
        &self.common
    }

    fn common_mut(&mut self) -> &mut Common {
        &mut self.common
    }

    fn is_public(&self) -> bool {
        self.shared || self.external
    }

    fn details(&self, _: &Db, caller: &Caller) -> Value {
        let mut view = json!({
            "name": self.common.name,
            "network_id": self.network_id,
            "ip_version": if self.is_v4() { 4 } else { 6 },
            "cidr": self.cidr.to_string(),
            "gateway_ip": self.gateway_ip,
            "allocation_pools": self.pools,
            "enable_dhcp": self.enable_dhcp,
            "dns_nameservers": self.dns_nameservers,
            "host_routes": self.host_routes,
            "ipv6_ra_mode": self.ra_mode,
            "ipv6_address_mode": self.address_mode,
            "subnetpool_id": self.pool,
            "router:external": self.external,
            "service_types": [],
        });
        if caller.is_admin() {
            view["segment_id"] = json!(self.segment);
        }
        view
    }

    fn create(db: &mut Db, caller: &Caller, common: Common, body: &Value) -> Result<Self, Refusal> {
        let network = owned::<Network>(db, caller, &body.string("network_id"), "create_subnet_on")?;
        let cidr = requested_cidr(db, caller, body)?;
        let mut subnet = Self {
            common,
            network_id: network.id().into(),
            cidr,
            gateway_ip: Some(if cidr.addr().is_ipv4() {
                ipam::hosts(cidr).start
            } else {
                cidr.network()
            }),
            enable_dhcp: true,
            ra_mode: body.read("ipv6_ra_mode"),
            address_mode: body.read("ipv6_address_mode"),
            pool: body.read("subnetpool_id"),
            segment: crate::plain::neutron::named(db, caller, "segments", &body["segment_id"])?,
            shared: network.shared,
            external: network.external,
            ..Self::default()
        };
        subnet.assign(body);
        if body.items("allocation_pools").is_empty() {
            subnet.pools = ipam::default_pools(cidr, subnet.gateway_ip);
        }
        subnet.check()?;
        if db.find::<Self>("network_id", network.id()).iter().any(|other| other.overlaps(&subnet)) {
            let network = network.id();
            return Err(invalid(format!(
                "Requested subnet with cidr: {cidr} for network: {network} overlaps with another subnet"
            )));
        }
        Ok(subnet)
    }

    fn update(&mut self, db: &mut Db, _: &Caller, body: &Value) -> Result<(), Refusal> {
        body.assign("segment_id", &mut self.segment);
        let old_gateway = self.gateway_ip;
        self.assign(body);
        let holder = old_gateway
            .filter(|_| old_gateway != self.gateway_ip)
            .and_then(|ip| ipam::holder(db, self.id(), ip));
        if let Some(port) = holder.filter(|port| port.is_router_interface()) {
            let message =
                format!("The gateway's address is in use by port {}. Unable to update.", port.id());
            return Err(conflict("GatewayIpInUse", message));
        }
        self.check()
    }

    fn delete(&self, db: &mut Db, _: &Caller) -> Result<(), Refusal> {
        for port in db.find::<Port>("subnet", self.id()) {
            if !self.is_automatic() || port.is_router_interface() {
                let reason = "One or more ports have an IP allocation from this subnet";
                return Err(conflict(
                    "SubnetInUse",
                    format!("Unable to complete operation on subnet {}: {reason}.", self.id()),
                ));
            }
            db.edit(port.id(), |port: &mut Port| {
                port.fixed_ips.retain(|ip| ip.subnet_id != self.id())
            });
        }
        db.remove::<ipam::Cursor>(self.id());
        db.remove::<Self>(self.id());
        Ok(())
    }
}
