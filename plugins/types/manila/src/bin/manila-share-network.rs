//! `OS::Manila::ShareNetwork`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use manila_types::{SECURITY_SERVICE, SHARE_NETWORK};
use neutron::{NETWORK, SUBNET, given};

/// A project's network, as a place for Manila to serve shares on.
///
/// While it has shares, Manila changes nothing of it but its name and description.
#[derive(Properties)]
struct ShareNetwork {
    /// Its name.
    #[property(update_allowed, unset = null)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// The name or id of the subnet.
    #[property(refers = SUBNET, field = "neutron_subnet_id", update_allowed)]
    neutron_subnet: Option<String>,
    /// The name or id of that subnet's network. It can be left out.
    #[property(refers = NETWORK, update_allowed, local)]
    neutron_network: Option<String>,
    /// The names or ids of its security services, one of each type at most.
    #[property(refers = SECURITY_SERVICE, default = [], update_allowed, local)]
    security_services: Vec<String>,
    /// No cloud has Nova's networks any more.
    #[property(update_allowed, local, hidden)]
    nova_network: Option<String>,
}

#[derive(Attributes)]
struct NetworkAttributes {
    /// Its range of addresses, once it has a share.
    #[attribute(live)]
    cidr: String,
    /// 4 or 6, once it has a share.
    #[attribute(live, type = "string")]
    ip_version: Value,
    /// Such as `vxlan`, once it has a share.
    #[attribute(live)]
    network_type: String,
    /// Its segment's number, once it has a share.
    #[attribute(live, type = "string")]
    segmentation_id: Value,
    /// All that Manila says of it.
    #[attribute(live, from = "")]
    show: Object,
}

/// The ids of the security services that the share network with this id has.
fn services_of(id: &str) -> Result<Vec<String>> {
    let all = SECURITY_SERVICE.list(&[("share_network_id", id)])?;
    Ok(all.iter().map(|service| service.text("id").to_owned()).collect())
}

impl ShareNetwork {
    /// Manila wants the network beside the subnet.
    fn send_network(&self, fields: &mut Fields) -> Result<()> {
        let subnet =
            given(&self.neutron_subnet).map(|name| references::find(&SUBNET, name)).transpose()?;
        let network =
            subnet.map(|id| SUBNET.at(&id).read()).transpose()?.unwrap_or_default()["network_id"]
                .take();
        match given(&self.neutron_network) {
            Some(name) if network != references::find(&NETWORK, name)? => {
                Err(Error::invalid("\"neutron_subnet\" is not on \"neutron_network\""))
            }
            _ => {
                fields.send("neutron_net_id", network);
                Ok(())
            }
        }
    }

    /// Takes the others away first, since one of each type is all that it can have.
    fn secure(&self, network: &Handle) -> Result<()> {
        let wanted =
            self.security_services.iter().map(|name| references::find(&SECURITY_SERVICE, name));
        let (wanted, live) = (wanted.collect::<Result<Vec<_>>>()?, services_of(network.id())?);
        let leaving =
            live.iter().filter(|id| !wanted.contains(id)).map(|id| ("remove_security_service", id));
        let joining =
            wanted.iter().filter(|id| !live.contains(id)).map(|id| ("add_security_service", id));
        for (action, id) in leaving.chain(joining) {
            let is_done = || Ok(services_of(network.id())?.contains(id) == wanted.contains(id));
            network.action(action, json!({"security_service_id": id})).ensure(is_done)?;
        }
        Ok(())
    }
}

#[resource]
impl Rest for ShareNetwork {
    const NAME: &str = "OS::Manila::ShareNetwork";
    const KIND: Kind = SHARE_NETWORK;
    const CAPABILITIES: &[Capability] = &[SHARE_NETWORK
        .allow("POST", "/{own:share_network}/action")
        .actions(&["add_security_service", "remove_security_service"])];
    type Attributes = NetworkAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        if draft.is_given("nova_network") {
            return Err(Error::invalid(
                "no cloud has Nova's networks any more; give \"neutron_subnet\"",
            ));
        }
        if draft.is_given("neutron_network") {
            draft.at_least_one(&["neutron_subnet"])
        } else {
            Ok(())
        }
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        if given(&self.neutron_subnet).is_some() { self.send_network(fields) } else { Ok(()) }
    }

    fn created(&self, network: &Handle) -> Result<()> {
        if self.security_services.is_empty() { Ok(()) } else { self.secure(network) }
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        if fields.get("neutron_subnet").or(fields.get("neutron_network")).is_some() {
            self.send_network(fields)?;
        }
        fields.get("security_services").map_or(Ok(()), |_| self.secure(&SHARE_NETWORK.physical()?))
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let wanted =
            self.security_services.iter().map(|name| references::id(&SECURITY_SERVICE, name));
        let (wanted, live) =
            (wanted.collect::<Result<Value>>()?, services_of(drift.body.text("id"))?);
        if drift.is_own() {
            drift.compare_with("security_services", &live.into(), &wanted);
        }
        Ok(())
    }
}
