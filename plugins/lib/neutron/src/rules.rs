//! The rules of security groups, and when two are the same.

use cresset_sdk::prelude::*;

use crate::RULE;
use crate::marks::Markers;
use crate::range::Range;

/// The names that Neutron knows, with their numbers.
const PROTOCOLS: [(&str, u8); 22] = [
    ("ah", 51),
    ("dccp", 33),
    ("egp", 8),
    ("esp", 50),
    ("gre", 47),
    ("icmp", 1),
    ("icmpv6", 58),
    ("igmp", 2),
    ("ipv6-encap", 41),
    ("ipv6-frag", 44),
    ("ipv6-icmp", 58),
    ("ipv6-nonxt", 59),
    ("ipv6-opts", 60),
    ("ipv6-route", 43),
    ("ospf", 89),
    ("pgm", 113),
    ("rsvp", 46),
    ("sctp", 132),
    ("tcp", 6),
    ("udp", 17),
    ("udplite", 136),
    ("vrrp", 112),
];

/// The number of a protocol that is given by name or by number.
pub fn protocol_number(protocol: &str) -> Option<u8> {
    let named = PROTOCOLS.iter().find(|(name, _)| *name == protocol);
    named.map(|(_, number)| *number).or_else(|| protocol.parse().ok())
}

/// Refuses a protocol that Neutron does not know.
pub fn check_protocol(draft: &Draft, path: &str) -> Result<()> {
    match draft.known::<String>(path)? {
        Some(protocol) if !protocol.is_empty() && protocol_number(&protocol).is_none() => {
            let names = PROTOCOLS.map(|(name, _)| name).join(", ");
            let place = path.trim_start_matches('/').replace('/', ".");
            let help = format!("give a number from 0 to 255 or one of {names}");
            Err(Error::invalid(format!("{place}: unknown protocol {protocol:?}; {help}")))
        }
        _ => Ok(()),
    }
}

/// Which packets a rule is about, as the two Neutron types write it.
#[derive(Debug, Clone, Default, PartialEq, Properties)]
pub struct Traffic {
    /// Whether the rule is for packets that come in or go out.
    #[property(default = "ingress", one_of = ["ingress", "egress"])]
    pub direction: String,
    /// The version of IP.
    #[property(default = "IPv4", one_of = ["IPv4", "IPv6"])]
    pub ethertype: String,
    /// The first port, or for ICMP the type. Default: all.
    #[property(range(min = 0, max = 65535))]
    pub port_range_min: Option<u16>,
    /// The last port, or for ICMP the code. Default: all.
    #[property(range(min = 0, max = 65535))]
    pub port_range_max: Option<u16>,
    /// The addresses at the other end, in CIDR form. Default: all.
    #[property(custom = "net_cidr")]
    pub remote_ip_prefix: Option<String>,
    /// A note on the rule.
    pub description: Option<String>,
}

/// A rule in Neutron's terms.
#[derive(Debug, Clone, Default, PartialEq, Properties)]
pub struct Rule {
    /// Most of it.
    #[property(flatten)]
    pub traffic: Traffic,
    /// A name or a number. None: all.
    pub protocol: Option<String>,
    /// The id of the group at the other end.
    pub remote_group_id: Option<String>,
    /// The id of an address group at the other end. No template can give one.
    pub remote_address_group_id: Option<String>,
}

impl Rule {
    /// Whether Neutron would refuse to have both in one group.
    pub fn clashes_with(&self, other: &Self) -> bool {
        self.meaning() == other.meaning()
    }

    /// Whether a live rule is this one as written, so that it need not be made again.
    pub fn is_met_by(&self, live: &Self) -> bool {
        self.clashes_with(live) && self.wording() == live.wording()
    }

    /// Its description, which may be empty.
    pub fn description(&self) -> &str {
        self.traffic.description.as_deref().unwrap_or_default()
    }

    /// The key of its claim in a group.
    pub fn key(&self, group: &str) -> String {
        format!("neutron:rule:{group}:{}", self.meaning())
    }

    /// Its claim in a group.
    pub fn claim(&self, group: &str) -> Claim {
        Claim::new(self.key(group), self.wording())
    }

    /// What a tag is about that marks it as a resource of its own. Neutron has no tags for
    /// rules, so the tag is on the group.
    pub fn subject(&self) -> String {
        format!("{} {}", self.meaning(), self.description())
    }

    /// The tag that marks it in the body of a group.
    pub fn tag_in<'a>(&self, group: &'a Value, markers: &Markers) -> Option<&'a str> {
        let subject = self.subject();
        let mut tags = group.items("tags").iter().filter_map(Value::as_str);
        tags.find(|tag| markers.is_about(tag, &subject))
    }

    /// What Neutron tells rules apart by. Tags in clouds are made from it, so it must not change.
    fn meaning(&self) -> String {
        let Traffic { direction, ethertype, port_range_min, port_range_max, .. } = &self.traffic;
        let name = crate::given(&self.protocol).unwrap_or_default().to_ascii_lowercase();
        let protocol = match protocol_number(&name) {
            Some(1) if ethertype == "IPv6" => "58".to_owned(),
            Some(number) => number.to_string(),
            None => name,
        };
        let number = |port: &Option<u16>| port.map(|port| port.to_string()).unwrap_or_default();
        let ports = match (port_range_min, port_range_max) {
            (None, None) | (Some(1), Some(u16::MAX)) => String::new(),
            (min, max) => format!("{}-{}", number(min), number(max)),
        };
        let prefix = Some(self.prefix()).filter(|it| !it.ends_with("/0")).unwrap_or_default();
        let groups = [&self.remote_group_id, &self.remote_address_group_id];
        let [group, addresses] = groups.map(|id| id.as_deref().unwrap_or_default());
        format!("{direction},{ethertype},{protocol},{ports},{prefix},{group},{addresses}")
    }

    /// What else a user sees of it.
    fn wording(&self) -> String {
        format!("{},{}", self.prefix(), self.description())
    }

    /// The remote prefix in one spelling. One that cannot be read is for Neutron to refuse.
    fn prefix(&self) -> String {
        let text = self.traffic.remote_ip_prefix.as_deref().unwrap_or_default();
        Range::parse(text).map_or_else(|| text.to_owned(), |range| range.to_string())
    }

    /// The same rule with no ports if they are 0 to 65535, which Neutron refuses.
    #[must_use]
    pub fn with_whole_range_as_all(mut self) -> Self {
        let Traffic { port_range_min, port_range_max, .. } = &mut self.traffic;
        if (*port_range_min, *port_range_max) == (Some(0), Some(u16::MAX)) {
            (*port_range_min, *port_range_max) = (None, None);
        }
        self
    }

    /// Whether it is for packets that go out.
    pub fn is_egress(&self) -> bool {
        self.traffic.direction == "egress"
    }

    /// The fields that make it in a group.
    pub fn fields(&self, group: &str) -> Value {
        let mut fields = self.to_value().as_object().cloned().unwrap_or_default();
        fields.retain(|_, value| value != "");
        fields.insert("security_group_id".to_owned(), group.into());
        fields.into()
    }
}

/// A rule that a group has.
pub struct Live {
    /// Neutron's id.
    pub id: String,
    /// The rule, without any marker.
    pub rule: Rule,
    /// Whether its description ends in a marker, as that of a resource does which has no
    /// [tag](Rule::tag_in).
    pub is_marked: bool,
}

impl Live {
    /// Reads a rule's body.
    pub fn read(body: &Value) -> Result<Self> {
        let mut rule = Rule::from_value(body)?;
        let rest = match body.text("description") {
            "" => None,
            description => Markers::default().strip(description),
        };
        if let Some(rest) = rest {
            rule.traffic.description = Some(rest.to_owned());
        }
        Ok(Self { id: body.text("id").to_owned(), rule, is_marked: rest.is_some() })
    }

    /// Deletes the rule.
    pub fn remove(&self) -> Result<()> {
        RULE.at(&self.id).request(Method::Delete, "").remove()
    }
}

/// The rules that a group has now.
pub fn live(group: &str) -> Result<Vec<Live>> {
    RULE.list(&[("security_group_id", group)])?.iter().map(Live::read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(fields: Value) -> Rule {
        Rule::from_value(&fields).unwrap()
    }

    #[test]
    fn rules_that_neutron_takes_for_one_clash() {
        let tcp = |min: u16, max: u16| json!({"protocol": "tcp", "port_range_min": min, "port_range_max": max});
        let from = |prefix: &str| json!({"remote_ip_prefix": prefix});
        for (a, b, clash) in [
            (json!({"protocol": "TCP"}), json!({"protocol": "6"}), true),
            (tcp(1, 65535), json!({"protocol": "tcp"}), true),
            (from("0.0.0.0/0"), json!({}), true),
            (from("10.1.2.3"), from("10.1.2.3/32"), true),
            (from("10.1.2.3/8"), from("10.0.0.0/8"), true),
            (from("10.0.0.0/8"), from("10.0.0.0/9"), false),
            (from("nonsense"), json!({}), false),
            (tcp(22, 22), tcp(22, 23), false),
            (json!({"remote_group_id": "g"}), json!({}), false),
            (json!({"direction": "egress"}), json!({}), false),
        ] {
            assert_eq!(rule(a.clone()).clashes_with(&rule(b.clone())), clash, "{a} {b}");
        }
    }

    #[test]
    fn a_rule_with_another_description_has_the_same_key_and_is_made_again() {
        let plain = rule(json!({"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}));
        let mut noted = plain.clone();
        noted.traffic.description = Some("admins".into());
        assert_eq!(plain.key("g"), "neutron:rule:g:ingress,IPv4,6,22-22,,,");
        assert_eq!(noted.key("g"), plain.key("g"));
        assert!(!plain.is_met_by(&noted) && !noted.is_met_by(&plain));
    }
}
