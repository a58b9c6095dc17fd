//! `OS::Neutron::RouterGateway`.

use cresset_sdk::prelude::*;
use neutron::object::{self, given};
use neutron::{NETWORK, ROUTER, attempt, order};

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
    const CAPABILITIES: &[Capability] =
        &[ROUTER.look_up(), ROUTER.allow("PUT", "/{ref}"), NETWORK.look_up()];

    fn validate(draft: &mut Draft) -> Result<()> {
        object::require_either_name(draft, "network")
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.provide(order::ROUTER_GATEWAY);
        ordering.follow(order::ROUTER_INTERFACE);
        order::follow_subnets(&mut ordering, draft, &["network", "network_id"]);
        Ok(ordering)
    }

    fn create(&self) -> Result<Outcome> {
        let router = ROUTER.find(&self.router_id)?;
        let network = NETWORK.find(given(&self.network).unwrap_or_default())?;
        let id = format!("{router}:{network}");
        attempt::make(&*id, || set_gateway(&router, json!({"network_id": network})).repeatable())?;
        context::set_physical_id(&id)?;
        Ok(Outcome::new())
    }

    /// A router has one gateway.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let id = context::physical_id().unwrap_or_default();
        let (router, network) = id.split_once(':').unwrap_or_default();
        let uses = [("router_id", ROUTER, router), ("network", NETWORK, network)];
        let plan = &object::without_respellings::<Self>(plan, &uses)?;
        Ok(object::plan_exclusive(plan, &["router_id"]))
    }

    fn delete(&self) -> Result<()> {
        let Some(id) = attempt::physical_id()? else { return Ok(()) };
        let (router, _) = parse(&id)?;
        if is_set(&id)? && object::is_within_reach(&ROUTER, router, Some(&self.router_id))? {
            // Floating IPs that are on their way out keep it busy.
            set_gateway(router, json!({})).retry_conflicts(Duration::from_secs(30)).remove()?;
        }
        Ok(())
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

/// The router and the network in a physical id.
fn parse(id: &str) -> Result<(&str, &str)> {
    id.split_once(':')
        .ok_or_else(|| Error::invalid(format!("{id:?} is not of the form ROUTER:NETWORK")))
}

/// Whether the router's gateway is still on that network.
fn is_set(id: &str) -> Result<bool> {
    let (router, network) = parse(id)?;
    let routers = ROUTER.list(&[("id", router)])?;
    Ok(routers.iter().any(|router| router.text("/external_gateway_info/network_id") == network))
}

fn set_gateway(router: &str, gateway: Value) -> Request {
    let body = ROUTER.wrap(json!({"external_gateway_info": gateway}));
    ROUTER.at(router).request(Method::Put, "").json(&body)
}
