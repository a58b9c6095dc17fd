//! `OS::Neutron::Subnet`.

#![cfg_attr(not(test), no_main)]

use std::net::IpAddr;

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{defaults, object, references};
use neutron::range::{self, Range};
use neutron::{NETWORK, SEGMENT, SUBNET, SUBNET_POOL, blockers, given, order};

const MODES: [&str; 2] = ["ipv6_ra_mode", "ipv6_address_mode"];

/// A range of addresses on a network.
#[derive(Properties)]
struct Subnet {
    /// The name or id of the network. Required.
    #[property(refers = NETWORK, field = "network_id")]
    network: Option<String>,
    /// An older name for `network`.
    #[property(custom = "neutron.network", hidden = "Use network.", local)]
    network_id: Option<String>,
    /// The range, in CIDR form. Give this or `subnetpool`.
    #[property(custom = "net_cidr")]
    cidr: Option<String>,
    /// The name or id of a pool to take the range from.
    #[property(refers = SUBNET_POOL, field = "subnetpool_id")]
    subnetpool: Option<String>,
    /// The prefix length of the range to take from the pool.
    #[property(range(min = 0))]
    prefixlen: Option<u32>,
    /// The version of IP.
    #[property(default = 4, one_of = [4, 6])]
    ip_version: u32,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// The gateway's address. Default, or `auto`: the range's first. Empty or null: none.
    #[property(update_allowed, unwatched)]
    gateway_ip: Option<String>,
    /// Whether addresses are handed out by DHCP.
    #[property(default = true, update_allowed)]
    enable_dhcp: bool,
    /// The addresses of name servers, in order of preference.
    #[property(type = "list", default = [], update_allowed)]
    dns_nameservers: Vec<String>,
    /// The addresses that ports may be given. Default: all but the gateway's.
    #[property(update_allowed, unwatched)]
    allocation_pools: Option<Vec<Pool>>,
    /// Routes that DHCP announces.
    #[property(update_allowed)]
    host_routes: Vec<Route>,
    /// How the router advertises an IPv6 subnet.
    ipv6_ra_mode: Option<Ipv6Mode>,
    /// How ports on an IPv6 subnet get their addresses.
    ipv6_address_mode: Option<Ipv6Mode>,
    /// The name or id of its segment of a routed network. Once set, it cannot change.
    #[property(refers = SEGMENT, field = "segment_id", update_allowed)]
    #[property(unwatched, needs = "segment")]
    segment: Option<String>,
    /// The id of the project that is to own it. For administrators only.
    #[property(owner)]
    tenant_id: Option<String>,
    /// Its tags.
    #[property(update_allowed)]
    tags: Vec<String>,
    /// Further fields for Neutron, sent as they are.
    #[property(default = {}, update_allowed, extra)]
    value_specs: Object,
}

/// A run of addresses.
#[derive(Properties)]
struct Pool {
    /// The first.
    #[property(custom = "ip_addr")]
    start: String,
    /// The last.
    #[property(custom = "ip_addr")]
    end: String,
}

/// A static route.
#[derive(Properties)]
struct Route {
    /// Where it leads, in CIDR form.
    #[property(custom = "net_cidr")]
    destination: String,
    /// The address of the router on the way.
    #[property(custom = "ip_addr")]
    nexthop: String,
}

#[derive(Choice)]
#[property(rename_all = "kebab-case")]
enum Ipv6Mode {
    Dhcpv6Stateful,
    Dhcpv6Stateless,
    Slaac,
}

#[derive(Attributes)]
struct SubnetAttributes {
    /// Its name.
    name: String,
    /// The id of its network.
    network_id: String,
    /// The id of the project that owns it.
    tenant_id: String,
    /// Its range.
    cidr: String,
    /// The version of IP.
    ip_version: u32,
    /// The gateway's address.
    gateway_ip: String,
    /// Whether addresses are handed out by DHCP.
    enable_dhcp: bool,
    /// The addresses that ports may be given.
    allocation_pools: Vec<Value>,
    /// The addresses of its name servers.
    dns_nameservers: Vec<Value>,
    /// The routes that DHCP announces.
    host_routes: Vec<Value>,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Subnet {
    const NAME: &str = "OS::Neutron::Subnet";
    const KIND: Kind = SUBNET;
    const EXTRA_FIELDS: &[&str] = &["description"];
    const CAPABILITIES: &[Capability] = &[neutron::claims::RIGHTS];
    type Attributes = SubnetAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        neutron::require_either_name(draft, "network")?;
        draft.exactly_one(&["cidr", "subnetpool"])?;
        if draft.get("prefixlen") != 0 {
            draft.at_most_one(&["cidr", "prefixlen"])?;
        }
        check_modes(draft)?;
        check_gateway(draft)
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        Ok(order::subnet(draft, &["network", "network_id"]))
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.omit_if("prefixlen", 0);
        fields.omit_if("gateway_ip", "auto");
        if self.gateway_ip.as_deref() == Some("") {
            fields.set("gateway_ip", Value::Null);
        }
        Ok(())
    }

    fn planning(&self, changes: &mut Changes) -> Result<()> {
        if given(&self.segment).is_some() {
            changes.refuse("segment", "Neutron cannot take a subnet off its segment");
        }
        strike_range(changes)
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        Ok(rest::effects_of::<Self>(plan, &[("gateway_ip", &["allocation_pools"])]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let body = object::show(&SUBNET)?;
        if body.is_null() {
            let network = if held { None } else { references::at(&NETWORK, draft, "network")? };
            let cidr = draft.get("cidr").text("");
            return Ok(Vec::from_iter(
                network.and_then(|network| neutron::claims::range(&network, cidr)),
            ));
        }
        let (network, present) = (body.text("network_id"), body.text("gateway_ip"));
        let mut claims = Vec::new();
        let moves = !held
            && !present.is_empty()
            && draft.is_known("gateway_ip")
            && gateway(draft.get("gateway_ip").as_str(), &body)? != present;
        // Neutron changes no gateway address that a router has.
        if moves && neutron::claims::router_at(network, present)?.is_some() {
            claims = neutron::claims::wanted_address(network, present, body.text("id"))?;
        }
        claims.extend(neutron::claims::range(network, body.text("cidr")));
        Ok(claims)
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        if fields.get("gateway_ip").or(fields.get("allocation_pools")).is_some() {
            let body = SUBNET.physical()?.read()?;
            let gateway = gateway(self.gateway_ip.as_deref(), &body)?;
            fields.set("allocation_pools", self.pools(&gateway, &body));
            fields.set("gateway_ip", gateway);
        }
        fields.omit_if("segment", Value::Null);
        Ok(())
    }

    fn delete(&self) -> Result<()> {
        blockers::delete_subnets()
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        self.observe_order(drift);
        self.observe_gateway(drift)
    }
}

impl Subnet {
    /// The pools that the subnet with this body is to have, given its gateway.
    fn pools(&self, gateway: &Value, body: &Value) -> Value {
        if let Some(pools) = self.allocation_pools.as_ref().filter(|pools| !pools.is_empty()) {
            return pools.to_value();
        }
        let pools = Range::parse(body.text("cidr")).map(|it| it.default_pools(gateway.as_str()));
        pools
            .into_iter()
            .flatten()
            .map(|(start, end)| json!({"start": start, "end": end}))
            .collect()
    }

    /// The order of name servers counts, unlike that of any other list.
    fn observe_order(&self, drift: &mut Drift) {
        let written = Value::from_iter(self.dns_nameservers.iter().map(|it| range::canonical(it)));
        let live = drift.body["dns_nameservers"].clone();
        if !self.dns_nameservers.is_empty() && live != written {
            drift.report("dns_nameservers", live);
        }
    }

    fn observe_gateway(&self, drift: &mut Drift) -> Result<()> {
        let (live, pools) =
            (drift.body["gateway_ip"].clone(), drift.body["allocation_pools"].clone());
        let counts = self.gateway_ip.is_some() || drift.is_left_out("gateway_ip");
        if counts && live != gateway(self.gateway_ip.as_deref(), &drift.body)? {
            drift.report("gateway_ip", live.text(""));
        }
        let counts = self.allocation_pools.as_ref().is_some_and(|pools| !pools.is_empty())
            || drift.is_left_out("allocation_pools");
        if counts && !rest::satisfies(&pools, &self.pools(&live, &drift.body)) {
            drift.report("allocation_pools", pools);
        }
        Ok(())
    }
}

/// The gateway's address, or null, that the property means for the subnet with this body.
fn gateway(written: Option<&str>, body: &Value) -> Result<Value> {
    Ok(match written {
        Some("") => Value::Null,
        None | Some("auto") => defaults::of(&SUBNET, "gateway_ip")?.unwrap_or_else(|| {
            Range::parse(body.text("cidr")).map(|it| it.default_gateway()).into()
        }),
        Some(address) => range::canonical(address).into(),
    })
}

/// Strikes other ways to ask for the range that the subnet has.
fn strike_range(changes: &mut Changes) -> Result<()> {
    let asking = ["cidr", "subnetpool", "prefixlen"];
    if !asking.iter().any(|name| changes.has(name)) {
        return Ok(());
    }
    let body = object::show(&SUBNET)?;
    let Some(range) = Range::parse(body.text("cidr")) else { return Ok(()) };
    let new = changes.new_properties();
    let is_same = match new.get("cidr").text("") {
        "" => {
            let pool = references::at(&SUBNET_POOL, new, "subnetpool")?;
            let length = new.get("prefixlen").as_u64().filter(|length| *length > 0);
            pool.is_some_and(|pool| body["subnetpool_id"] == pool)
                && length
                    .map_or(!changes.has("prefixlen"), |length| length == u64::from(range.length()))
        }
        cidr => Range::parse(cidr) == Some(range),
    };
    for name in asking {
        changes.strike_if(name, |_| is_same);
    }
    Ok(())
}

fn check_modes(draft: &Draft) -> Result<()> {
    let modes: Vec<_> = MODES.iter().filter_map(|name| draft.get(name).as_str()).collect();
    match modes[..] {
        [_, ..] if draft.get("ip_version") == 4 => {
            Err(Error::invalid("ipv6_ra_mode and ipv6_address_mode need ip_version 6"))
        }
        [advertised, addressed] if advertised != addressed => Err(Error::invalid(
            "ipv6_ra_mode and ipv6_address_mode must be the same if both are given",
        )),
        _ => Ok(()),
    }
}

/// Also writes each way of asking for no gateway as the empty text.
fn check_gateway(draft: &mut Draft) -> Result<()> {
    match draft.get("").get("gateway_ip").filter(|_| draft.is_known("gateway_ip")) {
        Some(gateway) if gateway.is_null() || gateway == "~" => draft.set("gateway_ip", json!("")),
        Some(Value::String(text))
            if !matches!(&**text, "" | "auto") && text.parse::<IpAddr>().is_err() =>
        {
            return Err(Error::invalid("gateway_ip: expected an IP address, \"auto\" or nothing"));
        }
        _ => {}
    }
    Ok(())
}
