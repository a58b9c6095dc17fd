//! Which addresses a port is to have, and its claims on them.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{object, references};
use neutron::range::{self, Range};
use neutron::{FLOATING_IP, NETWORK, PORT, SUBNET, addresses, ports};

use crate::Port;

/// Private data: the addresses that the port had before its latest update, for a rollback.
const FORMER: &str = "former_addresses";
/// A subnet with more addresses than this is taken to have one to spare, without counting.
const SMALL_SUBNET: u128 = 64;

/// Ports that state an address go before those that leave it to Neutron. Then Neutron cannot
/// pick a stated one for another port, and one that has it already can still make way.
pub fn order(ordering: &mut Ordering, draft: &Draft) {
    const STATED: &str = "neutron:stated-address";
    if states_address(draft) { ordering.provide(STATED) } else { ordering.follow(STATED) }
}

fn states_address(draft: &Draft) -> bool {
    draft.items("fixed_ips").iter().any(|entry| draft.is_given(&format!("{entry}/ip_address")))
}

/// Notes the port's addresses before an update, unless that is the way back from one.
pub fn note_former() -> Result<()> {
    if context::is_rolling_back() { Ok(()) } else { context::set_data(FORMER, stored()) }
}

/// The addresses that the port's last finished action left it with.
fn stored() -> Vec<Value> {
    context::attributes().items("fixed_ips").to_vec()
}

/// The addresses that the port should have where the template leaves the choice.
fn remembered() -> Result<Vec<Value>> {
    let former = context::data::<Option<Vec<Value>>>(FORMER)?;
    Ok(former.filter(|_| context::is_rolling_back()).unwrap_or_else(stored))
}

impl Port {
    /// Gives the port the addresses that its properties ask for.
    pub fn settle_addresses(&self, old: &Self) -> Result<()> {
        let port = PORT.physical()?;
        let body = port.read()?;
        let assign =
            |preferred: &[Value]| addresses::assign(&port, &self.wanted(&body, preferred)?);
        // An address that it has let go of, and that the template stops stating, is another's now.
        let stated = Fields::of(old).take("fixed_ips").unwrap_or_default();
        let is_given_up = |address: &str| {
            addresses::has(stated.items(""), address)
                && !addresses::has(body.items("fixed_ips"), address)
        };
        let mut preferred = remembered()?;
        preferred.retain(|ip| context::is_rolling_back() || !is_given_up(ip.text("ip_address")));
        match assign(&preferred) {
            // Another port has taken an address that this one used to have.
            Err(error) if error.status() == Some(409) => assign(&[]).map(drop),
            outcome => outcome.map(drop),
        }
    }

    /// The entries for Neutron, given the port's body and the addresses to prefer to its present ones.
    fn wanted(&self, body: &Value, preferred: &[Value]) -> Result<Vec<Value>> {
        if self.extras.no_fixed_ips {
            return Ok(Vec::new());
        }
        let subnets = staying_subnets(body.text("network_id"))?;
        let stays = |ip: &&Value| subnets.iter().any(|subnet| subnet["id"] == ip["subnet_id"]);
        let usable = preferred.iter().chain(body.items("fixed_ips")).filter(stays).cloned();
        let (usable, written) = (Vec::from_iter(usable), self.written()?);
        let can_return = !preferred.is_empty() && preferred.iter().all(|ip| stays(&ip));
        Ok(match &written[..] {
            [] if can_return && context::is_rolling_back() => preferred.to_vec(),
            [] => addresses::fill(&default_entries(&subnets, &usable), &usable),
            _ => addresses::fill(&written, &usable),
        })
    }

    /// The template's entries, with ids.
    fn written(&self) -> Result<Vec<Value>> {
        let all = Fields::of(self).take("fixed_ips").unwrap_or_default();
        Vec::from_value(&ports::fixed_ips(all.items(""))?)
    }

    /// Reports addresses that differ from the template's, or from those that Neutron picked.
    pub fn observe_addresses(&self, drift: &mut Drift) -> Result<()> {
        let live = drift.body.items("fixed_ips").to_vec();
        let mut expected = match self.written().unless(ErrorKind::NotFound)? {
            None => Vec::new(),
            _ if self.extras.no_fixed_ips => Vec::new(),
            Some(written) if !written.is_empty() => addresses::fill(&written, &stored()),
            Some(_) if PORT.owned().is_empty() => return Ok(()),
            Some(_) => stored(),
        };
        if rest::satisfies(&json!(live), &json!(expected)) {
            return Ok(());
        }
        // Neutron gives and takes the addresses of some IPv6 subnets by itself.
        let subnets = staying_subnets(drift.body.text("network_id"))?;
        let is_managed = |ip: &Value| {
            let subnet = subnets.iter().find(|subnet| subnet["id"] == ip["subnet_id"]);
            subnet.map_or(range::is_v4(ip.text("ip_address")) || ip["subnet_id"].is_null(), |it| {
                !is_automatic(it)
            })
        };
        expected.retain(is_managed);
        let named =
            |ip: &&Value| is_managed(ip) || addresses::has(&expected, ip.text("ip_address"));
        if rest::satisfies(&live.iter().filter(named).cloned().collect(), &json!(expected)) {
            return Ok(());
        }
        if live.is_empty() {
            drift.report("no_fixed_ips", true);
        }
        if !live.is_empty() || !self.fixed_ips.is_empty() {
            drift.report("fixed_ips", ports::written_fixed_ips(&live));
        }
        Ok(())
    }
}

/// A network's subnets, oldest first, but for those that the update is going to delete.
fn staying_subnets(network: &str) -> Result<Vec<Value>> {
    let departing = claims::departing();
    let mut subnets = SUBNET.list(&[("network_id", network)])?;
    subnets.retain(|subnet| !departing.iter().any(|id| subnet["id"] == **id));
    subnets.sort_by(|a, b| a.text("created_at").cmp(b.text("created_at")));
    Ok(subnets)
}

/// Whether a port's address in the subnet follows from its MAC address.
fn is_automatic(subnet: &Value) -> bool {
    let modes = ["ipv6_address_mode", "ipv6_ra_mode"].map(|name| subnet.text(name));
    modes.iter().any(|mode| matches!(*mode, "slaac" | "dhcpv6-stateless"))
}

/// What Neutron gives a new port: an address of each IP version, and one in each automatic
/// subnet. A subnet where the port has one comes first, and then the newest, which is the
/// least likely to be on its way out.
fn default_entries(subnets: &[Value], had: &[Value]) -> Vec<Value> {
    let (automatic, managed): (Vec<_>, Vec<_>) = subnets.iter().partition(|it| is_automatic(it));
    let choose = |version: u32| {
        let is_open = |subnet: &&Value| {
            let is_pooled = !subnet.items("allocation_pools").is_empty();
            subnet["ip_version"] == version && is_pooled && subnet.items("service_types").is_empty()
        };
        let of = |ip: &Value| managed.iter().copied().find(|it| it["id"] == ip["subnet_id"]);
        let present = had.iter().filter_map(of).find(|subnet| subnet["ip_version"] == version);
        present.or_else(|| managed.iter().copied().rfind(is_open))
    };
    let chosen = [4, 6].into_iter().filter_map(choose).chain(automatic.iter().copied());
    chosen.map(|subnet| json!({"subnet_id": subnet["id"]})).collect()
}

/// Only an administrator can change a MAC address, and a port that has the same is the same port.
fn mac_claim(network: &str, mac: &str) -> Claim {
    Claim::new(neutron::claims::mac_key(network, mac), "port").whole().fixed()
}

/// The key by which a replacement asks for the addresses of the port that it replaces.
fn succession_key() -> String {
    format!("neutron:addresses-of:{}:{}", context::stack_id(), context::resource_name())
}

/// The claims that the port holds.
pub fn held_claims() -> Result<Vec<Claim>> {
    let body = object::show(&PORT)?;
    if body.is_null() {
        return Ok(Vec::new());
    }
    let mut claims = neutron::claims::addresses_of(&body, body.text("id"));
    if neutron::claims::is_routers(&body) {
        // A router's port cannot be without its address.
        claims = claims.into_iter().map(Claim::fixed).collect();
    } else {
        claims.push(Claim::new(succession_key(), body.text("id")));
    }
    claims.push(mac_claim(body.text("network_id"), body.text("mac_address")));
    Ok(claims)
}

/// The claims that a port with these properties needs.
pub fn wanted_claims(draft: &Draft) -> Result<Vec<Claim>> {
    let (body, holder) = (object::show(&PORT)?, neutron::claims::holder());
    let network = match body["network_id"].as_str() {
        Some(network) => Some(network.to_owned()),
        None => references::at(&NETWORK, draft, "network")?,
    };
    let Some(network) = network else { return Ok(Vec::new()) };
    let mut entries = draft.get("fixed_ips").items("").to_vec();
    let mut claims = Vec::new();
    if body.is_null() {
        if draft.get("no_fixed_ips") != true && is_full(&network, &entries)? {
            claims.push(Claim::new(succession_key(), &*holder));
        }
    } else {
        claims = cut_off(draft, &body)?;
        let has_made_way = body.items("fixed_ips").len() < stored().len();
        if context::is_rolling_back() || (has_made_way && !states_address(draft)) {
            entries.extend(remembered()?);
        }
    }
    for address in entries.iter().map(|it| it.text("ip_address")).filter(|it| !it.is_empty()) {
        if addresses::has(body.items("fixed_ips"), address) {
            claims.push(neutron::claims::address(&network, address, &holder));
        } else {
            claims.extend(neutron::claims::wanted_address(&network, address, &holder)?);
        }
    }
    let mac = draft.get("mac_address").as_str().filter(|mac| !mac.is_empty());
    claims.extend(mac.map(|mac| mac_claim(&network, mac)));
    Ok(claims)
}

/// Asks that the floating IPs be unbound which lead into a subnet that the port leaves. The
/// next subnet may not be routed yet, and their holders know to wait for that.
fn cut_off(draft: &Draft, body: &Value) -> Result<Vec<Claim>> {
    let mut bound = FLOATING_IP.list(&[("port_id", body.text("id"))])?;
    let known = draft.is_known("fixed_ips") && draft.is_known("no_fixed_ips");
    if !bound.is_empty() && known && draft.get("no_fixed_ips") != true {
        let entries = ports::fixed_ips(draft.get("fixed_ips").items(""));
        let entries = entries.unless(ErrorKind::NotFound).unless(ErrorKind::Ambiguous)?;
        let entries = entries.flatten().unwrap_or_default();
        let is_kept = |subnet: &Value, range: Range| {
            let names = |it: &Value| {
                it["subnet_id"] == subnet["id"] || range.contains(it.text("ip_address"))
            };
            entries.items("").is_empty() || entries.items("").iter().any(names)
        };
        for subnet in staying_subnets(body.text("network_id"))? {
            if let Some(range) =
                Range::parse(subnet.text("cidr")).filter(|it| is_kept(&subnet, *it))
            {
                bound.retain(|floating_ip| !range.contains(floating_ip.text("fixed_ip_address")));
            }
        }
    }
    Ok(bound.iter().map(neutron::claims::unbound).collect())
}

/// Whether a new port would find no address, where these entries leave the choice to Neutron.
fn is_full(network: &str, entries: &[Value]) -> Result<bool> {
    if !entries.is_empty() && entries.iter().all(|entry| !entry.text("ip_address").is_empty()) {
        return Ok(false);
    }
    let size = |subnet: &Value| {
        let pools = subnet.items("allocation_pools").iter();
        let sizes = pools.filter_map(|pool| Range::count(pool.text("start"), pool.text("end")));
        sizes.fold(0, u128::saturating_add)
    };
    for subnet in staying_subnets(network)?.iter().filter(|it| size(it) <= SMALL_SUBNET) {
        let filter = format!("subnet_id={}", subnet.text("id"));
        if PORT.list(&[("network_id", network), ("fixed_ips", &filter)])?.len() as u128
            >= size(subnet)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Gives up the addresses that are at stake.
pub fn let_go() -> Result<()> {
    note_former()?;
    let (at_stake, departing) = (claims::at_stake(), claims::departing());
    let (port, stored) = (PORT.physical()?, context::attributes());
    let network = match stored["network_id"].as_str() {
        Some(network) => network.to_owned(),
        None => object::show(&PORT)?.text("network_id").to_owned(),
    };
    let is_succeeded = at_stake.contains(&succession_key());
    let is_released = |ip: &Value| {
        is_succeeded
            || at_stake.contains(&neutron::claims::address_key(&network, ip.text("ip_address")))
    };
    addresses::release(&port, is_released, departing.is_empty())
        .unless(ErrorKind::NotFound)
        .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_stays_in_its_subnet_or_moves_to_the_newest_of_each_version() {
        let subnet =
            |id, version: u32| json!({"id": id, "ip_version": version, "allocation_pools": [{}]});
        let automatic = json!({"id": "auto", "ip_version": 6, "ipv6_address_mode": "slaac"});
        let subnets = [subnet("old", 4), subnet("new", 4), subnet("six", 6), automatic];
        let chosen = |had: &[Value]| {
            Value::from_iter(
                default_entries(&subnets, had).iter().map(|it| it["subnet_id"].clone()),
            )
        };
        assert_eq!(chosen(&[]), json!(["new", "six", "auto"]));
        assert_eq!(chosen(&[json!({"subnet_id": "old"})]), json!(["old", "six", "auto"]));
    }
}
