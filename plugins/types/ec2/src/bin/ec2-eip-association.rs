//! `AWS::EC2::EIPAssociation`, as the binding of a Neutron floating IP.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::binding::{self, Binding};
use neutron::floating::{self, Target};
use neutron::{FLOATING_IP, given, order};

const ADDRESS: [&str; 2] = ["EIP", "AllocationId"];
const TARGET: [&str; 2] = ["InstanceId", "NetworkInterfaceId"];

/// Points a public address at an instance or at one of its ports.
#[derive(Properties)]
#[property(rename_all = "PascalCase", update_allowed)]
struct EipAssociation {
    /// The address. Give this or `AllocationId`.
    #[property(rename = "EIP", custom = "ip_addr")]
    eip: Option<String>,
    /// The id of the address.
    allocation_id: Option<String>,
    /// The id of the instance. Required with `EIP`.
    #[property(custom = "nova.server")]
    instance_id: Option<String>,
    /// The id of the port. With `AllocationId`, it takes the place of `InstanceId`.
    network_interface_id: Option<String>,
}

#[resource]
impl Resource for EipAssociation {
    const NAME: &str = "AWS::EC2::EIPAssociation";
    const ALWAYS_PLAN: bool = true;
    const CAPABILITIES: &[Capability] = &[Binding::RIGHTS];

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.exactly_one(&ADDRESS)?;
        if draft.is_given("EIP") && !draft.is_given("InstanceId") {
            return Err(Error::invalid("\"InstanceId\" must be given with \"EIP\""));
        }
        draft.at_least_one(&TARGET)
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        Ok(order::binder(draft, "NetworkInterfaceId"))
    }

    fn create(&self) -> Result<Outcome> {
        self.associate()
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let new_target = TARGET.iter().any(|name| plan.changes(name) && plan.new.is_given(name));
        let moved = if new_target { Change::Replace } else { Change::Unchanged };
        let verdict = plan.proposal.clone().or_worse(plan.if_changed(&ADDRESS, moved));
        match port_in(&plan.new) {
            Some(_) => Ok(verdict),
            None => binding::follow_server(verdict, plan, "InstanceId"),
        }
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        if held {
            return Binding::noted()?.map_or(Ok(Vec::new()), |binding| binding.claims());
        }
        let address = ADDRESS.into_iter().find(|name| draft.is_given(name)).unwrap_or("EIP");
        let target = match port_in(draft) {
            Some(port) => port.as_str().map(|port| Target::port(port.to_owned(), None)),
            None => Target::server_if_any(draft.get("InstanceId"))?,
        };
        binding::wanted_claims(references::at(&FLOATING_IP, draft, address)?.as_deref(), target)
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.associate()
    }

    fn prepare_replace(&self) -> Result<()> {
        Binding::noted()?.map_or(Ok(()), |binding| binding.let_go())
    }

    fn undo_replace(&self) -> Result<()> {
        self.associate().map(drop)
    }

    fn delete(&self) -> Result<()> {
        Binding::noted()?.map_or(Ok(()), |binding| binding.dissolve())
    }

    fn observe(&self) -> Result<Observation> {
        let body = binding::read(self.address())?;
        Ok(match self.port() {
            _ if body.text("port_id").is_empty() => Observation::gone(),
            Some(_) => {
                Observation::present().property("NetworkInterfaceId", body["port_id"].clone())
            }
            None => Observation::present().property("InstanceId", floating::server_of(&body)?),
        })
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Binding::adopt(&existing.id)?;
        outcome(&existing.id)
    }
}

impl EipAssociation {
    fn address(&self) -> &str {
        given(&self.eip).or(given(&self.allocation_id)).unwrap_or_default()
    }

    fn port(&self) -> Option<&str> {
        given(&self.network_interface_id).filter(|_| given(&self.eip).is_none())
    }

    fn associate(&self) -> Result<Outcome> {
        let target = match self.port() {
            Some(port) => Target::port(port.to_owned(), None),
            None => Target::server(given(&self.instance_id).unwrap_or_default())?,
        };
        Binding::establish(&FLOATING_IP.at(&FLOATING_IP.find(self.address())?), &target)?;
        outcome(self.address())
    }
}

/// The port's id, which may be unknown, if that is what the address is to point at.
fn port_in(draft: &Draft) -> Option<&Value> {
    (draft.is_given("NetworkInterfaceId") && !draft.is_given("EIP"))
        .then(|| draft.get("NetworkInterfaceId"))
}

fn outcome(address: &str) -> Result<Outcome> {
    context::set_physical_id(address)?;
    Ok(Outcome::new().reference(context::physical_name()))
}
