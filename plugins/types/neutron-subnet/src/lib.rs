//! `OS::Neutron::Subnet`.

use std::net::IpAddr;

use cresset_sdk::prelude::*;
use neutron::extensions::{self, Need};
use neutron::object::{self, given};
use neutron::range::{self, Range};
use neutron::{Changes, Drift, Fields, NETWORK, SEGMENT, SUBNET, SUBNET_POOL};
use neutron::{defaults, order, references};

const NEEDS: &[Need] = &[("segment", "segment")];
/// The properties that only a new subnet can have otherwise.
const FIXED: &[&str] = &["network", "network_id", "cidr", "subnetpool", "prefixlen", "tenant_id"];
const MODES: [&str; 2] = ["ipv6_ra_mode", "ipv6_address_mode"];

/// A range of addresses on a network.
#[derive(Properties)]
struct Subnet {
    /// The name or id of the network. Required.
    #[property(custom = "neutron.network")]
    network: Option<String>,
    /// An older name for `network`.
    #[property(custom = "neutron.network", hidden = "Use network.")]
    network_id: Option<String>,
    /// The range, in CIDR form. Give this or `subnetpool`.
    #[property(custom = "net_cidr")]
    cidr: Option<String>,
    /// The name or id of a pool to take the range from.
    #[property(custom = "neutron.subnetpool")]
    subnetpool: Option<String>,
    /// The prefix length of the range to take from the pool.
    #[property(range(min = 0))]
    prefixlen: Option<u32>,
    /// The version of IP.
    #[property(default = 4, one_of = [4, 6])]
    ip_version: u32,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed)]
    name: Option<String>,
    /// The gateway's address. Default, or `auto`: the range's first. Empty or null: none.
    #[property(update_allowed)]
    gateway_ip: Option<String>,
    /// Whether addresses are handed out by DHCP.
    #[property(default = true, update_allowed)]
    enable_dhcp: bool,
    /// The addresses of name servers, in order of preference.
    #[property(type = "list", default = [], update_allowed)]
    dns_nameservers: Vec<String>,
    /// The addresses that ports may be given. Default: all but the gateway's.
    #[property(update_allowed)]
    allocation_pools: Option<Vec<Pool>>,
    /// Routes that DHCP announces.
    #[property(update_allowed)]
    host_routes: Vec<Route>,
    /// How the router advertises an IPv6 subnet.
    ipv6_ra_mode: Option<Ipv6Mode>,
    /// How ports on an IPv6 subnet get their addresses.
    ipv6_address_mode: Option<Ipv6Mode>,
    /// The name or id of its segment of a routed network. Once set, it cannot change.
    #[property(custom = "neutron.segment", update_allowed)]
    segment: Option<String>,
    /// The id of the project that is to own it. For administrators only.
    tenant_id: Option<String>,
    /// Its tags.
    #[property(update_allowed)]
    tags: Vec<String>,
    /// Further fields for Neutron, sent as they are.
    #[property(default = {}, update_allowed)]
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
impl Resource for Subnet {
    const NAME: &str = "OS::Neutron::Subnet";
    const CAPABILITIES: &[Capability] = &[
        SUBNET.manage(),
        SUBNET.look_up(),
        SUBNET.allow("POST", "").privileges(&["other_projects"]),
        SUBNET.allow("PUT", "/{own:subnet}"),
        SUBNET.allow("PUT", "/{own:subnet}/tags"),
        NETWORK.look_up(),
        SUBNET_POOL.look_up(),
        SEGMENT.look_up(),
        neutron::claims::RIGHTS,
    ];
    type Attributes = SubnetAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        object::require_either_name(draft, "network")?;
        draft.exactly_one(&["cidr", "subnetpool"])?;
        if draft.get("prefixlen") != 0 {
            draft.at_most_one(&["cidr", "prefixlen"])?;
        }
        check_modes(draft)?;
        check_gateway(draft)?;
        extensions::warn(draft, NEEDS);
        Ok(())
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        Ok(order::subnet(draft, &["network", "network_id"]))
    }

    fn create(&self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let mut fields = Fields::of(self);
        fields.omit_empty(&["cidr", "tenant_id", "host_routes"]);
        fields.omit_if("prefixlen", 0);
        fields.omit_if("gateway_ip", "auto");
        if self.gateway_ip.as_deref() == Some("") {
            fields.set("gateway_ip", Value::Null);
        }
        fields.resolve("network", &NETWORK, "network_id")?;
        fields.resolve("subnetpool", &SUBNET_POOL, "subnetpool_id")?;
        fields.resolve("segment", &SEGMENT, "segment_id")?;
        Ok(outcome(&object::create_named(&SUBNET, fields)?.1))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let (mut changes, stored) = (Changes::of::<Self>(plan), context::attributes());
        changes.strike_owner();
        changes.strike_name("network", &NETWORK, stored.text("network_id"))?;
        changes.strike_names_in("segment", "", &SEGMENT)?;
        strike_range(&mut changes, plan)?;
        let verdict = changes.verdict::<Self>();
        Ok(match given(&self.segment) {
            Some(_) => changes.refuse(
                verdict,
                &["segment"],
                "Neutron cannot take a subnet off its segment",
            ),
            None => verdict,
        })
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        Ok(neutron::effects::<Self>(plan, &[("gateway_ip", &["allocation_pools"])]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let body = object::show(&SUBNET)?;
        if body.is_null() {
            let network = if held { None } else { references::at(&NETWORK, draft, "network")? };
            let cidr = draft.get("cidr").text("");
            return Ok(Vec::from_iter(network.and_then(|network| range_claim(&network, cidr))));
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
        claims.extend(range_claim(network, body.text("cidr")));
        Ok(claims)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let mut fields = Fields::changed(old, self)?;
        fields.omit(FIXED);
        fields.omit(&MODES);
        if fields.get("gateway_ip").or(fields.get("allocation_pools")).is_some() {
            let body = SUBNET.physical()?.read()?;
            let gateway = gateway(self.gateway_ip.as_deref(), &body)?;
            fields.set("allocation_pools", self.pools(&gateway, &body));
            fields.set("gateway_ip", gateway);
        }
        fields.omit_if("segment", Value::Null);
        fields.resolve("segment", &SEGMENT, "segment_id")?;
        Ok(outcome(&object::update(&SUBNET, fields)?))
    }

    fn delete(&self) -> Result<()> {
        object::delete_unless_in_use(&SUBNET, |subnet| {
            let mut ports = object::ports_with("network_id", subnet.read()?.text("network_id"))?;
            ports
                .retain(|it| it.items("fixed_ips").iter().any(|ip| ip["subnet_id"] == subnet.id()));
            Ok(ports)
        })
    }

    fn observe(&self) -> Result<Observation> {
        neutron::observe(&SUBNET, self, |drift| {
            drift.name()?;
            drift.given(&["enable_dhcp"]);
            drift.lists(&["dns_nameservers", "host_routes", "tags"]);
            drift.value_specs(&["description"])?;
            self.observe_order(drift);
            self.observe_gateway(drift)
        })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(SubnetAttributes::pick(&object::show(&SUBNET)?, name))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Ok(outcome(&object::import(&SUBNET, existing, self)?))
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
        if counts && !neutron::satisfies(&pools, &self.pools(&live, &drift.body)) {
            drift.report("allocation_pools", pools);
        }
        Ok(())
    }
}

/// The gateway's address, or null, that the property means for the subnet with this body.
fn gateway(written: Option<&str>, body: &Value) -> Result<Value> {
    Ok(match written {
        Some("") => Value::Null,
        None | Some("auto") => defaults::of("gateway_ip")?.unwrap_or_else(|| {
            Range::parse(body.text("cidr")).map(|it| it.default_gateway()).into()
        }),
        Some(address) => range::canonical(address).into(),
    })
}

/// Two ranges that overlap cannot be on one network.
fn range_claim(network: &str, cidr: &str) -> Option<Claim> {
    // Subnets that wait for a delegated prefix all have the same stand-in.
    let range = Range::parse(cidr).filter(|range| range.to_string() != "::/64")?;
    let key = format!("neutron:range:{network}:{}*", range.bits());
    Some(Claim::new(key, range.to_string()).on(network).whole().fixed())
}

/// Strikes other ways to ask for the range that the subnet has.
fn strike_range(changes: &mut Changes, plan: &Plan) -> Result<()> {
    let asking = ["cidr", "subnetpool", "prefixlen"];
    if !asking.iter().any(|name| changes.has(name)) {
        return Ok(());
    }
    let body = object::show(&SUBNET)?;
    let Some(range) = Range::parse(body.text("cidr")) else { return Ok(()) };
    let is_same = match plan.new.get("cidr").text("") {
        "" => {
            let pool = references::at(&SUBNET_POOL, &plan.new, "subnetpool")?;
            let length = plan.new.get("prefixlen").as_u64().filter(|length| *length > 0);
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

fn outcome(body: &Value) -> Outcome {
    Outcome::new().pick::<SubnetAttributes>(body)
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
