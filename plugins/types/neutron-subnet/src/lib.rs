//! `OS::Neutron::Subnet`.

use std::net::IpAddr;

use cresset_sdk::prelude::*;
use neutron::extensions::{self, Need};
use neutron::object::{self, given};
use neutron::{Fields, NETWORK, PORT, SEGMENT, SUBNET, SUBNET_POOL, order};

const NEEDS: &[Need] = &[("segment", "segment")];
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
    /// The gateway's address. Default, or `auto`: the range's first. Empty or null: no
    /// gateway. Removing it in an update removes the gateway.
    #[property(update_allowed)]
    gateway_ip: Option<String>,
    /// Whether addresses are handed out by DHCP.
    #[property(default = true, update_allowed)]
    enable_dhcp: bool,
    /// The addresses of name servers, in order of preference.
    #[property(type = "list", default = [], update_allowed)]
    dns_nameservers: Vec<String>,
    /// The addresses that ports may be given. Default: all but the gateway's.
    /// Removing it in an update leaves none.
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
        PORT.allow_list(),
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
        let stored = context::attributes();
        let uses = [("network", NETWORK, stored.text("network_id"))];
        let plan = &object::without_respellings::<Self>(plan, &uses)?;
        let mut verdict = object::plan::<Self>(&SUBNET, plan)?;
        if plan.new.get("gateway_ip") == "auto" && self.gateway_ip.is_some() {
            let why = "Neutron picks a gateway only for a new subnet; give an address";
            verdict = object::refuse_in_place(verdict, plan, &["gateway_ip"], why);
        }
        if given(&self.segment).is_some() {
            let why = "Neutron cannot take a subnet off its segment";
            verdict = object::refuse_in_place(verdict, plan, &["segment"], why);
        }
        Ok(verdict)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let mut fields = Fields::changed(old, self)?;
        fields.take("network");
        fields.when_removed("allocation_pools", json!([]));
        // `auto` and an absent gateway mean the same, so going between them changes nothing.
        if old.gateway_ip.as_deref() == Some("auto") && self.gateway_ip.is_none() {
            fields.take("gateway_ip");
        }
        fields.omit_if("gateway_ip", "auto");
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
            drift.given(&["name", "enable_dhcp", "allocation_pools"]);
            drift.lists(&["dns_nameservers", "host_routes", "tags"]);
            drift.value_specs();
            if self.gateway_ip.as_deref().is_some_and(|gateway| gateway != "auto") {
                drift.compare("gateway_ip");
            }
            Ok(())
        })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(SubnetAttributes::pick(&object::show(&SUBNET)?, name))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Ok(outcome(&SUBNET.import(existing)?.1))
    }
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
