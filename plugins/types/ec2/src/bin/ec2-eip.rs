//! `AWS::EC2::EIP`, as a Neutron floating IP.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::object;
use neutron::binding::{self, Binding};
use neutron::floating::{self, Target};
use neutron::{FLOATING_IP, NETWORK, PORT, delegation, given, order};

/// A public address on the cloud's external network. `Ref` gives the address.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Eip {
    /// Has no effect: every address can be used on any routed network.
    #[property(one_of = ["vpc"], deprecated = "Leave it out.")]
    domain: Option<String>,
    /// The id of the instance that the address points at.
    #[property(custom = "nova.server", update_allowed)]
    instance_id: Option<String>,
}

#[derive(Attributes)]
struct EipAttributes {
    /// The floating IP's id.
    #[attribute(rename = "AllocationId", from = "id")]
    allocation_id: String,
    /// All that Neutron says of the floating IP.
    #[attribute(live, from = "")]
    show: Object,
}

/// What an operator may configure.
#[derive(Properties)]
struct Settings {
    /// The name or id of the network to take addresses from, where there are several.
    external_network: Option<String>,
}

#[resource]
impl Resource for Eip {
    const NAME: &str = "AWS::EC2::EIP";
    const ALWAYS_PLAN: bool = true;
    const CAPABILITIES: &[Capability] = &[
        FLOATING_IP.manage(),
        FLOATING_IP.look_up(),
        FLOATING_IP.allow("PUT", "/{own:floatingip}"),
        NETWORK.allow_list(),
        PORT.allow_list(),
    ];
    type Attributes = EipAttributes;

    fn order(_: &Draft) -> Result<Ordering> {
        Ok(order::after_routing())
    }

    fn create(&self) -> Result<Outcome> {
        let networks = NETWORK.list(&[("router:external", "true")])?;
        let chosen = context::settings::<Settings>()?.external_network;
        let network = external_network(&networks, given(&chosen))?;
        let fields = Fields::of(&json!({"floating_network_id": network}));
        delegation::watch("")?;
        let (address, body) = object::create(&FLOATING_IP, fields)?;
        if let Some(target) = self.target()? {
            Binding::establish(&address, &target)?;
        }
        Ok(outcome(&body))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_if("Domain", |_| true);
        binding::follow_server(changes.verdict::<Self>(), plan, "InstanceId")
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["show"]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        if !held {
            let target = Target::server_if_any(draft.get("InstanceId"))?;
            return target
                .map_or(Ok(Vec::new()), |it| it.claims(context::physical_id().as_deref()));
        }
        let mut claims = Vec::from_iter(binding::own_address()?);
        if let Some(binding) = Binding::own(draft.is_given("InstanceId"))? {
            claims.extend(binding.claims()?);
        }
        Ok(claims)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        Ok(outcome(&Binding::point_own(self.target()?, given(&old.instance_id).is_some())?))
    }

    fn prepare_replace(&self) -> Result<()> {
        Binding::own(true)?.map_or(Ok(()), |binding| binding.let_go())
    }

    fn undo_replace(&self) -> Result<()> {
        Binding::point_own(self.target()?, false).map(drop)
    }

    fn delete(&self) -> Result<()> {
        waiting::delete_owned(&FLOATING_IP)
    }

    fn observe(&self) -> Result<Observation> {
        Drift::observe(&FLOATING_IP, self, |drift| {
            let port = drift.body["port_id"].clone();
            if given(&self.instance_id).is_some()
                || delegation::is_by_hand(&FLOATING_IP, port.text(""))?
            {
                // A port without an instance is shown in its place.
                let live =
                    Some(floating::server_of(&drift.body)?).filter(|it| it != "").unwrap_or(port);
                if live.as_str() != given(&self.instance_id) {
                    drift.report("InstanceId", live);
                }
            }
            Ok(())
        })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(EipAttributes::pick(&object::show(&FLOATING_IP)?, name))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let (_, body) = FLOATING_IP.import(existing)?;
        delegation::watch(if given(&self.instance_id).is_some() {
            ""
        } else {
            body.text("port_id")
        })?;
        Ok(outcome(&body))
    }
}

impl Eip {
    fn target(&self) -> Result<Option<Target>> {
        given(&self.instance_id).map(Target::server).transpose()
    }
}

fn outcome(body: &Value) -> Outcome {
    Outcome::new().reference(body.text("floating_ip_address")).pick::<EipAttributes>(body)
}

/// The one that the operator chose, the only one, or the cloud's default.
fn external_network<'a>(all: &'a [Value], chosen: Option<&str>) -> Result<&'a str> {
    let fits = |network: &&Value| match chosen {
        Some(chosen) => network["id"] == chosen || network["name"] == chosen,
        None => all.len() == 1 || network["is_default"] == true,
    };
    let problem = match (&Vec::from_iter(all.iter().filter(fits))[..], chosen) {
        ([network], _) => return Ok(network.text("id")),
        (_, Some(chosen)) => {
            format!("external_network {chosen:?} names no single external network")
        }
        _ if all.is_empty() => "the cloud has no external network".to_owned(),
        _ => format!(
            "the cloud has {} external networks and no default one; use OS::Neutron::FloatingIP, \
             or name one in the plugin's setting external_network",
            all.len()
        ),
    };
    Err(Error::failed(problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn among_several_external_networks_none_is_guessed() {
        let mut all = vec![json!({"id": "1", "name": "a"})];
        assert_eq!(external_network(&all, None), Ok("1"));
        all.push(json!({"id": "2", "name": "b"}));
        assert!(external_network(&all, None).is_err());
        assert_eq!(external_network(&all, Some("b")), Ok("2"));
        all.push(json!({"id": "3", "is_default": true}));
        assert_eq!(external_network(&all, None), Ok("3"));
        assert!(external_network(&all, Some("c")).is_err());
    }
}
