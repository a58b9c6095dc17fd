//! `OS::Neutron::RouterInterface`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{needs, references};
use neutron::link::{End, Link};
use neutron::{PORT, ROUTER, SUBNET, attempt, given, order};

/// Joins a router to a subnet.
#[derive(Properties)]
struct RouterInterface {
    /// The name or id of the router. Required.
    #[property(custom = "neutron.router")]
    router: Option<String>,
    /// The name or id of a subnet, whose gateway address the router takes. Give this or `port`.
    #[property(custom = "neutron.subnet")]
    subnet: Option<String>,
    /// The name or id of a port for the router to use. Neutron deletes it with the interface.
    #[property(custom = "neutron.port")]
    port: Option<String>,
    /// An older name for `router`.
    #[property(custom = "neutron.router", hidden = "Use router.")]
    router_id: Option<String>,
    /// An older name for `subnet`.
    #[property(custom = "neutron.subnet", hidden = "Use subnet.")]
    subnet_id: Option<String>,
    /// An older name for `port`.
    #[property(custom = "neutron.port", hidden = "Use port.")]
    port_id: Option<String>,
}

#[resource]
impl Resource for RouterInterface {
    const NAME: &str = "OS::Neutron::RouterInterface";
    const CAPABILITIES: &[Capability] = &[
        ROUTER.look_up(),
        ROUTER.allow("PUT", "/{ref}/add_router_interface"),
        ROUTER.allow("PUT", "/{ref}/remove_router_interface"),
        SUBNET.look_up(),
        PORT.look_up(),
        neutron::claims::RIGHTS,
    ];

    fn validate(draft: &mut Draft) -> Result<()> {
        neutron::require_either_name(draft, "router")?;
        draft.rename("subnet_id", "subnet")?;
        draft.rename("port_id", "port")?;
        needs::warn::<Self>(&ROUTER, draft);
        draft.exactly_one(&["subnet", "port"])
    }

    fn order(_: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.provide(order::ROUTER_INTERFACE);
        Ok(ordering)
    }

    fn create(&self) -> Result<Outcome> {
        needs::require(&ROUTER, self)?;
        let link = self.link()?;
        // Otherwise a lost refusal would pass someone else's interface for this one.
        if claims::inherited().is_empty() && link.exists()? {
            let Link { router, end, target } = link;
            return Err(Error::failed(format!(
                "router {router} has {} {target} already",
                end.noun()
            )));
        }
        join(&link).map(|()| Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        if let Some(link) = made()? {
            changes.strike_name("router", &ROUTER, &link.router)?;
            changes.strike_name("subnet", &SUBNET, &link.target)?;
            changes.strike_name("port", &PORT, &link.target)?;
        }
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        if held {
            return made()?.map_or(Ok(Vec::new()), |link| link.held_claims());
        }
        let (end, kind) =
            if draft.is_given("subnet") { (End::Subnet, SUBNET) } else { (End::Port, PORT) };
        // A router that is still to be made is on no range, and wants the gateway address all the same.
        let router = references::at(&ROUTER, draft, "router")?.unwrap_or_else(context::resource_id);
        let target = references::at(&kind, draft, end.noun())?;
        target.map_or(Ok(Vec::new()), |target| Link { router, end, target }.wanted_claims())
    }

    /// A name in the properties may mean another subnet by now.
    fn update(&self, _: &Self) -> Result<Outcome> {
        let link = self.link()?;
        if made()?.is_some_and(|old| old != link) && claims::yielded().is_empty() {
            self.part()?;
        }
        join(&link).map(|()| Outcome::new())
    }

    fn prepare_replace(&self) -> Result<()> {
        self.part()
    }

    fn undo_replace(&self) -> Result<()> {
        join(&self.link()?)
    }

    fn delete(&self) -> Result<()> {
        if claims::yielded().is_empty() { self.part() } else { Ok(()) }
    }

    fn observe(&self) -> Result<Observation> {
        let link = Link::parse(&context::require_physical_id()?)?;
        Ok(match (link.exists()?, context::fact("described").is_null()) {
            (false, _) => Observation::gone(),
            (true, true) => Observation::present(),
            (true, false) => Observation::present()
                .property("router", link.router)
                .property(link.end.noun(), link.target),
        })
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if !Link::parse(&existing.id)?.exists()? {
            return Err(Error::not_found(format!("the interface {} does not exist", existing.id)));
        }
        context::set_physical_id(&existing.id)?;
        Ok(Outcome::new())
    }
}

impl RouterInterface {
    /// The interface that the properties ask for.
    fn link(&self) -> Result<Link> {
        let router = ROUTER.find(given(&self.router).unwrap_or_default())?;
        let (end, target) = match given(&self.subnet) {
            Some(subnet) => (End::Subnet, references::find(&SUBNET, subnet)?),
            None => (End::Port, references::find(&PORT, given(&self.port).unwrap_or_default())?),
        };
        Ok(Link { router, end, target })
    }

    fn part(&self) -> Result<()> {
        match made()? {
            Some(link) if neutron::is_within_reach(&ROUTER, &link.router, given(&self.router))? => {
                link.remove()
            }
            _ => Ok(()),
        }
    }
}

/// The interface that the resource has made, or may have.
fn made() -> Result<Option<Link>> {
    attempt::physical_id()?.as_deref().map(Link::parse).transpose()
}

fn join(link: &Link) -> Result<()> {
    let id = link.to_string();
    if !link.exists()? {
        attempt::make(&*id, || link.add())?;
    }
    context::set_physical_id(&id)
}
