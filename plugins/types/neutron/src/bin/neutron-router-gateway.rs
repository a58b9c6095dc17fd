//! `OS::Neutron::RouterGateway`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::{FLOATING_IP, NETWORK, ROUTER, attempt, delegation, gateway, given, order};

/// Gives a router its way out to an external network.
#[derive(Properties)]
struct RouterGateway {
    /// The router's id.
    #[property(custom = "neutron.router")]
    router_id: String,
    /// The name or id of the external network. Required.
    #[property(custom = "neutron.network")]
    network: Option<String>,
    /// An older name for `network`.
    #[property(custom = "neutron.network", hidden = "Use network.")]
    network_id: Option<String>,
}

#[resource]
impl Resource for RouterGateway {
    const NAME: &str = "OS::Neutron::RouterGateway";
    const SUPPORT: Support = Support::hidden("Use the router's external_gateway_info.");
    const CAPABILITIES: &[Capability] = &[
        ROUTER.look_up(),
        ROUTER.allow("PUT", "/{ref}"),
        ROUTER.allow("PUT DELETE", "/{ref}/tags/*"),
        NETWORK.look_up(),
        FLOATING_IP.allow_list(),
    ];

    fn validate(draft: &mut Draft) -> Result<()> {
        neutron::require_either_name(draft, "network")
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.provide(order::ROUTER_GATEWAY);
        ordering.follow(order::ROUTER_INTERFACE);
        order::follow_subnets(&mut ordering, draft, &["network", "network_id"]);
        Ok(ordering)
    }

    fn create(&self) -> Result<Outcome> {
        self.set().map(|()| Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let id = context::physical_id().unwrap_or_default();
        let (router, network) = id.split_once(':').unwrap_or_default();
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_name("router_id", &ROUTER, router)?;
        changes.strike_name("network", &NETWORK, network)?;
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        if held {
            let Some(id) = attempt::physical_id()? else { return Ok(Vec::new()) };
            let (router, network) = parse(&id)?;
            return Ok(Vec::from_iter(is_set(&id)?.then(|| claim(router, network))));
        }
        let Some(router) = references::at(&ROUTER, draft, "router_id")? else {
            return Ok(Vec::new());
        };
        let network = references::at(&NETWORK, draft, "network")?;
        let mut claims = gateway::obstacles(&router, network.as_deref())?;
        claims.extend(network.map(|network| claim(&router, &network)));
        Ok(claims)
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.set().map(|()| Outcome::new())
    }

    fn prepare_replace(&self) -> Result<()> {
        self.clear()
    }

    fn undo_replace(&self) -> Result<()> {
        self.set()
    }

    fn delete(&self) -> Result<()> {
        if claims::yielded().is_empty() { self.clear() } else { Ok(()) }
    }

    fn observe(&self) -> Result<Observation> {
        let is_set = is_set(&context::require_physical_id()?)?;
        Ok(if is_set { Observation::present() } else { Observation::gone() })
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if !is_set(&existing.id)? {
            return Err(Error::not_found(format!("the gateway {} does not exist", existing.id)));
        }
        context::set_physical_id(&existing.id)?;
        Ok(Outcome::new())
    }
}

impl RouterGateway {
    fn set(&self) -> Result<()> {
        let router = ROUTER.find(&self.router_id)?;
        let network = references::find(&NETWORK, given(&self.network).unwrap_or_default())?;
        let id = format!("{router}:{network}");
        if !is_set(&id)? {
            let request = gateway::request(&router, json!({"network_id": network}));
            attempt::make(&*id, || request.repeatable())?;
        }
        context::set_physical_id(&id)?;
        delegation::mark(&ROUTER.at(&router), &references::listed(&ROUTER, &router)?)
    }

    fn clear(&self) -> Result<()> {
        let Some(id) = attempt::physical_id()? else { return Ok(()) };
        let (router, network) = parse(&id)?;
        let body = references::listed(&ROUTER, router)?;
        if body.is_null() || !neutron::is_within_reach(&ROUTER, router, Some(&self.router_id))? {
            return Ok(());
        }
        match body[gateway::FIELD]["network_id"].as_str() {
            Some(live) if live == network => gateway::clear(router)?,
            // The gateway is another resource's by now, and so is the tag.
            Some(_) => return Ok(()),
            None => {}
        }
        delegation::unmark(&ROUTER.at(router), &body)
    }
}

fn claim(router: &str, network: &str) -> Claim {
    gateway::claim(router, network).whole().on(router).on(network)
}

/// The router and the network in a physical id.
fn parse(id: &str) -> Result<(&str, &str)> {
    id.split_once(':')
        .ok_or_else(|| Error::invalid(format!("{id:?} is not of the form ROUTER:NETWORK")))
}

/// Whether the router's gateway is still on that network.
fn is_set(id: &str) -> Result<bool> {
    let (router, network) = parse(id)?;
    Ok(gateway::live(router)?["network_id"] == network)
}
