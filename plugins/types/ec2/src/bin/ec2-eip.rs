//! `AWS::EC2::EIP`, as a Neutron floating IP.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::object;
use neutron::binding::{self, Binding};
use neutron::floating::{self, Target};
use neutron::{FLOATING_IP, NETWORK, PORT, delegation, external, given, order};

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
        let fields = Fields::of(&json!({"floating_network_id": external::network()?}));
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
