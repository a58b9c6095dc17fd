//! `OS::Nova::FloatingIPAssociation`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::binding::{self, Binding};
use neutron::floating::{self, Target};
use neutron::{FLOATING_IP, order};

/// Points a floating IP at a server.
#[derive(Properties)]
#[property(update_allowed)]
struct Association {
    /// The id of the floating IP.
    floating_ip: String,
    /// The id of the server.
    #[property(custom = "nova.server")]
    server_id: String,
}

#[resource]
impl Resource for Association {
    const NAME: &str = "OS::Nova::FloatingIPAssociation";
    const SUPPORT: Support = Support::hidden("Use OS::Neutron::FloatingIPAssociation.");
    const ALWAYS_PLAN: bool = true;
    const CAPABILITIES: &[Capability] = &[Binding::RIGHTS];

    fn order(_: &Draft) -> Result<Ordering> {
        Ok(order::after_routing())
    }

    fn create(&self) -> Result<Outcome> {
        let address = FLOATING_IP.at(&FLOATING_IP.find(&self.floating_ip)?);
        Binding::establish(&address, &Target::server(&self.server_id)?)?;
        if context::physical_id().is_none() {
            context::set_physical_id(&context::resource_id())?;
        }
        Ok(Outcome::new().reference(context::physical_name()))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        binding::follow_server(plan.proposal.clone(), plan, "server_id")
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        if held {
            return Binding::noted()?.map_or(Ok(Vec::new()), |binding| binding.claims());
        }
        let address = references::at(&FLOATING_IP, draft, "floating_ip")?;
        binding::wanted_claims(address.as_deref(), Target::server_if_any(draft.get("server_id"))?)
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.create()
    }

    fn prepare_replace(&self) -> Result<()> {
        Binding::noted()?.map_or(Ok(()), |binding| binding.let_go())
    }

    fn undo_replace(&self) -> Result<()> {
        self.create().map(drop)
    }

    fn observe(&self) -> Result<Observation> {
        if self.floating_ip.is_empty() {
            return Ok(Observation::present());
        }
        Ok(match floating::server_of(&binding::read(&self.floating_ip)?)? {
            Value::Null => Observation::gone(),
            server => Observation::present().property("server_id", server),
        })
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if !existing.external {
            Binding::adopt(&self.floating_ip)?;
        }
        context::set_physical_id(&existing.id)?;
        Ok(Outcome::new().reference(context::physical_name()))
    }

    fn delete(&self) -> Result<()> {
        Binding::noted()?.map_or(Ok(()), |binding| binding.dissolve())
    }
}
