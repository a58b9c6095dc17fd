//! `OS::Neutron::FloatingIP`.

use cresset_sdk::prelude::*;
use neutron::extensions::{self, Need};
use neutron::object::{self, given};
use neutron::{FLOATING_IP, Fields, NETWORK, PORT, SUBNET, floating, order};

const NEEDS: &[Need] =
    &[("", "router"), ("dns_name", "dns-integration"), ("dns_domain", "dns-integration")];

/// An address on an external network, which can point at a port.
#[derive(Properties)]
struct FloatingIp {
    /// The name or id of the external network. Required.
    #[property(custom = "neutron.network")]
    floating_network: Option<String>,
    /// An older name for `floating_network`.
    #[property(custom = "neutron.network", hidden = "Use floating_network.")]
    floating_network_id: Option<String>,
    /// The name or id of the subnet to take the address from.
    #[property(custom = "neutron.subnet")]
    floating_subnet: Option<String>,
    /// The address to take. Most clouds let only administrators choose.
    #[property(custom = "ip_addr")]
    floating_ip_address: Option<String>,
    /// The port that it points at.
    #[property(custom = "neutron.port", update_allowed)]
    port_id: Option<String>,
    /// Which of the port's addresses to use, if it has several.
    #[property(custom = "ip_addr", update_allowed)]
    fixed_ip_address: Option<String>,
    /// The host name to publish in DNS. Neutron cannot change it afterwards.
    #[property(custom = "rel_dns_name", update_allowed)]
    dns_name: Option<String>,
    /// The zone to publish it in. Neutron cannot change it afterwards.
    #[property(custom = "dns_domain", update_allowed)]
    dns_domain: Option<String>,
    /// Further fields for Neutron, sent as they are.
    #[property(default = {})]
    value_specs: Object,
}

#[derive(Attributes)]
struct FloatingIpAttributes {
    /// The address.
    floating_ip_address: String,
    /// The id of the external network.
    floating_network_id: String,
    /// The id of the project that owns it.
    tenant_id: String,
    /// The id of the port that it points at.
    #[attribute(live)]
    port_id: String,
    /// The address that it points at.
    #[attribute(live)]
    fixed_ip_address: String,
    /// The id of the router that translates it.
    #[attribute(live)]
    router_id: String,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Resource for FloatingIp {
    const NAME: &str = "OS::Neutron::FloatingIP";
    const CAPABILITIES: &[Capability] = &[
        FLOATING_IP.manage(),
        FLOATING_IP.look_up(),
        FLOATING_IP.allow("PUT", "/{own:floatingip}"),
        FLOATING_IP.allow("PUT", "/{own:floatingip}/tags"),
        NETWORK.look_up(),
        SUBNET.look_up(),
        PORT.look_up(),
    ];
    type Attributes = FloatingIpAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        object::require_either_name(draft, "floating_network")?;
        if draft.is_given("fixed_ip_address") && !draft.is_given("port_id") {
            return Err(Error::invalid("\"fixed_ip_address\" cannot be given without \"port_id\""));
        }
        extensions::warn(draft, NEEDS);
        Ok(())
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        let mut ordering = order::after_routing();
        order::follow_subnets(&mut ordering, draft, &["floating_network", "floating_network_id"]);
        Ok(ordering)
    }

    fn create(&self) -> Result<Outcome> {
        extensions::require(self, NEEDS)?;
        let mut fields = Fields::of(self);
        fields.omit_empty(&["floating_ip_address", "fixed_ip_address", "dns_name", "dns_domain"]);
        fields.resolve("floating_network", &NETWORK, "floating_network_id")?;
        fields.resolve("floating_subnet", &SUBNET, "subnet_id")?;
        fields.resolve("port_id", &PORT, "port_id")?;
        Ok(outcome(&object::create(&FLOATING_IP, fields)?.1))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let stored = context::attributes();
        let uses = [("floating_network", NETWORK, stored.text("floating_network_id"))];
        let plan = &object::without_respellings::<Self>(plan, &uses)?;
        let verdict = object::plan::<Self>(&FLOATING_IP, plan)?;
        let why = "Neutron cannot change a floating IP's DNS name; make a new one for the new name";
        Ok(object::refuse_in_place(verdict, plan, &["dns_name", "dns_domain"], why))
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let address = FLOATING_IP.physical()?;
        let mut changed = Fields::changed(old, self)?;
        changed.take("floating_network");
        let body = match (changed.is_empty(), given(&self.port_id)) {
            (true, _) => address.read()?,
            (false, Some(port)) => {
                floating::bind(&address, &PORT.find(port)?, given(&self.fixed_ip_address))?
            }
            (false, None) => floating::unbind(&address)?,
        };
        Fields::finish_update()?;
        Ok(outcome(&body))
    }

    fn prepare_replace(&self) -> Result<()> {
        floating::step_aside()
    }

    fn undo_replace(&self) -> Result<()> {
        floating::step_back()
    }

    fn delete(&self) -> Result<()> {
        FLOATING_IP.delete_owned()
    }

    fn observe(&self) -> Result<Observation> {
        neutron::observe(&FLOATING_IP, self, |drift| {
            // Without a port of its own, it is an association's or a server's to point.
            if given(&self.port_id).is_some() {
                drift.reference("port_id", &PORT, "port_id")?;
            }
            drift.given(&["fixed_ip_address"]);
            Ok(())
        })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(FloatingIpAttributes::pick(&object::show(&FLOATING_IP)?, name))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Ok(outcome(&FLOATING_IP.import(existing)?.1))
    }
}

fn outcome(body: &Value) -> Outcome {
    Outcome::new().pick::<FloatingIpAttributes>(body)
}
