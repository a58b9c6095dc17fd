//! The rules of security groups: when two are the same, and how a group gets
//! from one set to another.

use std::net::IpAddr;

use cresset_sdk::prelude::*;

use crate::{PORT, RULE, SECURITY_GROUP, object, ports};

/// What a type that owns a security group needs.
pub const GROUP_RIGHTS: Capability = Capability::all(&[
    SECURITY_GROUP.manage(),
    SECURITY_GROUP.look_up(),
    SECURITY_GROUP.allow("PUT", "/{own:security_group}"),
    RULE.allow("GET POST", ""),
    RULE.allow("DELETE", "/{related:security_group_rule}"),
    PORT.allow_list(),
]);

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
        let description = object::given(&self.traffic.description);
        self.clashes_with(live)
            && self.prefix() == live.prefix()
            && description.is_none_or(|_| description == live.traffic.description.as_deref())
    }

    fn meaning(&self) -> impl PartialEq {
        let Traffic { direction, ethertype, port_range_min, port_range_max, .. } = &self.traffic;
        let name = object::given(&self.protocol).map(str::to_ascii_lowercase);
        let protocol =
            match name.as_deref().map(|name| protocol_number(name).ok_or(name.to_owned())) {
                Some(Ok(1)) if ethertype == "IPv6" => Some(Ok(58)),
                other => other,
            };
        let ports = Some((*port_range_min, *port_range_max));
        let ports = ports.filter(|ports| !matches!(ports, (None, None) | (Some(1), Some(65535))));
        let prefix = self.prefix().filter(|(_, length)| *length > 0);
        let groups = (object::given(&self.remote_group_id), &self.remote_address_group_id);
        (direction, ethertype, protocol, ports, prefix, groups)
    }

    /// The network bits of the remote prefix, and how many they are.
    fn prefix(&self) -> Option<(u128, u32)> {
        let text = object::given(&self.traffic.remote_ip_prefix)?;
        let (address, length) = text.split_once('/').unwrap_or((text, ""));
        let (bits, width) = match address.parse() {
            Ok(IpAddr::V4(address)) => (u128::from(address.to_bits()), u32::BITS),
            Ok(IpAddr::V6(address)) => (address.to_bits(), u128::BITS),
            // It must not pass for "anywhere". Neutron will say what is wrong with it.
            Err(_) => return Some((0, u32::MAX)),
        };
        let length = length.parse().unwrap_or(width);
        Some((bits.checked_shr(width.saturating_sub(length)).unwrap_or(0), length))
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

/// Gives the id of the group at a rule's other end.
pub type Peer = fn(&str) -> Result<String>;

/// A [`Peer`] for rules that are only compared, whose group may be gone by now.
pub fn peer_if_found(name_or_id: &str) -> Result<String> {
    let id = ports::security_group_id(name_or_id).unless(ErrorKind::NotFound)?;
    Ok(id.unwrap_or_else(|| name_or_id.to_owned()))
}

/// The rules that a group has now, each with its id.
pub fn live(group: &str) -> Result<Vec<(String, Rule)>> {
    let read = |body: &Value| Ok((body.text("id").to_owned(), Rule::from_value(body)?));
    RULE.list(&[("security_group_id", group)])?.iter().map(read).collect()
}

/// The rules with Neutron's default of letting everything out, unless one of
/// them is for egress, and with no repeats.
fn complete(rules: &[Rule]) -> Vec<Rule> {
    let all_out = ["IPv4", "IPv6"].map(|ethertype| {
        let (direction, ethertype) = ("egress".to_owned(), ethertype.to_owned());
        Rule { traffic: Traffic { direction, ethertype, ..Traffic::default() }, ..Rule::default() }
    });
    let defaults = if rules.iter().any(Rule::is_egress) { &[] } else { &all_out[..] };
    distinct(rules.iter().chain(defaults))
}

fn distinct<'a>(rules: impl Iterator<Item = &'a Rule>) -> Vec<Rule> {
    let mut kept = Vec::<Rule>::new();
    for rule in rules {
        if !kept.iter().any(|earlier| earlier.clashes_with(rule)) {
            kept.push(rule.clone());
        }
    }
    kept
}

/// Gives a new group its rules. The cloud's default ones stay, but for those
/// for egress if any of these is.
pub fn fill(group: &str, rules: &[Rule]) -> Result<()> {
    if rules.is_empty() {
        return Ok(());
    }
    let own_egress = rules.iter().any(Rule::is_egress);
    apply(group, &distinct(rules.iter()), |rule| own_egress && rule.is_egress())
}

/// Takes a group from its `old` rules to the `new`, leaving alone those that stay.
pub fn replace(group: &str, old: &[Rule], new: &[Rule]) -> Result<()> {
    let old = complete(old);
    let was_own = |rule: &Rule| old.iter().any(|old| old.is_met_by(rule));
    apply(group, &complete(new), |rule| is_stray(rule) || was_own(rule))
}

/// A rule that is a resource of its own always has a description, so one
/// without is the group's to remove.
fn is_stray(rule: &Rule) -> bool {
    object::given(&rule.traffic.description).is_none()
}

/// Adds before it removes, so that traffic which both sets allow never stops.
fn apply(group: &str, wanted: &[Rule], removable: impl Fn(&Rule) -> bool) -> Result<()> {
    let mut present = live(group)?;
    let is_in = |rule: &Rule, all: &[(String, Rule)]| all.iter().any(|(_, it)| rule.is_met_by(it));
    let missing: Vec<&Rule> = wanted.iter().filter(|rule| !is_in(rule, &present)).collect();
    present.retain(|(_, rule)| !wanted.iter().any(|wanted| wanted.is_met_by(rule)));
    let (in_the_way, others): (Vec<_>, Vec<_>) =
        present.iter().partition(|(_, rule)| missing.iter().any(|new| new.clashes_with(rule)));
    let remove = |(id, _): &(String, Rule)| RULE.at(id).request(Method::Delete, "").remove();

    in_the_way.into_iter().try_for_each(remove)?;
    if !missing.is_empty() {
        let all: Value = missing.iter().map(|rule| rule.fields(group)).collect();
        // One request makes all of them or none.
        RULE.request(Method::Post).json(&json!({"security_group_rules": all})).ensure(|| {
            let now = live(group)?;
            Ok(missing.iter().all(|rule| is_in(rule, &now)))
        })?;
    }
    others.into_iter().filter(|(_, rule)| removable(rule)).try_for_each(remove)
}

/// How a group's live rules differ from a template's.
pub struct Difference {
    live: Vec<Rule>,
    /// The live rules that nobody asked for.
    pub strays: Vec<Rule>,
}

impl Difference {
    /// Compares a group with the rules that it should have.
    pub fn of(group: &str, wanted: &[Rule]) -> Result<Self> {
        let live: Vec<Rule> = live(group)?.into_iter().map(|(_, rule)| rule).collect();
        let wanted = complete(wanted);
        let is_wanted = |rule: &Rule| wanted.iter().any(|wanted| wanted.clashes_with(rule));
        let strays =
            live.iter().filter(|rule| is_stray(rule) && !is_wanted(rule)).cloned().collect();
        Ok(Self { live, strays })
    }

    /// Whether the group has a rule to this effect.
    pub fn has(&self, rule: &Rule) -> bool {
        self.live.iter().any(|live| live.clashes_with(rule))
    }
}

/// Deletes the resource's group, and with it the rules.
pub fn delete_group() -> Result<()> {
    object::delete_unless_in_use(&SECURITY_GROUP, |group| {
        object::ports_with("security_groups", group.id())
    })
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
    fn an_egress_rule_displaces_the_default_ones() {
        let ssh = rule(json!({"protocol": "tcp"}));
        assert_eq!(complete(&[ssh.clone(), ssh.clone()]).len(), 3);
        let dns = rule(json!({"direction": "egress", "protocol": "udp"}));
        assert_eq!(complete(&[ssh.clone(), dns.clone()]), [ssh, dns]);
    }
}
