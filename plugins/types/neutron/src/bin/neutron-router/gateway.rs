//! The gateway that a router's own properties give it.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::gateway::{self, FIELD as GATEWAY};
use neutron::{NETWORK, ROUTER, delegation, ports};

/// A router's connection to an external network.
#[derive(Properties)]
#[property(update_allowed)]
pub struct Gateway {
    /// The name or id of the network.
    network: String,
    /// Whether outgoing packets get the router's address. Usually for administrators only.
    enable_snat: Option<bool>,
    /// The router's addresses there. Usually for administrators only.
    external_fixed_ips: Vec<FixedIp>,
}

/// One address.
#[derive(Properties)]
struct FixedIp {
    /// The name or id of the subnet to take it from.
    #[property(custom = "neutron.subnet")]
    subnet: Option<String>,
    /// The address. Default: one that Neutron picks.
    #[property(custom = "ip_addr")]
    ip_address: Option<String>,
}

impl Gateway {
    /// It as Neutron takes it.
    pub fn fields(&self) -> Result<Value> {
        let mut fields = Fields::of(self);
        fields.resolve("network", &NETWORK, "network_id")?;
        let addresses = ports::fixed_ips(self.external_fixed_ips.to_value().items(""))?;
        fields.set("external_fixed_ips", addresses);
        fields.omit_empty(&["external_fixed_ips"]);
        Ok(fields.into())
    }

    /// Gives it to a router, unless that has it already.
    pub fn set(&self, router: &str, old: Option<&Self>) -> Result<()> {
        let wanted = self.fields()?;
        // Only a request brings back the cloud's default.
        let resets = self.enable_snat.is_none() && old.is_some_and(|old| old.enable_snat.is_some());
        if !resets && rest::satisfies(&gateway::live(router)?, &wanted) {
            return Ok(());
        }
        let request = gateway::request(router, wanted);
        waiting::outlast(gateway::PATIENCE, || request.repeatable().map(drop))
    }
}

/// Reports a gateway that differs from the router's own, or that was given to it by hand.
pub fn observe(own: Option<&Gateway>, drift: &mut Drift) -> Result<()> {
    let live = drift.body[GATEWAY].clone();
    let has_drifted = match own.map(Gateway::fields) {
        Some(wanted) => {
            !wanted.unless(ErrorKind::NotFound)?.is_some_and(|it| rest::satisfies(&live, &it))
        }
        None => {
            drift.is_left_out(GATEWAY) && delegation::is_by_hand(&ROUTER, live.text("network_id"))?
        }
    };
    let written = json!({
        "network": live["network_id"],
        "enable_snat": live["enable_snat"],
        "external_fixed_ips": ports::written_fixed_ips(live.items("external_fixed_ips")),
    });
    if has_drifted {
        drift.report(GATEWAY, Some(written).filter(|_| !live.text("network_id").is_empty()));
    }
    Ok(())
}

/// Whether the gateway is the router's own by these properties, or by an update that failed.
fn is_own(properties: &Value) -> Result<bool> {
    Ok(!properties.at(GATEWAY).is_null() || Fields::is_unfinished(GATEWAY)?)
}

/// The claims that a router holds.
pub fn held_claims(draft: &Draft) -> Result<Vec<Claim>> {
    let Some(router) = context::physical_id() else { return Ok(Vec::new()) };
    let live = if is_own(draft.get(""))? { gateway::live(&router)? } else { Value::Null };
    let Some(network) = live["network_id"].as_str() else { return Ok(Vec::new()) };
    let address = |ip: &Value| neutron::claims::address(network, ip.text("ip_address"), &router);
    let addresses = live.items("external_fixed_ips").iter().map(address);
    Ok(addresses.chain([gateway::claim(&router, network)]).collect())
}

/// The claims that a router with these properties needs.
pub fn wanted_claims(draft: &Draft) -> Result<Vec<Claim>> {
    let network = references::at(&NETWORK, draft, &format!("/{GATEWAY}/network"))?;
    let mut claims = Vec::new();
    if let Some(router) = context::physical_id()
        && (draft.is_given(GATEWAY) || is_own(&context::fact("properties"))?)
    {
        claims = gateway::obstacles(&router, network.as_deref())?;
        claims.extend(network.as_ref().map(|network| gateway::claim(&router, network)));
    }
    let Some(network) = network else { return Ok(claims) };
    for entry in draft.get(GATEWAY).items("external_fixed_ips") {
        if let Some(address) = entry["ip_address"].as_str().filter(|it| !it.is_empty()) {
            let holder = neutron::claims::holder();
            claims.extend(neutron::claims::wanted_address(&network, address, &holder)?);
        }
    }
    Ok(claims)
}
