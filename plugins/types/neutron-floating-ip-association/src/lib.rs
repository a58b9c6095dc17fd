//! `OS::Neutron::FloatingIPAssociation`.

use cresset_sdk::prelude::*;
use neutron::floating::{Association, Target};
use neutron::object::{self, given};
use neutron::{PORT, order};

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
    const CAPABILITIES: &[Capability] = &[Association::RIGHTS, PORT.look_up()];

    fn order(_: &Draft) -> Result<Ordering> {
        Ok(order::after_routing())
    }

    fn create(&self) -> Result<Outcome> {
        self.associate(None)?;
        context::set_physical_id(&context::resource_id())?;
        Ok(Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        // A port takes one floating IP, and a floating IP one port.
        let same_port = object::plan_exclusive(plan, &["port_id"]);
        Ok(same_port.or_worse(object::plan_exclusive(plan, &["floatingip_id"])))
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        self.associate(Some(&old.floatingip_id)).map(|()| Outcome::new())
    }

    fn delete(&self) -> Result<()> {
        Association::dissolve(&self.floatingip_id)
    }

    fn observe(&self) -> Result<Observation> {
        let body = Association::read(&self.floatingip_id)?.unwrap_or_default();
        let port = body.text("port_id");
        if port.is_empty() {
            return Ok(Observation::gone());
        }
        let mut observation = Observation::present();
        if PORT.find(&self.port_id).unless(ErrorKind::NotFound)?.as_deref() != Some(port) {
            observation = observation.property("port_id", port);
        }
        if given(&self.fixed_ip_address).is_some() {
            observation = observation.property("fixed_ip_address", body.text("fixed_ip_address"));
        }
        Ok(observation)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if !existing.external {
            Association::adopt(&self.floatingip_id)?;
        }
        context::set_physical_id(&existing.id)?;
        Ok(Outcome::new())
    }
}

impl FloatingIpAssociation {
    fn associate(&self, previous: Option<&str>) -> Result<()> {
        let target = Target::port(PORT.find(&self.port_id)?, given(&self.fixed_ip_address));
        Association::establish(&self.floatingip_id, &target, previous)
    }
}
