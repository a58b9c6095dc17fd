//! `OS::Neutron::FloatingIP`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{needs, object, references};
use neutron::binding::Binding;
use neutron::floating::Target;
use neutron::range::{self, Range};
use neutron::{FLOATING_IP, NETWORK, PORT, SUBNET, delegation, given, order};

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
    #[property(custom = "rel_dns_name", update_allowed, needs = "dns-integration")]
    dns_name: Option<String>,
    /// The zone to publish it in. Neutron cannot change it afterwards.
    #[property(custom = "dns_domain", update_allowed, needs = "dns-integration")]
    dns_domain: Option<String>,
    /// Further fields for Neutron, sent as they are.
    #[property(default = {}, extra)]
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
        neutron::require_either_name(draft, "floating_network")?;
        if draft.is_given("fixed_ip_address") && !draft.is_given("port_id") {
            return Err(Error::invalid("\"fixed_ip_address\" cannot be given without \"port_id\""));
        }
        needs::warn::<Self>(&FLOATING_IP, draft);
        Ok(())
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        let mut ordering = order::binder(draft, "port_id");
        order::follow_subnets(&mut ordering, draft, &["floating_network", "floating_network_id"]);
        Ok(ordering)
    }

    fn create(&self) -> Result<Outcome> {
        needs::require(&FLOATING_IP, self)?;
        let mut fields = Fields::of(self);
        fields.omit_empty(&["floating_ip_address", "fixed_ip_address", "dns_name", "dns_domain"]);
        fields.resolve("floating_network", &NETWORK, "floating_network_id")?;
        fields.resolve("floating_subnet", &SUBNET, "subnet_id")?;
        fields.resolve("port_id", &PORT, "port_id")?;
        delegation::watch("")?;
        Ok(outcome(&object::create(&FLOATING_IP, fields)?.1))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let (mut changes, stored) = (Changes::of::<Self>(plan), context::attributes());
        let address = stored.text("floating_ip_address");
        changes.strike_name("floating_network", &NETWORK, stored.text("floating_network_id"))?;
        changes.strike_if("floating_ip_address", |new| {
            new.text("").is_empty() || range::canonical(new.text("")) == address
        });
        if changes.has("floating_subnet") {
            let id = references::at(&SUBNET, &plan.new, "floating_subnet")?.unwrap_or_default();
            let subnet = references::listed(&SUBNET, &id)?;
            let is_inside = subnet["network_id"] == stored["floating_network_id"]
                && Range::parse(subnet.text("cidr")).is_some_and(|range| range.contains(address));
            changes.strike_if("floating_subnet", |new| new.text("").is_empty() || is_inside);
        }
        changes.strike_names_in("port_id", "", &PORT)?;
        let why = "Neutron cannot change a floating IP's DNS name; make a new one for the new name";
        changes.refuse("dns_name", why);
        changes.refuse("dns_domain", why);
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["port_id", "fixed_ip_address", "router_id", "show"]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let (own, mut claims) = (context::physical_id(), Vec::new());
        if held {
            claims.extend(neutron::binding::own_address()?);
            if let Some(binding) = Binding::own(draft.is_given("port_id"))? {
                claims.extend(binding.claims()?);
            }
            return Ok(claims);
        }
        if let Some(address) = draft.get("floating_ip_address").as_str().filter(|it| !it.is_empty())
        {
            let network = references::at(&NETWORK, draft, "floating_network")?;
            claims.extend(network.map(|it| neutron::claims::floating_address(&it, address)));
        }
        if let Some(port) = references::at(&PORT, draft, "port_id")? {
            let address = draft.get("fixed_ip_address").as_str().filter(|it| !it.is_empty());
            claims.extend(Target::port(port, address).claims(own.as_deref())?);
        }
        Ok(claims)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        Ok(outcome(&Binding::point_own(self.target()?, given(&old.port_id).is_some())?))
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
            let port = drift.body.text("port_id");
            if given(&self.port_id).is_some() || delegation::is_by_hand(&FLOATING_IP, port)? {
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
        let (_, body) = FLOATING_IP.import(existing)?;
        delegation::watch(if given(&self.port_id).is_some() { "" } else { body.text("port_id") })?;
        Ok(outcome(&body))
    }
}

impl FloatingIp {
    fn target(&self) -> Result<Option<Target>> {
        let port = given(&self.port_id).map(|port| references::find(&PORT, port)).transpose()?;
        Ok(port.map(|port| Target::port(port, given(&self.fixed_ip_address))))
    }
}

fn outcome(body: &Value) -> Outcome {
    Outcome::new().pick::<FloatingIpAttributes>(body)
}
