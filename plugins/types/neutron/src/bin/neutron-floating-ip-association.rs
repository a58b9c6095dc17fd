//! `OS::Neutron::FloatingIPAssociation`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::binding::{self, Binding};
use neutron::floating::Target;
use neutron::{FLOATING_IP, PORT, given, order};

/// Points a floating IP that exists already at a port.
#[derive(Properties)]
#[property(update_allowed)]
struct FloatingIpAssociation {
    /// The floating IP's id.
    floatingip_id: String,
    /// The port's id.
    #[property(custom = "neutron.port")]
    port_id: String,
    /// Which of the port's addresses to use, if it has several.
    #[property(custom = "ip_addr")]
    fixed_ip_address: Option<String>,
}

#[resource]
impl Resource for FloatingIpAssociation {
    const NAME: &str = "OS::Neutron::FloatingIPAssociation";
    const CAPABILITIES: &[Capability] = &[Binding::RIGHTS, PORT.look_up()];

    fn order(draft: &Draft) -> Result<Ordering> {
        Ok(order::binder(draft, "port_id"))
    }

    fn create(&self) -> Result<Outcome> {
        self.associate()?;
        context::set_physical_id(&context::resource_id())?;
        Ok(Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_names_in("floatingip_id", "", &FLOATING_IP)?;
        changes.strike_names_in("port_id", "", &PORT)?;
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        if held {
            return Binding::noted()?.map_or(Ok(Vec::new()), |binding| binding.claims());
        }
        let floating_ip = references::at(&FLOATING_IP, draft, "floatingip_id")?;
        let address = draft.get("fixed_ip_address").as_str().filter(|it| !it.is_empty());
        let target =
            references::at(&PORT, draft, "port_id")?.map(|port| Target::port(port, address));
        binding::wanted_claims(floating_ip.as_deref(), target)
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.associate().map(|()| Outcome::new())
    }

    fn prepare_replace(&self) -> Result<()> {
        Binding::noted()?.map_or(Ok(()), |binding| binding.let_go())
    }

    fn undo_replace(&self) -> Result<()> {
        self.associate()
    }

    fn delete(&self) -> Result<()> {
        Binding::noted()?.map_or(Ok(()), |binding| binding.dissolve())
    }

    fn observe(&self) -> Result<Observation> {
        let body = binding::read(&self.floatingip_id)?;
        let port = body.text("port_id");
        if port.is_empty() {
            return Ok(Observation::gone());
        }
        let mut observation = Observation::present();
        if references::id(&PORT, &self.port_id)?.as_deref() != Some(port) {
            observation = observation.property("port_id", port);
        }
        if given(&self.fixed_ip_address).is_some() {
            observation = observation.property("fixed_ip_address", body.text("fixed_ip_address"));
        }
        Ok(observation)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if !existing.external {
            Binding::adopt(&self.floatingip_id)?;
        }
        context::set_physical_id(&existing.id)?;
        Ok(Outcome::new())
    }
}

impl FloatingIpAssociation {
    fn associate(&self) -> Result<()> {
        let port = references::find(&PORT, &self.port_id)?;
        let target = Target::port(port, given(&self.fixed_ip_address));
        Binding::establish(&FLOATING_IP.at(&FLOATING_IP.find(&self.floatingip_id)?), &target)
            .map(drop)
    }
}
