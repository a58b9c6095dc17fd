//! Address pools, and the choice of addresses for a port.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Port, Subnet, conflict, invalid};
use crate::state::{Db, Record};
use crate::wire::{Fields, Refusal};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Pool {
    pub start: IpAddr,
    pub end: IpAddr,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct FixedIp {
    pub subnet_id: String,
    pub ip_address: IpAddr,
}

/// The address that a subnet last gave out. The search for a free one goes on from there.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Cursor(String, IpAddr);

impl Record for Cursor {
    const TABLE: &'static str = "address cursors";

    fn id(&self) -> &str {
        &self.0
    }
}

impl Pool {
    fn contains(&self, ip: IpAddr) -> bool {
        (self.start..=self.end).contains(&ip)
    }
}

fn step(ip: IpAddr, by: i8) -> IpAddr {
    match ip {
        IpAddr::V4(ip) => Ipv4Addr::from_bits(ip.to_bits().saturating_add_signed(by.into())).into(),
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits().saturating_add_signed(by.into())).into(),
    }
}

/// The addresses of a subnet that a port may have.
pub(super) fn hosts(cidr: IpNet) -> Pool {
    if cidr.max_prefix_len() - cidr.prefix_len() < 2 {
        return Pool { start: cidr.network(), end: cidr.broadcast() };
    }
    Pool {
        start: step(cidr.network(), 1),
        end: step(cidr.broadcast(), if cidr.addr().is_ipv4() { -1 } else { 0 }),
    }
}

pub(super) fn is_host(cidr: IpNet, ip: IpAddr) -> bool {
    hosts(cidr).contains(ip)
}

pub(super) fn default_pools(cidr: IpNet, gateway: Option<IpAddr>) -> Vec<Pool> {
    let all = hosts(cidr);
    let Some(gateway) = gateway.filter(|ip| all.contains(*ip)) else { return vec![all] };
    let halves = [Pool { end: step(gateway, -1), ..all }, Pool { start: step(gateway, 1), ..all }];
    halves.into_iter().filter(|pool| pool.start <= pool.end && !pool.contains(gateway)).collect()
}

pub(super) fn check_pools(subnet: &Subnet) -> Result<(), Refusal> {
    for (at, pool) in subnet.pools.iter().enumerate() {
        let name = format!("{}-{}", pool.start, pool.end);
        if pool.start > pool.end {
            return Err(Refusal::bad_request(format!("The allocation pool {name} is not valid."))
                .kind("InvalidAllocationPool"));
        }
        if !is_host(subnet.cidr, pool.start) || !is_host(subnet.cidr, pool.end) {
            let message =
                format!("The allocation pool {name} spans beyond the subnet cidr {}.", subnet.cidr);
            return Err(Refusal::bad_request(message).kind("OutOfBoundsAllocationPool"));
        }
        if subnet
            .pools
            .iter()
            .take(at)
            .any(|other| other.start <= pool.end && pool.start <= other.end)
        {
            return Err(conflict(
                "OverlappingAllocationPools",
                format!("The allocation pool {name} overlaps another."),
            ));
        }
        if let Some(gateway) = subnet.gateway_ip.filter(|ip| pool.contains(*ip)) {
            let message = format!("Gateway ip {gateway} conflicts with allocation pool {name}.");
            return Err(conflict("GatewayConflictWithAllocationPools", message));
        }
    }
    Ok(())
}

/// The port that has this address.
pub(super) fn holder(db: &Db, subnet: &str, ip: IpAddr) -> Option<Arc<Port>> {
    db.first("address", format!("{subnet}/{ip}"))
}

/// Gives a port the addresses asked for, or else one of each IP version that its network has.
/// Those that it has already are kept where they fit the request.
pub(super) fn assign(
    db: &mut Db,
    port: &mut Port,
    requests: Option<&[Value]>,
) -> Result<(), Refusal> {
    let subnets = db.find::<Subnet>("network_id", &port.network_id);
    let old = std::mem::take(&mut port.fixed_ips);
    let Some(requests) = requests else { return assign_any(db, port, &subnets) };
    // Exact addresses first, so that none of them is taken by a request for any address.
    let (exact, loose): (Vec<_>, Vec<_>) =
        requests.iter().partition(|request| request.given("ip_address").is_some());
    for request in exact.into_iter().chain(loose) {
        let subnet = requested_subnet(db, &subnets, request, &port.network_id)?;
        let kept =
            old.iter().find(|ip| ip.subnet_id == subnet.id() && !port.fixed_ips.contains(ip));
        let ip_address = match request.read::<IpAddr>("ip_address").or(kept.map(|ip| ip.ip_address))
        {
            Some(ip) => check_free(db, port, subnet, ip)?,
            None => free_address(db, port, subnet).ok_or_else(|| exhausted(port))?,
        };
        port.fixed_ips.push(FixedIp { subnet_id: subnet.id().into(), ip_address });
    }
    Ok(())
}

fn assign_any(db: &mut Db, port: &mut Port, subnets: &[Arc<Subnet>]) -> Result<(), Refusal> {
    let (automatic, managed): (Vec<_>, Vec<_>) =
        subnets.iter().partition(|subnet| subnet.is_automatic());
    let (v4, v6): (Vec<_>, Vec<_>) = managed.into_iter().partition(|subnet| subnet.is_v4());
    let groups = [v4, v6].into_iter().chain(automatic.into_iter().map(|subnet| vec![subnet]));
    for choices in groups.filter(|choices| !choices.is_empty()) {
        let found = choices
            .iter()
            .find_map(|subnet| Some((subnet.id().into(), free_address(db, port, subnet)?)));
        let (subnet_id, ip_address) = found.ok_or_else(|| exhausted(port))?;
        port.fixed_ips.push(FixedIp { subnet_id, ip_address });
    }
    Ok(())
}

fn exhausted(port: &Port) -> Refusal {
    conflict(
        "IpAddressGenerationFailure",
        format!("No more IP addresses available on network {}.", port.network_id),
    )
}

fn requested_subnet<'a>(
    db: &Db,
    subnets: &'a [Arc<Subnet>],
    request: &Value,
    network: &str,
) -> Result<&'a Subnet, Refusal> {
    let found = match (request.text("subnet_id"), request.read::<IpAddr>("ip_address")) {
        (Some(id), _) => subnets.iter().find(|subnet| subnet.id() == id).ok_or_else(|| match db.get::<Subnet>(id) {
            Some(_) => invalid(format!("Failed to create port on network {network}, because fixed_ips included invalid subnet {id}")),
            None => Refusal::missing("Subnet", id).kind("SubnetNotFound"),
        }),
        (None, Some(ip)) => subnets.iter().find(|subnet| is_host(subnet.cidr, ip)).ok_or_else(|| {
            let message = format!("IP address {ip} is not a valid IP for any of the subnets on the specified network.");
            Refusal::bad_request(message).kind("InvalidIpForNetwork")
        }),
        (None, None) => Err(invalid("IP allocation requires subnet_id or ip_address")),
    };
    found.map(Arc::as_ref)
}

fn is_taken(db: &Db, port: &Port, subnet: &Subnet, ip: IpAddr) -> bool {
    port.fixed_ips.iter().any(|own| own.ip_address == ip)
        || holder(db, subnet.id(), ip).is_some_and(|other| other.id() != port.id())
}

fn check_free(db: &Db, port: &Port, subnet: &Subnet, ip: IpAddr) -> Result<IpAddr, Refusal> {
    if !is_host(subnet.cidr, ip) && (subnet.is_v4() || subnet.gateway_ip != Some(ip)) {
        let message = format!("IP address {ip} is not a valid IP for the specified subnet.");
        return Err(Refusal::bad_request(message).kind("InvalidIpForSubnet"));
    }
    if is_taken(db, port, subnet, ip) {
        return Err(conflict(
            "IpAddressAlreadyAllocated",
            format!("IP address {ip} already allocated in subnet {}", subnet.id()),
        ));
    }
    Ok(ip)
}

fn free_address(db: &mut Db, port: &Port, subnet: &Subnet) -> Option<IpAddr> {
    if subnet.is_automatic() {
        return eui64(subnet.cidr, &port.mac_address);
    }
    let addresses = |pool: Pool| {
        std::iter::successors(Some(pool.start), move |ip| (*ip < pool.end).then(|| step(*ip, 1)))
            .filter(move |ip| pool.contains(*ip))
    };
    // Neutron picks at random. Not starting at the bottom spares the addresses that templates fix.
    let last = db
        .get::<Cursor>(subnet.id())
        .map_or_else(|| step(subnet.cidr.network(), 127), |cursor| cursor.1);
    let ahead =
        subnet.pools.iter().map(|pool| Pool { start: pool.start.max(step(last, 1)), ..*pool });
    let ip = ahead
        .chain(subnet.pools.iter().copied())
        .flat_map(addresses)
        .find(|ip| !is_taken(db, port, subnet, *ip))?;
    db.put(Cursor(subnet.id().into(), ip));
    Some(ip)
}

fn eui64(cidr: IpNet, mac: &str) -> Option<IpAddr> {
    let IpAddr::V6(prefix) = cidr.network() else { return None };
    let mac = u128::from_str_radix(&mac.replace(':', ""), 16).ok()?;
    let interface = ((mac >> 24) << 40 | 0xfffe << 24 | mac & 0xff_ffff) ^ 1 << 57;
    Some(Ipv6Addr::from_bits(prefix.to_bits() | interface).into())
}
