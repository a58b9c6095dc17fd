//! A container, and the networks that it is on. It has one port on each.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::claims::{address_key, device_key};
use neutron::range::{canonical, is_v4};
use neutron::{NETWORK, PORT, given};

const RUN: Wire = Wire::new(Method::Post, "/containers").query(&[("run", "true")]);
const STOP_AND_DELETE: Wire =
    Wire::new(Method::Delete, "/containers/{0}").query(&[("stop", "true")]);

pub const CONTAINER: Kind = Kind::new("container", "container", "/containers")
    .vendor("Zun")
    .microversion("1.36")
    .id_field("uuid")
    .list_key("containers")
    .marker(Marker::Entry("labels"))
    .changed_by(Update::Patch)
    .sent_as(&[(Verb::Create, RUN), (Verb::Delete, STOP_AND_DELETE)])
    .ready(&["Running", "Stopped"])
    .degraded(&["Paused", "Unknown"])
    .failed(&["Error", "Dead"])
    .fault_field("/status_reason")
    .busy(&["in Creating state", "in Deleting state"]);

pub const CAPABILITIES: Capability = Capability::all(&[
    CONTAINER.allow("POST", "/{own:container}/network_attach"),
    CONTAINER.allow("POST", "/{own:container}/network_detach"),
    NETWORK.allow_list(),
    PORT.allow_list(),
]);

/// Zun tells of a failure to attach or detach only in its log.
const PATIENCE: Duration = Duration::from_secs(180);

/// One network.
#[derive(Properties)]
pub struct Nic {
    /// Its name or id. Give this or `port`.
    #[property(custom = "neutron.network")]
    network: Option<String>,
    /// The address there. Default: any.
    #[property(custom = "ip_addr")]
    fixed_ip: Option<String>,
    /// The name or id of a port to use.
    #[property(custom = "neutron.port")]
    port: Option<String>,
}

pub fn validate(draft: &Draft) -> Result<()> {
    for nic in draft.items("networks").iter().filter(|it| !draft.get(it).is_null()) {
        let [network, port, address] =
            ["network", "port", "fixed_ip"].map(|it| format!("{nic}/{it}"));
        draft.at_least_one(&[&network, &port])?;
        draft.at_most_one(&[&port, &address])?;
    }
    Ok(())
}

/// A [`Nic`] by ids.
struct Place<'a> {
    network: String,
    port: Option<String>,
    address: Option<&'a str>,
}

impl Nic {
    fn place(&self) -> Result<Place<'_>> {
        let port = given(&self.port).map(|port| references::find(&PORT, port)).transpose()?;
        let network = match &port {
            Some(port) => references::listed(&PORT, port)?.text("network_id").to_owned(),
            None => references::find(&NETWORK, given(&self.network).unwrap_or_default())?,
        };
        Ok(Place { network, port, address: given(&self.fixed_ip) })
    }

    /// As a create takes it.
    pub fn body(&self) -> Result<Value> {
        Ok(match self.place()? {
            Place { port: Some(port), .. } => json!({"port": port}),
            Place { network, address: Some(address), .. } => {
                json!({"network": network, if is_v4(address) { "v4-fixed-ip" } else { "v6-fixed-ip" }: address})
            }
            Place { network, .. } => json!({"network": network}),
        })
    }
}

impl Place<'_> {
    /// Whether a container with these addresses is there.
    fn is_in(&self, addresses: &Object) -> bool {
        addresses.get(&self.network).into_iter().flat_map(|all| all.items("")).any(|entry| {
            let is_port = self
                .port
                .as_ref()
                .map_or(entry["preserve_on_delete"] != true, |it| entry["port"] == **it);
            is_port && self.address.is_none_or(|it| canonical(it) == canonical(entry.text("addr")))
        })
    }
}

/// The container's addresses, by the id of their network.
fn live() -> Result<Object> {
    rest::object::show(&CONTAINER)?.read("addresses")
}

/// The keys of the claims that an entry of [`live`] stands for.
fn keys(network: &str, entry: &Value) -> [String; 2] {
    [address_key(network, entry.text("addr")), device_key(entry.text("port"))]
}

pub fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
    let (holder, mut claims) = (neutron::claims::holder(), Vec::new());
    if held {
        for (network, entries) in live()? {
            for entry in entries.items("") {
                let [address, device] = keys(&network, entry);
                claims.push(match entry["preserve_on_delete"] == true {
                    true => Claim::new(device, &*holder).on(entry.text("port")),
                    false => Claim::new(address, &*holder).on(entry.text("subnet_id")),
                });
            }
        }
        return Ok(claims);
    }
    for nic in draft.items("networks") {
        let port = references::at(&PORT, draft, &format!("{nic}/port"))?;
        let network = references::at(&NETWORK, draft, &format!("{nic}/network"))?;
        let address = network.zip(draft.get(&nic)["fixed_ip"].as_str());
        let key = port.map(|it| device_key(&it)).or(address.map(|(at, it)| address_key(&at, it)));
        claims.extend(key.map(|key| Claim::new(key, &*holder)));
    }
    Ok(claims)
}

/// Sends a request that joins the container to a network or parts it, and waits for the effect.
fn switch(network: &str, joins: bool, query: &[(&str, &str)]) -> Result<()> {
    let container = CONTAINER.physical()?;
    let request =
        container.request(Method::Post, if joins { "/network_attach" } else { "/network_detach" });
    let request = query.iter().fold(request, |request, (name, value)| request.query(name, value));
    request.ensure(|| Ok(live()?.contains_key(network) == joins))?;
    let condition = if joins { Condition::field_not_in } else { Condition::field_in };
    let condition = condition(&container, &format!("/addresses/{network}"), &[Value::Null]);
    container.wait(&condition.timeout(PATIENCE)).map(drop)
}

/// Puts the container on these networks, and on no other.
pub fn settle(wanted: &[Nic]) -> Result<()> {
    let (places, live) = (wanted.iter().map(Nic::place).collect::<Result<Vec<_>>>()?, live()?);
    for network in live.keys().filter(|_| !places.is_empty()) {
        if !places.iter().any(|place| place.network == *network && place.is_in(&live)) {
            switch(network, false, &[("network", network)])?;
        }
    }
    for Place { network, port, address } in places.iter().filter(|place| !place.is_in(&live)) {
        let target = port.as_ref().map_or(("network", &**network), |port| ("port", port));
        let query = Vec::from_iter([target].into_iter().chain(address.map(|it| ("fixed_ip", it))));
        switch(network, true, &query)?;
    }
    Ok(())
}

/// Leaves the networks on which another resource needs its port or its address.
pub fn make_way() -> Result<()> {
    let at_stake = cresset_sdk::claims::at_stake();
    for (network, entries) in live()? {
        if entries
            .items("")
            .iter()
            .flat_map(|it| keys(&network, it))
            .any(|it| at_stake.contains(&it))
        {
            switch(&network, false, &[("network", &network)])?;
        }
    }
    Ok(())
}

pub fn compare(wanted: &[Nic], drift: &mut Drift) -> Result<()> {
    let live: Object = drift.body.read("addresses")?;
    let mut is_as_wanted = live.len() == wanted.len();
    for nic in wanted {
        is_as_wanted &= nic.place().unless(ErrorKind::NotFound)?.is_some_and(|it| it.is_in(&live));
    }
    if !is_as_wanted && !wanted.is_empty() {
        drift.report("networks", Value::from_iter(live.keys().map(|id| json!({"network": id}))));
    }
    Ok(())
}

/// The attribute.
pub fn addresses() -> Result<Value> {
    let mut all = live()?;
    for (network, entries) in all.clone() {
        let name = references::listed(&NETWORK, &network)?.text("name").to_owned();
        if !name.is_empty() {
            let earlier = all.get(&name).map_or(&[][..], |it| it.items(""));
            all.insert(name, [earlier, entries.items("")].concat().into());
        }
    }
    Ok(all.into())
}
