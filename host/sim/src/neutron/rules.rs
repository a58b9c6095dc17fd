//! The rules of security groups.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::resource::{Common, Resource, owned, visible};
use super::{SecurityGroup, conflict};
use crate::state::{Db, Record, key};
use crate::wire::schema::{CIDR, Field, IP, Shape, TEXT, UUID, UUID_OR_NULL, optional, required};
use crate::wire::{Caller, Fields, Refusal};

const PORT: Shape = Shape::Nullable(&Shape::Int(0, 65_535));
const PREFIX: Shape = Shape::Either(&CIDR, &Shape::Either(&IP, &Shape::Choice(&[""])));
const ETHERTYPE: Shape = Shape::Matching(
    |text| ["ipv4", "ipv6"].contains(&text.to_lowercase().as_str()),
    "IPv4 or IPv6",
);

const PROTOCOLS: [(&str, u8); 25] = [
    ("hopopt", 0),
    ("icmp", 1),
    ("igmp", 2),
    ("ipip", 4),
    ("tcp", 6),
    ("egp", 8),
    ("udp", 17),
    ("dccp", 33),
    ("ipv6-encap", 41),
    ("ipv6-route", 43),
    ("ipv6-frag", 44),
    ("rsvp", 46),
    ("gre", 47),
    ("esp", 50),
    ("ah", 51),
    ("ipv6-icmp", 58),
    ("icmpv6", 58),
    ("ipv6-nonxt", 59),
    ("ipv6-opts", 60),
    ("ospf", 89),
    ("vrrp", 112),
    ("pgm", 113),
    ("sctp", 132),
    ("udplite", 136),
    ("ip", 0),
];
const ICMP: [u8; 2] = [1, 58];
const WITH_PORTS: [u8; 5] = [6, 17, 33, 132, 136];
const IPV6_ONLY: [u8; 6] = [41, 43, 44, 58, 59, 60];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Rule {
    pub common: Common,
    group: String,
    in_default_group: bool,
    direction: String,
    is_v6: bool,
    protocol: Option<String>,
    low: Option<u16>,
    high: Option<u16>,
    prefix: Option<String>,
    remote_group: Option<String>,
}

impl Record for Rule {
    const TABLE: &'static str = "security group rules";

    fn id(&self) -> &str {
        &self.common.id
    }

    fn keys(&self) -> Vec<String> {
        let remote = self.remote_group.iter().map(|group| key("remote_group_id", group));
        self.common.keys(
            remote.chain([key("security_group_id", &self.group), key("meaning", self.meaning())]),
        )
    }
}

fn protocol_number(protocol: &str) -> Option<u8> {
    protocol.parse().ok().or_else(|| Some(PROTOCOLS.iter().find(|(name, _)| *name == protocol)?.1))
}

fn refuse(kind: &str, message: impl Into<String>) -> Result<(), Refusal> {
    Err(Refusal::bad_request(message).kind(kind))
}

impl Rule {
    /// Every group lets all traffic out. The default group also lets its own members in.
    pub(super) fn add_defaults(db: &mut Db, group: &SecurityGroup) {
        let directions = [("egress", None)]
            .into_iter()
            .chain(group.is_default.then(|| ("ingress", Some(group.id()))));
        for ((direction, remote), is_v6) in
            directions.flat_map(|direction| [(direction, false), (direction, true)])
        {
            db.put(Self {
                common: Common::new(db, &group.common.project),
                group: group.id().into(),
                in_default_group: group.is_default,
                direction: direction.into(),
                is_v6,
                remote_group: remote.map(str::to_owned),
                ..Self::default()
            });
        }
    }

    fn network(&self) -> Option<IpNet> {
        Some(self.prefix.as_ref()?.parse::<IpNet>().ok()?.trunc())
    }

    /// The same for two rules that are duplicates.
    fn meaning(&self) -> String {
        let (protocol, network) =
            (self.protocol.as_deref().and_then(protocol_number), self.network());
        let peer =
            network.filter(|network| network.prefix_len() > 0).map(|network| network.to_string());
        json!([
            self.group,
            self.direction,
            self.is_v6,
            protocol,
            self.low,
            self.high,
            peer,
            self.remote_group
        ])
        .to_string()
    }

    fn check(&self) -> Result<(), Refusal> {
        if self.prefix.is_some() && self.remote_group.is_some() {
            return refuse(
                "SecurityGroupMultipleRemoteEntites",
                "Only one of remote_ip_prefix and remote_group_id may be provided.",
            );
        }
        if let Some(network) =
            self.network().filter(|network| network.addr().is_ipv6() != self.is_v6)
        {
            return refuse(
                "SecurityGroupRuleParameterConflict",
                format!("Conflicting value ethertype for CIDR {network}"),
            );
        }
        let has_ports = self.low.or(self.high).is_some();
        let Some(name) = &self.protocol else {
            let message = "Must also specify protocol if port range is given.";
            return if has_ports {
                refuse("SecurityGroupProtocolRequiredWithPorts", message)
            } else {
                Ok(())
            };
        };
        match protocol_number(name) {
            None => refuse(
                "SecurityGroupRuleInvalidProtocol",
                format!("Security group rule protocol {name} not supported."),
            ),
            Some(number) if IPV6_ONLY.contains(&number) && !self.is_v6 => refuse(
                "SecurityGroupEthertypeConflictWithProtocol",
                format!("Invalid ethertype IPv4 for protocol {name}."),
            ),
            Some(number) if has_ports => self.check_ports(number),
            Some(_) => Ok(()),
        }
    }

    fn check_ports(&self, protocol: u8) -> Result<(), Refusal> {
        match (self.low, self.high) {
            (None, _) if ICMP.contains(&protocol) => {
                refuse("SecurityGroupMissingIcmpType", "An ICMP code needs an ICMP type.")
            }
            (low, high) if ICMP.contains(&protocol) && low.max(high) > Some(255) => {
                refuse("SecurityGroupInvalidIcmpValue", "An ICMP type or code must be 0 to 255.")
            }
            _ if ICMP.contains(&protocol) => Ok(()),
            _ if !WITH_PORTS.contains(&protocol) => {
                refuse("SecurityGroupInvalidProtocolForPort", "This protocol has no ports.")
            }
            (Some(0), _) | (_, Some(0)) => {
                refuse("SecurityGroupInvalidPortValue", "Invalid value for port 0")
            }
            (Some(low), Some(high)) if low <= high => Ok(()),
            _ => refuse(
                "SecurityGroupInvalidPortRange",
                "For TCP/UDP protocols, port_range_min must be <= port_range_max",
            ),
        }
    }

    /// Neutron stores a few things in another form than they are given in.
    fn normalise(&mut self) {
        let number = self.protocol.as_deref().and_then(protocol_number);
        if self.is_v6 && number.is_some_and(|number| ICMP.contains(&number)) {
            let is_numeric =
                self.protocol.as_ref().is_some_and(|protocol| protocol.parse::<u8>().is_ok());
            self.protocol = Some(if is_numeric { "58" } else { "ipv6-icmp" }.into());
        }
        if (self.low, self.high) == (Some(1), Some(u16::MAX)) {
            (self.low, self.high) = (None, None);
        }
    }
}

impl Resource for Rule {
    const WRAPPER: &'static str = "security_group_rule";
    const NOUN: &'static str = "Security group rule";
    const FIELDS: &'static [Field] = &[
        required("security_group_id", UUID).fixed(),
        required("direction", Shape::Choice(&["ingress", "egress"])).fixed(),
        optional("ethertype", ETHERTYPE).fixed(),
        optional("protocol", Shape::Nullable(&Shape::Either(&TEXT, &Shape::Int(0, 255)))).fixed(),
        optional("port_range_min", PORT).fixed(),
        optional("port_range_max", PORT).fixed(),
        optional("remote_ip_prefix", Shape::Nullable(&PREFIX)).fixed(),
        optional("remote_group_id", UUID_OR_NULL).fixed(),
        optional("remote_address_group_id", Shape::Null).fixed(),
    ];
    const FILTERS: &'static str = "security_group_id direction ethertype protocol port_range_min port_range_max \
        remote_ip_prefix remote_group_id normalized_cidr belongs_to_default_sg";
    const INDEXED: &'static [&'static str] = &["security_group_id"];

    fn common(&self) -> &Common {
        &self.common
    }

    fn common_mut(&mut self) -> &mut Common {
        &mut self.common
    }

    fn details(&self, _: &Db, _: &Caller) -> Value {
        json!({
            "security_group_id": self.group,
            "direction": self.direction,
            "ethertype": if self.is_v6 { "IPv6" } else { "IPv4" },
            "protocol": self.protocol,
            "port_range_min": self.low,
            "port_range_max": self.high,
            "remote_ip_prefix": self.prefix,
            "normalized_cidr": self.network().map(|network| network.to_string()),
            "remote_group_id": self.remote_group,
            "remote_address_group_id": null,
            "belongs_to_default_sg": self.in_default_group,
        })
    }

    fn create(db: &mut Db, caller: &Caller, common: Common, body: &Value) -> Result<Self, Refusal> {
        let group =
            owned::<SecurityGroup>(db, caller, &body.string("security_group_id"), "update")?;
        let single =
            body.read::<IpAddr>("remote_ip_prefix").map(|address| IpNet::from(address).to_string());
        let protocol = body
            .given("protocol")
            .map(|given| given.as_str().map_or_else(|| given.to_string(), str::to_lowercase));
        let mut rule = Self {
            common,
            group: group.id().into(),
            in_default_group: group.is_default,
            direction: body.string("direction"),
            is_v6: body.string("ethertype").ends_with('6'),
            protocol: protocol.filter(|name| name != "any"),
            low: body.read("port_range_min"),
            high: body.read("port_range_max"),
            prefix: single.or(body.filled("remote_ip_prefix").map(str::to_owned)),
            remote_group: body.read("remote_group_id"),
        };
        rule.check()?;
        rule.normalise();
        if let Some(remote) = &rule.remote_group {
            visible::<SecurityGroup>(db, caller, remote)?;
        }
        if let Some(twin) = db.first::<Self>("meaning", rule.meaning()) {
            return Err(conflict(
                "SecurityGroupRuleExists",
                format!("Security group rule already exists. Rule id is {}.", twin.id()),
            ));
        }
        Ok(rule)
    }

    fn update(&mut self, _: &mut Db, _: &Caller, _: &Value) -> Result<(), Refusal> {
        Err(Refusal::bad_request("A security group rule cannot be updated."))
    }

    fn delete(&self, db: &mut Db, _: &Caller) -> Result<(), Refusal> {
        db.remove::<Self>(self.id());
        Ok(())
    }
}
