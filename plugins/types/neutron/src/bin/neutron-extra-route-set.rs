//! `OS::Neutron::ExtraRouteSet`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::{ROUTER, order};
use neutron_types::routes::{self, Route};

/// Some of a router's static routes. One that the router had already stays when this is deleted.
#[derive(Properties)]
struct ExtraRouteSet {
    /// The name or id of the router.
    #[property(custom = "neutron.router")]
    router: String,
    /// The routes.
    #[property(default = [], update_allowed)]
    routes: Vec<Hop>,
}

/// One of them.
#[derive(Properties)]
struct Hop {
    /// The range that it is for.
    #[property(custom = "net_cidr")]
    destination: String,
    /// Where that traffic is sent: an address on one of the router's subnets.
    #[property(custom = "ip_addr")]
    nexthop: String,
}

#[resource]
impl Resource for ExtraRouteSet {
    const NAME: &str = "OS::Neutron::ExtraRouteSet";
    const CAPABILITIES: &[Capability] = &[routes::CAPABILITIES];

    /// The next hop must be on one of the router's subnets.
    fn order(_: &Draft) -> Result<Ordering> {
        Ok(order::after_routing())
    }

    fn create(&self) -> Result<Outcome> {
        context::set_physical_id(&context::resource_id())?;
        let router = references::find(&ROUTER, &self.router)?;
        holdings::settle(&Route::all(Some(router.clone()), self.routes.to_value().items("")))?;
        Ok(Outcome::new().reference(router))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_name("router", &ROUTER, context::fact("reference").text(""))?;
        Ok(changes.verdict::<Self>())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let wanted = || {
            Ok(Route::all(references::at(&ROUTER, draft, "router")?, draft.get("routes").items("")))
        };
        Ok(holdings::claims(&if held { holdings::held() } else { wanted() }?))
    }

    fn observe(&self) -> Result<Observation> {
        let given = self.routes.to_value();
        let present = holdings::present(&Route::all(
            references::id(&ROUTER, &self.router)?,
            given.items(""),
        ))?;
        Ok(Observation::present()
            .property("routes", Value::from_iter(present.into_iter().map(|at| given[at].clone()))))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        context::set_physical_id(&context::resource_id())?;
        if existing.external {
            return Ok(Outcome::new().reference(&*existing.id));
        }
        holdings::adopt(&Route::of(&self.router, self.routes.to_value().items(""))?)?;
        Ok(Outcome::new().reference(references::find(&ROUTER, &self.router)?))
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.create()
    }

    fn prepare_replace(&self) -> Result<()> {
        holdings::release::<Route>(|key| claims::at_stake().contains(key))
    }

    fn undo_replace(&self) -> Result<()> {
        self.create().map(drop)
    }

    fn delete(&self) -> Result<()> {
        holdings::release::<Route>(|_| true)
    }
}
